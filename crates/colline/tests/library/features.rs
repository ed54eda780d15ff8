//! What a build says when it is asked for a feature that it lacks. `checks/features.sh` runs these.

#[test]
#[cfg(not(feature = "databases"))]
fn a_postgres_catalog_needs_the_databases_feature() {
    let analyzer = colline::Analyzer::new().connect("postgres://user:hunter2@127.0.0.1/shop");
    let message = analyzer.analyze_sql("select x from a").unwrap_err().to_string();
    assert!(message.contains("without the `databases` feature") && !message.contains("hunter2"), "{message}");
}

#[test]
#[cfg(not(feature = "http"))]
fn a_server_needs_the_http_feature() {
    use colline::export::{Backend, BackendOptions};

    let url = "http://user:hunter2@127.0.0.1";
    let reading = colline::Analyzer::new().analyze_paths([url]).unwrap_err().to_string();
    let sending = Backend::new(url, &BackendOptions::default()).unwrap_err().to_string();
    for message in [reading, sending] {
        assert!(message.contains("without the `http` feature") && !message.contains("hunter2"), "{message}");
    }
}

#[test]
#[cfg(all(feature = "cli", not(feature = "server")))]
fn three_commands_need_the_server_feature() {
    for arguments in [&["view", "--no-browser"][..], &["serve", "--listen", "0"], &["store", "export"]] {
        let output = std::process::Command::new(env!("CARGO_BIN_EXE_colline")).args(arguments).output().unwrap();
        assert_eq!(output.status.code(), Some(2));
        assert!(String::from_utf8_lossy(&output.stderr).contains("without the `server` feature"), "{output:?}");
    }
}

#[test]
#[cfg(all(feature = "cli", not(feature = "editors")))]
fn two_commands_need_the_editors_feature() {
    for arguments in [["lsp", "--stdio"], ["mcp", "."]] {
        let output = std::process::Command::new(env!("CARGO_BIN_EXE_colline")).args(arguments).output().unwrap();
        assert_eq!(output.status.code(), Some(2));
        assert!(String::from_utf8_lossy(&output.stderr).contains("without the `editors` feature"), "{output:?}");
    }
}
