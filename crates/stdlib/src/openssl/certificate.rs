//! Reading certificates and private keys.

use super::{binary, failure, payload};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::SigningKey;
use rutile_core::system::{bytes, items, list};
use rutile_vm::prelude::*;
use std::sync::Arc;
use x509_cert::certificate::{CertificateInner, Raw};
use x509_cert::der::{self, Decode, Encode, Tagged};
use x509_cert::name::Name;

/// The lenient profile, as some roots in use break RFC 5280.
pub type Certificate = CertificateInner<Raw>;

#[derive(Clone, Trace)]
#[trace(skip)]
pub struct Key(pub Arc<dyn SigningKey>);

impl Payload for Key {
    fn portable(&self) -> Option<Box<dyn Portable>> {
        Some(Box::new(self.clone()))
    }
}

pub fn define(boot: &mut Boot) {
    boot.primitive("x509_split_pem", 1, |vm, call| {
        let found: std::result::Result<Vec<_>, _> = CertificateDer::pem_slice_iter(bytes(vm, call[0])).collect();
        let found = found.map_err(|error| failure(vm, "OpenSSL::X509::CertificateError", error))?;
        Ok(list(vm, found.iter().map(|der| binary(vm, der))))
    });
    boot.primitive("x509_fields", 1, |vm, call| {
        fields(vm, bytes(vm, call[0])).map_err(|error| failure(vm, "OpenSSL::X509::CertificateError", error))
    });
    boot.primitive("pkey_read", 1, read_key);
    boot.primitive("pkey_public_der", 1, |vm, call| {
        let key = payload::<Key>(vm, call[0])?.get(vm);
        Ok(key.0.public_key().map(|der| binary(vm, &der)).into())
    });
}

pub fn chain(vm: &Vm, list: Value) -> Vec<CertificateDer<'static>> {
    items(vm, list).into_iter().map(|der| bytes(vm, der).to_vec().into()).collect()
}

pub fn public_key(certificate: &[u8]) -> der::Result<Vec<u8>> {
    Certificate::from_der(certificate)?.tbs_certificate().subject_public_key_info().to_der()
}

/// `[version, serial, subject, issuer, not_before, not_after, signature_algorithm, public_key]`.
fn fields(vm: &Vm, der: &[u8]) -> der::Result<Value> {
    let certificate = Certificate::from_der(der)?;
    let body = certificate.tbs_certificate();
    let name = |name: &Name| {
        let parts = name.iter().map(|part| {
            let tag = part.value.tag().number().value();
            list(vm, [vm.string(&part.oid.to_string()).value(), binary(vm, part.value.value()), tag.into()])
        });
        list(vm, parts)
    };
    let fields = [
        (body.version() as u8).into(),
        vm.big(num_bigint::BigInt::from_signed_bytes_be(body.serial_number().as_bytes())),
        name(body.subject()),
        name(body.issuer()),
        vm.uint(body.validity().not_before.to_unix_duration().as_secs()),
        vm.uint(body.validity().not_after.to_unix_duration().as_secs()),
        vm.string(&certificate.signature_algorithm().oid.to_string()).value(),
        binary(vm, &body.subject_public_key_info().to_der()?),
    ];
    Ok(list(vm, fields))
}

/// Takes PEM or DER, and gives the key and the name of its algorithm.
fn read_key(vm: &mut Vm, call: &Call) -> Result {
    let text = bytes(vm, call[0]);
    let der = PrivateKeyDer::from_pem_slice(text).or_else(|_| PrivateKeyDer::try_from(text.to_vec()));
    let Some(key) = der.ok().and_then(|der| rustls::crypto::ring::sign::any_supported_type(&der).ok()) else {
        let message = "Could not parse PKey: expected an unencrypted private key: RSA of 2048 to 4096 bits, P-256, P-384 or Ed25519";
        return Err(failure(vm, "OpenSSL::PKey::PKeyError", message));
    };
    let algorithm = vm.string(key.algorithm().as_str().unwrap_or_default()).value();
    Ok(list(vm, [vm.new_data(ClassId::INTERNAL, Key(key)).value(), algorithm]))
}
