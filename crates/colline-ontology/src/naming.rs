//! The names of entities, from those of keys and tables.

use heck::ToSnakeCase;
use rustc_hash::FxHashSet;
use unicode_normalization::UnicodeNormalization;

const IDENTIFIER_WORDS: [&str; 6] = ["id", "key", "uuid", "guid", "sk", "pk"];

/// Stems that say what kind of key it is, and not of what.
const EMPTY_STEMS: [&str; 8] = ["surrogate", "unique", "primary", "natural", "row", "record", "hash", "dbt_scd"];

const LAYERS: [&str; 13] =
    ["stg", "staging", "base", "raw", "src", "int", "intermediate", "dim", "fct", "fact", "mart", "rpt", "tbl"];

const IRREGULAR: [(&str, &str); 10] = [
    ("people", "person"),
    ("children", "child"),
    ("men", "man"),
    ("women", "woman"),
    ("analyses", "analysis"),
    ("diagnoses", "diagnosis"),
    ("indices", "index"),
    ("quizzes", "quiz"),
    ("shelves", "shelf"),
    ("heroes", "hero"),
];

/// An accent that is a character of its own would end a word.
pub(crate) fn snake(name: &str) -> String {
    if name.is_ascii() { name.to_snake_case() } else { name.nfc().collect::<String>().to_snake_case() }
}

/// Of a name in snake case, whose last word is the one that counts.
pub(crate) fn singular(name: &str) -> String {
    let (head, word) = name.split_at(name.rfind('_').map_or(0, |at| at + 1));
    let ends = |endings: &[&str]| endings.iter().any(|ending| word.ends_with(ending));
    let without = |count: usize| word[..word.len() - count].to_owned();
    let word = match IRREGULAR.iter().find(|(plural, _)| *plural == word) {
        Some((_, one)) => (*one).into(),
        None if word == "skus" || word == "menus" => without(1),
        None if !word.ends_with('s')
            || word.len() <= 2
            || ends(&["ss", "us", "is", "series", "species", "news", "alias"]) =>
        {
            word.into()
        }
        None if ends(&["movies", "cookies", "caches", "tranches", "ouses", "causes", "clauses"]) || word.len() <= 4 => {
            without(1)
        }
        None if word.ends_with("ies") => without(3) + "y",
        None if ends(&["sses", "xes", "ches", "shes", "uses", "aliases"]) => without(2),
        None => without(1),
    };
    format!("{head}{word}")
}

/// What stands before `id` or `key`, if the column is named like an identifier. It is empty for `id` itself.
pub(crate) fn identifier_stem(column: &str) -> Option<String> {
    let words = snake(column);
    let (stem, last) = words.rsplit_once('_').unwrap_or(("", &words));
    // Warehouses that write `_sk` often abbreviate what stands before it.
    let stem =
        Some(stem).filter(|stem| !EMPTY_STEMS.contains(stem) && !["sk", "pk"].contains(&last)).unwrap_or_default();
    (IDENTIFIER_WORDS.contains(&last) && words != "key").then(|| singular(stem))
}

/// `stg_shop__payments` is of `payment`.
pub(crate) fn entity_of_table(name: &str) -> String {
    let own = snake(name.rsplit("__").find(|part| !part.is_empty()).unwrap_or(name));
    let without_layer = own.split_once('_').filter(|(first, _)| LAYERS.contains(first)).map_or(&*own, |(_, rest)| rest);
    Some(singular(without_layer)).filter(|name| !name.is_empty()).unwrap_or("entity".into())
}

/// `one row per bike` is of `bike`.
pub(crate) fn entity_of_grain(grain: &str) -> Option<String> {
    let words = snake(grain);
    let rest = ["one_row_per_", "one_row_for_each_", "one_record_per_", "row_per_", "per_"]
        .iter()
        .find_map(|start| words.strip_prefix(start));
    rest.filter(|_| !grain.contains(',')).map(singular)
}

/// Names that differ by more than case.
#[derive(Default)]
pub(crate) struct DistinctNames(FxHashSet<String>);

impl DistinctNames {
    /// Whether the name was free.
    pub(crate) fn reserve(&mut self, name: &str) -> bool {
        self.0.insert(name.to_lowercase())
    }

    /// The name, or if that is taken `name_2`, `name_3` and so on.
    pub(crate) fn claim(&mut self, name: &str) -> String {
        let mut names = [name.to_owned()].into_iter().chain((2..).map(|number| format!("{name}_{number}")));
        names.find(|name| self.reserve(name)).unwrap_or_default()
    }

    /// A name for each, in order. Those that are free keep their own before any other is numbered.
    pub(crate) fn claim_all<'n>(&mut self, names: impl Iterator<Item = &'n str>) -> Vec<String> {
        let first: Vec<(&str, bool)> = names.map(|name| (name, self.reserve(name))).collect();
        first.into_iter().map(|(name, is_free)| if is_free { name.into() } else { self.claim(name) }).collect()
    }
}
