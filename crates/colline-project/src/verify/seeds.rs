//! The CSV files that hold a project's tables. Nothing outside the project's folder is read.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use colline_graph::{Node, NodeKind, Text, last_part, marker};
use colline_verify::{Column, Table};

use crate::discover::own_files;
use crate::{Analysis, read_text};

/// A larger file is not read, and its table's rows are made up.
const MAX_BYTES: u64 = 64 << 20;

pub(super) struct Seeds<'a> {
    analysis: &'a Analysis,
    /// By their stems, in lower case.
    files: BTreeMap<String, Vec<PathBuf>>,
}

impl<'a> Seeds<'a> {
    pub(super) fn find(analysis: &'a Analysis) -> Self {
        let mut files: BTreeMap<String, Vec<PathBuf>> = BTreeMap::new();
        for path in analysis.folders.iter().flat_map(|folder| own_files(folder)) {
            let stem = path.file_stem().filter(|_| crate::discover::has_extension(&path, &["csv"]));
            if let Some(stem) = stem.map(|stem| stem.to_string_lossy().to_lowercase()) {
                files.entry(stem).or_default().push(path);
            }
        }
        files.values_mut().for_each(|paths| {
            paths.sort();
            paths.dedup();
        });
        Self { analysis, files }
    }

    /// A dbt seed's file, the file that a table is loaded from, or the one that is named after a source.
    fn file_of(&self, node: &Node) -> Option<&PathBuf> {
        let loads = self.analysis.lineage.edges().iter().filter(|edge| edge.target == node.id);
        let loaded = loads.map(|edge| {
            edge.files.first().filter(|_| edge.source == marker::FILE && edge.is_copy() && edge.files.len() == 1)
        });
        let mut loaded: Vec<_> = loaded.collect::<Option<_>>()?;
        loaded.dedup();
        let only = |stem: &str, suffix: &Path| {
            let paths: Vec<&PathBuf> =
                self.files.get(&stem.to_lowercase())?.iter().filter(|path| path.ends_with(suffix)).collect();
            <[_; 1]>::try_from(paths).ok().map(|[only]| only)
        };
        match loaded[..] {
            [file] => {
                let path = Path::new(file.name.trim_start_matches("./"));
                only(&path.file_stem()?.to_string_lossy(), path)
            }
            [] if node.kind == NodeKind::Source => {
                let qualified = node.id.rmatch_indices('.').nth(1).map_or(&*node.id, |(at, _)| &node.id[at + 1..]);
                node.dbt_name()
                    .into_iter()
                    .chain([qualified, last_part(&node.id)])
                    .find_map(|stem| only(stem, Path::new("")))
            }
            _ => None,
        }
    }

    pub(super) fn read(&self, id: &Text) -> Option<Table> {
        let node = self.analysis.lineage.node(id)?;
        let is_inside =
            |path: &&PathBuf| path.canonicalize().is_ok_and(|real| real.starts_with(&self.analysis.sources.root));
        let path = self
            .file_of(node)
            .filter(is_inside)
            .filter(|path| path.metadata().is_ok_and(|file| file.len() <= MAX_BYTES))?;
        let mut table = parse(&read_text(path).ok()?.replace("\r\n", "\n").replace('\r', "\n"))?;
        let known = [self.analysis.plans.listed_columns(id), node.columns.clone()].concat();
        // dbt has names for a seed's blank and repeated headings.
        if node.materialized.as_deref() == Some("seed") && node.columns.len() == table.columns.len() {
            table.columns.iter_mut().zip(&node.columns).for_each(|(own, listed)| own.name = listed.name.clone());
        }
        for column in &mut table.columns {
            let listed = known.iter().find(|own| own.name.eq_ignore_ascii_case(&column.name));
            *column = listed.map_or(column.clone(), |own| Column::declared(&own.name, own.data_type.as_deref()));
        }
        table.infer_types();
        // A file of the same name that lacks a column which is read is some other file.
        let has = |name: &Text| *name == marker::STAR || table.columns.iter().any(|own| own.name == *name);
        node.columns.iter().all(|column| has(&column.name)).then_some(table)
    }
}

/// The separator is whichever the header has most of.
fn parse(text: &str) -> Option<Table> {
    let text = text.strip_prefix("sep=").and_then(|rest| rest.split_once('\n')).map_or(text, |(_, rest)| rest);
    let header = text.lines().find(|line| !line.trim().is_empty())?;
    let separator = *b"|\t;,".iter().max_by_key(|mark| header.bytes().filter(|byte| byte == *mark).count())?;
    let reader = csv::ReaderBuilder::new()
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .trim(csv::Trim::All)
        .from_reader(text.as_bytes());
    let mut records =
        reader.into_records().map_while(Result::ok).filter(|record| record.iter().any(|cell| !cell.is_empty()));
    let columns: Vec<Column> = records.next()?.iter().map(|name| Column::declared(&name.into(), None)).collect();
    let cell = |text: &str| (!text.is_empty() && !text.eq_ignore_ascii_case("null")).then(|| text.to_owned());
    let rows = records.map(|record| (0..columns.len()).map(|at| cell(record.get(at)?)).collect()).collect();
    Some(Table { columns, rows })
}
