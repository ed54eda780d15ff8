//! What `${field}`, `@{constant}` and Liquid's values mean in a piece of LookML's SQL.

use super::Project;
use super::explore::Explore;
use super::parser::Entry;
use super::view::LookerView;
use crate::definitions::{Problem, ViewId};
use crate::sql::{At, Code, Piece, Sql};
use crate::template::{self, Dialect};

/// The rest of its line runs in production. Its counterpart for development is a comment as it stands.
const IF_PRODUCTION: &str = "-- if prod --";

/// Where a piece of SQL stands.
pub(super) struct Scope<'s, 't> {
    pub project: &'s Project<'t>,
    /// The node that it becomes part of.
    pub node: ViewId,
    pub file: usize,
    /// The view that a name with no dot is of.
    pub view: Option<&'s LookerView<'t>>,
    /// The explore that gives views their aliases.
    pub explore: Option<&'s Explore<'t>>,
    pub subject: String,
    pub problems: &'s mut Vec<Problem>,
}

/// The names between `${` and `}`.
pub(super) fn references(text: &str) -> impl Iterator<Item = &str> {
    text.split("${").skip(1).filter_map(|rest| Some(rest.split_once('}')?.0.trim()))
}

impl<'s, 't> Scope<'s, 't> {
    pub(super) fn forms(&mut self, code: &Code) -> Vec<Sql> {
        let rendering = template::render(code, self);
        if let Some((cause, at)) = rendering.doubt {
            self.report(Problem::unsupported(&self.subject, cause, at));
        }
        rendering.forms
    }

    pub(super) fn value(&mut self, entry: &Entry) -> Sql {
        let mut forms = self.forms(&entry.code());
        forms.retain(|form| !form.0.is_empty());
        Sql::one_of(forms)
    }

    pub(super) fn report(&mut self, problem: Problem) {
        self.problems.push(problem.in_view(self.node));
    }

    /// The view that an alias stands for, and then its refinements.
    fn views(&self, alias: &str) -> Vec<&'s LookerView<'t>> {
        if let Some(explore) = self.explore {
            return explore.views(alias, self.project);
        }
        if let Some(own) = self.view.filter(|own| own.name == alias) {
            return vec![own];
        }
        let named = self.project.views_named(alias, self.file);
        if !named.is_empty() {
            return named;
        }
        let mut explores = self.project.explores.iter().flatten();
        let has_alias = |explore: &&Explore| {
            explore.has_alias(alias) && self.project.includes.distance(self.file, explore.file).is_some()
        };
        explores.find(has_alias).map(|explore| explore.views(alias, self.project)).unwrap_or_default()
    }

    /// The view that has a field such as `orders.total`, and the field's own name.
    pub(super) fn owner<'n>(&self, name: &'n str) -> Option<(&'s LookerView<'t>, &'n str)> {
        let Some((alias, field)) = name.split_once('.') else {
            return match self.explore {
                Some(explore) => self.owner_among(explore.views(explore.base, self.project), name),
                None => Some((self.view?, name)),
            };
        };
        self.owner_among(self.views(alias), field)
    }

    fn owner_among<'n>(&self, views: Vec<&'s LookerView<'t>>, field: &'n str) -> Option<(&'s LookerView<'t>, &'n str)> {
        Some((views.iter().rfind(|view| view.shows(field)).or(views.first())?, field))
    }

    pub(super) fn field(&mut self, name: &str, at: At) -> Sql {
        if let Some((owner, field)) = self.owner(name) {
            return Sql::field(owner.id, field, at);
        }
        let alias = name.split('.').next().unwrap_or_default();
        // An explore reports the views that it lacks.
        if !self.explore.is_some_and(|explore| explore.has_alias(alias) || !name.contains('.')) {
            self.report(Problem::unknown_view(&self.subject, "view", alias, at));
        }
        Sql::null()
    }

    fn reference(&mut self, name: &str, at: At) -> Sql {
        // A time can be asked for as another type: `${created_date::datetime}`.
        let name = name.split("::").next().unwrap_or_default();
        if name == "TABLE" {
            return Piece::Source(0).into();
        }
        let Some(view_name) = name.strip_suffix("SQL_TABLE_NAME") else { return self.field(name, at) };
        let view_name = view_name.trim_end_matches('.');
        let view = if view_name.is_empty() { self.view } else { self.project.views_named(view_name, self.file).pop() };
        if let Some(view) = view {
            return view.table.clone();
        }
        self.problems.push(Problem::unknown_view(&self.subject, "view", view_name, at));
        Piece::UnknownTable.into()
    }

    fn constant(&mut self, name: &str, at: At) -> Sql {
        if let Some(value) = self.project.constants.get(name) {
            return Piece::Decoded(value.replace("\\\"", "\""), at).into();
        }
        self.report(Problem::unsupported(&self.subject, &format!("no manifest defines the constant {name}"), at));
        Piece::Decoded(name.into(), at).into()
    }

    /// Only a parameter of the type `unquoted` can name a column.
    fn parameter(&self, name: &str, at: At) -> Vec<Sql> {
        let Some(blocks) = self.owner(name).and_then(|(owner, name)| owner.blocks_of(name)) else { return Vec::new() };
        if blocks.text_of("type") != Some("unquoted") {
            return vec!["(NULL)".into()];
        }
        let allowed = blocks.all("allowed_value").filter_map(|allowed| allowed.text_of("value"));
        allowed.map(|value| Piece::Decoded(value.replace("^_", "_"), at).into()).collect()
    }
}

impl Dialect for Scope<'_, '_> {
    fn text(&mut self, code: &Code, start: usize, end: usize, sql: &mut Sql) {
        let (mut copied, mut position, mut is_in_string) = (start, start, false);
        while let Some(found) = code.text[position..end].find(['$', '@', '-', '\'']) {
            let offset = position + found;
            let rest = &code.text[offset..end];
            position = offset + 1;
            if rest.starts_with('\'') {
                is_in_string = !is_in_string;
            } else if rest.starts_with(IF_PRODUCTION) {
                code.copy(copied, offset, sql);
                position = offset + IF_PRODUCTION.len();
                copied = position;
            } else if rest.starts_with("--") && !is_in_string {
                position = offset + rest.find('\n').unwrap_or(rest.len());
            } else if rest.starts_with("${") || rest.starts_with("@{") {
                let Some(close) = rest.find('}') else { break };
                code.copy(copied, offset, sql);
                let (name, at) = (rest[2..close].trim(), code.at(offset));
                sql.append(if rest.starts_with('$') { self.reference(name, at) } else { self.constant(name, at) });
                position = offset + close + 1;
                copied = position;
            }
        }
        code.copy(copied, end, sql);
    }

    fn values(&mut self, expression: &str, at: At) -> Vec<Sql> {
        let value = expression.split('|').next().unwrap_or_default().trim();
        if let Some(name) = value.strip_prefix("parameter ").or(value.strip_suffix("._parameter_value")) {
            self.parameter(name.trim(), at)
        } else if let Some(name) = value.strip_suffix("._sql") {
            vec![self.field(name, at)]
        } else if value.starts_with("date_") || value.starts_with("_filters") || expression.contains("sql_quote") {
            vec!["(NULL)".into()]
        } else {
            Vec::new()
        }
    }
}
