//! Keeps the analysis in step with the client's documents and with the disk, and the client with the diagnostics.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use colline::Text;
use colline::editor::{Editor, Fault};
use colline_project::{Config, Depth, real_path};
use gen_lsp_types::{self as lsp, TextDocumentContentChangeEvent as Change, Uri};
use lsp_server::{ErrorCode, Notification, Request};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::places::{Document, Encoding, Places, without_mark};
use super::{Refusal, wire};
use crate::cli::Failure;
use crate::cli::inputs::Inputs;

/// The disk is looked at no more often than this while nothing is asked, and for no more than a fiftieth of the time.
const IDLE_TIME: Duration = Duration::from_millis(500);
const TIME_PER_LOOK: u32 = 50;

pub(super) struct Session {
    pub inputs: Inputs,
    pub encoding: Encoding,
    /// The client's capabilities.
    pub client: Value,
    /// By their real paths.
    pub documents: BTreeMap<PathBuf, Document>,
    /// There is none until the project can be read.
    pub editor: Option<Editor>,
    config: Config,
    /// Why the project could not be read, the last time that it was tried.
    pub failure: Option<String>,
    /// The documents that have changed since the diagnostics were last sent.
    edited: BTreeSet<PathBuf>,
    is_stale: bool,
    must_look: bool,
    last_look: Instant,
    look_cost: Duration,
    /// What the client has, by file.
    published: BTreeMap<Text, (Uri, Vec<Fault>)>,
}

pub(super) fn parsed<T: DeserializeOwned>(params: Value) -> Result<T, Refusal> {
    serde_json::from_value(params).map_err(|cause| (ErrorCode::InvalidParams, format!("invalid parameters: {cause}")))
}

pub(super) fn path_of(uri: &Uri) -> Option<PathBuf> {
    if uri.scheme() == "file" { Some(real_path(&uri.to_file_path().ok()?)) } else { None }
}

pub(super) fn warn(message: &str) {
    wire::send(Notification::new("window/showMessage".into(), json!({"type": 2, "message": message})));
}

impl Session {
    pub(super) fn new(inputs: Inputs) -> Self {
        Self {
            inputs,
            encoding: Encoding::default(),
            client: Value::Null,
            documents: BTreeMap::new(),
            editor: None,
            config: Config::default(),
            failure: None,
            edited: BTreeSet::new(),
            is_stale: false,
            must_look: false,
            last_look: Instant::now(),
            look_cost: Duration::ZERO,
            published: BTreeMap::new(),
        }
    }

    pub(super) fn take_notice(&mut self, Notification { method, params }: Notification) -> Result<(), Refusal> {
        match method.as_str() {
            "initialized" => {
                self.ask_to_watch();
                self.must_look = true;
            }
            "textDocument/didOpen" => {
                let lsp::TextDocumentItem { uri, text, version, .. } =
                    parsed::<lsp::DidOpenTextDocumentParams>(params)?.text_document;
                let Some(path) = path_of(&uri) else { return Ok(()) };
                self.documents.insert(path.clone(), Document { uri, text, version });
                self.edited.insert(path);
            }
            "textDocument/didChange" => self.change(parsed(params)?),
            "textDocument/didClose" => {
                let uri = parsed::<lsp::DidCloseTextDocumentParams>(params)?.text_document.uri;
                let Some(path) = path_of(&uri) else { return Ok(()) };
                self.documents.remove(&path);
                self.editor.iter_mut().for_each(|editor| editor.close(&path));
                self.is_stale = true;
            }
            "textDocument/didSave" | "workspace/didChangeWatchedFiles" => self.must_look = true,
            _ => {}
        }
        Ok(())
    }

    /// A client that watches only brings the next look forward.
    fn ask_to_watch(&self) {
        if self.client["workspace"]["didChangeWatchedFiles"]["dynamicRegistration"] == true {
            let options = json!({"watchers": [{"globPattern": "**/*.{sql,sqlx,py,ipynb,yml,yaml,csv,toml}"}]});
            let watching =
                json!({"id": "files", "method": "workspace/didChangeWatchedFiles", "registerOptions": options});
            wire::send(Request::new(
                1.into(),
                "client/registerCapability".into(),
                json!({"registrations": [watching]}),
            ));
        }
    }

    fn change(&mut self, params: lsp::DidChangeTextDocumentParams) {
        let Some(path) = path_of(&params.text_document.text_document_identifier.uri) else { return };
        let Some(document) = self.documents.get_mut(&path) else { return };
        document.version = params.text_document.version;
        for change in params.content_changes {
            match change {
                Change::TextDocumentContentChangeWholeDocument(whole) => document.text = whole.text,
                Change::TextDocumentContentChangePartial(part) => {
                    let [start, end] =
                        [part.range.start, part.range.end].map(|it| self.encoding.offset(&document.text, it));
                    document.text.replace_range(start..end.max(start), &part.text);
                }
            }
        }
        self.edited.insert(path);
    }

    pub(super) fn time_between_looks(&self) -> Duration {
        IDLE_TIME.max(self.look_cost * TIME_PER_LOOK)
    }

    pub(super) fn look_at_disk_soon(&mut self) {
        self.must_look = true;
    }

    pub(super) fn look_at_disk_if_due(&mut self, is_needed: bool) {
        self.must_look |= is_needed || self.last_look.elapsed() > self.look_cost * TIME_PER_LOOK;
    }

    /// Forgets the analysis. The next message or look makes it again.
    pub(super) fn start_afresh(&mut self) {
        self.editor = None;
        self.look_cost = Duration::ZERO;
    }

    /// Takes in whatever has changed, and sends the diagnostics that differ.
    pub(super) fn refresh(&mut self) {
        if !self.must_look && !self.is_stale && self.edited.is_empty() {
            return;
        }
        match self.update() {
            Ok(false) => {}
            Ok(true) => self.failure = None,
            Err(failure) => {
                let failure = failure.to_string();
                if self.failure.as_ref() != Some(&failure) {
                    warn(&format!("colline: {failure}"));
                }
                self.failure = Some(failure);
            }
        }
        self.publish();
    }

    /// Gives whether anything had changed.
    fn update(&mut self) -> Result<bool, Failure> {
        let mut has_changed = std::mem::take(&mut self.is_stale) || !self.edited.is_empty();
        if std::mem::take(&mut self.must_look) || self.editor.is_none() {
            self.last_look = Instant::now();
            let looked = self.look_at_disk();
            self.look_cost = self.last_look.elapsed();
            has_changed |= looked?;
        }
        let (Some(editor), true) = (&mut self.editor, has_changed) else { return Ok(false) };
        for (path, document) in self.documents.iter().filter(|(path, _)| self.edited.contains(*path)) {
            editor.set_text(path, without_mark(&document.text));
        }
        editor.update()?;
        Ok(true)
    }

    /// Gives whether anything has changed there. New settings start the analysis afresh.
    fn look_at_disk(&mut self) -> Result<bool, Failure> {
        let config = self.inputs.config_for_editing()?;
        if let Some(editor) = &mut self.editor
            && config == self.config
        {
            return Ok(editor.look_for_changes());
        }
        let workspace = self.inputs.options.workspace(&config, &self.inputs.paths(), &mut io::empty(), Depth::Graph)?;
        self.config = config;
        // The faults that are there from the start are of no edit.
        self.editor.insert(Editor::new(workspace)).update()?;
        self.edited.extend(self.documents.keys().cloned());
        self.last_look = Instant::now();
        Ok(true)
    }

    /// An edited document's diagnostics are always sent, and come last.
    fn publish(&mut self) {
        let edited = std::mem::take(&mut self.edited);
        let Some(editor) = &self.editor else { return };
        let project = editor.project();
        let edited: BTreeSet<Text> = edited.iter().filter_map(|path| project.file_name(path)).map(Text::from).collect();
        let files: BTreeSet<&Text> = editor.faults().keys().chain(self.published.keys()).collect();
        let others: Vec<Text> = files.into_iter().filter(|file| !edited.contains(*file)).cloned().collect();
        let mut places = Places::new(editor, &self.documents, self.encoding);
        for file in others.iter().chain(&edited) {
            let faults = editor.faults().get(file).map_or(&[][..], Vec::as_slice);
            let known = self.published.get(file);
            if !edited.contains(file) && known.is_some_and(|(_, known)| known == faults) {
                continue;
            }
            let Some(uri) = places.uri(file) else { continue };
            // The client may have opened the file by another path than the one that it was told of.
            if let Some((earlier, _)) = known.filter(|(earlier, _)| *earlier != uri) {
                send_diagnostics(earlier.clone(), None, Vec::new());
            }
            let version = self.documents.get(&project.path(file)).map(|document| document.version);
            let diagnostics = faults.iter().map(|fault| diagnostic(file, fault, &mut places)).collect();
            send_diagnostics(uri.clone(), version, diagnostics);
            self.published.insert(file.clone(), (uri, faults.to_vec()));
        }
        self.published.retain(|_, (_, faults)| !faults.is_empty());
    }
}

fn send_diagnostics(uri: Uri, version: Option<i32>, diagnostics: Vec<lsp::Diagnostic>) {
    let params = lsp::PublishDiagnosticsParams { uri, version, diagnostics };
    wire::send(Notification::new("textDocument/publishDiagnostics".into(), params));
}

fn diagnostic(file: &str, fault: &Fault, places: &mut Places) -> lsp::Diagnostic {
    let mut related = Vec::new();
    for (place, message) in &fault.related {
        let information = |location| lsp::DiagnosticRelatedInformation { location, message: message.clone() };
        related.extend(places.location(place).map(information));
    }
    lsp::Diagnostic {
        range: places.visible_range(file, &fault.range),
        severity: Some(if fault.is_error { lsp::DiagnosticSeverity::Error } else { lsp::DiagnosticSeverity::Warning }),
        code: Some(lsp::Code::String(fault.code.to_string())),
        source: Some("colline".into()),
        message: lsp::Message::String(fault.message.clone()),
        related_information: if related.is_empty() { None } else { Some(related) },
        ..lsp::Diagnostic::default()
    }
}
