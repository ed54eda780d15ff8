//! Keeps credentials that are written into SQL out of all that we print.

use crate::name::lower;

pub(crate) const MASK: &str = "'***'";

const SECRET_WORDS: [&str; 9] =
    ["password", "pwd", "secret", "token", "credential", "access_key", "account_key", "accountkey", "sig"];

/// Whether a string is a connection string or an address with a credential in it.
pub fn holds_secret(text: &str) -> bool {
    if !text.contains(['=', '@']) {
        return false;
    }
    let text = lower(text);
    let assigns_secret = text.match_indices('=').any(|(index, _)| {
        let key = text[..index].trim_end().trim_end_matches("_key");
        SECRET_WORDS.iter().any(|word| key.ends_with(word)) || key.ends_with("access")
    });
    let authority = text.split_once("://").map(|(_, rest)| rest.split('/').next().unwrap_or(rest));
    assigns_secret || authority.and_then(|host| host.rsplit_once('@')).is_some_and(|(user, _)| user.contains(':'))
}

/// Whether a word or an option's name says that a credential follows.
pub(crate) fn names_secret(word: &str) -> bool {
    let word = lower(word);
    let others =
        ["identified", "key_id", "master_key", "symmetric_key", "private_key", "api_key", "account.key", "access.key"];
    SECRET_WORDS[..SECRET_WORDS.len() - 1].iter().chain(&others).any(|own| word.contains(own))
}

/// A line of SQL, with the same number of characters, fit to show beside a diagnostic.
/// Where the line speaks of credentials, the text of every string in it is masked.
pub fn mask_credentials(line: &str) -> String {
    let lowered = lower(line);
    let words = &SECRET_WORDS[..SECRET_WORDS.len() - 1];
    if !holds_secret(line) && !words.iter().chain(&["identified by", "_key", "s3("]).any(|word| lowered.contains(word))
    {
        return line.into();
    }
    let mut in_string = false;
    let mask = |letter| {
        in_string ^= letter == '\'';
        if in_string && letter != '\'' { '*' } else { letter }
    };
    line.chars().map(mask).collect()
}
