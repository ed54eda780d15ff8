//! A tool's file, and how to tell one from the other files of a folder.

use std::sync::Arc;

use colline_graph::Text;
use colline_sql::FileLines;

pub struct File {
    /// As the graph names it.
    pub(crate) name: Text,
    /// Its whole path, with `/` between the parts. A tool's files find one another by this.
    pub(crate) path: String,
    pub(crate) text: Arc<str>,
    pub(crate) lines: FileLines,
    /// The text is the file's own. That of a manifest's entries is not, so all of it is placed at the file's start.
    pub(crate) has_places: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tool {
    Cube,
    Databricks,
    Looker,
    PowerBi,
    Superset,
}

/// The files of a Power BI report that name fields.
const REPORT_FILES: [&str; 4] = ["report.json", "page.json", "visual.json", "reportextensions.json"];

impl File {
    pub fn new(name: &str, path: &str, text: &str) -> Self {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        let text =
            if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n").into() } else { text.into() };
        Self { name: name.into(), path: path.replace('\\', "/"), text, lines: FileLines::default(), has_places: true }
    }

    /// What a manifest says of a file's entries, in place of its text.
    pub fn from_manifest(name: &str, entries: &str) -> Self {
        Self { has_places: false, ..Self::new(name, name, entries) }
    }

    /// The last part of its path, in lower case.
    pub(crate) fn own_name(&self) -> String {
        own_name(&self.path)
    }

    pub(crate) fn folder(&self) -> &str {
        self.path.rsplit_once('/').map_or("", |(folder, _)| folder)
    }

    /// Its own name, up to the first dot.
    pub(crate) fn stem(&self) -> &str {
        let own_name = self.path.rsplit('/').next().unwrap_or_default();
        own_name.split('.').next().unwrap_or_default()
    }
}

fn own_name(path: &str) -> String {
    path.rsplit(['/', '\\']).next().unwrap_or_default().to_lowercase()
}

/// Whether a line of YAML starts with this key, so that it is one of the top mapping's.
pub(crate) fn has_top_key(text: &str, key: &str) -> bool {
    let starts_line = |at: usize| at == 0 || text[..at].ends_with(['\n', '\r', '\u{feff}']);
    text.match_indices(key).any(|(at, _)| starts_line(at) && text[at + key.len()..].starts_with(':'))
}

impl Tool {
    pub(crate) fn platform(self) -> &'static str {
        match self {
            Self::Cube => "cube",
            Self::Databricks => "databricks",
            Self::Looker => "looker",
            Self::PowerBi => "powerbi",
            Self::Superset => "superset",
        }
    }

    /// The tool whose file this is, if its path alone shows that.
    pub fn by_path(path: &str) -> Option<Self> {
        let name = own_name(path);
        match name.rsplit_once('.')?.1 {
            "lkml" | "lookml" => Some(Self::Looker),
            "tmdl" | "pbir" | "bim" => Some(Self::PowerBi),
            "json" if REPORT_FILES.contains(&name.as_str()) => {
                let mut folders = path.split(['/', '\\']);
                if folders.any(|folder| folder.to_lowercase().ends_with(".report")) {
                    Some(Self::PowerBi)
                } else {
                    None
                }
            }
            _ => None,
        }
    }

    /// Whether a file at this path must be read to tell if it is some tool's.
    pub fn needs_text(path: &str) -> bool {
        let name = own_name(path);
        name.ends_with(".yml") || name.ends_with(".yaml") || name.ends_with(".js")
    }

    /// The tool whose file this is. It only looks for some words, and parses nothing.
    pub fn of(path: &str, text: &str) -> Option<Self> {
        if !Self::needs_text(path) {
            return Self::by_path(path);
        }
        if own_name(path).ends_with(".js") {
            let starts_cube = |line: &str| ["cube(`", "cube('", "cube(\""].iter().any(|start| line.starts_with(start));
            return if text.contains("sql") && text.lines().any(starts_cube) { Some(Self::Cube) } else { None };
        }
        let has = |keys: &[&str]| keys.iter().all(|key| has_top_key(text, key));
        let of_superset = [
            ["table_name", "database_uuid"],
            ["slice_name", "dataset_uuid"],
            ["dashboard_title", "position"],
            ["database_name", "sqlalchemy_uri"],
        ];
        if of_superset.iter().any(|keys| has(keys)) {
            Some(Self::Superset)
        } else if (has(&["cubes"]) && (text.contains("sql") || text.contains("extends:")))
            || (has(&["views"]) && text.contains("join_path:"))
        {
            Some(Self::Cube)
        } else if has(&["version", "source"])
            && text.contains("expr:")
            && ["measures", "dimensions", "fields"].iter().any(|key| has_top_key(text, key))
        {
            Some(Self::Databricks)
        } else {
            None
        }
    }
}
