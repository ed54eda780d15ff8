//! The one thread that writes. All that arrives during a commit shares the next, and so shares its wait for the disk.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread::JoinHandle;

use colline_events::{Event, Interpreter};

use super::ingest::ingest;
use super::{Access, Store, StoreError, Stored};

/// Past this many waiting requests, the server is overloaded.
const MAX_WAITING: usize = 1_024;

pub(crate) struct Submission {
    pub events: Vec<Event>,
    /// It is called once the events are durable, or have failed.
    pub finish: Box<dyn FnOnce(Stored<()>) + Send>,
}

pub(crate) struct Writer(SyncSender<Submission>);

impl Writer {
    /// The thread ends when the writer is dropped, once it has stored all that it took.
    pub(crate) fn start(store: Arc<Store>) -> (Self, JoinHandle<()>) {
        let (sender, waiting) = mpsc::sync_channel(MAX_WAITING);
        (Self(sender), std::thread::spawn(move || write_all(&store, &waiting)))
    }

    /// Says whether there was room for it.
    pub(crate) fn submit(&self, submission: Submission) -> bool {
        self.0.try_send(submission).is_ok()
    }
}

fn write_all(store: &Store, waiting: &Receiver<Submission>) {
    let mut interpreter = Interpreter::default();
    while let Ok(first) = waiting.recv() {
        let mut group: Vec<Submission> = [first].into_iter().chain(waiting.try_iter().take(MAX_WAITING)).collect();
        let events = group.iter_mut().flat_map(|own| std::mem::take(&mut own.events)).collect();
        let write = || store.transaction(Access::Write, |session| ingest(session, events, &mut interpreter));
        let result = catch_unwind(AssertUnwindSafe(write))
            .unwrap_or_else(|_| Err(StoreError("a bug in colline stopped it".into())));
        group.into_iter().for_each(|own| (own.finish)(result.clone()));
    }
}
