//! Rewrites a template's tags where minijinja differs from Jinja. It is the only user of minijinja's tokens.
//!
//! | Written | Run | So that |
//! |---|---|---|
//! | `set x = v`, `for x in v` | `(v)\|__own` | lists and dicts can be changed |
//! | `f(…)`, `p.f(…)` | `(f\|__callee('f', offset))(…)` | a missing macro has a name, and a place |
//! | `a % b` | `a\|__modulo(b)` | strings can be formatted |
//! | `a + timedelta(…)`, `(a - b).days` | `a\|__shift(b, …)` | dates can be added |
//! | `do v` | `do __drop(v)` | any expression will do |
//! | `if x:`, `+1` | `if x`, `1` | Python's colon and sign are allowed |

use std::borrow::Cow;
use std::ops::Range;

use minijinja::machinery::{Token, tokenize};

pub const CALLEE_FILTER: &str = "__callee";

/// minijinja compiles a chain of operators or of `elif`s by recursion, and does not bound it.
const MAX_CHAIN: usize = 5_000;

/// A template that is ready to compile. Its lines are those of the original.
pub struct Prepared<'t> {
    pub text: Cow<'t, str>,
    /// Pairs of offsets, here and in the original, after each edit.
    anchors: Vec<(usize, usize)>,
}

type Placed<'t> = (Token<'t>, Range<usize>);
type Edit = (Range<usize>, Cow<'static, str>);

impl<'t> Prepared<'t> {
    /// What does not tokenize is left as it is, for the compiler to report.
    pub fn new(original: &'t str) -> Self {
        // Jinja takes a no-break space for a space. As many plain ones keep the offsets.
        let is_odd_space = |letter: char| letter.is_whitespace() && !letter.is_ascii();
        if !original.is_ascii()
            && original.contains(is_odd_space)
            && tokenize(original, false, super::syntax()).any(|token| token.is_err())
        {
            let plain: String = original
                .chars()
                .map(|letter| if is_odd_space(letter) { " ".repeat(letter.len_utf8()) } else { letter.into() })
                .collect();
            let Prepared { text, anchors } = Prepared::new(&plain);
            return Self { text: text.into_owned().into(), anchors };
        }
        let (mut edits, mut tag, mut branches) = (Vec::new(), Vec::new(), 0);
        for (token, range) in tokens(original, false) {
            branches += usize::from(matches!(token, Token::Ident("elif")));
            match token {
                Token::BlockEnd | Token::VariableEnd if branches > MAX_CHAIN || longest_chain(&tag) > MAX_CHAIN => {
                    let text =
                        format!("{{{{ __refuse('a chain of operators or branches is limited to {MAX_CHAIN}') }}}}");
                    return Self { text: text.into(), anchors: vec![(0, range.start), (usize::MAX, range.start)] };
                }
                Token::TemplateData(_) | Token::BlockStart | Token::VariableStart => tag.clear(),
                Token::BlockEnd => edit_statement(&tag, &mut edits),
                Token::VariableEnd => edit_expression(&tag, &mut edits),
                _ => tag.push((token, range)),
            }
        }
        if edits.is_empty() {
            return Self { text: original.into(), anchors: Vec::new() };
        }
        edits.sort_by_key(|(range, _)| range.start);
        let (mut text, mut anchors, mut copied) = (String::with_capacity(original.len() * 2), Vec::new(), 0);
        for (range, replacement) in edits {
            text.extend([&original[copied..range.start.max(copied)], &replacement]);
            copied = range.end.max(copied);
            anchors.push((text.len(), copied));
        }
        text.push_str(&original[copied..]);
        Self { text: text.into(), anchors }
    }

    pub fn original_offset(&self, offset: usize) -> usize {
        let next = self.anchors.partition_point(|(here, _)| *here <= offset);
        let (here, there) = next.checked_sub(1).map_or((0, 0), |last| self.anchors[last]);
        (there + offset - here).min(self.anchors.get(next).map_or(usize::MAX, |(_, there)| *there))
    }
}

/// The names in `name(a, b=1)`, each with the text of its default.
pub fn parameters(header: &str) -> Vec<(&str, Option<&str>)> {
    let all: Vec<Placed> = tokens(header, true).collect();
    let inner = all.get(2..group_end(&all, 1).saturating_sub(1)).unwrap_or_default();
    let commas = outermost(inner).filter(|at| matches!(inner[*at].0, Token::Comma));
    let (mut found, mut start) = (Vec::new(), 0);
    for end in commas.chain([inner.len()]) {
        if let [(Token::Ident(name), _), rest @ ..] = &inner[start..end] {
            let default = rest.get(1).zip(rest.last()).map(|(first, last)| &header[first.1.start..last.1.end]);
            found.push((*name, default));
        }
        start = end + 1;
    }
    found
}

fn tokens(text: &str, is_expression: bool) -> impl Iterator<Item = Placed<'_>> {
    let spanned = tokenize(text, is_expression, super::syntax()).map_while(Result::ok);
    spanned.map(|(token, span)| (token, span.start_offset as usize..span.end_offset as usize))
}

fn is_word(placed: Option<&Placed>, words: &[&str]) -> bool {
    matches!(placed, Some((Token::Ident(word), _)) if words.contains(word))
}

fn nesting(token: &Token) -> isize {
    match token {
        Token::ParenOpen | Token::BracketOpen | Token::BraceOpen => 1,
        Token::ParenClose | Token::BracketClose | Token::BraceClose => -1,
        _ => 0,
    }
}

/// At least the depth of the tag's tree. The items of a list are side by side, so a comma starts a new count.
fn longest_chain(tag: &[Placed]) -> usize {
    // For each open bracket, the count when it opened and the highest since.
    let (mut open, mut count, mut longest) = (Vec::<(usize, usize)>::new(), 0, 0);
    for (token, _) in tag.iter().filter(|_| tag.len() > MAX_CHAIN) {
        count += 1;
        longest = longest.max(count);
        match (nesting(token), token, open.last_mut()) {
            (1, ..) => open.push((count, count)),
            (-1, ..) => count = open.pop().map_or(count, |(_, highest)| highest.max(count)),
            (_, Token::Comma, Some((start, highest))) => (*highest, count) = (count.max(*highest), *start),
            _ => {}
        }
    }
    longest
}

/// The positions of the tokens that no bracket encloses.
fn outermost(tag: &[Placed]) -> impl Iterator<Item = usize> {
    let mut depth = 0;
    (0..tag.len()).filter(move |at| {
        depth += nesting(&tag[*at].0);
        depth == 0
    })
}

/// The position after the token at `start`, or after the brackets that it opens.
fn group_end(tag: &[Placed], start: usize) -> usize {
    outermost(tag.get(start..).unwrap_or_default()).next().map_or(tag.len(), |last| start + last + 1)
}

fn edit_statement(mut tag: &[Placed], edits: &mut Vec<Edit>) {
    if let Some(((Token::Colon, colon), before)) = tag.split_last() {
        edits.push((colon.clone(), " ".into()));
        tag = before;
    }
    let Some(((Token::Ident(keyword), _), rest)) = tag.split_first() else { return };
    let (value, open, close) = match *keyword {
        "set" => {
            let assign = outermost(rest).find(|at| matches!(rest[*at].0, Token::Assign));
            let is_attribute = matches!(rest.get(1), Some((Token::Dot, _)));
            (assign.map_or(&[][..], |at| &rest[at + 1..]), "(", if is_attribute { ")|__own_within" } else { ")|__own" })
        }
        "for" => {
            let start = outermost(rest).find(|at| is_word(rest.get(*at), &["in"])).map_or(rest.len(), |at| at + 1);
            let end = outermost(rest).find(|at| *at > start && is_word(rest.get(*at), &["if", "recursive"]));
            (&rest[start..end.unwrap_or(rest.len())], "(", ")|__own")
        }
        "do" => (rest, " __drop(", ")"),
        // The first name is being defined, or must stay bare.
        "macro" | "call" | "filter" => return edit_expression(rest.get(1..).unwrap_or_default(), edits),
        _ => (&[][..], "", ""),
    };
    edits.extend(value.first().map(|(_, first)| (first.start..first.start, open.into())));
    edit_expression(rest, edits);
    edits.extend(value.last().map(|(_, last)| (last.end..last.end, close.into())));
}

fn edit_expression(tag: &[Placed], edits: &mut Vec<Edit>) {
    let (mut first_call, mut closers) = (None, Vec::new());
    for (at, (token, range)) in tag.iter().enumerate() {
        match token {
            Token::Ident(name) if starts_call(tag, at) => {
                // The tag's first call stands for those in its arguments, which run after it is looked up.
                let place = *first_call.get_or_insert(range.start);
                edits.push((range.clone(), format!("({name}|{CALLEE_FILTER}('{name}',{place}))").into()));
            }
            Token::Mod if may_format(tag, at) => {
                let end = tag[operand_end(tag, at + 1) - 1].1.end;
                edits.push((range.clone(), "|__modulo(".into()));
                closers.push((end..end, ")".into()));
            }
            Token::Plus if !follows_operand(tag, at) => edits.push((range.clone(), " ".into())),
            Token::Plus | Token::Minus if shifts_date(tag, at) => {
                let end = tag[operand_end(tag, at + 1) - 1].1.end;
                edits.push((range.clone(), format!("|__shift({},", matches!(token, Token::Minus)).into()));
                closers.push((end..end, ")".into()));
            }
            _ => {}
        }
    }
    edits.append(&mut closers);
}

const OPERATORS: [&str; 7] = ["and", "or", "not", "in", "is", "if", "else"];

fn follows_operand(tag: &[Placed], at: usize) -> bool {
    tag[..at].last().is_some_and(|before| match before.0 {
        Token::Ident(_) => !is_word(Some(before), &OPERATORS),
        Token::Str(_) | Token::String(_) | Token::Int(_) | Token::Int128(_) | Token::Float(_) => true,
        _ => nesting(&before.0) < 0,
    })
}

fn starts_call(tag: &[Placed], at: usize) -> bool {
    let is_called = matches!(
        &tag[at + 1..],
        [(Token::ParenOpen, _), ..] | [(Token::Dot, _), (Token::Ident(_), _), (Token::ParenOpen, _), ..]
    );
    if !is_called || is_word(tag.get(at), &OPERATORS) || is_word(tag.get(at), &["loop", "return", "self"]) {
        return false;
    }
    let before = |distance: usize| tag.get(at.checked_sub(distance)?);
    let is_in_test = (1..=3).any(|distance| is_word(before(distance), &["is"]))
        && matches!(before(1), Some((Token::Ident(_), _)))
        && !is_word(before(1), &["and", "or", "else"]);
    !is_in_test && !matches!(before(1), Some((Token::Dot | Token::Pipe, _)))
}

/// A filter binds tighter than `%`, so beside other arithmetic only a literal string is rewritten.
fn may_format(tag: &[Placed], at: usize) -> bool {
    let is_arithmetic =
        |(token, _): &Placed| matches!(token, Token::Mul | Token::Div | Token::FloorDiv | Token::Pow | Token::Minus);
    let follows_string = matches!(tag[..at].last(), Some((Token::Str(_) | Token::String(_), _)));
    at + 1 < tag.len() && (follows_string || !tag.iter().any(is_arithmetic))
}

fn shifts_date(tag: &[Placed], at: usize) -> bool {
    if !follows_operand(tag, at) || at + 1 == tag.len() {
        return false;
    }
    let end = operand_end(tag, at + 1);
    let is_measured = matches!(
        &tag[end..],
        [(Token::ParenClose, _), (Token::Dot, _), (Token::Ident("days" | "total_seconds"), _), ..]
    );
    is_measured || (at + 1..end).any(|at| is_word(tag.get(at), &["timedelta"]))
}

/// The position after the operand at `start`, with its attributes, subscripts, calls and filters.
fn operand_end(tag: &[Placed], start: usize) -> usize {
    let mut end = group_end(tag, start + usize::from(matches!(tag[start].0, Token::Minus)));
    loop {
        end = match tag.get(end) {
            Some((Token::Dot | Token::Pipe, _)) => (end + 2).min(tag.len()),
            Some((Token::ParenOpen | Token::BracketOpen, _)) => group_end(tag, end),
            _ => return end,
        };
    }
}
