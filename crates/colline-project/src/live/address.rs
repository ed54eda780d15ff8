//! A database's address, as settings by libpq's names. No error repeats a value, since any of them could be a password.

use std::collections::BTreeMap;

use percent_encoding::percent_decode_str;

pub(super) type Options = BTreeMap<String, String>;

const ENCODE: &str = "percent-encode any special character in the password";

/// `SCHEME://USER:PASSWORD@HOST:PORT,HOST:PORT/DATABASE?KEY=VALUE&…`, where each part may be left out. `keys` are those
/// that the database's clients take.
pub(super) fn of_url(url: &str, keys: &[&str]) -> Result<Options, String> {
    let mut options = Options::new();
    let mut rest = url.split_once("://").map_or(url, |(_, rest)| rest);
    let mut set = |key: &str, value: &str| {
        let value = percent_decode_str(value).decode_utf8().map_err(|_| format!("the URL is not UTF-8; {ENCODE}"))?;
        if !value.is_empty() {
            options.insert(key.into(), value.into());
        }
        Ok::<(), String>(())
    };

    let starts_options = |text: &str| keys.iter().any(|key| text.contains(&format!("?{key}=")));
    if let Some((credentials, after)) = rest.split_once('@').filter(|(before, _)| !starts_options(before)) {
        let (user, password) = credentials.split_once(':').unwrap_or((credentials, ""));
        set("user", user)?;
        set("password", password)?;
        rest = after;
    }
    let (place, query) = rest.split_once('?').unwrap_or((rest, ""));
    // An `@` that was not encoded leaves the end of the password where it would be shown.
    if rest.contains('@') && (place.contains('@') || !starts_options(rest)) {
        return Err(format!("the URL has a second `@`; {ENCODE}"));
    }
    let (servers, database) = place.split_once('/').unwrap_or((place, ""));
    let (hosts, ports): (Vec<&str>, Vec<&str>) = servers.split(',').map(host_and_port).unzip();
    if ports.iter().any(|port| !port.is_empty() && port.parse::<u16>().is_err()) {
        return Err(format!("the URL's port is not a number; {ENCODE}"));
    }
    set("host", &hosts.join(","))?;
    if ports.iter().any(|port| !port.is_empty()) {
        set("port", &ports.join(","))?;
    }
    set("dbname", database)?;
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        let (key, value) = pair.split_once('=').ok_or(format!("an option of the URL has no `=`; {ENCODE}"))?;
        set(known_key(key, keys)?, value)?;
    }
    Ok(options)
}

fn host_and_port(server: &str) -> (&str, &str) {
    match server.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
        Some((ipv6, rest)) => (ipv6, rest.trim_start_matches(':')),
        None => server.split_once(':').unwrap_or((server, "")),
    }
}

/// libpq's `host=localhost password='a b'`.
#[cfg(feature = "postgres")]
pub(super) fn of_pairs(text: &str, keys: &[&str]) -> Result<Options, String> {
    let mut options = Options::new();
    let mut rest = text.trim_start();
    while !rest.is_empty() {
        let (key, after) =
            rest.split_once('=').ok_or("expected KEY=VALUE; put a value that has spaces in single quotes")?;
        let key = known_key(key.trim_end(), keys)?;
        let is_quoted = after.trim_start().starts_with('\'');
        let mut letters = after.trim_start()[usize::from(is_quoted)..].chars();
        let mut value = String::new();
        loop {
            match letters.next() {
                Some('\\') => value.extend(letters.next()),
                Some('\'') if is_quoted => break,
                Some(letter) if is_quoted || !letter.is_whitespace() => value.push(letter),
                None if is_quoted => return Err(format!("the quote after {key} never closes")),
                _ => break,
            }
        }
        if !value.is_empty() {
            options.insert(key.into(), value);
        }
        rest = letters.as_str().trim_start();
    }
    Ok(options)
}

fn known_key<'k>(key: &'k str, keys: &[&str]) -> Result<&'k str, String> {
    if keys.contains(&key) {
        return Ok(key);
    }
    // What is nothing like a key may be a part of a password.
    match keys.iter().find(|known| strsim::osa_distance(&key.to_lowercase(), known) <= 2) {
        Some(known) => Err(format!("it has an option that is not known, and is spelled nearly as {known}")),
        None => Err(format!("it has an option that is not known; the options are {}", keys.join(", "))),
    }
}
