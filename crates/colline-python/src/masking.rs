//! Keeps what a job's SQL may hold of secrets out of its events.

use colline_graph::{Category, Diagnostic, Lineage, Text};

/// An expression with its strings emptied. There is none if it could still hold a secret: in a dollar-quoted string, or
/// in what SQLite takes for a string because no column has that name.
pub(crate) fn masked_description(text: &str, lineage: &Lineage) -> Option<Text> {
    let text = without_strings(text);
    let lower = text.to_lowercase();
    let references = lineage.diagnostics().iter().filter_map(|diagnostic| diagnostic.reference.as_ref());
    let mut unknown_names = references.filter_map(|reference| reference.strip_prefix('"'));
    let has_unknown = unknown_names.any(|name| lower.contains(&name.trim_end_matches('"').to_lowercase()));
    if has_unknown || text.matches('$').count() >= 4 { None } else { Some(text.into()) }
}

/// A diagnostic of the job's SQL, with nothing that it quotes of that, and with no place in a script that only we made.
pub(crate) fn masked_diagnostic(diagnostic: &Diagnostic) -> Diagnostic {
    let masked = |text: &Option<Text>| text.as_deref().map(|text| Text::from(without_strings(text)));
    let mut shown = Diagnostic::new(diagnostic.category, "");
    shown.code.clone_from(&diagnostic.code);
    shown.subject = masked(&diagnostic.subject);
    shown.reference = masked(&diagnostic.reference);
    // A syntax error quotes the token that it met.
    if shown.category != Category::Syntax {
        shown.detail = masked(&diagnostic.detail);
    }
    if shown.reference.as_ref().is_some_and(|reference| reference.starts_with('"')) {
        shown.reference = Some("a quoted name".into());
        shown.detail = None;
    }
    shown
}

/// An exception's class and the start of its message, without credentials or the values that it quotes.
pub(crate) fn masked_exception(class: &str, message: &str) -> String {
    const MAX_CHARACTERS: usize = 300;
    // A database's error goes on to quote its statement and its row.
    let line = colline_events::clean_error_text(message.trim().lines().next().unwrap_or_default());
    let mut shown = String::new();
    let mut open_quote = None;
    for letter in line.chars() {
        let is_apostrophe = letter == '\'' && shown.ends_with(char::is_alphabetic) && !shown.ends_with(" b");
        match open_quote {
            Some(quote) if letter == quote => open_quote = None,
            Some(_) => {}
            None if matches!(letter, '\'' | '"') && !is_apostrophe => {
                shown.push_str("'?'");
                open_quote = Some(letter);
            }
            None => shown.push(letter),
        }
    }
    let shown: String = shown.chars().take(MAX_CHARACTERS).collect();
    if shown.is_empty() { class.into() } else { format!("{class}: {shown}") }
}

/// The text with its strings emptied, since any of them could be a secret.
fn without_strings(text: &str) -> String {
    let pieces = text.replace("\\\\", "").replace("\\'", "").replace("''", "").replace("$$", "'");
    pieces.split('\'').enumerate().map(|(at, piece)| if at % 2 == 0 { piece } else { "'?'" }).collect()
}
