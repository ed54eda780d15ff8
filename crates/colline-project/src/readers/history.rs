//! Reads files of query history. They are streamed, and all of them are folded together, since a session can span two.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use colline_graph::{Diagnostic, Draft};
use colline_history::{History, Keeping, Layout, START_BYTES};
use colline_sql::{Settings, Unit};

use super::{Edited, Reader};
use crate::Error;
use crate::discover::is_sql;
use crate::text::{decode, open_stream};

/// A log that has been recognised, and not yet read.
pub(crate) struct Log {
    /// Its name in the graph.
    name: String,
    path: PathBuf,
    layout: Layout,
    /// That of a pipe, which can be read only once.
    text: Option<String>,
}

impl Log {
    /// Looks at the start of a file that was given by name.
    pub(crate) fn in_file(path: &Path, name: String) -> Result<Option<Self>, Error> {
        if is_sql(path) || !path.is_file() {
            return Ok(None);
        }
        let mut start = Vec::new();
        let read = open_stream(path).and_then(|bytes| bytes.take(START_BYTES as u64).read_to_end(&mut start));
        read.map_err(Error::reading(path))?;
        Ok(Layout::of(&decode(start)).map(|layout| Self { name, path: path.into(), layout, text: None }))
    }

    pub(crate) fn in_text(text: &str, name: &str) -> Option<Self> {
        let layout = Layout::of(&text[..text.floor_char_boundary(START_BYTES)])?;
        Some(Self { name: name.into(), path: name.into(), layout, text: Some(text.into()) })
    }

    fn read_into(&self, history: &mut History) -> io::Result<()> {
        match &self.text {
            Some(text) => history.read(&self.name, &self.layout, text.as_bytes(), decode),
            None => history.read(&self.name, &self.layout, open_stream(&self.path)?, decode),
        }
    }
}

pub(crate) struct HistoryReader {
    units: Vec<Arc<Unit>>,
    diagnostics: Vec<Diagnostic>,
}

impl HistoryReader {
    /// There must be a log.
    pub(crate) fn read(mut logs: Vec<Log>, settings: &Settings, keeping: Keeping) -> Result<Self, Error> {
        logs.sort_by(|a, b| a.name.cmp(&b.name));
        let mut history = History::new(settings, keeping);
        for log in &logs {
            log.read_into(&mut history).map_err(Error::reading(&log.path))?;
        }
        let folded = history.finish().map_err(Error::reading(&logs[0].path))?;
        Ok(Self { units: folded.units.into_iter().map(Arc::new).collect(), diagnostics: folded.diagnostics })
    }
}

impl Reader for HistoryReader {
    fn units(&self) -> Vec<Arc<Unit>> {
        self.units.clone()
    }

    /// A log is not among the source files, so a change to one has all the inputs read again.
    fn edit(&mut self, _name: &str, _path: &Path) -> Edited {
        Edited::Done
    }

    fn describe_the_rest(&self, draft: &mut Draft) {
        draft.diagnostics.extend_from_slice(&self.diagnostics);
    }

    fn can_patch(&self) -> bool {
        false
    }
}
