//! Snowflake's `CREATE SEMANTIC VIEW`.

use colline_graph::Text;
use colline_sql::{Target, string_literal};
use petgraph::algo::{DfsSpace, has_path_connecting, kosaraju_scc};
use petgraph::graphmap::DiGraphMap;
use rustc_hash::FxHashMap;

use super::Omissions;
use super::layer::{Join, Layer, comment, distinct, note_keys_not_unique, word};
use crate::Ontology;
use crate::naming::DistinctNames;

pub(super) fn write(ontology: &Ontology, omissions: &mut Omissions) -> Option<String> {
    let layer = Layer::of_single_tables(ontology, Target::Snowflake, omissions);
    let alias = |table: &Text| layer.speller.name(&layer.tables[table].alias, false);
    note_keys_not_unique(ontology, omissions);
    let (mut tables, mut dimensions, mut metrics) = (Vec::new(), Vec::new(), Vec::new());
    let measures = layer.measures_by_table();
    for (id, table) in &layer.tables {
        let (relation, alias) = (table.relation, alias(id));
        let unique = relation.unique_keys.iter().map(|key| ("UNIQUE", key));
        let keys =
            [("PRIMARY KEY", &relation.primary_key)].into_iter().chain(unique).filter(|(_, key)| !key.is_empty());
        let keys: String = keys.map(|(kind, key)| format!(" {kind} ({})", layer.columns(id, key))).collect();
        let meta = meta(&table.synonyms(ontology), relation.description.as_deref());
        tables.push(format!("{alias} AS {}{keys}{meta}", layer.speller.table(&relation.name)));

        // A dimension or a metric hides a column of its name, so only that column's own dimension may have it.
        let mut taken = DistinctNames::default();
        let names = taken.claim_all(relation.columns.iter().map(|column| column.name.as_str()));
        for (column, name) in
            relation.columns.iter().zip(names).filter(|(column, _)| layer.may_show(id, &column.name, omissions))
        {
            let stored = layer.column(id, &column.name);
            let name = if column.name == *name { stored.clone() } else { layer.speller.name(&name, false) };
            dimensions.push(format!("{alias}.{name} AS {stored}{}", self::meta(&[], column.label.as_deref())));
        }
        for measure in measures.get(id).into_iter().flatten() {
            let name = layer.speller.name(&taken.claim(&word(&measure.name)), false);
            let meta = self::meta(&distinct(measure.term.names()), comment(&measure.term).as_deref());
            metrics.push(format!("{alias}.{name} AS {}{meta}", layer.formula(measure, &alias)));
        }
    }
    let mut taken = DistinctNames::default();
    let relationship = |Join { from, from_columns, to, to_columns, .. }: Join| {
        let name = taken.claim(&format!("{}_to_{}", layer.tables[from].alias, layer.tables[to].alias));
        let (from_columns, to_columns) = (layer.columns(from, from_columns), layer.columns(to, to_columns));
        let name = layer.speller.name(&name, false);
        format!("{name} AS {} ({from_columns}) REFERENCES {} ({to_columns})", alias(from), alias(to))
    };
    let relationships =
        without_cycles(layer.joins_to_keys(omissions), omissions).into_iter().map(relationship).collect();

    let mut text = format!("CREATE OR REPLACE SEMANTIC VIEW {}", layer.speller.name(&word(&ontology.name), false));
    let has_content = dimensions.len() + metrics.len() > 0;
    let clauses =
        [("TABLES", tables), ("RELATIONSHIPS", relationships), ("DIMENSIONS", dimensions), ("METRICS", metrics)];
    for (clause, items) in clauses.iter().filter(|(_, items)| !items.is_empty()) {
        text.extend(["\n  ", clause, " (\n    ", &items.join(",\n    "), "\n  )"]);
    }
    has_content.then(|| text + ";\n")
}

fn meta(synonyms: &[&String], comment: Option<&str>) -> String {
    let quoted: Vec<String> = synonyms.iter().map(|name| string_literal(name, Target::Snowflake)).collect();
    let synonyms = (!quoted.is_empty()).then(|| format!("\n      WITH SYNONYMS = ({})", quoted.join(", ")));
    let comment = comment.map(|text| format!("\n      COMMENT = {}", string_literal(text, Target::Snowflake)));
    synonyms.into_iter().chain(comment).collect()
}

/// Keeps each in turn, unless it would close a cycle.
fn without_cycles<'o>(mut relationships: Vec<Join<'o>>, omissions: &mut Omissions) -> Vec<Join<'o>> {
    let ends = |relationship: Join<'o>| (relationship.from.as_str(), relationship.to.as_str());
    let all: DiGraphMap<&str, (), rustc_hash::FxBuildHasher> = relationships.iter().copied().map(ends).collect();
    let components: FxHashMap<&str, usize> = kosaraju_scc(&all)
        .into_iter()
        .zip(0..)
        .flat_map(|(tables, at)| tables.into_iter().map(move |table| (table, at)))
        .collect();
    let mut kept: DiGraphMap<&str, (), rustc_hash::FxBuildHasher> = DiGraphMap::default();
    relationships.retain(|relationship| {
        let (from, to) = ends(*relationship);
        if components[from] != components[to] {
            return true;
        }
        let closes = kept.contains_node(to) && has_path_connecting(&kept, to, from, None::<&mut DfsSpace<_, _>>);
        if closes {
            omissions.other(relationship, "it would close a cycle");
        } else {
            kept.add_edge(from, to, ());
        }
        !closes
    });
    relationships
}
