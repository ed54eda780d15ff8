//! The views of BI tools and semantic layers. A reader lowers each to a SELECT, and says here what that stands for.

use std::collections::BTreeMap;
use std::sync::Arc;

use colline_graph::{Category, Certainty, DiagnosticCode, Text};

use super::outline::{OutlinedMention, QualifiedName};
use super::source_map::FileLines;
use crate::Dialect;
use crate::name::{Name, dotted, lower};
use crate::parse::parse_script;
use crate::plan::{Dataset, Definition, Plan};
use crate::problem::Problem;
use crate::rules::Folding;
use crate::syntax::{Body, ColumnDefinition, Create, Element, Semantics, Statement, StatementKind};

/// How the names start that stand for views in a layer's SQL.
const PLACEHOLDER: &str = "__view_";

/// Says that a model exists only inside a tool. Its node is in that tool's namespace, so no table can have its name.
#[derive(Clone, Debug, PartialEq)]
pub struct Layer {
    /// The tool, such as `looker`.
    pub platform: Text,
    /// The parts of its own name, and then of those of the views that it reads. Its SQL calls each by its position
    /// here, as [`Layer::placeholder`] spells that.
    pub views: Vec<Vec<Text>>,
    /// One for each item of the select list. Items past the last are only named. A tool's own query has no such list.
    pub fields: Option<Vec<LayerField>>,
    pub joining: Joining,
    /// An aggregate of another view's field is of that view's own rows, as in DAX, and not of those of a join.
    pub aggregates_by_table: bool,
    pub file_lines: FileLines,
}

#[derive(Clone, Debug, PartialEq)]
pub struct LayerField {
    pub name: Text,
    pub label: Option<Text>,
    pub is_measure: bool,
}

/// How the tables that a layer names are found among the code's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Joining {
    /// The code's own project has spelled their names.
    AsWritten,
    /// Its connection is known to be to its unit's namespace. A name may be qualified more or less than the code's.
    InNamespace,
    /// Nothing says where its connection leads, so an edge from a table is inferred.
    ByName,
}

impl Layer {
    pub fn placeholder(position: usize) -> String {
        format!("{PLACEHOLDER}{position}")
    }

    /// The id of the node of a tool's view.
    pub fn node_id(platform: &str, name: &[Text]) -> Text {
        format!("{platform}/{}", dotted(&name.iter().map(Name::exact).collect::<Vec<_>>())).into()
    }

    /// Makes a mention of a placeholder one of its view.
    pub(super) fn name_view(&self, mention: &mut OutlinedMention) {
        let [only] = mention.written() else { return };
        let position = only.text.strip_prefix(PLACEHOLDER).and_then(|digits| digits.parse::<usize>().ok());
        let Some(name) = position.and_then(|position| self.views.get(position)) else { return };
        let id = Self::node_id(&self.platform, name);
        mention.name = QualifiedName {
            parts: name.iter().map(Name::exact).collect::<Arc<[Name]>>(),
            key: (*lower(&id)).into(),
            id,
            platform: Some(self.platform.clone()),
        };
        mention.alternatives = Box::default();
        mention.written_parts = name.len();
    }

    /// Gives the view's columns the fields' names, which then keep their case in every dialect and hide no table's column.
    pub(super) fn define(&self, create: &mut Create) {
        let mut semantics =
            Semantics { aggregates_by_table: self.aggregates_by_table, ..Semantics::of(&self.platform) };
        if let (Some(fields), Some(query)) = (&self.fields, &mut create.query)
            && let Body::Select(select) = &mut query.body
        {
            let only_named = select.items.split_off(fields.len().min(select.items.len()));
            select.excluded.extend(only_named.into_iter().map(|item| item.expr));
            select.is_semantic_view = true;
            semantics.has_fields = true;
            for (field, item) in fields.iter().zip(&select.items) {
                let name = Name::loose(&field.name);
                let column = ColumnDefinition { label: field.label.clone(), ..ColumnDefinition::new(name.clone()) };
                create.elements.push(Element::Column(column));
                semantics.spans.push((item.span(), field.name.clone()));
                if field.is_measure {
                    semantics.measures.push(name);
                }
            }
        }
        create.semantics = Some(Arc::new(semantics));
    }

    /// Lowers the certainty of what it takes from tables that are the code's only by their names.
    pub(super) fn doubt_tables(&self, plan: &mut Plan) {
        if self.joining != Joining::ByName {
            return;
        }
        let own_namespace = format!("{}/", self.platform);
        for index in 0..plan.columns.len() {
            let Definition::Stored { scan, .. } = plan.columns[index].definition else { continue };
            let dataset = plan.scan(scan).map(|scan| &scan.dataset);
            if matches!(dataset, Some(Dataset::Table(_, node)) if !node.starts_with(&own_namespace))
                && let Definition::Stored { certainty, .. } = &mut plan.columns[index].definition
            {
                *certainty = Certainty::Inferred;
            }
        }
    }
}

/// Says which field each problem is in. The SQL around the user's is ours, and no engine runs it, so it cannot be invalid.
pub(super) fn in_terms_of_fields(problems: &mut Vec<Problem>, statement: &Statement) {
    problems.retain(|problem| problem.diagnostic.category != Category::Invalid);
    let Some(semantics) = statement.kind.semantics() else { return };
    for problem in problems.iter_mut().filter(|problem| problem.diagnostic.code == Some(DiagnosticCode::UnknownColumn))
    {
        let passed = semantics.spans.partition_point(|(span, _)| span.start <= problem.at);
        if let Some((span, name)) = semantics.spans[..passed].last()
            && problem.at < span.end
        {
            problem.diagnostic.subject = Some(format!("the field {name}").into());
        }
    }
}

/// What a piece of a tool's SQL must be to stand in a layer's SELECT.
#[derive(Clone, Copy, PartialEq)]
pub enum Fragment {
    Expression,
    Query,
    /// One item of FROM.
    Table,
}

/// Why a text is not such a piece, and the offset of the fault. A reader asks first, so that one bad field spares the rest.
pub fn fault_in(text: &str, fragment: Fragment, dialect: Dialect) -> Option<(Text, usize)> {
    let (before, after) = match fragment {
        Fragment::Expression => ("SELECT (", "\n)"),
        Fragment::Query => ("(", "\n)"),
        Fragment::Table => ("SELECT 1 FROM ", "\n"),
    };
    let statements = parse_script(&format!("{before}{text}{after}"), dialect, &BTreeMap::new());
    let mut problems = statements.iter().flat_map(|statement| &statement.problems);
    let stops_reading = |problem: &&Problem| {
        problem.diagnostic.category == Category::Syntax
            || problem.diagnostic.code == Some(DiagnosticCode::LimitExceeded)
    };
    if let Some(problem) = problems.find(stops_reading) {
        let offset = (problem.at as usize).saturating_sub(before.len()).min(text.len());
        return Some((problem.diagnostic.detail.clone().unwrap_or_default(), offset));
    }
    let is_whole = match (&statements[..], fragment) {
        ([only], Fragment::Query) => only.kind.is_bare_query(),
        ([Statement { kind: StatementKind::Query(query), .. }], _) if let Body::Select(select) = &query.body => {
            let has_clause = !select.filters.is_empty() || select.group_by.is_some() || select.having.is_some();
            let tables = usize::from(fragment == Fragment::Table);
            !has_clause
                && query.order_by.is_empty()
                && query.limit.is_empty()
                && select.from.len() == tables
                && matches!(&select.items[..], [item] if item.aliases.is_empty())
        }
        _ => false,
    };
    let wanted = match fragment {
        Fragment::Expression => "it is not one expression",
        Fragment::Query => "it is not one query",
        Fragment::Table => "it is not one table",
    };
    if is_whole { None } else { Some((wanted.into(), 0)) }
}

/// A name in the dialect's quotes. One in lower case means what it would with no quotes.
pub fn quoted_in_layer(name: &str, dialect: Dialect) -> String {
    let rules = dialect.rules();
    let is_plain = name.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'_');
    if rules.folding == Folding::Upper && is_plain {
        format!("\"{}\"", name.to_ascii_uppercase())
    } else if rules.double_quoted_strings {
        format!("`{}`", name.replace('\\', "_").replace('`', "``"))
    } else if rules.backslash_escapes {
        format!("\"{}\"", name.replace('\\', "_").replace('"', "\"\""))
    } else {
        format!("\"{}\"", name.replace('"', "\"\""))
    }
}

/// A text as one of the dialect's strings.
pub fn quoted_text(text: &str, dialect: Dialect) -> String {
    if dialect.rules().backslash_escapes {
        format!("'{}'", text.replace('\\', "\\\\").replace('\'', "\\'").replace('\n', " "))
    } else {
        format!("'{}'", text.replace('\'', "''"))
    }
}
