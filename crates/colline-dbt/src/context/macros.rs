//! Macros: where they are, and how one is found and run. Each is a template of its own, compiled when first called.

use std::fmt;
use std::sync::{Arc, OnceLock};

use minijinja::value::{Object, ObjectRepr};
use minijinja::{Error, ErrorKind, State, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::constants::Constants;
use super::{Session, Use};
use crate::MacroPlace;
use crate::resource::line_and_column;
use colline_jinja::{self as jinja, Arguments, Outcome, Prepared, blocks, dict, failure, list, own, parameters};

/// The package of dbt's own macros.
pub(crate) const DBT: &str = "dbt";

/// Our versions of packages. Each `default__x` there stands for an `x` that dispatches to it, too.
const OURS: [(&str, &str); 3] = [
    (DBT, include_str!("../macros/dbt.sql")),
    ("dbt_utils", include_str!("../macros/dbt_utils.sql")),
    ("dbt_date", include_str!("../macros/dbt_date.sql")),
];

/// Installed macros whose SQL gives less exact lineage than our version's. This one copies a row by aggregating it.
const LESS_EXACT: [&str; 1] = ["bigquery__deduplicate"];

#[derive(Default)]
pub(crate) struct Macros {
    all: Vec<Macro>,
    by_package: FxHashMap<String, FxHashMap<String, usize>>,
    constants: Constants,
    /// The names that packages declare, less any adapter's prefix.
    declared_names: FxHashSet<String>,
    /// For a package that is installed and that we have a version of, our macros by name.
    stand_ins: FxHashMap<String, FxHashMap<String, usize>>,
}

pub(crate) struct Macro {
    package: String,
    name: String,
    header: String,
    body: String,
    /// Its file and its body's first line. Ours have none.
    place: Option<(String, u32)>,
    parameters: OnceLock<Vec<String>>,
}

impl Macro {
    /// The macros and generic tests of a file, and the offsets of those that are never closed.
    pub(crate) fn all_in(package: &str, file: Option<&str>, text: &str) -> (Vec<Self>, Vec<usize>) {
        let (mut found, mut unclosed) = (Vec::new(), Vec::new());
        let tests = blocks(text, "test").into_iter().map(|block| ("test_", block));
        for (prefix, block) in blocks(text, "macro").into_iter().map(|block| ("", block)).chain(tests) {
            let Some(body) = block.body.clone() else {
                unclosed.push(block.start);
                continue;
            };
            found.push(Self {
                package: package.into(),
                name: [prefix, block.name()].concat(),
                header: block.header.into(),
                place: file.map(|file| (file.into(), line_and_column(text, body.start).0)),
                body: text[body].into(),
                parameters: OnceLock::new(),
            });
        }
        (found, unclosed)
    }

    fn parameters(&self) -> &[String] {
        self.parameters.get_or_init(|| parameters(&self.header).into_iter().map(|(name, _)| name.into()).collect())
    }

    /// What sets the parameters that a call leaves out.
    fn preamble(&self) -> String {
        let defaults = parameters(&self.header).into_iter().filter_map(|(name, default)| Some((name, default?)));
        defaults
            .map(|(name, default)| format!("{{% if {name} is undefined %}}{{% set {name} = {default} %}}{{% endif %}}"))
            .collect()
    }

    /// The macro that dispatches to this one, if this is a `default__`.
    fn dispatcher(&self) -> Option<Self> {
        let (name, header) = (self.name.strip_prefix("default__")?, self.header.strip_prefix("default__")?);
        let body = format!(
            "{{{{ return(adapter.dispatch('{name}', '{}')({})) }}}}",
            self.package,
            self.parameters().join(", ")
        );
        Some(Self {
            package: self.package.clone(),
            name: name.into(),
            header: header.into(),
            body,
            place: None,
            parameters: OnceLock::new(),
        })
    }

    fn full_name(&self) -> String {
        format!("{}.{}", self.package, self.name)
    }
}

impl Macros {
    /// Ours fill in for packages that are not installed. A manifest's copies of dbt's own fill in for what we lack.
    pub(crate) fn new(declared: Vec<Macro>) -> Self {
        let mut macros = Self::default();
        for declared in declared {
            macros
                .by_package
                .entry(declared.package.clone())
                .or_default()
                .insert(declared.name.clone(), macros.all.len());
            macros
                .declared_names
                .insert(declared.name.split_once("__").map_or(&*declared.name, |(_, name)| name).into());
            macros.all.push(declared);
        }
        for (package, text) in OURS {
            let mut ours = Macro::all_in(package, None, text).0;
            ours.extend(ours.iter().filter_map(Macro::dispatcher).collect::<Vec<_>>());
            let is_installed = package != DBT && macros.has_package(package);
            let names = if is_installed { &mut macros.stand_ins } else { &mut macros.by_package }
                .entry(package.into())
                .or_default();
            names.extend(ours.iter().map(|own| own.name.clone()).zip(macros.all.len()..));
            macros.all.append(&mut ours);
        }
        macros
    }

    /// The positions of the macros whose code differs from that in `old`. There is no answer if their names differ.
    pub(crate) fn changed_since(&self, old: &Self) -> Option<FxHashSet<usize>> {
        if self.all.len() != old.all.len() {
            return None;
        }
        let mut changed = FxHashSet::default();
        for (index, (new, old)) in self.all.iter().zip(&old.all).enumerate() {
            if new.package != old.package || new.name != old.name {
                return None;
            }
            if new.header != old.header || new.body != old.body {
                changed.insert(index);
            }
        }
        Some(changed)
    }

    pub(crate) fn has_package(&self, package: &str) -> bool {
        self.by_package.contains_key(package)
    }

    pub(crate) fn has_macro(&self, package: &str, name: &str) -> bool {
        self.by_package.get(package).is_some_and(|macros| macros.contains_key(name))
    }

    /// Those that some file defines.
    pub(crate) fn places(&self) -> Vec<MacroPlace> {
        let place = |found: &Macro| {
            let (file, body_line) = found.place.clone()?;
            let Macro { package, name, header, .. } = found;
            Some(MacroPlace { package: package.clone(), name: name.clone(), header: header.clone(), file, body_line })
        };
        self.all.iter().filter_map(place).collect()
    }

    /// The code of the macro at this position.
    pub(crate) fn body(&self, index: usize) -> &str {
        &self.all[index].body
    }

    /// Whether any package has its own version of one of dbt's macros.
    pub(crate) fn is_overridden(&self, name: &str) -> bool {
        self.declared_names.contains(name)
    }

    /// The source of the template of this name, which is a macro's number.
    pub(super) fn template(&self, name: &str) -> Option<String> {
        let found = self.all.get(name.parse::<usize>().ok()?)?;
        Some(Prepared::new(&(found.preamble() + &found.body)).text.into_owned())
    }

    /// Our version of an installed macro, whichever adapter that is for.
    fn stand_in(&self, installed: &Macro) -> Option<usize> {
        let (_, name) = installed.name.split_once("__")?;
        self.stand_ins
            .get(&installed.package)?
            .get(&format!("default__{name}"))
            .copied()
            .filter(|_| installed.place.is_some())
    }
}

impl Session {
    pub(super) fn macro_in(self: &Arc<Self>, package: &str, name: &str) -> Option<Value> {
        let macros = &self.setting.macros;
        // Our versions call helpers of their own, which an installed package lacks.
        let helper = || macros.stand_ins.get(package)?.get(name).filter(|_| name.starts_with('_'));
        let index = *macros.by_package.get(package)?.get(name).or_else(helper)?;
        Some(Value::from_object(Callable { session: self.clone(), index }))
    }

    /// `adapter.dispatch`: in each package in turn, the adapter's version, its parent's, then the default.
    pub(super) fn dispatch(self: &Arc<Self>, name: &str, namespace: Option<&str>, state: &State) -> Option<Value> {
        let names: Vec<String> =
            self.setting.adapter.prefixes.iter().map(|prefix| format!("{prefix}__{name}")).collect();
        match namespace.filter(|namespace| self.setting.macros.has_package(namespace)) {
            Some(namespace) => (self.setting.search_order(namespace).into_iter())
                .find_map(|package| names.iter().find_map(|name| self.macro_in(package, name))),
            None => names.iter().find_map(|name| state.lookup(name)),
        }
    }
}

struct Callable {
    session: Arc<Session>,
    index: usize,
}

impl Callable {
    fn definition(&self) -> &Macro {
        &self.session.setting.macros.all[self.index]
    }

    fn bind(&self, state: &mut State, given: &[Value]) -> Result<Vec<(String, Value)>, Error> {
        let (arguments, definition) = (Arguments::new(given), self.definition());
        let names = definition.parameters();
        let mut bound = Vec::with_capacity(names.len());
        for (position, name) in names.iter().enumerate() {
            bound.push((name.clone(), own(state, arguments.any(position, name).unwrap_or_default())?));
        }
        let mut named = arguments.named();
        named.retain(|(key, _)| !names.iter().any(|name| key.as_str() == Some(name)));
        // A caller can only run in its own template's state, so its text is taken now.
        if let Some(position) = named.iter().position(|(key, _)| key.as_str() == Some("caller")) {
            let text = named.remove(position).1.call(state, &[])?;
            bound.push(("caller".into(), Value::from_function(move || text.clone())));
        }
        let more = arguments.positional.get(names.len()..).unwrap_or_default();
        if definition.body.contains("varargs") {
            bound.push(("varargs".into(), list(more.iter().cloned())));
        }
        if definition.body.contains("kwargs") {
            bound.push(("kwargs".into(), dict(named)));
        } else if let Some((key, _)) = named.first() {
            return Err(failure(format!("{} has no parameter `{key}`", definition.full_name())));
        }
        Ok(bound)
    }

    fn run(&self, state: &mut State, given: &[Value]) -> Outcome {
        self.session.setting.macros.constants.get_or_run(&self.session, self.index, given, || self.render(state, given))
    }

    fn render(&self, state: &mut State, given: &[Value]) -> Outcome {
        let (session, definition) = (&self.session, self.definition());
        session.progress().uses.push(Use::Macro(self.index));
        let frame = Frame { session: session.clone(), index: self.index, arguments: self.bind(state, given)? };
        let rendered = session.nested(&definition.full_name(), || {
            let captured =
                state.env().get_template(&self.index.to_string())?.render_captured(Value::from_object(frame))?;
            session.count_steps(captured.state());
            Ok(captured.into_output().into())
        });
        rendered.or_else(|error| {
            let mut progress = session.progress();
            if let Some(returned) = progress.returned.take() {
                return Ok(returned);
            }
            // The new error has no place, so that it takes that of the call.
            let cause = jinja::cause(&error);
            progress.has_syntax_error |=
                error.kind() == ErrorKind::SyntaxError && definition.package == session.setting.root;
            if std::mem::replace(&mut progress.is_error_placed, true) {
                return Err(failure(cause));
            }
            let place = definition.place.as_ref().map(|(file, first_line)| {
                let within = error.line().unwrap_or(1).saturating_sub(1 + definition.preamble().matches('\n').count());
                format!(", {file}:{}", *first_line as usize + within)
            });
            Err(failure(format!("{cause} (in {}{})", definition.full_name(), place.unwrap_or_default())))
        })
    }
}

impl Object for Callable {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    /// Where an installed macro fails or needs a warehouse, our version may not.
    fn call(self: &Arc<Self>, state: &mut State<'_, '_>, given: &[Value]) -> Outcome {
        let Some(index) = self.session.setting.macros.stand_in(self.definition()) else {
            return self.run(state, given);
        };
        let ours = Self { session: self.session.clone(), index };
        if LESS_EXACT.contains(&self.definition().name.as_str()) {
            return ours.run(state, given);
        }
        let earlier = std::mem::take(&mut self.session.progress().doubts);
        let earlier_type_doubt = self.session.progress().type_doubt.clone();
        let outcome = self.run(state, given);
        if std::mem::replace(&mut self.session.progress().doubts, earlier).is_empty() && outcome.is_ok() {
            return outcome;
        }
        self.session.progress().type_doubt = earlier_type_doubt;
        self.session.progress().is_error_placed = false;
        ours.run(state, given)
    }
}

impl fmt::Debug for Callable {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "<macro {}>", self.definition().full_name())
    }
}

/// What a macro's body sees.
#[derive(Debug)]
struct Frame {
    session: Arc<Session>,
    index: usize,
    arguments: Vec<(String, Value)>,
}

impl Object for Frame {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        self.get_value_by_str(key.as_str()?)
    }

    fn get_value_by_str(self: &Arc<Self>, key: &str) -> Option<Value> {
        let argument = self.arguments.iter().find(|(name, _)| name == key).map(|(_, value)| value.clone());
        let package = &self.session.setting.macros.all[self.index].package;
        argument.or_else(|| self.session.lookup(key)).or_else(|| self.session.macro_in(package, key))
    }
}
