//! A log as rows: how it is laid out, and reading it a row at a time.

mod delimited;
mod json;

use std::io::{self, Read};

use crate::fields::{Row, System};

/// How much of a file is looked at to tell whether it is a log.
pub const START_BYTES: usize = 4 << 20;

/// Makes text of bytes that are not UTF-8.
pub type Decode = fn(Vec<u8>) -> String;

/// Takes each row with the line that it starts on. A damaged row is `None`.
pub(crate) type Visit<'v> = dyn FnMut(u32, Option<&Row>) -> io::Result<()> + 'v;

/// How one log is to be read.
pub struct Layout {
    pub(crate) system: System,
    form: Form,
}

enum Form {
    Delimited(delimited::Header),
    /// Objects, in an array or one after another.
    Json {
        is_one_a_line: bool,
    },
}

impl Layout {
    /// The layout of the file that starts with this text, if it is a log.
    pub fn of(start: &str) -> Option<Self> {
        match start.trim_start().chars().next()? {
            '{' => json::layout(start),
            '[' => json::layout(start).or_else(|| delimited::layout(start)),
            // The first line of a log that was cut into parts can be the end of a row.
            _ => delimited::layout(start).or_else(|| json::layout(&start[start.find("\n{")?..])),
        }
    }

    pub(crate) fn for_each_row(&self, bytes: impl Read, decode: Decode, visit: &mut Visit) -> io::Result<()> {
        match &self.form {
            Form::Delimited(header) => delimited::for_each_row(header, bytes, decode, visit),
            Form::Json { is_one_a_line } => json::for_each_row(*is_one_a_line, bytes, decode, visit),
        }
    }

    /// Whether a backslash and a letter stand for a line break or a tab in the text of a query.
    pub(crate) fn escapes_text(&self) -> bool {
        let is_tabbed = matches!(&self.form, Form::Delimited(header) if header.separator == b'\t');
        self.system == System::ClickHouse && is_tabbed
    }
}
