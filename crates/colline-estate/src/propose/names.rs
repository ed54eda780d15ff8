//! Finds how the paths of bare queries name their tables, by the names under which other files read them.

use std::collections::{BTreeMap, BTreeSet};

use colline_graph::{Job, Lineage, NodeKind};

use super::{Proposal, Rule, literal_pattern};
use crate::rules::Pattern;
use crate::{Estate, folder_of, scan, stem_of};

/// The names of a query's file that leave it to its folder to name the table.
const GENERIC_STEMS: [&str; 5] = ["query", "model", "select", "main", "table"];

const PARTS: [&str; 3] = ["{database}", "{schema}", "{table}"];

/// A pattern, and the table that it gives where that is more than its captures.
type Layout = (String, Option<String>);

pub(super) fn propose(estate: &Estate, lineage: &Lineage, proposal: &Proposal) -> Vec<Rule> {
    let models: Vec<(&str, &Job)> =
        lineage.jobs().iter().filter_map(|job| Some((file_of_bare_query(estate, job)?, job))).collect();
    let mut sources: BTreeMap<String, Vec<&str>> = BTreeMap::new();
    for node in
        lineage.nodes().iter().filter(|node| node.kind == NodeKind::Source && !node.id.contains(['{', '"', '/']))
    {
        sources.entry(node.id.rsplit('.').next().unwrap_or_default().to_lowercase()).or_default().push(&node.id);
    }
    let mut evidence: BTreeMap<Layout, BTreeMap<&str, &str>> = BTreeMap::new();
    for (file, job) in &models {
        let segments = segments(file);
        let position = segments.len() - if is_generic(file) && segments.len() > 1 { 2 } else { 1 };
        for source in sources.get(&segments[position].to_lowercase()).into_iter().flatten() {
            let layout = layout(file, position, source);
            // A model is often named like the table that it cleans.
            if layout.1.is_none() || !job.inputs.iter().any(|input| input == source) {
                evidence.entry(layout).or_default().insert(file, source);
            }
        }
    }

    let mut ranked: Vec<_> = evidence.into_iter().collect();
    ranked.sort_by_key(|((path, _), files)| std::cmp::Reverse(files.len() * (1 + path.matches('{').count())));
    let mut rules: Vec<Rule> = Vec::new();
    let mut unnamed: BTreeSet<&str> = models.iter().map(|(file, _)| *file).collect();
    let mut named_tables = BTreeSet::new();
    for ((path, table), mut files) in ranked {
        files.retain(|file, source| unnamed.contains(file) && !named_tables.contains(source));
        let Some((file, source)) = files.first_key_value() else { continue };
        let rule = if files.len() == 1 && table.is_some() {
            let comment = "Another file reads a table of this name, which nothing else builds.".into();
            Rule {
                comment,
                path: format!("./{}", literal_pattern(file)),
                table: Some((*source).into()),
                ..Rule::default()
            }
        } else {
            Rule {
                comment: format!("Other files read these by the names that this gives: {} in all.", files.len()),
                path,
                table,
                ..Rule::default()
            }
        };
        named_tables.extend(files.into_values());
        add_rule(rule, &models, &mut unnamed, &mut rules);
    }
    for path in layouts_without_readers(&unnamed) {
        let comment = "These files share one name, so their folders name their tables.".into();
        add_rule(Rule { comment, path, ..Rule::default() }, &models, &mut unnamed, &mut rules);
    }
    let companions: Vec<Rule> = rules.iter().flat_map(|rule| companions(estate, rule, proposal)).collect();
    rules.extend(companions);
    rules
}

/// The file of a job whose table is named after that file.
fn file_of_bare_query<'j>(estate: &Estate, job: &'j Job) -> Option<&'j str> {
    let file = job.file.as_deref().filter(|file| estate.names.contains(*file) && !job.view && !job.amends)?;
    let output = job.outputs.first()?.to_lowercase();
    if !output.ends_with(&stem_of(file).to_lowercase()) || !crate::has_extension(file, &crate::SQL_EXTENSIONS) {
        return None;
    }
    let text = estate.files.read(file, None).ok()?;
    let words: Vec<scan::Token> = scan::tokens(&text).collect();
    let writes = |pair: &[scan::Token]| {
        pair[0].is_any(&["create", "replace", "insert", "merge"]) && pair[1].is_any(&["table", "into", "overwrite"])
    };
    let names_table = words.windows(2).any(writes);
    if names_table || crate::is_more_than_sql(&text) { None } else { Some(file) }
}

fn is_generic(file: &str) -> bool {
    GENERIC_STEMS.contains(&stem_of(file))
}

/// A file's folders, and then its name without the extension.
fn segments(file: &str) -> Vec<&str> {
    folder_of(file).split_terminator('/').chain([stem_of(file)]).collect()
}

fn pattern(file: &str, segments: &[String]) -> String {
    format!("./{}{}", segments.join("/"), &file[folder_of(file).len() + stem_of(file).len()..])
}

/// How a file's path gives this name, where the segment at `position` is its last part.
fn layout(file: &str, position: usize, source: &str) -> Layout {
    let written = segments(file);
    let mut segments: Vec<String> = written.iter().map(|segment| literal_pattern(segment)).collect();
    let mut name: Vec<&str> = source.split('.').collect();
    let mut searched = position + 1;
    let mut is_all_captured = true;
    for (part, capture) in name.iter_mut().rev().zip(PARTS.iter().rev()) {
        match written[..searched].iter().rposition(|segment| segment.eq_ignore_ascii_case(part)) {
            Some(found) => {
                segments[found] = (*capture).into();
                *part = capture;
                searched = found;
            }
            None => is_all_captured = false,
        }
    }
    (pattern(file, &segments), if is_all_captured { None } else { Some(name.join(".")) })
}

/// For the files that share a name and that nothing is seen to read, the folders in which they differ.
fn layouts_without_readers(files: &BTreeSet<&str>) -> Vec<String> {
    let mut groups: BTreeMap<(&str, &str, usize), Vec<&str>> = BTreeMap::new();
    for file in files.iter().filter(|file| is_generic(file) && file.contains('/')) {
        let depth = file.matches('/').count();
        let top = if depth > 3 { file.split('/').next().unwrap_or_default() } else { "" };
        groups.entry((top, &file[folder_of(file).len()..], depth)).or_default().push(file);
    }
    let mut patterns = Vec::new();
    for group in groups.values().filter(|group| group.len() > 1) {
        let first = segments(group[0]);
        let is_shared = |position: &usize| group.iter().all(|file| segments(file)[*position] == first[*position]);
        let shared = (0..first.len() - 2).take_while(is_shared).count();
        let mut segments: Vec<String> = first.iter().map(|segment| literal_pattern(segment)).collect();
        let captures = PARTS.iter().rev().chain(std::iter::repeat(&"*"));
        for (position, capture) in (shared..first.len() - 1).rev().zip(captures) {
            segments[position] = (*capture).into();
        }
        patterns.push(pattern(group[0], &segments));
    }
    patterns
}

/// Adds a rule, with the defaults that its files need to name one another.
fn add_rule(mut rule: Rule, models: &[(&str, &Job)], unnamed: &mut BTreeSet<&str>, rules: &mut Vec<Rule>) {
    let Ok(pattern) = Pattern::try_from(rule.path.clone()) else { return };
    let matched: Vec<_> =
        models.iter().filter_map(|(file, job)| Some((*file, *job, pattern.captures(file)?))).collect();
    let tables: BTreeSet<&str> =
        matched.iter().filter_map(|(.., captured)| captured.get("table").map(String::as_str)).collect();
    let reads_with_parts = |count: usize| {
        let mut inputs = matched.iter().flat_map(|(_, job, _)| &job.inputs);
        inputs.any(|input| {
            input.split('.').count() == count && input.rsplit('.').next().is_some_and(|last| tables.contains(last))
        })
    };
    if rule.path.contains("{schema}") && reads_with_parts(1) {
        rule.default_schema = Some("{schema}".into());
    }
    if rule.path.contains("{database}") && (reads_with_parts(2) || rule.default_schema.is_some()) {
        rule.default_database = Some("{database}".into());
    }
    matched.iter().for_each(|(file, ..)| _ = unnamed.remove(*file));
    rules.push(rule);
}

/// The rules for the other files in the folders that a rule takes to be tables.
fn companions(estate: &Estate, rule: &Rule, proposal: &Proposal) -> Vec<Rule> {
    let Some((folders, _)) = rule.path.rsplit_once("{table}/") else { return Vec::new() };
    let mut rules = Vec::new();
    for schema in ["schema.yaml", "schema.json"] {
        let path = format!("{folders}{{table}}/{schema}");
        let Ok(pattern) = Pattern::try_from(path.clone()) else { continue };
        let is_kept = |name: &&String| !proposal.skipped.iter().any(|folder| name.starts_with(folder));
        if estate.names.iter().filter(is_kept).any(|name| name.ends_with(schema) && pattern.captures(name).is_some()) {
            rules.push(Rule {
                comment: "A schema with no query beside it lists a table's columns.".into(),
                path,
                ..rule.clone()
            });
        }
    }
    if rule.default_database.is_some() || rule.default_schema.is_some() {
        let comment = "The other files of those folders have the same defaults.".into();
        rules.push(Rule { comment, path: format!("{folders}*/*"), table: None, ..rule.clone() });
    }
    rules
}
