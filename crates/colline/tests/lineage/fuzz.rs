//! Damaged input gives diagnostics or an error, never a panic or a hang.

use colline::{Analyzer, Dialect, Lineage};
use proptest::prelude::*;
use proptest::sample::Index;

use crate::{cases, check, messages};

/// The engine turns a panic into a diagnostic, which here is a failure.
fn assert_survives(analyzer: &Analyzer, sql: &str) {
    if std::env::var_os("SHOW_INPUT").is_some() {
        std::io::Write::write_all(&mut std::io::stderr(), format!("{sql:?}\n").as_bytes()).unwrap();
    }
    let lineage = analyzer.analyze_sql(sql).unwrap();
    assert!(!messages(&lineage).iter().any(|message| message.contains("colline has a bug")), "{sql}");
    assert!(lineage.diagnostics().iter().all(|diagnostic| diagnostic.line.is_some() && diagnostic.column.is_some()));
}

#[test]
fn every_truncation_of_the_cases_survives() {
    for case in cases::all() {
        let analyzer = case.analyzer();
        let is_inside_word = |end: &usize| case.sql.as_bytes()[end - 1..].iter().take(2).all(u8::is_ascii_alphabetic);
        for end in (1..case.sql.len()).filter(|end| case.sql.is_char_boundary(*end) && !is_inside_word(end)) {
            assert_survives(&analyzer, &case.sql[..end]);
        }
    }
}

fn pieces(text: &str) -> Vec<&str> {
    text.split_inclusive(|letter: char| !letter.is_alphanumeric() && letter != '_').collect()
}

/// Each edit removes up to three pieces, and puts up to three of `donor`'s in their place.
fn mutated(text: &str, donor: &str, edits: &[(Index, usize, Index, usize)]) -> String {
    let (mut own, donor) = (pieces(text), pieces(donor));
    for (place, removed, source, added) in edits {
        let (place, source) = (place.index(own.len() + 1), source.index(donor.len()));
        own.splice(place..own.len().min(place + removed), donor.iter().skip(source).take(*added).copied());
    }
    own.concat()
}

fn edits() -> impl Strategy<Value = Vec<(Index, usize, Index, usize)>> {
    prop::collection::vec((any::<Index>(), 0..4_usize, any::<Index>(), 0..4_usize), 1..4)
}

#[test]
fn mutated_cases_survive_in_any_dialect() {
    let cases = cases::all();
    let odd = "é'\"`$$ \\ -- /* */ {{ ${ {% #> @@ :: .. 1e 0x ? U&' q'[ N' r\"\"\" \u{a0} 語 ; GO\n";
    check(
        4_000,
        (any::<Index>(), any::<Index>(), edits(), prop::option::weighted(0.3, prop::sample::select(Dialect::ALL))),
        |(case, donor, edits, dialect)| {
            let (case, donor) =
                (case.get(&cases), cases.get(donor.index(cases.len() * 5 / 4)).map_or(odd, |donor| &donor.sql));
            assert_survives(
                &case.analyzer().dialect(dialect.unwrap_or(case.dialect)).hide_temporary(true),
                &mutated(&case.sql, donor, &edits),
            );
        },
    );
}

#[test]
fn a_mutated_document_is_refused_or_is_a_sound_graph() {
    let document = include_str!("../fixtures/document-v1.json").replace("  ", "");
    check(1_500, edits(), |edits| {
        if let Ok(lineage) = Lineage::from_json(&mutated(&document, &document, &edits)) {
            assert_eq!(Lineage::from_json(&lineage.to_json()).unwrap(), lineage);
            let joined = lineage.clone().combine(lineage).without_temporary();
            assert!(
                joined.edges().iter().all(|edge| joined
                    .node(&edge.source)
                    .is_some_and(|node| node.column(&edge.source_column).is_some()))
            );
        }
    });
}

/// Inputs that once made a panic or a hang.
#[test]
fn past_finds_survive() {
    let finds = [
        (Dialect::TSql, "create view v as select a from t with check option"),
        (Dialect::Postgres, "\\copy (\nselect a from t) to stdout"),
    ];
    for (dialect, sql) in finds {
        assert_survives(&Analyzer::new().dialect(dialect), sql);
    }
}
