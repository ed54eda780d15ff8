//! SQL that is put together from a user's text, our own, and references to fields and views.

use std::borrow::Cow;

use colline_yaml::Tree;

use crate::definitions::ViewId;

/// A place in one of a tool's files.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct At {
    /// The file's position among the tool's.
    pub file: usize,
    pub offset: usize,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Sql(pub Vec<Piece>);

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Piece {
    /// Text that we wrote.
    Ours(Cow<'static, str>),
    /// The user's text, as the file has it from this place on.
    Theirs(String, At),
    /// The user's text, which the file has in some other form at this place.
    Decoded(String, At),
    /// A text that is to be a string.
    Literal(String),
    /// A part of a table's name, which is to be quoted.
    Name(String, At),
    /// The alias of the view's source at this position.
    Source(usize),
    /// A column of that source, whose name is to be quoted.
    Column(usize, String, At),
    /// A field's value. One of the view's own is written out in its place.
    Field(ViewId, String, At),
    /// A value that stands for the rows of another view.
    Rows(ViewId),
    /// The name of a view or of a query, as a table.
    View(ViewId),
    /// A table that stands for one which no input defines.
    UnknownTable,
}

impl At {
    pub(crate) fn plus(self, bytes: usize) -> Self {
        Self { offset: self.offset + bytes, ..self }
    }

    /// Where a value of the same file starts.
    pub(crate) fn of(self, tree: &Tree) -> Self {
        Self { offset: tree.range.start, ..self }
    }
}

impl From<Piece> for Sql {
    fn from(piece: Piece) -> Self {
        Self(vec![piece])
    }
}

impl From<&'static str> for Sql {
    fn from(text: &'static str) -> Self {
        Piece::Ours(text.into()).into()
    }
}

impl Sql {
    pub(crate) fn null() -> Self {
        "NULL".into()
    }

    pub(crate) fn literal(text: &str) -> Self {
        Piece::Literal(text.into()).into()
    }

    pub(crate) fn field(view: ViewId, name: &str, at: At) -> Self {
        Piece::Field(view, name.into(), at).into()
    }

    /// The pattern, with the next of `values` in place of each `{}`.
    pub(crate) fn fill(pattern: &'static str, values: impl IntoIterator<Item = Self>) -> Self {
        let mut sql = Self::default();
        let mut values = values.into_iter();
        for text in pattern.split("{}") {
            sql.push(Piece::Ours(text.into()));
            if let Some(value) = values.next() {
                sql.append(value.bracketed());
            }
        }
        sql
    }

    /// A call. One of a name that SQL lacks stands for what a tool computes in its own way from those values.
    pub(crate) fn call(name: &str, arguments: impl IntoIterator<Item = Self>) -> Self {
        let mut sql = Self::from(Piece::Ours(format!("{name}(").into()));
        sql.append(Self::joined(", ", arguments.into_iter().map(Self::bracketed)));
        sql.push(Piece::Ours(")".into()));
        sql
    }

    pub(crate) fn all_of(conditions: Vec<Self>) -> Self {
        Self::joined(" AND ", conditions.into_iter().map(Self::bracketed))
    }

    /// The one value, or a choice of several that is only made when the tool runs.
    pub(crate) fn one_of(mut values: Vec<Self>) -> Self {
        match values.len() {
            0 => Self::null(),
            1 => values.remove(0),
            _ => Self::call("ONE_OF", values),
        }
    }

    /// The value for the rows that pass all the conditions, and NULL for the others.
    pub(crate) fn only_where(self, conditions: Vec<Self>) -> Self {
        if conditions.is_empty() {
            self
        } else {
            Self::fill("CASE WHEN {} THEN {} END", [Self::all_of(conditions), self])
        }
    }

    /// A table's dotted name.
    pub(crate) fn table<'p>(parts: impl IntoIterator<Item = &'p str>, at: At) -> Self {
        Self::joined(".", parts.into_iter().map(|part| Piece::Name(part.into(), at).into()))
    }

    pub(crate) fn joined(separator: &'static str, parts: impl IntoIterator<Item = Self>) -> Self {
        let mut sql = Self::default();
        for (position, part) in parts.into_iter().enumerate() {
            if position > 0 {
                sql.push(Piece::Ours(separator.into()));
            }
            sql.append(part);
        }
        sql
    }

    /// In brackets, unless it is one value as it stands. The user's text may end in a comment, so a line ends first.
    pub(crate) fn bracketed(mut self) -> Self {
        if !self.is_plain() {
            self.0.insert(0, Piece::Ours("(".into()));
            self.push(Piece::Ours("\n)".into()));
        }
        self
    }

    /// Whether it is surely one name or one constant.
    pub(crate) fn is_plain(&self) -> bool {
        let is_word = |word: &str| {
            word.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
                && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        };
        match &self.0[..] {
            [Piece::Column(..) | Piece::Field(..) | Piece::Literal(_) | Piece::Rows(_)] => true,
            [Piece::Ours(text)] => text.bytes().all(|byte| byte.is_ascii_alphanumeric()),
            [Piece::Source(_), Piece::Theirs(path, _)] => {
                path.strip_prefix('.').is_some_and(|path| path.split('.').all(is_word))
            }
            _ => false,
        }
    }

    pub(crate) fn push(&mut self, piece: Piece) {
        match (self.0.last_mut(), piece) {
            (_, Piece::Theirs(text, _)) if text.is_empty() => {}
            (Some(Piece::Theirs(last, start)), Piece::Theirs(text, at)) if start.plus(last.len()) == at => {
                last.push_str(&text);
            }
            (_, piece) => self.0.push(piece),
        }
    }

    pub(crate) fn append(&mut self, other: Self) {
        other.0.into_iter().for_each(|piece| self.push(piece));
    }

    /// The fields that it names.
    pub(crate) fn fields(&self) -> impl Iterator<Item = &Piece> {
        self.0.iter().filter(|piece| matches!(piece, Piece::Field(..)))
    }
}

/// A user's text, and where each part of it is.
#[derive(Clone)]
pub(crate) struct Code<'t> {
    pub text: &'t str,
    file: usize,
    /// From each of these offsets in the text, it runs in step with the file from the offset beside it.
    places: Vec<(usize, usize)>,
}

impl<'t> Code<'t> {
    /// A text that the file has as it is.
    pub(crate) fn new(text: &'t str, at: At) -> Self {
        Self { text, file: at.file, places: vec![(0, at.offset)] }
    }

    /// The text of a YAML value. `document` is that of the file at this position.
    pub(crate) fn of_yaml(value: &'t Tree, file: usize, document: &str) -> Self {
        Self { text: value.text().unwrap_or_default(), file, places: value.places_in(document) }
    }

    pub(crate) fn at(&self, offset: usize) -> At {
        let (in_text, in_file) = self.places[self.places.partition_point(|(start, _)| *start <= offset) - 1];
        At { file: self.file, offset: in_file + offset - in_text }
    }

    /// Adds a part of the text, in as many pieces as it takes to place it.
    pub(crate) fn copy(&self, mut start: usize, end: usize, sql: &mut Sql) {
        while start < end {
            let next = self.places.get(self.places.partition_point(|(from, _)| *from <= start));
            let stop = next.map_or(end, |(from, _)| end.min(*from));
            sql.push(Piece::Theirs(self.text[start..stop].into(), self.at(start)));
            start = stop;
        }
    }

    /// All of it, with what `meaning` gives in place of each word that stands alone and is outside strings.
    pub(crate) fn with_words(&self, mut meaning: impl FnMut(&str, At) -> Option<Sql>) -> Sql {
        let mut sql = Sql::default();
        let mut copied = 0;
        for (start, word) in words(self.text) {
            let end = start + word.len();
            let stands_alone =
                !self.text[..start].ends_with('.') && !self.text[end..].trim_start().starts_with(['(', '.']);
            if stands_alone && let Some(value) = meaning(word, self.at(start)) {
                self.copy(copied, start, &mut sql);
                sql.append(value.bracketed());
                copied = end;
            }
        }
        self.copy(copied, self.text.len(), &mut sql);
        sql
    }
}

pub(crate) fn is_word_letter(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

/// The words of some SQL that are outside its strings, each with its offset.
pub(crate) fn words(text: &str) -> Vec<(usize, &str)> {
    let mut found = Vec::new();
    let mut offset = 0;
    for (position, run) in text.split('\'').enumerate() {
        let mut rest = if position % 2 == 0 { run } else { "" };
        while let Some(start) = rest.find(is_word_letter) {
            let length = rest[start..].find(|letter| !is_word_letter(letter)).unwrap_or(rest.len() - start);
            found.push((offset + run.len() - rest.len() + start, &rest[start..start + length]));
            rest = &rest[start + length..];
        }
        offset += run.len() + 1;
    }
    found
}
