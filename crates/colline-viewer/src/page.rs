//! The HTML around the bundle.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use sha2::{Digest, Sha256};

const SCRIPT: &str = include_str!("../bundle/viewer.js");
const STYLE: &str = include_str!("../bundle/viewer.css");

/// Where a page has its data from.
pub enum Page<'d> {
    /// It holds the data, and may make no request.
    File(&'d [u8]),
    /// It asks `colline view`.
    Watching,
    /// It asks `colline serve`, and shows its jobs too.
    Server { needs_key: bool },
}

/// Users' text is only in the data, which is base64, so none of it can be taken for markup.
pub fn page(page: Page) -> String {
    let (mode, requests, data) = match page {
        Page::File(data) => ("file", "'none'", STANDARD.encode(data)),
        Page::Watching => ("watching", "'self'", String::new()),
        Page::Server { needs_key } => (if needs_key { "keyed-server" } else { "server" }, "'self'", String::new()),
    };
    // A browser hashes the script with its line ends as LF, whatever a checkout made of them.
    let script = SCRIPT.replace("\r\n", "\n");
    let digest = STANDARD.encode(Sha256::digest(&script));
    format!(
        r#"<!doctype html>
<html lang="en" data-mode="{mode}">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'sha256-{digest}'; style-src 'unsafe-inline'; img-src data: blob:; font-src data:; connect-src {requests}; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>colline</title>
<link rel="icon" href="data:image/svg+xml,%3Csvg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 24 24'%3E%3Cpath d='M1 20C5 20 5 5 9.500 5S13 14 15.500 12 19 20 23 20Z' fill='%235b5bd6'/%3E%3C/svg%3E">
<style>{STYLE}</style>
</head>
<body>
<div id="app"></div>
<noscript>colline's viewer needs JavaScript.</noscript>
<script type="application/octet-stream" id="data">{data}</script>
<script>{script}</script>
</body>
</html>
"#
    )
}
