//! Jinja outside dbt. A name with no value is a placeholder, and a condition on one is rendered each way.

mod airflow;
mod names;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::{Arc, LazyLock};

use colline_graph::{Diagnostic, DiagnosticCode};
use colline_jinja::{CALLEE_FILTER, MAX_TEXT_BYTES, Prepared};
use minijinja::value::ValueKind;
use minijinja::{Environment, Error, ErrorKind, OutputSpan, OutputSpanKind, Value};
use regex::Regex;

use self::names::{Branches, Rendering, Use};
use crate::traced::{Traced, placeholder_text};
use crate::{Estate, SQL_EXTENSIONS, folders_of, has_extension, joined};

/// How many times a template is rendered at most, to read all its branches.
const MAX_RENDERINGS: usize = 8;

const MAIN: &str = "<sql>";
const SUBJECT: &str = "a template";

/// Between two renderings, or two statements of a program. It ends a statement and a batch in every dialect.
pub const BATCH_BREAK: &str = "\n-- COMMAND ----------\n";

static BLOCK_TAG: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)\{%[-+]?\s*(if|for|set|macro|include|import|from|raw|with|extends)\b").expect("it is valid")
});

/// Whether SQL text has tags that only running it as Jinja can make sense of.
pub(crate) fn has_jinja_blocks(text: &str) -> bool {
    text.contains("{%") && BLOCK_TAG.is_match(text)
}

pub(crate) struct Template<'t> {
    estate: &'t Estate,
    variables: &'t BTreeMap<String, String>,
    /// The file that it is in, beside which other templates are looked for.
    file: &'t str,
    /// What the code that runs it gives, by dotted paths such as `params.day`.
    pub given: BTreeMap<String, Value>,
}

#[derive(Default)]
pub(crate) struct Rendered {
    pub text: Traced,
    /// The renderings after the first.
    pub conditional: Vec<Range<usize>>,
    /// The files that it includes.
    pub included: BTreeSet<String>,
}

impl<'t> Template<'t> {
    pub(crate) fn new(estate: &'t Estate, variables: &'t BTreeMap<String, String>, file: &'t str) -> Self {
        Self { estate, variables, file, given: BTreeMap::new() }
    }

    /// Each different rendering in turn. A template that fails stays as it is, with a diagnostic.
    pub(crate) fn render_or_keep(&self, source: &Traced) -> Rendered {
        let mut rendered = Rendered::default();
        for (position, text) in self.renderings(source, &mut rendered.included).iter().enumerate() {
            if position > 0 {
                rendered.text.push_str(BATCH_BREAK);
                rendered.conditional.push(rendered.text.len()..rendered.text.len() + text.len());
            }
            rendered.text.push(text);
        }
        rendered
    }

    /// There is at least one. In the first, every condition that is not known holds.
    pub(crate) fn renderings(&self, source: &Traced, included: &mut BTreeSet<String>) -> Vec<Traced> {
        let (marked, conditions) = with_marked_conditions(source);
        let prepared = Prepared::new(marked.as_str());
        let mut texts: Vec<Traced> = Vec::new();
        let mut pending = vec![Branches::All];
        let (mut met, mut taken) = (BTreeSet::new(), BTreeSet::new());
        let mut count = 0;
        while let Some(branches) = pending.pop() {
            let rendering = Rendering::new(self.variables.clone(), self.given.clone(), branches.clone());
            let outcome = self.run(&prepared, &rendering);
            let progress = rendering.finish();
            included.extend(progress.included.iter().cloned());
            let mut text = match outcome {
                Ok((output, spans)) => traced_output(&output, &spans, &marked, &prepared, progress.has_assumed_date),
                Err(error) if texts.is_empty() => return vec![failed(source, &marked, &prepared, &error)],
                // A branch can fail on purpose, for a value that is never given.
                Err(_) => continue,
            };
            for (name, used) in &progress.uses {
                remark_on(&mut text, source, name, *used, &conditions);
            }
            if texts.iter().all(|earlier| earlier.as_str() != text.as_str()) {
                texts.push(text);
            }

            count += 1;
            met.extend(progress.decisions.keys().copied());
            taken.extend(progress.decisions.iter().filter(|(_, holds)| **holds).map(|(condition, _)| *condition));
            let untaken = met.difference(&taken).next().copied();
            match (branches, untaken) {
                (Branches::All, _) if !met.is_empty() => pending.push(Branches::Only(None)),
                (_, Some(condition)) if count < MAX_RENDERINGS => {
                    taken.insert(condition);
                    pending.push(Branches::Only(Some(condition)));
                }
                (_, Some(condition)) => {
                    let detail =
                        format!("only {MAX_RENDERINGS} of its ways are read, since its variables have no values");
                    let diagnostic = Diagnostic::of(DiagnosticCode::DynamicSql, SUBJECT).with_detail(detail);
                    texts[0].remark(0, &source.place_at(conditions.get(condition).copied().unwrap_or(0)), diagnostic);
                }
                (_, None) => {}
            }
        }
        texts
    }

    fn run(&self, prepared: &Prepared, rendering: &Arc<Rendering>) -> Result<(String, Vec<OutputSpan>), Error> {
        let mut environment = colline_jinja::environment();
        environment.add_filter(CALLEE_FILTER, callee);
        airflow::add_filters(&mut environment);
        rendering.add_to(&mut environment);
        self.add_loader(&mut environment, rendering);
        let render = || {
            let template = environment.template_from_named_str(MAIN, &prepared.text)?;
            template.render_with_spans(rendering.context(&environment))
        };
        match std::panic::catch_unwind(std::panic::AssertUnwindSafe(render)) {
            Ok(Ok((output, _))) if output.len() > MAX_TEXT_BYTES => {
                Err(colline_jinja::failure(format!("its SQL is limited to {MAX_TEXT_BYTES} bytes")))
            }
            Ok(outcome) => outcome,
            Err(_) => Err(colline_jinja::failure("colline has a bug here; please report this template")),
        }
    }

    /// A template can include only other templates, from its own folder or one above it within the root.
    fn add_loader(&self, environment: &mut Environment, rendering: &Arc<Rendering>) {
        let (files, file, rendering) = (self.estate.files.clone(), self.file.to_owned(), rendering.clone());
        environment.set_loader(move |path| {
            if !has_extension(path, &SQL_EXTENSIONS) && !has_extension(path, &["jinja", "jinja2", "j2", "tpl"]) {
                return Ok(None);
            }
            for name in folders_of(&file).filter_map(|folder| joined(folder, path)) {
                if let Ok(text) = files.read(&name, None) {
                    rendering.note_included(name);
                    return Ok(Some(Prepared::new(&text.replace("\r\n", "\n")).text.into_owned()));
                }
            }
            Ok(None)
        });
    }
}

/// A flag that `--var` gives stands for a function too, as in `{% if is_init() %}`.
fn callee(value: Value, _name: &str, _offset: usize) -> Value {
    if value.kind() == ValueKind::Bool { Value::from_function(move || value.clone()) } else { value }
}

/// Puts each `if` and `elif` in a call that tells whether it looked at a name with no value. Gives where each one is.
fn with_marked_conditions(source: &Traced) -> (Traced, Vec<usize>) {
    static CONDITION: LazyLock<Regex> = LazyLock::new(|| {
        let skipped = r"\{%[-+]?\s*raw\b.*?endraw|\{#.*?#\}";
        Regex::new(&format!(r"(?s){skipped}|\{{%[-+]?\s*(?:el)?if\b(.*?):?\s*[-+]?%\}}")).expect("it is valid")
    });
    let mut marked = Traced::default();
    let mut conditions = Vec::new();
    let mut copied = 0;
    if source.as_str().contains("{%") {
        for condition in CONDITION.captures_iter(source.as_str()).filter_map(|found| found.get(1)) {
            marked.push(&source.slice(copied..condition.start()));
            marked.push_str(&format!(" __decide({}, __mark(), (", conditions.len()));
            marked.push(&source.slice(condition.range()));
            marked.push_str(")) ");
            conditions.push(condition.start());
            copied = condition.end();
        }
    }
    marked.push(&source.from(copied));
    (marked, conditions)
}

fn traced_output(
    output: &str,
    spans: &[OutputSpan],
    source: &Traced,
    prepared: &Prepared,
    has_assumed_date: bool,
) -> Traced {
    let mut text = Traced::made("", &source.place_at(0));
    let mut copied = 0;
    for span in spans.iter().filter(|span| span.name() == MAIN) {
        let Some(piece) = output.get(span.output_range()).filter(|piece| !piece.is_empty()) else { continue };
        text.push_str(output.get(copied..span.output_range().start).unwrap_or_default());
        copied = span.output_range().end;
        let start = prepared.original_offset(span.source_range().start);
        let written = source.slice(start..start + piece.len());
        if span.kind() == OutputSpanKind::Raw && written.as_str() == piece {
            text.push(&written);
            continue;
        }
        let expression = prepared.text.get(span.source_range()).unwrap_or_default();
        let date = if has_assumed_date { airflow::date_shown_by(expression, piece) } else { None };
        text.push(&Traced::made(date.map_or(piece.into(), placeholder_text), &source.place_at(start)));
    }
    text.push_str(output.get(copied..).unwrap_or_default());
    text
}

/// Says what was done about a name that has no value, where the template first has it.
fn remark_on(text: &mut Traced, source: &Traced, name: &str, used: Use, conditions: &[usize]) {
    let last_part = name.rsplit('.').next().unwrap_or(name);
    let is_in_tag = |(start, _): &(usize, &str)| {
        let before = &source.as_str()[..*start];
        before.rfind("{{").max(before.rfind("{%")) > before.rfind("}}").max(before.rfind("%}"))
    };
    let first = match used {
        Use::Condition(Some(condition)) => conditions.get(condition).map(|start| start + 1),
        _ => source.as_str().match_indices(last_part).take(64).find(is_in_tag).map(|(start, _)| start),
    };
    let place = source.place_at(first.unwrap_or(0));
    let advice = format!("give one with --var {name}=VALUE");
    let (code, detail) = match used {
        Use::Condition(_) => {
            (DiagnosticCode::MissingVariable, format!("{name} has no value, so each branch is read; {advice}"))
        }
        Use::Loop => {
            (DiagnosticCode::UnrenderedTemplate, format!("{name} has no value, so its loop is read once; {advice}"))
        }
        Use::Call => (DiagnosticCode::UnrenderedTemplate, format!("{name} is not defined")),
        Use::Other => {
            (DiagnosticCode::DynamicSql, format!("{name} has no value, and may decide what SQL is made; {advice}"))
        }
    };
    let diagnostic = Diagnostic::of(code, SUBJECT).with_reference(placeholder_text(name)).with_detail(detail);
    text.remark(text.offset_nearest(&place), &place, diagnostic);
}

/// The template's own text, with the cause. The parser then reads the text of every branch.
fn failed(source: &Traced, marked: &Traced, prepared: &Prepared, error: &Error) -> Traced {
    let range = if error.name() == Some(MAIN) { error.range() } else { None };
    let place = marked.place_at(range.map_or(0, |range| prepared.original_offset(range.start)));
    let is_invalid = error.kind() == ErrorKind::SyntaxError;
    let code = if is_invalid { DiagnosticCode::InvalidTemplate } else { DiagnosticCode::UnrenderedTemplate };
    let mut text = source.clone();
    text.remark(
        text.offset_nearest(&place),
        &place,
        Diagnostic::of(code, SUBJECT).with_detail(colline_jinja::cause(error)),
    );
    text
}
