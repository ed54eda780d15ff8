//! Messages on standard input and output.
//!
//! The library's own reader ends at the first message that is malformed, and trusts any length, so we frame the input.

use std::io::{self, BufRead, Read, Write};
use std::sync::mpsc::{self, Receiver};

use lsp_server::{ErrorCode, Message};
use serde_json::{Value, json};

const MAX_MESSAGE_BYTES: u64 = 64 << 20;
const MAX_HEADER_BYTES: u64 = 4 << 10;

/// The messages that come in, until the input ends. One that is malformed is answered with an error, and left out.
pub(super) fn receive() -> Receiver<Message> {
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        let mut input = io::stdin().lock();
        while let Ok(Some(framed)) = read_frame(&mut input) {
            match framed.map_err(|cause| (Value::Null, ErrorCode::InvalidRequest, cause)).and_then(|body| parse(&body))
            {
                Ok(message) => _ = sender.send(message),
                Err((id, code, cause)) => send_error(&id, code, &cause),
            }
        }
    });
    receiver
}

/// The next body, or why there is none where one should be. There is nothing at the end of the input.
fn read_frame(input: &mut impl BufRead) -> io::Result<Option<Result<Vec<u8>, String>>> {
    let mut length: Option<u64> = None;
    let mut has_header = false;
    loop {
        let mut line = Vec::new();
        if input.take(MAX_HEADER_BYTES).read_until(b'\n', &mut line)? == 0 {
            return Ok(None);
        }
        let line = String::from_utf8_lossy(&line).to_lowercase();
        // What is left of a malformed message can stand before the next one's header.
        match line.rsplit_once("content-length:") {
            Some((_, value)) => length = value.trim().parse().ok(),
            None if line.trim().is_empty() && has_header => break,
            None => {}
        }
        has_header |= !line.trim().is_empty();
    }
    let Some(length) = length else { return Ok(Some(Err("the message has no valid Content-Length".into()))) };
    if length > MAX_MESSAGE_BYTES {
        return Ok(Some(Err(format!("a message is limited to {MAX_MESSAGE_BYTES} bytes"))));
    }
    let mut body = Vec::new();
    input.take(length).read_to_end(&mut body)?;
    Ok(Some(Ok(body)))
}

fn parse(body: &[u8]) -> Result<Message, (Value, ErrorCode, String)> {
    let json: Value = serde_json::from_slice(body)
        .map_err(|cause| (Value::Null, ErrorCode::ParseError, format!("the message is not JSON: {cause}")))?;
    let id = json["id"].clone();
    match serde_json::from_value(json) {
        // It has an id of a kind that no request can have.
        Ok(Message::Notification(_)) if !id.is_null() => {}
        Ok(message) => return Ok(message),
        Err(_) => {}
    }
    let id = if id.is_string() || id.is_number() { id } else { Value::Null };
    Err((id, ErrorCode::InvalidRequest, "the message is not a request, a response or a notification".into()))
}

/// A client that has gone away closes the input too, which ends the server.
pub(super) fn send(message: impl Into<Message>) {
    let _ = message.into().write(&mut io::stdout().lock());
}

/// The library's responses must have an id.
fn send_error(id: &Value, code: ErrorCode, message: &str) {
    let body = json!({"jsonrpc": "2.0", "id": id, "error": {"code": code as i32, "message": message}}).to_string();
    let mut output = io::stdout().lock();
    let _ = write!(output, "Content-Length: {}\r\n\r\n{body}", body.len()).and_then(|()| output.flush());
}
