//! What stands for a value that cannot be known offline, so that the rest of the model can still be rendered.

use std::fmt;
use std::sync::Arc;

use colline_graph::DiagnosticCode;
use minijinja::value::{Enumerator, Object, ObjectRepr};
use minijinja::{State, Value};

use super::Session;
use crate::resource::Doubt;
use colline_jinja::Outcome;

/// What dbt gives a model's template and we do not, so that a call of it is no fault of the project's.
const LACKING_BUILT_INS: [&str; 16] = [
    "check_schema_exists",
    "convert_datetime",
    "cycler",
    "dates_in_range",
    "diff_of_two_dicts",
    "get_relations",
    "joiner",
    "list_relations_without_caching",
    "list_schemas",
    "make_temp_relation",
    "metric",
    "partition_range",
    "py_current_timestring",
    "store_raw_result",
    "try_or_compiler_error",
    "write",
];

/// Anything that is done with it gives another, and makes the model partial.
/// Once it is looped over, tested or left out, the model may also have columns that were not rendered.
pub(super) struct Unknown {
    session: Arc<Session>,
    name: String,
    /// `None` for a name that nothing defines, which is a doubt once it is called.
    doubt: Option<Doubt>,
    /// It stands for data, not for a piece of SQL.
    is_value: bool,
}

impl Unknown {
    /// The result of a call that needs a warehouse. It is a doubt only if it is used.
    pub(super) fn result(session: &Arc<Session>, name: &str) -> Value {
        let doubt = session.placed_doubt(Some(name), format!("the result of {name} needs a warehouse"), false);
        Value::from_object(Self { session: session.clone(), name: name.into(), doubt: Some(doubt), is_value: true })
    }

    /// A value that is a doubt whether it is used or not.
    pub(super) fn reported(session: &Arc<Session>, name: &str, detail: String) -> Value {
        let doubt = session.placed_doubt(Some(name), detail, false);
        Arc::new(Self { session: session.clone(), name: name.into(), doubt: Some(doubt), is_value: true }).used()
    }

    pub(super) fn missing(session: &Arc<Session>, name: &str) -> Value {
        Value::from_object(Self { session: session.clone(), name: name.into(), doubt: None, is_value: false })
    }

    pub(super) fn missing_macro(session: &Arc<Session>, name: &str) -> Value {
        let advice = if name.contains('.') { "; is its package installed?" } else { "" };
        let mut doubt = session.placed_doubt(Some(name), format!("{name} is not defined{advice}"), false);
        let is_own = name.split_once('.').is_none_or(|(package, _)| package == session.setting.root);
        if is_own && session.package == session.setting.root && !LACKING_BUILT_INS.contains(&name) {
            doubt.code = DiagnosticCode::UnknownMacro;
        }
        Arc::new(Self { session: session.clone(), name: name.into(), doubt: Some(doubt), is_value: false }).used()
    }

    fn report(&self, opens: bool) {
        self.doubt.iter().for_each(|doubt| self.session.note(Doubt { opens, ..doubt.clone() }));
    }

    fn used(self: &Arc<Self>) -> Value {
        self.report(false);
        Value::from_dyn_object(self.clone())
    }
}

/// Text that the engine reads as a name or a constant, and that shows what it stands for.
pub(super) fn placeholder(name: &str) -> String {
    format!("${{{}}}", name.replace(|letter: char| !letter.is_alphanumeric() && letter != '_', "_"))
}

impl Object for Unknown {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn get_value(self: &Arc<Self>, _: &Value) -> Option<Value> {
        Some(self.used())
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        self.report(true);
        Enumerator::Empty
    }

    fn is_true(self: &Arc<Self>) -> bool {
        self.report(true);
        true
    }

    fn call(self: &Arc<Self>, _: &mut State<'_, '_>, _: &[Value]) -> Outcome {
        Ok(if self.doubt.is_some() { self.used() } else { Self::missing_macro(&self.session, &self.name) })
    }

    fn call_method(self: &Arc<Self>, _: &mut State<'_, '_>, method: &str, _: &[Value]) -> Outcome {
        Ok(if self.doubt.is_some() {
            self.used()
        } else {
            Self::missing_macro(&self.session, &format!("{}.{method}", self.name))
        })
    }

    fn render(self: &Arc<Self>, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_omitted = self.session.execution().is_some_and(|execution| execution.omitted.contains(&self.name));
        self.report(is_omitted);
        // A var is often a part of a name. A macro's text is not, and must not run into one.
        let space = if self.is_value { "" } else { " " };
        if is_omitted { Ok(()) } else { write!(formatter, "{space}{}{space}", placeholder(&self.name)) }
    }
}

impl fmt::Debug for Unknown {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&placeholder(&self.name))
    }
}
