//! The blocks of a file: `MODEL (name a.b, kind FULL);` and the statements after it.

use std::sync::Arc;

use colline_graph::{Diagnostic, DiagnosticCode};

use crate::scan::{self, Kind};
use crate::traced::{Place, SourceFile, Traced};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum BlockKind {
    Model,
    Audit,
    Metric,
}

pub(super) struct Block {
    pub kind: BlockKind,
    pub place: Place,
    /// The comment before it.
    pub comment: Option<String>,
    pub properties: Properties,
    /// Up to the next block.
    pub body: Traced,
}

/// `name value` pairs, in which a name has any case.
#[derive(Clone, Default)]
pub(super) struct Properties(pub Vec<(String, Traced)>);

impl BlockKind {
    pub(super) fn named(word: &str) -> Option<Self> {
        let kinds = [("model", Self::Model), ("audit", Self::Audit), ("metric", Self::Metric)];
        kinds.into_iter().find(|(name, _)| word.eq_ignore_ascii_case(name)).map(|(_, kind)| kind)
    }
}

pub(super) fn blocks(file: &Arc<SourceFile>, diagnostics: &mut Vec<Diagnostic>) -> Vec<Block> {
    let whole = file.whole();
    let tokens: Vec<scan::Token> = scan::tokens(&file.text).collect();
    let starts_block = |position: &usize| {
        BlockKind::named(tokens[*position].text).is_some()
            && tokens.get(position + 1).is_some_and(|next| next.is("("))
            && (*position == 0 || tokens[position - 1].is(";"))
    };
    let starts: Vec<usize> = (0..tokens.len()).filter(starts_block).collect();
    let mut blocks = Vec::new();
    for (number, start) in starts.iter().enumerate() {
        let (word, open) = (&tokens[*start], &tokens[start + 1]);
        let end = starts.get(number + 1).map_or(file.text.len(), |next| tokens[*next].range.start);
        let place = file.at(word.range.start);
        let (Some(kind), Some(close)) =
            (BlockKind::named(word.text), scan::closing(&file.text[..end], open.range.start))
        else {
            let diagnostic = Diagnostic::of(DiagnosticCode::InvalidSource, word.text.to_uppercase());
            diagnostics.push(place.report(diagnostic.with_detail("its bracket does not close")));
            continue;
        };
        let comment = if number == 0 { leading_comment(&file.text) } else { None };
        let properties = Properties::of(&whole.slice(open.range.start..close));
        blocks.push(Block { kind, place, comment, properties, body: whole.slice(close..end) });
    }
    blocks
}

fn leading_comment(text: &str) -> Option<String> {
    let comments = scan::all_tokens(text).take_while(|token| token.kind == Kind::Comment);
    let bare =
        |token: scan::Token<'_>| token.text.trim_start_matches(['-', '/', '*']).trim_end_matches(['/', '*']).to_owned();
    let words: Vec<String> = comments.map(bare).collect();
    let joined = words.iter().flat_map(|text| text.split_whitespace()).collect::<Vec<_>>().join(" ");
    if joined.is_empty() { None } else { Some(joined) }
}

impl Properties {
    /// Those of a list, with or without its brackets. `name := value` and `name = value` are pairs too.
    pub(super) fn of(list: &Traced) -> Self {
        let pair = |item: Traced| {
            let name = scan::tokens(item.as_str()).next()?;
            let value = item.as_str()[name.range.end..].trim_start();
            let value = value.strip_prefix(":=").or(value.strip_prefix('=')).unwrap_or(value);
            Some((name.text.trim_matches(['"', '`', '\'']).to_owned(), item.part(value.trim())))
        };
        Self(items(list).into_iter().filter_map(pair).collect())
    }

    pub(super) fn get(&self, name: &str) -> Option<&Traced> {
        self.0.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value)
    }

    /// A value without its quotes.
    pub(super) fn text(&self, name: &str) -> Option<String> {
        self.get(name).map(|value| scan::unquoted(value).as_str().into())
    }

    /// The items of a value that is one or a list, each without its quotes.
    pub(super) fn texts(&self, name: &str) -> Vec<String> {
        self.get(name).map(items).unwrap_or_default().iter().map(|item| scan::unquoted(item).as_str().into()).collect()
    }
}

/// The items of a list, with or without its brackets.
pub(super) fn items(list: &Traced) -> Vec<Traced> {
    let list = list.trimmed();
    let is_array = list.as_str().get(..6).is_some_and(|start| start.eq_ignore_ascii_case("array["));
    scan::split(&scan::unbracketed(&if is_array { list.from(5) } else { list }), ",")
}

/// The name and the arguments of `name` or `name(a := 1)`.
pub(super) fn call(text: &Traced) -> (String, Properties) {
    let open = text.as_str().find('(').unwrap_or(text.len());
    (scan::unquoted(&text.slice(0..open)).as_str().to_lowercase(), Properties::of(&text.from(open)))
}
