//! A log and a database name each table in full, and code seldom does. This ties such a name to the code's own.
//!
//! `shop.public.orders` is the code's `public.orders`, or its `orders`, unless another database has that table too.

use std::collections::BTreeMap;

use colline_graph::Text;
use rustc_hash::FxHashMap;

use super::outline::{Naming, QualifiedName};

/// A name that a log or a database uses and that the code does not.
pub(super) struct FullerName<'n> {
    pub name: &'n QualifiedName,
    pub naming: &'n Naming,
    /// The [`rank`](super::Origin::rank) of the foremost unit that uses it.
    pub rank: u8,
}

/// The shorter name of each, by its key. `rank_of` gives the rank of the foremost unit that uses a name for a lasting table.
pub(super) fn shorter_names(
    names: &[FullerName],
    rank_of: impl Fn(&str) -> Option<u8>,
) -> FxHashMap<Text, QualifiedName> {
    let mut claims: BTreeMap<_, Vec<(&Text, QualifiedName)>> = BTreeMap::new();
    for fuller in names {
        let ranked = fuller.implied().into_iter().filter_map(|name| Some((rank_of(&name.key)?, name)));
        if let Some((_, shorter)) = ranked.filter(|(rank, _)| *rank < fuller.rank).min_by_key(|(rank, _)| *rank) {
            let rivals = claims.entry((shorter.key.clone(), fuller.rank, fuller.name.parts.len())).or_default();
            rivals.push((&fuller.name.key, shorter));
        }
    }
    let unrivalled = claims.into_values().filter(|rivals| rivals.len() == 1).flatten();
    unrivalled.map(|(key, shorter)| (key.clone(), shorter)).collect()
}

impl FullerName<'_> {
    /// The name without its database, and then without a schema that goes without saying.
    fn implied(&self) -> Vec<QualifiedName> {
        let rules = self.naming.rules;
        let mut names = Vec::new();
        let mut parts = &self.name.parts[..];
        if parts.len() == 3 || (parts.len() == 2 && !rules.databases_hold_schemas) {
            parts = &parts[1..];
            names.push(self.naming.qualified(parts.into()));
        }
        if parts.len() == 2 && parts[0].is(rules.implicit_schema.unwrap_or("public")) {
            names.push(self.naming.qualified(parts[1..].into()));
        }
        names
    }
}
