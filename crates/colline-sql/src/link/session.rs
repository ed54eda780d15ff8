//! Qualifies table names by the defaults, and by a script's USE and search path.

use std::sync::Arc;

use super::Settings;
use crate::name::{Name, parse_dotted};
use crate::rules::Rules;
use crate::syntax::Use;

#[derive(Clone)]
pub(super) struct Session {
    pub rules: &'static Rules,
    pub database: Option<Name>,
    /// The schemas that an unqualified name is looked for in. A new table goes in the first.
    pub schemas: Vec<Name>,
}

impl Session {
    pub(super) fn new(settings: &Settings) -> Self {
        let rules = settings.dialect.rules();
        let parts = |text: &Option<String>| {
            text.as_deref()
                .filter(|text| !text.is_empty())
                .map_or(Vec::new(), |text| parse_dotted(text, rules, Name::unquoted))
        };
        let mut session = Self { rules, database: parts(&settings.default_database).pop(), schemas: Vec::new() };
        session.apply(&Use::Schema(parts(&settings.default_schema)));
        session
    }

    pub(super) fn apply(&mut self, choice: &Use) {
        match choice {
            Use::Database(name) => (self.database, self.schemas) = (Some(name.clone()), Vec::new()),
            Use::Schema(parts) => {
                self.schemas = parts.last().into_iter().cloned().collect();
                self.database = parts.iter().rev().nth(1).cloned().or(self.database.take());
            }
            Use::SearchPath(schemas) => self.schemas.clone_from(schemas),
        }
    }

    /// What the name could be, the likeliest first. There is always one.
    pub(super) fn candidates(&self, written: &[Name]) -> Vec<Arc<[Name]>> {
        let holds_schemas = self.rules.databases_hold_schemas;
        let within = |schema: Option<&Name>| self.database.iter().chain(schema).chain(written).cloned().collect();
        match written {
            [only] if only.text.starts_with(['#', '@']) => vec![written.into()],
            [_] if !self.schemas.is_empty() => self.schemas.iter().map(|schema| within(Some(schema))).collect(),
            [_] if self.database.is_none() || self.rules.project_paths => vec![written.into()],
            [_] => vec![within(self.rules.implicit_schema.filter(|_| holds_schemas).map(Name::exact).as_ref())],
            [_, _] if holds_schemas || !self.schemas.is_empty() => vec![within(None)],
            // T-SQL keeps temporary tables in `tempdb`, whatever is written.
            [.., last] if last.text.starts_with('#') => vec![Arc::new([last.clone()])],
            _ => vec![written.into()],
        }
    }
}
