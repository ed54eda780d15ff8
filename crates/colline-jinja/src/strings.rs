//! The methods of Python's `str` that minijinja-contrib lacks.

use minijinja::Value;
use minijinja::value::Tuple;

use super::{Arguments, Outcome, failure, list};

/// Far above any real use of `zfill` or `ljust`.
const MAX_WIDTH: i64 = 100_000;

/// Refuses a format whose width or precision would fill the memory. Each field of the pattern starts with `mark`.
pub(crate) fn check_widths(pattern: &str, mark: char) -> Result<(), minijinja::Error> {
    for field in pattern.split(mark).skip(1) {
        let field = match mark {
            '%' => {
                let after_key = field.strip_prefix('(').and_then(|rest| Some(rest.split_once(')')?.1)).unwrap_or(field);
                after_key.split(char::is_alphabetic).next()
            }
            _ => field.split('}').next().and_then(|inside| Some(inside.split_once(':')?.1)),
        };
        let mut numbers = field.unwrap_or_default().split(|letter: char| !letter.is_ascii_digit());
        if numbers.any(|digits| !digits.is_empty() && !digits.parse().is_ok_and(|width: i64| width <= MAX_WIDTH)) {
            return Err(failure(format!("a format's width is at most {MAX_WIDTH}")));
        }
    }
    Ok(())
}

/// `None` if the method is not one of these.
pub(crate) fn method(text: &str, name: &str, arguments: Arguments) -> Option<Outcome> {
    let first = || arguments.text(0, "sep").unwrap_or_default();
    let padding = || {
        let missing = (arguments.integer(0, "width").unwrap_or(0).clamp(0, MAX_WIDTH) as usize)
            .saturating_sub(text.chars().count());
        let fill = arguments.text(1, "fillchar").and_then(|fill| fill.chars().next()).unwrap_or(' ');
        (missing, move |count: usize| fill.to_string().repeat(count))
    };
    let triple = |parts: [&str; 3]| Value::from(Tuple::from(parts.map(Value::from).to_vec()));
    Some(Ok(match name {
        "split" | "rsplit" => split(text, arguments, name == "rsplit"),
        "partition" => triple(
            text.split_once(&first())
                .map(|(a, b)| [a, &text[a.len()..text.len() - b.len()], b])
                .unwrap_or([text, "", ""]),
        ),
        "rpartition" => triple(
            text.rsplit_once(&first())
                .map(|(a, b)| [a, &text[a.len()..text.len() - b.len()], b])
                .unwrap_or(["", "", text]),
        ),
        "removeprefix" => text.strip_prefix(&first()).unwrap_or(text).into(),
        "removesuffix" => text.strip_suffix(&first()).unwrap_or(text).into(),
        "index" | "rindex" => match if name == "index" { text.find(&first()) } else { text.rfind(&first()) } {
            Some(at) => text[..at].chars().count().into(),
            None => return Some(Err(failure("the substring was not found"))),
        },
        "format" => return check_widths(text, '{').err().map(Err),
        "casefold" => text.to_lowercase().into(),
        "isdecimal" => (!text.is_empty() && text.chars().all(|letter| letter.is_ascii_digit())).into(),
        "isidentifier" => {
            let is_word = text.chars().all(|letter| letter.is_alphanumeric() || letter == '_');
            (is_word && text.starts_with(|first: char| !first.is_ascii_digit())).into()
        }
        "zfill" => {
            let (sign, digits) = text.split_at(usize::from(text.starts_with(['-', '+'])));
            format!("{sign}{}{digits}", "0".repeat(padding().0)).into()
        }
        "ljust" | "rjust" | "center" => {
            let (missing, fill) = padding();
            let before = match name {
                "ljust" => 0,
                "rjust" => missing,
                _ => missing / 2,
            };
            format!("{}{text}{}", fill(before), fill(missing - before)).into()
        }
        _ => return None,
    }))
}

fn split(text: &str, arguments: Arguments, from_right: bool) -> Value {
    let most = arguments
        .get(1, "maxsplit")
        .and_then(|count| count.as_usize())
        .map_or(usize::MAX, |count| count.saturating_add(1));
    let mut parts: Vec<&str> = Vec::new();
    match arguments.text(0, "sep") {
        Some(separator) if from_right => parts.extend(text.rsplitn(most, &separator)),
        Some(separator) => parts.extend(text.splitn(most, &separator)),
        None => {
            let mut rest = text.trim();
            while parts.len() + 1 < most {
                let cut = if from_right {
                    rest.rsplit_once(char::is_whitespace).map(|(before, word)| (word, before))
                } else {
                    rest.split_once(char::is_whitespace)
                };
                let Some((word, others)) = cut else { break };
                parts.push(word);
                rest = others.trim();
            }
            parts.extend(Some(rest).filter(|rest| !rest.is_empty()));
        }
    }
    if from_right {
        parts.reverse();
    }
    list(parts)
}
