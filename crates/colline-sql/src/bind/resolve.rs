//! What a name in an expression refers to.
//!
//! An unqualified name is looked for in each scope from the innermost out: among its known columns, then its
//! select list's aliases where the clause sees them, then its open tails. A dotted name is a source and its column,
//! else a column and its fields.

use colline_graph::{Certainty, DiagnosticCode};
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::Binder;
use super::row::Candidates;
use super::scope::{Alias, Aliases, Scope, Source};
use super::tail::{Claim, TailId};
use crate::expr::{Brackets, WordKind};
use crate::name::{Name, dotted};
use crate::plan::{ColumnId, Dataset, Definition, Expr, Scan};
use crate::syntax::Path;

/// How many of the tables that an ambiguous name could be in its diagnostic lists.
const MAX_LISTED_TABLES: usize = 20;

impl Binder<'_> {
    pub(super) fn reference(&mut self, path: &Path, scope: &Scope) -> Expr {
        self.at(path.span(), |binder| binder.resolve(path, scope))
    }

    fn resolve(&mut self, path: &Path, scope: &Scope) -> Expr {
        let first = &path.parts[0];
        if self.lambda_parameters.iter().any(|parameter| parameter.matches(first)) {
            return Expr::Word(WordKind::LambdaParameter, dotted(&path.parts));
        }
        self.made_guess = false;
        self.is_surely_ambiguous = false;
        let local =
            self.local_values.iter().rfind(|(name, _)| name.matches(first)).map(|(_, column)| (self.read(*column), 1));
        let (value, used) = match local.or_else(|| self.qualified(path, scope)) {
            Some(found) => found,
            None => {
                let found = self.unqualified(path, scope).or_else(|| Some((self.coming_alias(first, scope)?, 1)));
                self.chosen_output(first, scope)
                    .or(found)
                    .unwrap_or_else(|| (self.unresolved(path, scope, None), path.parts.len()))
            }
        };
        self.record_path(path, used, scope);
        if let Some(column) = value.as_column() {
            self.note_use(column, &path.parts[used - 1], path);
        }
        let value = path.parts[used..].iter().take(64).fold(value, |value, name| self.field(value, name));
        if used < path.parts.len() && value.as_column().is_some() {
            // A struct that is built from this field takes the field's name, and not its column's.
            self.structs.field_names.insert(path.span(), path.last().clone());
        }
        value
    }

    /// In `SELECT a.id … QUALIFY max(id) OVER ()`, the output settles which table's `id` is meant.
    fn chosen_output(&mut self, name: &Name, scope: &Scope) -> Option<(Expr, usize)> {
        let [output] = scope.outputs.get().filter(|_| self.made_guess)?.find(name)[..] else { return None };
        self.made_guess = false;
        Some((self.read(output), 1))
    }

    /// In `SELECT upper(a.code) AS key FROM a JOIN b ON key = b.id`, the alias is bound where it is used.
    fn coming_alias(&mut self, name: &Name, scope: &Scope) -> Option<Expr> {
        let items = scope
            .outwards()
            .map(|scope| scope.coming_items)
            .find(|items| !items.is_empty())
            .filter(|_| self.clause == "JOIN")?;
        let position = items.iter().position(|item| matches!(&item.aliases[..], [alias] if alias.matches(name)))?;
        let earlier = Scope { coming_items: &items[..position], ..Scope::new(scope.from, None) };
        Some(crate::limits::with_stack(|| self.expr(&items[position].expr, &earlier)))
    }

    /// Records that `path` names a column by `name`, and reports the guess that finding it took.
    pub(super) fn note_use(&mut self, id: ColumnId, name: &Name, path: &Path) {
        self.note_naming(id, name, path.span());
        let is_sure = std::mem::take(&mut self.is_surely_ambiguous);
        if std::mem::take(&mut self.made_guess) {
            let mut tables: IndexSet<&str, FxBuildHasher> = IndexSet::default();
            if let Definition::Guess(_, candidates) = &self.plan.column(self.plan.original(id)).definition {
                tables.extend(candidates.iter().filter_map(|candidate| self.table_of(*candidate)));
            }
            let listed = tables.iter().take(MAX_LISTED_TABLES).copied().collect::<Vec<_>>().join(" or ");
            if is_sure {
                let holders = if tables.len() > 1 { listed.replace(" or ", " and ") } else { "several tables".into() };
                let detail = format!("{} is ambiguous, since {holders} have it", name.text);
                return self.report(DiagnosticCode::AmbiguousName, path, detail);
            }
            let detail = match tables.len() {
                0 | 1 => "several columns could have this name".into(),
                2..=MAX_LISTED_TABLES => format!("it could be in {listed}"),
                count => format!("it could be in {listed} or {} more", count - MAX_LISTED_TABLES),
            };
            self.report(DiagnosticCode::AmbiguousColumn, path, detail + "; each has an edge");
        }
    }

    fn table_of(&self, column: ColumnId) -> Option<&str> {
        let Dataset::Table(_, node) = &self.plan.scan(self.plan.stored(column)?.0)?.dataset else { return None };
        Some(node)
    }

    /// The column of the source that the path's first parts name, and how many parts that takes.
    fn qualified(&mut self, path: &Path, scope: &Scope) -> Option<(Expr, usize)> {
        let mut lacking = None;
        for length in (1..path.parts.len().min(5)).rev() {
            let (sources, name) = (scope.sources(&path.parts[..length]), &path.parts[length]);
            let mut found = Candidates::new();
            for source in &sources {
                found.extend(self.prove_in_row(&source.row, name).or_else(|| self.hidden_column(source, name)));
            }
            if let Some(column) = self.one_of(name, found) {
                return Some((self.read(column), length + 1));
            }
            lacking = lacking.or(sources.first().copied());
        }
        // `address.city` can be a field even where a table is called `address` too.
        let is_column = scope.outwards().any(|scope| !scope.from.row.find(&path.parts[0]).is_empty());
        let source = lacking.filter(|_| !(is_column && self.rules.struct_fields))?;
        Some((self.unresolved(path, scope, Some(source)), path.parts.len()))
    }

    /// The path's first part as a column, a variable or a whole row, and how many parts that takes.
    fn unqualified(&mut self, path: &Path, scope: &Scope) -> Option<(Expr, usize)> {
        let name = &path.parts[0];
        if let Some(value) = self.with_value(name, scope) {
            return Some((value, 1));
        }
        // ClickHouse stores a nested column's field as a column whose name has the dot.
        if let ([_, field, ..], true) = (&path.parts[..], self.rules.clickhouse_forms)
            && let Some(column) = scope.from.row.find(&Name::exact(format!("{}.{}", name.text, field.text))).first()
        {
            return Some((self.read(*column), 2));
        }
        let may_be_open = path.variable.is_none() && (path.parts.len() == 1 || self.rules.struct_fields);
        let mut deferred: [Vec<TailId>; 2] = Default::default();
        for level in scope.outwards() {
            if let Some(value) = self.known_in(level, name, may_be_open) {
                return Some((value, 1));
            }
            let tails: Vec<TailId> = level.from.row.tails().filter(|_| may_be_open).collect();
            if tails.iter().any(|tail| self.claim(*tail) == Claim::Table) {
                let [_, likely] = &deferred;
                let tails = if likely.is_empty() { tails } else { likely.clone() };
                if let Some(column) = self.in_tails(&tails, name) {
                    return Some((self.read(column), 1));
                }
                continue;
            }
            for claim in [Claim::Weak, Claim::Likely] {
                let own = tails.iter().filter(|tail| self.claim(**tail) == claim);
                if deferred[claim as usize].is_empty() {
                    deferred[claim as usize].extend(own);
                }
            }
        }
        if let Some(variable) = path.variable {
            return Some(self.variable_of_path(variable, path));
        }
        let [weak, likely] = deferred;
        let mut sources = scope.outwards().flat_map(|scope| &scope.from.sources);
        let hidden = sources.find_map(|source| self.hidden_column(source, name));
        let column = hidden.or_else(|| self.in_tails(&likely, name)).or_else(|| self.in_tails(&weak, name));
        column.map(|column| (self.read(column), 1))
    }

    /// What one scope is known to have by this name.
    fn known_in(&mut self, scope: &Scope, name: &Name, may_be_open: bool) -> Option<Expr> {
        let (alias, row) = (|| scope.alias(name), &scope.from.row);
        if scope.sees.get() == Aliases::BeforeColumns
            && let Some(alias) = alias()
            && !scope.group_keys.borrow().iter().any(|key| key.matches(name))
        {
            return Some(self.read(alias.column));
        }
        // `UNNEST(ids) AS id` is a range variable, which comes before a table's column `id`.
        let is_element = |source: &&Source| source.has_alias && source.answers_to(std::slice::from_ref(name));
        if self.rules.unnest_gives_values
            && let Some(element) = scope.from.sources.iter().filter(is_element).find_map(|source| source.element)
        {
            return Some(self.read(element));
        }
        if let Some(column) = self.one_of(name, row.find(name)) {
            self.is_surely_ambiguous = self.made_guess && self.is_in_several_tables(name, scope);
            return Some(self.read(column));
        }
        let is_open = may_be_open && row.tails().any(|tail| self.claim(tail) == Claim::Table);
        let is_in_table =
            |alias: &Alias| is_open && (alias.hides_column || row.tails().any(|tail| self.is_proven(tail, name)));
        if let Some(alias) = alias().filter(|alias| !is_in_table(alias)) {
            // An open table could have the name too, and would win.

            let is_guess = is_open && self.plan.stored(alias.column).is_none();
            let column = if is_guess {
                self.plan.add_column(name.clone(), Definition::Guess(Certainty::Inferred, vec![alias.column]))
            } else {
                alias.column
            };
            return Some(self.read(column));
        }
        let source = scope.from.sources.iter().find(|source| source.answers_to(std::slice::from_ref(name)))?;
        if let Some(element) = source.element {
            return Some(self.read(element));
        }
        let is_row = self.rules.row_values && (source.has_alias || !is_open);
        is_row.then(|| self.whole_row(Brackets::Round, source.row.slots()))
    }

    /// A value of ClickHouse's WITH, bound once for each scope that uses it.
    fn with_value(&mut self, name: &Name, scope: &Scope) -> Option<Expr> {
        let position = self.with_values.iter().rposition(|value| value.0.matches(name))?;
        let key = Name::exact(format!("WITH {}", name.text));
        if let Some(bound) = scope.aliases.borrow().iter().find(|alias| alias.name == key) {
            return Some(self.read(bound.column));
        }
        // Inside its own definition the name is a column's.
        let value = self.with_values.remove(position);
        let expr = self.expr(&value.1, scope);
        self.with_values.insert(position, value);
        let column = self.computed(name.clone(), expr);
        scope.aliases.borrow_mut().push(Alias { name: key, column, hides_column: false });
        Some(self.read(column))
    }

    /// A column such as `rowid`, which a table has and its schema does not list.
    fn hidden_column(&mut self, source: &Source, name: &Name) -> Option<ColumnId> {
        let is_hidden = self.rules.hidden_columns.iter().any(|hidden| name.is(hidden));
        is_hidden.then(|| match self.plan.scan(source.relation) {
            Some(_) => self.plan.add_column(
                name.clone(),
                Definition::Stored { scan: source.relation, name: name.text.clone(), certainty: Certainty::Exact },
            ),
            None => self.computed(name.clone(), Expr::engine_value(&name.text)),
        })
    }

    /// `$2`, `t.$2` or `#2`.
    pub(super) fn positional(&mut self, qualifier: &Path, position: usize, scope: &Scope) -> Expr {
        let row = if qualifier.parts.is_empty() {
            Some(&scope.from.row)
        } else {
            scope.sources(&qualifier.parts).first().map(|source| &source.row)
        };
        let files = row
            .and_then(|row| self.tail_scan(row.tails().next()?))
            .filter(|scan| matches!(self.plan.scan(*scan), Some(Scan { dataset: Dataset::Files(_), .. })));
        let column = match (files, row) {
            (Some(scan), _) => {
                let name = Name::exact(format!("col{position}"));
                Some(self.plan.add_column(
                    name.clone(),
                    Definition::Stored { scan, name: name.text, certainty: Certainty::Exact },
                ))
            }
            (None, Some(row)) if (1..=crate::limits::MAX_ROW_WIDTH).contains(&position) => {
                self.by_position(row, position, false).get(position - 1).copied()
            }
            (None, _) => None,
        };
        // With no FROM, `$1` is a parameter.
        column
            .map_or_else(|| Expr::Word(WordKind::Parameter, format!("${position}").into()), |column| self.read(column))
    }

    fn unresolved(&mut self, path: &Path, scope: &Scope, source: Option<&Source>) -> Expr {
        let (name, row) = (path.last(), source.map_or(&scope.from.row, |source| &source.row));
        let table = source.or(scope.from.sources.first().filter(|_| scope.from.sources.len() == 1));
        let owner = table.map(|source| match self.plan.scan(source.relation) {
            Some(Scan { dataset: Dataset::Table(_, node), .. }) => node.clone(),
            // A CTE is often named after a table, which may well have the column.
            None if self.plan.relation(source.relation).operator.ends_query() && !source.name.is_empty() => {
                format!("the CTE or subquery {}", dotted(&source.name)).into()
            }
            _ => dotted(&source.name),
        });
        let mut detail = match owner.filter(|owner| !owner.is_empty()) {
            _ if source.is_none() && path.parts.len() > 1 => {
                format!("nothing in FROM is called {}", dotted(&path.parts[..path.parts.len() - 1]))
            }
            Some(owner) => format!("{owner} has no such column"),
            None => "nothing in FROM has such a column".into(),
        };
        // Suggestions cost time, and only the first few problems are listed.
        let near = |known: &&Name| {
            self.problems.len() < 20
                && strsim::osa_distance(&known.folded(), &name.folded()) <= name.text.len() / 4
                && known.text != name.text
        };
        if let Some(known) = row.known().map(|(known, _)| known).find(near) {
            detail += &format!("; did you mean {}?", known.text);
        }
        self.made_guess = false;
        self.report(DiagnosticCode::UnknownColumn, path, detail);
        let unknown = self.plan.add_column(name.clone(), Definition::Unknown);
        self.read(unknown)
    }
}
