//! The different shapes, defaults and users of the logs, and what each shape does. Each is worked out once.

use std::borrow::Cow;
use std::rc::Rc;

use colline_graph::Text;
use colline_sql::{Defaults, Dialect, QueryOutline, Settings, Shape, hole_number, with_zeros};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use unicode_normalization::UnicodeNormalization;

use crate::Keeping;
use crate::entry::{Entry, Outcome, Place};
use crate::fields::System;
use crate::record::{Record, hash_of};
use crate::session::names::{is_scratch_name, is_system_table};
use crate::unread::Cause;

pub(crate) struct Shapes {
    pub settings: Settings,
    keeping: Keeping,
    texts: IndexSet<Box<str>, FxBuildHasher>,
    /// If literals are kept, the first query of each shape.
    examples: FxHashMap<u32, String>,
    defaults: IndexSet<Defaults, FxBuildHasher>,
    /// By a hash of the dialect, the database and the schema that a row gives.
    defaults_of_rows: FxHashMap<u64, u32>,
    /// The first spelling of each database and schema, by what is left of it without its marks.
    spellings: FxHashMap<String, String>,
    /// The first row of each other spelling.
    pub respelled: Vec<Place>,
    /// The first is nobody.
    users: IndexSet<Text, FxBuildHasher>,
    /// By shape and defaults.
    outlines: FxHashMap<(u32, u32), Rc<Outlined>>,
    last_read: Shape,
}

/// A shape, under some defaults.
pub(crate) struct Outlined {
    pub shape: u32,
    pub defaults: u32,
    pub outline: QueryOutline,
    /// For each step, whether its table has a name that a tool gives its scratch tables.
    pub has_scratch_name: Vec<bool>,
    /// It reads only the engine's own tables.
    pub is_of_system: bool,
    /// It parses only with zeros for its numbers.
    needs_zeros: bool,
}

impl Shapes {
    pub(crate) fn new(settings: &Settings, keeping: Keeping) -> Self {
        Self {
            settings: settings.clone(),
            keeping,
            texts: IndexSet::default(),
            examples: FxHashMap::default(),
            defaults: IndexSet::default(),
            defaults_of_rows: FxHashMap::default(),
            spellings: FxHashMap::default(),
            respelled: Vec::new(),
            users: IndexSet::from_iter([Text::default()]),
            outlines: FxHashMap::default(),
            last_read: Shape::default(),
        }
    }

    pub(crate) fn count(&self) -> usize {
        self.texts.len()
    }

    pub(crate) fn record(&mut self, entry: &Entry) -> Result<Record, Cause> {
        let dialect = entry.system.dialect(self.settings.dialect);
        let query = entry.query.trim();
        let is_hashed = entry.outcome != Outcome::Succeeded && !query.is_empty();
        let mut record = Record {
            session: if entry.session.is_empty() { 0 } else { hash_of(&(dialect, &entry.session)) },
            file: entry.place.file,
            line: entry.place.line,
            row: entry.place.row,
            time: entry.time,
            sequence: entry.sequence,
            count: entry.count,
            outcome: entry.outcome,
            text_hash: if is_hashed { hash_of(&query) } else { 0 },
            shape: 0,
            defaults: self.defaults_of(entry, dialect),
            user: 0,
            has_schema: !entry.schema.is_empty(),
            holes: Box::default(),
        };
        if entry.outcome == Outcome::Failed {
            return Ok(record);
        }
        if query.is_empty() {
            return Err(Cause::NoText);
        }
        if entry.is_cut {
            return Err(Cause::Cut);
        }
        let mut shape = std::mem::take(&mut self.last_read);
        if !shape.read(query, dialect, false) {
            return Err(Cause::Unclosed);
        }
        // These log each statement that a procedure runs, so the call adds nothing.
        let logs_bodies = matches!(entry.system, System::Snowflake | System::BigQuery);
        if logs_bodies && shape.text.get(..5).is_some_and(|start| start.eq_ignore_ascii_case("call ")) {
            shape.text.clear();
        }
        let known = self.count();
        record.shape = self.shape_of(&shape.text);
        record.holes = shape.holes.as_str().into();
        if self.keeping.literals && self.count() > known && shape.read(query, dialect, true) {
            self.examples.insert(record.shape, shape.text.clone());
        }
        if self.keeping.users {
            record.user = self.users.insert_full(entry.user.as_ref().into()).0 as u32;
        }
        self.last_read = shape;
        Ok(record)
    }

    fn defaults_of(&mut self, entry: &Entry, dialect: Dialect) -> u32 {
        let key = hash_of(&(dialect, &entry.database, &entry.schema));
        *self.defaults_of_rows.entry(key).or_insert_with(|| {
            let [database, schema] =
                [&entry.database, &entry.schema].map(|name| Some(&**name).filter(|it| !it.is_empty()));
            for name in database.into_iter().chain(schema) {
                let plain = name.nfkc().filter(|letter| letter.is_alphanumeric() || "_-".contains(*letter)).collect();
                if self.spellings.entry(plain).or_insert_with(|| name.into()) != name {
                    self.respelled.push(entry.place);
                }
            }
            let defaults = Defaults::new(&Settings { dialect, ..self.settings.clone() }, database, schema);
            self.defaults.insert_full(defaults).0 as u32
        })
    }

    pub(crate) fn shape_of(&mut self, text: &str) -> u32 {
        self.texts.get_index_of(text).unwrap_or_else(|| self.texts.insert_full(text.into()).0) as u32
    }

    pub(crate) fn number_of_defaults(&mut self, defaults: &Defaults) -> u32 {
        self.defaults.insert_full(defaults.clone()).0 as u32
    }

    pub(crate) fn text(&self, shape: u32) -> &str {
        &self.texts[shape as usize]
    }

    pub(crate) fn defaults(&self, number: u32) -> &Defaults {
        &self.defaults[number as usize]
    }

    pub(crate) fn user(&self, number: u32) -> &Text {
        &self.users[number as usize]
    }

    /// The text to link, which still has its holes.
    pub(crate) fn sql(&self, outlined: &Outlined) -> Cow<'_, str> {
        let text = self.examples.get(&outlined.shape).map_or(self.text(outlined.shape), String::as_str);
        if outlined.needs_zeros {
            with_zeros(text, self.defaults(outlined.defaults).dialect()).into()
        } else {
            text.into()
        }
    }

    pub(crate) fn outlined(&mut self, shape: u32, defaults: u32) -> Rc<Outlined> {
        let outlined = self.outlines.entry((shape, defaults)).or_insert_with(|| {
            let text = &self.texts[shape as usize];
            let under = &self.defaults[defaults as usize];
            let mut outline = under.outline(text);
            let needs_zeros = outline.is_unreadable && text.contains('?');
            if needs_zeros {
                outline = under.outline(&with_zeros(text, under.dialect()));
            }
            let has_scratch_name = outline.steps.iter().map(|step| is_scratch_name(&step.stored_name)).collect();
            let is_of_system = !outline.steps.is_empty() && outline.steps.iter().all(is_system_table);
            Rc::new(Outlined { shape, defaults, outline, has_scratch_name, is_of_system, needs_zeros })
        });
        outlined.clone()
    }
}

/// A shape, or a name from one, with what `filling` gives for each hole by its number.
pub(crate) fn filled<'t, F: AsRef<str>>(text: &'t str, filling: impl Fn(usize) -> Option<F>) -> Cow<'t, str> {
    if text.is_ascii() {
        return text.into();
    }
    let mut whole = String::with_capacity(text.len() + 16);
    for letter in text.chars() {
        match hole_number(letter).and_then(&filling) {
            Some(part) => whole.push_str(part.as_ref()),
            None => whole.push(letter),
        }
    }
    whole.into()
}

/// The text with what one query had in its holes.
pub(crate) fn as_logged<'t>(text: &'t str, holes: &str) -> Cow<'t, str> {
    filled(text, |number| holes.split_terminator('\0').nth(number))
}
