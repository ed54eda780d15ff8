//! Lines of JSON on standard input and output. The SDK's own transport passes over a line that is not JSON in silence.

use std::io::{self, BufRead, Read, Write};

use rmcp::RoleServer;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use serde_json::{Value, json};
use tokio::sync::mpsc;

const MAX_MESSAGE_BYTES: u64 = 16 << 20;
const PARSE_ERROR: i32 = -32700;
const INVALID_REQUEST: i32 = -32600;

pub(super) struct Wire(mpsc::Receiver<ClientJsonRpcMessage>);

impl Wire {
    pub(super) fn open() -> Self {
        let (sender, receiver) = mpsc::channel(16);
        std::thread::spawn(move || {
            let mut input = io::stdin().lock();
            let mut line = Vec::new();
            while input.by_ref().take(MAX_MESSAGE_BYTES).read_until(b'\n', &mut line).is_ok_and(|length| length > 0) {
                if line.len() as u64 == MAX_MESSAGE_BYTES && !line.ends_with(b"\n") {
                    let _ = input.skip_until(b'\n');
                    refuse(
                        &Value::Null,
                        INVALID_REQUEST,
                        &format!("a message is limited to {MAX_MESSAGE_BYTES} bytes"),
                    );
                } else if let Some(message) = parse(&line) {
                    let _ = sender.blocking_send(message);
                }
                line.clear();
            }
        });
        Self(receiver)
    }
}

/// One that is malformed is answered here.
fn parse(line: &[u8]) -> Option<ClientJsonRpcMessage> {
    let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii();
    if line.is_empty() {
        return None;
    }
    let json: Value = match serde_json::from_slice(line) {
        Ok(json) => json,
        Err(cause) => {
            refuse(&Value::Null, PARSE_ERROR, &format!("the message is not JSON: {cause}"));
            return None;
        }
    };
    // We ask nothing, so a response is to nothing of ours. An error that is sent back must not be answered again.
    if json.get("method").is_none() && (json.get("result").is_some() || json.get("error").is_some()) {
        return None;
    }
    let id = &json["id"];
    match serde_json::from_slice(line) {
        Ok(message @ ClientJsonRpcMessage::Request(_)) => return Some(message),
        Ok(message) if id.is_null() => return Some(message),
        Err(_) if id.is_null() && json["method"].is_string() => {}
        _ => {
            let id = if id.is_string() || id.is_number() { id } else { &Value::Null };
            refuse(id, INVALID_REQUEST, "the message is not a request or a notification");
        }
    }
    None
}

fn refuse(id: &Value, code: i32, message: &str) {
    let _ = send(&json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}}));
}

fn send(message: &impl serde::Serialize) -> io::Result<()> {
    let line = serde_json::to_string(message)? + "\n";
    let mut output = io::stdout().lock();
    output.write_all(line.as_bytes())?;
    output.flush()
}

impl Transport<RoleServer> for Wire {
    type Error = io::Error;

    fn send(&mut self, message: ServerJsonRpcMessage) -> impl Future<Output = io::Result<()>> + Send + 'static {
        std::future::ready(send(&message))
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        self.0.recv().await
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}
