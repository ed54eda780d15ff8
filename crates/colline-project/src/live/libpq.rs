//! The settings of a connection to PostgreSQL, from the places where psql looks: the address, a service file, the
//! environment and the password file. A setting that asks for security which we cannot give is refused.

use std::path::PathBuf;

use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode};

use super::address::{self, Options};
use super::tls::{Check, Tls};

/// What becomes of a setting.
#[derive(Clone, Copy, PartialEq)]
enum Use {
    /// The driver takes it as it is.
    Driver,
    /// It is read here.
    Read,
    /// It changes nothing that we do.
    Ignored,
    /// It restricts the connection in a way that we cannot, unless it has one of these values.
    Refused(&'static [&'static str]),
}

/// Each key, its variable, and its use.
const SETTINGS: [(&str, &str, Use); 42] = [
    ("application_name", "PGAPPNAME", Use::Driver),
    ("channel_binding", "PGCHANNELBINDING", Use::Driver),
    ("client_encoding", "", Use::Ignored),
    ("connect_timeout", "PGCONNECT_TIMEOUT", Use::Driver),
    ("dbname", "PGDATABASE", Use::Driver),
    ("fallback_application_name", "", Use::Ignored),
    ("gssdelegation", "", Use::Ignored),
    ("gssencmode", "PGGSSENCMODE", Use::Refused(&["disable", "prefer"])),
    ("gsslib", "", Use::Ignored),
    ("host", "PGHOST", Use::Driver),
    ("hostaddr", "PGHOSTADDR", Use::Driver),
    ("keepalives", "", Use::Driver),
    ("keepalives_count", "", Use::Ignored),
    ("keepalives_idle", "", Use::Driver),
    ("keepalives_interval", "", Use::Driver),
    ("keepalives_retries", "", Use::Driver),
    ("krbsrvname", "", Use::Ignored),
    ("load_balance_hosts", "PGLOADBALANCEHOSTS", Use::Driver),
    ("options", "PGOPTIONS", Use::Driver),
    ("passfile", "PGPASSFILE", Use::Read),
    ("password", "PGPASSWORD", Use::Driver),
    ("port", "PGPORT", Use::Driver),
    ("require_auth", "PGREQUIREAUTH", Use::Refused(&[])),
    ("requirepeer", "PGREQUIREPEER", Use::Refused(&[])),
    ("requiressl", "PGREQUIRESSL", Use::Read),
    ("service", "PGSERVICE", Use::Read),
    ("ssl_max_protocol_version", "PGSSLMAXPROTOCOLVERSION", Use::Ignored),
    ("ssl_min_protocol_version", "PGSSLMINPROTOCOLVERSION", Use::Read),
    ("sslcert", "PGSSLCERT", Use::Read),
    ("sslcertmode", "PGSSLCERTMODE", Use::Refused(&["allow"])),
    ("sslcompression", "", Use::Ignored),
    ("sslcrl", "PGSSLCRL", Use::Read),
    ("sslcrldir", "PGSSLCRLDIR", Use::Read),
    ("sslkey", "PGSSLKEY", Use::Read),
    ("sslmode", "PGSSLMODE", Use::Read),
    ("sslnegotiation", "PGSSLNEGOTIATION", Use::Driver),
    ("sslpassword", "", Use::Ignored),
    ("sslrootcert", "PGSSLROOTCERT", Use::Read),
    ("sslsni", "", Use::Ignored),
    ("target_session_attrs", "PGTARGETSESSIONATTRS", Use::Driver),
    ("tcp_user_timeout", "", Use::Driver),
    ("user", "PGUSER", Use::Driver),
];

pub(super) fn settings(address: &str) -> Result<(Config, Tls), String> {
    let keys = SETTINGS.map(|(key, ..)| key);
    let is_url = address.starts_with("postgres://") || address.starts_with("postgresql://");
    let mut options = if is_url { address::of_url(address, &keys)? } else { address::of_pairs(address, &keys)? };
    take_old_ssl_setting(&mut options);
    if let Some(service) = options.get("service").cloned().or(variable("PGSERVICE")) {
        for (key, value) in of_service(&service, &keys)? {
            options.entry(key).or_insert(value);
        }
    }
    for (key, name, _) in SETTINGS {
        if let Some(value) = variable(name) {
            options.entry(key.into()).or_insert(value);
        }
    }
    take_old_ssl_setting(&mut options);
    let host = options.get("hostaddr").cloned().unwrap_or("localhost".into());
    options.entry("host".into()).or_insert(host);

    let mut config = driver_config(&options)?;
    if config.get_password().is_none()
        && let Some(password) = saved_password(&options, &config)
    {
        config.password(password);
    }
    let (mode, tls) = tls_of(&options, &config)?;
    config.ssl_mode(mode);
    Ok((config, tls))
}

fn variable(name: &str) -> Option<String> {
    if name.is_empty() { None } else { std::env::var(name).ok().filter(|value| !value.is_empty()) }
}

fn take_old_ssl_setting(options: &mut Options) {
    if options.remove("requiressl").is_some_and(|value| value == "1") {
        options.entry("sslmode".into()).or_insert("require".into());
    }
}

/// A file that libpq reads by default, by its name on Unix and on Windows.
fn default_file(in_home: &str, in_application_data: &str) -> Option<PathBuf> {
    let path = match variable("APPDATA").filter(|_| cfg!(windows)) {
        Some(folder) => PathBuf::from(folder).join("postgresql").join(in_application_data),
        None => std::env::home_dir()?.join(in_home),
    };
    Some(path).filter(|path| path.is_file())
}

fn driver_config(options: &Options) -> Result<Config, String> {
    let mut pairs = String::new();
    for (key, _, usage) in SETTINGS {
        let Some(value) = options.get(key) else { continue };
        match usage {
            Use::Driver => {
                let pair = format!("{key}='{}' ", value.replace('\\', "\\\\").replace('\'', "\\'"));
                pair.parse::<Config>()
                    .map_err(|_| format!("its {key} has a value that is not valid, or not supported"))?;
                pairs.push_str(&pair);
            }
            Use::Refused(allowed) if !allowed.contains(&value.as_str()) => {
                return Err(format!("it asks for {key}, which colline cannot honour, and so does not connect without"));
            }
            Use::Read | Use::Ignored | Use::Refused(_) => {}
        }
    }
    pairs.parse().map_err(|_| "its settings are not valid".into())
}

fn of_service(service: &str, keys: &[&str]) -> Result<Options, String> {
    let of_user = variable("PGSERVICEFILE").map(PathBuf::from).or(default_file(".pg_service.conf", ".pg_service.conf"));
    let of_system = variable("PGSYSCONFDIR").map(|folder| PathBuf::from(folder).join("pg_service.conf"));
    let heading = format!("[{service}]");
    for text in of_user.into_iter().chain(of_system).filter_map(|file| crate::read_text(&file).ok()) {
        let mut lines = text.lines().map(str::trim).skip_while(|line| *line != heading);
        if lines.next().is_none() {
            continue;
        }
        let mut options = Options::new();
        for line in lines.take_while(|line| !line.starts_with('[')).filter(|it| !it.is_empty() && !it.starts_with('#'))
        {
            let pair = line.split_once('=').filter(|(key, _)| keys.contains(key));
            let (key, value) =
                pair.ok_or("its service has a line that is not KEY=VALUE, or a key that is not known")?;
            options.insert(key.into(), value.into());
        }
        return Ok(options);
    }
    Err("its service is not in PGSERVICEFILE or ~/.pg_service.conf".into())
}

/// From the first line of `.pgpass` that fits. A file that other users can read is ignored, as libpq ignores it.
fn saved_password(options: &Options, config: &Config) -> Option<String> {
    let file = options.get("passfile").map(PathBuf::from).or(default_file(".pgpass", "pgpass.conf"))?;
    #[cfg(unix)]
    if std::os::unix::fs::PermissionsExt::mode(&file.metadata().ok()?.permissions()) & 0o077 != 0 {
        return None;
    }
    // The driver sends one password to whichever of several hosts answers.
    let host = match config.get_hosts() {
        [Host::Tcp(host)] => host.as_str(),
        [_] => "localhost",
        _ => "*",
    };
    let port = config.get_ports().first().unwrap_or(&5432).to_string();
    let user = config.get_user().map(String::from).or(variable("USER")).unwrap_or_default();
    let wanted = [host, &port, config.get_dbname().unwrap_or(&user), &user];
    crate::read_text(&file).ok()?.lines().find_map(|line| {
        let mut fields = vec![String::new()];
        let mut letters = line.chars();
        while let Some(letter) = letters.next() {
            match letter {
                ':' => fields.push(String::new()),
                '\\' => fields.last_mut()?.extend(letters.next()),
                _ => fields.last_mut()?.push(letter),
            }
        }
        let fits = fields.iter().zip(wanted).all(|(field, wanted)| field == "*" || field == wanted);
        if fits { fields.get(4).cloned() } else { None }
    })
}

fn tls_of(options: &Options, config: &Config) -> Result<(SslMode, Tls), String> {
    let file = |key: &str, name: &str| {
        options.get(key).map(PathBuf::from).or_else(|| default_file(&format!(".postgresql/{name}"), name))
    };
    let uses_system_roots = options.get("sslrootcert").is_some_and(|roots| roots == "system");
    let roots = if uses_system_roots { None } else { file("sslrootcert", "root.crt") };
    let name = options.get("sslmode").map_or(if uses_system_roots { "verify-full" } else { "prefer" }, String::as_str);
    let if_rooted = if roots.is_some() { Check::Issuer } else { Check::Nothing };
    let (mode, check) = match name {
        "disable" => (SslMode::Disable, Check::Nothing),
        "verify-full" => (SslMode::Require, Check::IssuerAndName),
        // Anyone can have a certificate from the system's roots, so with those only the name shows whose it is.
        "verify-ca" | "require" | "prefer" | "allow" if uses_system_roots => (SslMode::Require, Check::IssuerAndName),
        "verify-ca" if roots.is_none() => (SslMode::Require, Check::IssuerAndName),
        "verify-ca" | "require" => (SslMode::Require, if_rooted),
        "prefer" | "allow" => (SslMode::Prefer, if_rooted),
        _ => return Err("its sslmode is not disable, allow, prefer, require, verify-ca or verify-full".into()),
    };
    // A socket does not leave the machine, and the server offers no TLS on it.
    let is_local = config.get_hostaddrs().is_empty() && !config.get_hosts().iter().any(|it| matches!(it, Host::Tcp(_)));
    if mode == SslMode::Disable || is_local {
        return Ok((SslMode::Disable, Tls::default()));
    }
    if check != Check::Nothing && (options.contains_key("sslcrldir") || file("sslcrl", "root.crl").is_some()) {
        return Err("it asks for a list of revoked certificates, which colline cannot check".into());
    }
    let needs_tls13 = match options.get("ssl_min_protocol_version").map(|version| version.to_lowercase()).as_deref() {
        None | Some("tlsv1" | "tlsv1.1" | "tlsv1.2") => false,
        Some("tlsv1.3") => true,
        Some(_) => return Err("its ssl_min_protocol_version is not TLSv1.2 or TLSv1.3".into()),
    };
    let identity = match (file("sslcert", "postgresql.crt"), file("sslkey", "postgresql.key")) {
        (Some(certificate), Some(key)) => Some((certificate, key)),
        (Some(_), None) => return Err("it has a client's certificate, and no sslkey for that".into()),
        (None, _) => None,
    };
    Ok((mode, Tls { check, roots, identity, needs_tls13 }))
}
