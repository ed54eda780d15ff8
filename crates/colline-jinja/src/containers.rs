//! Lists and dicts that can be changed through every name that holds them, as Python's can.
//!
//! minijinja's own are immutable. [`own`] replaces one with ours when it is given a name or put in a container.

use std::fmt;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use indexmap::IndexMap;
use minijinja::value::{Enumerator, Object, ObjectRepr, Tuple, ValueKind};
use minijinja::{Error, ErrorKind, State, Value};
use rustc_hash::FxBuildHasher;

use super::{Arguments, MAX_TEXT_BYTES, Outcome, failure};

/// Printing, comparing and freeing a value all recurse.
const MAX_DEPTH: usize = 100;

struct Container<T> {
    items: Mutex<T>,
    /// It is shared between models, so it is copied when it is given a name.
    is_frozen: bool,
    /// At least this many containers hold one another above it.
    level: AtomicUsize,
}

type List = Container<Vec<Value>>;
type Dict = Container<IndexMap<Value, Value, FxBuildHasher>>;

impl<T> Container<T> {
    fn new(items: T, is_frozen: bool) -> Self {
        Self { items: Mutex::new(items), is_frozen, level: AtomicUsize::new(0) }
    }

    fn read(&self) -> MutexGuard<'_, T> {
        self.items.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn write(&self) -> Result<MutexGuard<'_, T>, Error> {
        if self.is_frozen { Err(failure("dbt's graph cannot be changed")) } else { Ok(self.read()) }
    }

    /// A value that is about to be put in this container.
    fn admit(&self, state: &State, value: Value) -> Outcome {
        let holder = Holder { level: self.level.load(Ordering::Relaxed) + 1, address: Some(self.address()) };
        adopt(state, value, holder)
    }

    fn address(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }
}

pub fn list(items: impl IntoIterator<Item = impl Into<Value>>) -> Value {
    Value::from_object(List::new(items.into_iter().map(Into::into).collect(), false))
}

pub fn dict(entries: impl IntoIterator<Item = (impl Into<Value>, Value)>) -> Value {
    Value::from_object(Dict::new(entries.into_iter().map(|(key, value)| (key.into(), value)).collect(), false))
}

/// A copy of plain data that is safe to share between threads.
pub fn frozen(value: &Value) -> Value {
    copy(value, true).unwrap_or_default()
}

/// A copy that shares nothing that can change, or `None` if the value is more than plain data.
pub fn data_copy(value: &Value) -> Option<Value> {
    copy(value, false)
}

fn copy(value: &Value, is_frozen: bool) -> Option<Value> {
    let inner = |item: &mut Value| {
        if item.as_object().is_some() {
            *item = copy(item, is_frozen)?;
        }
        Some(())
    };
    if let Some(list) = value.downcast_object_ref::<List>().filter(|list| !list.is_frozen) {
        let mut items = list.read().clone();
        items.iter_mut().try_for_each(inner)?;
        Some(Value::from_object(List::new(items, is_frozen)))
    } else if let Some(dict) = value.downcast_object_ref::<Dict>().filter(|dict| !dict.is_frozen) {
        let mut entries = dict.read().clone();
        entries.values_mut().try_for_each(inner)?;
        Some(Value::from_object(Dict::new(entries, is_frozen)))
    } else {
        let is_shareable =
            value.downcast_object_ref::<List>().is_some() || value.downcast_object_ref::<Dict>().is_some();
        (is_shareable || value.as_object().is_none()).then(|| value.clone())
    }
}

/// A mapping's entries.
pub fn pairs(value: &Value) -> Vec<(Value, Value)> {
    value.as_object().and_then(|object| object.try_iter_pairs()).map(Iterator::collect).unwrap_or_default()
}

/// Whether it is one of minijinja's own lists, iterators or maps.
pub(crate) fn is_plain(value: &Value) -> bool {
    match value.kind() {
        ValueKind::Map => value.downcast_object_ref::<IndexMap<Value, Value>>().is_some(),
        ValueKind::Seq => value.downcast_object_ref::<List>().is_none() && !value.is_tuple(),
        ValueKind::Iterable => true,
        _ => false,
    }
}

/// The value, in a form that can be changed.
pub fn own(state: &State, value: Value) -> Outcome {
    match (value.downcast_object_ref::<List>(), value.downcast_object_ref::<Dict>()) {
        (Some(shared), _) if shared.is_frozen => Ok(list(shared.read().clone())),
        (_, Some(shared)) if shared.is_frozen => Ok(dict(shared.read().clone())),
        (None, None) => adopt(state, value, Holder { level: 0, address: None }),
        _ => Ok(value),
    }
}

/// As [`own`], for a value that a namespace is about to hold.
pub(crate) fn own_within(state: &State, value: Value) -> Outcome {
    adopt(state, own(state, value)?, Holder { level: 1, address: None })
}

#[derive(Clone, Copy)]
struct Holder {
    level: usize,
    address: Option<usize>,
}

/// Makes a value ours throughout, and refuses one that would hold itself or nest too deeply.
fn adopt(state: &State, value: Value, holder: Holder) -> Outcome {
    if value.as_str().is_some_and(|text| text.len() > MAX_TEXT_BYTES) {
        return Err(failure(format!("a text is limited to {MAX_TEXT_BYTES} bytes")));
    }
    let Some(object) = value.as_object() else { return Ok(value) };
    // minijinja's namespace is closed to us, so we could not tell when one came to hold itself.
    if holder.level > 0 && object.type_name().ends_with("::Namespace") {
        return Err(failure("a list, a dict or a namespace cannot hold a namespace"));
    }
    if holder.level > MAX_DEPTH {
        return Err(failure(format!("lists and dicts nest at most {MAX_DEPTH} deep")));
    }
    let inner = |item: Value| {
        state.consume_fuel(1)?;
        adopt(state, item, Holder { level: holder.level + 1, ..holder })
    };
    let place = |level: &AtomicUsize, address: usize, items: Vec<Value>| {
        if holder.address == Some(address) {
            return Err(failure("a list or dict cannot hold itself"));
        }
        level.fetch_max(holder.level, Ordering::Relaxed);
        items.into_iter().try_for_each(|item| inner(item).map(drop))
    };
    if let Some(list) = value.downcast_object_ref::<List>().filter(|list| !list.is_frozen) {
        let items = list.read().clone();
        place(&list.level, list.address(), items)?;
    } else if let Some(dict) = value.downcast_object_ref::<Dict>().filter(|dict| !dict.is_frozen) {
        let items = dict.read().values().cloned().collect();
        place(&dict.level, dict.address(), items)?;
    } else if value.is_tuple() {
        return Ok(Tuple::from(value.try_iter()?.map(inner).collect::<Result<Vec<_>, _>>()?).into());
    } else if is_plain(&value) {
        let level = AtomicUsize::new(holder.level);
        return Ok(if value.kind() == ValueKind::Map {
            let entries = pairs(&value).into_iter().map(|(key, item)| Ok((key, inner(item)?)));
            Value::from_object(Dict { level, ..Dict::new(entries.collect::<Result<_, Error>>()?, false) })
        } else {
            Value::from_object(List {
                level,
                ..List::new(value.try_iter()?.map(inner).collect::<Result<_, _>>()?, false)
            })
        });
    }
    Ok(value)
}

pub(crate) fn method(state: &mut State, container: &Value, name: &str, arguments: &[Value]) -> Outcome {
    let object = container.as_object().ok_or(Error::from(ErrorKind::UnknownMethod))?;
    object.call_method(state, name, arguments)
}

const NONE: () = ();

impl<T> fmt::Debug for Container<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a container")
    }
}

impl Object for List {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Seq
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        self.read().get(key.as_usize()?).cloned()
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Seq(self.read().len())
    }

    fn call_method(self: &Arc<Self>, state: &mut State<'_, '_>, name: &str, arguments: &[Value]) -> Outcome {
        let arguments = Arguments::new(arguments);
        let length = self.read().len();
        let place = |index: i64| {
            if index < 0 { length.checked_sub(index.unsigned_abs() as usize) } else { Some(index as usize) }
        };
        let matches = || {
            let (wanted, items) = (arguments.required(0, "value")?, self.read().clone());
            state.consume_fuel(length as u64)?;
            Ok::<Vec<usize>, Error>((0..length).filter(|at| items[*at] == wanted).collect())
        };
        let position = || matches()?.first().copied().ok_or_else(|| failure("the value is not in the list"));
        match name {
            "append" => {
                let item = self.admit(state, arguments.required(0, "object")?)?;
                self.write()?.push(item);
            }
            "add" if matches()?.is_empty() => return Object::call_method(self, state, "append", arguments.positional),
            "add" => {}
            "extend" => {
                let items = arguments.required(0, "iterable")?.try_iter()?.map(|item| self.admit(state, item));
                let items: Vec<Value> = items.collect::<Result<_, _>>()?;
                state.consume_fuel(items.len() as u64)?;
                self.write()?.extend(items);
            }
            "insert" => {
                let item = self.admit(state, arguments.required(1, "object")?)?;
                self.write()?.insert(arguments.integer(0, "index").and_then(place).unwrap_or(0).min(length), item);
            }
            "pop" => {
                let at = place(arguments.integer(0, "index").unwrap_or(-1)).filter(|at| *at < length);
                return Ok(self.write()?.remove(at.ok_or_else(|| failure("pop's index is out of range"))?));
            }
            "remove" => {
                let at = position()?;
                self.write()?.remove(at);
            }
            "clear" => self.write()?.clear(),
            "reverse" => self.write()?.reverse(),
            "sort" => {
                let mut items = self.read().clone();
                state.consume_fuel(length as u64)?;
                items.sort();
                if arguments.by_name("reverse").is_some_and(|reverse| reverse.is_true()) {
                    items.reverse();
                }
                *self.write()? = items;
            }
            "index" => return Ok(position()?.into()),
            "count" => return Ok(matches()?.len().into()),
            "copy" => return Ok(list(self.read().clone())),
            // A set is a list without repeats.
            "union" | "intersection" | "difference" | "issubset" | "issuperset" => {
                let other: Vec<Value> = arguments.required(0, "other")?.try_iter()?.collect();
                let own = self.read().clone();
                state.consume_fuel((own.len() * other.len()) as u64 / 8)?;
                return Ok(set_operation(name, own, other));
            }
            _ => return Err(ErrorKind::UnknownMethod.into()),
        }
        Ok(NONE.into())
    }
}

fn set_operation(name: &str, own: Vec<Value>, other: Vec<Value>) -> Value {
    match name {
        "union" => list(own.iter().chain(other.iter().filter(|item| !own.contains(item))).cloned()),
        "issubset" => own.iter().all(|item| other.contains(item)).into(),
        "issuperset" => other.iter().all(|item| own.contains(item)).into(),
        _ => list(own.into_iter().filter(|item| other.contains(item) == (name == "intersection"))),
    }
}

impl Object for Dict {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        if can_change(key) { None } else { self.read().get(key).cloned() }
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Values(self.read().keys().cloned().collect())
    }

    fn enumerator_len(self: &Arc<Self>) -> Option<usize> {
        Some(self.read().len())
    }

    fn call_method(self: &Arc<Self>, state: &mut State<'_, '_>, name: &str, arguments: &[Value]) -> Outcome {
        let arguments = Arguments::new(arguments);
        let key = || arguments.required(0, "key").and_then(hashable);
        let default = || arguments.any(1, "default").unwrap_or(NONE.into());
        if matches!(name, "keys" | "values" | "items" | "copy") {
            state.consume_fuel(self.read().len() as u64 / 4)?;
        }
        Ok(match name {
            "get" => self.get_value(&key()?).unwrap_or_else(default),
            "keys" => list(self.read().keys().cloned()),
            "values" => list(self.read().values().cloned()),
            "items" => list(self.read().iter().map(|(key, value)| Tuple::from(vec![key.clone(), value.clone()]))),
            "copy" | "to_dict" => dict(self.read().clone()),
            "update" => {
                let mut entries = match arguments.positional.first() {
                    Some(other) if other.kind() == ValueKind::Map => pairs(other),
                    Some(other) => (other.try_iter()?)
                        .map(|pair| Ok((pair.get_item_by_index(0)?, pair.get_item_by_index(1)?)))
                        .collect::<Result<_, Error>>()?,
                    None => Vec::new(),
                };
                entries.extend(arguments.named());
                for (key, value) in entries {
                    let (key, value) = (hashable(key)?, self.admit(state, value)?);
                    self.write()?.insert(key, value);
                }
                NONE.into()
            }
            "__setitem__" => {
                let (key, value) = (key()?, self.admit(state, default())?);
                self.write()?.insert(key, value);
                NONE.into()
            }
            "setdefault" => {
                let (key, value) = (key()?, self.admit(state, default())?);
                self.write()?.entry(key).or_insert(value).clone()
            }
            "pop" => {
                let key = key()?;
                let removed = self.write()?.shift_remove(&key).or(arguments.any(1, "default"));
                removed.ok_or_else(|| failure(format!("the dict has no key {key}")))?
            }
            "clear" => {
                self.write()?.clear();
                NONE.into()
            }
            _ => return Err(ErrorKind::UnknownMethod.into()),
        })
    }
}

/// As in Python, what can change cannot be a key.
fn hashable(key: Value) -> Outcome {
    if can_change(&key) { Err(failure("a list or dict cannot be a key")) } else { Ok(key) }
}

fn can_change(value: &Value) -> bool {
    value.as_object().is_some()
        && (value.downcast_object_ref::<List>().is_some()
            || value.downcast_object_ref::<Dict>().is_some()
            || is_plain(value)
            || (value.is_tuple() && value.try_iter().is_ok_and(|mut items| items.any(|item| can_change(&item)))))
}
