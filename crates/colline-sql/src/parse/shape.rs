//! The shape of a logged query: its text with no comments and no literals, in one spelling.
//!
//! A shape is still SQL, with the lineage of its query. A string becomes `'?'` and a number `?`, and a list of those
//! keeps one item. A literal stays only where it is a name: a position in GROUP BY, a JSON key, a file, or a pivot's column.

use std::ops::Range;

use super::keywords::is_reserved;
use super::lexer::{Kind, Lexer, NOTEBOOK_CELL, unquote};
use super::types::is_type_word;
use super::units::is_date_part;
use super::varying::{hole, varying_part, with_starred_runs};
use crate::Dialect;
use crate::rules::{Folding, Rules};

const VALUE: &str = "?";
const STRING: &str = "'?'";

/// How deeply SQL in strings is followed. A string that is deeper is masked.
const MAX_BODY_DEPTH: usize = 4;

/// A query's shape. It can be filled again and again, and keeps its memory.
#[derive(Default)]
pub struct Shape {
    /// Where a name seems to be made up for one run, as `tmp_48213` does, its varying part is a [`hole`].
    pub text: String,
    /// What was in each hole, each followed by a zero byte.
    pub holes: String,
}

impl Shape {
    /// Gives `false` if a quote or a comment never closes, as when the text was cut short.
    pub fn read(&mut self, sql: &str, dialect: Dialect, keeps_literals: bool) -> bool {
        self.text.clear();
        self.holes.clear();
        Shaper::new(sql, dialect.rules(), keeps_literals, 0, self).run()
    }
}

/// The shape with 0 for each number, for the few places where the grammar takes no parameter.
pub fn with_zeros(shape: &str, dialect: Dialect) -> String {
    let mut lexer = Lexer::new(shape, dialect.rules());
    let mut text = shape.to_owned();
    loop {
        lexer.skip_trivia();
        let token = lexer.token(None);
        let range = token.start as usize..token.end as usize;
        match token.kind {
            Kind::End => return text,
            Kind::Parameter if &shape[range.clone()] == VALUE => text.replace_range(range, "0"),
            _ => {}
        }
    }
}

/// What a pair of brackets holds.
#[derive(Clone, Copy, Default, PartialEq)]
enum Contents {
    #[default]
    Anything,
    /// The items of IN or of an array.
    List,
    /// One row of VALUES.
    Row,
    /// The size of a type.
    Size,
    /// The arguments of a function that reads files.
    Files,
    /// The text of SQL to run.
    Sql,
    /// The text of a table's name.
    Name,
}

/// A statement, or a pair of brackets in it.
#[derive(Default)]
struct Frame {
    contents: Contents,
    /// It is in a PIVOT, whose listed values name columns.
    is_in_pivot: bool,
    /// It is in GROUP BY or ORDER BY, where a number is a position.
    takes_positions: bool,
    /// It is among the rows of VALUES.
    is_in_values: bool,
    /// Where in the shape the item in hand starts, and where the one before it is.
    item_start: usize,
    previous_item: Range<usize>,
}

/// What the statement in hand has shown of itself so far.
#[derive(Default)]
struct Statement {
    verb: String,
    defines_routine: bool,
    /// Its strings may be made into SQL or into names, so they must not seem to be known.
    runs_code: bool,
}

struct Shaper<'s> {
    sql: &'s str,
    lexer: Lexer<'s>,
    rules: &'static Rules,
    keeps_literals: bool,
    /// How many strings it is inside.
    depth: usize,
    shape: &'s mut Shape,
    /// The name that each hole is in.
    varying_names: Vec<&'s str>,
    statement: Statement,
    frame: Frame,
    outer_frames: Vec<Frame>,
    /// The last two tokens, in lower case if they are words or symbols, and else empty.
    last: String,
    before_last: String,
    last_kind: Kind,
    /// Nothing stands between the token in hand and the last one.
    is_joined: bool,
    /// The word in hand, in lower case.
    word: String,
}

impl<'s> Shaper<'s> {
    fn new(sql: &'s str, rules: &'static Rules, keeps_literals: bool, depth: usize, shape: &'s mut Shape) -> Self {
        Self {
            sql,
            lexer: Lexer::new(sql, rules),
            rules,
            keeps_literals,
            depth,
            shape,
            varying_names: Vec::new(),
            statement: Statement::default(),
            frame: Frame::default(),
            outer_frames: Vec::new(),
            last: String::new(),
            before_last: String::new(),
            last_kind: Kind::End,
            is_joined: false,
            word: String::new(),
        }
    }

    fn run(mut self) -> bool {
        loop {
            let end_of_last = self.lexer.position;
            self.lexer.skip_trivia();
            if self.lexer.rest().starts_with(NOTEBOOK_CELL) {
                self.lexer.skip_line();
                continue;
            }
            self.is_joined = self.lexer.position == end_of_last;
            let token = self.lexer.token(None);
            let text = &self.sql[token.start as usize..token.end as usize];
            match token.kind {
                Kind::End => break,
                Kind::Unterminated => return false,
                Kind::Word => self.add_word(text),
                Kind::Symbol => self.add_symbol(text),
                Kind::QuotedName => self.add_name(text, Kind::QuotedName),
                Kind::String => self.add_string(text),
                Kind::Number => self.add_number(text),
                Kind::Parameter => self.add_parameter(text),
                Kind::Variable => self.add(&with_starred_runs(text), Kind::Variable),
                Kind::Placeholder | Kind::TemplateTag => self.add(text, token.kind),
            }
        }
        self.end_values();
        let length = self.shape.text.trim_end_matches([';', ' ']).len();
        self.shape.text.truncate(length);
        true
    }

    fn add(&mut self, text: &str, kind: Kind) {
        if self.needs_space(text, kind) {
            self.shape.text.push(' ');
        }
        self.shape.text.push_str(text);
        std::mem::swap(&mut self.last, &mut self.before_last);
        self.last.clear();
        match kind {
            Kind::Word => self.last.push_str(&self.word),
            Kind::Symbol => self.last.push_str(text),
            _ => {}
        }
        self.last_kind = kind;
    }

    fn needs_space(&self, next: &str, kind: Kind) -> bool {
        let last = self.last.as_str();
        let next = if kind == Kind::Symbol { next } else { "" };
        // The parser tells `a:b` from `a : b`, and `hits_*` from `hits_ *`.
        let minds_spaces = |symbol: &str| matches!(symbol, ":" | "%" | "@" | "!" | "#" | "{" | "}" | "$" | "&");
        let is_wildcard = next == "*" && self.rules.project_paths && self.last_kind == Kind::Word;
        match (self.last_kind, next) {
            (Kind::End, _) | (_, "," | ")" | "]" | ";") => false,
            // `?::` and `?|` are operators.
            (Kind::Parameter, _) => true,
            _ if self.is_joined && (minds_spaces(last) || minds_spaces(next) || is_wildcard) => false,
            (_, "." | "[" | "::") => false,
            (Kind::Word, "(") => is_reserved(last),
            _ => !matches!(last, "(" | "[" | "." | "::"),
        }
    }

    /// Whether the token in hand starts an item of a list of constants, or of a row of them.
    fn starts_listed_item(&self) -> bool {
        matches!(self.frame.contents, Contents::List | Contents::Row) && matches!(&*self.last, "(" | "[" | ",")
    }

    fn add_word(&mut self, text: &'s str) {
        self.word.clear();
        self.word.push_str(text);
        self.word.make_ascii_lowercase();
        if self.starts_listed_item()
            && matches!(&*self.word, "null" | "true" | "false" | "default")
            && !self.keeps_literals
        {
            return self.add(VALUE, Kind::Parameter);
        }
        self.note_word();
        if let Some(project) = self.dashed_project(text) {
            return self.add(project, Kind::Word);
        }
        self.add_name(text, Kind::Word);
    }

    /// BigQuery's `sales-2031` in `sales-2031.eu.orders`, whose number is no literal.
    fn dashed_project(&mut self, word: &str) -> Option<&'s str> {
        let rest = self.lexer.rest();
        if !self.rules.project_paths || !rest.starts_with('-') {
            return None;
        }
        let length = rest.find(|letter: char| !letter.is_ascii_alphanumeric() && letter != '-' && letter != '_')?;
        let after_dot = rest[length..].strip_prefix('.')?;
        if after_dot.starts_with(|letter: char| letter.is_ascii_digit()) || rest[..length].contains("--") {
            return None;
        }
        let start = self.lexer.position - word.len();
        self.lexer.position += length;
        Some(&self.sql[start..self.lexer.position])
    }

    fn note_word(&mut self) {
        if self.word != "row" {
            self.end_values();
        }
        if self.statement.verb.is_empty() {
            self.statement.verb.clone_from(&self.word);
        }
        match &*self.word {
            "select" | "with" if self.frame.contents != Contents::Anything => self.frame.contents = Contents::Anything,
            "by" => self.frame.takes_positions = self.last != "partition",
            "values" => {
                self.frame.is_in_values = true;
                self.frame.item_start = usize::MAX;
                self.frame.previous_item = 0..0;
            }
            "function" | "procedure" | "trigger" | "task" if self.statement.verb == "create" => {
                self.statement.defines_routine = true;
            }
            "call" | "exec" | "execute" => self.statement.runs_code = true,
            "select" | "from" | "where" | "having" | "qualify" | "limit" | "offset" | "fetch" | "rows" | "range"
            | "settings" | "returning" => self.frame.takes_positions = false,
            _ => {}
        }
    }

    fn add_name(&mut self, text: &'s str, kind: Kind) {
        // A key of a document, as in `payload:Device.Name`, keeps its case in every dialect.
        let is_in_document = self.rules.colon_paths && kind == Kind::Word && self.is_in_colon_path();
        let keeps_case = self.rules.folding == Folding::Exact || self.rules.tables_keep_case || is_in_document;
        let is_folded = kind == Kind::Word && (!keeps_case || (is_reserved(&self.word) && self.last != "."));
        let takes_holes = self.depth == 0 && !matches!(&*self.statement.verb, "use" | "set");
        self.add(text, kind);
        let start = self.shape.text.len() - text.len();
        if is_folded {
            self.shape.text[start..].make_ascii_lowercase();
        }
        if !takes_holes {
            return;
        }
        let Some((name, part)) = varying_part(text) else { return };
        let known = self.varying_names.iter().position(|other| other.eq_ignore_ascii_case(name));
        let Some(hole) = hole(known.unwrap_or(self.varying_names.len())) else { return };
        let part = start + part.start..start + part.end;
        if known.is_none() {
            self.varying_names.push(name);
            self.shape.holes.push_str(&self.shape.text[part.clone()]);
            self.shape.holes.push('\0');
        }
        self.shape.text.replace_range(part, hole.encode_utf8(&mut [0; 4]));
    }

    fn is_in_colon_path(&self) -> bool {
        let is_in_path = |letter: char| letter.is_alphanumeric() || "_.[]?\"".contains(letter);
        let before = if self.last == "." { self.shape.text.trim_end_matches(is_in_path) } else { &self.shape.text };
        before.ends_with(':') && !before.ends_with("::")
    }

    fn add_symbol(&mut self, symbol: &str) {
        match symbol {
            "(" | "[" => self.open(symbol),
            ")" | "]" => {
                self.end_values();
                if self.frame.contents == Contents::List {
                    self.end_item();
                }
                self.frame = self.outer_frames.pop().unwrap_or_default();
                self.add(symbol, Kind::Symbol);
            }
            "," if self.frame.contents == Contents::List || self.frame.is_in_values => {
                self.end_item();
                self.add(symbol, Kind::Symbol);
                self.frame.item_start = self.shape.text.len();
            }
            ";" => {
                self.end_values();
                self.add(symbol, Kind::Symbol);
                self.statement = Statement::default();
                self.frame = Frame::default();
                self.outer_frames.clear();
            }
            "-" if self.is_sign() => {}
            _ => self.add(symbol, Kind::Symbol),
        }
    }

    /// Whether the minus in hand is a part of the number after it.
    fn is_sign(&self) -> bool {
        let follows_operator = match self.last_kind {
            Kind::Symbol => !matches!(&*self.last, ")" | "]" | "}" | ":"),
            _ => matches!(&*self.last, "select" | "and" | "or" | "when" | "then" | "else" | "between"),
        };
        follows_operator && !self.keeps_literals && self.lexer.rest().starts_with(|next: char| next.is_ascii_digit())
    }

    fn open(&mut self, bracket: &str) {
        let last = self.last.as_str();
        let is_file_option = last == "=" && self.before_last == "uris";
        let contents = match (bracket, last) {
            ("[", _) if is_file_option || self.frame.contents == Contents::Files => Contents::Files,
            ("[", "array" | "(" | "," | "=" | "in") | ("(", "in") => Contents::List,
            ("[", _) => Contents::Anything,
            _ if self.frame.is_in_values => Contents::Row,
            (_, "(" | ",") if self.frame.contents == Contents::List => Contents::Row,
            (_, "decimal" | "numeric" | "number" | "varchar" | "nvarchar" | "varying" | "character") => Contents::Size,
            (_, "char" | "string" | "timestamp") if matches!(&*self.before_last, "as" | "::") => Contents::Size,
            (_, "unload" | "exec" | "execute") => Contents::Sql,
            (_, "identifier" | "table") => Contents::Name,
            (_, "s3" | "gcs" | "file" | "url") => Contents::Files,
            _ if last.starts_with("read_") => Contents::Files,
            _ => Contents::Anything,
        };
        let is_grouping = matches!(last, "by" | "rollup" | "cube" | "sets" | "(" | ",") && self.frame.takes_positions;
        let frame = Frame {
            contents,
            is_in_pivot: last == "pivot" || (last == "in" && self.frame.is_in_pivot),
            takes_positions: is_grouping || (last == "on" && self.before_last == "distinct"),
            ..Frame::default()
        };
        if self.frame.is_in_values && self.frame.item_start == usize::MAX {
            self.frame.item_start = self.shape.text.len();
        }
        self.add(bracket, Kind::Symbol);
        let frame = Frame { item_start: self.shape.text.len(), ..frame };
        self.outer_frames.push(std::mem::replace(&mut self.frame, frame));
    }

    /// Takes the item in hand out again if it repeats the one before it.
    fn end_item(&mut self) {
        let text = &mut self.shape.text;
        let Some(item) = text.get(self.frame.item_start..) else { return };
        if !item.is_empty() && item.trim_start() == text[self.frame.previous_item.clone()].trim_start() {
            text.truncate(self.frame.previous_item.end);
        } else {
            self.frame.previous_item = self.frame.item_start..text.len();
        }
    }

    fn end_values(&mut self) {
        if std::mem::take(&mut self.frame.is_in_values) {
            self.end_item();
        }
    }

    fn add_number(&mut self, text: &str) {
        let is_small = text.len() <= 4 && text.bytes().all(|byte| byte.is_ascii_digit());
        let is_whole_item = matches!(&*self.last, "by" | "," | "(")
            && !self.lexer.rest().trim_start().starts_with(['+', '*', '=', '<', '>', '%']);
        let is_in_path = self.is_joined && (self.last == "." || (is_small && matches!(&*self.last, ":" | "#")));
        let is_name = is_in_path
            || (self.frame.is_in_pivot && self.frame.contents == Contents::List)
            || (is_small && self.frame.takes_positions && is_whole_item)
            || (text.len() <= 8 && self.frame.contents == Contents::Size);
        if is_name || self.keeps_literals { self.add(text, Kind::Number) } else { self.add(VALUE, Kind::Parameter) }
    }

    /// `$1` stands for a literal, unless it is a routine's parameter or a column of a file.
    fn add_parameter(&mut self, text: &str) {
        let is_name = self.depth > 0 || self.statement.defines_routine || self.rules.stages || text.starts_with('@');
        if is_name || text == VALUE {
            self.add(text, Kind::Parameter);
        } else if self.follows_type() {
            self.add(STRING, Kind::String);
        } else {
            self.add(VALUE, Kind::Parameter);
        }
    }

    fn follows_type(&self) -> bool {
        self.last_kind == Kind::Word && (is_type_word(&self.last) || matches!(&*self.last, "interval" | "zone"))
    }

    fn add_string(&mut self, text: &str) {
        if self.starts_body() && self.depth < MAX_BODY_DEPTH {
            return self.add_body(text);
        }
        if self.keeps_literals || self.is_name_in_string(text) {
            self.add(text, Kind::String);
        } else if self.is_file(text) {
            self.add(&with_starred_runs(text), Kind::String);
        } else if self.starts_listed_item() || (self.statement.runs_code && !self.follows_type()) {
            self.add(VALUE, Kind::Parameter);
        } else {
            self.add(STRING, Kind::String);
        }
    }

    fn starts_body(&self) -> bool {
        match &*self.last {
            "immediate" | "execute" | "exec" | "sp_executesql" => true,
            "as" => self.statement.defines_routine,
            "(" => self.frame.contents == Contents::Sql,
            "language" => false,
            _ => self.statement.verb == "do",
        }
    }

    /// A string that holds SQL is given its own shape.
    fn add_body(&mut self, text: &str) {
        let sql: String = unquote(text, self.rules).map(|(_, letter)| letter).collect();
        let mut body = Shape::default();
        if !Shaper::new(&sql, self.rules, self.keeps_literals, self.depth + 1, &mut body).run() {
            return self.add(VALUE, Kind::Parameter);
        }
        let quoted = if self.rules.dollar_strings {
            format!("$body{0}$ {1} $body{0}$", self.depth, body.text)
        } else if self.rules.backslash_escapes {
            format!("'{} '", body.text.replace('\\', "\\\\").replace('\'', "\\'"))
        } else {
            format!("'{} '", body.text.replace('\'', "''"))
        };
        self.add(&quoted, Kind::String);
    }

    /// Whether a string names a key, a unit, a schema or the like, and so is a part of the query's meaning.
    fn is_name_in_string(&self, text: &str) -> bool {
        let inner = text.trim_matches(['\'', '"']);
        let is_path = |extra: &str| inner.chars().all(|it| it.is_alphanumeric() || it == '_' || extra.contains(it));
        let chooses_schema = matches!(&*self.statement.verb, "set" | "use")
            && ["search_path", "schema", "catalog", "use"].iter().any(|word| self.statement_so_far().contains(word));
        match &*self.last {
            _ if self.frame.is_in_pivot && self.frame.contents == Contents::List => true,
            _ if chooses_schema => true,
            "->" | "->>" | "#>" | "#>>" => self.rules.json_arrows && is_path("${},.[]"),
            "[" => self.frame.contents == Contents::Anything && is_path(""),
            "(" if self.frame.contents == Contents::Name => true,
            "(" | "," if inner.starts_with("$.") => is_path("$.[]*"),
            "(" => self.frame.contents == Contents::Anything && is_date_part(&inner.to_ascii_lowercase()),
            "as" => self.rules.mysql_forms || self.rules.transact,
            "language" => true,
            _ => false,
        }
    }

    /// The first words of the statement in hand.
    fn statement_so_far(&self) -> Vec<&str> {
        self.shape.text.rsplit(';').next().unwrap_or_default().split_whitespace().take(3).collect()
    }

    fn is_file(&self, text: &str) -> bool {
        let moves_files = matches!(&*self.statement.verb, "copy" | "unload" | "load" | "bulk");
        match &*self.last {
            "(" | "[" | "," if self.frame.contents == Contents::Files => self.last != "," || text.contains("://"),
            "from" | "join" if self.before_last != "distinct" && self.rules.quoted_files && text.contains('/') => true,
            "from" | "to" | "into" => text.starts_with("'@") || (moves_files && self.outer_frames.is_empty()),
            "location" | "infile" | "inpath" | "outfile" | "directory" => true,
            "=" => self.before_last == "uri" && self.statement.verb == "export",
            _ => false,
        }
    }
}
