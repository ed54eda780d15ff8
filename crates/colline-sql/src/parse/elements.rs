//! The columns and constraints that a table's definition lists.

use colline_graph::{KeyKind, Text, lost_spelling};

use super::lexer::Kind;
use super::reader::{Parsed, Reader};
use crate::name::Name;
use crate::syntax::{ColumnDefinition, Element, Expr, KeyDefinition, Reference};

impl Reader<'_> {
    pub(super) fn table_elements(&mut self) -> Parsed<Vec<Element>> {
        let mut elements = Vec::new();
        self.bracketed_list(|reader| if reader.at(")") { Ok(()) } else { reader.table_element(&mut elements) })?;
        Ok(elements)
    }

    /// A column or a constraint, up to the comma or bracket that ends it.
    pub(super) fn table_element(&mut self, elements: &mut Vec<Element>) -> Parsed<()> {
        if self.eat("like") {
            elements.push(Element::Like(self.table_name()?));
        } else if self.kind() == Kind::Placeholder
            && (matches!(self.peek(1), "," | ")") || self.kind_at(1) == Kind::Placeholder)
        {
            // A placeholder that is a whole element could be any columns.
            self.report_placeholder();
            if !elements.iter().any(|element| matches!(element, Element::Column(column) if column.name.is_star())) {
                elements.push(Element::Column(ColumnDefinition::new(Name::star())));
            }
        } else if self.at_table_constraint() {
            self.table_constraint(elements)?;
        } else {
            let position = elements.len();
            let column = self.column_with_keys(elements)?;
            elements.insert(position, Element::Column(column));
        }
        self.skip_until(|reader| reader.at(",") || reader.at_element_end());
        Ok(())
    }

    pub(super) fn at_table_constraint(&self) -> bool {
        let next = self.peek(1);
        let is_typed = super::types::is_type_word(next)
            || matches!(next, "string" | "varchar2" | "nvarchar" | "number" | "int64")
            || self.rules.clickhouse_forms && self.peek(2) == "(" && !matches!(self.word(), "index" | "projection");
        match self.word() {
            "constraint" => true,
            "primary" | "foreign" => next == "key",
            "check" | "exclude" => matches!(next, "(" | "using"),
            "period" | "watermark" => next == "for",
            "supplemental" => next == "log",
            "key" | "index" | "fulltext" | "spatial" | "projection" if !self.rules.inline_indexes => false,
            "unique" | "key" | "index" | "fulltext" | "spatial" | "projection" => {
                !is_typed
                    && (next == "("
                        || matches!(self.peek(2), "(" | "using" | "clustered" | "nonclustered" | "unique")
                        || matches!(next, "key" | "index" | "nulls")
                        || self.rules.clickhouse_forms && self.at("index") && !matches!(self.peek(2), "," | ")"))
            }
            _ => false,
        }
    }

    /// A column's name and type.
    fn column_head(&mut self) -> Parsed<ColumnDefinition> {
        if self.at("as") || self.at("select") {
            return Err(self.expected("a column's name"));
        }
        let (name, span) = self.placed(Self::any_name)?;
        let start = self.index();
        let is_option = matches!(
            self.word(),
            "comment"
                | "options"
                | "primary"
                | "default"
                | "references"
                | "constraint"
                | "generated"
                | "unique"
                | "check"
                | "masking"
                | "tag"
                | "materialized"
                | "alias"
                | "for"
                | "first"
                | "after"
                | "invisible"
                | "ephemeral"
        );
        if self.at_name() && !is_option && !self.at_element_end() {
            self.skip_type()?;
        }
        let written = self.text_since(start);
        let written = if self.rules.bracket_names { written.replace(['[', ']'], "") } else { written };
        let data_type = (!written.is_empty()).then(|| Text::from(written));
        let automatic = self.rules.transact && matches!(self.context.word(start), "rowversion" | "timestamp");
        Ok(ColumnDefinition { span, data_type, automatic, not_null: Some(false), ..ColumnDefinition::new(name) })
    }

    /// Whether a statement of T-SQL starts here, as against the `ON DELETE SET NULL` of a key.
    fn at_element_end(&self) -> bool {
        let previous = self.context.word(self.index() - 1);
        self.at_transact_statement() && !matches!(previous, "on" | "delete" | "update" | "row") && !self.at("with")
    }

    /// A column's definition. The keys that it declares are added to `keys`.
    pub(super) fn column_with_keys(&mut self, keys: &mut Vec<Element>) -> Parsed<ColumnDefinition> {
        let start = self.index();
        let mut column = self.column_head()?;
        self.element_options(Some(&mut column), start, keys)?;
        Ok(column)
    }

    pub(super) fn table_constraint(&mut self, keys: &mut Vec<Element>) -> Parsed<()> {
        self.element_options(None, self.index(), keys)
    }

    /// `name_at` is the token of the column's name.
    fn element_options(
        &mut self,
        mut column: Option<&mut ColumnDefinition>,
        mut name_at: usize,
        elements: &mut Vec<Element>,
    ) -> Parsed<()> {
        let mut columns: Vec<Name> = column.iter().map(|column| column.name.clone()).collect();
        let (mut constraint, first_key) = (None, elements.len());
        while !matches!(self.word(), "," | ")" | "first" | "after") && !self.at_end() && !self.at_element_end() {
            let mut key = |reader: &Self, kind, columns: &[Name], name_at, references| {
                let only = Some(columns).filter(|columns| columns.len() == 1);
                Element::Key(KeyDefinition {
                    kind,
                    columns: columns.to_vec(),
                    references,
                    name: constraint.take(),
                    unenforced: !reader.rules.keys_are_enforced,
                    spelling: only.and_then(|only| lost_spelling(reader.context.text(name_at), &only[0].text)),
                })
            };
            match (self.word(), &mut column) {
                ("constraint", _) if matches!(self.peek(2), "primary" | "unique" | "foreign" | "references") => {
                    constraint = self.after(&["constraint"], Self::any_name)?
                }
                ("primary" | "unique" | "foreign", column) => {
                    let word = self.word();
                    self.advance(1);
                    if column.is_none() {
                        self.skip_until(|reader| matches!(reader.word(), "(" | ","));
                        name_at = self.index() + 1;
                        columns = if self.at("(") && self.peek(1) != "(" { self.column_names()? } else { Vec::new() };
                    }
                    let kind = if word == "primary" { KeyKind::Primary } else { KeyKind::Unique };
                    if word != "foreign" && !columns.is_empty() {
                        elements.push(key(self, kind, &columns, name_at, None));
                    }
                }
                ("check", column) if self.peek(1) == "(" => {
                    let mut names = self.columns_in_check();
                    names.retain(|path| column.as_ref().is_none_or(|column| !column.name.matches(path.last())));
                    elements.push(Element::Uses { names, are_columns: true });
                }
                ("index" | "key" | "exclude" | "projection" | "period" | "fulltext" | "spatial", None)
                    if self.index() == name_at =>
                {
                    let start = self.index();
                    self.advance(1);
                    self.skip_until(|reader| reader.at(",") || reader.at_element_end());
                    elements
                        .push(Element::Uses { names: self.names_between(start + 1, self.index()), are_columns: false });
                }
                ("using", Some(_)) if self.peek(1) == "(" => {
                    let start = self.index() + 1;
                    self.seek(self.context.after(start));
                    elements
                        .push(Element::Uses { names: self.names_between(start + 2, self.index()), are_columns: false });
                }
                ("references", _) => {
                    self.advance(1);
                    let table = self.table_name()?;
                    let referenced = if self.at("(") { self.column_names()? } else { Vec::new() };
                    elements.push(key(self, KeyKind::Foreign, &columns, name_at, Some((table, referenced))));
                }
                ("not", Some(column)) if self.peek(1) == "null" => {
                    column.not_null = Some(self.eat_all(&["not", "null"]))
                }
                (word, _)
                    if matches!(
                        (word, self.peek(1)),
                        ("not", "enforced" | "valid") | ("disable" | "novalidate", _)
                    ) =>
                {
                    if let Some(Element::Key(key)) = elements[first_key..].last_mut() {
                        key.unenforced = true;
                    }
                    self.advance(1);
                }
                ("comment", Some(column)) if self.kind_at(1) == Kind::String => {
                    column.label = self.after(&["comment"], Self::string)?.map(Into::into)
                }
                ("options", Some(column)) if self.peek(1) == "(" => {
                    let end = self.context.after(self.index() + 1);
                    if let Some(key) = (self.index()..end).find(|index| self.context.word(*index) == "description") {
                        self.seek(key + 2);
                        column.label = self.string().ok().map(Into::into);
                    }
                    self.seek(end);
                }
                ("as" | "materialized" | "alias" | "expression", Some(column))
                    if !matches!(self.peek(1), "identity" | "row" | "transaction_id" | "sequence_number") =>
                {
                    if matches!(self.word(), "materialized" | "alias") {
                        column.is_hidden = Some(true);
                    }
                    self.advance(1);
                    (column.generated, column.automatic) = (Some(self.expr()?), true);
                }
                ("invisible" | "hidden" | "ephemeral", Some(column)) => {
                    self.advance(1);
                    column.is_hidden = Some(true);
                }
                ("default", Some(column)) if self.rules.defaults_read_columns => {
                    self.advance(1);
                    let value = if matches!(self.word(), "," | ")") { None } else { Some(self.arithmetic()?) };
                    column.generated = value.filter(|value| reads_other_column(value, &column.name));
                }
                ("generated", Some(column)) if self.peek(3) == "row" || self.peek(3) == "transaction_id" => {
                    self.advance(1);
                    column.automatic = true;
                }
                ("identity", Some(column)) => column.automatic = self.eat("identity"),
                _ if self.kind() == Kind::Unterminated => return Err(self.expected("a column's option")),
                _ => self.skip(),
            }
        }
        Ok(())
    }
}

/// Whether the expression that fills a column names any other.
pub(super) fn reads_other_column(value: &Expr, own: &Name) -> bool {
    value.any(&|part| matches!(part, Expr::Ref(Reference::Name(path)) if !path.last().matches(own)))
}
