//! The strings of a JSON file, each with its place in that file.

use std::sync::Arc;

use colline_graph::{Diagnostic, DiagnosticCode, Notation};
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::traced::{SourceFile, Traced};

/// Reads the file. `subject` is what a diagnostic calls it.
pub(crate) fn parse<'f, T: Deserialize<'f>>(file: &'f Arc<SourceFile>, subject: &str) -> Result<T, Box<Diagnostic>> {
    serde_json::from_str(&file.text).map_err(|error| {
        let place = file.at_line(error.line(), error.column());
        // The library's message can quote a value, which could be a secret.
        let cause =
            if error.is_data() { "it does not have the form of one".into() } else { Notation::Json.describe(error) };
        Box::new(place.report(Diagnostic::of(DiagnosticCode::InvalidSource, subject).with_detail(cause)))
    })
}

/// The strings of a value of the file that is a string or a list of them.
pub(crate) fn strings(file: &Arc<SourceFile>, value: &RawValue) -> Vec<Traced> {
    let items: Vec<&RawValue> = serde_json::from_str(value.get()).unwrap_or_else(|_| vec![value]);
    let traced = |item: &RawValue| {
        let text: String = serde_json::from_str(item.get()).ok()?;
        let start = item.get().as_ptr().addr().checked_sub(file.text.as_ptr().addr())?;
        let written = Traced::verbatim(file, start + 1..start + item.get().len() - 1);
        let unescaped = Traced::unescaped(&written, &text);
        if text.contains('\r') { unescaped.replace("\r", &Traced::default()) } else { Some(unescaped) }
    };
    items.into_iter().filter_map(traced).collect()
}
