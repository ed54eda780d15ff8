//! A statement's query as the user wrote it, cut at each table's name.

use std::collections::BTreeMap;
use std::ops::Range;

use colline_graph::Text;

use crate::Settings;
use crate::parse::{filled, on_one_line, qualifiers_of_columns};
use crate::plan::Plan;
use crate::schema::ResolvedTable;
use crate::syntax::{Body, Mention, Query, Statement, StatementKind, WriteKind};

pub(crate) struct OwnQuery {
    pieces: Vec<Piece>,
    /// Its outputs go to the table's columns of the same name, not of the same position.
    pub(super) fills_by_name: bool,
    /// It is a whole UPDATE, DELETE or MERGE, on one line, and not a query.
    pub(super) is_change: bool,
}

enum Piece {
    Text(String),
    /// A node's id, and where the query gives no alias, the name that its columns are qualified by.
    Table(Text, Option<String>),
}

const NO_QUERY: &str = "it is not a CREATE … AS, a view, an INSERT … SELECT, an UPDATE, a DELETE or a MERGE";

fn span(query: &Query) -> Result<Range<usize>, &'static str> {
    Some(query.at as usize..query.end as usize).filter(|span| !span.is_empty()).ok_or("it has no query of its own")
}

impl OwnQuery {
    /// The error says why there is nothing to run.
    pub(crate) fn of(
        statement: &Statement,
        plan: &Plan,
        script: &str,
        tables: &[ResolvedTable],
        settings: &Settings,
    ) -> Result<Self, &'static str> {
        if statement.kind.semantics().is_some() {
            return Err("only its BI tool or its semantic layer can run it");
        }
        let (mut ctes, mut writes) = (None, 1);
        let mut is_change = false;
        let (query, fills_by_name) = match &statement.kind {
            StatementKind::Create(create) => (create.query.as_ref().ok_or(NO_QUERY)?, create.by_name),
            StatementKind::Query(query) => match &query.body {
                Body::Writes(all)
                    if let [only] = &all[..]
                        && let WriteKind::Insert(insert) = &only.kind =>
                {
                    if insert.partitions.iter().any(|(_, is_constant)| *is_constant) {
                        return Err("it fills a partition with a constant");
                    }
                    ctes = (!query.with.ctes.is_empty()).then_some(query.at as usize..query.with.end as usize);
                    writes += usize::from(insert.upsert.as_ref().is_some_and(|upsert| !upsert.assignments.is_empty()));
                    (&insert.source, insert.by_name)
                }
                Body::Writes(all)
                    if let [only] = &all[..]
                        && matches!(only.kind, WriteKind::Update(_) | WriteKind::Delete(_) | WriteKind::Merge(_)) =>
                {
                    if plan.writes.iter().any(|write| write.target != plan.writes[0].target) {
                        return Err("it changes more than one table");
                    }
                    is_change = true;
                    writes = plan.writes.len();
                    (&**query, false)
                }
                Body::Writes(_) => return Err(NO_QUERY),
                _ => (&**query, false),
            },
            _ => return Err(NO_QUERY),
        };
        if plan.writes.len() > writes {
            return Err("it changes other rows too, so it is not a read-only query");
        }
        // Where the parser went back and read a name again, the last reading stands.
        let mentions: BTreeMap<usize, (&Mention, &Text)> = (statement.mentions.iter().zip(tables))
            .filter(|(mention, _)| !mention.span.is_empty())
            .map(|(mention, table)| (mention.span.start as usize, (mention, &table.node)))
            .collect();
        let mut own = Self { pieces: Vec::new(), fills_by_name, is_change };
        if let Some(ctes) = &ctes {
            own.add(script, ctes.clone(), &mentions, settings)?;
            own.pieces.push(Piece::Text("\nSELECT * FROM (".into()));
        }
        own.add(script, span(query)?, &mentions, settings)?;
        own.pieces.extend(ctes.map(|_| Piece::Text(") AS inserted".into())));
        for piece in &mut own.pieces {
            if let Piece::Text(text) = piece
                && is_change
            {
                *text = on_one_line(text, settings.dialect.rules());
            }
        }
        Ok(own)
    }

    fn add(
        &mut self,
        script: &str,
        span: Range<usize>,
        mentions: &BTreeMap<usize, (&Mention, &Text)>,
        settings: &Settings,
    ) -> Result<(), &'static str> {
        let written = |span: Range<usize>| script.get(span).ok_or("its text could not be found");
        let tables = || mentions.range(span.clone()).filter(|(_, (mention, _))| !mention.is_cte);
        let mut cuts: BTreeMap<usize, (usize, Option<Piece>)> = BTreeMap::new();
        // `raw.orders.id` becomes `orders.id`, since the table is known by that alone once it is replaced.
        let qualified: Vec<_> =
            tables().map(|(_, (mention, _))| &mention.parts[..]).filter(|parts| parts.len() > 1).collect();
        for cut in qualifiers_of_columns(written(span.clone())?, &qualified, settings.dialect.rules()) {
            cuts.insert(span.start + cut.start, (span.start + cut.end, None));
        }
        for (start, (mention, node)) in tables() {
            let name =
                filled(written(*start..mention.span.end as usize)?, &settings.variables, settings.dialect.rules());
            let is_quoted = name.ends_with(['"', '`', ']']);
            let last = mention.parts.last().map(|last| &last.text).filter(|_| !mention.has_alias);
            let alias = last
                .map(|last| if is_quoted { format!("\"{}\"", last.replace('"', "\"\"")) } else { last.to_string() });
            cuts.insert(*start, (mention.span.end as usize, Some(Piece::Table((*node).clone(), alias))));
        }
        let mut copied = span.start;
        for (start, (end, piece)) in cuts.into_iter().chain([(span.end, (span.end, None))]) {
            if start >= copied {
                self.pieces.push(Piece::Text(filled(
                    written(copied..start)?,
                    &settings.variables,
                    settings.dialect.rules(),
                )));
                self.pieces.extend(piece);
                copied = end;
            }
        }
        Ok(())
    }

    pub(super) fn tables(&self) -> impl Iterator<Item = &Text> {
        self.pieces.iter().filter_map(|piece| if let Piece::Table(node, _) = piece { Some(node) } else { None })
    }

    pub(super) fn with_names(&self, name_of: &dyn Fn(&Text) -> String) -> String {
        let text = |piece: &Piece| match piece {
            Piece::Text(text) => text.clone(),
            Piece::Table(node, None) => format!(" {} ", name_of(node)),
            Piece::Table(node, Some(alias)) => format!(" {} AS {alias} ", name_of(node)),
        };
        self.pieces.iter().map(text).collect()
    }
}
