//! What is said of the name under the cursor.

use std::collections::BTreeSet;
use std::path::Path;

use colline_sql::names::{FileNames, Link, RowColumn};

use super::symbol::{Found, Symbol};
use super::{Editor, Location};
use crate::source::origins;
use crate::{Column, ColumnRef, Position, Subject, Text, marker};

const MAX_LISTED_COLUMNS: usize = 200;
/// How many formulas are shown under a CTE's column, or under an ambiguous name.
const MAX_FORMULAS: usize = 6;
const MAX_FORMULA_BYTES: usize = 3_000;

/// A paragraph. Each holds text from the project, which must be shown as it is.
pub enum Block {
    Title(String),
    Text(String),
    Sql(String),
}

impl Editor {
    pub fn hover(&self, path: &Path, position: Position) -> Option<(Location, Vec<Block>)> {
        let found = self.symbol_at(path, position)?;
        let names = &found.names;
        let blocks = match &found.symbol {
            Symbol::Column(links) => {
                let describe = |origin: Link| match origin {
                    Link::Stored(column) => self.describe_column(&column),
                    Link::Local(local) => match found.outputs_of(local).first() {
                        Some(column) => self.describe_column(column),
                        None => self.describe_local(&found, local),
                    },
                };
                origins(names, links).into_iter().take(MAX_FORMULAS).flat_map(describe).collect()
            }
            Symbol::Table(table) => self.describe_table(table),
            Symbol::Cte(extent) => {
                let cte = names.ctes.iter().find(|cte| cte.extent == *extent)?;
                vec![Block::Title(format!("{} (CTE)", cte.name)), self.list_row(names, &cte.columns)]
            }
            Symbol::Star(position) => {
                let (_, columns) = &names.stars[*position];
                let known = columns.iter().filter(|column| column.name != marker::STAR).count();
                let others = if known < columns.len() { ", and others that are not known" } else { "" };
                vec![Block::Title(format!("* holds {}{others}", counted(known))), self.list_row(names, columns)]
            }
            Symbol::Macro(found) => {
                vec![
                    Block::Title(format!("{}.{}", found.package, found.header)),
                    Block::Text(format!("A macro of {}.", found.file)),
                ]
            }
        };
        if blocks.is_empty() { None } else { Some((self.locate(&found.file, found.range), blocks)) }
    }

    pub(super) fn listed(&self, column: &ColumnRef) -> Option<&Column> {
        self.lineage().node(&column.table)?.column(&column.column)
    }

    fn describe_column(&self, column: &ColumnRef) -> Vec<Block> {
        let listed = self.listed(column);
        let name = format!("{}.{}", column.table, column.column);
        let mut blocks = vec![Block::Title(typed(&name, listed.and_then(|listed| listed.data_type.as_ref())))];
        blocks.extend(listed.and_then(|listed| listed.label.as_ref()).map(|label| Block::Text(label.to_string())));
        if let Some(listed) = listed.filter(|listed| !listed.tags.is_empty()) {
            blocks.push(Block::Text(format!("Tags: {}", listed.tags.join(", "))));
        }
        let Ok(explanation) = crate::explain(self.lineage(), Subject::from(column.clone())) else { return blocks };
        if !explanation.sources.contains(column) || explanation.sources.len() > 1 {
            for formulas in &explanation.columns {
                let steps = formulas.named.iter().rev().map(|(name, formula)| format!("\n  where {name} = {formula}"));
                blocks.push(Block::Sql(cut([formulas.formula.clone()].into_iter().chain(steps).collect())));
            }
        }
        if let Some(cause) = explanation.gaps.diagnostics.first() {
            let place = cause.file.as_ref().map(|file| format!("{file}:{}: ", cause.line.unwrap_or(1)));
            blocks
                .push(Block::Text(format!("This may be incomplete, because of {}{cause}", place.unwrap_or_default())));
        }
        blocks
    }

    /// A column that stays inside its statement: its own SQL, and the formula of each stored column that it reads.
    fn describe_local(&self, found: &Found, position: usize) -> Vec<Block> {
        let local = &found.names.locals[position];
        let mut blocks = vec![Block::Title(typed(&local.name, local.data_type.as_ref()))];
        let mut steps = Vec::new();
        let mut seen = BTreeSet::new();
        let mut pending = vec![Link::Local(position)];
        while let Some(link) = pending.pop() {
            match &link {
                _ if steps.len() > MAX_FORMULAS => {
                    steps.push("…".into());
                    break;
                }
                _ if !seen.insert(link.clone()) => {}
                Link::Local(inner) => {
                    let inner = &found.names.locals[*inner];
                    steps.extend(inner.sql.clone());
                    pending.extend(inner.reads.iter().rev().cloned());
                }
                Link::Stored(column) => {
                    let Ok(explained) = crate::explain(self.lineage(), Subject::from(column.clone())) else { continue };
                    let name = format!("{}.{}", column.table, column.column);
                    steps.push(match explained.columns.first() {
                        Some(formulas) if !explained.sources.contains(column) => {
                            format!("{name} = {}", formulas.formula)
                        }
                        _ => name,
                    });
                }
            }
        }
        if !steps.is_empty() {
            blocks.push(Block::Sql(cut(steps.join("\n  from "))));
        }
        blocks
    }

    fn describe_table(&self, table: &Text) -> Vec<Block> {
        let Some(node) = self.lineage().node(table) else { return Vec::new() };
        let kind = node.materialized.as_deref().unwrap_or(node.kind.as_str());
        let mut blocks = vec![Block::Title(format!("{table} ({kind})"))];
        blocks.extend(node.description.as_ref().map(|description| Block::Text(description.to_string())));
        if !node.columns.is_empty() {
            let columns = node.columns.iter().filter(|column| column.name != marker::DELETION);
            blocks.push(list(columns.map(|column| typed(&column.name, column.data_type.as_ref())).collect()));
        }
        blocks
    }

    fn list_row(&self, names: &FileNames, columns: &[RowColumn]) -> Block {
        let line = |column: &RowColumn| match &origins(names, &column.links)[..] {
            [Link::Stored(stored)] => {
                let declared = self.listed(stored).and_then(|listed| listed.data_type.as_ref());
                format!("{}  -- {}", typed(&column.name, declared.or(column.data_type.as_ref())), stored.table)
            }
            _ => typed(&column.name, column.data_type.as_ref()),
        };
        list(columns.iter().map(line).collect())
    }
}

fn typed(name: &str, data_type: Option<&Text>) -> String {
    data_type.map_or(name.into(), |data_type| format!("{name} {data_type}"))
}

fn counted(columns: usize) -> String {
    format!("{columns} column{}", if columns == 1 { "" } else { "s" })
}

fn list(mut lines: Vec<String>) -> Block {
    if lines.len() > MAX_LISTED_COLUMNS {
        let more = lines.drain(MAX_LISTED_COLUMNS..).count();
        lines.push(format!("-- and {more} more"));
    }
    Block::Sql(lines.join("\n"))
}

fn cut(mut sql: String) -> String {
    if sql.len() > MAX_FORMULA_BYTES {
        sql.truncate(sql.floor_char_boundary(MAX_FORMULA_BYTES));
        sql += "\n-- cut here; `colline explain` gives all of it";
    }
    sql
}
