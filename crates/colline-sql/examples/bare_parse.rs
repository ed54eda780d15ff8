//! Parses the files that standard input lists with sqlparser alone, and prints how many had no error.
//! The benchmarks measure colline against it.

use std::error::Error;
use std::io::Write;

use sqlparser::dialect::dialect_from_str;
use sqlparser::parser::Parser;

fn main() -> Result<(), Box<dyn Error>> {
    let dialect = std::env::args().nth(1).and_then(dialect_from_str).ok_or("usage: bare_parse DIALECT < PATHS")?;
    let mut parsed = 0;
    for path in std::io::stdin().lines() {
        parsed += usize::from(Parser::parse_sql(&*dialect, &std::fs::read_to_string(path?)?).is_ok());
    }
    Ok(writeln!(std::io::stdout(), "{parsed}")?)
}
