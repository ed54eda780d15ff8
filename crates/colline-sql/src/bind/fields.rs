//! Structs whose fields can be told apart, because the query itself builds them.
//!
//! A field of a stored struct counts as its whole column. But zipped arrays, and an array of structs that is written
//! out, are how SQL unnests several things side by side, so there each field has only its own sources.

use super::Binder;
use crate::expr::Form;
use crate::name::Name;
use crate::plan::{Definition, Expr};

impl Binder<'_> {
    /// The expression that a column was computed by, or the expression itself.
    fn definition_of<'e>(&'e self, value: &'e Expr) -> &'e Expr {
        match value.as_column().map(|column| &self.plan.column(self.plan.original(column)).definition) {
            Some(Definition::Computed { expr, .. }) => expr,
            _ => value,
        }
    }

    /// The fields of `STRUCT(a AS x, b)`, `named_struct('x', a)`, `ROW(a, b)` or `(a, b)`.
    pub(super) fn struct_fields(&self, value: &Expr) -> Option<Vec<(Name, Expr)>> {
        let value = self.definition_of(value);
        let items = match (value.as_call(), value.tuple_items()) {
            (Some((function, arguments)), _) if function.name == "NAMED_STRUCT" => {
                let field = |[name, value]: &[Expr; 2]| {
                    Some((Name::listed(name.as_word()?.trim_matches(['\'', '"']), self.rules), value.clone()))
                };
                return arguments.as_chunks().0.iter().map(field).collect();
            }
            (Some((function, arguments)), _) if function.name == "STRUCT" || function.name == "ROW" => arguments,
            (None, items @ [_, _, ..]) => items,
            _ => return None,
        };
        Some(items.iter().enumerate().map(|(position, item)| self.named_field(item, position)).collect())
    }

    fn named_field(&self, item: &Expr, position: usize) -> (Name, Expr) {
        match (item, item.as_column()) {
            (Expr::Node(Form::Phrase, parts), _)
                if let [value, .., Expr::Word(name)] = &parts[..]
                    && value.as_word() != Some("INTERVAL") =>
            {
                (Name::loose(name.trim_matches('`').to_lowercase()), value.clone())
            }
            (_, Some(column)) => (self.plan.column(column).name.clone(), item.clone()),
            (_, None) => (Name::exact(position.to_string()), item.clone()),
        }
    }

    /// The fields of the rows that a call such as `explode(arrays_zip(xs, ys))` gives.
    pub(super) fn element_fields(&self, call: &Expr) -> Option<Vec<(Name, Expr)>> {
        let (function, [array]) = self.definition_of(call).as_call()? else { return None };
        if !["UNNEST", "EXPLODE", "INLINE"].iter().any(|name| function.name.contains(name)) {
            return None;
        }
        let array = self.definition_of(array);
        let elements = match (array, array.as_call()) {
            (_, Some((zip, arrays))) if ["ARRAYS_ZIP", "ZIP", "LIST_ZIP"].contains(&&*zip.name) => {
                let field = |(position, array)| {
                    let (name, array) = self.named_field(array, position);
                    (name, Expr::call(&function.name, vec![array]))
                };
                return Some(arrays.iter().enumerate().map(field).collect());
            }
            (_, Some((constructor, elements))) if constructor.name == "ARRAY" => elements,
            (Expr::Node(Form::List(crate::expr::Brackets::Square), elements), _) => elements,
            (Expr::Node(Form::Index, parts), _) if parts[0].as_word() == Some("ARRAY") => parts[1].children(),
            _ => return None,
        };
        let rows: Vec<Vec<(Name, Expr)>> =
            elements.iter().map(|element| self.struct_fields(element)).collect::<Option<_>>()?;
        let field = |(position, (name, _)): (usize, &(Name, Expr))| {
            let values = rows.iter().filter_map(|row| Some(row.get(position)?.1.clone())).collect();
            (name.clone(), Expr::call(&function.name, values))
        };
        Some(rows.first()?.iter().enumerate().map(field).collect())
    }

    pub(super) fn field(&self, value: Expr, name: &Name) -> Expr {
        let own =
            self.element_fields(&value).and_then(|fields| fields.into_iter().find(|(field, _)| field.matches(name)));
        own.map_or_else(|| Expr::Node(Form::Field(format!(".{}", name.text).into()), vec![value]), |(_, field)| field)
    }
}
