//! Names as their platform stores them, which is how OpenLineage gives them.

use super::Identity;
use crate::{Lineage, Node, marker};

/// Whether the platform stores a name that was not quoted in upper case.
fn folds_up(lineage: &Lineage, node: &Node) -> bool {
    let metadata = lineage.metadata();
    let of_model = metadata.and_then(|metadata| metadata.models.get(&node.id)?.dialect.as_deref());
    let of_graph = metadata.and_then(|metadata| metadata.dialect.as_deref()).filter(|_| node.namespace.is_none());
    let scheme = node.namespace.as_deref().unwrap_or(lineage.namespace()).split(':').next().unwrap_or_default();
    let platform = of_model.or(of_graph).filter(|dialect| *dialect != "mixed").unwrap_or(scheme);
    node.id != marker::FILE && ["snowflake", "oracle"].contains(&platform)
}

fn folded(name: &str, folds_up: bool) -> String {
    if folds_up && !name.contains(char::is_uppercase) { name.to_uppercase() } else { name.into() }
}

/// An id has a folded name in lower case, and keeps the quotes of one that really is.
pub fn stored_name(lineage: &Lineage, node: &Node) -> Identity {
    let (Identity { namespace, name }, folds_up) = (Identity::of(lineage, node), folds_up(lineage, node));
    let run = |(text, is_quoted): (&str, bool)| {
        text.split('.').map(|part| folded(part, folds_up && !is_quoted)).collect::<Vec<_>>().join(".")
    };
    Identity::new(namespace, name.split('"').zip([false, true].into_iter().cycle()).map(run).collect::<String>())
}

pub fn stored_column(lineage: &Lineage, table: &str, column: &str) -> String {
    folded(column, lineage.node(table).is_some_and(|node| folds_up(lineage, node)))
}
