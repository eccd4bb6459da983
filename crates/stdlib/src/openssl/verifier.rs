//! What a handshake asks of the peer.

use super::host::Host;
use super::lc::path::{self, Record, Rules};
use super::lc::{self, certificate};
use super::line::Line;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{WebPkiSupportedAlgorithms, aws_lc_rs};
use rustls::pki_types::{CertificateDer, ServerName, SubjectPublicKeyInfoDer, UnixTime};
use rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use rustls::{CertificateError, DigitallySignedStruct, DistinguishedName, Error, OtherError, SignatureScheme};
use rutile_core::system::{int, list};
use rutile_vm::sym;
use std::sync::{Arc, LazyLock};
use webpki::RawPublicKeyEntity;

#[derive(Clone, rutile_vm::Trace)]
#[trace(skip)]
pub struct Policy {
    pub rules: Rules,
    pub host: Option<Host>,
}

impl Policy {
    /// As in Ruby's openssl, the host is checked last, in place of the step that would pass the certificate.
    pub fn validate(&self, given: &[Vec<u8>]) -> lc::Outcome<Record> {
        let mut record = self.rules.validate(given)?;
        if self.host.as_ref().is_some_and(|host| !host.is_named_in(&given[0])) {
            let passes = record.steps.iter_mut().filter(|step| step.fault == 0 && step.depth == 0);
            passes.for_each(|step| step.fault = path::HOSTNAME_MISMATCH);
        }
        Ok(record)
    }
}

pub enum Judge {
    /// Any certificate passes. The peer must still hold its key.
    Nobody,
    Policy(Policy),
    Socket(Arc<Line>),
}

pub struct Verifier {
    pub judge: Judge,
    pub needs_certificate: bool,
    /// The names that a server tells its client.
    pub authorities: Vec<DistinguishedName>,
}

impl std::fmt::Debug for Verifier {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("Verifier")
    }
}

impl Verifier {
    fn check(&self, leaf: &CertificateDer, rest: &[CertificateDer]) -> Result<(), Error> {
        let given: Vec<_> = [leaf].into_iter().chain(rest).map(|der| der.to_vec()).collect();
        match &self.judge {
            Judge::Nobody => Ok(()),
            Judge::Policy(policy) => {
                let steps = policy.validate(&given).map_err(|_| CertificateError::BadEncoding)?.steps;
                let Some(step) = steps.iter().find(|step| step.fault != 0) else { return Ok(()) };
                Err(CertificateError::Other(OtherError(Arc::new(std::io::Error::other(path::explain(step.fault)))))
                    .into())
            }
            // This decides only the alert that the peer gets, as the socket keeps the reason itself.
            Judge::Socket(line) => {
                match line.ask(|vm, socket| vm.call(socket, sym!("judge_peer"), &[list(vm, given)])).map(int) {
                    Some(0) => Ok(()),
                    Some(2 | 3 | 18..=22 | 79) => Err(CertificateError::UnknownIssuer.into()),
                    Some(7) => Err(CertificateError::BadSignature.into()),
                    Some(10) => Err(CertificateError::Expired.into()),
                    Some(23) => Err(CertificateError::Revoked.into()),
                    Some(26) => Err(CertificateError::InvalidPurpose.into()),
                    _ => Err(CertificateError::BadEncoding.into()),
                }
            }
        }
    }
}

fn algorithms() -> &'static WebPkiSupportedAlgorithms {
    static ALGORITHMS: LazyLock<WebPkiSupportedAlgorithms> =
        LazyLock::new(|| aws_lc_rs::default_provider().signature_verification_algorithms);
    &ALGORITHMS
}

/// Signatures are checked against the bare key, since webpki reads only certificates of version 3.
fn key_of(der: &CertificateDer) -> Result<SubjectPublicKeyInfoDer<'static>, Error> {
    Ok(certificate::public_key(der).map_err(|_| CertificateError::BadEncoding)?.into())
}

/// The methods that both of rustls's traits ask for.
macro_rules! signature_checks {
    () => {
        fn verify_tls12_signature(
            &self,
            message: &[u8],
            certificate: &CertificateDer,
            signed: &DigitallySignedStruct,
        ) -> Result<HandshakeSignatureValid, Error> {
            let key = key_of(certificate)?;
            let key = RawPublicKeyEntity::try_from(&key).map_err(|_| CertificateError::BadEncoding)?;
            let schemes = algorithms().mapping.iter().filter(|(scheme, _)| *scheme == signed.scheme);
            let mut candidates = schemes.flat_map(|(_, candidates)| *candidates);
            let is_valid =
                candidates.any(|&algorithm| key.verify_signature(algorithm, message, signed.signature()).is_ok());
            is_valid.then(HandshakeSignatureValid::assertion).ok_or(CertificateError::BadSignature.into())
        }

        fn verify_tls13_signature(
            &self,
            message: &[u8],
            certificate: &CertificateDer,
            signed: &DigitallySignedStruct,
        ) -> Result<HandshakeSignatureValid, Error> {
            rustls::crypto::verify_tls13_signature_with_raw_key(message, &key_of(certificate)?, signed, algorithms())
        }

        fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
            algorithms().supported_schemes()
        }
    };
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer,
        rest: &[CertificateDer],
        _name: &ServerName,
        _stapled_status: &[u8],
        _now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        self.check(leaf, rest).map(|()| ServerCertVerified::assertion())
    }

    signature_checks!();
}

impl ClientCertVerifier for Verifier {
    fn client_auth_mandatory(&self) -> bool {
        self.needs_certificate
    }

    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        &self.authorities
    }

    fn verify_client_cert(
        &self,
        leaf: &CertificateDer,
        rest: &[CertificateDer],
        _now: UnixTime,
    ) -> Result<ClientCertVerified, Error> {
        self.check(leaf, rest).map(|()| ClientCertVerified::assertion())
    }

    signature_checks!();
}
