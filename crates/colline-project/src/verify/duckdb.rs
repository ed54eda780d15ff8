//! DuckDB as an engine, through one process of its command line.

use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::Ordering;
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use colline_verify::{Column, Engine, Failure, Table};

use super::{Limits, POLL};
use crate::live::{NO_START_UP_FILE, duckdb_failure};

/// With one thread, a result does not depend on timing. With no folder to spill to, nothing is left behind.
const SETTINGS: &str = "SET autoinstall_known_extensions = false; SET autoload_known_extensions = false; \
    SET threads = 1; SET memory_limit = '2GB'; SET temp_directory = ''; SET enable_progress_bar = false; \
    SET enable_external_access = false; SET lock_configuration = true;";

const START_TIME_OUT: Duration = Duration::from_secs(30);

/// What starts each line of a result, and so tells it from a message.
const ROW_MARK: &str = "row ";

pub(super) struct DuckDb {
    file: Option<PathBuf>,
    limits: Limits,
    /// There is none after a time-out, until the next query.
    process: Option<Process>,
    /// The statements that made the tables that are kept, for a new process to make them again.
    kept: Vec<String>,
}

struct Process {
    child: Child,
    lines: Receiver<String>,
}

/// The command line never sees a query's own text, so nothing in one can end it or be taken for a dot command.
/// `query` takes only a single SELECT.
fn only_reading(query: &str) -> String {
    let mut text = String::with_capacity(2 * query.len() + 32) + "query(decode(unhex('";
    text.extend(
        query.bytes().flat_map(|byte| [byte >> 4, byte & 15]).filter_map(|digit| char::from_digit(digit.into(), 16)),
    );
    text + "')))"
}

impl DuckDb {
    /// With no file, the database is an empty one in memory.
    pub(super) fn start(file: Option<&Path>, limits: Limits) -> Result<Self, Failure> {
        // An absolute path cannot be taken for an option, or for the address of a hosted database.
        let absolute = |path: &Path| {
            path.canonicalize()
                .map_err(|cause| Failure::Unavailable(format!("cannot read {}: {cause}", path.display())))
        };
        let mut engine = Self { file: file.map(absolute).transpose()?, limits, process: None, kept: Vec::new() };
        engine.process()?;
        Ok(engine)
    }

    fn process(&mut self) -> Result<&mut Process, Failure> {
        let process = match self.process.take() {
            Some(process) => process,
            None => {
                let mut process = Process::spawn(self.file.as_deref())
                    .map_err(|cause| Failure::Unavailable(duckdb_failure(&cause)))?;
                let starting = Limits {
                    time_out: START_TIME_OUT + self.limits.time_out * self.kept.len() as u32,
                    ..self.limits.clone()
                };
                process.run(&format!("{SETTINGS} {}", self.kept.concat()), &starting).map_err(
                    |failure| match failure {
                        Failure::Rejected(cause) => Failure::Unavailable(format!("duckdb: {cause}")),
                        Failure::TimedOut => Failure::Unavailable("duckdb did not start in time".into()),
                        other => other,
                    },
                )?;
                process
            }
        };
        Ok(self.process.insert(process))
    }

    fn run(&mut self, statements: &str) -> Result<Vec<Vec<Option<String>>>, Failure> {
        let limits = self.limits.clone();
        let process = self.process()?;
        let result = process.run(statements, &limits);
        let has_ended = !matches!(process.child.try_wait(), Ok(None));
        // An internal error leaves the database unusable.
        let is_spoilt = matches!(&result, Err(Failure::Rejected(cause)) if cause.starts_with("INTERNAL") || cause.starts_with("FATAL"));
        if has_ended || is_spoilt || matches!(result, Err(Failure::TimedOut | Failure::Interrupted)) {
            self.process = None;
        }
        result
    }
}

impl Process {
    fn spawn(file: Option<&Path>) -> std::io::Result<Self> {
        let (reader, writer) = std::io::pipe()?;
        let mut command = Command::new("duckdb");
        command.args(NO_START_UP_FILE).args(["-list", "-noheader"]);
        file.inspect(|file| _ = command.arg("-readonly").arg(file));
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        let child = command.stdin(Stdio::piped()).stderr(writer.try_clone()?).stdout(writer).spawn()?;
        let (sender, lines) = channel();
        std::thread::spawn(move || {
            BufReader::new(reader)
                .split(b'\n')
                .map_while(Result::ok)
                .try_for_each(|line| sender.send(String::from_utf8_lossy(&line).trim_end().into()))
        });
        Ok(Self { child, lines })
    }

    /// The statements are one line, so that an error in one skips the rest, and with them the word of success.
    fn run(&mut self, statements: &str, limits: &Limits) -> Result<Vec<Vec<Option<String>>>, Failure> {
        // An error may quote the data, which cannot guess this.
        let mark = format!("{:x}", fastrand::u64(..));
        // If the process has ended, what it printed says why.
        let _ = self.child.stdin.as_mut().map(|input| {
            input.write_all(format!("{statements} SELECT 'done {mark}';\n.print end {mark}\n").as_bytes())
        });
        let (deadline, mut rows, mut message, mut is_done) =
            (Instant::now() + limits.time_out, Vec::new(), None::<String>, false);
        loop {
            if limits.interrupted.load(Ordering::Relaxed) {
                return Err(Failure::Interrupted);
            }
            match self.lines.recv_timeout(POLL) {
                Ok(line) if line.ends_with(&mark) && line.starts_with("done") => is_done = true,
                Ok(line) if line.ends_with(&mark) && is_done => return Ok(rows),
                Ok(line) if line.ends_with(&mark) => break,
                Ok(line) => match line.strip_prefix(ROW_MARK).and_then(|row| serde_json::from_str(row).ok()) {
                    Some(row) => rows.push(row),
                    None if message.as_ref().is_none_or(|first| !first.contains("Error")) && !line.is_empty() => {
                        message = Some(line)
                    }
                    None => {}
                },
                Err(RecvTimeoutError::Disconnected) => {
                    let _ = self.child.wait();
                    break;
                }
                Err(RecvTimeoutError::Timeout) => {}
            }
            if Instant::now() > deadline {
                return Err(Failure::TimedOut);
            }
        }
        Err(Failure::Rejected(message.unwrap_or("its process ended".into())))
    }
}

impl Drop for Process {
    /// The `duckdb` of pip is a script that starts the real program, so the whole group is ended.
    fn drop(&mut self) {
        #[cfg(unix)]
        if let Ok(None) = self.child.try_wait() {
            let _ = rustix::process::kill_process_group(
                rustix::process::Pid::from_child(&self.child),
                rustix::process::Signal::KILL,
            );
        }
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Engine for DuckDb {
    fn columns(&mut self, query: &str) -> Result<Vec<Column>, Failure> {
        let rows = self.run(&format!(
            "SELECT '{ROW_MARK}' || to_json([column_name, column_type]) FROM (DESCRIBE FROM {});",
            only_reading(query)
        ))?;
        let column = |mut row: Vec<Option<String>>| Column {
            data_type: row.pop().flatten().filter(|data_type| !data_type.contains("\"NULL\"")),
            name: row.pop().flatten().unwrap_or_default().into(),
        };
        Ok(rows.into_iter().map(column).collect())
    }

    fn rows(&mut self, query: &str) -> Result<Vec<Vec<Option<String>>>, Failure> {
        let texts = format!("SELECT CAST(COLUMNS(*) AS VARCHAR) FROM {}", only_reading(query));
        self.run(&format!("SELECT '{ROW_MARK}' || to_json(list_value(*COLUMNS(*))) FROM ({texts});"))
    }

    /// One string parses far faster than VALUES does.
    fn literal(&self, table: &Table) -> String {
        let (columns, rows) = table.casts_and_json(|at| format!("r[{}]", at + 1));
        format!("SELECT {columns} FROM (SELECT unnest(from_json({rows}, '[[\"VARCHAR\"]]')) AS r)")
    }

    fn list(&self, items: &[String]) -> String {
        format!("[{}]", items.join(", "))
    }

    /// A temporary table is in memory, and not in the file.
    fn keep(&mut self, query: &str) -> Result<Option<String>, Failure> {
        let name = format!("colline_whole_{}", self.kept.len());
        let statement = format!("CREATE TEMPORARY TABLE {name} AS FROM {};", only_reading(query));
        self.run(&statement)?;
        self.kept.push(statement);
        Ok(Some(name))
    }

    /// `query` takes no such statement, so here the command line does see the user's text. It is in the middle of a line,
    /// where it cannot be a dot command, and the database is in memory with no access to anything outside.
    fn change(&mut self, tables: &[(String, &str)], statement: &str) -> Result<(), Failure> {
        if self.file.is_some() {
            return Err(Failure::Rejected("only a scratch database is ever changed".into()));
        }
        if statement.contains(char::is_control) {
            return Err(Failure::Rejected("a string in it holds a line break or another control character".into()));
        }
        let mut line = String::new();
        for (name, rows) in tables {
            line += &format!("CREATE OR REPLACE TABLE {name} AS FROM {}; ", only_reading(rows));
        }
        self.run(&format!("{line}{statement};")).map(drop)
    }

    fn has_database(&self) -> bool {
        self.file.is_some()
    }
}
