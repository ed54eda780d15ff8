//! Where dbt's YAML and a seed's file name a column.

use std::ops::Range;

use colline_project::{Inspection, Mention, column_mentions};

use super::{Lines, is_same_name, jinja};
use crate::Text;

/// The values of a YAML file that name columns, each with the id of their table. `is_wanted` spares most of the look-ups.
pub(crate) fn yaml_mentions(
    project: Inspection,
    file: &str,
    text: &str,
    is_wanted: impl Fn(&Mention) -> bool,
) -> Vec<(Text, Mention)> {
    // A file that is not valid YAML has a diagnostic.
    let mentions = column_mentions(text, &jinja::table_called).unwrap_or_default();
    let resolved = |mention: Mention| Some((project.dbt_table(&mention.table, file)?.table, mention));
    mentions.into_iter().filter(is_wanted).filter_map(resolved).collect()
}

/// A column's heading in a seed's file, inside any quotes.
pub(crate) fn seed_heading(text: &str, delimiter: char, column: &str) -> Option<Range<usize>> {
    let header = &text[Lines::new(text).line(1)];
    let mut is_in_quotes = false;
    let parts_headings = move |letter| {
        is_in_quotes ^= letter == '"';
        letter == delimiter && !is_in_quotes
    };
    let mut start = 0;
    for heading in header.split(parts_headings) {
        let is_padding = |letter: char| letter == '"' || letter == ' ';
        let name = heading.trim_matches(is_padding);
        if is_same_name(name, column) {
            let start = start + heading.len() - heading.trim_start_matches(is_padding).len();
            return Some(start..start + name.len());
        }
        start += heading.len() + delimiter.len_utf8();
    }
    None
}
