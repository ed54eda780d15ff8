//! Finds and parses Python files, each once and only when it is needed.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock, OnceLock};

use colline_graph::{Diagnostic, DiagnosticCode};
use regex::bytes::Regex;
use ruff_python_ast::token::TokenKind;
use ruff_python_ast::{PySourceType, Stmt};
use ruff_python_parser::parse_unchecked_source;
use ruff_text_size::Ranged;

use crate::notebook::{self, Cell};
use crate::traced::{SourceFile, Traced};
use crate::{Estate, SQL_EXTENSIONS, folder_of, folders_of, has_extension, joined, unreadable};

/// How deep the tree of one statement may be, as its tokens bound that.
const MAX_CHAIN: usize = 10_000;

/// A string that starts as SQL does, or a call that runs some. A file with neither is never parsed.
static SIGN_OF_SQL: LazyLock<Regex> = LazyLock::new(|| {
    let statements = r"select\s|with\s+\w+\s+as\s|insert\s+(into|overwrite)\s|merge\s+into\s|delete\s+from\s|update\s+\S+\s+set\s|create\s+(\w+\s+){0,4}(table|view)\s";
    let calls = r"\.execute\w*\(\s*[^)\s]|[._]sql\w*\(|\.[hs]ql['\x22]|_gbq\(|_database\w*\(|\.(saveAsTable|insertInto|toTable|writeTo)\(|(spark|read|readStream|session)\s*\.table\(|dlt\.|pipelines as |airflow|MAGIC %|client\.query\w*\(|sqlmesh";
    Regex::new(&format!(r"(?-u)(?i:['\x22](\s|\\n|[\\(]|--[^\n]*\n)*({statements}))|{calls}")).expect("it is valid")
});

pub(super) struct Modules<'e> {
    estate: &'e Estate,
    /// Sorted by name.
    slots: Vec<(&'e str, OnceLock<Module>)>,
    /// The SQL files, by the last part of their names.
    by_file_name: OnceLock<BTreeMap<&'e str, Vec<&'e str>>>,
}

pub(super) struct Module {
    pub file: Arc<SourceFile>,
    pub parts: Vec<Part>,
    /// The first thing that could not be read of it.
    pub fault: Option<Diagnostic>,
    pub is_jupyter: bool,
}

/// A whole file, or a notebook's cell.
pub(super) enum Part {
    Code { source: Traced, body: Vec<Stmt> },
    Other(Cell),
}

impl<'e> Modules<'e> {
    pub(super) fn new(estate: &'e Estate, entries: &[&'e str]) -> Self {
        let mut names: Vec<&str> = estate.names.iter().map(String::as_str).collect();
        names.retain(|name| has_extension(name, &["py", "ipynb", "sql"]));
        names.extend(entries);
        names.sort_unstable();
        names.dedup();
        let slots = names.into_iter().map(|name| (name, OnceLock::new())).collect();
        Self { estate, slots, by_file_name: OnceLock::new() }
    }

    pub(super) fn position(&self, name: &str) -> Option<usize> {
        self.slots.binary_search_by_key(&name, |(name, _)| name).ok()
    }

    pub(super) fn name(&self, position: usize) -> &'e str {
        self.slots[position].0
    }

    /// The position of a file, if it may have SQL.
    pub(super) fn entry(&self, name: &str) -> Option<usize> {
        let position = self.position(name)?;
        if has_extension(name, &["py"])
            && let Ok(text) = self.estate.files.read(name, None)
        {
            if !SIGN_OF_SQL.is_match(text.as_bytes()) {
                return None;
            }
            self.slots[position].1.get_or_init(|| Module::parse(SourceFile::new(name, text)));
        }
        Some(position)
    }

    pub(super) fn get(&self, position: usize) -> &Module {
        let (name, module) = &self.slots[position];
        let read = || match self.estate.open(name) {
            Ok(file) => Module::parse(file),
            Err(cause) => {
                let file = SourceFile::new(name, String::new());
                Module { file, parts: Vec::new(), fault: Some(unreadable(name, &cause)), is_jupyter: false }
            }
        };
        module.get_or_init(read)
    }

    /// The file of a module that another imports. `level` counts the dots before its name.
    pub(super) fn imported(&self, importer: usize, level: u32, dotted: &str) -> Option<usize> {
        let path = dotted.replace('.', "/");
        let files = [format!("{path}.py"), format!("{path}/__init__.py")];
        let in_folder = |folder: &str| files.iter().find_map(|file| self.position(&joined(folder, file)?));
        let mut folders = folders_of(self.name(importer));
        if level > 0 {
            return in_folder(folders.nth(level as usize - 1)?);
        }
        let is_other = |found: &usize| *found != importer;
        let in_sources =
            |folder: &str| ["", "src/", "plugins/"].iter().find_map(|top| in_folder(&format!("{folder}{top}")));
        folders.filter_map(in_sources).find(is_other)
    }

    /// The notebook that `%run` names.
    pub(super) fn run_by(&self, runner: usize, path: &str) -> Option<usize> {
        let name = joined(folder_of(self.name(runner)), path)?;
        ["", ".py", ".sql", ".ipynb"].iter().find_map(|extension| self.position(&format!("{name}{extension}")))
    }

    /// The SQL file that a program means by a path. One that is only right where the program runs, such as
    /// `/opt/airflow/sql/a.sql`, means the file that shares the most of its end.
    pub(super) fn sql_file(&self, user: usize, path: &str) -> Option<String> {
        if !has_extension(path, &SQL_EXTENSIONS) {
            return None;
        }
        let user = self.name(user);
        for name in folders_of(user).filter_map(|folder| joined(folder, path)) {
            if self.estate.names.contains(&name) || self.estate.files.read(&name, Some(1)).is_ok() {
                return Some(name);
            }
        }
        let namesakes = self.by_file_name().get(path.rsplit(['/', '\\']).next()?)?;
        let likeness = |name: &str| {
            let at_end = name.rsplit('/').zip(path.rsplit(['/', '\\'])).take_while(|(a, b)| a == b).count();
            (at_end, name.split('/').zip(user.split('/')).take_while(|(a, b)| a == b).count())
        };
        let best = namesakes.iter().map(|name| likeness(name)).max()?;
        let mut likeliest = namesakes.iter().filter(|name| likeness(name) == best);
        let (Some(only), None) = (likeliest.next(), likeliest.next()) else { return None };
        Some((*only).into())
    }

    /// Whether a path from a module's own folder names a file.
    pub(super) fn has_beside(&self, module: usize, path: &str) -> bool {
        joined(folder_of(self.name(module)), path).is_some_and(|name| self.estate.names.contains(&name))
    }

    fn by_file_name(&self) -> &BTreeMap<&'e str, Vec<&'e str>> {
        self.by_file_name.get_or_init(|| {
            let mut index: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
            for name in self.estate.names.iter().filter(|name| has_extension(name, &SQL_EXTENSIONS)) {
                index.entry(&name[folder_of(name).len()..]).or_default().push(name);
            }
            index
        })
    }
}

impl Module {
    fn parse(file: Arc<SourceFile>) -> Self {
        let is_jupyter = has_extension(&file.name, &["ipynb"]);
        let is_notebook = is_jupyter || notebook::is_databricks_source(&file.text);
        let mut module = Self { file: file.clone(), parts: Vec::new(), fault: None, is_jupyter };
        let cells = if is_jupyter {
            notebook::cells_of_jupyter_notebook(&file).unwrap_or_else(|fault| {
                module.fault = Some(*fault);
                Vec::new()
            })
        } else if is_notebook {
            notebook::cells_of_databricks_source(&file)
        } else if has_extension(&file.name, &["py"]) {
            vec![Cell::Python(file.whole())]
        } else {
            Vec::new()
        };
        for cell in cells {
            match cell {
                Cell::Python(source) => module.add_code(source, is_notebook),
                other => module.parts.push(Part::Other(other)),
            }
        }
        module
    }

    /// Keeps the statements that come before the first fault.
    fn add_code(&mut self, source: Traced, is_cell: bool) {
        let parsed =
            parse_unchecked_source(source.as_str(), if is_cell { PySourceType::Ipynb } else { PySourceType::Python });
        if let Some(start) =
            start_of_long_chain(parsed.tokens().iter().map(|token| (token.kind(), token.start().to_usize())))
        {
            let detail = format!("a chain of operators, calls or brackets is limited to {MAX_CHAIN}");
            let diagnostic = Diagnostic::of(DiagnosticCode::LimitExceeded, "Python code").with_detail(detail);
            self.fault.get_or_insert(source.place_at(start).report(diagnostic));
            // Freeing the tree would take as many levels of the stack.
            std::mem::forget(parsed);
            return;
        }
        let error = parsed.errors().iter().min_by_key(|error| error.location.start());
        let sound_until = error.map_or(usize::MAX, |error| error.location.start().to_usize());
        // A damaged cell with no sign of SQL hides none.
        if let Some(error) = error
            && (!is_cell || SIGN_OF_SQL.is_match(source.as_str().as_bytes()))
        {
            let diagnostic =
                Diagnostic::of(DiagnosticCode::InvalidSource, "Python code").with_detail(error.error.to_string());
            self.fault.get_or_insert(source.place_at(sound_until).report(diagnostic));
        }
        let is_sound = |statement: &Stmt| statement.end().to_usize() < sound_until;
        let body = parsed.into_suite().into_iter().take_while(is_sound).collect();
        self.parts.push(Part::Code { source, body });
    }
}

/// Where the tokens first nest or chain too deeply. The items of a list are side by side, so a comma starts a new count.
fn start_of_long_chain(tokens: impl Iterator<Item = (TokenKind, usize)>) -> Option<usize> {
    let mut counts_when_opened = Vec::new();
    let mut count = 0;
    for (kind, start) in tokens {
        match kind {
            TokenKind::Lpar | TokenKind::Lsqb | TokenKind::Lbrace | TokenKind::Indent => {
                count += 1;
                counts_when_opened.push(count);
            }
            TokenKind::Rpar | TokenKind::Rsqb | TokenKind::Rbrace => count = counts_when_opened.pop().unwrap_or(0),
            TokenKind::Dedent => count = counts_when_opened.pop().map_or(0, |count| count - 1),
            TokenKind::Comma | TokenKind::Newline | TokenKind::Semi => {
                count = counts_when_opened.last().copied().unwrap_or(0)
            }
            TokenKind::String | TokenKind::Comment | TokenKind::NonLogicalNewline => {}
            _ => count += 1,
        }
        if count > MAX_CHAIN {
            return Some(start);
        }
    }
    None
}
