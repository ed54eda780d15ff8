//! Runs the text files in `tests/cases`. `tests/cases/README.md` gives their format.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use colline::{Analyzer, Dialect, Lineage, MemoryCatalog};

use crate::support::describe_edges;

pub(crate) struct Case {
    pub title: String,
    pub dialect: Dialect,
    options: Vec<String>,
    pub sql: String,
    expected: String,
}

fn files() -> Vec<PathBuf> {
    let folder = std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases")).unwrap();
    let mut files: Vec<PathBuf> =
        folder.map(|entry| entry.unwrap().path()).filter(|path| path.extension().unwrap() == "txt").collect();
    files.sort();
    files
}

fn read(file: &Path) -> Vec<Case> {
    let text = format!("\n{}", std::fs::read_to_string(file).unwrap());
    let case = |block: &str| {
        let (head, rest) = block.split_once('\n').unwrap();
        let (dialect, title) = head.split_once(": ").unwrap();
        let (input, expected) = rest.split_once("\n----").unwrap_or((rest, ""));
        let options: Vec<String> = input.lines().map_while(|line| line.strip_prefix("# ")).map(Into::into).collect();
        let sql = input.lines().skip(options.len()).collect::<Vec<_>>().join("\n").trim_end().into();
        Case { title: title.into(), dialect: dialect.parse().unwrap(), options, sql, expected: expected.trim().into() }
    };
    text.split("\n== ").skip(1).map(case).collect()
}

pub(crate) fn all() -> Vec<Case> {
    files().iter().flat_map(|file| read(file)).collect()
}

impl Case {
    pub(crate) fn analyzer(&self) -> Analyzer {
        let (mut analyzer, mut catalog) = (Analyzer::new().dialect(self.dialect).threads(1), MemoryCatalog::default());
        for option in &self.options {
            match option.split_once(": ").unwrap() {
                ("tables", tables) => {
                    for (name, columns) in tables.split(')').filter_map(|table| table.trim().split_once('(')) {
                        catalog = catalog.with_table(name, columns.split(", "));
                    }
                }
                ("database", name) => analyzer = analyzer.default_database(name),
                ("schema", name) => analyzer = analyzer.default_schema(name),
                ("var", pair) => {
                    analyzer = pair.split_once('=').map(|(name, value)| analyzer.var(name, value)).unwrap()
                }
                ("hide", "temporary") => analyzer = analyzer.hide_temporary(true),
                ("show", _) => {}
                other => panic!("unknown option {other:?}"),
            }
        }
        analyzer.catalog(catalog)
    }

    fn shows(&self, part: &str) -> bool {
        self.options
            .iter()
            .filter_map(|option| option.strip_prefix("show: "))
            .any(|parts| parts.split(' ').any(|shown| shown == part))
    }

    fn describe(&self, lineage: &Lineage) -> String {
        let mut out = describe_edges(lineage);
        for edge in lineage.edges().iter().filter(|_| self.shows("operations")) {
            let (kind, expression) =
                (edge.transformation.as_ref().unwrap().as_str(), edge.expression.as_deref().unwrap_or("-"));
            writeln!(out, "{}.{} -> {}: {kind} {expression}", edge.source, edge.source_column, edge.target_column)
                .unwrap();
            for derivation in &edge.derivations {
                writeln!(
                    out,
                    "  {:?} {}",
                    derivation.relation_type(),
                    serde_json::to_string(&derivation.operations).unwrap().replace('"', "")
                )
                .unwrap();
            }
        }
        for edge in lineage.row_edges().iter().filter(|_| self.shows("conditions")) {
            edge.conditions
                .iter()
                .for_each(|condition| writeln!(out, "{}.{} in {condition}", edge.source, edge.source_column).unwrap());
        }
        for (edge, link) in lineage.field_edges().into_iter().filter(|_| self.shows("fields")) {
            let (source, target) = (link.source.after(&edge.source_column), link.target.after(&edge.target_column));
            writeln!(out, "{}.{source} -> {}.{target}", edge.source, edge.target).unwrap();
        }
        for edge in lineage.row_edges().iter().filter(|_| self.shows("fields")) {
            for field in &edge.fields {
                writeln!(out, "{}.{} -> rows of {}", edge.source, field.after(&edge.source_column), edge.target)
                    .unwrap();
            }
        }
        if self.shows("types") {
            // A case about types would be lost among its edges.
            out.clear();
            for column in lineage.nodes().iter().filter(|node| node.id == "o").flat_map(|node| &node.columns) {
                writeln!(out, "{}: {}", column.name, column.data_type.as_deref().unwrap_or("?")).unwrap();
            }
        }
        for node in lineage.nodes().iter().filter(|_| self.shows("nodes")) {
            let column = |column: &colline::Column| {
                [Some(&column.name), column.data_type.as_ref(), column.label.as_ref()]
                    .iter()
                    .flatten()
                    .map(|text| text.as_str())
                    .collect::<Vec<_>>()
                    .join(":")
            };
            let columns = node.columns.iter().map(column).collect::<Vec<_>>().join(", ");
            writeln!(
                out,
                "{}{} {}({columns})",
                if node.temporary { "temporary " } else { "" },
                node.kind.as_str(),
                node.id
            )
            .unwrap();
        }
        for job in lineage.jobs().iter().filter(|_| self.shows("jobs")) {
            let mentions: String =
                job.mentions.iter().map(|named| format!(", names {}.{}", named.table, named.column)).collect();
            writeln!(
                out,
                "job {} at line {}: [{}] -> [{}]{mentions}",
                job.name,
                job.line.unwrap(),
                job.inputs.join(" "),
                job.outputs.join(" ")
            )
            .unwrap();
        }
        for diagnostic in lineage.diagnostics() {
            writeln!(out, "! {}:{} {diagnostic}", diagnostic.line.unwrap(), diagnostic.column.unwrap()).unwrap();
        }
        out.trim().into()
    }
}

#[test]
fn every_case_gives_its_expected_lineage() {
    let (mut failures, is_filling) = (Vec::new(), std::env::var_os("FILL_CASES").is_some());
    for file in files() {
        let mut filled = Vec::new();
        for case in read(&file) {
            let found = case.describe(&case.analyzer().analyze_sql(&case.sql).unwrap());
            if found != case.expected || found.is_empty() {
                failures.push(format!(
                    "{}: {}\n{}\n-- expected\n{}\n-- found\n{found}\n",
                    file.display(),
                    case.title,
                    case.sql,
                    case.expected
                ));
            }
            let options: String = case.options.iter().map(|option| format!("# {option}\n")).collect();
            filled.push(format!("== {}: {}\n{options}{}\n----\n{found}\n", case.dialect, case.title, case.sql));
        }
        if is_filling {
            std::fs::write(&file, filled.join("\n")).unwrap();
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn a_diagnostic_has_the_range_of_the_text_at_fault() {
    let cases = [
        ("select a,\n t.missing from t", "t.missing"),
        ("select a from t where\n a = = 1", "="),
        ("select sum(a)\n over nowhere from t", "nowhere"),
        ("select a from t\n order by 3", "order by 3"),
        ("select a from t\n natural join u", "natural join u"),
        ("select a from t union\n select a, a + 1 from t", "a, a + 1"),
        ("insert into t\n select u.* from u", "u.*"),
        ("select * from\n mystery(1, 2) m", "mystery(1, 2)"),
        ("select * from\n identifier(name)", "identifier(name)"),
        ("select * from\n ${table}", "${table}"),
        ("select a from t\n {% other %} where a > 0", "{% other %}"),
        ("alter table t\n rename column absent to b", "absent"),
        ("select * replace (1 as\n absent) from t", "absent"),
        ("insert into t\n (* except (a)) select 1", "(* except (a))"),
    ];
    for (sql, at_fault) in cases {
        let analyzer = Analyzer::new().catalog(MemoryCatalog::default().with_table("t", ["a"]));
        let lineage = analyzer.analyze_sql(sql).unwrap();
        let [diagnostic] = lineage.diagnostics() else { panic!("{sql}: {:?}", lineage.diagnostics()) };
        assert_eq!((diagnostic.line, diagnostic.end_line), (Some(2), Some(2)), "{sql}");
        let columns = diagnostic.column.unwrap() as usize - 1..diagnostic.end_column.unwrap() as usize - 1;
        assert_eq!(&sql.lines().nth(1).unwrap()[columns], at_fault, "{sql}");
    }
}
