//! Whether two printed expressions mean the same, however each was spelled.

use std::collections::BTreeMap;

use crate::Dialect;
use crate::expr::{Brackets, Form};
use crate::limits::with_stack;
use crate::parse::parse_script;
use crate::syntax::{Body, Expr, Reference, StatementKind};

/// What a clause's text can start with. The rest is a list of expressions.
const LEADING_WORDS: [&str; 6] = ["WHERE ", "GROUP BY ", "DISTINCT ON ", "PIVOT BY ", "LIMIT ", "ORDER BY "];

/// Whether the texts differ only in case, spacing, needless brackets, or the spelling of a cast or an operator.
/// Each may be a clause, with its keywords.
pub fn is_same_expression(a: &str, b: &str, dialect: Dialect) -> bool {
    let ((a_words, a), (b_words, b)) = (split(a), split(b));
    let tree =
        |text| canonical(text, a_words == "GROUP BY ", dialect).or_else(|| canonical(text, false, Dialect::Generic));
    a_words == b_words && tree(a).zip(tree(b)).map_or_else(|| squeezed(a) == squeezed(b), |(a, b)| a == b)
}

fn split(text: &str) -> (&str, &str) {
    let is_join = text.split(' ').take(2).any(|word| word == "JOIN");
    let of_join = text.find(" ON ").filter(|_| is_join).map(|at| at + " ON ".len());
    text.split_at(
        of_join.or(LEADING_WORDS.iter().find(|words| text.starts_with(**words)).map(|words| words.len())).unwrap_or(0),
    )
}

/// For what cannot be parsed: the text with no spaces and in one case, outside its strings.
fn squeezed(text: &str) -> String {
    let pieces = text.split('\'').zip([false, true].into_iter().cycle());
    pieces
        .map(
            |(piece, is_string)| {
                if is_string { format!("'{piece}'") } else { piece.to_lowercase().replace(char::is_whitespace, "") }
            },
        )
        .collect()
}

fn canonical(text: &str, is_unordered: bool, dialect: Dialect) -> Option<Vec<String>> {
    // Every dialect reads this as a name where a formula's table is, but not every one takes its quotes.
    let quotable = if dialect.rules().double_quoted_strings { Dialect::Generic } else { dialect };
    let statements = parse_script(&format!("SELECT {text}"), quotable, &BTreeMap::new());
    let [statement] = &statements[..] else { return None };
    let StatementKind::Query(query) = &statement.kind else { return None };
    let Body::Select(select) = &query.body else { return None };
    let is_whole = statement.problems.is_empty()
        && select.from.is_empty()
        && select.items.iter().all(|item| item.aliases.is_empty());
    let mut items: Vec<String> =
        select.items.iter().map(|item| tree(&item.expr)).collect::<Option<_>>().filter(|_| is_whole)?;
    if is_unordered {
        items.sort();
    }
    Some(items)
}

/// The tree, with a bracket around each node.
fn tree(expr: &Expr) -> Option<String> {
    with_stack(|| {
        Some(match expr.unbracketed() {
            Expr::Word(word) => squeezed(word),
            Expr::Ref(Reference::Name(path)) => {
                path.parts.iter().map(|part| part.folded()).collect::<Vec<_>>().join(".")
            }
            Expr::Ref(Reference::Variable(_, written)) => written.to_string(),
            Expr::Ref(Reference::Star(_)) => "*".into(),
            Expr::Ref(_) => return None,
            Expr::Node(Form::Chain, parts) => {
                let rest =
                    parts[1..].chunks(2).map(|pair| Some(format!(" {} {})", tree(&pair[0])?, tree(pair.get(1)?)?)));
                "(".repeat(parts.len() / 2) + &tree(&parts[0])? + &rest.collect::<Option<String>>()?
            }
            Expr::Node(form, parts) => {
                let name = match form {
                    Form::Call(function) => function.name.to_string(),
                    Form::Field(field) => field.to_string(),
                    Form::List(Brackets::Round | Brackets::None) => String::new(),
                    other => format!("{other:?}"),
                };
                format!("{name}({})", parts.iter().map(tree).collect::<Option<Vec<_>>>()?.join(" "))
            }
        })
    })
}
