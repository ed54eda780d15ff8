//! Columns, their types, and likely renames.

use std::collections::BTreeSet;

use super::{About, Change, Comparison, Side, exact, paired};
use crate::{Column, Node, NodeKind, Subject, Text, marker};

fn real(node: Option<&Node>) -> impl Iterator<Item = &Column> {
    node.into_iter()
        .flat_map(|node| &node.columns)
        .filter(|column| column.name != marker::STAR && column.name != marker::DELETION)
}

fn about(node: &Node, column: &Column) -> About {
    About::Column { table: node.id.clone(), column: column.name.clone() }
}

/// A type in one spelling.
fn plain_type(name: &str) -> String {
    let name = name.to_lowercase().replace(' ', "");
    let (base, size) = name.split_at(name.find(['(', '[']).unwrap_or(name.len()));
    let base = match base {
        "int" | "int4" => "integer",
        "int8" => "bigint",
        "bool" => "boolean",
        "decimal" => "numeric",
        "charactervarying" => "varchar",
        "float8" | "doubleprecision" => "double",
        "timestampwithouttimezone" => "timestamp",
        "timestampwithtimezone" => "timestamptz",
        other => other,
    };
    [base, size].concat()
}

impl Side<'_> {
    /// How a column is computed or, for a table that is only declared, its place and its type.
    fn trait_of(&self, node: &Node, column: &Column) -> Vec<String> {
        let ways: Vec<String> = self.definitions.of(&node.id, &column.name).iter().map(exact).collect();
        let declared =
            || format!("{:?} {:?}", node.columns.iter().position(|own| own.name == column.name), column.data_type);
        if ways.is_empty() && self.declares(node) { vec![declared()] } else { ways }
    }

    /// Whether the node lists the columns that its table has, and not just those that are read.
    fn declares(&self, node: &Node) -> bool {
        node.kind != NodeKind::Source
            || node.materialized.is_some()
            || !self.has_jobs()
            || !self.definitions.index.writers(&node.id).is_empty()
    }
}

impl Comparison<'_> {
    pub(super) fn compare_columns(&mut self) {
        let (mut dropped, mut created) = (Vec::new(), Vec::new());
        for (old, new) in paired(&self.old.lineage.nodes, &self.new.lineage.nodes, |node| &node.id) {
            if old.map(|node| &node.columns) == new.map(|node| &node.columns) {
                continue;
            }
            let lacks =
                |node: Option<&Node>, column: &Column| node.is_none_or(|node| node.column(&column.name).is_none());
            let removed: Vec<&Column> = real(old).filter(|column| lacks(new, column)).collect();
            let added: Vec<&Column> = real(new).filter(|column| lacks(old, column)).collect();
            old.iter().for_each(|node| removed.iter().for_each(|column| self.removed(node, column)));
            new.iter().for_each(|node| {
                added.iter().for_each(|column| _ = self.add(Change::AddedColumn, false, about(node, column)))
            });
            match (old, new) {
                (Some(old), Some(new)) => {
                    self.compare_types(old, new);
                    self.find_renames((old, &removed), (new, &added));
                }
                (Some(old), None) => dropped.push(old),
                (None, new) => created.extend(new),
            }
        }
        self.find_renamed_tables(&dropped, &created);
    }

    fn removed(&mut self, node: &Node, column: &Column) {
        if !self.old.declares(node) {
            self.add(Change::RemovedColumn, false, about(node, column)).detail = Some("it is no longer read".into());
            return;
        }
        let places = self.old.definitions.index.breaking(&Subject::column(&node.id, &column.name));
        let is_breaking = self.was_used(&node.id, &column.name);
        self.add(Change::RemovedColumn, is_breaking, about(node, column)).named_by =
            places.into_iter().map(|place| place.subject.table).collect();
    }

    fn compare_types(&mut self, old: &Node, new: &Node) {
        for column in real(Some(old)) {
            let after = new.column(&column.name).and_then(|column| column.data_type.as_ref());
            if let Some((before, after)) =
                column.data_type.as_ref().zip(after).filter(|(a, b)| a != b && plain_type(a) != plain_type(b))
            {
                let finding = self.add(Change::ChangedType, self.was_used(&old.id, &column.name), about(old, column));
                (finding.old, finding.new) = (Some(before.to_string()), Some(after.to_string()));
            }
        }
    }

    /// A removed column and an added one that are computed alike, and alone in that.
    fn find_renames(&mut self, (old, removed): (&Node, &[&Column]), (new, added): (&Node, &[&Column])) {
        if removed.is_empty() || added.is_empty() {
            return;
        }
        let before: Vec<Vec<String>> = removed.iter().map(|column| self.old.trait_of(old, column)).collect();
        let after: Vec<Vec<String>> = added.iter().map(|column| self.new.trait_of(new, column)).collect();
        for (column, own) in removed.iter().zip(&before).filter(|(_, own)| !own.is_empty()) {
            let alike: Vec<&&Column> =
                added.iter().zip(&after).filter(|(_, other)| *other == own).map(|(column, _)| column).collect();
            if let ([renamed], 1) = (&alike[..], before.iter().filter(|other| *other == own).count()) {
                let finding = self.add(Change::RenamedColumn, false, about(old, column));
                (finding.old, finding.new) = (Some(column.name.to_string()), Some(renamed.name.to_string()));
            }
        }
    }

    fn find_renamed_tables(&mut self, dropped: &[&Node], created: &[&Node]) {
        let shape = |side: &Side, node: &Node| {
            let sources: BTreeSet<Text> =
                side.definitions.index.edges_into_table(&node.id).iter().map(|edge| edge.source.clone()).collect();
            (real(Some(node)).map(|column| column.name.clone()).collect::<Vec<_>>(), sources)
        };
        let shapes: Vec<_> =
            created.iter().filter(|_| !dropped.is_empty()).map(|node| shape(&self.new, node)).collect();
        for node in dropped {
            let own = shape(&self.old, node);
            let alike: Vec<&&Node> = created
                .iter()
                .zip(&shapes)
                .filter(|(_, other)| **other == own && !own.0.is_empty())
                .map(|(node, _)| node)
                .collect();
            if let [renamed] = alike[..] {
                let finding = self.add(Change::RenamedTable, false, About::Table { table: node.id.clone() });
                (finding.old, finding.new) = (Some(node.id.to_string()), Some(renamed.id.to_string()));
            }
        }
    }
}
