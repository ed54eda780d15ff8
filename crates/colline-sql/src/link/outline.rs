//! The little of a unit's statements that linking needs: which tables each names, and what it does to them.
//!
//! An outline is made once, in parallel, so that linking again after an edit reads no syntax tree.

use std::sync::Arc;

use colline_graph::{DiagnosticCode, Text};

use super::Lifespan;
use super::session::Session;
use crate::name::{Name, dotted, lower};
use crate::problem::{Offset, Problem};
use crate::rules::{Folding, Rules};
use crate::syntax::{Element, Mention, Statement, StatementKind};

#[derive(Default, PartialEq)]
pub(super) struct Outline {
    /// By slot.
    pub mentions: Box<[OutlinedMention]>,
    /// It is a view or is in a routine, so that its place in the script says little.
    pub runs_later: bool,
}

/// A table's name in a statement.
#[derive(PartialEq)]
pub(super) struct OutlinedMention {
    /// The likeliest table that it means.
    pub name: QualifiedName,
    /// The tables that it could mean instead, from the rest of the search path.
    pub alternatives: Box<[QualifiedName]>,
    /// How many parts the SQL gives it.
    pub written_parts: usize,
    pub effect: Effect,
    /// The statement cannot be bound until the table's columns are known.
    pub needs_schema: bool,
    pub is_cte: bool,
    /// An INSERT, UPDATE, DELETE or MERGE changes it.
    pub is_written: bool,
    /// What a reader of history says of the table.
    pub lifespan: Option<Lifespan>,
    /// It holds a placeholder that has no value, or is only known when the statement runs.
    pub is_unfilled: bool,
}

/// What a statement does to a table's definition.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Effect {
    Nothing,
    Creates {
        if_absent: bool,
        or_replace: bool,
        temporary: bool,
        is_view: bool,
    },
    /// Another table is renamed to it.
    TakesName,
    Alters,
    Drops,
}

/// A table's name, qualified as far as the SQL and the defaults go.
#[derive(Clone, PartialEq)]
pub(super) struct QualifiedName {
    pub parts: Arc<[Name]>,
    /// The id of its node, unless it turns out to be one script's temporary table.
    pub id: Text,
    /// It is equal for the names of one table.
    pub key: Text,
    /// For a view inside a BI tool, that tool, which is its namespace whatever its unit's is.
    pub platform: Option<Text>,
}

/// How one unit's names become ids.
#[derive(Clone)]
pub(super) struct Naming {
    pub rules: &'static Rules,
    /// The unit's namespace, if that is not the graph's own.
    pub namespace: Option<Text>,
}

impl Naming {
    pub(super) fn qualified(&self, parts: Arc<[Name]>) -> QualifiedName {
        let name = dotted(&parts);
        let folded = if self.rules.folding == Folding::Lenient { (*lower(&name)).into() } else { name.clone() };
        QualifiedName { parts, id: self.in_namespace(name), key: self.in_namespace(folded), platform: None }
    }

    pub(super) fn in_namespace(&self, name: Text) -> Text {
        match &self.namespace {
            Some(namespace) => format!("{namespace}/{name}").into(),
            None => name,
        }
    }

    /// A node's name within its namespace.
    pub(super) fn without_namespace(&self, id: &Text) -> Text {
        let name = self.namespace.as_ref().and_then(|namespace| id.strip_prefix(namespace.as_str())?.strip_prefix('/'));
        name.map_or_else(|| id.clone(), Text::from)
    }
}

impl Effect {
    pub(super) fn creates(self) -> bool {
        matches!(self, Self::Creates { .. } | Self::TakesName)
    }
}

impl Outline {
    pub(super) fn new(statement: &Statement, session: &Session, naming: &Naming) -> Self {
        let mut mentions: Box<[OutlinedMention]> =
            statement.mentions.iter().map(|mention| outline_mention(mention, session, naming)).collect();
        let is_unfilled = |problem: &&Problem| {
            matches!(problem.diagnostic.code, Some(DiagnosticCode::MissingVariable | DiagnosticCode::RuntimeName))
        };
        let mut unfilled: Vec<Offset> = statement.problems.iter().filter(is_unfilled).map(|it| it.at).collect();
        unfilled.sort_unstable();
        for (outlined, mention) in mentions.iter_mut().zip(&statement.mentions) {
            let next = unfilled.get(unfilled.partition_point(|at| *at < mention.span.start));
            outlined.is_unfilled = next.is_some_and(|at| mention.span.contains(at));
        }
        let mut runs_later = statement.flow.routine > 0;
        // Naming a table only to create it, empty it or refer to it in a key must not make a cycle.
        match &statement.kind {
            StatementKind::Create(create) => {
                runs_later |= create.is_view;
                mentions.iter_mut().for_each(|mention| mention.needs_schema = create.query.is_some());
                for element in &create.elements {
                    if let Element::Like(table) = element {
                        mentions[table.slot].needs_schema = true;
                    }
                }
                let created = &mut mentions[create.table.slot];
                created.needs_schema = false;
                created.effect = Effect::Creates {
                    if_absent: create.if_not_exists,
                    or_replace: create.or_replace,
                    temporary: create.temporary,
                    is_view: create.is_view,
                };
            }
            StatementKind::Alter(table, _) => {
                mentions[table.slot].needs_schema = true;
                mentions[table.slot].effect = Effect::Alters;
            }
            StatementKind::Rename(pairs) => {
                for (old, new) in pairs {
                    mentions[old.slot].needs_schema = true;
                    mentions[new.slot].effect = Effect::TakesName;
                }
            }
            StatementKind::Drop(tables) => tables.iter().for_each(|table| mentions[table.slot].effect = Effect::Drops),
            StatementKind::Query(query) => {
                mentions.iter_mut().for_each(|mention| mention.needs_schema = true);
                if let Some(table) = super::similar_names::written_table(query) {
                    mentions[table.slot].is_written = true;
                }
            }
            StatementKind::Dependent(_) => {
                runs_later = true;
                mentions.iter_mut().for_each(|mention| mention.needs_schema = true);
            }
            StatementKind::Truncate(_) | StatementKind::Use(_) | StatementKind::Unreadable => {}
        }
        Self { mentions, runs_later }
    }
}

fn outline_mention(mention: &Mention, session: &Session, naming: &Naming) -> OutlinedMention {
    if mention.is_cte {
        let name = naming.qualified(mention.parts[..].into());
        return OutlinedMention { is_cte: true, ..OutlinedMention::of(name, Box::default(), mention.parts.len()) };
    }
    OutlinedMention::new(&mention.parts, session, naming)
}

impl OutlinedMention {
    pub(super) fn new(written: &[Name], session: &Session, naming: &Naming) -> Self {
        let mut candidates = session.candidates(written);
        let name = naming.qualified(candidates.remove(0));
        Self::of(name, candidates.into_iter().map(|parts| naming.qualified(parts)).collect(), written.len())
    }

    fn of(name: QualifiedName, alternatives: Box<[QualifiedName]>, written_parts: usize) -> Self {
        Self {
            name,
            alternatives,
            written_parts,
            effect: Effect::Nothing,
            needs_schema: false,
            is_cte: false,
            is_written: false,
            lifespan: None,
            is_unfilled: false,
        }
    }

    /// Its parts as the SQL gives them.
    pub(super) fn written(&self) -> &[Name] {
        &self.name.parts[self.name.parts.len().saturating_sub(self.written_parts)..]
    }
}
