//! The data: gzipped lines of JSON, so that a page parses only the tables that it shows. The lines are the header, the
//! ontology, the changes, each table and each job.

use std::collections::BTreeMap;
use std::io::{self, BufWriter, Write};

use colline_graph::diff::Diff;
use colline_graph::query::ShortNames;
use colline_graph::{Clauses, Diagnostic, Excerpt, Exposure, Job, Lineage, Resolver, Subject, Text, real_column_count};
use flate2::Compression;
use flate2::write::GzEncoder;
use serde::Serialize;
use serde_json::Value as Json;

use crate::changes::changes;
use crate::model::{self, Header, JobDetails, Ontology};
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
        let resolver = Resolver::new(self.lineage);
        let names = ShortNames::new(self.lineage);
        let tables = Tables::new(&resolver, self.subjects);
        let ontology = match &self.ontology {
            Some(Ok(printed)) => Some(Ontology::of(printed)?),
            _ => None,
        };
        let mut out = BufWriter::with_capacity(1 << 16, GzEncoder::new(Vec::new(), Compression::default()));
        write_line(&self.header(&tables, &names, ontology.as_ref()), &mut out)?;
        write_line(&ontology, &mut out)?;
        write_line(&self.diff.map(|diff| changes(diff, &resolver)), &mut out)?;
        tables.into_details().try_for_each(|table| write_line(&table, &mut out))?;
        let excerpts = self.excerpts_by_place();
        for job in self.lineage.jobs() {
            let Clauses { joins, filters, grouping, .. } = Clauses::of(job, &names);
            write_line(&JobDetails { joins, filters, grouping, sql: excerpts_of(job, &excerpts) }, &mut out)?;
        }
        out.into_inner()?.finish()
    }

    fn header(&self, tables: &Tables, names: &ShortNames, ontology: Option<&Ontology>) -> Header {
        let lineage = self.lineage;
        let text = |text: &Option<Text>| text.as_ref().map(Text::to_string);
        let subject =
            |subject: &Subject| model::Subject { table: subject.table.to_string(), column: text(&subject.column) };
        let job = |job: &Job| model::Job {
            name: job.name.to_string(),
            namespace: text(&job.namespace),
            file: text(&job.file),
            line: job.line,
            runs: crate::usage::runs_of(job),
        };
        let diagnostic = |diagnostic: &Diagnostic| model::Diagnostic {
            message: diagnostic.to_string(),
            detail: text(&diagnostic.detail),
            file: text(&diagnostic.file),
            line: diagnostic.line,
        };
        let exposure = |exposure: &Exposure| model::Exposure {
            name: exposure.name.to_string(),
            tables: exposure.tables.iter().map(Text::to_string).collect(),
            columns: (exposure.columns.chunk_by(|a, b| a.table == b.table))
                .map(|used| (used[0].table.to_string(), used.iter().map(|it| it.column.to_string()).collect()))
                .collect(),
        };
        let diagnostics = lineage.diagnostics();
        Header {
            title: self.title.into(),
            dialect: lineage.metadata().and_then(|metadata| text(&metadata.dialect)),
            subjects: self.subjects.iter().map(subject).collect(),
            tables: tables.outlines(names),
            jobs: lineage.jobs().iter().map(job).collect(),
            looks: tables.looks.all(),
            column_count: lineage.nodes().iter().map(real_column_count).sum(),
            edge_count: lineage.edges().len(),
            diagnostics: diagnostics.iter().map(diagnostic).collect(),
            general_diagnostics: (0..diagnostics.len()).filter(|at| diagnostics[*at].job.is_none()).collect(),
            diagnostics_omitted: lineage.diagnostics_omitted() as usize,
            exposures: lineage.exposures().iter().map(exposure).collect(),
            has_ontology: ontology.is_some_and(|ontology| !ontology.is_empty()),
            ontology_error: self.ontology.as_ref().and_then(|ontology| ontology.as_ref().err()).cloned(),
            has_changes: self.diff.is_some(),
            is_cut: tables.is_cut,
        }
    }

    /// Each table's excerpts, by the script and the line that they start at.
    fn excerpts_by_place(&self) -> ExcerptsByPlace<'c> {
        let mut by_place = ExcerptsByPlace::new();
        for (table, excerpts) in self.excerpts.into_iter().flatten() {
            let model = self.lineage.node(table).and_then(|node| node.dbt.as_ref());
            for excerpt in excerpts {
                // A model's job has the SQL of its first build and of its later runs, wherever those start.
                let is_models = model.is_some() && excerpt.script.as_ref() == model;
                let place = (!is_models).then(|| (excerpt.script.clone(), Some(excerpt.line)));
                by_place.entry((table.clone(), place)).or_default().push(excerpt);
            }
        }
        by_place
    }
}

type ExcerptsByPlace<'c> = BTreeMap<(Text, Option<(Option<Text>, Option<u32>)>), Vec<&'c Excerpt>>;

/// How many statements that start on one line a job shows. A script with no line breaks would else show all for each.
const MAX_EXCERPTS: usize = 8;

fn excerpts_of(job: &Job, by_place: &ExcerptsByPlace) -> Vec<model::Excerpt> {
    let mut shown = Vec::new();
    for table in &job.outputs {
        let places = [None, Some((job.file.clone(), job.line))].into_iter();
        let found = places.filter_map(|place| by_place.get(&(table.clone(), place))).flatten();
        shown.extend(found.take(MAX_EXCERPTS).map(|excerpt| model::Excerpt {
            table: table.to_string(),
            line: excerpt.line,
            text: excerpt.text.clone(),
            omitted: excerpt.omitted,
            columns: excerpt.columns.iter().map(|(name, lines)| (name.to_string(), lines.clone())).collect(),
            rows: excerpt.rows.clone(),
        }));
    }
    shown
}

fn write_line(value: &impl Serialize, out: &mut impl Write) -> io::Result<()> {
    serde_json::to_writer(&mut *out, value)?;
    out.write_all(b"\n")
}
