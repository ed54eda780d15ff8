//! The filters, tests and functions that minijinja lacks, or that Jinja's differ from.

use minijinja::formatting::{FormatStyle, format};
use minijinja::value::{Kwargs, Rest, ValueKind, ValueOrKwargs};
use minijinja::{Environment, State, Value, filters};

use super::containers::own_within;
use super::{Arguments, Outcome, dates, dict, failure, own, pairs, strings, to_json_text};

type Given = Rest<ValueOrKwargs>;

pub(crate) fn add(environment: &mut Environment) {
    environment.add_filter("__own", own);
    environment.add_filter("__own_within", own_within);
    environment.add_function("__refuse", |cause: &str| Outcome::Err(failure(cause)));
    environment.add_filter("__modulo", modulo);
    environment.add_filter("__shift", |left: &Value, subtracts: bool, right: &Value| {
        dates::shift(left, right, subtracts).ok_or_else(|| failure("only dates and spans of time can be added here"))
    });
    environment.add_function("__drop", |_: Given| ());
    environment.add_function("namespace", namespace);
    environment.add_function("dict", new_dict);

    for name in ["length", "count"] {
        environment.add_filter(name, length);
    }
    for (name, convert, zero) in [
        ("int", Value::from_function(filters::int), Value::from(0)),
        ("float", Value::from_function(filters::float), 0.0.into()),
    ] {
        // What is no number gives the default, whatever it is.
        environment.add_filter(name, move |state: &mut State, given: Given| {
            let mut values = given.into_values();
            values
                .iter_mut()
                .take(1)
                .filter(|value| value.as_object().is_some() && (value.is_true() || value.len().is_some()))
                .for_each(|value| *value = value.to_string().into());
            if Arguments::new(&values).any(1, "default").is_none() {
                values.insert(1.min(values.len()), zero.clone());
            }
            convert.call(state, &values)
        });
    }
    environment.add_filter("format", |state: &mut State, given: Given| {
        let values = given.into_values();
        strings::check_widths(values.first().and_then(Value::as_str).unwrap_or_default(), '%')?;
        Value::from_function(filters::format).call(state, &values)
    });
    environment.add_filter("replace", replace);
    environment.add_filter("default", default);
    environment.add_filter("d", default);
    environment.add_filter("tojson", |value: &Value, _: Given| to_json_text(value));
    environment.add_filter("wordcount", |value: &Value| value.to_string().split_whitespace().count());
    environment.add_filter("center", |value: &Value, width: Option<Value>| {
        text_method(value, "center", &[width.unwrap_or(80.into())])
    });
    environment.add_filter("truncate", truncate);
    environment.add_filter("is_list", |value: &Value| value.kind() == ValueKind::Seq && !value.is_tuple());

    let holds_items = |value: &Value| {
        matches!(value.kind(), ValueKind::String | ValueKind::Seq | ValueKind::Map | ValueKind::Undefined)
    };
    environment.add_test("sequence", holds_items);
    environment.add_test("iterable", move |value: &Value| holds_items(value) || value.kind() == ValueKind::Iterable);
    environment.add_test("number", |value: &Value| matches!(value.kind(), ValueKind::Number | ValueKind::Bool));
    environment.add_test("callable", |value: &Value| value.kind() == ValueKind::Plain);
}

fn modulo(state: &State, left: &Value, right: &Value) -> Outcome {
    if let Some(pattern) = left.as_str() {
        state.consume_fuel(pattern.len() as u64 / 16)?;
        strings::check_widths(pattern, '%')?;
        let values = if right.is_tuple() { right.try_iter()?.collect() } else { vec![right.clone()] };
        return format(FormatStyle::Printf, pattern, &values).map(Value::from);
    }
    state.env().compile_expression("left % right")?.eval(dict([("left", left.clone()), ("right", right.clone())]))
}

fn entries(state: &State, given: Given) -> Result<Vec<(Value, Value)>, minijinja::Error> {
    let values = given.into_values();
    let arguments = Arguments::new(&values);
    let mut entries = match arguments.positional.first() {
        Some(mapping) if mapping.kind() == ValueKind::Map => pairs(mapping),
        Some(items) => (items.try_iter()?)
            .map(|pair| Ok((pair.get_item_by_index(0)?, pair.get_item_by_index(1)?)))
            .collect::<Result<_, minijinja::Error>>()?,
        None => Vec::new(),
    };
    entries.extend(arguments.named());
    entries.into_iter().map(|(key, value)| Ok((key, own_within(state, value)?))).collect()
}

fn new_dict(state: &State, given: Given) -> Outcome {
    own(state, Value::from_pairs(entries(state, given)?))
}

fn namespace(state: &State, given: Given) -> Outcome {
    let named: Kwargs = entries(state, given)?.into_iter().map(|(key, value)| (key.to_string(), value)).collect();
    minijinja::functions::namespace(Some(Value::from(named).into()))
}

fn length(value: &Value) -> Outcome {
    match value.len() {
        Some(length) => Ok(length.into()),
        None if value.is_undefined() || value.kind() == ValueKind::Iterable => Ok(value.try_iter()?.count().into()),
        None => Err(failure(format!("{} has no length", value.kind()))),
    }
}

fn replace(state: &mut State, value: &Value, given: Given) -> Outcome {
    let values = given.into_values();
    let arguments = Arguments::new(&values);
    let texts = [arguments.required_text(0, "old")?, arguments.required_text(1, "new")?].map(Value::from);
    let arguments: Vec<Value> = texts.into_iter().chain(arguments.get(2, "count")).collect();
    Value::from(value.to_string()).call_method(state, "replace", &arguments)
}

fn default(value: Value, given: Given) -> Value {
    let values = given.into_values();
    let arguments = Arguments::new(&values);
    let is_absent = value.is_undefined() || (arguments.flag(1, "boolean") == Some(true) && !value.is_true());
    if is_absent { arguments.any(0, "default_value").unwrap_or("".into()) } else { value }
}

fn truncate(value: &Value, given: Given) -> String {
    let (text, values) = (value.to_string(), given.into_values());
    let arguments = Arguments::new(&values);
    let size =
        |position, name, default: usize| arguments.get(position, name).and_then(|n| n.as_usize()).unwrap_or(default);
    let (length, end) = (size(0, "length", 255), arguments.text(2, "end").unwrap_or("...".into()));
    if text.chars().count() <= length.saturating_add(size(3, "leeway", 5)) {
        return text;
    }
    let kept: String = text.chars().take(length.saturating_sub(end.len())).collect();
    let whole_words = kept.rsplit_once(' ').filter(|_| arguments.flag(1, "killwords") != Some(true));
    format!("{}{end}", whole_words.map_or(&*kept, |(words, _)| words))
}

fn text_method(value: &Value, name: &str, arguments: &[Value]) -> Outcome {
    strings::method(&value.to_string(), name, Arguments::new(arguments)).unwrap_or(Ok(Value::UNDEFINED))
}
