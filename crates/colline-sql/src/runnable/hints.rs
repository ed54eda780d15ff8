//! What a query asks of its input rows, so that rows can be made up that pass its joins and filters.

use colline_graph::ColumnRef;

use super::origins::carriers;
use crate::DataKind;
use crate::expr::Form;
use crate::limits::with_stack;
use crate::plan::{Definition, Expr, Operator, Plan};

#[derive(Default)]
pub struct Hints {
    pub wishes: Vec<(ColumnRef, Wish)>,
    /// Columns that are compared for equality.
    pub equal: Vec<[ColumnRef; 2]>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Wish {
    /// It is compared with this constant, whose quotes are taken off.
    Equals(String),
    /// A bound of a range.
    Near(String),
    /// It is used as such a value.
    Kind(DataKind),
    /// It is cast to such a value, so if it is text it must spell one.
    CastTo(DataKind),
    List,
    /// Rows are grouped or partitioned by it, so its values should repeat.
    Repeats,
}

const NUMBER_FUNCTIONS: [&str; 12] =
    ["SUM", "AVG", "ROUND", "ABS", "FLOOR", "CEIL", "CEILING", "SQRT", "LN", "EXP", "POWER", "STDDEV"];
const TEXT_FUNCTIONS: [&str; 16] = [
    "LOWER",
    "UPPER",
    "TRIM",
    "LTRIM",
    "RTRIM",
    "LENGTH",
    "REPLACE",
    "SUBSTR",
    "SUBSTRING",
    "LEFT",
    "RIGHT",
    "SPLIT_PART",
    "MD5",
    "STRING_SPLIT",
    "STARTS_WITH",
    "INITCAP",
];
const TIME_FUNCTIONS: [&str; 10] =
    ["DATE_TRUNC", "DATE_PART", "EXTRACT", "DATE_DIFF", "DATEDIFF", "YEAR", "MONTH", "DAY", "STRFTIME", "AGE"];

pub(super) fn gather(plan: &Plan) -> Hints {
    let mut gatherer = Gatherer { plan, hints: Hints::default() };
    for relation in &plan.relations {
        if let Operator::Aggregate(keys) = &relation.operator {
            gatherer.wish(keys, &Wish::Repeats);
        }
        let is_condition = matches!(relation.operator, Operator::Filter(_) | Operator::Join(..));
        relation.operator.expressions().for_each(|expr| gatherer.visit(expr, is_condition));
    }
    for column in &plan.columns {
        match &column.definition {
            Definition::Computed { expr, .. } => gatherer.visit(expr, false),
            Definition::Set(operator, arms) if operator.kind != crate::syntax::SetKind::Union => arms
                .windows(2)
                .for_each(|pair| gatherer.compare(&[Expr::column(pair[0])], "=", &[Expr::column(pair[1])])),
            _ => {}
        }
    }
    gatherer.hints
}

struct Gatherer<'p> {
    plan: &'p Plan,
    hints: Hints,
}

/// A number, a string, a boolean, or one of those with a type or a cast.
fn constant(parts: &[Expr]) -> Option<(String, DataKind)> {
    let [only] = parts else { return None };
    match only.unbracketed() {
        Expr::Word(word) if word.parse::<f64>().is_ok() => Some((word.to_string(), DataKind::Integer)),
        Expr::Word(word) if matches!(&**word, "TRUE" | "FALSE") => Some((word.to_lowercase(), DataKind::Boolean)),
        Expr::Word(word) => {
            let (data_type, text) = word.strip_suffix('\'')?.split_once('\'')?;
            let is_date = text.len() >= 10
                && text
                    .bytes()
                    .take(10)
                    .zip(b"dddd-dd-dd")
                    .all(|(own, wanted)| own == *wanted || (*wanted == b'd' && own.is_ascii_digit()));
            let usual = if is_date { DataKind::Timestamp } else { DataKind::Text };
            Some((text.replace("''", "'"), DataKind::of(data_type).unwrap_or(usual)))
        }
        Expr::Node(Form::Operator("NEGATION"), parts) => {
            constant(&parts[1..]).map(|(text, kind)| (format!("-{text}"), kind))
        }
        other => {
            constant(other.as_call().filter(|(function, _)| function.name == "CAST")?.1.first()?.children().get(..1)?)
        }
    }
}

/// A text that a LIKE pattern, or a simple regular expression, matches.
fn example(pattern: &str, is_regular: bool) -> String {
    if !is_regular {
        return pattern.replace('%', "").replace('_', "x");
    }
    let first =
        pattern.split('|').next().unwrap_or(pattern).replace("[0-9]", "7").replace("\\d", "7").replace(".*", "");
    first.replace(['^', '$', '(', ')', '+', '*', '?', '\\'], "")
}

impl Gatherer<'_> {
    fn wish(&mut self, parts: &[Expr], wish: &Wish) {
        let only_copies = !matches!(wish, Wish::Equals(_) | Wish::Near(_));
        self.hints
            .wishes
            .extend(carriers(self.plan, parts, only_copies).into_iter().map(|column| (column, wish.clone())));
    }

    fn compare(&mut self, left: &[Expr], operator: &str, right: &[Expr]) {
        let is_equality = matches!(operator, "=" | "<>");
        match (constant(left), constant(right)) {
            (Some((text, kind)), _) | (_, Some((text, kind))) => {
                let wish = if is_equality { Wish::Equals(text) } else { Wish::Near(text) };
                for side in [left, right] {
                    self.wish(side, &wish);
                    self.wish(side, &Wish::Kind(kind));
                }
            }
            _ if is_equality => {
                let rights = carriers(self.plan, right, false);
                for left in carriers(self.plan, left, false) {
                    self.hints.equal.extend(rights.iter().map(|right| [left.clone(), right.clone()]));
                }
            }
            _ => {}
        }
    }

    fn visit(&mut self, expr: &Expr, is_condition: bool) {
        let one = std::slice::from_ref;
        match expr.unbracketed() {
            Expr::Ref(_) if is_condition => self.wish(one(expr), &Wish::Kind(DataKind::Boolean)),
            Expr::Ref(_) | Expr::Word(_) => {}
            Expr::Node(form, parts) => {
                match form {
                    Form::Chain => self.chain(parts),
                    Form::Operator(name) => self.predicate(name, parts),
                    Form::Case => self.case(parts),
                    Form::Window(_) => self.wish(parts[0].children(), &Wish::Repeats),
                    Form::Call(function) => self.call(&function.name, parts),
                    _ => {}
                }
                parts.iter().for_each(|part| with_stack(|| self.visit(part, false)));
            }
        }
    }

    fn chain(&mut self, parts: &[Expr]) {
        for at in (1..parts.len() - 1).step_by(2) {
            let operator = parts[at].as_word().unwrap_or_default();
            // What stands to the left is all the chain so far, so only the first operand is a column alone.
            let operands = [parts.get(..1).filter(|_| at == 1), parts.get(at + 1..at + 2)];
            let has_interval = parts[at + 1].any(&|part| part.as_word() == Some("INTERVAL"));
            let kind = match operator {
                "=" | "<>" | "<" | "<=" | ">" | ">=" => {
                    self.compare(&parts[..at], operator, &parts[at + 1..at + 2]);
                    continue;
                }
                "+" | "-" if has_interval => DataKind::Timestamp,
                "+" | "*" | "/" | "//" | "%" => DataKind::Integer,
                "AND" | "OR" => DataKind::Boolean,
                "||" => DataKind::Text,
                _ => continue,
            };
            operands.into_iter().flatten().for_each(|operand| self.wish(operand, &Wish::Kind(kind)));
        }
    }

    fn predicate(&mut self, name: &str, parts: &[Expr]) {
        let part = |at: usize| parts.get(at..at + 1).unwrap_or_default();
        match (name, parts.get(2)) {
            ("IN" | "NOT_IN", Some(Expr::Node(Form::List(_), items))) => {
                items.chunks(1).for_each(|item| self.compare(part(0), "=", item))
            }
            ("IN" | "NOT_IN" | "IS_DISTINCT_FROM" | "IS_NOT_DISTINCT_FROM", _) => self.compare(part(0), "=", part(2)),
            ("BETWEEN", _) => [2, 4].into_iter().for_each(|at| self.compare(part(0), "<", part(at))),
            ("LIKE" | "ILIKE" | "REGEXP" | "SIMILAR_TO", _) => self.matches(part(0), part(2), !name.ends_with("LIKE")),
            ("NOT", _) => self.wish(part(1), &Wish::Kind(DataKind::Boolean)),
            ("IS", _) => self.wish(part(0), &Wish::Kind(DataKind::Boolean)),
            _ => {}
        }
    }

    fn matches(&mut self, value: &[Expr], pattern: &[Expr], is_regular: bool) {
        self.wish(value, &Wish::Kind(DataKind::Text));
        constant(pattern).inspect(|(pattern, _)| self.wish(value, &Wish::Equals(example(pattern, is_regular))));
    }

    fn case(&mut self, parts: &[Expr]) {
        for pair in parts.windows(2).filter(|pair| pair[0].as_word() == Some("WHEN")) {
            if parts[1].as_word() == Some("WHEN") {
                self.wish(&pair[1..], &Wish::Kind(DataKind::Boolean));
            } else {
                self.compare(&parts[1..2], "=", &pair[1..]);
            }
        }
    }

    fn call(&mut self, name: &str, parts: &[Expr]) {
        let arguments = parts[0].children();
        let first = arguments.get(..1).unwrap_or_default();
        // A pivot's aggregate ends with `FOR key IN (value)`.
        if let [word, keys, Expr::Word(values)] = parts[parts.len() - 1].children()
            && word.as_word() == Some("FOR")
        {
            let value = values.trim_start_matches("IN (").trim_end_matches(')').trim_matches('\'');
            self.wish(keys.children(), &Wish::Equals(value.into()));
        }
        match (name, arguments) {
            ("CAST" | "TRY_CAST", [only]) if let [value, _, Expr::Word(data_type)] = only.children() => {
                DataKind::of(data_type).inspect(|kind| self.wish(std::slice::from_ref(value), &Wish::CastTo(*kind)));
            }
            ("UNNEST" | "EXPLODE", _) => self.wish(arguments, &Wish::List),
            ("NULLIF", [_, _]) => self.compare(first, "=", &arguments[1..]),
            ("COALESCE" | "IFNULL", [.., _]) if let Some((_, kind)) = constant(&arguments[arguments.len() - 1..]) => {
                self.wish(arguments, &Wish::Kind(kind))
            }
            (_, [_, _, ..]) if name.starts_with("REGEXP") => self.matches(first, &arguments[1..2], true),
            _ if NUMBER_FUNCTIONS.contains(&name) => self.wish(first, &Wish::Kind(DataKind::Integer)),
            _ if TEXT_FUNCTIONS.contains(&name) => self.wish(first, &Wish::Kind(DataKind::Text)),
            _ if TIME_FUNCTIONS.contains(&name) => {
                let operands = arguments.iter().flat_map(|own| {
                    if let Expr::Node(Form::Phrase, words) = own { &words[..] } else { std::slice::from_ref(own) }
                });
                operands.for_each(|operand| self.wish(std::slice::from_ref(operand), &Wish::Kind(DataKind::Timestamp)));
            }
            _ => {}
        }
    }
}
