//! Questions that dbt would put to the warehouse, answered from the project where they can be.

use std::fmt;
use std::sync::Arc;

use colline_graph::{Column, marker};
use minijinja::value::{Object, ObjectRepr};
use minijinja::{ErrorKind, State, Value};

use super::unknown::Unknown;
use super::{Execution, Relation, Session};
use crate::render::Early;
use colline_jinja::{Arguments, Outcome, dict, from_json, list};

/// What a template is told of a type that we cannot work out.
pub(super) const UNKNOWN_TYPE: &str = "unknown_type";

impl Session {
    /// Any call that is not one of the other functions. The `colline.` ones serve our own macros.
    pub(super) fn ask_warehouse(self: &Arc<Self>, state: &mut State, path: &str, arguments: Arguments) -> Outcome {
        self.note_own_use();
        let relation = || arguments.required(0, "relation");
        if let "api.Column" | "api.Column.create" | "api.Column.from_description" = path {
            let column =
                Column::new(arguments.required_text(0, "column")?).with_type(arguments.required_text(1, "dtype")?);
            return Ok(self.column(column));
        }
        let Some(execution) = self.execution() else {
            return Ok(match path {
                "is_incremental" => false.into(),
                "adapter.get_relation" | "load_relation" | "load_cached_relation" | "colline.values" => ().into(),
                "adapter.get_columns_in_relation" | "get_columns_in_query" | "colline.columns" => list([(); 0]),
                "statement" => "".into(),
                _ => Unknown::result(self, path),
            });
        };
        match path {
            "run_query" if execution.is_hook => self.progress().queries.extend(arguments.text(0, "sql")),
            "statement"
                if execution.is_hook
                    && let Some(body) = arguments.by_name("caller") =>
            {
                let sql = body.call(state, &[])?.to_string();
                self.progress().queries.push(sql);
            }
            _ => {}
        }
        if !matches!(path, "is_incremental" | "statement" | "colline.unknown") {
            self.progress().asked_about_tables = true;
        }
        Ok(match path {
            "is_incremental" => self.is_built(execution).into(),
            "adapter.get_relation" => self.existing(execution, self.new_relation().with_parts(arguments)),
            "load_relation" | "load_cached_relation" => match relation()?.downcast_object_ref::<Relation>() {
                Some(relation) => self.existing(execution, relation.clone()),
                None => ().into(),
            },
            "adapter.get_columns_in_relation" => {
                let relation = relation()?;
                let columns = self.known(execution, self.columns(execution, &relation), path, &relation.to_string());
                list(columns.into_iter().map(|column| self.column(column)))
            }
            "colline.columns" => {
                list(self.columns(execution, &relation()?).into_iter().map(|column| self.column(column)))
            }
            "get_columns_in_query" | "adapter.get_column_schema_from_query" => {
                let references = self.progress().references.clone();
                let reads = execution.registry.resolve_all(&self.package, &references);
                let columns = execution.registry.query_columns(&arguments.required_text(0, "select_sql")?, &reads);
                let columns = self.known(execution, self.unless_early(columns), path, "the query").into_iter();
                list(columns.map(|column| {
                    if path.starts_with("adapter") { self.column(column) } else { column.name.as_str().into() }
                }))
            }
            "colline.values" => {
                let table = execution.registry.find(&Relation::key_of(&relation()?));
                let values = table.and_then(|table| execution.registry.values(table, &arguments.text(1, "column")?));
                values.map(|values| list(values.iter().map(from_json))).into()
            }
            "colline.unknown" => {
                Unknown::reported(self, &arguments.required_text(0, "name")?, arguments.required_text(1, "detail")?)
            }
            // Its query is not run, and `load_result` is then unknown.
            "statement" => "".into(),
            _ => Unknown::result(self, path),
        })
    }

    /// Whether the model's own table exists, as it does in a later run of an incremental model.
    fn is_built(&self, execution: &Execution) -> bool {
        self.progress().asked_if_built = true;
        execution.first_build.is_some()
    }

    /// A table exists if the project or a catalog declares it.
    fn existing(&self, execution: &Execution, mut relation: Relation) -> Value {
        let registry = &execution.registry;
        let exists = match registry.find(&relation.key()) {
            Some(index) if index == execution.index => self.is_built(execution),
            Some(index) => {
                relation = registry.resources[index].relation.clone();
                true
            }
            None if registry.engine.known_columns(&relation.name()).is_some() => true,
            None if registry.is_disabled(relation.identifier()) => false,
            None => {
                let detail =
                    format!("adapter.get_relation cannot tell whether {relation} exists, and says that it does not");
                self.doubt(Some("adapter.get_relation"), detail, false);
                false
            }
        };
        exists.then(|| Value::from_object(relation)).into()
    }

    /// A table's columns, among which `*` stands for those that are not known.
    fn columns(&self, execution: &Execution, relation: &Value) -> Vec<Column> {
        let registry = &execution.registry;
        self.unless_early(match registry.find(&Relation::key_of(relation)) {
            Some(index) if index != execution.index => registry.columns(index),
            Some(_) if !self.is_built(execution) => Ok(Vec::new()),
            Some(_) => {
                execution.first_build.as_ref().map_or(Err(Early), |first| registry.query_columns(&first.0, &first.1))
            }
            None => {
                let name: Vec<_> = Relation::key_of(relation).split('.').map(Into::into).collect();
                Ok(registry.engine.known_columns(&name).unwrap_or_else(|| vec![Column::new(marker::STAR)]))
            }
        })
    }

    fn unless_early(&self, columns: Result<Vec<Column>, Early>) -> Vec<Column> {
        columns.unwrap_or_else(|Early| {
            self.progress().is_early = true;
            vec![Column::new(marker::STAR)]
        })
    }

    /// The columns that have names. With none, the `*` stays, so that a loop over them selects everything.
    fn known(&self, execution: &Execution, mut columns: Vec<Column>, function: &str, table: &str) -> Vec<Column> {
        if columns.iter().any(|column| column.name == marker::STAR) {
            let extent = if columns.len() > 1 { "may not have all" } else { "does not know" };
            let detail = format!("{function} {extent} the columns of {table}; give them with --schema or --connect");
            self.doubt(Some(function), detail, true);
            if columns.len() > 1 || execution.omitted.iter().any(|name| name == function) {
                columns.retain(|column| column.name != marker::STAR);
            }
        }
        columns
    }

    fn column(self: &Arc<Self>, column: Column) -> Value {
        Value::from_object(ColumnObject { session: self.clone(), column })
    }
}

/// dbt's `Column`.
struct ColumnObject {
    session: Arc<Session>,
    column: Column,
}

impl ColumnObject {
    fn data_type(&self) -> &str {
        self.column.data_type.as_deref().unwrap_or_else(|| {
            if self.session.progress().type_doubt.is_none() {
                let detail = format!("the SQL depends on the type of {}, which is not known", self.column.name);
                let doubt = self.session.placed_doubt(Some("adapter.get_columns_in_relation"), detail, false);
                self.session.progress().type_doubt = Some(doubt);
            }
            UNKNOWN_TYPE
        })
    }

    fn base_type(&self) -> &str {
        self.data_type().split('(').next().unwrap_or_default().trim()
    }

    /// The numbers in `numeric(10, 2)`.
    fn size(&self, position: usize) -> Option<i64> {
        self.column.data_type.as_ref()?.split(['(', ',', ')']).nth(position + 1)?.trim().parse().ok()
    }

    fn is_any(&self, types: &[&str]) -> bool {
        let own = self.base_type();
        // A template tests a type in this way to choose among columns.
        if let (UNKNOWN_TYPE, Some(doubt)) = (own, &mut self.session.progress().type_doubt) {
            doubt.opens = true;
        }
        types.iter().any(|name| own.eq_ignore_ascii_case(name))
    }
}

const STRINGS: [&str; 8] = ["text", "character varying", "character", "varchar", "string", "char", "nvarchar", "nchar"];
const INTEGERS: [&str; 10] =
    ["smallint", "integer", "bigint", "int", "tinyint", "hugeint", "int2", "int4", "int8", "int64"];
const FLOATS: [&str; 7] = ["real", "float", "float4", "float8", "float64", "double", "double precision"];
const DECIMALS: [&str; 4] = ["numeric", "decimal", "number", "bignumeric"];

impl Object for ColumnObject {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        Some(match key.as_str()? {
            "name" | "column" => self.column.name.as_str().into(),
            "quoted" => self.session.quoted(&self.column.name).into(),
            "dtype" => self.base_type().into(),
            "data_type" | "expanded_data_type" => self.data_type().into(),
            "char_size" | "numeric_precision" => self.size(0).into(),
            "numeric_scale" => self.size(1).into(),
            "comment" => self.column.label.as_deref().into(),
            "mode" => "NULLABLE".into(),
            "fields" => list([(); 0]),
            _ => return None,
        })
    }

    fn call_method(self: &Arc<Self>, _: &mut State<'_, '_>, name: &str, arguments: &[Value]) -> Outcome {
        let first = || Arguments::new(arguments).required_text(0, "value");
        Ok(match name {
            "is_string" => self.is_any(&STRINGS).into(),
            "is_integer" => self.is_any(&INTEGERS).into(),
            "is_float" => self.is_any(&FLOATS).into(),
            "is_numeric" => self.is_any(&DECIMALS).into(),
            "is_number" => (self.is_any(&INTEGERS) || self.is_any(&FLOATS) || self.is_any(&DECIMALS)).into(),
            "string_size" => self.size(0).unwrap_or(256).into(),
            "can_expand_to" => false.into(),
            "literal" => format!("{}::{}", first()?, self.data_type()).into(),
            "translate_type" => self.session.setting.adapter.type_named(&first()?).into(),
            "flatten" => list([Value::from_dyn_object(self.clone())]),
            "to_dict" => dict(["column", "dtype"].map(|key| (key, self.get_value(&key.into()).into()))),
            _ => return Err(ErrorKind::UnknownMethod.into()),
        })
    }
}

/// Two columns are equal if they print alike.
impl fmt::Debug for ColumnObject {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            formatter,
            "<Column {} ({})>",
            self.column.name,
            self.column.data_type.as_deref().unwrap_or(UNKNOWN_TYPE)
        )
    }
}
