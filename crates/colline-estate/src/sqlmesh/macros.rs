//! Expands SQLMesh's `@` variables and macros in the text, before it is parsed.

use std::collections::BTreeMap;
use std::sync::Arc;

use colline_graph::{Diagnostic, DiagnosticCode, Text};
use colline_sql::Settings;
use serde_json::Value as Json;

use super::KnownColumns;
use super::header::Properties;
use super::project::Project;
use crate::scan::{self, Kind, Token};
use crate::traced::{Place, Traced, placeholder_text};

/// How deep macros may be in one another, and how much text one model's may make in all.
const MAX_DEPTH: usize = 64;
const MAX_EXPANDED_BYTES: usize = 16 << 20;

/// The macros that stand for a clause's keyword, and keep the clause only under a condition.
const CLAUSES: [(&str, &str); 7] = [
    ("with", "WITH"),
    ("join", "JOIN"),
    ("where", "WHERE"),
    ("group_by", "GROUP BY"),
    ("having", "HAVING"),
    ("order_by", "ORDER BY"),
    ("limit", "LIMIT"),
];
const JOIN_WORDS: [&str; 7] = ["left", "right", "full", "inner", "outer", "cross", "natural"];
const CLAUSE_STARTS: [&str; 13] = [
    "select",
    "join",
    "where",
    "group",
    "having",
    "qualify",
    "order",
    "limit",
    "union",
    "except",
    "intersect",
    "group_by",
    "order_by",
];

pub(super) struct Expander<'p> {
    project: &'p Project<'p>,
    known: &'p KnownColumns,
    pub settings: Arc<Settings>,
    /// The values of `@DEF`, of a blueprint and of lambdas' parameters. The last of a name stands.
    pub locals: Vec<(String, Traced)>,
    pub this_model: String,
    /// A macro has asked for the columns of some table.
    pub has_asked: bool,
    depth: usize,
    bytes_left: usize,
}

/// The text of each variable of the interval that is built. As when SQLMesh loads a model, that is the first day of 1970.
pub(super) fn moment_variables() -> impl Iterator<Item = (String, &'static str)> {
    let time = "1970-01-01 00:00:00";
    let forms = [
        ("ds", "1970-01-01"),
        ("date", "1970-01-01"),
        ("dt", time),
        ("dtntz", time),
        ("ts", time),
        ("tstz", time),
        ("epoch", "0"),
        ("millis", "0"),
        ("hour", "0"),
    ];
    ["start", "end", "execution", "latest"]
        .into_iter()
        .flat_map(move |bound| forms.map(|(form, text)| (format!("{bound}_{form}"), text)))
}

fn as_sql(value: &Json) -> String {
    match value {
        Json::String(text) => format!("'{}'", text.replace('\'', "''")),
        Json::Array(items) => format!("[{}]", items.iter().map(as_sql).collect::<Vec<_>>().join(", ")),
        other => other.to_string(),
    }
}

impl<'p> Expander<'p> {
    pub(super) fn new(project: &'p Project<'p>, known: &'p KnownColumns, locals: Properties) -> Self {
        let settings = project.settings.clone();
        Self {
            project,
            known,
            settings,
            locals: locals.0,
            this_model: String::new(),
            has_asked: false,
            depth: 0,
            bytes_left: MAX_EXPANDED_BYTES,
        }
    }

    pub(super) fn enter_model(&mut self, name: &str, settings: &Arc<Settings>) {
        self.this_model = name.into();
        self.settings = settings.clone();
    }

    /// The variables, as a Jinja block is given them.
    pub(super) fn variable_texts(&self) -> BTreeMap<String, String> {
        let text = |value: &Json| value.as_str().map_or_else(|| value.to_string(), Into::into);
        let mut texts: BTreeMap<String, String> =
            self.project.variables.iter().map(|(name, it)| (name.clone(), text(it))).collect();
        texts.extend(self.locals.iter().map(|(name, value)| (name.clone(), scan::unquoted(value).as_str().into())));
        texts.extend([("this_model".into(), self.this_model.clone()), ("runtime_stage".into(), "evaluating".into())]);
        texts
    }

    /// A variable's value, as SQL.
    pub(super) fn variable(&self, name: &str, place: &Place) -> Option<Traced> {
        if let Some((_, value)) = self.locals.iter().rfind(|(local, _)| local.eq_ignore_ascii_case(name)) {
            return Some(value.clone());
        }
        let name = name.to_lowercase();
        let sql = match name.as_str() {
            _ if let Some(value) = self.project.variables.get(&name) => as_sql(value),
            "this_model" => self.this_model.clone(),
            "gateway" => as_sql(&self.project.gateway.as_str().into()),
            "runtime_stage" => "'evaluating'".into(),
            "this_env" => "'prod'".into(),
            _ => match (name.rsplit('_').next(), moment_variables().find(|(known, _)| *known == name)?.1) {
                (Some("date"), text) => format!("CAST('{text}' AS DATE)"),
                (Some("dt" | "dtntz"), text) => format!("CAST('{text}' AS TIMESTAMP)"),
                (_, "0") => "0".into(),
                (_, text) => format!("'{text}'"),
            },
        };
        Some(Traced::made(sql, place))
    }

    pub(super) fn missing_variable(name: &str, place: &Place) -> Traced {
        let detail = format!("@{name} has no value; give one with --var {name}=VALUE");
        Traced::placeholder(name, place, Diagnostic::of(DiagnosticCode::MissingVariable, "a model").with_detail(detail))
    }

    pub(super) fn columns_of(&mut self, table: &Traced) -> Option<&'p [Text]> {
        self.has_asked = true;
        self.known.get(&colline_sql::table_id(table.as_str(), &self.settings)).map(Vec::as_slice)
    }

    pub(super) fn expand(&mut self, text: &Traced) -> Traced {
        if !text.as_str().contains(['@', ',']) {
            return text.clone();
        }
        if self.depth == MAX_DEPTH || self.bytes_left < text.len() {
            self.bytes_left = 0;
            return unknown_part("macros", "its macros nest too deeply, or make too much text", &text.place_at(0));
        }
        self.bytes_left -= text.len();
        self.depth += 1;
        let expanded = self.expand_tokens(text);
        self.depth -= 1;
        self.bytes_left = self.bytes_left.saturating_sub(expanded.len().saturating_sub(text.len()));
        expanded
    }

    fn expand_tokens(&mut self, text: &Traced) -> Traced {
        let tokens: Vec<Token> = scan::tokens(text.as_str()).collect();
        let mut out = Traced::default();
        let mut copied = 0;
        for (position, token) in tokens.iter().enumerate() {
            if token.range.start < copied || self.bytes_left < out.len() {
                continue;
            }
            let next = tokens.get(position + 1);
            let is_trailing_comma = token.is(",") && next.is_some_and(|next| next.is("from"));
            let holds_variable = token.kind == Kind::Quoted && token.text.contains("@{");
            if !token.is("@") && !is_trailing_comma && !holds_variable {
                continue;
            }
            out.push(&text.slice(copied..token.range.start));
            copied = token.range.end;
            if holds_variable {
                out.push(&self.fill(&text.slice(token.range.clone())));
            } else if token.is("@") {
                copied = self.expand_one(text, &tokens[position..], tokens[..position].last(), &mut out);
            }
        }
        out.push(&text.from(copied));
        out
    }

    /// Adds what the `@` that starts `tokens` stands for. Gives where the text goes on.
    fn expand_one(&mut self, text: &Traced, tokens: &[Token], previous: Option<&Token>, out: &mut Traced) -> usize {
        let sign = &tokens[0];
        let place = text.place_at(sign.range.start);
        let is_joined =
            |position: usize| tokens.get(position).filter(|token| token.range.start == tokens[position - 1].range.end);
        let Some(word) = is_joined(1).filter(|word| word.kind != Kind::Symbol || word.is("{")) else {
            out.push(&text.slice(sign.range.clone()));
            return sign.range.end;
        };
        if word.kind != Kind::Word {
            let end = if word.is("{") { scan::closing(text.as_str(), word.range.start) } else { Some(word.range.end) };
            let end = end.unwrap_or(word.range.end);
            out.push(&self.fill(&text.slice(if word.is("{") { sign.range.start } else { word.range.start }..end)));
            return end;
        }
        let call = is_joined(2)
            .filter(|open| open.is("("))
            .and_then(|open| Some((open, scan::closing(text.as_str(), open.range.start)?)));
        let Some((open, end)) = call else {
            let is_in_name = previous.is_some_and(|it| it.kind == Kind::Word && it.range.end == sign.range.start);
            let is_stage = is_joined(2).is_some_and(|next| next.is_any(&["/", "."]));
            out.push(&match self.variable(word.text, &place) {
                Some(value) if is_in_name => scan::unquoted(&value),
                Some(value) => value,
                None if is_stage => text.slice(sign.range.start..word.range.end),
                None => Self::missing_variable(word.text, &place),
            });
            return word.range.end;
        };

        let inside = text.slice(open.range.end..end - 1);
        let mut following = tokens.iter().skip_while(|token| token.range.start < end);
        if let Some((name, keyword)) = CLAUSES.iter().find(|(name, _)| word.is(name)) {
            let condition = self.expand(&inside);
            if self.holds(&condition) != Some(false) {
                out.push(&Traced::made(*keyword, &place));
                return end;
            }
            return drop_clause(name, following, out).unwrap_or(text.len());
        }
        let next = following.next();
        let expansion = self.call(&word.text.to_lowercase(), &scan::split(&inside, ","), &place).unwrap_or_else(|| {
            let is_whole_item = previous.is_none_or(|it| it.is_any(&["select", "distinct", ","]))
                && next.is_none_or(|it| it.is_any(&[",", "from"]));
            self.unknown_macro(word.text, &inside, is_whole_item, &place)
        });
        out.push(&expansion);
        // An item that comes to nothing takes one comma with it.
        if expansion.is_blank() {
            if out.as_str().trim_end().ends_with(',') {
                out.truncate(out.as_str().trim_end().len() - 1);
            } else if let Some(comma) = next.filter(|next| next.is(",")) {
                return comma.range.end;
            }
        }
        end
    }

    /// A macro in Python stands as a function of its arguments, so that the columns in those are still read.
    fn unknown_macro(&mut self, name: &str, arguments: &Traced, may_be_columns: bool, place: &Place) -> Traced {
        let detail = format!("@{name} is a macro in Python or is not defined, and is not run");
        let function = if may_be_columns {
            unknown_part(name, &detail, place)
        } else {
            Traced::placeholder(
                name,
                place,
                Diagnostic::of(DiagnosticCode::UnrenderedTemplate, "a model").with_detail(detail),
            )
        };
        let mut arguments = scan::split(&self.expand(arguments), ",");
        arguments.retain(|argument| !argument.as_str().starts_with('{'));
        let values: Vec<Traced> = arguments
            .iter()
            .map(|it| it.as_str().split_once(":=").map_or(it.clone(), |(_, value)| it.part(value)))
            .collect();
        Traced::compose("{}({})", &[&function, &Traced::join(&values, ", ")], place)
    }

    /// The text with the bare value of each `@{name}` and `@name` in it.
    pub(super) fn fill(&self, text: &Traced) -> Traced {
        let mut filled = Traced::default();
        let mut copied = 0;
        for (start, _) in text.as_str().match_indices('@') {
            let rest = &text.as_str()[start + 1..];
            let (name, length) = match rest.strip_prefix('{').and_then(|rest| rest.split_once('}')) {
                Some((name, _)) => (name, name.len() + 3),
                None => rest
                    .split(|letter| !scan::is_word_letter(letter))
                    .next()
                    .map_or(("", 1), |name| (name, name.len() + 1)),
            };
            if name.is_empty() || start < copied {
                continue;
            }
            let place = text.place_at(start);
            filled.push(&text.slice(copied..start));
            filled.push(
                &self
                    .variable(name, &place)
                    .map_or_else(|| Self::missing_variable(name, &place), |it| scan::unquoted(&it)),
            );
            copied = start + length;
        }
        filled.push(&text.from(copied));
        filled
    }

    /// The value of an expression of constants. There is none if it names anything else.
    pub(super) fn evaluate(&self, expression: &Traced) -> Option<Json> {
        let mut jinja = String::new();
        let tokens: Vec<Token> = scan::tokens(expression.as_str()).collect();
        for (position, token) in tokens.iter().enumerate() {
            let previous = tokens[..position].last().map_or("", |previous| previous.text);
            let lower = token.text.to_lowercase();
            jinja.push_str(&match (token.kind, lower.as_str()) {
                (Kind::String, _) => Json::from(token.text.trim_matches('\'').replace("''", "'")).to_string(),
                (Kind::Word, "and" | "or" | "not" | "in" | "is" | "true" | "false") => format!(" {lower} "),
                (Kind::Word, "null") => " none ".into(),
                (Kind::Word, _) if lower.chars().all(|letter| letter.is_ascii_digit()) => lower,
                (Kind::Symbol, "=")
                    if !["<", ">", "!", "="].contains(&previous)
                        && tokens.get(position + 1).is_none_or(|it| !it.is("=")) =>
                {
                    "==".into()
                }
                (Kind::Symbol, "|") => if previous == "|" { "~" } else { "" }.into(),
                (Kind::Symbol, _) if "=<>!+-*/%.,()[]".contains(&lower) => lower,
                _ => return None,
            });
        }
        let environment = colline_jinja::environment();
        let jinja = jinja.replace("<>", "!=");
        let is_short = tokens.len() < 1_000;
        let value = environment.compile_expression(if is_short { &jinja } else { "" }).ok()?.eval(()).ok()?;
        Some(colline_jinja::to_json(&value))
    }

    pub(super) fn holds(&self, condition: &Traced) -> Option<bool> {
        let value = self.evaluate(condition)?;
        value.as_bool().or(value.as_f64().map(|number| number != 0.0)).or(value.is_null().then_some(false))
    }

    pub(super) fn evaluated(&self, expression: &Traced) -> Option<Traced> {
        Some(Traced::made(as_sql(&self.evaluate(expression)?), &expression.place_at(0)))
    }
}

/// What stands for SQL that could be any columns.
pub(super) fn unknown_part(name: &str, detail: &str, place: &Place) -> Traced {
    let mut text = Traced::made(placeholder_text(name), place);
    let diagnostic = Diagnostic::of(DiagnosticCode::UnrenderedTemplate, "a model").with_reference(text.as_str());
    text.remark(0, place, diagnostic.with_detail(detail));
    text
}

/// Takes a join's first words off `out`, and gives where the text goes on after the clause.
fn drop_clause<'t>(clause: &str, following: impl Iterator<Item = &'t Token<'t>>, out: &mut Traced) -> Option<usize> {
    while clause == "join"
        && let Some(word) = out.as_str().split_whitespace().next_back()
        && JOIN_WORDS.iter().any(|known| word.eq_ignore_ascii_case(known))
    {
        out.truncate(out.as_str().trim_end().len() - word.len());
    }
    let mut depth = 0;
    let mut sign = None;
    for token in following {
        depth += token.nesting();
        let starts_join = clause == "join" && token.is_any(&JOIN_WORDS);
        if depth < 0 || (depth == 0 && (token.is_any(&CLAUSE_STARTS) || token.is(";") || starts_join)) {
            return Some(sign.unwrap_or(token.range.start));
        }
        sign = if token.is("@") { Some(token.range.start) } else { None };
    }
    None
}
