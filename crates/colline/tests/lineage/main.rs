//! Tests of the library through its public API. They are one program, so that they link once.

mod cases;
mod catalogs;
mod document;
mod folders;
mod fuzz;
mod limits;
mod properties;

use std::path::Path;

use colline::Lineage;

/// A new folder that holds these files.
fn folder_of<T: AsRef<[u8]>>(files: &[(&str, T)]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, content) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }
    folder
}

fn shop() -> Lineage {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples/shop");
    colline::Analyzer::new().dialect(colline::Dialect::Postgres).analyze_paths([folder]).unwrap()
}

fn messages(lineage: &Lineage) -> Vec<String> {
    lineage.diagnostics().iter().map(ToString::to_string).collect()
}

/// Runs a property on values from a fixed seed. `PROPTEST_CASES` asks for a longer run.
fn check<S: proptest::strategy::Strategy>(cases: u32, strategy: S, property: impl Fn(S::Value)) {
    use proptest::test_runner::{Config, RngSeed, TestRunner};
    let cases = std::env::var("PROPTEST_CASES").map_or(cases, |count| count.parse().unwrap());
    let config = Config { cases, rng_seed: RngSeed::Fixed(2031), failure_persistence: None, ..Config::default() };
    let outcome = TestRunner::new(config).run(&strategy, |value| {
        property(value);
        Ok(())
    });
    outcome.unwrap();
}
