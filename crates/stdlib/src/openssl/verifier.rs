//! What a handshake asks of the peer.

use super::certificate::public_key;
use super::trust::{Trust, algorithms, check_name};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::pki_types::{CertificateDer, ServerName, SubjectPublicKeyInfoDer, UnixTime};
use rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use rustls::{CertificateError, DigitallySignedStruct, DistinguishedName, Error, SignatureScheme};
use webpki::{KeyUsage, RawPublicKeyEntity};

/// With no trust, any certificate passes. The peer must still hold its key.
#[derive(Debug)]
pub struct Verifier {
    pub trust: Option<Trust>,
    pub checks_name: bool,
    pub needs_certificate: bool,
}

/// Signatures are checked against the bare key, since webpki reads only certificates of version 3.
fn key_of(certificate: &CertificateDer) -> Result<SubjectPublicKeyInfoDer<'static>, Error> {
    Ok(public_key(certificate).map_err(|_| CertificateError::BadEncoding)?.into())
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
            rustls::crypto::verify_tls13_signature_with_raw_key(message, &key_of(certificate)?, signed, &algorithms())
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
        name: &ServerName,
        _stapled_status: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if let Some(trust) = &self.trust {
            trust.check(leaf, rest, KeyUsage::server_auth(), now)?;
            if self.checks_name {
                check_name(leaf, rest, name)?;
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    signature_checks!();
}

impl ClientCertVerifier for Verifier {
    fn client_auth_mandatory(&self) -> bool {
        self.needs_certificate
    }

    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        &[]
    }

    fn verify_client_cert(
        &self,
        leaf: &CertificateDer,
        rest: &[CertificateDer],
        now: UnixTime,
    ) -> Result<ClientCertVerified, Error> {
        self.trust.as_ref().map_or(Ok(()), |trust| trust.check(leaf, rest, KeyUsage::client_auth(), now))?;
        Ok(ClientCertVerified::assertion())
    }

    signature_checks!();
}
