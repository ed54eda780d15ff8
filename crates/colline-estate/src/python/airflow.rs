//! Airflow's DAGs and operators, and the decorators that make a function a task or an asset.

use std::collections::BTreeMap;
use std::rc::Rc;

use colline_graph::{Diagnostic, DiagnosticCode, Text};
use colline_sql::Dialect;

use super::calls::{Call, Function, Role};
use super::findings::PythonModel;
use super::interpreter::Interpreter;
use super::sinks::dialect_of;
use super::texts::Texts;
use super::value::{Unknown, Value};
use crate::template::Template;
use crate::traced::{Place, Traced};
use crate::{SQL_EXTENSIONS, has_extension};

/// What a template is given, by dotted paths such as `params.day`.
pub(super) type Given = BTreeMap<String, minijinja::Value>;

#[derive(Default)]
pub(super) struct Dag {
    id: Text,
    given: Given,
    /// The folders that its tasks' files are looked for in, after its own.
    search_path: Vec<String>,
    /// The dialect that its default connection suggests.
    dialect: Option<Dialect>,
}

/// One operator, while its statements are noted.
pub(super) struct Task<'c, 'm> {
    pub class: &'c str,
    pub call: &'c Call<'m>,
    pub dialect: Option<Dialect>,
    given: Given,
    dag: Rc<Dag>,
}

impl<'m> Interpreter<'m> {
    /// A call that makes a DAG or a task.
    pub(super) fn airflow_call(
        &mut self,
        callee: &Unknown<'m>,
        holder: Option<&Value<'m>>,
        call: &Call<'m>,
    ) -> Option<Value<'m>> {
        if callee.last() == "DAG" {
            let Value::Unknown(made) = call.result_of(callee) else { return None };
            return Some(Value::Dag(self.dag(&made, "dag", &call.place)));
        }
        let is_operator =
            |name: &&str| name.ends_with("Operator") || name.ends_with("Sensor") || name.ends_with("Transfer");
        let class = callee.origin.rsplit('.').take(3).find(is_operator)?;
        match (callee.last(), holder) {
            // The task is made when it is expanded, from the arguments of both calls.
            ("expand", Some(Value::Unknown(partial))) => {
                let keywords = [&partial.arguments[..], &call.keywords].concat();
                self.operator(class, callee, &Call { keywords, ..Call::open(&call.place, call.module) });
            }
            (name, _) if name == class && call.any_named(&["task_id", "sql", "configuration"]).is_some() => {
                self.operator(class, callee, call)
            }
            _ => return None,
        }
        Some(Value::unknown(class))
    }

    /// `made` has the arguments of `DAG` or of `@dag`.
    fn dag(&mut self, made: &Unknown<'m>, usual_id: &str, place: &Place) -> Rc<Dag> {
        let id = made.argument("dag_id").or(made.argument("0"));
        let id = id.map_or(usual_id.into(), |id| self.to_texts(id, place).first().as_str().into());
        let mut dag = Dag { id, ..Dag::default() };
        let defaults = made.argument("default_args").cloned().unwrap_or(Value::None);
        for parameters in [made.argument("params"), defaults.get("params")].into_iter().flatten() {
            give("params.", parameters, &mut dag.given);
        }
        give("", made.argument("user_defined_macros").unwrap_or(&Value::None), &mut dag.given);
        dag.given.insert("dag.dag_id".into(), dag.id.as_str().into());
        for folder in made.argument("template_searchpath").map(Value::one_or_many).unwrap_or_default() {
            dag.search_path.extend(folder.texts().map(|folder| folder.first().as_str().to_owned()));
        }
        dag.dialect =
            dialect_of_connection(defaults.entries().iter().filter_map(|(key, value)| Some((key.constant()?, value))));
        Rc::new(dag)
    }

    /// Enters the block of a `with`.
    pub(super) fn enter(&mut self, value: &Value<'m>) {
        match value {
            Value::Dag(dag) => self.context.dag = Some(dag.clone()),
            Value::Unknown(made) if made.last() == "TaskGroup" => {
                if let Some(id) = made.argument("group_id").or(made.argument("0")).and_then(Value::constant) {
                    self.take_role(&Role::Group(id.into()));
                }
            }
            _ => {}
        }
    }

    pub(super) fn take_role(&mut self, role: &Role) {
        match role {
            Role::Plain => {}
            Role::Task(name) => self.context.task = Some(self.task_name(self.context.dag.as_deref(), name)),
            Role::Dag(dag) => self.context.dag = Some(dag.clone()),
            Role::Group(id) => self.context.group += &format!("{id}."),
        }
    }

    /// As Airflow's own lineage names a job.
    fn task_name(&self, dag: Option<&Dag>, id: &str) -> Text {
        let group = &self.context.group;
        match dag {
            Some(dag) if !dag.id.is_empty() => format!("{}.{group}{id}", dag.id).into(),
            _ => format!("{group}{id}").into(),
        }
    }

    /// Gives a function what a decorator makes of it. Gives `true` if that has followed the function.
    pub(super) fn decorate(&mut self, function: &mut Function<'m>, decorator: &Unknown<'m>) -> bool {
        let named =
            |keys: &[&str]| keys.iter().find_map(|key| decorator.argument(key)?.constant()).unwrap_or(function.name);
        match decorator.last() {
            "dag" => function.role = Role::Dag(self.dag(decorator, function.name, &function.place)),
            "task_group" => function.role = Role::Group(named(&["group_id"]).into()),
            "asset" | "multi_asset" | "op" | "asset_check" => {
                let prefix = decorator.argument("key_prefix").map(Value::one_or_many).unwrap_or_default();
                let parts: Vec<&str> = prefix.iter().filter_map(Value::constant).chain([named(&["name"])]).collect();
                function.role = Role::Task(parts.join(".").into());
            }
            "model" if decorator.comes_from(&["sqlmesh"]) => {
                self.follow_model(function, decorator);
                return true;
            }
            _ if decorator.comes_from(&["task"]) => function.role = Role::Task(named(&["task_id"]).into()),
            _ => return self.follow_pipeline_table(function, decorator),
        }
        false
    }

    fn follow_model(&mut self, function: &Function<'m>, decorator: &Unknown<'m>) {
        if self.context.is_silent {
            return;
        }
        let call = Call::open(&function.place, self.entry);
        let result = self.within(|context| context.is_in_model = true, |this| this.call_function(function, &call));
        let sql = result.texts().and_then(Texts::only).cloned();
        sql.iter().for_each(|sql| self.findings.note_use(sql));
        for (_, value) in &decorator.arguments {
            let statements = value.one_or_many();
            statements.iter().filter_map(Value::texts).for_each(|text| self.findings.note_use(text.first()));
        }
        let arguments = Value::from(decorator.clone()).to_json();
        let reads = std::mem::take(&mut self.findings.model_reads);
        self.findings.models.push(PythonModel { place: function.place.clone(), arguments, reads, sql });
    }

    fn operator(&mut self, class: &str, callee: &Unknown<'m>, call: &Call<'m>) {
        let dag = match call.named("dag") {
            Some(Value::Dag(dag)) => dag.clone(),
            _ => self.context.dag.clone().unwrap_or_default(),
        };
        let id =
            call.named("task_id").map_or(class.into(), |id| self.to_texts(id, &call.place).first().as_str().to_owned());
        let mut given = dag.given.clone();
        give("params.", call.named("params").unwrap_or(&Value::None), &mut given);
        for path in ["task.task_id", "ti.task_id", "task_instance.task_id"] {
            given.insert(path.into(), format!("{}{id}", self.context.group).into());
        }
        let of_connection = dialect_of_connection(call.keywords.iter().map(|(key, value)| (key.as_str(), value)));
        let dialect = dialect_of(class).or(of_connection).or(dag.dialect).or_else(|| dialect_of(&callee.origin));
        let name = self.task_name(Some(&dag), &id);
        let task = Task { class, call, dialect, given, dag };
        self.within(|context| context.task = Some(name), |this| this.run_task(&task));
    }

    fn run_task(&mut self, task: &Task<'_, 'm>) {
        if let Some(Value::Function(function)) = task.call.named("python_callable") {
            let mut call = Call::open(&task.call.place, task.call.module);
            call.positional = task.call.named("op_args").and_then(Value::items).unwrap_or_default();
            call.spread(task.call.named("op_kwargs").unwrap_or(&Value::None));
            self.call_function(function, &call);
        }
        for statement in self.statements_of_task(task) {
            let mut template =
                Template::new(self.estate, &self.settings.settings.variables, self.modules.name(task.call.module));
            let file = statement.main_file().map(|file| file.name.clone()).unwrap_or_default();
            let of_file = self.estate.rules.apply(&file, &self.settings.settings);
            if has_extension(&file, &SQL_EXTENSIONS) {
                template = Template::new(self.estate, &of_file.settings.variables, &file);
            }
            template.given.clone_from(&task.given);
            let is_template = statement.as_str().contains("{{") || statement.as_str().contains("{%");
            let renderings = if is_template {
                template.renderings(&statement, &mut self.findings.files)
            } else {
                vec![statement.clone()]
            };
            self.findings.note_use(&statement);
            for (position, sql) in renderings.into_iter().enumerate() {
                self.add_statement(sql, task.dialect, position > 0);
            }
        }
    }

    /// The texts of an operator's argument, each of which is SQL or the path of a file of it.
    pub(super) fn sql_of(&mut self, task: &Task<'_, 'm>, argument: &Value<'m>) -> Vec<Traced> {
        let place = &task.call.place;
        let mut found = Vec::new();
        for item in argument.one_or_many() {
            let Some(texts) = item.texts() else {
                self.report_unknown_sql(&item, place);
                continue;
            };
            for text in texts.iter() {
                let Some(path) = path_in(text.as_str()) else {
                    found.push(text.clone());
                    continue;
                };
                let in_search_path = task.dag.search_path.iter().map(|folder| format!("{folder}/{path}"));
                let beside =
                    [path.to_owned()].into_iter().filter(|path| self.modules.has_beside(task.call.module, path));
                let paths: Vec<String> = beside.chain(in_search_path).chain([path.to_owned()]).collect();
                match paths.iter().find_map(|path| self.sql_file(path, task.call.module)) {
                    Some(sql) => found.push(sql),
                    None => {
                        let diagnostic = Diagnostic::of(DiagnosticCode::UnreadableFile, "a task's SQL file");
                        self.report(
                            diagnostic.with_reference(path).with_detail(format!("{path} is not found")),
                            &text.place_at(0),
                        );
                    }
                }
            }
        }
        found
    }

    /// `Template(text).render(…)`.
    pub(super) fn render_in_code(&mut self, texts: &Texts, call: &Call<'m>) -> Value<'m> {
        let mut template =
            Template::new(self.estate, &self.settings.settings.variables, self.modules.name(call.module));
        give("", call.positional.first().unwrap_or(&Value::None), &mut template.given);
        for (name, value) in &call.keywords {
            template.given.extend(to_jinja(value).map(|value| (name.to_string(), value)));
        }
        let render = |text: &Traced| {
            let mut rendered = template.render_or_keep(text);
            self.findings.files.append(&mut rendered.included);
            Some(rendered.text)
        };
        texts.map(render).into()
    }
}

/// The path that a text is, or that it only includes.
fn path_in(text: &str) -> Option<&str> {
    let text = text.trim();
    let tag = text.strip_prefix("{%").and_then(|rest| rest.strip_suffix("%}"));
    let included = tag.and_then(|tag| tag.trim_matches(['-', ' ']).strip_prefix("include"));
    let path = included.map_or(text, |name| name.trim().trim_matches(['\'', '"']));
    if has_extension(path, &SQL_EXTENSIONS) && !path.contains('\n') && !crate::scan::is_query(path) {
        Some(path)
    } else {
        None
    }
}

fn dialect_of_connection<'v, 'm: 'v>(arguments: impl Iterator<Item = (&'v str, &'v Value<'m>)>) -> Option<Dialect> {
    let mut connections = arguments.filter(|(key, _)| key.ends_with("conn_id"));
    connections.find_map(|(key, value)| dialect_of(key).or_else(|| dialect_of(value.texts()?.first().as_str())))
}

/// Adds the entries of a dict that are known, each under its key after a prefix.
fn give(prefix: &str, dict: &Value, given: &mut Given) {
    for (key, value) in dict.entries() {
        if let (Some(key), Some(value)) = (key.constant(), to_jinja(value)) {
            given.insert(format!("{prefix}{key}"), value);
        }
    }
}

fn to_jinja(value: &Value) -> Option<minijinja::Value> {
    match value {
        Value::Unknown(made) if made.last() == "Param" => to_jinja(made.argument("default").or(made.argument("0"))?),
        Value::Text(texts) => Some(texts.only()?.as_str().into()),
        Value::List(list) => Some(list.items.iter().map(to_jinja).collect::<Option<Vec<_>>>()?.into()),
        Value::None | Value::Bool(_) | Value::Integer(_) | Value::Dict(_) => {
            Some(colline_jinja::from_json(&value.to_json()))
        }
        _ => None,
    }
}
