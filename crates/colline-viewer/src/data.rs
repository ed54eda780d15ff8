//! The data: gzipped lines of JSON, so that a page parses only the tables that it shows. The lines are the header, the
//! ontology, the changes, each table and each job.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, BufWriter, Write};

use colline_graph::diff::Diff;
use colline_graph::query::{Index, ShortNames};
use colline_graph::{Clauses, Excerpt, Job, Lineage, Subject, Text, real_column_count};
use flate2::Compression;
use flate2::write::GzEncoder;
use serde::Serialize;
use serde_json::{Value as Json, json};

use crate::table::Tables;

/// What a page shows.
pub struct Content<'c> {
    pub lineage: &'c Lineage,
    pub title: &'c str,
    /// The page opens on their paths.
    pub subjects: &'c [Subject],
    /// The statements that write each table, by its id.
    pub excerpts: Option<&'c BTreeMap<Text, Vec<Excerpt>>>,
    /// As `colline ontology` prints it, or why it could not be derived.
    pub ontology: Option<Result<Json, String>>,
    /// What has changed since an older graph.
    pub diff: Option<&'c Diff>,
}

impl<'c> Content<'c> {
    pub fn new(lineage: &'c Lineage, title: &'c str) -> Self {
        Self { lineage, title, subjects: &[], excerpts: None, ontology: None, diff: None }
    }

    pub fn data(&self) -> io::Result<Vec<u8>> {
        let (index, names) = (Index::new(self.lineage), ShortNames::new(self.lineage));
        let tables = Tables::new(&index, self.subjects);
        let mut out = BufWriter::with_capacity(1 << 16, GzEncoder::new(Vec::new(), Compression::default()));
        write_line(&self.header(&tables, &index, &names), &mut out)?;
        write_line(&self.ontology.as_ref().and_then(|own| own.as_ref().ok()), &mut out)?;
        write_line(&self.diff.map(changes), &mut out)?;
        tables.lines().try_for_each(|table| write_line(&table, &mut out))?;
        for job in self.lineage.jobs() {
            write_line(&JobLine { clauses: Clauses::of(job, &names), sql: self.excerpts_of(job) }, &mut out)?;
        }
        out.into_inner()?.finish()
    }

    fn header(&self, tables: &Tables, index: &Index, names: &ShortNames) -> Json {
        let lineage = self.lineage;
        let jobs = |jobs: &[&Job]| jobs.iter().filter_map(|job| tables.job(job)).collect::<Vec<_>>();
        let outlines = tables.iter().map(|(id, table)| {
            let kind = table.node.map_or("file", |node| node.kind.as_str());
            let (writers, readers) = (jobs(index.writers(id)), jobs(index.readers(id)));
            json!([id, names.of(id), kind, table.listed, table.parents(), writers, readers])
        });
        let counts = |key| Some(self.ontology.as_ref()?.as_ref().ok()?[key].as_array()?.len());
        let has_ontology = ["entities", "measures", "terms"].into_iter().filter_map(counts).any(|count| count > 0);
        json!({
            "title": self.title,
            "dialect": lineage.metadata().and_then(|metadata| metadata.dialect.as_ref()),
            "subjects": self.subjects,
            "tables": outlines.collect::<Json>(),
            "jobs": lineage.jobs().iter().map(|job| json!([job.name, job.file, job.line])).collect::<Json>(),
            "columnCount": lineage.nodes().iter().map(real_column_count).sum::<usize>(),
            "edgeCount": lineage.edges().len(),
            "diagnostics": lineage.diagnostics().iter().map(|own| {
                json!({"category": own.category, "message": own.to_string(), "detail": own.detail, "job": own.job, "file": own.file, "line": own.line})
            }).collect::<Json>(),
            "diagnosticsOmitted": lineage.diagnostics_omitted(),
            "exposures": lineage.exposures(),
            "hasOntology": has_ontology,
            "ontologyError": self.ontology.as_ref().and_then(|own| own.as_ref().err()),
            "hasChanges": self.diff.is_some(),
            "isCut": tables.is_cut,
        })
    }

    /// A model's job has the SQL of its first build and of its later runs.
    fn excerpts_of(&self, job: &Job) -> BTreeMap<&'c Text, Vec<&'c Excerpt>> {
        let of_table = |table: &Text| {
            let (table, all) = self.excerpts?.get_key_value(table)?;
            let model = self.lineage.node(table).and_then(|node| node.dbt.as_ref());
            let is_own = |excerpt: &&Excerpt| match model {
                Some(model) if excerpt.script.as_ref() == Some(model) => true,
                _ => excerpt.script == job.file && Some(excerpt.line) == job.line,
            };
            Some((table, all.iter().filter(is_own).collect()))
        };
        job.outputs.iter().collect::<BTreeSet<_>>().into_iter().filter_map(of_table).collect()
    }
}

#[derive(Serialize)]
struct JobLine<'c> {
    #[serde(flatten)]
    clauses: Clauses,
    sql: BTreeMap<&'c Text, Vec<&'c Excerpt>>,
}

fn changes(diff: &Diff) -> Json {
    let findings = diff.findings.iter().map(|finding| {
        let (mut json, (words, kind)) = (json!(finding), finding.change.names());
        (json["kind"], json["words"]) = (kind.into(), words.into());
        json
    });
    json!({"findings": findings.collect::<Json>(), "notes": diff.notes})
}

fn write_line(value: &impl Serialize, out: &mut impl Write) -> io::Result<()> {
    serde_json::to_writer(&mut *out, value)?;
    out.write_all(b"\n")
}
