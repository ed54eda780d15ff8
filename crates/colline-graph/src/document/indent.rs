use std::io::{self, Write};

use serde_json::ser::Formatter;

/// Indents by two spaces, and keeps each array of scalars on one line.
#[derive(Default)]
pub(super) struct Indented {
    depth: usize,
    /// The separator owed before an array's next item. Its form depends on the item, which is not known yet.
    owed: Option<Separator>,
    /// Whether the container that was last written to has its items on lines of their own.
    has_lines: bool,
}

#[derive(PartialEq)]
enum Separator {
    First,
    Later,
}

impl Indented {
    fn new_line<W: ?Sized + Write>(&self, writer: &mut W, comma: bool) -> io::Result<()> {
        const BREAK: &[u8] = b",\n                                ";
        let width = (2 + 2 * self.depth).min(BREAK.len());
        writer.write_all(&BREAK[usize::from(!comma)..width])
    }

    fn before_scalar<W: ?Sized + Write>(&mut self, writer: &mut W) -> io::Result<()> {
        if self.owed.take() == Some(Separator::Later) { writer.write_all(b", ") } else { Ok(()) }
    }

    fn open<W: ?Sized + Write>(&mut self, writer: &mut W, bracket: &[u8]) -> io::Result<()> {
        if let Some(separator) = self.owed.take() {
            self.new_line(writer, separator == Separator::Later)?;
        }
        self.depth += 1;
        self.has_lines = false;
        writer.write_all(bracket)
    }

    fn close<W: ?Sized + Write>(&mut self, writer: &mut W, bracket: &[u8]) -> io::Result<()> {
        self.depth -= 1;
        if self.has_lines {
            self.new_line(writer, false)?;
        }
        self.has_lines = true;
        writer.write_all(bracket)
    }
}

macro_rules! scalars {
    ($($method:ident($($value:ident: $type:ty)?);)*) => {$(
        fn $method<W: ?Sized + Write>(&mut self, writer: &mut W $(, $value: $type)?) -> io::Result<()> {
            self.before_scalar(writer)?;
            serde_json::ser::CompactFormatter.$method(writer $(, $value)?)
        }
    )*};
}

impl Formatter for Indented {
    scalars! {
        begin_string();
        write_null();
        write_bool(value: bool);
        write_u32(value: u32);
        write_u64(value: u64);
        write_i64(value: i64);
        write_f64(value: f64);
    }

    fn begin_array<W: ?Sized + Write>(&mut self, writer: &mut W) -> io::Result<()> {
        self.open(writer, b"[")
    }

    fn end_array<W: ?Sized + Write>(&mut self, writer: &mut W) -> io::Result<()> {
        self.close(writer, b"]")
    }

    fn begin_array_value<W: ?Sized + Write>(&mut self, _: &mut W, first: bool) -> io::Result<()> {
        self.owed = Some(if first { Separator::First } else { Separator::Later });
        Ok(())
    }

    fn begin_object<W: ?Sized + Write>(&mut self, writer: &mut W) -> io::Result<()> {
        self.open(writer, b"{")
    }

    fn end_object<W: ?Sized + Write>(&mut self, writer: &mut W) -> io::Result<()> {
        self.close(writer, b"}")
    }

    fn begin_object_key<W: ?Sized + Write>(&mut self, writer: &mut W, first: bool) -> io::Result<()> {
        self.new_line(writer, !first)
    }

    fn begin_object_value<W: ?Sized + Write>(&mut self, writer: &mut W) -> io::Result<()> {
        writer.write_all(b": ")
    }

    fn end_object_value<W: ?Sized + Write>(&mut self, _: &mut W) -> io::Result<()> {
        self.has_lines = true;
        Ok(())
    }
}
