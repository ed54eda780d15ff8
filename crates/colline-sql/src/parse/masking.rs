//! A statement's text, less whatever could be a credential.

use super::lexer::{Kind, Lexer};
use crate::rules::Rules;
use crate::secrets::{MASK, holds_secret, names_secret};

/// Their arguments go by position, so any could be a password or a key.
const CONNECTING_CALLS: [&str; 14] = [
    "s3",
    "s3cluster",
    "gcs",
    "azureblobstorage",
    "mysql",
    "postgresql",
    "remote",
    "remotesecure",
    "mongodb",
    "redis",
    "jdbc",
    "odbc",
    "openrowset",
    "opendatasource",
];

/// How many tokens after a word such as PASSWORD its value can be.
const REACH: usize = 3;

/// It keeps its lines.
pub(crate) fn without_credentials(text: &str, rules: &'static Rules) -> String {
    let (mut lexer, mut out) = (Lexer::new(text, rules), String::with_capacity(text.len()));
    let masked = |mask: &str, written: &str| mask.to_owned() + &"\n".repeat(written.matches('\n').count());
    let (mut copied, mut within_reach, mut last_word) = (0, 0_usize, String::new());
    let mut brackets: Vec<bool> = Vec::new();
    loop {
        lexer.skip_trivia();
        let token = lexer.token(None);
        let (between, written) = (&text[copied..token.start as usize], &text[token.start as usize..token.end as usize]);
        for line in between.split_inclusive('\n') {
            let assigns =
                line.split([':', '=']).rev().skip(1).any(|key| key.split_whitespace().last().is_some_and(names_secret));
            let kept = line.find([':', '=']).filter(|_| assigns || holds_secret(line));
            let close = if line.contains("*/") { " */" } else { "" };
            out.push_str(&kept.map_or(line.into(), |at| masked(&format!("{} ***{close}", &line[..=at]), line)));
        }
        if token.kind == Kind::End {
            return out;
        }
        let is_text = matches!(token.kind, Kind::String | Kind::Unterminated);
        let is_secret = match token.kind {
            _ if is_text => within_reach > 0 || brackets.last() == Some(&true) || holds_secret(written),
            Kind::QuotedName => holds_secret(written) || (within_reach > 0 && last_word == "by"),
            _ => false,
        };
        out.push_str(&if is_secret { masked(MASK, written) } else { written.into() });
        match written {
            "(" => brackets.push(brackets.last() == Some(&true) || is_connecting(&last_word)),
            ")" => drop(brackets.pop()),
            _ => {}
        }
        let is_option = !is_secret && written.len() < 100 && names_secret(written);
        within_reach = if is_option {
            REACH
        } else if is_secret {
            0
        } else {
            within_reach.saturating_sub(1)
        };
        (copied, last_word) =
            (token.end as usize, if token.kind == Kind::Word { written.to_lowercase() } else { String::new() });
    }
}

fn is_connecting(function: &str) -> bool {
    CONNECTING_CALLS.contains(&function) || function.contains("crypt") || function.starts_with("hmac")
}
