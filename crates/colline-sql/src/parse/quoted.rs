//! SQL in a string that is a part of its statement, as the query of `crosstab('SELECT …')` is.

use colline_graph::DiagnosticCode;

use super::lexer::{Kind, Lexer, unquote};
use super::reader::{Context, Parsed, Reader};
use super::source::Source;
use crate::problem::Offset;

impl Reader<'_> {
    /// Moves past a string, and reads all of its text with `read`. The tables that it names are the statement's own.
    pub(super) fn inside_string<T>(&mut self, read: impl FnOnce(&mut Reader) -> Parsed<T>) -> Parsed<T> {
        if self.kind() != Kind::String {
            return Err(self.expected("a string"));
        }
        let (text, anchors) = self.context.string_with_anchors(self.index());
        let value = self.inside_text(&Source::new(text, anchors), read);
        self.advance(1);
        value
    }

    /// Reads all of a text that the statement holds in some other form.
    pub(super) fn inside_text<T>(&self, source: &Source, read: impl FnOnce(&mut Reader) -> Parsed<T>) -> Parsed<T> {
        let mut lexer = Lexer::new(&source.text, self.rules);
        let mut tokens = Vec::new();
        while tokens.last().is_none_or(|last: &super::lexer::Token| last.kind != Kind::End) {
            if tokens.len() > crate::limits::MAX_STATEMENT_TOKENS {
                return Err(self.problem(DiagnosticCode::LimitExceeded, "the SQL in this string has too many tokens"));
            }
            lexer.skip_trivia();
            tokens.push(lexer.token(None));
        }
        let context = Context::new(source, self.rules, tokens, self.context.variables.clone());
        context.state.swap(&self.context.state);
        let mut inner = context.reader();
        let outer_selects = std::mem::take(&mut inner.state().selects);
        let mut value = inner.nested(read);
        inner.eat(";");
        if value.is_ok() && !inner.at_end() {
            value = Err(inner.expected("the end of the string"));
        }
        inner.state().selects = outer_selects;
        context.state.swap(&self.context.state);
        value
    }
}

impl Context<'_> {
    /// The text of the string token at `index`, and the anchors that place that text in the script.
    pub(super) fn string_with_anchors(&self, index: usize) -> (String, Vec<(u32, Offset)>) {
        let mut text = String::new();
        let mut anchors: Vec<(u32, Offset)> = Vec::new();
        for (inside, letter) in unquote(self.text(index), self.rules) {
            let length = text.len() as u32;
            let offset = self.source.script_offset(self.token(index).start + inside as u32);
            if anchors.last().is_none_or(|(in_text, in_script)| in_script + (length - in_text) != offset) {
                anchors.push((length, offset));
            }
            text.push(letter);
        }
        (text, anchors)
    }
}
