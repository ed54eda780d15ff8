//! The parts of names that a program makes up for each run, as in `tmp_48213` or `orders-staging-1b9d6bcd`.
//!
//! Taking a part for one of those changes no result. It only lets the queries that differ there share a shape.

use std::borrow::Cow;
use std::ops::Range;

/// The first of the characters that stand for those parts. Unicode keeps them for private use.
const FIRST_HOLE: u32 = 0xe000;
const MAX_HOLES: usize = 64;

/// Words that suggest a table which does not last.
const PASSING_WORDS: [&str; 8] = ["tmp", "temp", "stag", "stg", "scratch", "work", "load", "#"];

/// The character that stands for a query's varying part of this number.
pub(super) fn hole(number: usize) -> Option<char> {
    if number < MAX_HOLES { char::from_u32(FIRST_HOLE + number as u32) } else { None }
}

/// The number of the varying part that a character of a shape stands for.
pub fn hole_number(letter: char) -> Option<usize> {
    let number = u32::from(letter).checked_sub(FIRST_HOLE)? as usize;
    if number < MAX_HOLES { Some(number) } else { None }
}

/// For a word or a quoted name: its last part without quotes, and where in the token that varies.
pub(super) fn varying_part(token: &str) -> Option<(&str, Range<usize>)> {
    const SNOWPARK: &str = "snowpark_temp_";
    let has_digit = token.bytes().any(|byte| byte.is_ascii_digit());
    if !has_digit && token.len() <= SNOWPARK.len() {
        return None;
    }
    let end = token.trim_end_matches(['"', '`', ']']).len();
    let start = token[..end].rfind(['.', '"', '`', '[']).map_or(0, |mark| mark + 1);
    let name = &token[start..end];
    let part = if name.get(..SNOWPARK.len()).is_some_and(|prefix| prefix.eq_ignore_ascii_case(SNOWPARK)) {
        name.rfind('_')? + 1..name.len()
    } else {
        random_run(name)?
    };
    let holds = |word: &str| name.as_bytes().windows(word.len()).any(|it| it.eq_ignore_ascii_case(word.as_bytes()));
    if part.is_empty() || !(part.len() >= 4 || PASSING_WORDS.iter().any(|word| holds(word))) {
        return None;
    }
    Some((name, start + part.start..start + part.end))
}

/// The last digits of a name, with the hexadecimal or random letters around them.
fn random_run(name: &str) -> Option<Range<usize>> {
    let bytes = name.as_bytes();
    let last_digit = bytes.iter().rposition(u8::is_ascii_digit)?;
    let piece_around = |at: usize| {
        let start = bytes[..at].iter().rposition(|byte| !byte.is_ascii_alphanumeric()).map_or(0, |before| before + 1);
        start..at + bytes[at..].iter().take_while(|byte| byte.is_ascii_alphanumeric()).count()
    };
    let is_hexadecimal =
        |piece: &Range<usize>| !piece.is_empty() && bytes[piece.clone()].iter().all(u8::is_ascii_hexdigit);
    let mut run = piece_around(last_digit);
    if !is_hexadecimal(&run) {
        let digits = bytes[..=last_digit].iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
        let last_digits = last_digit + 1 - digits..last_digit + 1;
        let is_random = run.len() >= 8 && bytes[run.start..last_digits.start].iter().any(u8::is_ascii_digit);
        return Some(if is_random { run } else { last_digits });
    }
    // The groups of a UUID, or the numbers of a date.
    while run.start > 0 && matches!(bytes[run.start - 1], b'-' | b'_') {
        let before = piece_around(run.start - 1);
        let is_number = bytes[before.clone()].iter().all(u8::is_ascii_digit);
        if !is_hexadecimal(&before) || !(is_number || before.len() >= 4) {
            break;
        }
        run.start = before.start;
    }
    Some(run)
}

/// A file's path with `*` for each long number or hexadecimal run, so that a loader's files are one.
pub(super) fn with_starred_runs(path: &str) -> Cow<'_, str> {
    const SHORTEST_RUN: usize = 6;
    let is_random = |run: &str| {
        run.len() >= SHORTEST_RUN
            && run.bytes().all(|byte| byte.is_ascii_hexdigit())
            && run.bytes().any(|byte| byte.is_ascii_digit())
    };
    // A bucket's name is left alone, since it is the file's namespace.
    let after_scheme = path.find("://").map_or(0, |at| at + 3);
    let Some(slash) = path[after_scheme..].find('/') else { return path.into() };
    let (place, rest) = path.split_at(after_scheme + slash);
    let mut starred = place.to_owned();
    for piece in rest.split_inclusive(|letter: char| !letter.is_ascii_alphanumeric()) {
        let run = piece.trim_end_matches(|letter: char| !letter.is_ascii_alphanumeric());
        starred.push_str(if is_random(run) { "*" } else { run });
        starred.push_str(&piece[run.len()..]);
    }
    starred.into()
}
