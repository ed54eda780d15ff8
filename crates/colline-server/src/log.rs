//! Lines of JSON, written by a thread of their own, so that a full pipe cannot stop the server.

use std::sync::mpsc::{self, Receiver, SyncSender};
use std::time::Duration;

use colline_events::format_time;
use serde_json::{Value as Json, json};

/// Lines past this many are dropped.
const MAX_WAITING: usize = 4_096;

#[derive(Clone)]
pub(crate) struct Log(SyncSender<String>);

pub(crate) struct Flush(Receiver<()>);

impl Log {
    pub(crate) fn start(write: fn(&str)) -> (Self, Flush) {
        let ((sender, lines), (done, flush)) = (mpsc::sync_channel::<String>(MAX_WAITING), mpsc::channel());
        std::thread::spawn(move || {
            lines.iter().for_each(|line| write(&line));
            drop(done);
        });
        (Self(sender), Flush(flush))
    }

    /// `fields` is an object.
    pub(crate) fn say(&self, level: &str, message: &str, fields: Json) {
        let mut line = json!({"time": format_time(crate::now()), "level": level, "message": message});
        if let (Some(line), Json::Object(fields)) = (line.as_object_mut(), fields) {
            line.extend(fields);
        }
        let _ = self.0.try_send(line.to_string());
    }
}

impl Flush {
    /// Waits a moment for the last lines, once every `Log` is gone.
    pub(crate) fn wait(self) {
        let _ = self.0.recv_timeout(Duration::from_millis(500));
    }
}
