//! TLS for PostgreSQL, with libpq's meanings.
//!
//! rustls takes only the certificates of the web. PostgreSQL's own manual makes ones that are self-signed, of X.509
//! version 1, or named only by a common name, so those are checked here.

use std::path::PathBuf;
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{
    WebPkiSupportedAlgorithms, ring, verify_tls12_signature, verify_tls13_signature,
    verify_tls13_signature_with_raw_key,
};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, SubjectPublicKeyInfoDer, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use tokio_postgres_rustls::MakeRustlsConnect;
use x509_cert::der::oid::db::rfc4519::COMMON_NAME;
use x509_cert::der::{Decode, Encode};
use x509_cert::ext::pkix::{BasicConstraints, NameConstraints, SubjectAltName};
use x509_cert::{Certificate, Version};

#[derive(Default)]
pub(super) struct Tls {
    pub check: Check,
    /// With none, the roots are the system's.
    pub roots: Option<PathBuf>,
    /// The files of the client's certificate and of its key.
    pub identity: Option<(PathBuf, PathBuf)>,
    pub needs_tls13: bool,
}

/// What is checked of the server's certificate, beyond that the server holds its key.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Check {
    #[default]
    Nothing,
    Issuer,
    IssuerAndName,
}

impl Tls {
    pub(super) fn connector(&self) -> Result<MakeRustlsConnect, String> {
        #[allow(deprecated, reason = "the other provider adds minutes to the build")]
        let provider = Arc::new(ring::default_provider());
        let verifier = Verifier {
            check: self.check,
            roots: self.read_roots()?,
            algorithms: provider.signature_verification_algorithms,
        };
        let tls13 = [&rustls::version::TLS13];
        let builder = ClientConfig::builder_with_provider(provider.clone())
            .with_protocol_versions(if self.needs_tls13 { &tls13[..] } else { rustls::DEFAULT_VERSIONS })
            .map_err(|error| error.to_string())?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        let Some((certificate, key)) = &self.identity else {
            return Ok(MakeRustlsConnect::new(builder.with_no_client_auth()));
        };
        // The parser's message could quote the key.
        let key =
            PrivateKeyDer::from_pem_file(key).ok().and_then(|key| provider.key_provider.load_private_key(key).ok());
        let key = key.ok_or("cannot read sslkey, which must be a PEM file with no password")?;
        let identity = SingleCertAndKey::from(CertifiedKey::new(read_certificates(certificate, "sslcert")?, key));
        Ok(MakeRustlsConnect::new(builder.with_client_cert_resolver(Arc::new(identity))))
    }

    fn read_roots(&self) -> Result<Vec<CertificateDer<'static>>, String> {
        match &self.roots {
            _ if self.check == Check::Nothing => Ok(Vec::new()),
            Some(file) => read_certificates(file, "sslrootcert"),
            None => Ok(rustls_native_certs::load_native_certs().certs),
        }
    }
}

fn read_certificates(file: &PathBuf, setting: &str) -> Result<Vec<CertificateDer<'static>>, String> {
    let certificates = CertificateDer::pem_file_iter(file).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    match certificates {
        Ok(certificates) if certificates.is_empty() => Err(format!("{setting} holds no certificate")),
        other => other.map_err(|error| format!("cannot read {setting}: {error}")),
    }
}

#[derive(Debug)]
struct Verifier {
    check: Check,
    roots: Vec<CertificateDer<'static>>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl Verifier {
    fn check_issuer(
        &self,
        leaf: &CertificateDer,
        others: &[CertificateDer],
        now: UnixTime,
    ) -> Result<(), rustls::Error> {
        let mut store = RootCertStore::empty();
        store.add_parsable_certificates(self.roots.iter().cloned());
        let Err(refusal) = ParsedCertificate::try_from(leaf).and_then(|leaf| {
            verify_server_cert_signed_by_trust_anchor(&leaf, &store, others, now, self.algorithms.all)
        }) else {
            return Ok(());
        };
        let Ok(certificate) = Certificate::from_der(leaf) else { return Err(refusal) };
        let is_a_root = self.roots.iter().any(|root| root == leaf);
        let is_version_1 = certificate.tbs_certificate.version == Version::V1;
        if is_version_1 && !is_a_root {
            let mut roots = self.roots.iter().filter_map(|root| Certificate::from_der(root).ok());
            if !roots.any(|root| is_current(&root, now) && self.has_signed(&root, &certificate)) {
                return Err(CertificateError::UnknownIssuer.into());
            }
        } else if !is_a_root {
            return Err(refusal);
        }
        if is_current(&certificate, now) { Ok(()) } else { Err(CertificateError::Expired.into()) }
    }

    fn has_signed(&self, root: &Certificate, leaf: &Certificate) -> bool {
        let issuer = &root.tbs_certificate;
        let is_authority = matches!(issuer.get::<BasicConstraints>(), Ok(Some((_, constraints))) if constraints.ca);
        let may_sign =
            (is_authority || issuer.version == Version::V1) && matches!(issuer.get::<NameConstraints>(), Ok(None));
        let (Ok(signed), Ok(algorithm)) = (leaf.tbs_certificate.to_der(), leaf.signature_algorithm.oid.to_der()) else {
            return false;
        };
        let key = issuer.subject_public_key_info.subject_public_key.raw_bytes();
        let mut fitting = self.algorithms.all.iter().filter(|known| known.signature_alg_id().starts_with(&algorithm));
        may_sign
            && issuer.subject == leaf.tbs_certificate.issuer
            && fitting.any(|known| known.verify_signature(key, &signed, leaf.signature.raw_bytes()).is_ok())
    }
}

fn is_current(certificate: &Certificate, now: UnixTime) -> bool {
    let validity = &certificate.tbs_certificate.validity;
    let [first, last] = [validity.not_before, validity.not_after].map(|time| time.to_unix_duration().as_secs());
    (first..=last).contains(&now.as_secs())
}

/// The common name counts only in a certificate that has no other names.
fn check_name(leaf: &CertificateDer, server: &ServerName) -> Result<(), rustls::Error> {
    let certificate = Certificate::from_der(leaf).ok().map(|certificate| certificate.tbs_certificate);
    let Some(certificate) = certificate.filter(|it| matches!(it.get::<SubjectAltName>(), Ok(None))) else {
        return verify_server_name(&ParsedCertificate::try_from(leaf)?, server);
    };
    let host = server.to_str().to_lowercase();
    let common_name = certificate.subject.0.iter().flat_map(|names| names.0.iter()).find(|it| it.oid == COMMON_NAME);
    let name = common_name.map(|name| String::from_utf8_lossy(name.value.value()).to_lowercase()).unwrap_or_default();
    let fits = match (name.strip_prefix("*."), server) {
        (Some(domain), ServerName::DnsName(_)) => host.split_once('.').is_some_and(|(_, rest)| rest == domain),
        _ => name == host,
    };
    if fits { Ok(()) } else { Err(CertificateError::NotValidForName.into()) }
}

fn of_version_1(certificate: &CertificateDer) -> Option<Certificate> {
    Certificate::from_der(certificate).ok().filter(|parsed| parsed.tbs_certificate.version == Version::V1)
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer,
        others: &[CertificateDer],
        server: &ServerName,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if self.check != Check::Nothing {
            self.check_issuer(leaf, others, now)?;
        }
        if self.check == Check::IssuerAndName {
            check_name(leaf, server)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        let Some(old) = of_version_1(certificate) else {
            return verify_tls12_signature(message, certificate, signed, &self.algorithms);
        };
        let key = old.tbs_certificate.subject_public_key_info.subject_public_key.raw_bytes();
        let of_scheme = self.algorithms.mapping.iter().filter(|(scheme, _)| *scheme == signed.scheme);
        let mut algorithms = of_scheme.flat_map(|(_, algorithms)| *algorithms);
        if algorithms.any(|algorithm| algorithm.verify_signature(key, message, signed.signature()).is_ok()) {
            Ok(HandshakeSignatureValid::assertion())
        } else {
            Err(CertificateError::BadSignature.into())
        }
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        let Some(old) = of_version_1(certificate) else {
            return verify_tls13_signature(message, certificate, signed, &self.algorithms);
        };
        let key = old.tbs_certificate.subject_public_key_info.to_der().map_err(|_| CertificateError::BadEncoding)?;
        verify_tls13_signature_with_raw_key(message, &SubjectPublicKeyInfoDer::from(key), signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
