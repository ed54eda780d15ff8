//! Names, folded by the dialect's rules so that comparing them needs no dialect.

use std::borrow::Cow;

use colline_graph::Text;

use crate::rules::{Folding, Rules};

/// One part of a name, spelled as it is in a node's id.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Name {
    pub text: Text,
    pub case: Case,
    /// Equal in names that match, and seldom in others, so that searching a row seldom compares texts.
    fingerprint: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Case {
    Exact,
    /// Matches any case: it comes from a catalog, which does not say whether it was quoted.
    Loose,
    /// `"a"` where `a` means `"A"`. Ids spell `"A"` as `a`, so this must be told apart from it.
    QuotedLower,
}

impl Name {
    fn new(text: Text, case: Case) -> Self {
        Self { fingerprint: fingerprint(&text), text, case }
    }

    pub(crate) fn exact(text: impl Into<Text>) -> Self {
        Self::new(text.into(), Case::Exact)
    }

    /// A name that the engine makes up, such as FLATTEN's `value`, which users write in any case.
    pub(crate) fn loose(text: impl Into<Text>) -> Self {
        Self::new(text.into(), Case::Loose)
    }

    pub(crate) fn star() -> Self {
        Self::exact(colline_graph::marker::STAR)
    }

    pub(crate) fn is_star(&self) -> bool {
        self.text == colline_graph::marker::STAR
    }

    pub(crate) fn unquoted(text: &str, rules: &Rules) -> Self {
        let folded = if rules.folding == Folding::Exact { text.into() } else { lower(text) };
        Self { fingerprint: fingerprint(text), text: (*folded).into(), case: Case::Exact }
    }

    /// As `unquoted`, for ASCII text whose lower case is at hand.
    pub(crate) fn unquoted_ascii(text: &str, lower_case: &str, rules: &Rules) -> Self {
        let folded = if rules.folding == Folding::Exact { text } else { lower_case };
        Self { fingerprint: ascii_fingerprint(text), text: folded.into(), case: Case::Exact }
    }

    pub(crate) fn quoted(text: &str, rules: &Rules) -> Self {
        let has = |test: fn(char) -> bool| text.chars().any(test);
        match rules.folding {
            Folding::Ignored => Self::exact(&*lower(text)),
            Folding::Upper if !has(char::is_lowercase) => Self::exact(&*lower(text)),
            Folding::Upper if !has(char::is_uppercase) => Self::new(text.into(), Case::QuotedLower),
            Folding::Lenient => Self::loose(text),
            Folding::Upper | Folding::Lower | Folding::Exact => Self::exact(text),
        }
    }

    /// A name as a catalog or an option spells it.
    pub(crate) fn listed(text: &str, rules: &Rules) -> Self {
        match rules.folding {
            Folding::Lenient if !text.chars().any(char::is_lowercase) => Self::loose(&*lower(text)),
            _ => Self::loose(Self::quoted(text, rules).text),
        }
    }

    /// As the warehouse's own catalog would spell it.
    pub(crate) fn stored(&self, rules: &Rules) -> Text {
        let is_folded = self.case != Case::QuotedLower && !self.text.chars().any(char::is_uppercase);
        if rules.folding == Folding::Upper && is_folded { self.text.to_uppercase().into() } else { self.text.clone() }
    }

    #[inline(always)]
    pub(crate) fn matches(&self, other: &Self) -> bool {
        self.fingerprint == other.fingerprint && self.matches_text(other)
    }

    fn matches_text(&self, other: &Self) -> bool {
        let is_loose = self.case == Case::Loose || other.case == Case::Loose;
        if is_loose { same_ignoring_case(&self.text, &other.text) } else { self == other }
    }

    /// Names that match have the same fingerprint.
    pub(crate) fn fingerprint(&self) -> u32 {
        self.fingerprint
    }

    /// Whether it is this lower-case word, in any case.
    pub(crate) fn is(&self, word: &str) -> bool {
        self.text.eq_ignore_ascii_case(word)
    }

    /// Names that match have the same folded form.
    pub(crate) fn folded(&self) -> Cow<'_, str> {
        lower(&self.text)
    }
}

fn fingerprint(text: &str) -> u32 {
    if text.is_ascii() { ascii_fingerprint(text) } else { ascii_fingerprint(&lower(text)) }
}

/// A hash that ignores the case of ASCII letters.
fn ascii_fingerprint(text: &str) -> u32 {
    text.bytes().fold(0, |so_far: u32, byte| so_far.wrapping_mul(31).wrapping_add(u32::from(byte | 0x20)))
}

pub(crate) fn lower(text: &str) -> Cow<'_, str> {
    if text.bytes().any(|byte| byte.is_ascii_uppercase() || !byte.is_ascii()) {
        text.to_lowercase().into()
    } else {
        text.into()
    }
}

pub(crate) fn upper(text: &str) -> Text {
    // Most words are short, and so need no allocation.
    let mut buffer = [0; 32];
    if let Some(bytes) = buffer.get_mut(..text.len())
        && text.is_ascii()
    {
        bytes.copy_from_slice(text.as_bytes());
        bytes.make_ascii_uppercase();
        return std::str::from_utf8(bytes).unwrap_or_default().into();
    }
    text.to_uppercase().into()
}

fn same_ignoring_case(a: &str, b: &str) -> bool {
    a.eq_ignore_ascii_case(b) || (!a.is_ascii() && lower(a) == lower(b))
}

/// The parts joined by dots. Quotes stay only where two different names would otherwise be spelled alike.
pub(crate) fn dotted(parts: &[Name]) -> Text {
    let spell = |part: &Name| -> Text {
        if part.case == Case::QuotedLower || part.text.contains('.') {
            format!("\"{}\"", part.text).into()
        } else {
            part.text.clone()
        }
    };
    match parts {
        [only] => spell(only),
        _ => parts.iter().map(spell).collect::<Vec<_>>().join(".").into(),
    }
}

/// A name that a catalog spells so, as SQL that means it whatever it is.
pub fn quoted_name(stored: &str, dialect: crate::Dialect) -> String {
    let rules = dialect.rules();
    let name = if rules.folding == Folding::Lenient { Name::listed(stored, rules).text } else { stored.into() };
    if rules.double_quoted_strings {
        format!("`{}`", name.replace('`', "``"))
    } else {
        format!("\"{}\"", name.replace('"', "\"\""))
    }
}

/// The parts of a dotted name that is given as one text, in which a part may be quoted.
pub(crate) fn parse_dotted(text: &str, rules: &Rules, unquoted: fn(&str, &Rules) -> Name) -> Vec<Name> {
    let (mut parts, mut rest) = (Vec::new(), text.trim());
    loop {
        let quoted = [('"', '"'), ('`', '`'), ('[', ']')]
            .into_iter()
            .find_map(|(open, close)| rest.strip_prefix(open)?.split_once(close));
        let (part, after) = quoted.unwrap_or_else(|| rest.split_at(rest.find('.').unwrap_or(rest.len())));
        match quoted {
            _ if rules.tables_keep_case => parts.extend(part.split('.').map(Name::loose)),
            Some(_) => parts.push(Name::quoted(part, rules)),
            None => parts.push(unquoted(part, rules)),
        }
        match after.strip_prefix('.') {
            Some(next) => rest = next,
            None => return parts,
        }
    }
}
