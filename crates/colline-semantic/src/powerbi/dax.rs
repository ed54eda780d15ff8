//! DAX. An expression is read for the columns, measures and tables that it names. Plain aggregates and arithmetic also
//! become SQL, so that they can be compared with other tools' metrics.

use colline_graph::Digest;

use super::Model;
use super::tmdl::take_name;
use crate::sql::{At, Piece, Sql, is_word_letter};

/// How deeply the brackets of an expression that becomes SQL may nest.
const MAX_DEPTH: usize = 50;

#[derive(Debug, PartialEq)]
enum Token {
    /// A function, a variable, a number or a table.
    Word(String),
    /// `[name]`, with the table before it.
    Field(Option<String>, String),
    Text(String),
    Sign(char),
}

fn tokens(mut rest: &str) -> Vec<Token> {
    let mut tokens = Vec::new();
    let mut follows_name = false;
    while let Some(first) = rest.chars().next() {
        let after_name = std::mem::take(&mut follows_name);
        if first.is_whitespace() {
            rest = rest.trim_start();
        } else if rest.starts_with("//") || rest.starts_with("--") {
            rest = rest.split_once('\n').map_or("", |(_, after)| after);
        } else if rest.starts_with("/*") {
            rest = rest.split_once("*/").map_or("", |(_, after)| after);
        } else if first == '"' {
            let (text, after) = rest[1..].split_once('"').unwrap_or((&rest[1..], ""));
            tokens.push(Token::Text(text.into()));
            rest = after;
        } else if first == '[' {
            let mut end = rest.find(']').unwrap_or(rest.len());
            while rest[end..].starts_with("]]") {
                end += 2 + rest[end + 2..].find(']').unwrap_or(rest.len() - end - 2);
            }
            let table = if after_name && let Some(Token::Word(table)) = tokens.pop() { Some(table) } else { None };
            tokens.push(Token::Field(table, rest[1..end].replace("]]", "]")));
            rest = rest.get(end + 1..).unwrap_or_default();
        } else if first == '\'' {
            let (name, after) = take_name(rest, "");
            tokens.push(Token::Word(name));
            (rest, follows_name) = (after, true);
        } else if is_word_letter(first) {
            let end = rest.find(|letter| !is_word_letter(letter) && letter != '.').unwrap_or(rest.len());
            tokens.push(Token::Word(rest[..end].into()));
            follows_name = !["return", "in", "not"].iter().any(|word| rest[..end].eq_ignore_ascii_case(word));
            rest = &rest[end..];
        } else {
            tokens.push(Token::Sign(first));
            rest = &rest[first.len_utf8()..];
        }
    }
    tokens
}

pub(super) struct Dax<'d> {
    model: &'d Model<'d>,
    /// The position of the table that the expression is in.
    table: Option<usize>,
    at: At,
    tokens: Vec<Token>,
    next: usize,
}

impl<'d> Dax<'d> {
    pub(super) fn new(text: &str, model: &'d Model<'d>, table: Option<usize>, at: At) -> Self {
        Self { model, table, at, tokens: tokens(text), next: 0 }
    }

    /// Its value, and the names in it that the model lacks.
    pub(super) fn value(mut self) -> (Sql, Vec<String>) {
        if let Some(sql) = self.arithmetic(0)
            && self.next == self.tokens.len()
        {
            return (sql, Vec::new());
        }
        let (pieces, unknown) = self.references();
        let digest = Sql::literal(&Digest::EMPTY.with_text(&format!("{:?}", self.tokens)).to_string());
        (Sql::call("DAX", [digest].into_iter().chain(pieces.into_iter().map(Sql::from))), unknown)
    }

    /// The fields and the tables that it names, and the names that the model lacks.
    pub(super) fn references(&self) -> (Vec<Piece>, Vec<String>) {
        let (mut pieces, mut unknown) = (Vec::new(), Vec::new());
        for (position, token) in self.tokens.iter().enumerate() {
            let piece = match token {
                Token::Field(table, name) => {
                    let found = self.field(table.as_deref(), name);
                    // An expression can make columns of its own, which it names in strings. `[Date].[Year]` is a level.
                    let is_own = table.is_none()
                        && (name.starts_with("Value")
                            || name == "Date"
                            || self.tokens[..position].last() == Some(&Token::Sign('.'))
                            || self
                                .tokens
                                .iter()
                                .any(|it| matches!(it, Token::Text(text) if text.eq_ignore_ascii_case(name))));
                    if found.is_none() && !is_own {
                        unknown.push(format!("{}[{name}]", table.as_deref().unwrap_or_default()));
                    }
                    found
                }
                Token::Word(name) if self.tokens.get(position + 1) != Some(&Token::Sign('(')) => {
                    self.model.table(name).map(|table| Piece::Rows(self.model.tables[table].id))
                }
                _ => None,
            };
            pieces.extend(piece.filter(|piece| !pieces.contains(piece)));
        }
        (pieces, unknown)
    }

    /// A name with no table is a measure, or a column of its own table or of one that the expression names.
    fn field(&self, table: Option<&str>, name: &str) -> Option<Piece> {
        let model = self.model;
        let named = self.tokens.iter().filter_map(|token| match token {
            Token::Word(table) | Token::Field(Some(table), _) => model.table(table),
            _ => None,
        });
        let has_it = |table: &usize| model.tables[*table].has_field(name);
        let owner = match table {
            Some(table) => model.table(table).filter(has_it).or_else(|| model.home_of_measure(name)),
            None => model.home_of_measure(name).or_else(|| self.table.into_iter().chain(named).find(has_it)),
        };
        Some(Piece::Field(model.tables[owner?].id, name.into(), self.at))
    }

    fn take(&mut self, sign: char) -> bool {
        let is_there = self.tokens.get(self.next) == Some(&Token::Sign(sign));
        self.next += usize::from(is_there);
        is_there
    }

    fn arithmetic(&mut self, depth: usize) -> Option<Sql> {
        let mut sql = self.operand(depth)?;
        while let Some(sign) = ['+', '-', '*', '/'].into_iter().find(|sign| self.take(*sign)) {
            sql.push(Piece::Ours(format!(" {sign} ").into()));
            sql.append(self.operand(depth)?);
        }
        Some(sql)
    }

    fn operand(&mut self, depth: usize) -> Option<Sql> {
        if depth > MAX_DEPTH {
            return None;
        }
        let (sql, length) = match self.tokens.get(self.next..)? {
            [Token::Field(table, name), ..] => (self.field(table.as_deref(), name)?.into(), 1),
            [Token::Word(number), ..]
                if number.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.')
                    && number.parse::<f64>().is_ok() =>
            {
                (Piece::Ours(number.clone().into()).into(), 1)
            }
            [Token::Word(function), Token::Sign('('), Token::Field(table, name), Token::Sign(')'), ..] => {
                let pattern = match function.to_uppercase().as_str() {
                    "SUM" => "SUM({})",
                    "AVERAGE" => "AVG({})",
                    "MIN" => "MIN({})",
                    "MAX" => "MAX({})",
                    "COUNT" | "COUNTA" => "COUNT({})",
                    // DISTINCTCOUNT counts a blank as one more value, which SQL does not.
                    "DISTINCTCOUNTNOBLANK" => "COUNT(DISTINCT {})",
                    _ => return None,
                };
                (Sql::fill(pattern, [self.field(table.as_deref(), name)?.into()]), 4)
            }
            [Token::Word(function), Token::Sign('('), Token::Word(table), Token::Sign(')'), ..]
                if function.eq_ignore_ascii_case("COUNTROWS") =>
            {
                let table = self.model.table(table)?;
                let rows = Piece::Rows(self.model.tables[table].id);
                (if self.table == Some(table) { "COUNT(*)".into() } else { Sql::call("COUNT", [rows.into()]) }, 4)
            }
            [Token::Word(function), Token::Sign('('), ..] if function.eq_ignore_ascii_case("DIVIDE") => {
                self.next += 2;
                let dividend = self.arithmetic(depth + 1)?;
                let divisor = if self.take(',') { self.arithmetic(depth + 1)? } else { return None };
                return if self.take(')') {
                    Some(Sql::fill("({} / NULLIF({}, 0))", [dividend, divisor]))
                } else {
                    None
                };
            }
            [Token::Sign('('), ..] => {
                self.next += 1;
                let inner = self.arithmetic(depth + 1)?;
                return if self.take(')') { Some(inner.bracketed()) } else { None };
            }
            _ => return None,
        };
        self.next += length;
        Some(sql)
    }
}
