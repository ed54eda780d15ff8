//! Exports that need a server or another program. `checks/exports.py` gives each format to its real reader.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::thread::JoinHandle;

use serde_json::{Value, json};

use crate::support::{colline, colline_with, folder_of, repository};

const SQL: &str = "create table a as select x from t; create table b as select x from a";

/// A server on a port of its own, which gives these answers in turn and returns the requests.
fn backend(answers: &'static [&'static str]) -> (String, JoinHandle<Vec<String>>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    let serve = move |answer: &&str| {
        let (mut stream, mut request) = (BufReader::new(listener.accept().unwrap().0), String::new());
        while !request.ends_with("\r\n\r\n") {
            assert!(stream.read_line(&mut request).unwrap() > 0);
        }
        let length = request
            .to_lowercase()
            .lines()
            .find_map(|line| line.strip_prefix("content-length: ")?.parse().ok())
            .unwrap();
        stream.by_ref().take(length).read_to_string(&mut request).unwrap();
        write!(stream.get_mut(), "HTTP/1.1 {answer}\r\nConnection: close\r\nContent-Length: 0\r\n\r\n").unwrap();
        request
    };
    (address, std::thread::spawn(move || answers.iter().map(serve).collect()))
}

fn post(url: &str) -> crate::support::Run {
    let variables = [("OPENLINEAGE_API_KEY", "hunter2-key"), ("NO_PROXY", "*"), ("no_proxy", "*")];
    colline_with(&repository(), &["export", "openlineage", "-", "--url", url], SQL, &variables)
}

#[test]
fn events_are_posted_with_the_key_and_sent_again_after_a_passing_fault() {
    let (address, server) = backend(&["503 Busy", "429 Slow\r\nRetry-After: 0", "201 Created", "200 OK"]);
    let run = post(&format!("http://{address}/base"));
    assert_eq!(
        (run.code, &*run.out, run.err),
        (0, "", format!("Sent 2 events to http://{address}/base/api/v1/lineage.\n"))
    );
    let requests = server.join().unwrap();
    let job = |request: &String| {
        serde_json::from_str::<Value>(request.split_once("\r\n\r\n").unwrap().1).unwrap()["job"]["name"].clone()
    };
    assert_eq!(requests.iter().map(job).collect::<Value>(), json!(["a", "a", "a", "b"]));
    assert!(
        requests
            .iter()
            .all(|request| request.starts_with("POST /base/api/v1/lineage ") && request.contains("Bearer hunter2-key"))
    );
}

#[test]
fn a_refusal_is_not_retried_and_shows_no_credential() {
    for answers in [
        &["201 Created", "401 Unauthorized"],
        &["201 Created", "429 Slow"],
        &["201 Created", "302 Found\r\nLocation: /login"],
    ] {
        let (address, server) = backend(answers);
        let run = post(&format!("http://user:hunter2@{address}/api/v1/lineage?token=hunter2"));
        assert!(
            run.code == 2 && run.err.contains(&answers[1][..3]) && run.err.contains("1 of 2 events were sent"),
            "{}",
            run.err
        );
        assert!(!run.err.contains("hunter2") && server.join().unwrap().len() == 2);
    }
}

/// Each input of the last event's output, as `column <- field TYPE/SUBTYPE`, with `!` for masking.
fn column_lineage(sql: &str, dialect: &str) -> String {
    let run = colline(&repository(), &format!("export openlineage - --dialect {dialect}"), sql);
    let events: Vec<Value> = run.out.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let mut lines = Vec::new();
    for output in events.iter().map(|event| &event["outputs"][0]) {
        let facet = &output["facets"]["columnLineage"];
        lines.push(format!("{} {}", output["namespace"], output["name"]));
        let fields =
            facet["fields"].as_object().unwrap().iter().map(|(name, field)| (name.as_str(), &field["inputFields"]));
        for (name, inputs) in fields.chain([("(rows)", &facet["dataset"])]) {
            for input in inputs.as_array().into_iter().flatten() {
                let kind = |own: &Value| {
                    format!(" {}/{}{}", own["type"], own["subtype"], if own["masking"] == true { "!" } else { "" })
                };
                lines.push(format!(
                    "  {name} <- {}.{}{}",
                    input["name"],
                    input["field"],
                    input["transformations"].as_array().unwrap().iter().map(kind).collect::<String>()
                ));
            }
        }
    }
    lines.join("\n").replace('"', "")
}

#[test]
fn each_input_field_says_how_it_is_used() {
    let sql = "create temp table w as select id, amount, md5(email) as digest, kind, day, name from s.orders;
        create table r as select id, digest, case when kind = 'a' then amount end as chosen, coalesce(sha256(name), kind) as either,
        sum(amount) over (partition by kind order by day) as running, count(name) as named from w where day > 0 group by id";
    insta::assert_snapshot!(column_lineage(sql, "postgres"), @r"
    default r
      id <- s.orders.id DIRECT/IDENTITY
      digest <- s.orders.email DIRECT/TRANSFORMATION!
      chosen <- s.orders.amount DIRECT/TRANSFORMATION
      chosen <- s.orders.kind INDIRECT/CONDITIONAL
      either <- s.orders.kind DIRECT/TRANSFORMATION
      either <- s.orders.name DIRECT/TRANSFORMATION!
      running <- s.orders.amount DIRECT/AGGREGATION
      running <- s.orders.day INDIRECT/WINDOW
      running <- s.orders.kind INDIRECT/WINDOW
      named <- s.orders.name DIRECT/AGGREGATION!
      (rows) <- s.orders.day INDIRECT/FILTER
      (rows) <- s.orders.id INDIRECT/GROUP_BY
    ");
}

#[test]
fn names_are_those_of_the_platform_and_files_are_datasets() {
    let sql = "create table db.s.\"low\" as select * from db.s.\"Mixed\";
        create table db.s.t as select id from db.s.\"low\"; copy into 's3://bucket/out' from (select id from db.s.t)";
    insta::assert_snapshot!(column_lineage(sql, "snowflake"), @r"
    default DB.S.low
      ID <- DB.S.Mixed.ID DIRECT/IDENTITY
    default DB.S.T
      ID <- DB.S.low.ID DIRECT/IDENTITY
    s3://bucket out
      id <- DB.S.T.ID DIRECT/IDENTITY
    ");
}

#[cfg(unix)]
#[test]
fn a_plugin_runs_only_when_the_project_enables_it() {
    use std::os::unix::fs::PermissionsExt;
    let plugins = [
        ("bin/colline-export-echo", "#!/bin/sh\ncat"),
        ("bin/colline-export-bad", "#!/bin/sh\necho half; exit 3"),
        ("bin/colline-export-other", "#!/bin/sh\necho ran"),
        ("bin/colline-export-csv", "#!/bin/sh\necho ran"),
    ];
    let project = [("colline.toml", "plugins = ['echo', 'bad', 'absent', 'csv', '../x']"), ("a.sql", SQL)];
    let folder = folder_of(&[&plugins[..], &project].concat());
    plugins.iter().for_each(|(name, _)| {
        std::fs::set_permissions(folder.path().join(name), PermissionsExt::from_mode(0o755)).unwrap()
    });
    let path = format!("{}:/usr/bin:/bin", folder.path().join("bin").display());
    let export = |arguments: &str| {
        colline_with(
            folder.path(),
            &format!("export {arguments}").split(' ').collect::<Vec<_>>(),
            "",
            &[("PATH", &path)],
        )
    };

    let given = export("echo -s b.x --option title=T").json();
    assert_eq!(given["options"], json!({"select": ["b.x"], "columns": false, "title": "T"}));
    assert_eq!(given["document"]["edges"].as_array().unwrap().len(), 2);
    assert!(export("csv").out.starts_with("relation,column,"));
    for (arguments, message) in [
        ("other", "other is not a format"),
        ("../x", "../x is not a format"),
        ("echo --no-plugins", "--no-plugins is set"),
        ("absent", "colline-export-absent is not on PATH"),
        ("bad -o out.txt", "colline-export-bad failed, with exit status: 3"),
    ] {
        let run = export(arguments);
        assert!(run.code == 2 && run.out.is_empty() && run.err.contains(message), "{}", run.err);
    }
    assert!(!folder.path().join("out.txt").exists());
}

#[test]
fn colour_is_only_for_a_terminal_or_on_request_and_completions_know_the_commands() {
    let shop = repository().join("examples/shop");
    let impact = |variables: &[(&str, &str)]| colline_with(&shop, &["impact", "raw.orders"], "", variables).out;
    assert!(
        !impact(&[("NO_COLOR", "")]).contains('\x1b')
            && impact(&[("NO_COLOR", ""), ("CLICOLOR_FORCE", "1")]).contains('\x1b')
    );
    let script = colline(&shop, "completions bash", "").out;
    assert!(["downstream", "--fail-on", "graphml"].iter().all(|word| script.contains(word)));
}

#[test]
fn a_closed_pipe_ends_quietly() {
    use std::process::{Command, Stdio};
    let sql: String =
        (1..=2_000).map(|n| format!("create view v{n} as select a_rather_long_name_for_a_column from v0;")).collect();
    let folder = folder_of(&[("a.sql", sql)]);
    for arguments in ["export csv", "export json", "export dot --columns", "impact v0", "impact v0 --format json"] {
        let mut command = Command::new(env!("CARGO_BIN_EXE_colline"));
        let mut child = command
            .args(arguments.split(' '))
            .current_dir(folder.path())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        drop(child.stdout.take());
        let output = child.wait_with_output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{arguments}");
    }
}
