//! Python's `re`.

use std::sync::Arc;

use fancy_regex::Regex;
use minijinja::value::{Object, ObjectRepr, Tuple};
use minijinja::{Error, ErrorKind, State, Value};

use super::{Arguments, MAX_TEXT_BYTES, Outcome, dict, failure, list};

/// Each flag's names, Python's value for it, and its letter in a pattern.
const FLAGS: [([&str; 2], i64, char); 4] = [
    (["I", "IGNORECASE"], 2, 'i'),
    (["M", "MULTILINE"], 8, 'm'),
    (["S", "DOTALL"], 16, 's'),
    (["X", "VERBOSE"], 64, 'x'),
];

/// Compiling a pattern takes about as long as this many instructions.
const COMPILING_STEPS: u64 = 200;

pub fn re_flag(name: &str) -> Option<Value> {
    FLAGS.iter().find(|(names, ..)| names.contains(&name)).map(|(_, value, _)| (*value).into())
}

pub fn re_function(state: &mut State, name: &str, arguments: &[Value]) -> Outcome {
    let given = Arguments::new(arguments);
    let source = given.required(0, "pattern")?;
    if name == "escape" {
        return Ok((*fancy_regex::escape(&source.to_string())).into());
    }
    let flags_at = match name {
        "compile" => 1,
        "split" => 3,
        "sub" | "subn" => 4,
        _ => 2,
    };
    let pattern = source.downcast_object::<Pattern>().unwrap_or_else(|| {
        let flags = given.integer(flags_at, "flags").unwrap_or(0);
        let letters: String =
            FLAGS.iter().filter(|(_, value, _)| flags & value != 0).map(|(.., letter)| letter).collect();
        Arc::new(Pattern { letters, source: source.to_string().replace("\\Z", "\\z") })
    });
    if name == "compile" {
        return Ok(Value::from_dyn_object(pattern));
    }
    Object::call_method(&pattern, state, name, &arguments[given.positional.len().min(1)..])
}

#[derive(Debug)]
struct Pattern {
    letters: String,
    source: String,
}

impl Pattern {
    fn matches(&self, text: &str, [before, after]: [&str; 2], most: usize) -> Result<Vec<Match>, Error> {
        let refused =
            |cause: fancy_regex::Error| failure(format!("the pattern {:?} cannot be used: {cause}", self.source));
        let flags = if self.letters.is_empty() { String::new() } else { format!("(?{})", self.letters) };
        let source =
            if before.is_empty() { self.source.clone() } else { format!("{before}(?:{}){after}", self.source) };
        let regex = Regex::new(&(flags + &source)).map_err(refused)?;
        let names: Arc<[Option<String>]> = regex.capture_names().map(|name| name.map(Into::into)).collect();
        let found = regex.captures_iter(text).take(most).map(|captures| {
            let groups = captures
                .map_err(refused)?
                .iter()
                .map(|group| group.map(|group| (group.start(), group.as_str().into())))
                .collect();
            Ok(Match { groups, names: names.clone() })
        });
        found.collect()
    }
}

impl Object for Pattern {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn call_method(self: &Arc<Self>, state: &mut State<'_, '_>, name: &str, arguments: &[Value]) -> Outcome {
        let arguments = Arguments::new(arguments);
        let text = arguments.required_text(usize::from(name == "sub"), "string")?;
        state.consume_fuel(COMPILING_STEPS + text.len() as u64 / 4)?;
        let most = |position, name| {
            arguments.integer(position, name).filter(|count| *count > 0).map_or(usize::MAX, |count| count as usize)
        };
        let all = |most| self.matches(&text, ["", ""], most);
        let first = |anchors| Ok(self.matches(&text, anchors, 1)?.pop().map(Value::from_object).into());
        match name {
            "search" => first(["", ""]),
            "match" => first(["\\A", ""]),
            "fullmatch" => first(["\\A", "\\z"]),
            "finditer" => Ok(list(all(usize::MAX)?.into_iter().map(Value::from_object))),
            "findall" => Ok(list(all(usize::MAX)?.iter().map(|found| match found.groups.len() {
                count @ (1 | 2) => found.text(count - 1).into(),
                count => {
                    Value::from(Tuple::from((1..count).map(|group| found.text(group).into()).collect::<Vec<Value>>()))
                }
            }))),
            "split" => {
                let (mut parts, mut copied) = (Vec::<Value>::new(), 0);
                for found in all(most(1, "maxsplit"))? {
                    parts.push(text[copied..found.start()].into());
                    parts.extend((1..found.groups.len()).map(|group| found.value(group)));
                    copied = found.end();
                }
                Ok(list(parts.into_iter().chain([text[copied..].into()])))
            }
            "sub" => {
                let (replacement, mut replaced, mut copied) = (arguments.required_text(0, "repl")?, String::new(), 0);
                for found in all(most(2, "count"))? {
                    replaced.extend([&text[copied..found.start()], &found.expand(&replacement)]);
                    copied = found.end();
                    if replaced.len() > MAX_TEXT_BYTES {
                        return Err(failure(format!("a text is limited to {MAX_TEXT_BYTES} bytes")));
                    }
                }
                Ok((replaced + &text[copied..]).into())
            }
            _ => Err(ErrorKind::UnknownMethod.into()),
        }
    }
}

#[derive(Debug)]
struct Match {
    /// Where each group starts, and its text.
    groups: Vec<Option<(usize, String)>>,
    names: Arc<[Option<String>]>,
}

impl Match {
    fn group(&self, number: usize) -> Option<&(usize, String)> {
        self.groups.get(number)?.as_ref()
    }

    fn text(&self, number: usize) -> &str {
        self.group(number).map_or("", |(_, text)| text)
    }

    fn value(&self, number: usize) -> Value {
        self.group(number).map(|(_, text)| text.as_str()).into()
    }

    fn start(&self) -> usize {
        self.group(0).map_or(0, |(start, _)| *start)
    }

    fn end(&self) -> usize {
        self.start() + self.text(0).len()
    }

    fn number(&self, name: &str) -> Option<usize> {
        name.parse().ok().or_else(|| self.names.iter().position(|own| own.as_deref() == Some(name)))
    }

    /// Fills in `\1` and `\g<name>`.
    fn expand(&self, replacement: &str) -> String {
        let (mut expanded, mut rest) = (String::new(), replacement);
        while let Some((before, after)) = rest.split_once('\\') {
            expanded.push_str(before);
            let (escape, others) = after.split_at(after.chars().next().map_or(0, char::len_utf8));
            let (name, others) =
                after.strip_prefix("g<").and_then(|named| named.split_once('>')).unwrap_or((escape, others));
            match (self.number(name).filter(|_| escape == "g" || escape.parse::<u8>().is_ok()), escape) {
                (Some(number), _) => expanded.push_str(self.text(number)),
                (None, "n") => expanded.push('\n'),
                (None, "t") => expanded.push('\t'),
                (None, "\\") => expanded.push('\\'),
                (None, _) => expanded.extend(["\\", escape]),
            }
            rest = others;
        }
        expanded + rest
    }
}

impl Object for Match {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        self.number(&key.to_string()).map(|number| self.value(number))
    }

    fn call_method(self: &Arc<Self>, _: &mut State<'_, '_>, name: &str, arguments: &[Value]) -> Outcome {
        Ok(match name {
            "group" => {
                self.get_value(arguments.first().unwrap_or(&0.into())).ok_or_else(|| failure("no such group"))?
            }
            "groups" => Tuple::from((1..self.groups.len()).map(|group| self.value(group)).collect::<Vec<_>>()).into(),
            "groupdict" => {
                dict(self.names.iter().zip(0..).filter_map(|(name, group)| Some((name.clone()?, self.value(group)))))
            }
            "start" => self.start().into(),
            "end" => self.end().into(),
            _ => return Err(ErrorKind::UnknownMethod.into()),
        })
    }
}
