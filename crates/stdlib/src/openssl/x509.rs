//! The primitives of `OpenSSL::X509`, `ASN1::ObjectId` and `PKCS12`. Ruby builds and takes apart the DER that they work on.

use super::host::{Host, label_matches};
use super::lc::certificate::{self, Bundle, Document, Sources};
use super::lc::key::Key;
use super::lc::path::{self, Rules, Trust};
use super::verifier::Policy;
use super::{binary, byte_strings, key, lc, optional_bytes, payload, settle};
use rutile_core::system::{Reply, bytes, int, list};
use rutile_vm::prelude::*;

const STORE_ERROR: &str = "OpenSSL::X509::StoreError";
const BUNDLE_ERROR: &str = "OpenSSL::PKCS12::PKCS12Error";

impl Payload for Policy {}

pub fn define(boot: &mut Boot) {
    define_parts(boot);
    define_validation(boot);
    // `(bytes, password)`: `[key_or_nil, certificate_or_nil, authorities]`.
    boot.primitive("pkcs12_open", 2, |vm, call| {
        let (der, password) = (bytes(vm, call[0]).to_vec(), bytes(vm, call[1]).to_vec());
        vm.offload(
            move || Bundle::open(&der, &password),
            |vm, bundle| {
                let Bundle { key, certificate, authorities } = settle(vm, BUNDLE_ERROR, bundle)?;
                Ok(list(vm, [key::wrap(vm, key), certificate.into_value(vm), list(vm, authorities)]))
            },
        )
    });
    // `(key, certificate, authorities, password, name, key_cipher, other_cipher, key_rounds, mac_rounds)`
    boot.primitive("pkcs12_seal", 9, |vm, call| {
        let key = call[0].as_data::<Key>().map(|key| key.get(vm).clone());
        let bundle = Bundle {
            key,
            certificate: optional_bytes(vm, call[1]).map(Vec::from),
            authorities: byte_strings(vm, call[2]),
        };
        let (ciphers, rounds) =
            ([call[5], call[6]].map(|it| bytes(vm, it)), [call[7], call[8]].map(|it| int(it) as i32));
        let sealed = bundle.seal(bytes(vm, call[3]), optional_bytes(vm, call[4]), ciphers, rounds);
        reply(vm, BUNDLE_ERROR, sealed)
    });
}

fn reply(vm: &mut Vm, class: &str, outcome: lc::Outcome<impl Reply>) -> Result {
    settle(vm, class, outcome).map(|result| result.into_value(vm))
}

fn define_parts(boot: &mut Boot) {
    const NAME_ERROR: &str = "OpenSSL::X509::NameError";
    // `[dotted, short_name, long_name]`, or nil.
    boot.primitive("asn1_identify", 1, |vm, call| {
        let names = certificate::identify(bytes(vm, call[0])).ok();
        Ok(names.map(|names| list(vm, names.map(|name| name.map(|name| vm.string(&name).value())))).into())
    });
    boot.primitive("x509_describe_name", 2, |vm, call| {
        reply(vm, NAME_ERROR, certificate::describe_name(bytes(vm, call[0]), int(call[1]) as _))
    });
    boot.primitive("x509_compare_names", 2, |vm, call| {
        reply(vm, NAME_ERROR, certificate::compare_names(bytes(vm, call[0]), bytes(vm, call[1])))
    });
    boot.primitive("x509_hash_name", 1, |vm, call| {
        reply(vm, NAME_ERROR, certificate::hash_name(bytes(vm, call[0])).map(|hashes| list(vm, hashes)))
    });
    boot.primitive("x509_describe_extension", 1, |vm, call| {
        Ok(certificate::describe_extension(bytes(vm, call[0])).ok().into_value(vm))
    });
    // `(name, value, issuer, subject, request, config)`
    boot.primitive("x509_make_extension", 6, |vm, call| {
        let [issuer, subject, request] = [call[2], call[3], call[4]].map(|der| optional_bytes(vm, der));
        let sources = Sources { issuer, subject, request, config: bytes(vm, call[5]) };
        reply(
            vm,
            "OpenSSL::X509::ExtensionError",
            certificate::make_extension(bytes(vm, call[0]), bytes(vm, call[1]), &sources),
        )
    });
    // Each of these takes a document's PEM label and its DER first. This one gives why it cannot be read, or nil.
    boot.primitive("x509_flaw", 2, |vm, call| Ok(document(vm, call).err().map(|error| vm.string(&error.0)).into()));
    boot.primitive("x509_describe", 2, |vm, call| {
        Ok(document(vm, call).and_then(|it| it.describe()).ok().into_value(vm))
    });
    boot.primitive("x509_signed_by?", 3, |vm, call| {
        let key = payload::<Key>(vm, call[2])?.get(vm);
        Ok(document(vm, call).is_ok_and(|it| it.is_signed_by(key)).into())
    });
}

fn document(vm: &Vm, call: &Call) -> lc::Outcome<Document> {
    Document::read(bytes(vm, call[0]), bytes(vm, call[1]))
}

fn define_validation(boot: &mut Boot) {
    fn host(vm: &Vm, name: Value) -> Host {
        Host { name: bytes(vm, name).to_vec(), is_strict: false }
    }
    boot.primitive("x509_system_roots", 0, |vm, _| {
        let load = || rustls_native_certs::load_native_certs().certs;
        vm.offload(load, |vm, roots| Ok(list(vm, roots.iter().map(|der| binary(vm, der)))))
    });
    // `(certificates, revocation_lists)`
    boot.primitive("x509_trust", 2, |vm, call| {
        let trust = Trust::new(&byte_strings(vm, call[0]), &byte_strings(vm, call[1]));
        settle(vm, STORE_ERROR, trust).map(|trust| vm.new_data(ClassId::OBJECT, trust).into())
    });
    // `(trust, flags, purpose, trusted_use, time, most_intermediates, security_bits, host, is_strict)`
    boot.primitive("x509_policy", 9, |vm, call| {
        let [purpose, trusted_use, most_intermediates] =
            [call[2], call[3], call[5]].map(|it| it.as_int().map(|it| it as i32));
        let (trust, flags, time) =
            (payload::<Trust>(vm, call[0])?.get(vm).clone(), int(call[1]) as _, call[4].as_int());
        let rules =
            Rules { trust, flags, purpose, trusted_use, time, most_intermediates, security_bits: int(call[6]) as i32 };
        let host = call[7].present().map(|name| Host { is_strict: call[8].is_truthy(), ..host(vm, name) });
        Ok(vm.new_data(ClassId::OBJECT, Policy { rules, host }).into())
    });
    // `(policy, certificates)`: `[chain, steps]`, where a step is `[fault, depth, revocation_list, is_final]`.
    boot.primitive("x509_validate", 2, |vm, call| {
        let record = payload::<Policy>(vm, call[0])?.get(vm).validate(&byte_strings(vm, call[1]));
        let record = settle(vm, STORE_ERROR, record)?;
        let step = |it: path::Step| {
            list(vm, [it.fault.into(), it.depth.into(), it.revocations.into_value(vm), it.is_final.into()])
        };
        Ok(list(vm, [list(vm, record.chain), list(vm, record.steps.into_iter().map(step))]))
    });
    boot.primitive("x509_explain", 1, |vm, call| Ok(vm.string(&path::explain(int(call[0]) as i32)).into()));
    boot.primitive("x509_weakness", 2, |vm, call| {
        reply(vm, "OpenSSL::SSL::SSLError", lc::rules::first_weakness(&byte_strings(vm, call[0]), int(call[1]) as i32))
    });
    boot.primitive("x509_names_host?", 2, |vm, call| Ok(host(vm, call[1]).is_named_in(bytes(vm, call[0])).into()));
    boot.primitive("x509_host_matches?", 2, |vm, call| Ok(host(vm, call[0]).matches(bytes(vm, call[1])).into()));
    boot.primitive("x509_label_matches?", 2, |vm, call| {
        Ok(label_matches(bytes(vm, call[0]), bytes(vm, call[1])).into())
    });
}
