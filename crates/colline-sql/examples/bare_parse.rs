//! Parses the files that standard input lists with sqlparser alone. `checks/benchmark.py` measures colline against it.

use std::error::Error;

use sqlparser::dialect::dialect_from_str;
use sqlparser::parser::Parser;

fn main() -> Result<(), Box<dyn Error>> {
    let dialect = std::env::args().nth(1).and_then(dialect_from_str).ok_or("usage: bare_parse DIALECT < PATHS")?;
    for path in std::io::stdin().lines() {
        std::hint::black_box(Parser::parse_sql(&*dialect, &std::fs::read_to_string(path?)?)?);
    }
    Ok(())
}
