//! Liquid and Jinja inside a tool's SQL. A template runs with each query's own filters, so every branch counts:
//! it gives as many forms of the SQL as it takes for each branch to be in one.

use crate::sql::{At, Code, Piece, Sql};

/// How many forms one text is read in.
const MAX_FORMS: usize = 32;

/// How deeply branches may nest.
const MAX_DEPTH: usize = 50;

/// What a tool's own tags and values mean.
pub(crate) trait Dialect {
    /// Adds a run of the text that has no tags.
    fn text(&mut self, code: &Code, start: usize, end: usize, sql: &mut Sql) {
        code.copy(start, end, sql);
    }

    /// Each text that a `{{ value }}` or a tag that writes one can be. With none, it is not known and may name columns.
    fn values(&mut self, expression: &str, at: At) -> Vec<Sql>;
}

/// Jinja that is given nothing.
pub(crate) struct NoValues;

impl Dialect for NoValues {
    fn values(&mut self, _: &str, _: At) -> Vec<Sql> {
        Vec::new()
    }
}

pub(crate) struct Rendering {
    pub forms: Vec<Sql>,
    /// The first thing that the forms may lack, and where it is.
    pub doubt: Option<(&'static str, At)>,
}

enum Part {
    Sql(Sql),
    Branches(Vec<Vec<Part>>),
}

/// A block that has not ended yet: what stands before it, and its branches so far.
struct Open {
    before: Vec<Part>,
    branches: Vec<Vec<Part>>,
}

#[derive(Default)]
struct Parser {
    parts: Vec<Part>,
    open: Vec<Open>,
    doubt: Option<(&'static str, At)>,
    /// The tag that ends the block which is being left out.
    skipping_until: Option<&'static str>,
    is_in_string: bool,
}

/// The text without the space and the semicolons around it.
fn trimmed(text: &str) -> (usize, usize) {
    let start = text.len() - text.trim_start().len();
    (start, text.trim_end_matches(|letter: char| letter.is_whitespace() || letter == ';').len().max(start))
}

pub(crate) fn render(code: &Code, dialect: &mut dyn Dialect) -> Rendering {
    let (mut position, end) = trimmed(code.text);
    let text = &code.text[..end];
    let mut parser = Parser::default();
    let mut searched = position;
    while let Some(found) = text[searched..].find('{') {
        let start = searched + found;
        searched = start + 1;
        let closer = match text.as_bytes().get(start + 1) {
            Some(b'%') => "%}",
            Some(b'{') => "}}",
            Some(b'#') => "#}",
            _ => continue,
        };
        let Some(length) = text[start + 2..].find(closer) else { break };
        parser.add_text(code, position, start, dialect);
        let inside =
            text[start + 2..start + 2 + length].trim_matches(|letter: char| letter.is_whitespace() || letter == '-');
        match closer {
            "%}" => parser.add_tag(inside, code.at(start), dialect),
            "}}" if parser.skipping_until.is_none() => parser.add_value(inside, code.at(start), dialect),
            _ => {}
        }
        position = start + length + 4;
        searched = position;
    }
    parser.add_text(code, position, end, dialect);
    while !parser.open.is_empty() {
        parser.end_branches();
    }
    if let [Part::Sql(only)] = &mut parser.parts[..] {
        return Rendering { forms: vec![std::mem::take(only)], doubt: parser.doubt };
    }
    let count = count_forms(&parser.parts);
    if count > MAX_FORMS {
        parser.doubt = Some(("it has more branches than the 32 that are read", code.at(0)));
    }
    let mut forms = Vec::new();
    for number in 0..count.min(MAX_FORMS) {
        let mut form = Sql::default();
        write_form(&parser.parts, number, &mut form);
        if !forms.contains(&form) {
            forms.push(form);
        }
    }
    Rendering { forms, doubt: parser.doubt }
}

impl Parser {
    fn add_text(&mut self, code: &Code, start: usize, end: usize, dialect: &mut dyn Dialect) {
        if self.skipping_until.is_none() && start < end {
            self.is_in_string ^= code.text[start..end].matches('\'').count() % 2 == 1;
            let mut sql = Sql::default();
            dialect.text(code, start, end, &mut sql);
            self.parts.push(Part::Sql(sql));
        }
    }

    fn add_value(&mut self, expression: &str, at: At, dialect: &mut dyn Dialect) {
        let mut values = dialect.values(expression, at);
        if values.is_empty() {
            if !self.is_in_string {
                self.doubt.get_or_insert(("a value in it is only known when the tool runs", at));
            }
            values.push("(NULL)".into());
        }
        if self.is_in_string {
            values.truncate(1);
        }
        self.parts.push(Part::Branches(values.into_iter().map(|value| vec![Part::Sql(value)]).collect()));
    }

    fn add_tag(&mut self, tag: &str, at: At, dialect: &mut dyn Dialect) {
        let word = tag.split(|letter: char| !letter.is_alphanumeric() && letter != '_').next().unwrap_or_default();
        if let Some(closer) = self.skipping_until {
            if word == closer {
                self.skipping_until = None;
            }
            return;
        }
        match word {
            "if" | "unless" | "case" if self.open.len() >= MAX_DEPTH => {
                self.doubt.get_or_insert(("its branches are nested too deeply", at));
            }
            "if" | "unless" | "case" => {
                self.open.push(Open { before: std::mem::take(&mut self.parts), branches: Vec::new() });
            }
            "elsif" | "elif" | "else" | "when" => {
                if let Some(open) = self.open.last_mut() {
                    open.branches.push(std::mem::take(&mut self.parts));
                }
            }
            "endif" | "endunless" | "endcase" => self.end_branches(),
            "comment" => self.skipping_until = Some("endcomment"),
            "capture" => self.skipping_until = Some("endcapture"),
            "macro" => self.skipping_until = Some("endmacro"),
            "set" if !tag.contains('=') => self.skipping_until = Some("endset"),
            // Looker puts the user's filter around the value in between.
            "condition" | "incrementcondition" => self.parts.push(Part::Sql(" USER_FILTER(".into())),
            "endcondition" | "endincrementcondition" => self.parts.push(Part::Sql("\n)".into())),
            "parameter" | "date_start" | "date_end" => self.add_value(tag, at, dialect),
            _ => {}
        }
    }

    fn end_branches(&mut self) {
        let Some(Open { before, mut branches }) = self.open.pop() else { return };
        branches.push(std::mem::replace(&mut self.parts, before));
        // An empty branch names nothing, and often leaves SQL that cannot be read.
        branches.retain(|branch| !branch.iter().all(is_blank));
        if !branches.is_empty() {
            self.parts.push(Part::Branches(branches));
        }
    }
}

fn is_blank(part: &Part) -> bool {
    let is_space = |piece: &Piece| matches!(piece, Piece::Theirs(text, _) if text.trim().is_empty());
    matches!(part, Part::Sql(sql) if sql.0.iter().all(is_space))
}

/// How many forms it takes for each branch to be in one.
fn count_forms(parts: &[Part]) -> usize {
    let of_part = |part: &Part| match part {
        Part::Sql(_) => 1,
        Part::Branches(branches) => branches.iter().map(|branch| count_forms(branch)).sum(),
    };
    parts.iter().map(of_part).max().unwrap_or(1)
}

/// A block that has fewer forms than `number` takes its last branch.
fn write_form(parts: &[Part], number: usize, form: &mut Sql) {
    for part in parts {
        match part {
            Part::Sql(sql) => form.append(sql.clone()),
            Part::Branches(branches) => {
                let mut left = number;
                for (position, branch) in branches.iter().enumerate() {
                    let count = count_forms(branch);
                    if left < count || position + 1 == branches.len() {
                        write_form(branch, left, form);
                        break;
                    }
                    left -= count;
                }
            }
        }
    }
}
