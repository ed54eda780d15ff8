//! Where a SQLMesh `MODEL` and a Dataform `config` name the columns of their table, for a rename.

use std::ops::Range;

use crate::scan::{self, Kind, Token};
use crate::{folder_of, joined};

const SQLMESH_PROPERTIES: [&str; 9] = [
    "audits",
    "clustered_by",
    "column_descriptions",
    "columns",
    "grain",
    "grains",
    "kind",
    "partitioned_by",
    "references",
];
const DATAFORM_KEYS: [&str; 7] =
    ["clusterBy", "nonNull", "partitionBy", "rowConditions", "uniqueKey", "uniqueKeys", "updatePartitionFilter"];

/// The names and the strings of SQL, among the settings of a model's file, that may be or hold a column's name.
pub fn settings_of_columns(text: &str) -> Vec<Range<usize>> {
    [in_model(&block(text, "model", "(")), in_config(&block(text, "config", "{"))].concat()
}

/// The file of a SQLMesh seed, if its model gives a path from its own folder.
pub fn seed_file(model_file: &str, text: &str) -> Option<String> {
    let tokens = block(text, "model", "(");
    let pair = tokens.windows(2).find(|pair| pair[0].1.is("path") && pair[1].1.kind == Kind::String)?;
    joined(folder_of(model_file), pair[1].1.text.trim_matches('\''))
}

/// The tokens of the block that starts a file, from its bracket, each with how many brackets are open after it.
fn block<'t>(text: &'t str, word: &str, bracket: &str) -> Vec<(isize, Token<'t>)> {
    let mut tokens = scan::tokens(text);
    let mut found = Vec::new();
    if !tokens.next().is_some_and(|first| first.is(word)) {
        return found;
    }
    let mut depth = 0;
    for token in tokens {
        depth += token.nesting();
        if found.is_empty() && !token.is(bracket) {
            break;
        }
        found.push((depth, token));
        if depth == 0 {
            break;
        }
    }
    found
}

fn in_model(tokens: &[(isize, Token)]) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let mut is_of_columns = false;
    for window in tokens.windows(3) {
        let [(_, before), (depth, token), (_, after)] = window else { continue };
        if *depth == 1 && before.is_any(&["(", ","]) && token.nesting() == 0 {
            is_of_columns = token.is_any(&SQLMESH_PROPERTIES);
        } else if is_of_columns && token.kind != Kind::String && !before.is("kind") && !after.is_any(&["(", ":"]) {
            found.push(token.range.clone());
        }
    }
    found
}

fn in_config(tokens: &[(isize, Token)]) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let mut is_in_columns = false;
    let mut is_of_columns = false;
    for window in tokens.windows(2) {
        let [(depth, token), (_, after)] = window else { continue };
        if after.is(":") {
            is_of_columns = token.is_any(&DATAFORM_KEYS);
            if *depth == 1 {
                is_in_columns = token.is("columns");
            } else if *depth == 2 && is_in_columns {
                found.push(token.range.clone());
            }
        } else if is_of_columns && matches!(token.kind, Kind::String | Kind::Quoted) {
            found.push(token.range.clone());
        }
    }
    found
}
