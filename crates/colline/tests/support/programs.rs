//! The real databases that some tests need.

use std::path::Path;
use std::process::Command;

fn output_of(command: &mut Command, install: &str) -> String {
    let program = command.get_program().to_owned();
    let output =
        command.output().unwrap_or_else(|cause| panic!("cannot run {program:?}: {cause}; `{install}` gives it"));
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

pub(crate) fn duckdb(file: &Path, sql: &str) {
    output_of(
        Command::new("duckdb")
            .args(["-init", if cfg!(windows) { "NUL" } else { "/dev/null" }])
            .arg(file)
            .args(["-c", sql]),
        "pip install duckdb-cli",
    );
}

/// `HOST:PORT`, where the user `postgres` needs no password.
pub(crate) fn postgres_server() -> String {
    std::env::var("COLLINE_TEST_POSTGRES")
        .expect("this test needs PostgreSQL: `apt-get install postgresql`, and run it under .ci/postgres")
}

pub(crate) fn psql(database: &str, sql: &str) -> String {
    let url = format!("postgres://postgres@{}/{database}", postgres_server());
    output_of(
        Command::new("psql").args(["-XAtq", "-v", "ON_ERROR_STOP=1", &url, "-c", sql]),
        "apt-get install postgresql",
    )
}

/// Also makes a role `NAME_user`, with the password `hunter2` and no rights. It gives that role's URL.
pub(crate) fn new_postgres_database(name: &str) -> String {
    psql("postgres", &format!("drop database if exists {name} with (force)"));
    psql("postgres", &format!("drop role if exists {name}_user; create role {name}_user login password 'hunter2'"));
    psql("postgres", &format!("create database {name}"));
    format!("postgres://{name}_user:hunter2@{}/{name}", postgres_server())
}
