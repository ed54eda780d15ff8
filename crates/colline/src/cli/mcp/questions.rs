//! The tools that ask the graph something.

use std::collections::{BTreeMap, BTreeSet};

use colline::answers::{Direction, Gaps, Place, Reached, Via};
use colline::{Certainty, Column, Lineage, Node, Subject, Text, WalkOptions, marker};
use colline_graph::Resolver;
use colline_graph::query::ShortNames;
use colline_graph::resolve::{Aspect, Route};
use serde_json::{Value, json};

use super::page::Answer;
use super::tools::Arguments;
use crate::cli::Failure;
use crate::cli::output::place;
use crate::cli::summary::counted;

/// Of a longer path, the middle is left out.
const MAX_PATH_STEPS: usize = 4;
/// How much of a description a list of many things has.
const BRIEF_BYTES: usize = 100;

pub(super) struct Asker<'g> {
    lineage: &'g Lineage,
    short_names: ShortNames,
    by_dbt_name: BTreeMap<&'g str, &'g Text>,
}

impl<'g> Asker<'g> {
    pub(super) fn new(lineage: &'g Lineage) -> Self {
        let by_dbt_name = lineage.nodes().iter().filter_map(|node| Some((node.dbt_name()?, &node.id))).collect();
        Self { lineage, short_names: ShortNames::new(lineage), by_dbt_name }
    }

    /// The shortest name that finds the table again.
    pub(super) fn table(&self, id: &str) -> String {
        let short = self.short_names.of(id);
        let finds_other = self.by_dbt_name.get(short.as_str()).is_some_and(|other| *other != id);
        if finds_other || self.lineage.node(id).is_none() { id.into() } else { short }
    }

    pub(super) fn name(&self, subject: &Subject) -> String {
        let table = self.table(&subject.table);
        subject.column_and_field().map_or(table.clone(), |column| format!("{table}.{column}"))
    }

    pub(super) fn search(&self, query: &str) -> Answer {
        let query = query.trim().to_lowercase();
        let words: Vec<&str> = query.split_whitespace().collect();
        // The best has the whole query as its own name, the next has every word in that, and the worst only in its description.
        let rank = |own_name: &str, qualified: &str, description: Option<&Text>, tags: &[Text]| {
            let has_all = |text: &str| words.iter().all(|word| text.to_lowercase().contains(word));
            let described = format!("{qualified} {} {}", description.map_or("", Text::as_str), tags.join(" "));
            [own_name.to_lowercase() == query, has_all(own_name), has_all(qualified), has_all(&described)]
                .iter()
                .position(|it| *it)
        };
        let mut found = Vec::new();
        let nodes: Vec<&Node> =
            self.lineage.nodes().iter().filter(|it| it.id != marker::RESULT && it.id != marker::FILE).collect();
        for node in &nodes {
            let names = format!("{} {}", node.dbt_name().unwrap_or_default(), node.id);
            let own_name = node.dbt_name().unwrap_or(colline_graph::last_part(&node.id));
            let table_rank = rank(own_name, &names, node.description.as_ref(), &node.tags);
            found.extend(table_rank.map(|rank| (rank, None, node)));
            for column in node.columns.iter().filter(|column| marker::is_real_column(&column.name)) {
                // A column is not found for its table's name alone.
                let is_by_table = table_rank.is_some_and(|rank| rank <= 2);
                let qualified = if is_by_table { column.name.to_string() } else { format!("{names}.{}", column.name) };
                let column_rank = rank(&column.name, &qualified, column.label.as_ref(), &column.tags);
                if let (Some(rank), false) = (column_rank, words.is_empty()) {
                    found.push((rank, Some(column), node));
                }
            }
        }
        found.sort_by_key(|(rank, column, _)| (*rank, column.is_some()));
        let tables = found.iter().filter(|(_, column, _)| column.is_none()).count();
        let summary = format!("{} and {} match.", counted(tables, "table"), counted(found.len() - tables, "column"));
        let item = |(_, column, node): &(usize, Option<&Column>, &&Node)| match column {
            Some(column) => json!({
                "column": format!("{}.{}", self.table(&node.id), column.name),
                "type": column.data_type,
                "description": brief(column.label.as_ref()),
            }),
            None => json!({"table": self.table(&node.id), "description": brief(node.description.as_ref())}),
        };
        let mut gaps = Gaps::default();
        gaps.diagnostics
            .extend(self.lineage.diagnostics().iter().filter(|it| it.category.leaves_code_unread()).cloned());
        if found.is_empty() {
            gaps.notes.push(format!("searched the names, descriptions and tags of {}", counted(nodes.len(), "table")));
        }
        Answer::new(summary, Value::Null, found.iter().map(item).collect(), &gaps)
    }

    pub(super) fn describe(&self, name: &str) -> Result<Answer, Failure> {
        let near = colline::upstream(self.lineage, name, WalkOptions::default().depth(1))?;
        let Subject { table, column: asked, .. } = &near.subject;
        let resolver = Resolver::new(self.lineage);
        let (Some(node), Some(dataset)) = (self.lineage.node(table), resolver.dataset(table)) else {
            return Err(Failure::Refused(format!("{name} is a file, and has no columns to describe")));
        };
        let others = |tables: &mut dyn Iterator<Item = &Text>| -> BTreeSet<String> {
            tables.filter(|other| *other != table).map(|other| self.table(other)).collect()
        };
        let reads = others(&mut resolver.index.writers(table).iter().flat_map(|job| &job.inputs));
        let readers = others(&mut resolver.index.readers(table).iter().flat_map(|job| &job.outputs));
        let writer = resolver.index.main_writer(table);
        let file =
            writer.and_then(|job| job.file.as_ref()).or(node.config.as_ref().and_then(|config| config.file.as_ref()));

        let mut items = Vec::new();
        let assumed = asked.iter().filter(|name| node.column(name).is_none()).map(Column::new);
        let listed = node
            .columns
            .iter()
            .filter(|it| it.name != marker::DELETION && asked.as_ref().is_none_or(|name| it.name == *name));
        for column in listed.cloned().chain(assumed) {
            let hops = resolver.direct_sources(dataset, &Aspect::of_column(&column.name));
            let sources: BTreeSet<String> = hops.iter().map(|hop| self.name(&resolver.subject(&hop.to))).collect();
            let tests =
                self.lineage.tests().iter().filter(|test| test.table == *table && test.columns.contains(&column.name));
            items.push(json!({
                "column": column.name,
                "type": column.data_type,
                "description": if asked.is_some() { json!(column.label) } else { json!(brief(column.label.as_ref())) },
                "tags": column.tags,
                "tests": tests.filter_map(|test| test.kind.as_ref()).collect::<BTreeSet<_>>(),
                "from": sources,
            }));
        }
        let known = colline_graph::real_column_count(node);
        let is_open = node.column(marker::STAR).is_some() || (writer.is_none() && node.materialized.is_none());
        let summary = format!(
            "The table has {}{}, reads {} and is read by {}.",
            counted(known, "column"),
            if is_open { " that are known, and may have others" } else { "" },
            counted(reads.len(), "table"),
            readers.len(),
        );
        let primary_key = node.keys.iter().find(|key| key.kind == colline::KeyKind::Primary).map(|key| &key.columns);
        let about = json!({
            "table": table,
            "dbt": node.dbt_name(),
            "kind": node.materialized.as_deref().unwrap_or(node.kind.as_str()),
            "at": place(file, writer.and_then(|job| job.line)),
            "description": node.description,
            "tags": node.tags,
            "primary_key": primary_key,
            "reads": reads,
            "read_by": readers,
        });
        Ok(Answer::new(summary, about, items, &near.gaps))
    }

    pub(super) fn reach(&self, direction: Direction, arguments: &Arguments) -> Result<Answer, Failure> {
        let depth = arguments.depth.map(u32::from);
        let options = WalkOptions::default().depth(depth).row_edges(!arguments.values_only);
        let reach = match direction {
            Direction::Upstream => colline::upstream(self.lineage, &arguments.name, options)?,
            Direction::Downstream => colline::downstream(self.lineage, &arguments.name, options)?,
        };
        // A column's answer has columns, and the tables that it reaches by their rows alone.
        let columns: &[Reached] = if reach.subject.column.is_some() { &reach.columns } else { &[] };
        let with_columns: BTreeSet<&Text> = columns.iter().map(|reached| &reached.subject.table).collect();
        let tables = reach.tables.iter().filter(|reached| !with_columns.contains(&reached.subject.table));
        let mut listed: Vec<&Reached> = columns.iter().chain(tables).collect();
        listed.sort_by_key(|reached| (reached.via, reached.depth));

        let trails =
            [Via::Values, Via::Rows].map(|via| self.trails(&reach.subject, Route { direction, via, max_depth: depth }));
        let item = |reached: &&Reached| {
            let trail = trails[usize::from(reached.via != Via::Values)].get(&reached.subject);
            json!({
                "name": self.name(&reached.subject),
                "depth": reached.depth,
                "via": if reached.via == Via::Values { None } else { Some(reached.via) },
                "certainty": if reached.certainty == Certainty::Exact { None } else { Some(reached.certainty) },
                "through": trail.map(|(path, _)| path),
                "at": trail.map(|(_, at)| at),
            })
        };
        let by_values = listed.iter().filter(|reached| reached.via == Via::Values).count();
        let summary = format!(
            "{} in {}: {by_values} by values, and {} only by which rows there are.",
            counted(listed.len(), "item"),
            counted(reach.tables.len(), "table"),
            listed.len() - by_values,
        );
        Ok(Answer::new(
            summary,
            json!({"name": reach.subject.to_string()}),
            listed.iter().map(item).collect(),
            &reach.gaps,
        ))
    }

    /// For each table and column that a walk comes to, what lies between, and the place of the last step.
    fn trails(&self, subject: &Subject, route: Route) -> BTreeMap<Subject, (Vec<String>, String)> {
        let resolver = Resolver::new(self.lineage);
        let walk = resolver.walk(resolver.starts(subject, route.direction, route.via), route);
        let mut trails = BTreeMap::new();
        // For each point in turn, the names on its way with its own. A point comes after the one that led to it.
        let mut paths: Vec<Vec<String>> = Vec::with_capacity(walk.len());
        for (point, arrival) in &walk {
            let Some((flow, from)) = arrival.by else {
                paths.push(Vec::new());
                continue;
            };
            let reached = resolver.exact_subject(point);
            let read = match route.direction {
                Direction::Upstream => point.aspect.column(),
                Direction::Downstream => walk.get_index(from).and_then(|(earlier, _)| earlier.aspect.column()),
            };
            let at = flow.job.map(|job| {
                let reading = job.place_of_read(resolver.node_id(flow.source), read.as_deref());
                place(job.file.as_ref(), reading.map(|at| at.line).or(job.line))
            });
            let mut path = paths.get(from).cloned().unwrap_or_default();
            let trail = (path.clone(), at.unwrap_or_default());
            path.push(self.name(&if subject.column.is_some() {
                reached.clone()
            } else {
                Subject::table(&reached.table)
            }));
            path.dedup();
            if path.len() > MAX_PATH_STEPS {
                path.splice(1..3, ["...".to_owned()]);
            }
            paths.push(path);
            trails.entry(Subject::table(&reached.table)).or_insert_with(|| trail.clone());
            trails.entry(reached).or_insert(trail);
        }
        trails
    }

    pub(super) fn impact(&self, name: &str) -> Result<Answer, Failure> {
        let impact = colline::impact(self.lineage, name)?;
        let placed = |effect: &str, places: &[Place]| -> Vec<Value> {
            let item = |found: &Place| json!({"effect": effect, "name": self.name(&found.subject), "uses": found.uses, "at": place(found.file.as_ref(), found.line)});
            places.iter().map(item).collect()
        };
        let exposures = impact
            .exposures
            .iter()
            .map(|it| json!({"effect": "exposure", "name": it.name, "owner": it.owner, "at": it.file}));
        let tests = impact.tests.iter().map(|it| json!({"effect": "test", "name": it.name, "at": it.file}));
        let mut items = [
            placed("breaks", &impact.breaks),
            placed("also_fails", &impact.also_fail),
            placed("may_use", &impact.may_use),
        ]
        .concat();
        items.extend(exposures);
        items.extend(placed("values_change", &impact.values_change));
        items.extend(placed("rows_change", &impact.rows_change));
        items.extend(tests);
        let summary = format!(
            "breaks: {}, also_fails: {}, may_use: {}, exposure: {}, values_change: {}, rows_change: {}, test: {}.",
            impact.breaks.len(),
            impact.also_fail.len(),
            impact.may_use.len(),
            impact.exposures.len(),
            impact.values_change.len(),
            impact.rows_change.len(),
            impact.tests.len(),
        );
        Ok(Answer::new(summary, json!({"name": impact.subject.to_string()}), items, &impact.gaps))
    }

    pub(super) fn explain(&self, name: &str) -> Result<Answer, Failure> {
        let explanation = colline::explain(self.lineage, name)?;
        let mut items: Vec<Value> =
            explanation.columns.iter().map(|it| json!({"column": it.column, "formula": it.formula})).collect();
        let mut seen = BTreeSet::new();
        for (name, formula) in explanation.columns.iter().flat_map(|column| column.named.iter().rev()) {
            if seen.insert(name) {
                items.push(json!({"where": name, "formula": formula}));
            }
        }
        for step in &explanation.steps {
            let expressions = step.expressions.iter().map(|(column, expression)| format!("{column} = {expression}"));
            items.push(json!({
                "step": self.table(&step.table),
                "at": place(step.file.as_ref(), step.line),
                "computes": expressions.collect::<Vec<_>>(),
                "joins": step.clauses.joins,
                "filters": step.clauses.filters,
                "grouping": step.clauses.grouping,
            }));
        }
        items.extend(explanation.sources.iter().map(|source| json!({"source": self.name(&source.clone().into())})));
        let summary = format!(
            "{}, {}, {} and {}.",
            counted(explanation.columns.len(), "formula"),
            counted(seen.len(), "named part"),
            counted(explanation.steps.len(), "step"),
            counted(explanation.sources.len(), "source column"),
        );
        Ok(Answer::new(summary, json!({"name": explanation.subject.to_string()}), items, &explanation.gaps))
    }
}

fn brief(description: Option<&Text>) -> Option<String> {
    let text = description?;
    Some(if text.len() > BRIEF_BYTES {
        format!("{}...", &text[..text.floor_char_boundary(BRIEF_BYTES)])
    } else {
        text.to_string()
    })
}
