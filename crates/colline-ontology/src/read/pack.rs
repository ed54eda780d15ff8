//! A pack: the ontology of one source system.

use globset::{GlobBuilder, GlobMatcher};

use super::yaml::{Node, Report};
use crate::term::Placed;
use crate::{File, FileKind, Place, Term};

pub(crate) struct Pack {
    pub name: String,
    pub schemas: Vec<GlobMatcher>,
    pub blocks: Vec<Block>,
    pub terms: Vec<Term>,
    /// From a `table.column` to another.
    pub relationships: Vec<(Placed, String)>,
    pub place: Place,
}

pub(crate) struct Block {
    /// Each with its columns.
    pub tables: Vec<(String, Vec<String>)>,
    /// Other systems have such tables too.
    pub needs_name: bool,
}

/// Without underscores, as all names are compared.
const GENERIC_COLUMNS: [&str; 22] = [
    "id",
    "name",
    "type",
    "status",
    "state",
    "email",
    "phone",
    "title",
    "description",
    "amount",
    "currency",
    "value",
    "key",
    "date",
    "created",
    "updated",
    "createdat",
    "updatedat",
    "deletedat",
    "firstname",
    "lastname",
    "userid",
];

const GENERIC_TABLES: [&str; 14] = [
    "user",
    "order",
    "customer",
    "account",
    "product",
    "contact",
    "event",
    "item",
    "payment",
    "invoice",
    "transaction",
    "session",
    "company",
    "address",
];

/// Each by its name.
pub fn built_in_packs() -> [(&'static str, File); 15] {
    let packs = [
        ("ga4", include_str!("../packs/ga4.yml")),
        ("github", include_str!("../packs/github.yml")),
        ("google_ads", include_str!("../packs/google_ads.yml")),
        ("intercom", include_str!("../packs/intercom.yml")),
        ("jira", include_str!("../packs/jira.yml")),
        ("marketo", include_str!("../packs/marketo.yml")),
        ("meta_ads", include_str!("../packs/meta_ads.yml")),
        ("netsuite", include_str!("../packs/netsuite.yml")),
        ("quickbooks", include_str!("../packs/quickbooks.yml")),
        ("recurly", include_str!("../packs/recurly.yml")),
        ("salesforce", include_str!("../packs/salesforce.yml")),
        ("shopify", include_str!("../packs/shopify.yml")),
        ("stripe", include_str!("../packs/stripe.yml")),
        ("workday", include_str!("../packs/workday.yml")),
        ("xero", include_str!("../packs/xero.yml")),
    ];
    packs.map(|(name, text)| (name, File { name: format!("pack {name}"), kind: FileKind::Pack, text: text.into() }))
}

pub(super) fn read(text: &str, report: &mut Report) -> Option<Pack> {
    let top = report.parse(text)?;
    report.check_fields(&top, &["version", "name", "description", "schemas", "match", "terms", "relationships"]);
    let Some(name) = report.text(&top, "name") else {
        report.fail(top.line, "a pack needs a name");
        return None;
    };
    let mut schemas = Vec::new();
    for glob in report.texts(&top, "schemas") {
        match GlobBuilder::new(&glob.text).case_insensitive(true).build() {
            Ok(built) => schemas.push(built.compile_matcher()),
            Err(error) => report.warn(glob.line, error.to_string()),
        }
    }
    let mut relationships = Vec::new();
    for node in top.items("relationships") {
        report.check_fields(node, &["from", "to"]);
        match (report.text(node, "from"), report.text(node, "to")) {
            (Some(text), Some(to)) => relationships.push((Placed { text, line: Some(node.line) }, to)),
            _ => report.warn(node.line, "a relationship needs from and to, each a table.column"),
        }
    }
    let blocks = top.items("match").iter().filter_map(|node| block(node, report)).collect();
    let terms = super::definitions::terms(&top, report);
    Some(Pack { name, schemas, blocks, terms, relationships, place: report.place(None) })
}

fn block(node: &Node, report: &mut Report) -> Option<Block> {
    let table = |(name, _): &(Placed, Node)| {
        let columns = report.texts(node, &name.text).into_iter().map(|column| Pack::column_word(&column.text));
        (Pack::table_word(&name.text), columns.collect::<Vec<_>>())
    };
    let tables: Vec<(String, Vec<String>)> = node.entries().iter().map(table).collect();
    let columns = tables.iter().flat_map(|(_, columns)| columns);
    let telling = columns.filter(|column| !GENERIC_COLUMNS.contains(&column.as_str())).count();
    if telling < 2 {
        report.warn(node.line, "a block of match needs two columns that are not generic, so this one is not used");
        return None;
    }
    let needs_name = telling < 3 && tables.iter().all(|(table, _)| GENERIC_TABLES.contains(&table.as_str()));
    Some(Block { tables, needs_name })
}

impl Pack {
    /// Loaders write one column as `AccountId`, `accountid` or `account_id`.
    pub(crate) fn column_word(name: &str) -> String {
        name.to_lowercase().replace('_', "")
    }

    /// And one table as `charge` or `charges`.
    pub(crate) fn table_word(name: &str) -> String {
        Self::column_word(&crate::naming::singular(&crate::naming::snake(name)))
    }
}
