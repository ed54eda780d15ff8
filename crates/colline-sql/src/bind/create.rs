//! Binds statements that define a table, and works out its schema afterwards.

use std::sync::Arc;

use colline_graph::{DiagnosticCode, Key, KeyKind};

use super::row::{Row, Slot};
use super::scope::{From, Scope};
use super::{Binder, Filled};
use crate::name::Name;
use crate::plan::{Mode, Operator};
use crate::schema::{ColumnKey, Columns, Schema, SchemaColumn, SchemaSemantics};
use crate::syntax::{Change, ColumnDefinition, Create, Element, KeyDefinition, Path, Semantics, TableName};

impl Binder<'_> {
    pub(super) fn create(&mut self, create: &Create, scope: &Scope) {
        let (mut schema, mut partitions) = (Schema::default(), Schema::default());
        for element in &create.elements {
            self.add_element(
                if matches!(element, Element::Partition(_)) { &mut partitions } else { &mut schema },
                element,
            );
        }
        let (rows, columns) = match &create.query {
            Some(query) => {
                let mut bound = self.query(query, scope);
                bound.row = self.with_distinct_names(bound.row);
                (
                    bound.relation,
                    self.in_clause("CREATE", |binder| {
                        binder.at(create.table.path.span(), |binder| {
                            binder.created_columns(create, &mut schema, &bound.row)
                        })
                    }),
                )
            }
            None => (self.plan.add_relation(Operator::Values, []), Vec::new()),
        };
        for partition in &partitions.columns {
            if schema.position(&partition.name).is_none() {
                schema.columns.push(partition.clone());
            }
        }
        // A table with no list of columns takes them from its files or from a first write.
        if schema.columns.is_empty() && create.query.is_none() {
            schema = Schema::unknown();
        }
        let takes_keys = |element: &Element| matches!(element, Element::Like(_) | Element::Kin(..));
        schema.lists_all_keys = create.query.is_none() && !create.elements.iter().any(takes_keys);
        if let Some(semantics) = &create.semantics {
            add_semantics(&mut schema, semantics);
        }
        if create.passes_writes {
            schema.base = self.base_of_view(rows, &columns);
        }
        self.creating_write = create.query.as_ref().map(|_| self.plan.writes.len());
        self.write(
            self.dataset(&create.table),
            rows,
            columns,
            if create.if_not_exists { Mode::Amend } else { Mode::Replace },
        );
        let definitions = create
            .elements
            .iter()
            .filter_map(|element| if let Element::Column(column) = element { Some(column) } else { None });
        self.generated_columns(&create.table, &schema, definitions.filter(|_| create.query.is_none()));
        if create.query.is_none() {
            self.note_uses(&create.table, &schema, create.elements.iter());
        }
        self.schemas.push((self.table(&create.table).id, schema));
    }

    /// What the query fills. The schema gains its columns that the statement does not list.
    fn created_columns(&mut self, create: &Create, schema: &mut Schema, row: &Row) -> Vec<Filled> {
        let listed: Vec<Name> = schema.columns.iter().map(|column| column.name.clone()).collect();
        if listed.is_empty() {
            let spans = row.spans().iter().copied().chain(std::iter::repeat(self.place));
            let names = row.slots().iter().zip(spans).filter_map(|(slot, span)| match slot {
                Slot::Known(name, _) => Some((name, span)),
                Slot::Tail(_) => None,
            });
            self.check_distinct_names(names);
        }
        let columns = if listed.is_empty() || (create.by_name && row.is_closed()) {
            self.by_own_names(row)
        } else if create.by_name {
            self.fill_by_name(listed.iter(), row)
        } else if row.is_closed() && row.slots().len() > listed.len() {
            let renamed = self.with_column_names(row.clone(), &listed).with_spans(row.spans().to_vec());
            self.by_own_names(&renamed)
        } else {
            let targets = listed.iter().map(|name| (name.clone(), None)).collect();
            self.fill_by_position(targets, row, true, &create.table.path)
        };
        let mut seen: rustc_hash::FxHashSet<_> = listed.iter().map(|name| name.text.clone()).collect();
        seen.reserve(columns.len());
        let unlisted = columns.iter().filter(|filled| seen.insert(filled.name.text.clone()));
        let mut all = Vec::with_capacity(listed.len().max(columns.len()));
        all.extend(schema.columns.iter().cloned());
        all.extend(unlisted.map(|filled| SchemaColumn::new(filled.name.clone())));
        schema.columns = Columns::from_iter(all);
        columns
    }

    fn add_element(&mut self, schema: &mut Schema, element: &Element) {
        match element {
            Element::Column(column) | Element::Partition(column) => {
                let ColumnDefinition { name, data_type, label, not_null, automatic, is_hidden, .. } = column.clone();
                // A column of a child table that its parent has too is one column.
                if schema.position(&name).is_none() {
                    let mut listed = SchemaColumn {
                        label,
                        not_null: not_null == Some(true),
                        automatic,
                        is_hidden: is_hidden == Some(true),
                        is_partition: matches!(element, Element::Partition(_)),
                        ..SchemaColumn::new(name)
                    };
                    listed.declare_type(data_type, self.rules);
                    schema.columns.push(listed);
                }
            }
            Element::Kin(..) | Element::Uses { .. } => {}
            Element::Like(table) => {
                self.scan_table(table, false, false);
                let model = self.table(table).schema.as_deref().cloned().unwrap_or_else(Schema::unknown);
                model.columns.iter().for_each(|column| schema.columns.push(column.clone()));
            }
            Element::Key(KeyDefinition { kind, columns, references, name, unenforced, spelling }) => {
                let mut key = Key::new(*kind, columns.iter().map(|name| &name.text));
                key.name = name.as_ref().map(|name| name.text.clone());
                (key.unenforced, key.spelling) = (*unenforced, spelling.clone());
                if let Some((table, columns)) = references {
                    key.references = Some(self.table(table).node.clone());
                    key.referenced_columns = columns.iter().map(|name| name.text.clone()).collect();
                }
                schema.keys.push(key);
            }
        }
    }

    /// A generated column comes from the others of its table.
    fn generated_columns<'c>(
        &mut self,
        table: &TableName,
        schema: &Schema,
        columns: impl Iterator<Item = &'c ColumnDefinition>,
    ) {
        let generated: Vec<_> = columns.filter_map(|column| Some((column, column.generated.as_ref()?))).collect();
        if generated.is_empty() {
            return;
        }
        let own = From::of(super::scope::Source {
            name: self.table(table).parts.iter().cloned().collect(),
            ..self.at(table.path.span(), |binder| binder.scan(binder.dataset(table), Some(schema), true, true))
        });
        let scope = Scope::new(&own, None);
        let mut columns = Vec::new();
        for (ColumnDefinition { name, span, .. }, expr) in generated {
            let value = self.in_clause("a generated column", |binder| binder.expr(expr, &scope));
            columns.push(Filled { name: name.clone(), column: self.computed(name.clone(), value), span: *span });
        }
        self.write(self.dataset(table), own.relation, columns, Mode::Standing);
    }

    pub(super) fn alter(&mut self, table: &TableName, changes: &[Change]) {
        let mut schema = self.table(table).schema.as_deref().cloned().unwrap_or_else(Schema::unknown);
        for change in changes {
            match change {
                Change::Add(element) => self.add_element(&mut schema, element),
                Change::Drop(name) => {
                    while let Some(position) = schema.position(name) {
                        schema.columns.remove(position);
                    }
                    if !schema.is_closed() {
                        schema.columns.note_removed(name.clone());
                    }
                    schema.keys.remove_where(|key| key.columns.contains(&name.text));
                }
                Change::DropKey(None) => schema.keys.remove_where(|key| key.kind == KeyKind::Primary),
                Change::DropKey(Some(name)) => {
                    schema.keys.remove_where(|key| name.is(&constraint_name(key, table.path.last())))
                }
                Change::Rename(old, new) if old.last() != new => self.rename_column(table, &mut schema, old, new),
                Change::Rename(..) => {}
                Change::Replace(elements) => self.replace_columns(table, &mut schema, elements),
                Change::Describe(described) => {
                    let name = Path::placed(described.name.clone(), described.span);
                    let Some(position) = self.altered_column(table, &mut schema, &name) else { continue };
                    let column = &mut schema.columns[position];
                    column.declare_type(described.data_type.clone(), self.rules);
                    column.not_null = described.not_null.unwrap_or(column.not_null);
                    column.is_hidden = described.is_hidden.unwrap_or(column.is_hidden);
                    column.label = described.label.clone().or(column.label.take()).filter(|label| !label.is_empty());
                }
                Change::Move(name, after) => {
                    let Some(column) = schema.position(name).map(|position| schema.columns.remove(position)) else {
                        continue;
                    };
                    match after.as_ref().map(|after| schema.position(after)) {
                        Some(None) => schema.columns.push(column),
                        previous => schema.columns.insert_after(previous.flatten(), column),
                    }
                }
            }
        }
        self.generated_columns(
            table,
            &schema,
            changes.iter().filter_map(|change| {
                if let Change::Add(Element::Column(column)) | Change::Describe(column) = change {
                    Some(column)
                } else {
                    None
                }
            }),
        );
        let added =
            changes.iter().filter_map(|change| if let Change::Add(element) = change { Some(element) } else { None });
        self.note_uses(table, &schema, added);
        self.schemas.push((self.table(table).id, schema));
    }

    /// The files stay as they are. Some formats match their fields by position and others by name, so a name that the table
    /// had keeps its values, and a new one takes those at its position. The columns of PARTITIONED BY stay.
    fn replace_columns(&mut self, table: &TableName, schema: &mut Schema, elements: &[Element]) {
        let before = self.at(table.path.span(), |binder| binder.scan(binder.dataset(table), Some(schema), true, false));
        let mut replaced = Schema::default();
        elements.iter().for_each(|element| self.add_element(&mut replaced, element));
        let stored = schema.columns.iter().filter(|column| !column.is_partition).count();
        let width = if schema.is_closed() { stored.min(replaced.columns.len()) } else { 0 };
        let mut renamed = Vec::new();
        for (new, column) in replaced.columns.iter().zip(self.by_position(&before.row, width, false)) {
            if schema.position(&new.name).is_none() {
                renamed.push(Filled { name: new.name.clone(), column, span: table.path.span() });
            }
        }
        self.write(self.dataset(table), before.relation, renamed, Mode::Amend);
        for partition in schema.columns.iter().filter(|column| column.is_partition) {
            replaced.columns.push(partition.clone());
        }
        *schema = replaced;
    }

    /// Where the column is. An open schema learns that it has it.
    fn altered_column(&mut self, table: &TableName, schema: &mut Schema, path: &Path) -> Option<ColumnKey> {
        let name = path.last();
        if schema.position(name).is_none() {
            if schema.is_closed() {
                let detail = format!("{} has no such column", self.table(table).node);
                self.in_clause("ALTER TABLE", |binder| binder.report(DiagnosticCode::UnknownColumn, path, detail));
                return None;
            }
            schema.columns.push(SchemaColumn::new(name.clone()));
        }
        schema.position(name)
    }

    /// The values stay, so the new name comes from the old.
    fn rename_column(&mut self, table: &TableName, schema: &mut Schema, path: &Path, new: &Name) {
        let Some(position) = self.altered_column(table, schema, path) else { return };
        let old = path.last();
        // Only this column is read, so a wide table costs no more than a narrow one.
        let read = Schema { columns: Columns::from_iter([schema.columns[position].clone()]), ..Schema::default() };
        let before = self.at(table.path.span(), |binder| binder.scan(binder.dataset(table), Some(&read), true, false));
        let column = self.in_row(&before.row, old);
        let columns =
            column.map(|column| Filled { name: new.clone(), column, span: path.span() }).into_iter().collect();
        self.write(self.dataset(table), before.relation, columns, Mode::Amend);
        if let Some(base) = &mut schema.base {
            let columns = &mut std::sync::Arc::make_mut(base).columns;
            if let Some(stored) = columns.remove(&old.text) {
                columns.insert(new.text.clone(), stored);
            }
        }
        schema.columns.rename(position, new.clone());
        if !schema.is_closed() {
            schema.columns.note_removed(old.clone());
        }
        let rename = |key: &mut Key| {
            for name in key.columns.iter_mut().filter(|name| **name == old.text) {
                *name = new.text.clone();
            }
        };
        schema.keys.change_where(|key| key.columns.contains(&old.text), rename);
    }

    pub(super) fn rename(&mut self, pairs: &[(TableName, TableName)]) {
        for (old, new) in pairs {
            let before = self.scan_table(old, false, false);
            let columns = self.at(old.path.span(), |binder| binder.by_own_names(&before.row));
            self.write(self.dataset(new), before.relation, columns, Mode::Replace);
            self.schemas
                .push((self.table(new).id, self.table(old).schema.as_deref().cloned().unwrap_or_else(Schema::unknown)));
        }
    }
}

/// A key's own name, or the one that PostgreSQL gives a key that has none.
fn constraint_name(key: &Key, table: &Name) -> String {
    match (&key.name, key.kind) {
        (Some(name), _) => name.to_string(),
        (None, KeyKind::Primary) => format!("{}_pkey", table.text),
        (None, KeyKind::Unique) => format!("{}_{}_key", table.text, key.columns.join("_")),
        (None, _) => format!("{}_{}_fkey", table.text, key.columns.join("_")),
    }
}

fn add_semantics(schema: &mut Schema, semantics: &Semantics) {
    for (name, label) in &semantics.labels {
        if let Some(position) = schema.position(name) {
            schema.columns[position].label.get_or_insert_with(|| label.clone());
        }
    }
    let listed = semantics.measures.iter().filter_map(|name| schema.position(name));
    let measures = listed.map(|position| schema.columns[position].name.text.clone()).collect();
    schema.semantics = Some(Arc::new(SchemaSemantics { platform: semantics.platform.clone(), measures }));
}
