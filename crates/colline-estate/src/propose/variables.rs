//! Finds values for the placeholders that have none.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use colline_graph::{DiagnosticCode, Lineage};
use colline_sql::{holds_secret, placeholder_names};
use regex::Regex;

use super::{Proposal, Rule, Variable};
use crate::Estate;

/// How many variables are listed for the user to fill in. Those in the most files come first.
const MAX_TO_FILL: usize = 20;

/// `-d name=value`, as a script's comments show how to run it.
static OPTION: LazyLock<Regex> = LazyLock::new(|| {
    let value = r#"(?:"([^"\n]*)"|'([^'\n]*)'|([^\s\\"']+))"#;
    Regex::new(&format!(r#"\s(?:-d|-D|-v|--define|--hivevar|--hiveconf|--var|--set)[ =]+["']?([\w.]+)={value}"#))
        .expect("it is valid")
});
static DATABASE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\s--database[ =]+(\w+)").expect("it is valid"));

/// The default of a notebook's widget.
static WIDGET: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?i)(?:widgets\.\w+\(\s*["'](\w+)["']\s*,|widget\s+\w+\s+(\w+)\s+default)\s*["']([^"'\n]+)["']"#)
        .expect("it is valid")
});

pub(super) fn propose(estate: &Estate, lineage: &Lineage, proposal: &mut Proposal) {
    let mut users: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    for diagnostic in lineage.diagnostics() {
        let is_missing = matches!(diagnostic.code, Some(DiagnosticCode::MissingVariable | DiagnosticCode::RuntimeName));
        if let (true, Some(reference), Some(file)) = (is_missing, &diagnostic.reference, &diagnostic.file) {
            for name in placeholder_names(reference) {
                if !holds_secret(&format!("{name}=value")) {
                    users.entry(name).or_default().insert(file);
                }
            }
        }
    }
    for (name, files) in &mut users {
        files.retain(|file| estate.files.read(file, None).is_ok_and(|text| is_variable_of(&text, name)));
    }
    users.retain(|_, files| !files.is_empty());

    let files: BTreeSet<&str> = lineage.jobs().iter().flat_map(|job| &job.file).map(|file| file.as_str()).collect();
    let mut widgets = BTreeSet::new();
    let mut examples: BTreeMap<&str, BTreeMap<String, String>> = BTreeMap::new();
    for file in files.into_iter().chain(users.values().flatten().copied()).collect::<BTreeSet<_>>() {
        let Ok(text) = estate.files.read(file, Some(64 << 10)) else { continue };
        let comments: String = text.split_inclusive('\n').filter(|line| line.trim_start().starts_with("--")).collect();
        if let Some(found) = DATABASE.captures(&comments) {
            proposal.of_files.entry(file.into()).or_default().default_schema = Some(found[1].into());
        }
        widgets.extend(
            WIDGET.captures_iter(&text).filter_map(|found| Some(found.get(1).or(found.get(2))?.as_str().to_owned())),
        );
        for found in OPTION.captures_iter(&comments).chain(WIDGET.captures_iter(&text)) {
            if let [name, value] = found.iter().skip(1).flatten().collect::<Vec<_>>()[..] {
                examples.entry(file).or_default().entry(name.as_str().into()).or_insert(value.as_str().into());
            }
        }
    }

    let parts_of_names = parts_of_names(lineage);
    let mut to_fill = Vec::new();
    for (name, files) in users {
        let example = |file: &&str| examples.get(*file)?.get(name);
        let mut counts: BTreeMap<&String, usize> = BTreeMap::new();
        files.iter().filter_map(example).for_each(|value| *counts.entry(value).or_default() += 1);
        // One value joins the files that share it.
        let is_part = files.len() > 1 && parts_of_names.get(name).copied().unwrap_or(widgets.contains(name));
        let in_files = if files.len() == 1 { "1 file".into() } else { format!("{} files", files.len()) };
        if let (Some((value, count)), true) = (counts.into_iter().max_by_key(|(_, count)| *count), is_part) {
            let comment = format!("in {in_files}, of which {count} have this as their example or default");
            proposal.variables.insert(name.into(), Variable { value: Some(value.clone()), comment });
            continue;
        }
        for file in &files {
            if let Some(value) = example(file) {
                let rule: &mut Rule = proposal.of_files.entry((*file).into()).or_default();
                rule.variables.insert(name.into(), value.clone());
            }
        }
        if files.iter().all(|file| example(file).is_some()) {
            continue;
        }
        let variable = if is_part {
            let comment = format!("in {in_files}; this stand-in joins them, so give the real value");
            Variable { value: Some(name.replace('.', "_")), comment }
        } else {
            Variable { value: None, comment: format!("in {in_files}; where it differs, give it in a [[files]] rule") }
        };
        if variable.value.is_none() {
            to_fill.push((files.len(), name));
        }
        proposal.variables.insert(name.into(), variable);
    }
    to_fill.sort_by_key(|(files, _)| Reverse(*files));
    for (_, name) in to_fill.into_iter().skip(MAX_TO_FILL) {
        proposal.variables.remove(name);
        proposal.unlisted_variables += 1;
    }
}

/// A placeholder also stands for a call's result, a loop's item or a position, and no value can be given for those.
fn is_variable_of(text: &str, name: &str) -> bool {
    let is_word_letter = |letter: char| letter.is_alphanumeric() || letter == '_';
    let is_whole_word = |(start, _): &(usize, &str)| {
        let after = &text[start + name.len()..];
        !text[..*start].ends_with(is_word_letter) && !after.starts_with(|next| is_word_letter(next) || next == '(')
    };
    !name.starts_with(|first: char| first.is_ascii_digit()) && text.match_indices(name).any(|it| is_whole_word(&it))
}

/// For each variable in tables' names, whether it is mostly only a part of one, such as its schema.
fn parts_of_names(lineage: &Lineage) -> BTreeMap<&str, bool> {
    let mut leads: BTreeMap<&str, isize> = BTreeMap::new();
    for node in lineage.nodes() {
        let id = node.id.split_once('@').map_or(node.id.as_str(), |(name, _)| name);
        let names = placeholder_names(id);
        let ending = id
            .trim_end_matches('"')
            .strip_suffix('}')
            .map(|start| start.rsplit_once('{').map_or("", |(before, _)| before));
        let is_whole = ending.is_some_and(|before| {
            let before = before.trim_end_matches(['$', '{', '"']);
            before.is_empty() || before.ends_with('.')
        });
        for (position, name) in names.iter().enumerate() {
            *leads.entry(name).or_default() += if is_whole && position + 1 == names.len() { -1 } else { 1 };
        }
    }
    leads.into_iter().map(|(name, lead)| (name, lead > 0)).collect()
}
