//! What a linker that lives on can tell an editor: the names in a file, and how text that is not saved would be read.

use std::collections::BTreeSet;
use std::sync::Arc;

use colline_graph::{Column, Lineage, Text};

use super::parsed::ParsedUnit;
use super::schedule::FinalDefinition;
use super::tables::{TableIds, Tables};
use super::{Depth, Linker, Settings, Unit};
use crate::bind::bind_recording;
use crate::name::Name;
use crate::names::{Collector, Extent, FileNames};
use crate::problem::Problem;
use crate::rules::Rules;
use crate::span::Span;
use crate::syntax::{Statement, StatementKind};
use crate::{Catalog, CatalogError, CatalogTable};

impl Linker {
    /// The units of the last link that are of this file.
    pub fn units_of(&self, file: &str) -> Vec<Arc<Unit>> {
        self.parsed_units_of(file).map(|unit| unit.unit.clone()).collect()
    }

    fn parsed_units_of(&self, file: &str) -> impl Iterator<Item = &ParsedUnit> {
        self.units.iter().filter(move |unit| unit.unit.path.as_deref() == Some(file))
    }

    /// The files that have a statement which names this table.
    pub fn files_naming(&self, table: &str) -> BTreeSet<Text> {
        let names_it = |unit: &&ParsedUnit| {
            let contexts = unit.statements.iter().filter_map(|statement| statement.bound.as_ref()?.context.as_ref());
            let mut named = contexts.flat_map(|context| &context.tables).map(|named| &named.node);
            named.any(|node| *node == table) || unit.declared_tables.iter().any(|(_, node)| *node == table)
        };
        self.units.iter().filter(names_it).filter_map(|unit| unit.unit.path.clone()).collect()
    }

    /// The files that have a statement which creates or alters this table.
    pub fn files_defining(&self, table: &str) -> BTreeSet<Text> {
        let defines_it = |unit: &&ParsedUnit| {
            let bound = unit.statements.iter().filter_map(|statement| statement.bound.as_ref());
            bound.flat_map(|bound| &bound.schemas).any(|(id, _)| self.tables.get(*id).node == table)
        };
        self.units.iter().filter(defines_it).filter_map(|unit| unit.unit.path.clone()).collect()
    }

    /// Binds a file's statements again, this time noting their names.
    pub fn names(&self, file: &str) -> FileNames {
        let mut names = FileNames { dialect: self.settings().dialect, ..FileNames::default() };
        for unit in self.parsed_units_of(file) {
            names.dialect = unit.settings.dialect;
            for linked in &unit.statements {
                let context = linked.bound.as_ref().and_then(|bound| bound.context.as_deref());
                let (Some(statement), Some(context)) = (linked.syntax.as_deref(), context) else { continue };
                if let StatementKind::Unreadable = statement.kind {
                    continue;
                }
                let mut tables = context.tables.clone();
                for (slot, _) in &context.from_cycle {
                    let definition = self.definitions[tables[*slot].id.0 as usize].as_ref();
                    tables[*slot].schema = definition.map(|definition| definition.schema.clone());
                }
                let (text, rules) = (unit.unit.text.as_str(), unit.naming.rules);
                let bind = || bind_recording(statement, &tables, &context.callees, text, rules);
                // The link has already reported a statement that cannot be bound.
                let Ok((bound, recording)) = Problem::guard(statement.at, bind) else { continue };
                names.analysed.extend(unit.verbatim_parts(statement));
                let collector = Collector {
                    names: &mut names,
                    text,
                    rules,
                    extent: &|span| unit.extent(span),
                    statement,
                    tables: &tables,
                    schemas: &bound.schemas,
                    plan: &bound.plan,
                    recording: &recording,
                };
                collector.collect();
            }
        }
        names
    }

    /// Links these units apart from its own, which they see as they would a catalog. `listed` has the other tables.
    pub fn beside(&self, units: Vec<Arc<Unit>>, listed: &dyn Catalog) -> (Self, Lineage) {
        let settings = Settings { depth: Depth::Plans, ..self.settings().clone() };
        let dialect = units.first().and_then(|unit| unit.defaults.as_ref()).map_or(settings.dialect, |it| it.dialect);
        let catalog = Linked { tables: &self.tables, definitions: &self.definitions, rules: dialect.rules(), listed };
        let mut linker = Self::lasting(settings);
        linker.table_ids = TableIds::beside(&self.tables);
        linker.link(units, &|_| &catalog);
        let lineage = linker.assemble(|_| {});
        (linker, lineage)
    }
}

impl ParsedUnit {
    fn extent(&self, span: Span) -> Extent {
        let start = self.position(span.start);
        let Some(map) = &self.unit.source_map else {
            return Extent { start, end: self.position(span.end), is_verbatim: true };
        };
        let written = self.unit.text.get(span.start as usize..span.end as usize).unwrap_or_default();
        let (first_byte, starts_verbatim) = map.file_offset(span.start as usize);
        let is_same = map.file_text.get(first_byte..).is_some_and(|rest| rest.starts_with(written));
        match self.end_position(span.end) {
            Some(end) if starts_verbatim && is_same => Extent { start, end, is_verbatim: true },
            _ => {
                // A name such as `total_{{ kind }}` is placed at the code in it.
                let later = &map.anchors[map.anchors.partition_point(|anchor| anchor.in_unit <= span.start as usize)..];
                let mut within = later.iter().take_while(|anchor| anchor.in_unit < span.end as usize);
                let code = within.find(|anchor| starts_verbatim && !anchor.is_verbatim);
                let start = code.map_or(start, |anchor| self.position(anchor.in_unit as u32));
                Extent { start, end: start, is_verbatim: false }
            }
        }
    }

    /// The parts of the user's file that a statement has as they are.
    fn verbatim_parts(&self, statement: &Statement) -> Vec<Extent> {
        let anchors = self.unit.source_map.iter().flat_map(|map| &map.anchors).map(|anchor| anchor.in_unit as u32);
        let within = anchors.filter(|offset| statement.at < *offset && *offset < statement.end);
        let cuts: Vec<u32> = [statement.at].into_iter().chain(within).chain([statement.end]).collect();
        let parts = cuts.windows(2).map(|pair| self.extent(Span::new(pair[0], pair[1])));
        parts.filter(|part| part.is_verbatim).collect()
    }
}

/// The tables of a link, as a catalog.
struct Linked<'l> {
    tables: &'l Tables,
    definitions: &'l [Option<FinalDefinition>],
    rules: &'static Rules,
    listed: &'l dyn Catalog,
}

impl Catalog for Linked<'_> {
    fn table(&self, name: &[&str]) -> Result<Option<CatalogTable>, CatalogError> {
        let wanted: Vec<Name> = name.iter().map(|part| Name::loose(*part)).collect();
        for (id, table) in self.tables.iter().filter(|(_, table)| !table.temporary && !table.is_cte) {
            if table.parts.len() != wanted.len() || !table.parts.iter().zip(&wanted).all(|(a, b)| a.matches(b)) {
                continue;
            }
            let defined = self.definitions[id.0 as usize].as_ref().map(|definition| &definition.schema);
            let Some(schema) = defined.or(table.found().map(|found| &found.schema)) else { continue };
            let mut found = CatalogTable::default();
            for column in &schema.columns {
                let listed = found.columns.push_mut(Column::from(column));
                listed.data_type = listed.data_type.take().or_else(|| column.value_type.spelling(&self.rules.types));
            }
            found.documented = schema.documented.iter().map(|name| name.text.clone()).collect();
            return Ok(Some(found));
        }
        self.listed.table(name)
    }
}
