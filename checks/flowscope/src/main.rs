//! Analyses each PostgreSQL file that standard input lists with flowscope-core, and prints how many had no error.

use flowscope_core::{AnalyzeRequest, Dialect, analyze};

fn main() -> std::io::Result<()> {
    let mut analysed = 0;
    for path in std::io::stdin().lines() {
        let request = AnalyzeRequest {
            sql: std::fs::read_to_string(path?)?,
            files: None,
            dialect: Dialect::Postgres,
            source_name: None,
            options: None,
            schema: None,
        };
        analysed += usize::from(!analyze(&request).summary.has_errors);
    }
    println!("{analysed}");
    Ok(())
}
