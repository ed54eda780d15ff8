//! Each request, as a call of the library.

use std::path::{Path, PathBuf};

use colline::Position;
use colline::editor::{Block, Completion, CompletionKind, Dependants, Editor, Outlined, OutlinedKind};
use colline::export::HtmlOptions;
use gen_lsp_types as lsp;
use lsp_server::ErrorCode;
use serde_json::{Map, Value, json};

use super::Refusal;
use super::documents::{Session, parsed, path_of, warn};
use super::places::Places;
use crate::cli::summary::counted;

/// How many of the things that a rename leaves are named in its message.
const MAX_LISTED: usize = 10;

impl Session {
    pub(super) fn answer(&mut self, method: &str, params: Value) -> Result<Value, Refusal> {
        let answer = match method {
            "textDocument/hover" => Self::hover,
            "textDocument/definition" => Self::definition,
            "textDocument/references" => Self::references,
            "textDocument/completion" => Self::completion,
            "textDocument/documentSymbol" => Self::document_symbols,
            "workspace/symbol" => Self::workspace_symbols,
            "textDocument/codeLens" => Self::lenses,
            "textDocument/prepareRename" => Self::prepare_rename,
            "colline/viewer" => Self::viewer,
            "textDocument/rename" => return self.rename(&params),
            #[cfg(debug_assertions)]
            "colline/panic" => panic!("a test has asked for a panic"),
            _ => return Err((ErrorCode::MethodNotFound, format!("there is no method {method}"))),
        };
        let Some(editor) = &self.editor else { return Ok(Value::Null) };
        answer(self, editor, &params, &mut Places::new(editor, &self.documents, self.encoding))
    }

    /// A document that is not a file has a path that no file has.
    fn path(params: &Value) -> Result<PathBuf, Refusal> {
        let document: lsp::TextDocumentIdentifier = parsed(params["textDocument"].clone())?;
        Ok(path_of(&document.uri).unwrap_or_default())
    }

    fn cursor(&self, params: &Value) -> Result<(PathBuf, Position), Refusal> {
        let path = Self::path(params)?;
        let position = parsed(params["position"].clone())?;
        let position = match self.documents.get(&path) {
            Some(document) => self.encoding.position(&document.text, position),
            None => self.encoding.position(&self.saved_text(&path), position),
        };
        Ok((path, position))
    }

    fn saved_text(&self, path: &Path) -> String {
        let text = self.editor.as_ref().and_then(|editor| Some(editor.shown_text(editor.project().file_name(path)?)));
        text.unwrap_or_default()
    }

    fn hover(&self, editor: &Editor, params: &Value, places: &mut Places) -> Result<Value, Refusal> {
        let (path, position) = self.cursor(params)?;
        let Some((location, blocks)) = editor.hover(&path, position) else { return Ok(Value::Null) };
        let formats = self.client["textDocument"]["hover"]["contentFormat"].as_array();
        let is_markdown = formats.is_none_or(|formats| formats.contains(&"markdown".into()));
        let paragraphs: Vec<String> = blocks.into_iter().map(if is_markdown { markdown } else { plain }).collect();
        let kind = if is_markdown { lsp::MarkupKind::Markdown } else { lsp::MarkupKind::PlainText };
        Ok(json!(lsp::Hover {
            contents: lsp::Contents::MarkupContent(lsp::MarkupContent { kind, value: paragraphs.join("\n\n") }),
            range: Some(places.range(&location.file, &location.range)),
        }))
    }

    fn definition(&self, editor: &Editor, params: &Value, places: &mut Places) -> Result<Value, Refusal> {
        let (path, position) = self.cursor(params)?;
        Ok(json!(places.locations(&editor.definitions(&path, position))))
    }

    fn references(&self, editor: &Editor, params: &Value, places: &mut Places) -> Result<Value, Refusal> {
        let (path, position) = self.cursor(params)?;
        let with_definitions = params["context"]["includeDeclaration"] == true;
        Ok(json!(places.locations(&editor.references(&path, position, with_definitions))))
    }

    fn completion(&self, editor: &Editor, params: &Value, places: &mut Places) -> Result<Value, Refusal> {
        let (path, position) = self.cursor(params)?;
        let Some((file, (range, choices))) = editor.project().file_name(&path).zip(editor.complete(&path, position))
        else {
            return Ok(Value::Null);
        };
        let range = places.range(file, &range);
        let item = |(order, choice): (usize, Completion)| lsp::CompletionItem {
            label: choice.label,
            kind: Some(match choice.kind {
                CompletionKind::Column => lsp::CompletionItemKind::Field,
                CompletionKind::Table => lsp::CompletionItemKind::Class,
                CompletionKind::Macro => lsp::CompletionItemKind::Function,
            }),
            detail: choice.detail,
            documentation: choice.description.map(|text| lsp::Documentation::String(text.to_string())),
            sort_text: Some(format!("{order:06}")),
            text_edit: Some(lsp::CompletionItemTextEdit::TextEdit(lsp::TextEdit { range, new_text: choice.text })),
            ..lsp::CompletionItem::default()
        };
        Ok(json!(choices.into_iter().enumerate().map(item).collect::<Vec<_>>()))
    }

    fn document_symbols(&self, editor: &Editor, params: &Value, places: &mut Places) -> Result<Value, Refusal> {
        let outline = editor.outline(&Self::path(params)?);
        if self.client["textDocument"]["documentSymbol"]["hierarchicalDocumentSymbolSupport"] == true {
            return Ok(outline.iter().map(|symbol| nested(symbol, places)).collect());
        }
        let mut listed = Vec::new();
        outline.iter().for_each(|symbol| add_flat(symbol, None, places, &mut listed));
        Ok(listed.into())
    }

    fn workspace_symbols(&self, editor: &Editor, params: &Value, places: &mut Places) -> Result<Value, Refusal> {
        let mut listed = Vec::new();
        for symbol in editor.find_symbols(&parsed::<String>(params["query"].clone())?) {
            add_flat(&symbol, symbol.detail.as_deref(), places, &mut listed);
        }
        Ok(listed.into())
    }

    fn lenses(&self, editor: &Editor, params: &Value, places: &mut Places) -> Result<Value, Refusal> {
        let lens = |dependants: Dependants| {
            let Dependants { location, direct, total, is_complete, .. } = dependants;
            let count = if total == 0 { "No dependants".into() } else { counted(total, "dependant") };
            let indirect = if total > direct.len() { format!(" ({} direct)", direct.len()) } else { String::new() };
            let doubt = if is_complete { "" } else { "; some code was not analysed" };
            let range = places.range(&location.file, &location.range);
            let command = lsp::Command {
                title: format!("{count}{indirect}{doubt}"),
                tooltip: None,
                command: "colline.showDependants".into(),
                arguments: Some(vec![
                    json!(places.uri(&location.file)),
                    json!(range.start),
                    json!(places.locations(&direct)),
                ]),
            };
            json!(lsp::CodeLens { range, command: Some(command), data: None })
        };
        Ok(editor.dependants(&Self::path(params)?).into_iter().map(lens).collect())
    }

    fn prepare_rename(&self, editor: &Editor, params: &Value, places: &mut Places) -> Result<Value, Refusal> {
        let (path, position) = self.cursor(params)?;
        let Some(name) = editor.renamed_name(&path, position) else { return Ok(Value::Null) };
        Ok(json!(lsp::PrepareRenamePlaceholder {
            range: places.range(&name.file, &name.range),
            placeholder: places.text(&name)
        }))
    }

    fn rename(&mut self, params: &Value) -> Result<Value, Refusal> {
        let (path, position) = self.cursor(params)?;
        let new_name: String = parsed(params["newName"].clone())?;
        let editor = match (&mut self.editor, &self.failure) {
            (Some(editor), None) => editor,
            (_, failure) => {
                return Err((ErrorCode::RequestFailed, failure.clone().unwrap_or("nothing is analysed".into())));
            }
        };
        let renamed = editor.rename(&path, position, &new_name).map_err(|cause| (ErrorCode::RequestFailed, cause))?;
        let mut places = Places::new(editor, &self.documents, self.encoding);
        let mut changes = Map::new();
        for file in &renamed.files {
            let uri = places.uri(&file.file).ok_or((ErrorCode::RequestFailed, format!("{} has no URI", file.file)))?;
            let edit = |(range, text): &(_, String)| {
                json!(lsp::TextEdit { range: places.range(&file.file, range), new_text: text.clone() })
            };
            changes.insert(uri.into(), file.edits.iter().map(edit).collect());
        }
        let unread = renamed.gaps.diagnostics.iter().map(crate::cli::diagnostics::with_place);
        let left: Vec<String> = renamed.unedited.iter().map(ToString::to_string).chain(unread).collect();
        if !left.is_empty() {
            let listed = left[..left.len().min(MAX_LISTED)].join("\n");
            warn(&format!("The rename leaves {} for you to look at:\n{listed}", counted(left.len(), "place")));
        }
        Ok(json!({"changes": changes}))
    }

    /// The viewer's page, which opens on the tables of a file.
    fn viewer(&self, editor: &Editor, params: &Value, _: &mut Places) -> Result<Value, Refusal> {
        let tables = editor.dependants(&Self::path(params)?);
        let options = tables.iter().fold(HtmlOptions::default(), |options, it| options.open_at(it.table.as_str()));
        let page = colline::export::html(editor.lineage(), &options);
        Ok(json!({"html": page.map_err(|cause| (ErrorCode::RequestFailed, cause.to_string()))?.text}))
    }
}

fn plain(block: Block) -> String {
    let (Block::Title(text) | Block::Text(text) | Block::Sql(text)) = block;
    text
}

/// The project's text stays text: it can make no link, no image and no HTML.
fn markdown(block: Block) -> String {
    let fenced = |language: &str, text: &str| {
        let longest_run = text.split(|letter| letter != '`').map(str::len).max().unwrap_or(0);
        let fence = "`".repeat(longest_run.max(2) + 1);
        format!("{fence}{language}\n{text}\n{fence}")
    };
    match block {
        Block::Title(text) => fenced("text", &text),
        Block::Sql(text) => fenced("sql", &text),
        Block::Text(text) => {
            let escaped =
                |letter: char| if "\\`*_[]<>#|~&".contains(letter) { format!("\\{letter}") } else { letter.into() };
            text.chars().map(escaped).collect()
        }
    }
}

fn kind(symbol: &Outlined) -> lsp::SymbolKind {
    match symbol.kind {
        OutlinedKind::Table => lsp::SymbolKind::Class,
        OutlinedKind::Cte => lsp::SymbolKind::Namespace,
        OutlinedKind::Column => lsp::SymbolKind::Field,
        OutlinedKind::Macro => lsp::SymbolKind::Function,
    }
}

fn nested(symbol: &Outlined, places: &mut Places) -> Value {
    let file = &symbol.location.file;
    json!({
        "name": symbol.name,
        "detail": symbol.detail.as_deref().unwrap_or_default(),
        "kind": kind(symbol),
        "range": places.range(file, &symbol.whole),
        "selectionRange": places.range(file, &symbol.location.range),
        "children": symbol.children.iter().map(|child| nested(child, places)).collect::<Value>(),
    })
}

fn add_flat(symbol: &Outlined, container: Option<&str>, places: &mut Places, listed: &mut Vec<Value>) {
    if let Some(location) = places.location(&symbol.location) {
        let container = container.unwrap_or_default();
        listed
            .push(json!({"name": symbol.name, "kind": kind(symbol), "location": location, "containerName": container}));
    }
    symbol.children.iter().for_each(|child| add_flat(child, Some(&symbol.name), places, listed));
}
