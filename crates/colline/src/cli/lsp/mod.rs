//! `lsp`: the life of the server, and the order in which it takes its messages.

mod documents;
mod places;
mod requests;
mod wire;

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{Receiver, RecvTimeoutError};

use clap::Args;
use gen_lsp_types::Uri;
use lsp_server::{ErrorCode, Message, Notification, Request, RequestId, Response};
use serde_json::{Value, json};

use self::documents::Session;
use self::places::Encoding;
use super::inputs::Inputs;
use super::{Failure, Outcome};

#[derive(Args)]
#[command(mut_arg("paths", |paths| paths.help("What to analyse [default: the folders that the editor has open]")))]
pub(super) struct Lsp {
    /// Some clients pass this. There is no other transport.
    #[arg(long = "stdio", hide = true)]
    _stdio: bool,
    #[command(flatten)]
    inputs: Inputs,
}

/// Why a request has no result.
type Refusal = (ErrorCode, String);

#[derive(PartialEq)]
enum Stage {
    Starting,
    Running,
    ShutDown,
}

struct Server {
    incoming: Receiver<Message>,
    /// The messages that have come in and wait for their turn.
    queue: VecDeque<Message>,
    /// The requests that the client no longer wants, among those and the one in hand.
    cancelled: Vec<RequestId>,
    stage: Stage,
    session: Session,
}

pub(super) fn run(Lsp { inputs, .. }: Lsp) -> Result<Outcome, Failure> {
    let mut server = Server {
        incoming: wire::receive(),
        queue: VecDeque::new(),
        cancelled: Vec::new(),
        stage: Stage::Starting,
        session: Session::new(inputs),
    };
    while let Some(message) = server.next_message() {
        match message {
            Message::Request(request) => server.answer(request),
            Message::Notification(notification) if notification.method == "exit" => break,
            Message::Notification(notification) if server.stage == Stage::Running => {
                if let Err((_, cause)) = server.guarded(|session| session.take_notice(notification)) {
                    wire::send(Notification::new("window/logMessage".into(), json!({"type": 1, "message": cause})));
                }
            }
            Message::Notification(_) | Message::Response(_) => {}
        }
    }
    let outcome = if server.stage == Stage::ShutDown { Outcome::Done } else { Outcome::Findings };
    std::mem::forget(server);
    Ok(outcome)
}

impl Server {
    /// Diagnostics are brought up to date only when nothing waits, so a burst of edits is analysed once.
    fn next_message(&mut self) -> Option<Message> {
        loop {
            self.take_incoming(None);
            if let Some(message) = self.queue.pop_front() {
                return Some(message);
            }
            self.refresh();
            match self.incoming.recv_timeout(self.session.time_between_looks()) {
                Ok(message) => self.enqueue(message, None),
                Err(RecvTimeoutError::Timeout) => self.session.look_at_disk_soon(),
                Err(RecvTimeoutError::Disconnected) => return None,
            }
        }
    }

    fn refresh(&mut self) {
        if self.stage == Stage::Running {
            let _ = self.guarded(|session| {
                session.refresh();
                Ok(())
            });
        }
    }

    fn take_incoming(&mut self, in_hand: Option<&RequestId>) {
        while let Ok(message) = self.incoming.try_recv() {
            self.enqueue(message, in_hand);
        }
    }

    fn enqueue(&mut self, message: Message, in_hand: Option<&RequestId>) {
        match message {
            Message::Notification(notification) if notification.method == "$/cancelRequest" => {
                let Ok(id) = serde_json::from_value::<RequestId>(notification.params["id"].clone()) else { return };
                let is_waiting =
                    self.queue.iter().any(|it| matches!(it, Message::Request(request) if request.id == id));
                if is_waiting || in_hand == Some(&id) {
                    self.cancelled.push(id);
                }
            }
            other => self.queue.push_back(other),
        }
    }

    fn is_cancelled(&mut self, id: &RequestId) -> bool {
        self.take_incoming(Some(id));
        self.cancelled.contains(id)
    }

    fn answer(&mut self, Request { id, method, params }: Request) {
        let refused = |code, cause: &str| Err((code, cause.to_owned()));
        let mut result = match (method.as_str(), &self.stage) {
            ("initialize", Stage::Starting) => Ok(self.initialize(&params)),
            (_, Stage::Starting) => refused(ErrorCode::ServerNotInitialized, "the first request must be initialize"),
            (_, Stage::ShutDown) => refused(ErrorCode::InvalidRequest, "the server has been shut down"),
            ("initialize", _) => refused(ErrorCode::InvalidRequest, "the server is already initialized"),
            ("shutdown", _) => {
                self.stage = Stage::ShutDown;
                Ok(Value::Null)
            }
            _ => self.answer_unless_cancelled(&id, &method, params),
        };
        if self.is_cancelled(&id) {
            self.cancelled.retain(|cancelled| *cancelled != id);
            result = refused(ErrorCode::RequestCanceled, "the request was cancelled");
        }
        wire::send(match result {
            Ok(value) => Response::new_ok(id, value),
            Err((code, cause)) => Response::new_err(id, code as i32, cause),
        });
    }

    fn answer_unless_cancelled(&mut self, id: &RequestId, method: &str, params: Value) -> Result<Value, Refusal> {
        if !self.is_cancelled(id) {
            self.session.look_at_disk_if_due(method == "textDocument/rename");
            self.refresh();
        }
        if self.is_cancelled(id) { Ok(Value::Null) } else { self.guarded(|session| session.answer(method, params)) }
    }

    /// A panic is our bug, and costs one message. It may have left the analysis half done, so that is started afresh.
    fn guarded<T>(&mut self, work: impl FnOnce(&mut Session) -> Result<T, Refusal>) -> Result<T, Refusal> {
        catch_unwind(AssertUnwindSafe(|| work(&mut self.session))).unwrap_or_else(|_| {
            self.session.start_afresh();
            Err((ErrorCode::InternalError, "colline has a bug here; please report it".into()))
        })
    }

    fn initialize(&mut self, params: &Value) -> Value {
        let capabilities = &params["capabilities"];
        let offered = capabilities["general"]["positionEncodings"].as_array().into_iter().flatten();
        let session = &mut self.session;
        session.encoding = offered.filter_map(|name| Encoding::named(name.as_str()?)).next().unwrap_or_default();
        session.client = capabilities.clone();
        let folders = params["workspaceFolders"].as_array().into_iter().flatten().map(|folder| &folder["uri"]);
        let mut folders: Vec<&Value> = folders.collect();
        if folders.is_empty() {
            folders.push(&params["rootUri"]);
        }
        if session.inputs.paths.is_empty() {
            let path = |uri: &Value| Uri::parse(uri.as_str()?).ok()?.to_file_path().ok();
            session.inputs.paths = folders.into_iter().filter_map(path).collect();
        }
        self.stage = Stage::Running;
        json!({
            "serverInfo": {"name": "colline", "version": env!("CARGO_PKG_VERSION")},
            "capabilities": {
                "positionEncoding": session.encoding.name(),
                "textDocumentSync": {"openClose": true, "change": 2, "save": true},
                "hoverProvider": true,
                "definitionProvider": true,
                "referencesProvider": true,
                "completionProvider": {"triggerCharacters": [".", "'", "\""]},
                "documentSymbolProvider": true,
                "workspaceSymbolProvider": true,
                "renameProvider": {"prepareProvider": true},
                "codeLensProvider": {"resolveProvider": false},
            },
        })
    }
}
