//! The tokens of a part of a script, for finding a name whose place the tree does not keep.

use super::lexer::{Kind, Lexer, unquote};
use crate::name::Name;
use crate::rules::Rules;
use crate::span::Span;

pub(crate) struct Word {
    pub span: Span,
    /// What it means if it is read as a name. A string can be an alias.
    pub name: Option<Name>,
    pub is_string: bool,
}

impl Word {
    pub(crate) fn is(&self, name: &Name) -> bool {
        self.name.as_ref().is_some_and(|written| written.matches(name))
    }
}

pub(crate) fn words(script: &str, span: Span, rules: &'static Rules) -> Vec<Word> {
    let text = script.get(span.start as usize..span.end as usize).unwrap_or_default();
    let mut lexer = Lexer::new(text, rules);
    let mut words = Vec::new();
    loop {
        lexer.skip_trivia();
        let token = lexer.token(None);
        if token.kind == Kind::End || token.end == token.start {
            return words;
        }
        let written = text.get(token.start as usize..token.end as usize).unwrap_or_default();
        let name = match token.kind {
            Kind::Word => Some(Name::unquoted(written, rules)),
            Kind::Placeholder => Some(Name::exact(written)),
            Kind::QuotedName | Kind::String => {
                Some(Name::quoted(&unquote(written, rules).map(|(_, letter)| letter).collect::<String>(), rules))
            }
            _ => None,
        };
        let span = Span::new(span.start + token.start, span.start + token.end);
        words.push(Word { span, name, is_string: token.kind == Kind::String });
    }
}
