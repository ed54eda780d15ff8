//! A connection to MySQL or MariaDB, with the `mysql` client's options for TLS.

use std::path::PathBuf;
use std::time::Duration;

use mysql::{ClientIdentity, Conn, DriverError, Opts, OptsBuilder, SslOpts};

use crate::live::address;

const TIME_OUT: Duration = Duration::from_secs(10);

/// A large server takes long to list its columns.
const QUERY_TIME_OUT: Duration = Duration::from_secs(120);

const KEYS: [&str; 11] = [
    "charset",
    "connect-timeout",
    "host",
    "password",
    "port",
    "socket",
    "ssl-ca",
    "ssl-cert",
    "ssl-key",
    "ssl-mode",
    "user",
];

pub(super) struct Server {
    options: Opts,
    /// Whether a server that has no TLS will do.
    takes_plain_text: bool,
}

impl Server {
    pub(super) fn new(url: &str) -> Result<Self, String> {
        let mut given = address::of_url(url, &KEYS)?;
        let mut take = |key: &str, variable: &str| {
            given.remove(key).or_else(|| std::env::var(variable).ok().filter(|value| !value.is_empty()))
        };
        let port = take("port", "MYSQL_TCP_PORT").map(|port| port.parse().map_err(|_| "its port is not a number"));
        let builder = OptsBuilder::new()
            .ip_or_hostname(take("host", "MYSQL_HOST").or(Some("localhost".into())))
            .tcp_port(port.transpose()?.unwrap_or(3306))
            .user(take("user", "USER"))
            .pass(take("password", "MYSQL_PWD"));
        let seconds =
            given.get("connect-timeout").map(|it| it.parse().map_err(|_| "its connect-timeout is not a number"));
        let (tls, takes_plain_text) = tls_of(&given)?;
        let builder = builder
            .db_name(given.remove("dbname"))
            .socket(given.remove("socket"))
            // The driver would else ask the server for a socket's path, and leave the connection that was asked for.
            .prefer_socket(false)
            .ssl_opts(tls)
            .tcp_connect_timeout(Some(seconds.transpose()?.filter(|it| *it > 0).map_or(TIME_OUT, Duration::from_secs)))
            .read_timeout(Some(QUERY_TIME_OUT))
            .write_timeout(Some(TIME_OUT))
            .init(vec!["set session transaction read only"]);
        Ok(Self { options: builder.into(), takes_plain_text })
    }

    pub(super) fn database(&self) -> Option<&str> {
        self.options.get_db_name()
    }

    pub(super) fn namespace(&self) -> String {
        format!("mysql://{}:{}", self.options.get_ip_or_hostname(), self.options.get_tcp_port())
    }

    /// The driver's own time-out covers only the socket, not a server that accepts it and then says nothing.
    pub(super) fn connect(&self) -> Result<Conn, String> {
        let options = self.options.clone();
        let takes_plain_text = self.takes_plain_text;
        let (sender, receiver) = std::sync::mpsc::channel();
        std::thread::spawn(move || {
            let connected = match Conn::new(options.clone()) {
                Err(mysql::Error::DriverError(DriverError::TlsNotSupported)) if takes_plain_text => {
                    Conn::new(OptsBuilder::from_opts(options).ssl_opts(None))
                }
                other => other,
            };
            sender.send(connected.map_err(|error| describe_error(&error))).ok()
        });
        let limit = self.options.get_tcp_connect_timeout().unwrap_or(TIME_OUT);
        receiver.recv_timeout(limit).map_err(|_| "the server did not answer in time")?
    }
}

/// Gives too whether a server that has no TLS will do.
fn tls_of(given: &address::Options) -> Result<(Option<SslOpts>, bool), String> {
    let file = |key: &str| given.get(key).map(PathBuf::from);
    let identity = match (file("ssl-cert"), file("ssl-key")) {
        (Some(certificate), Some(key)) => Some(ClientIdentity::new(certificate, key)),
        (None, None) => None,
        _ => return Err("it needs both ssl-cert and ssl-key, or neither".into()),
    };
    let mode = given.get("ssl-mode").map(|mode| mode.to_uppercase().replace('-', "_"));
    let has_roots = given.contains_key("ssl-ca");
    let tls = SslOpts::default().with_root_cert_path(file("ssl-ca")).with_client_identity(identity);
    Ok(match mode.as_deref() {
        Some("DISABLED") => (None, true),
        // The driver trusts the web's roots beside those of ssl-ca, so only the host's name shows whose a certificate is.
        Some("VERIFY_CA" | "VERIFY_IDENTITY") => (Some(tls), false),
        None | Some("PREFERRED" | "REQUIRED") if has_roots => (Some(tls), false),
        Some("REQUIRED") => (Some(tls.with_danger_accept_invalid_certs(true)), false),
        None | Some("PREFERRED") => (Some(tls.with_danger_accept_invalid_certs(true)), true),
        Some(_) => return Err("its ssl-mode is not DISABLED, PREFERRED, REQUIRED, VERIFY_CA or VERIFY_IDENTITY".into()),
    })
}

pub(super) fn describe_error(error: &mysql::Error) -> String {
    /// The codes of the errors whose text names the user.
    const DENIED: [u16; 5] = [1044, 1045, 1142, 1227, 1698];
    match error {
        mysql::Error::MySqlError(refusal) if DENIED.contains(&refusal.code) || refusal.state == "28000" => {
            "the server refused the user or the password, or the user has no right to the database".into()
        }
        mysql::Error::MySqlError(refusal) => refusal.message.clone(),
        mysql::Error::DriverError(DriverError::TlsNotSupported) => "the server does not support TLS".into(),
        mysql::Error::DriverError(cause) => cause.to_string(),
        mysql::Error::IoError(cause) => cause.to_string(),
        other => other.to_string(),
    }
}
