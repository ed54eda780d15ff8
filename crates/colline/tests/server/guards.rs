//! Keys, and web pages.

use std::path::Path;

use crate::process::{Server, command};
use crate::support::events::column_event;
use crate::support::{colline, colline_with};

fn with_keys() -> Server {
    Server::with(|folder| {
        let mut command = command(folder, &["--log-requests"]);
        command.env("COLLINE_WRITE_KEYS", "old-hunter2, write-hunter2").env("COLLINE_READ_KEYS", "read-hunter2");
        command
    })
}

#[test]
fn a_key_reads_or_writes_and_is_never_logged() {
    let (server, body) = (with_keys(), column_event("j", 1, "a", "b").to_string());
    for (key, statuses) in [
        ("", [401; 3]),
        ("Bearer wrong-hunter2", [401; 3]),
        ("Bearer ", [401; 3]),
        ("Bearer read-hunter2", [403, 200, 200]),
        ("bearer write-hunter2", [201, 200, 200]),
    ] {
        let headers = [("Authorization", key)];
        let found = [
            server.send("POST", "lineage", &headers, &body),
            server.send("GET", "jobs?key=hunter2", &headers, ()),
            server.send("GET", "/metrics", &headers, ()),
        ];
        assert!(found.iter().all(|reply| !reply.text.contains("hunter2")));
        assert_eq!(found.map(|reply| reply.status), statuses, "{key}");
    }
    assert_eq!([server.status("/health"), server.status("openapi.json"), server.status("/hunter2")], [200, 200, 401]);
    server.ask_to_stop();
    assert!(!server.finish().contains("hunter2"));
}

#[test]
fn a_servers_url_is_a_path_with_a_key_from_the_environment() {
    let server = with_keys();
    server.send(
        "POST",
        "lineage",
        &[("Authorization", "Bearer write-hunter2")],
        column_event("j", 1, "a", "b").to_string(),
    );
    let folder = crate::support::folder_of(&[("c.sql", "select x + 1 as y from b")]);
    let ask = |key| {
        colline_with(
            folder.path(),
            &["upstream", "c.y", &server.url(), ".", "--namespace", "db"],
            "",
            &[("COLLINE_API_KEY", key)],
        )
    };
    assert!(ask("read-hunter2").out.contains("2  a.x"), "{}", ask("read-hunter2").out);
    let refused = ask("wrong-hunter2");
    assert!(
        refused.code == 2 && refused.err.contains("COLLINE_API_KEY") && !refused.err.contains("hunter2"),
        "{}",
        refused.err
    );
}

#[test]
fn listening_beyond_loopback_needs_a_key_or_a_flag() {
    let folder = tempfile::tempdir().unwrap();
    let run = colline(folder.path(), "serve --listen 0.0.0.0:0", "");
    assert!(run.code == 2 && run.err.contains("--allow-anonymous"), "{}", run.err);
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}

#[test]
fn a_page_on_another_site_can_neither_post_nor_read() {
    let (server, body) = (Server::new(&["--allow-host", "lineage.test"]), column_event("j", 1, "a", "b").to_string());
    for origin in ["https://elsewhere.test", "null", "http://127.0.0.1:1"] {
        server
            .send("POST", "lineage", &[("Origin", origin), ("Content-Type", "text/plain")], &body)
            .assert_refused(403, "another site");
        server.send("GET", "jobs", &[("Origin", origin)], ()).assert_refused(403, "another site");
    }
    // The page's own name has been pointed at loopback.
    server.send("GET", "jobs", &[("Host", "elsewhere.test:5000")], ()).assert_refused(403, "--allow-host");
    server
        .send("POST", "lineage", &[("Host", "elsewhere.test"), ("Origin", "http://elsewhere.test")], &body)
        .assert_refused(403, "host");
    assert_eq!(server.get("events/lineage")["totalCount"], 0);
    for headers in [
        [("Origin", server.url().as_str())],
        [("Host", "localhost:5000")],
        [("Host", "[::1]:5000")],
        [("Host", "lineage.test")],
    ] {
        let reply = server.send("GET", "jobs", &headers, ());
        assert!(reply.status == 200 && !reply.headers.contains_key("access-control-allow-origin"), "{headers:?}");
    }
}

#[test]
fn what_cannot_be_a_database_or_an_address_is_refused_without_its_password() {
    let (server, folder) =
        (Server::new(&[]), crate::support::folder_of(&[("notes.txt", "some notes, and no database at all")]));
    let refusal = |folder: &Path, arguments: &str| {
        let run = colline(folder, arguments, "");
        assert!(run.code == 2 && !run.err.contains("hunter2"), "{}", run.err);
        run.err
    };
    assert!(refusal(folder.path(), "serve --listen 0 --database notes.txt").contains("not a database"));
    assert!(refusal(folder.path(), "serve --listen 0 --database mysql://me:hunter2@localhost/db").contains("SQLite"));
    assert!(refusal(folder.path(), &format!("serve --listen {}", server.address)).contains("cannot listen"));
    assert!(refusal(folder.path(), "store export").contains("no database"));
    assert_eq!(std::fs::read_to_string(folder.path().join("notes.txt")).unwrap(), "some notes, and no database at all");
}
