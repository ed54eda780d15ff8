//! A seed's CSV file.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::Path;
use std::sync::Arc;

use colline_graph::{Digest, Digests};
use rustc_hash::FxHashMap;
use serde_json::Value as Json;

use crate::Options;
use crate::resource::{Code, Resource};
use crate::setting::Setting;

/// Enough for any header.
const HEADER_BYTES: u64 = 256 << 10;

const MAX_COLUMNS: usize = 10_000;

/// A larger seed is not read for its types or its values.
const MAX_READ_BYTES: u64 = 4 << 20;

fn records(text: &str, seed: &Resource) -> impl Iterator<Item = Vec<String>> {
    let delimiter = seed.setting("delimiter").as_str().and_then(|text| text.bytes().next()).unwrap_or(b',');
    let reader =
        csv::ReaderBuilder::new().delimiter(delimiter).has_headers(false).flexible(true).from_reader(text.as_bytes());
    reader.into_records().map_while(Result::ok).map(|record| record.iter().map(Into::into).collect())
}

/// What a seed's file holds, so that a change to it can be seen.
pub(crate) struct SeedData {
    /// Its columns are by their headings. One that is too large to parse has only a digest of its rows.
    pub digests: Digests,
    /// The portable name of the type that dbt infers for each of those columns, where that is sure.
    pub types: Vec<Option<&'static str>>,
}

/// Gives a seed its header and its data, or says why its columns are not known.
pub(crate) fn read(path: &Path, seed: &mut Resource, setting: &Setting) -> Result<(), String> {
    let header = header(path, seed, setting);
    seed.code = Code::Csv(path.into(), header.as_ref().ok().cloned());
    let rows = header.as_ref().ok().zip(Rows::read(path, seed, &setting.options));
    let data = match rows {
        Some((header, rows)) => Some(rows.data(header)),
        None => {
            file_digest(path).ok().map(|rows| SeedData { digests: Digests::new(rows, Vec::new()), types: Vec::new() })
        }
    };
    seed.seed_data = data.map(Arc::new);
    header.map(drop)
}

/// The ends of its lines do not count, since a checkout may change them.
fn file_digest(path: &Path) -> io::Result<Digest> {
    let mut digest = Digest::EMPTY;
    for line in BufReader::new(File::open(path)?).split(b'\n') {
        digest = digest.with_text(String::from_utf8_lossy(&line?).trim_end_matches('\r'));
    }
    Ok(digest)
}

fn header(path: &Path, seed: &Resource, setting: &Setting) -> Result<Vec<String>, String> {
    let text = setting
        .options
        .files
        .read(path, Some(HEADER_BYTES))
        .map_err(|cause| format!("the seed cannot be read: {cause}"))?;
    if text.starts_with("version https://git-lfs.") {
        return Err("the seed is a Git LFS pointer, so its columns are not known".into());
    }
    let mut names = records(&text, seed).next().ok_or("the seed is empty, so its columns are not known")?;
    if names.len() > MAX_COLUMNS {
        return Err(format!("the seed has more than {MAX_COLUMNS} columns, so they are not read"));
    }
    let dialect = &*setting.adapter.dialect;
    if !seed.setting("quote_columns").as_bool().unwrap_or(dialect != "snowflake") {
        let is_folded = matches!(dialect, "postgres" | "redshift");
        for name in &mut names {
            *name = if is_folded { name.trim().to_lowercase() } else { name.trim().into() };
        }
    }
    Ok(distinct_names(&names))
}

/// dbt names a blank heading by its place (`a` to `z`, then `aa`, `bb`), and numbers a repeated one from 2.
fn distinct_names(headings: &[String]) -> Vec<String> {
    let mut names = indexmap::IndexSet::new();
    let mut last_numbers = FxHashMap::default();
    for (position, heading) in headings.iter().enumerate() {
        let stem = match heading.trim() {
            "" => char::from(b'a' + (position % 26) as u8).to_string().repeat(position / 26 + 1),
            _ => heading.clone(),
        };
        let number = last_numbers.entry(stem.clone()).or_insert(1);
        let mut name = stem.clone();
        while !names.insert(name) {
            *number += 1;
            name = format!("{stem}_{number}");
        }
    }
    names.into_iter().collect()
}

/// All of a small seed's rows, less its header.
pub(crate) struct Rows(Vec<Vec<String>>);

impl Rows {
    /// `None` for a seed that is large, or that has no rows and so is filled in some other way.
    pub(crate) fn read(path: &Path, seed: &Resource, options: &Options) -> Option<Self> {
        path.metadata().ok().filter(|file| file.len() <= MAX_READ_BYTES)?;
        let rows: Vec<_> = records(&options.files.read(path, None).ok()?, seed).skip(1).collect();
        (!rows.is_empty()).then_some(Self(rows))
    }

    fn data(&self, header: &[String]) -> SeedData {
        let digest =
            |column| self.cells(column).fold(Digest::EMPTY, |digest, cell| digest.with_text(cell.unwrap_or_default()));
        let columns = header.iter().enumerate().map(|(column, name)| (name.as_str().into(), digest(column)));
        SeedData {
            digests: Digests::new(Digest::EMPTY.with_count(self.0.len()), columns.collect()),
            types: (0..header.len()).map(|column| self.sure_type(column)).collect(),
        }
    }

    fn cells(&self, column: usize) -> impl Iterator<Item = Option<&str>> {
        self.0
            .iter()
            .map(move |row| row.get(column).map(String::as_str).filter(|cell| !cell.is_empty() && *cell != "null"))
    }

    /// The portable name of the type that dbt gives the column.
    pub(crate) fn data_type(&self, column: usize) -> &'static str {
        let all = |test: fn(&str) -> bool| self.cells(column).flatten().all(test);
        match () {
            () if all(|cell| cell.parse::<i64>().is_ok()) => "integer",
            () if all(|cell| cell.parse::<f64>().is_ok_and(f64::is_finite)) => "float",
            () if all(|cell| cell.parse::<chrono::NaiveDate>().is_ok()) => "date",
            () if all(|cell| cell.replacen(' ', "T", 1).parse::<chrono::NaiveDateTime>().is_ok()) => "timestamp",
            () if all(|cell| cell.eq_ignore_ascii_case("true") || cell.eq_ignore_ascii_case("false")) => "boolean",
            () => "string",
        }
    }

    /// dbt reads more forms of numbers and times than we do, such as `$1,000`, so only a word makes a column surely text.
    fn sure_type(&self, column: usize) -> Option<&'static str> {
        let is_word = |cell: &str| {
            let is_value = ["true", "false", "null", "nan", "inf", "infinity"].contains(&&*cell.trim().to_lowercase());
            cell.starts_with(|first: char| first.is_ascii_alphabetic()) && !is_value
        };
        match self.data_type(column) {
            "string" if !self.cells(column).flatten().any(is_word) => None,
            data_type => Some(data_type),
        }
    }

    /// The column's distinct values, the commonest first.
    pub(crate) fn values(&self, column: usize) -> Vec<Json> {
        let mut counts: indexmap::IndexMap<Option<&str>, usize> = indexmap::IndexMap::new();
        self.cells(column).for_each(|cell| *counts.entry(cell).or_default() += 1);
        counts.sort_by(|_, a, _, b| b.cmp(a));
        let is_integer = self.data_type(column) == "integer";
        counts
            .into_keys()
            .map(|cell| if is_integer { cell.and_then(|cell| cell.parse::<i64>().ok()).into() } else { cell.into() })
            .collect()
    }
}
