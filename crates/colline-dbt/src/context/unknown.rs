//! What stands for a value that cannot be known offline, so that the rest of the model can still be rendered.

use std::fmt;
use std::sync::Arc;

use minijinja::value::{Enumerator, Object, ObjectRepr};
use minijinja::{State, Value};

use super::Session;
use crate::jinja::Outcome;
use crate::resource::Doubt;

/// Anything that is done with it gives another, and makes the model partial.
pub(super) struct Unknown {
    session: Arc<Session>,
    name: String,
    /// `None` for a name that nothing defines, which is a doubt once it is called.
    doubt: Option<Doubt>,
}

impl Unknown {
    /// The result of a call that needs a warehouse. It is a doubt only if it is used.
    pub(super) fn result(session: &Arc<Session>, name: &str) -> Value {
        let doubt = session.placed_doubt(Some(name), format!("the result of {name} needs a warehouse"), true);
        Value::from_object(Self { session: session.clone(), name: name.into(), doubt: Some(doubt) })
    }

    /// A value that is a doubt whether it is used or not.
    pub(super) fn reported(session: &Arc<Session>, name: &str, detail: String) -> Value {
        let doubt = session.placed_doubt(Some(name), detail, true);
        session.note(doubt.clone());
        Value::from_object(Self { session: session.clone(), name: name.into(), doubt: Some(doubt) })
    }

    pub(super) fn missing(session: &Arc<Session>, name: &str) -> Value {
        Value::from_object(Self { session: session.clone(), name: name.into(), doubt: None })
    }

    pub(super) fn missing_macro(session: &Arc<Session>, name: &str) -> Value {
        let advice = if name.contains('.') { "; is its package installed?" } else { "" };
        Self::reported(session, name, format!("{name} is not defined{advice}"))
    }

    fn used(self: &Arc<Self>) -> Value {
        self.doubt.iter().for_each(|doubt| self.session.note(doubt.clone()));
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
        self.used();
        Enumerator::Empty
    }

    fn is_true(self: &Arc<Self>) -> bool {
        self.used();
        true
    }

    fn call(self: &Arc<Self>, _: &mut State<'_, '_>, _: &[Value]) -> Outcome {
        Ok(if self.doubt.is_some() { self.used() } else { Self::missing_macro(&self.session, &self.name) })
    }

    fn call_method(self: &Arc<Self>, _: &mut State<'_, '_>, method: &str, _: &[Value]) -> Outcome {
        Ok(if self.doubt.is_some() { self.used() } else { Self::missing_macro(&self.session, &format!("{}.{method}", self.name)) })
    }

    fn render(self: &Arc<Self>, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.used();
        let is_omitted = self.session.execution().is_some_and(|execution| execution.omits_unknowns);
        if is_omitted { Ok(()) } else { formatter.write_str(&placeholder(&self.name)) }
    }
}

impl fmt::Debug for Unknown {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&placeholder(&self.name))
    }
}
