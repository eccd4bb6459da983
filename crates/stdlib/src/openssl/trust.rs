//! Whether a certificate is to be believed, and for which names.

use super::certificate::{Certificate, chain};
use super::payload;
use rustls::client::verify_server_name;
use rustls::crypto::WebPkiSupportedAlgorithms;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, Error, RootCertStore};
use rutile_core::system::{bytes, list};
use rutile_vm::prelude::*;
use std::collections::HashSet;
use std::sync::Arc;
use webpki::{EndEntityCert, KeyUsage};
use x509_cert::der::Decode;
use x509_cert::ext::pkix::name::GeneralName;
use x509_cert::ext::pkix::{NameConstraints, SubjectAltName};

type Verdict = std::result::Result<(), Error>;

#[derive(Clone, Debug, Trace)]
#[trace(skip)]
pub struct Trust {
    roots: Arc<RootCertStore>,
    certificates: Arc<HashSet<CertificateDer<'static>>>,
}

impl Payload for Trust {
    fn portable(&self) -> Option<Box<dyn Portable>> {
        Some(Box::new(self.clone()))
    }
}

pub fn define(boot: &mut Boot) {
    boot.primitive("x509_system_trust", 0, |vm, _| {
        let load = || Trust::new(rustls_native_certs::load_native_certs().certs);
        vm.offload(load, |vm, trust| Ok(vm.new_data(ClassId::INTERNAL, trust).into()))
    });
    // `(certificates, base_or_nil)`
    boot.primitive("x509_trust", 2, |vm, call| {
        let mut certificates = chain(vm, call[0]);
        call[1].as_data::<Trust>().inspect(|base| certificates.extend(base.get(vm).certificates.iter().cloned()));
        Ok(vm.new_data(ClassId::INTERNAL, Trust::new(certificates)).into())
    });
    // `(trust, chain, is_server)`: nil, or OpenSSL's code and words for the fault.
    boot.primitive("x509_verify", 3, |vm, call| {
        let (trust, chain) = (payload::<Trust>(vm, call[0])?.get(vm), chain(vm, call[1]));
        let (leaf, rest) = chain.split_first().ok_or_else(|| vm.argument_error("no certificate"))?;
        let usage = if call[2].is_truthy() { KeyUsage::server_auth() } else { KeyUsage::client_auth() };
        let fault = trust.check(leaf, rest, usage, UnixTime::now()).err().map(|error| explain(&error));
        Ok(fault.map(|(code, text)| list(vm, [code.into(), vm.string(&text).value()])).into())
    });
    boot.primitive("x509_names?", 2, |vm, call| {
        let (chain, name) = (chain(vm, call[0]), ServerName::try_from(bytes(vm, call[1])));
        let checked = chain.split_first().zip(name.ok()).map(|((leaf, rest), name)| check_name(leaf, rest, &name));
        Ok(matches!(checked, Some(Ok(()))).into())
    });
}

pub fn algorithms() -> WebPkiSupportedAlgorithms {
    super::provider().signature_verification_algorithms
}

impl Trust {
    fn new(certificates: Vec<CertificateDer<'static>>) -> Self {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(certificates.iter().cloned());
        Self { roots: Arc::new(roots), certificates: Arc::new(certificates.into_iter().collect()) }
    }

    pub fn check(&self, leaf: &CertificateDer, rest: &[CertificateDer], usage: KeyUsage, now: UnixTime) -> Verdict {
        // webpki refuses a leaf that is marked as an authority, as the usual self-signed certificate is.
        if self.certificates.contains(&leaf.clone().into_owned()) {
            return check_dates(leaf, now);
        }
        let outcome = EndEntityCert::try_from(leaf).and_then(|leaf| {
            leaf.verify_for_usage(algorithms().all, &self.roots.roots, rest, now, usage, None, None).map(drop)
        });
        outcome.map_err(|error| {
            Error::from(match error {
                webpki::Error::CertExpired { .. } | webpki::Error::InvalidCertValidity => CertificateError::Expired,
                webpki::Error::CertNotValidYet { .. } => CertificateError::NotValidYet,
                webpki::Error::UnknownIssuer | webpki::Error::CaUsedAsEndEntity => CertificateError::UnknownIssuer,
                webpki::Error::InvalidSignatureForPublicKey => CertificateError::BadSignature,
                webpki::Error::RequiredEkuNotFoundContext(_) => CertificateError::InvalidPurpose,
                other => CertificateError::Other(rustls::OtherError(Arc::new(other))),
            })
        })
    }
}

fn parse(certificate: &[u8]) -> std::result::Result<Certificate, Error> {
    Certificate::from_der(certificate).map_err(|_| CertificateError::BadEncoding.into())
}

fn check_dates(certificate: &[u8], now: UnixTime) -> Verdict {
    let certificate = parse(certificate)?;
    let validity = certificate.tbs_certificate().validity();
    match now.as_secs() {
        now if now < validity.not_before.to_unix_duration().as_secs() => Err(CertificateError::NotValidYet.into()),
        now if now > validity.not_after.to_unix_duration().as_secs() => Err(CertificateError::Expired.into()),
        _ => Ok(()),
    }
}

pub fn check_name(leaf: &CertificateDer, rest: &[CertificateDer], name: &ServerName) -> Verdict {
    let is_listed = ParsedCertificate::try_from(leaf).and_then(|leaf| verify_server_name(&leaf, name)).is_ok();
    if is_listed || has_only_common_name(leaf, rest, name)? {
        Ok(())
    } else {
        Err(CertificateError::NotValidForName.into())
    }
}

/// As in OpenSSL, a certificate that lists no host is for its common name. webpki would not hold that name to an
/// issuer's constraints, so it does not count where there are any.
fn has_only_common_name(leaf: &[u8], rest: &[CertificateDer], name: &ServerName) -> std::result::Result<bool, Error> {
    let leaf = parse(leaf)?;
    let is_host = |name: &GeneralName| matches!(name, GeneralName::DnsName(_) | GeneralName::IpAddress(_));
    let listed = leaf.tbs_certificate().get_extension::<SubjectAltName>();
    let lists_no_host = listed.is_ok_and(|listed| listed.is_none_or(|(_, names)| !names.0.iter().any(is_host)));
    let is_unconstrained = |issuer: &CertificateDer| {
        parse(issuer)
            .is_ok_and(|issuer| matches!(issuer.tbs_certificate().get_extension::<NameConstraints>(), Ok(None)))
    };
    let common_name = leaf.tbs_certificate().subject().common_name().ok().flatten();
    let is_named = common_name.is_some_and(|common| common.value().eq_ignore_ascii_case(&name.to_str()));
    Ok(is_named && lists_no_host && rest.iter().all(is_unconstrained))
}

/// OpenSSL's verification code for an error, and a message in the words that programs look for.
pub fn explain(error: &Error) -> (i32, String) {
    let Error::InvalidCertificate(fault) = error else { return (1, error.to_string()) };
    let (code, reason) = match fault {
        CertificateError::BadSignature => (7, "certificate signature failure".into()),
        CertificateError::NotValidYet => (9, "certificate is not yet valid".into()),
        CertificateError::Expired => (10, "certificate has expired".into()),
        CertificateError::UnknownIssuer => (20, "unable to get local issuer certificate".into()),
        CertificateError::InvalidPurpose => (26, "unsupported certificate purpose".into()),
        CertificateError::NotValidForName => (62, "hostname mismatch".into()),
        CertificateError::Other(other) => (1, other.to_string()),
        other => (1, other.to_string()),
    };
    (code, format!("certificate verify failed ({reason})"))
}
