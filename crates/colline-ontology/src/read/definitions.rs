//! `definitions.yml`. `docs/definitions.schema.json` describes it.

use super::yaml::{Content, Node, Report};
use crate::term::Placed;
use crate::{Owner, Status, Term, TermKind};

const FIELDS: [&str; 16] = [
    "name",
    "definition",
    "kind",
    "synonyms",
    "owner",
    "status",
    "approved",
    "grain",
    "columns",
    "formula",
    "filters",
    "unit",
    "currency",
    "broader",
    "related",
    "exceptions",
];

pub(super) fn read(text: &str, report: &mut Report) -> Vec<Term> {
    let Some(top) = report.parse(text) else { return Vec::new() };
    // dbt takes a property file of any name.
    if top.get("terms").is_none()
        && ["models", "sources", "seeds", "snapshots"].iter().any(|key| top.get(key).is_some())
    {
        return Vec::new();
    }
    report.check_fields(&top, &["version", "terms"]);
    if let Some(version) = top.get("version").filter(|version| version.text().as_deref() != Some("1")) {
        report.warn(version.line, "version must be 1, and the file is read as that");
    }
    terms(&top, report)
}

pub(super) fn terms(top: &Node, report: &mut Report) -> Vec<Term> {
    top.items("terms").iter().filter_map(|node| term(node, report)).collect()
}

fn term(node: &Node, report: &mut Report) -> Option<Term> {
    let (Some(name), Some(definition)) = (report.text(node, "name"), report.text(node, "definition")) else {
        let cause = match node.get("name").and_then(Node::text) {
            Some(name) => format!("the term {name} needs a definition"),
            None => "a term needs a name and a definition".into(),
        };
        report.fail(node.line, cause);
        return None;
    };
    report.check_fields(node, &FIELDS);
    let kinds = [("entity", TermKind::Entity), ("measure", TermKind::Measure), ("term", TermKind::Term)];
    let is_date = |text: &str| text.len() == 10 && text.parse::<chrono::NaiveDate>().is_ok();
    let is_currency = |text: &str| text.len() == 3 && text.bytes().all(|letter| letter.is_ascii_uppercase());
    let plain = |texts: Vec<Placed>| texts.into_iter().map(|placed| placed.text).collect();
    let formula = report.text(node, "formula").map(Placed::from);
    Some(Term {
        name,
        definition: Some(definition),
        kind: one_of(node, "kind", &kinds, report).or(formula.as_ref().map(|_| TermKind::Measure)),
        formula,
        synonyms: plain(report.texts(node, "synonyms")),
        owner: node.get("owner").and_then(|node| owner(node, report)),
        status: one_of(node, "status", &Status::ALL.map(|own| (own.as_str(), own)), report).unwrap_or_default(),
        approved: checked(node, "approved", is_date, "a date such as 2026-03-01", report),
        grain: report.text(node, "grain"),
        columns: report.texts(node, "columns"),
        filters: report.texts(node, "filters"),
        unit: report.text(node, "unit"),
        currency: checked(node, "currency", is_currency, "an ISO 4217 code such as EUR", report),
        broader: report.texts(node, "broader"),
        related: report.texts(node, "related"),
        exceptions: plain(report.texts(node, "exceptions")),
        place: report.place(node.line),
        ..Term::default()
    })
}

fn checked(
    node: &Node,
    field: &str,
    is_good: impl Fn(&str) -> bool,
    wanted: &str,
    report: &mut Report,
) -> Option<String> {
    let text = report.text(node, field)?;
    if !is_good(&text) {
        report.warn(node.get(field).map(|value| value.line), format!("{field} must be {wanted}, not {text}"));
    }
    Some(text).filter(|text| is_good(text))
}

fn one_of<T: Copy>(node: &Node, field: &str, choices: &[(&str, T)], report: &mut Report) -> Option<T> {
    let find = |text: &str| choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(text)).map(|(_, value)| *value);
    let names: Vec<&str> = choices.iter().map(|(name, _)| *name).collect();
    find(&checked(node, field, |text| find(text).is_some(), &format!("one of {}", names.join(", ")), report)?)
}

fn owner(node: &Node, report: &mut Report) -> Option<Owner> {
    report.check_fields(node, &["name", "role"]);
    let name = if matches!(node.content, Content::Map(_)) { report.text(node, "name") } else { node.text() };
    if name.is_none() {
        report.warn(node.line, "owner must be a name, or a mapping with name and role");
    }
    Some(Owner { name: name?, role: report.text(node, "role") })
}
