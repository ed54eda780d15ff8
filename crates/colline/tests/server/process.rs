//! A server for one test, and a client of it.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::thread::JoinHandle;

use serde_json::Value;

use crate::support::{new_postgres_database, psql};

pub(crate) struct Server {
    child: Child,
    log: Option<JoinHandle<String>>,
    agent: ureq::Agent,
    /// `HOST:PORT`.
    pub address: String,
    _folder: tempfile::TempDir,
}

pub(crate) struct Reply {
    pub status: u16,
    pub text: String,
    pub headers: ureq::http::HeaderMap,
}

pub(crate) fn new_postgres_store(test: &str) -> String {
    let name = &test[..test.len().min(50)];
    let url = new_postgres_database(name);
    psql(name, &format!("grant create on schema public to {name}_user"));
    url
}

pub(crate) fn encoded(text: &str) -> String {
    form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>().replace('+', "%20")
}

pub(crate) fn command(folder: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_colline"));
    command.args(["serve", "--listen", "0"]).args(arguments).current_dir(folder);
    ["COLLINE_DATABASE", "COLLINE_READ_KEYS", "COLLINE_WRITE_KEYS"]
        .iter()
        .for_each(|name| _ = command.env_remove(name));
    command
}

impl Server {
    /// With a database of its own.
    pub(crate) fn new(arguments: &[&str]) -> Self {
        Self::with(|folder| command(folder, arguments))
    }

    pub(crate) fn on(database: &str) -> Self {
        Self::new(&["--database", database])
    }

    pub(crate) fn with(make: impl FnOnce(&Path) -> Command) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mut child = make(folder.path()).stderr(Stdio::piped()).spawn().unwrap();
        let (mut log, mut said) = (BufReader::new(child.stderr.take().unwrap()), String::new());
        while !said.contains("listening") {
            assert!(log.read_line(&mut said).unwrap() > 0, "{said}");
        }
        let last: Value = serde_json::from_str(said.lines().last().unwrap()).unwrap();
        let log = std::thread::spawn(move || log.read_to_string(&mut said).map(|_| said).unwrap());
        let agent = ureq::Agent::config_builder().http_status_as_error(false).proxy(None).build().into();
        Self {
            child,
            log: Some(log),
            agent,
            address: last["url"].as_str().unwrap().replace("http://", ""),
            _folder: folder,
        }
    }

    pub(crate) fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// A path with no `/` in front is under `/api/v1/`.
    pub(crate) fn send(
        &self,
        method: &str,
        path: &str,
        headers: &[(&str, &str)],
        body: impl ureq::AsSendBody,
    ) -> Reply {
        let url = format!("{}{}{path}", self.url(), if path.starts_with('/') { "" } else { "/api/v1/" });
        let request =
            headers.iter().fold(ureq::http::Request::builder().method(method).uri(url), |own, (name, value)| {
                own.header(*name, *value)
            });
        let (head, mut body) = self.agent.run(request.body(body).unwrap()).unwrap().into_parts();
        Reply { status: head.status.as_u16(), text: body.read_to_string().unwrap(), headers: head.headers }
    }

    pub(crate) fn post(&self, events: &[Value]) {
        for event in events {
            let reply = self.send("POST", "lineage", &[], event.to_string());
            assert_eq!(reply.status, 201, "{}", reply.text);
        }
    }

    pub(crate) fn get(&self, path: &str) -> Value {
        let reply = self.send("GET", path, &[], ());
        assert_eq!(reply.status, 200, "{path}: {}", reply.text);
        reply.json()
    }

    pub(crate) fn status(&self, path: &str) -> u16 {
        self.send("GET", path, &[], ()).status
    }

    /// A connection on which the start of a POST has been sent.
    pub(crate) fn begin_post(&self, length: usize, start: &[u8]) -> TcpStream {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        write!(
            stream,
            "POST /api/v1/lineage HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\nContent-Length: {length}\r\n\r\n"
        )
        .unwrap();
        stream.write_all(start).unwrap();
        stream
    }

    pub(crate) fn ask_to_stop(&self) {
        assert!(
            Command::new("sh").args(["-c", &format!("kill -TERM {}", self.child.id())]).status().unwrap().success()
        );
    }

    /// Its log, once it has ended well.
    pub(crate) fn finish(mut self) -> String {
        assert!(self.child.wait().unwrap().success());
        self.log.take().unwrap().join().unwrap()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Reply {
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.text).unwrap_or_else(|cause| panic!("{cause}: {}", self.text))
    }

    #[track_caller]
    pub(crate) fn assert_refused(&self, status: u16, cause: &str) {
        assert!(
            self.status == status && self.json()["message"].as_str().unwrap().contains(cause),
            "{} {}",
            self.status,
            self.text
        );
    }
}

pub(crate) fn rest_of(mut stream: TcpStream) -> String {
    let mut text = String::new();
    stream.read_to_string(&mut text).map(|_| text).unwrap()
}

/// The text at one pointer of each item.
pub(crate) fn each(list: &Value, pointer: &str) -> Vec<String> {
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), Into::into);
    list.as_array()
        .unwrap()
        .iter()
        .map(|item| text(item.pointer(pointer).unwrap_or_else(|| panic!("{pointer} in {item}"))))
        .collect()
}
