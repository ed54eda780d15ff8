//! Constants.

use super::{Sql, Target, Translated, Translator, lacks};
use crate::DataKind;

/// The text as a string of the target's SQL, on one line where the target has escapes.
pub fn string_literal(text: &str, target: Target) -> String {
    let mut out = String::with_capacity(text.len() + 2) + "'";
    for letter in text.chars() {
        match (letter, target) {
            ('\'', Target::Databricks) => out.push_str("\\'"),
            ('\'', _) => out.push_str("''"),
            (_, Target::Ansi) => out.push(letter),
            ('\\', _) => out.push_str("\\\\"),
            ('\n', _) => out.push_str("\\n"),
            _ if letter.is_control() => out.push_str(&format!("\\u{:04x}", letter as u32)),
            _ => out.push(letter),
        }
    }
    out + "'"
}

impl Translator<'_> {
    pub(super) fn literal(&self, word: &str) -> Translated {
        let digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
        let typed = |kind| {
            let (name, quoted) = word.split_once(' ').ok_or_else(|| lacks(word))?;
            Ok(Sql::atom(format!("{name} {}", self.string(quoted)?.text), Some(kind)))
        };
        let kind = match word {
            "NULL" => None,
            "TRUE" | "FALSE" => Some(DataKind::Boolean),
            _ if digits(word) => {
                Some(if word.parse::<i32>().is_ok() { DataKind::Integer } else { DataKind::BigInteger })
            }
            _ if word.split_once('.').is_some_and(|(whole, part)| digits(whole) && digits(part)) => {
                Some(DataKind::Decimal)
            }
            _ if word.starts_with(|first: char| first.is_ascii_digit()) && word.parse::<f64>().is_ok() => {
                Some(DataKind::Float)
            }
            _ if word.starts_with("DATE '") => return typed(DataKind::Date),
            _ if word.starts_with("TIMESTAMP '") => return typed(DataKind::Timestamp),
            _ => return self.string(word),
        };
        Ok(Sql::atom(word.into(), kind))
    }

    fn string(&self, word: &str) -> Translated {
        if word == crate::secrets::MASK {
            return Err("holds a credential".into());
        }
        let (rules, written) = (self.dialect.rules(), word.strip_prefix(['N', 'n']).unwrap_or(word));
        let within = |quote: &str| {
            let inner = written.strip_prefix(quote)?.strip_suffix(quote)?;
            let doubled = quote.repeat(2);
            // Where a backslash escapes a quote, two quotes may join two strings.
            let is_doubtful = rules.backslash_escapes
                && (inner.contains('\\') || (rules.double_quoted_strings && inner.contains(&doubled)));
            (!is_doubtful && !inner.replace(&doubled, "").contains(quote)).then(|| inner.replace(&doubled, quote))
        };
        let text = within("'").or_else(|| within("\"")).ok_or_else(|| lacks(word))?;
        Ok(Sql::atom(string_literal(&text, self.target), Some(DataKind::Text)))
    }
}
