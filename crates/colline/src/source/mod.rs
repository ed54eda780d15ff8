//! Reads the user's own text, for a rename and for an editor.

pub(crate) mod jinja;
mod lines;
mod mentions;
mod spread;

use std::ops::Range;

pub use lines::Lines;
pub(crate) use mentions::{seed_heading, yaml_mentions};
pub(crate) use spread::{Spread, origins};

pub(crate) fn is_word_letter(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

pub(crate) fn is_same_name(a: &str, b: &str) -> bool {
    a.eq_ignore_ascii_case(b) || (!a.is_ascii() && a.to_lowercase() == b.to_lowercase())
}

/// Each place in a range of the text that has this name as a whole word, in any case.
pub(crate) fn words(text: &str, within: Range<usize>, name: &str) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let mut is_in_word = false;
    for (offset, letter) in text[within.clone()].char_indices() {
        let word = within.start + offset..within.start + offset + name.len();
        if !is_in_word
            && word.end <= within.end
            && text.get(word.clone()).is_some_and(|written| is_same_name(written, name))
            && !text[word.end..within.end].starts_with(is_word_letter)
        {
            found.push(word);
        }
        is_in_word = is_word_letter(letter);
    }
    found
}

/// As [`words`], in a value of YAML or a string of Jinja that holds SQL. Functions and SQL's own strings are left out.
pub(crate) fn sql_words(text: &str, value: Range<usize>, name: &str) -> Vec<Range<usize>> {
    let written = &text[value.clone()];
    let is_quoted =
        written.len() > 1 && ['\'', '"'].iter().any(|it| written.starts_with(*it) && written.ends_with(*it));
    let sql = if is_quoted { value.start + 1..value.end - 1 } else { value };
    // Between single quotes, YAML doubles SQL's.
    let quote = if written.starts_with('\'') && text[sql.clone()].contains("''") { "''" } else { "'" };
    let mut found = words(text, sql.clone(), name);
    found.retain(|word| {
        text[sql.start..word.start].matches(quote).count().is_multiple_of(2)
            && !text[word.end..sql.end].starts_with('(')
    });
    found
}
