//! Random sessions, held to a model of what they copy and read, in any order and cut into any days.

use std::collections::{BTreeMap, BTreeSet};

use colline::{Analyzer, Lineage, MemoryCatalog};
use fastrand::Rng;

use crate::describe;
use crate::support::folder_of;

const HEADER: &str = "session_id,start_time,query\n";

/// A log, with what it must give.
#[derive(Default)]
struct Model {
    /// Each with its day.
    rows: Vec<(usize, String)>,
    edges: BTreeSet<(String, String)>,
    reads: BTreeMap<String, u64>,
}

impl Model {
    fn new(random: &mut Rng, sessions: usize) -> Self {
        let mut model = Self::default();
        (0..sessions).for_each(|session| model.add_session(random, session));
        model
    }

    /// Each table has one column, `x`. Sessions share the names of their temporary tables, or make them up.
    fn add_session(&mut self, random: &mut Rng, session: usize) {
        let day = 1 + session % 3;
        let names = ["a".to_owned(), "b".to_owned(), format!("tmp_{}", random.u32(..))];
        // The stored tables that each temporary table holds the values of.
        let mut held: BTreeMap<&String, BTreeSet<String>> = BTreeMap::new();
        for second in 0..random.usize(1..14) {
            let name = &names[random.usize(..3)];
            let other = &names[random.usize(..3)];
            let (source, origins) = match held.get(other) {
                Some(origins) if other != name && random.bool() => (other.clone(), origins.clone()),
                _ => {
                    let table = format!("s{}", random.u8(..4));
                    (table.clone(), BTreeSet::from([table]))
                }
            };
            let query = match (held.get_mut(name), random.u8(..6)) {
                (None, _) => {
                    held.insert(name, origins);
                    format!("create temp table {name} as select x from {source} where x > {}", random.i8(..))
                }
                (Some(known), 0 | 1) => {
                    known.extend(origins);
                    format!("insert into {name} select x from {source}")
                }
                (Some(_), 2) => {
                    held.remove(name);
                    format!("drop table {name}")
                }
                (Some(known), _) => {
                    let target = format!("t{}", random.u8(..6));
                    self.edges.extend(known.iter().map(|origin| (origin.clone(), target.clone())));
                    format!("insert into {target} (x) select x from {name}")
                }
            };
            if query.contains(" from s") {
                *self.reads.entry(source).or_default() += 1;
            }
            self.rows.push((day, format!("{session},2031-01-0{day} 10:00:{second:02},{query}\n")));
        }
    }

    fn log(&self, days: &[usize]) -> String {
        HEADER.to_owned()
            + &self.rows.iter().filter(|(day, _)| days.contains(day)).map(|(_, row)| &**row).collect::<String>()
    }

    fn assert_fits(&self, lineage: &Lineage) {
        let edges = lineage.edges().iter().map(|edge| (edge.source.to_string(), edge.target.to_string()));
        assert_eq!(edges.collect::<BTreeSet<_>>(), self.edges, "{}", self.log(&[1, 2, 3]));
        let read = colline::usage(lineage).columns.into_iter().filter(|used| used.reads > 0);
        assert_eq!(
            read.map(|used| (used.subject.table.to_string(), used.reads)).collect::<BTreeMap<_, _>>(),
            self.reads
        );
        assert_eq!(lineage.diagnostics(), []);
    }
}

fn read(files: &[(&str, String)]) -> Lineage {
    let folder = folder_of(files);
    let catalog =
        (0..4).fold(MemoryCatalog::default(), |catalog, table| catalog.with_table(&format!("s{table}"), ["x"]));
    let paths = files.iter().map(|(name, _)| folder.path().join(name));
    Analyzer::new().threads(1).catalog(catalog).analyze_paths(paths).unwrap()
}

#[test]
fn temporary_tables_are_followed_within_a_session_in_any_order_of_rows() {
    for seed in 0..40 {
        let mut random = Rng::with_seed(seed);
        let mut model = Model::new(&mut random, 3);
        let in_order = read(&[("log.csv", model.log(&[1, 2, 3]))]);
        model.assert_fits(&in_order);
        random.shuffle(&mut model.rows);
        assert_eq!(describe(&read(&[("log.csv", model.log(&[1, 2, 3]))])), describe(&in_order));
    }
}

#[test]
fn the_documents_of_days_combine_to_the_result_of_one_file() {
    let jobs = |lineage: &Lineage| -> Vec<_> {
        let facts = |job: &colline::Job| {
            (job.name.clone(), job.executions, job.last_executed.clone(), job.inputs.clone(), job.outputs.clone())
        };
        lineage.jobs().iter().map(facts).collect()
    };
    for seed in 0..8 {
        let model = Model::new(&mut Rng::with_seed(seed), 12);
        let whole = read(&[("log.csv", model.log(&[1, 2, 3]))]);
        let [first, second, third] = [1, 2, 3].map(|day| read(&[("log.csv", model.log(&[day]))]).to_json());
        let so_far = read(&[("1.json", first.clone()), ("2.csv", model.log(&[2]))]).to_json();
        for combined in [
            read(&[("3.json", first), ("2.json", second), ("1.json", third)]),
            read(&[("so_far.json", so_far), ("3.csv", model.log(&[3]))]),
        ] {
            model.assert_fits(&combined);
            assert_eq!(describe(&combined), describe(&whole));
            assert_eq!(jobs(&combined), jobs(&whole));
        }
    }
}

#[test]
fn a_long_session_that_loops_goes_through_the_temporary_file_and_stays_small() {
    let mut log = format!("{HEADER}1,,create temp table so_far (x int)\n");
    for round in 0..1_500 {
        log += &format!("1,,create temp table tmp_{round} as select x from s{} where x = {round}\n", round % 2);
        log += &format!("1,,insert into so_far select x from tmp_{round}\n1,,drop table tmp_{round}\n");
    }
    log += "1,,insert into t (x) select x from so_far\n";
    let lineage = read(&[("log.csv", log)]);
    let text = describe(&lineage);
    assert!(text.starts_with("t.x <- s0.x, s1.x\n") && text.contains("reads of s0: x 750\n"), "{text}");
    assert!(lineage.jobs().len() <= 5 && lineage.diagnostics().is_empty(), "{text}");
}
