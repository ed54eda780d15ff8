//! How a name must be written for a dialect to read it.

use crate::Dialect;
use crate::name::Name;
use crate::rules::Rules;

/// Words that several engines refuse as a column's name unless it is quoted. Our own parser takes most of them.
const RESERVED: &str = "all alter analyse analyze and any array as asc asymmetric at between both by case cast check \
    collate column constraint create cross cube current current_date current_time current_timestamp current_user \
    default deferrable delete desc describe distinct do drop else end except exists false fetch for foreign from full \
    grant group grouping having ilike in initially inner insert intersect interval into is join lateral leading left \
    like limit localtime localtimestamp minus natural not null offset on only or order outer over partition pivot \
    placing primary qualify range references returning right rollup row rows select session_user set show some \
    symmetric table tablesample then to trailing true union unique unnest unpivot update user using values variadic \
    when where window with";

/// The name that a column is to have.
#[derive(Clone)]
pub struct NewName {
    /// Without any quotes.
    pub text: String,
    /// SQL reads it with no quotes.
    pub is_plain: bool,
    /// It was given in quotes, so its case is to be kept.
    was_quoted: bool,
}

impl NewName {
    /// There is none for an empty name, or for one that holds a quote, a brace or a control character.
    pub fn new(given: &str) -> Option<Self> {
        let given = given.trim();
        let mut quotes = [('"', '"'), ('`', '`'), ('[', ']')].into_iter();
        let unquoted = quotes.find_map(|(open, close)| given.strip_prefix(open)?.strip_suffix(close));
        let text = unquoted.unwrap_or(given);
        if text.is_empty() || text == "*" || text.contains(|it: char| it.is_control() || "\"'`[]{}\\".contains(it)) {
            return None;
        }
        let is_plain = is_plain(text) && (unquoted.is_none() || !text.contains(char::is_uppercase));
        Some(Self { text: text.into(), is_plain, was_quoted: unquoted.is_some() })
    }

    /// Whether it looks like `TABLE.COLUMN`.
    pub fn is_dotted(&self) -> bool {
        !self.was_quoted && self.text.contains('.')
    }

    /// The name as SQL. It keeps the quotes of the name that it `replaces`, where those change nothing.
    pub fn spelled(&self, dialect: Dialect, replaces: &str) -> String {
        let rules = dialect.rules();
        let unquoted = Name::unquoted(&self.text, rules);
        if !self.is_plain {
            // A keyword gets the case that it would have had with no quotes.
            let is_keyword = !self.was_quoted && is_word(&self.text);
            return quoted(&if is_keyword { unquoted.stored(rules) } else { self.text.as_str().into() }, rules);
        }
        match (replaces.chars().next(), replaces.chars().last()) {
            (Some(open @ ('"' | '`' | '[' | '\'')), Some(close))
                if Name::quoted(&self.text, rules).matches(&unquoted) =>
            {
                format!("{open}{}{close}", self.text)
            }
            _ => self.text.clone(),
        }
    }
}

/// A name that a schema or a query has given, as SQL.
pub(super) fn spelled(name: &Name, rules: &Rules) -> String {
    if is_plain(&name.text) && Name::unquoted(&name.text, rules).matches(name) {
        name.text.to_string()
    } else {
        quoted(&name.stored(rules), rules)
    }
}

fn is_word(text: &str) -> bool {
    text.starts_with(|first: char| first.is_alphabetic() || first == '_')
        && text.chars().all(|letter| letter.is_alphanumeric() || letter == '_')
}

fn is_plain(text: &str) -> bool {
    is_word(text) && !RESERVED.split(' ').any(|word| word.eq_ignore_ascii_case(text))
}

fn quoted(text: &str, rules: &Rules) -> String {
    let quote = if rules.double_quoted_strings { "`" } else { "\"" };
    format!("{quote}{}{quote}", text.replace(quote, &quote.repeat(2)))
}
