//! Who may ask: API keys, and keeping web pages from using a browser against a server that has none.

use std::net::IpAddr;

use axum::http::{HeaderMap, StatusCode, header};
use colline_events::Key;

use super::Refusal;
use crate::store::Access;

/// Only digests are kept and compared, so the time that a comparison takes says nothing of a key.
#[derive(Default)]
pub struct Keys {
    reading: Vec<Key>,
    writing: Vec<Key>,
}

fn digest(key: &[u8]) -> Key {
    Key::of(&[key])
}

impl Keys {
    /// Each is a list with commas or spaces. A key that writes may read too.
    pub fn new(reading: &str, writing: &str) -> Self {
        let digests = |list: &str| {
            list.split(|letter: char| letter == ',' || letter.is_whitespace())
                .filter(|key| !key.is_empty())
                .map(|key| digest(key.as_bytes()))
                .collect()
        };
        Self { reading: digests(reading), writing: digests(writing) }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.reading.is_empty() && self.writing.is_empty()
    }
}

pub(super) struct Guard {
    pub keys: Keys,
    pub hosts: Vec<String>,
    /// It listens on loopback alone.
    pub is_local: bool,
}

impl Guard {
    /// A route with no `access` needs no key.
    pub(super) fn admit(&self, headers: &HeaderMap, access: Option<Access>) -> Result<(), Refusal> {
        let forbidden = |cause| Err(Refusal::new(StatusCode::FORBIDDEN, cause));
        let text = |name| headers.get(name).map(|value| String::from_utf8_lossy(value.as_bytes()).to_lowercase());
        let host = text(header::HOST).unwrap_or_default();
        let is_own = |origin: &str| origin.split_once("://").is_some_and(|(_, own)| own == host || self.is_listed(own));
        if text(header::ORIGIN).is_some_and(|origin| !is_own(&origin)) {
            return forbidden("a web page on another site may not use this server");
        }
        let Some(access) = access else { return Ok(()) };
        if self.keys.is_empty() {
            return if self.is_own_name(&host) {
                Ok(())
            } else {
                forbidden("this server does not go by that host name; see --allow-host")
            };
        }
        let bearer = headers.get(header::AUTHORIZATION).and_then(|value| value.as_bytes().split_at_checked(7));
        let given = bearer
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case(b"bearer "))
            .map(|(_, key)| digest(key.trim_ascii()));
        match given {
            Some(key) if self.keys.writing.contains(&key) => Ok(()),
            Some(key) if self.keys.reading.contains(&key) && access == Access::Read => Ok(()),
            Some(key) if self.keys.reading.contains(&key) => forbidden("this API key may only read"),
            _ => {
                Err(Refusal::new(StatusCode::UNAUTHORIZED, "a valid API key is needed, as `Authorization: Bearer KEY`"))
            }
        }
    }

    fn is_listed(&self, host: &str) -> bool {
        self.hosts.iter().any(|own| own.eq_ignore_ascii_case(host) || own.eq_ignore_ascii_case(without_port(host)))
    }

    /// A page can point its own site's name at this server, but not an address, nor a name with no dot.
    fn is_own_name(&self, host: &str) -> bool {
        let name = without_port(host).trim_end_matches('.');
        name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
            || ["", "localhost"].contains(&name)
            || name.ends_with(".localhost")
            || (!self.is_local && !name.contains('.'))
            || self.is_listed(host)
    }
}

fn without_port(host: &str) -> &str {
    host.rsplit_once(':').filter(|(_, port)| !port.contains(']')).map_or(host, |(name, _)| name)
}
