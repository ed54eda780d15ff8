//! A CSV of `information_schema.columns`, as a client or a spreadsheet saves it.

use colline_graph::{Column, Text, name_parts};
use colline_sql::CatalogTable;
use csv::{ReaderBuilder, StringRecord, StringRecordsIntoIter, Trim};
use indexmap::IndexMap;

/// How many rows of titles and notes may come before the header.
const MAX_ROWS_BEFORE_HEADER: usize = 50;

/// Each with its ordinal position, or 0 where the file gives none.
type Columns = Vec<(u64, Column)>;

/// The position of each field that we read.
struct Header {
    record: StringRecord,
    qualifiers: [Option<usize>; 2],
    table: usize,
    column: usize,
    position: Option<usize>,
    data_type: Option<usize>,
    label: Option<usize>,
}

impl Header {
    fn of(record: StringRecord) -> Option<Self> {
        let keys: Vec<String> = record.iter().map(key_of).collect();
        let find = |names: &[&str]| names.iter().find_map(|name| keys.iter().position(|key| key == name));
        Some(Self {
            qualifiers: [
                find(&["tablecatalog", "databasename", "database", "catalog"]),
                find(&["tableschema", "schemaname", "schema", "owner"]),
            ],
            table: find(&["tablename", "table"])?,
            column: find(&["columnname", "column"])?,
            position: find(&["ordinalposition", "columnindex", "columnid", "position"]),
            data_type: find(&["fulldatatype", "columntype", "datatype", "type"]),
            label: find(&["comment", "columncomment", "description", "label", "comments", "remarks"]),
            record,
        })
    }
}

/// A header's cell, in lower case and without punctuation.
pub(super) fn key_of(cell: &str) -> String {
    cell.to_lowercase().replace(|letter: char| !letter.is_alphanumeric(), "")
}

/// The header, and the rows after it. The separator is whichever gives a header.
pub(super) fn find_header<H>(
    text: &str,
    header_of: impl Fn(StringRecord) -> Option<H>,
) -> Option<(H, StringRecordsIntoIter<&[u8]>)> {
    b",;\t|".iter().find_map(|separator| {
        let reader = ReaderBuilder::new()
            .delimiter(*separator)
            .has_headers(false)
            .flexible(true)
            .trim(Trim::All)
            .from_reader(text.as_bytes());
        let mut records = reader.into_records();
        let header = records.by_ref().take(MAX_ROWS_BEFORE_HEADER).find_map(|record| header_of(record.ok()?))?;
        Some((header, records))
    })
}

pub(super) fn has_header(text: &str) -> bool {
    find_header(text, Header::of).is_some()
}

pub(super) fn tables(text: &str) -> Result<Vec<CatalogTable>, String> {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let (header, records) = find_header(&text, Header::of)
        .ok_or("no row names both table_name and column_name, as the header of information_schema.columns does")?;
    let mut tables: IndexMap<Vec<Text>, Columns> = IndexMap::new();
    for record in records {
        let record = record.map_err(|error| error.to_string())?;
        let line = record.position().map_or(0, |position| position.line());
        let cell = |index: Option<usize>| {
            record.get(index?).filter(|cell| !cell.is_empty() && *cell != "NULL" && *cell != "\\N")
        };
        // A blank row, a rule under the header, a footer such as `(12 rows)`, or the header again.
        let is_note = record.iter().skip(1).all(str::is_empty)
            && (record.len() == 1 || header.table > 0 || cell(Some(0)).is_none());
        if is_note
            || record == header.record
            || record.iter().all(|cell| cell.chars().all(|letter| "-+:".contains(letter)))
        {
            continue;
        }
        let (Some(table), Some(name)) = (cell(Some(header.table)), cell(Some(header.column))) else {
            return Err(format!(
                "line {line}: the row has no {}",
                if cell(Some(header.table)).is_none() { "table_name" } else { "column_name" }
            ));
        };
        if record.iter().skip(header.record.len()).any(|cell| !cell.is_empty())
            || name.contains('\n')
            || table.contains('\n')
        {
            return Err(format!(
                "line {line}: the row does not fit the header; a cell that holds the separator must be in quotes, and each quote must close"
            ));
        }
        let number = |text: &str| {
            text.replace(',', ".")
                .parse()
                .ok()
                .filter(|number: &f64| number.fract() == 0.0)
                .map(|number| number as u64)
                .ok_or(format!("line {line}: ordinal_position \"{text}\" is not a whole number"))
        };
        let mut column = Column::new(name);
        (column.data_type, column.label) = (cell(header.data_type).map(Into::into), cell(header.label).map(Into::into));
        // MySQL's only catalog is called `def`, and is in no name.
        let qualifiers = [cell(header.qualifiers[0]).filter(|catalog| *catalog != "def"), cell(header.qualifiers[1])];
        let full_name: Vec<Text> = qualifiers.into_iter().flatten().chain([table]).map(Into::into).collect();
        let position = header.position.map_or(Ok(0), |index| number(record.get(index).unwrap_or_default()))?;
        tables.entry(full_name).or_default().push((position, column));
    }
    if tables.is_empty() {
        return Err("it has a header and no rows".into());
    }
    let mut listed = Vec::new();
    for (name, mut columns) in joined_across_case(tables) {
        columns.sort_by_key(|(position, _)| *position);
        let mut seen = std::collections::BTreeSet::new();
        let mut table = CatalogTable::new(
            columns.into_iter().map(|(_, column)| column).filter(|column| seen.insert(column.name.clone())),
        );
        // With no field for the schema, the table's own may be dotted.
        table.name = match &name[..] {
            [dotted] => {
                name_parts(dotted).into_iter().map(|(part, _)| part.trim_matches(['`', '[', ']']).into()).collect()
            }
            _ => name,
        };
        listed.push(table);
    }
    Ok(listed)
}

/// Rows that spell a table's name in another case are that table's, unless they repeat one of its columns or positions.
fn joined_across_case(tables: IndexMap<Vec<Text>, Columns>) -> impl Iterator<Item = (Vec<Text>, Columns)> {
    let mut by_folded_name: IndexMap<String, Vec<(Vec<Text>, Columns)>> = IndexMap::new();
    for (name, mut columns) in tables {
        let namesakes = by_folded_name.entry(name.join(".").to_lowercase()).or_default();
        let repeats = |known: &Columns| {
            known.iter().any(|a| columns.iter().any(|b| a.1.name == b.1.name || (a.0 == b.0 && a.0 > 0)))
        };
        match namesakes.iter_mut().find(|(_, known)| !repeats(known)) {
            Some((_, known)) => known.append(&mut columns),
            None => namesakes.push((name, columns)),
        }
    }
    by_folded_name.into_values().flatten()
}
