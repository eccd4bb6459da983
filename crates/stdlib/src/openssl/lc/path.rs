//! Building and validating the path from a certificate to a trusted one.
//!
//! Validation goes on past every fault, and keeps a record of its steps. A program's callback is then shown that
//! record, so no Ruby runs inside AWS-LC. Codes are OpenSSL 3's, which programs compare with.

use super::certificate::{der, parse_all};
use super::{Outcome, Owned, check, encode, ffi, forget_errors, members, parse, stack, text};
use std::ffi::{c_int, c_long, c_ulong};
use std::sync::Arc;
use std::time::SystemTime;

pub const NOT_YET_VALID: c_int = 9;
pub const EXPIRED: c_int = 10;
pub const HOSTNAME_MISMATCH: c_int = 62;
const OWN_KEY_TOO_SMALL: c_int = 66;
const ISSUER_KEY_TOO_SMALL: c_int = 67;
const HASH_TOO_WEAK: c_int = 68;
const INVALID_AUTHORITY: c_int = 79;

/// Trusted certificates, and revocation lists. It never changes, so heaps share it.
#[derive(Clone, rutile_vm::Trace)]
#[trace(skip)]
pub struct Trust(Arc<Owned<ffi::X509_STORE>>);

impl Trust {
    /// A certificate may be followed by the uses that it is trusted for. One that cannot be read vouches for nothing.
    pub fn new(certificates: &[Vec<u8>], revocations: &[Vec<u8>]) -> Outcome<Self> {
        // SAFETY: see the module above. The store takes a reference of its own to each.
        unsafe {
            let store = Owned::new(ffi::X509_STORE_new())?;
            for certificate in certificates.iter().flat_map(|der| parse(ffi::d2i_X509_AUX, der)) {
                check(ffi::X509_STORE_add_cert(store.get(), certificate.get()))?;
            }
            for list in revocations {
                check(ffi::X509_STORE_add_crl(store.get(), parse(ffi::d2i_X509_CRL, list)?.get()))?;
            }
            Ok(Self(Arc::new(store)))
        }
    }
}

#[derive(Clone)]
pub struct Rules {
    pub trust: Trust,
    pub flags: c_ulong,
    pub purpose: Option<c_int>,
    pub trusted_use: Option<c_int>,
    /// In seconds since 1970, in place of now.
    pub time: Option<i64>,
    pub most_intermediates: Option<c_int>,
    /// The strength that each key and signature must have.
    pub security_bits: c_int,
}

pub struct Step {
    /// 0 where a certificate has passed.
    pub fault: c_int,
    pub depth: usize,
    pub revocations: Option<Vec<u8>>,
    /// Validation could not go on, so no callback can forgive it.
    pub is_final: bool,
}

impl Step {
    fn new(fault: c_int, depth: usize) -> Self {
        Self { fault, depth, revocations: None, is_final: false }
    }
}

pub struct Record {
    pub steps: Vec<Step>,
    /// The path as far as it was built, from the certificate up.
    pub chain: Vec<Vec<u8>>,
}

pub fn explain(fault: c_int) -> String {
    match fault {
        18 => "self-signed certificate".into(),
        19 => "self-signed certificate in certificate chain".into(),
        26 => "unsuitable certificate purpose".into(),
        HOSTNAME_MISMATCH => "hostname mismatch".into(),
        OWN_KEY_TOO_SMALL => "EE certificate key too weak".into(),
        ISSUER_KEY_TOO_SMALL => "CA certificate key too weak".into(),
        HASH_TOO_WEAK => "CA signature digest algorithm too weak".into(),
        INVALID_AUTHORITY => "invalid CA certificate".into(),
        // SAFETY: it gives a constant, for any number.
        _ => unsafe { text(ffi::X509_verify_cert_error_string(c_long::from(fault))) }.unwrap_or_default(),
    }
}

/// # Safety
/// `context` is live.
unsafe fn current_step(context: *mut ffi::X509_STORE_CTX, has_passed: bool) -> Step {
    // SAFETY: as the caller promises.
    unsafe {
        let fault = match ffi::X509_STORE_CTX_get_error(context) {
            _ if has_passed => 0,
            ffi::X509_V_ERR_INVALID_CA => INVALID_AUTHORITY,
            // From here on the two libraries number them differently.
            0 | 66.. => ffi::X509_V_ERR_UNSPECIFIED,
            fault => fault,
        };
        let list = Some(ffi::X509_STORE_CTX_get0_current_crl(context)).filter(|list| !list.is_null());
        let revocations = list.and_then(|list| encode(|out| ffi::i2d_X509_CRL(list, out)).ok());
        Step { revocations, ..Step::new(fault, ffi::X509_STORE_CTX_get_error_depth(context).max(0) as usize) }
    }
}

unsafe extern "C" fn note_step(has_passed: c_int, context: *mut ffi::X509_STORE_CTX) -> c_int {
    // SAFETY: `validate` has put its list there, and does not touch that meanwhile.
    unsafe {
        (*ffi::X509_STORE_CTX_get_ex_data(context, 0).cast::<Vec<Step>>()).push(current_step(context, has_passed == 1))
    };
    1
}

impl Rules {
    /// The first certificate is the one in question, and the others may help to build its path.
    pub fn validate(&self, given: &[Vec<u8>]) -> Outcome<Record> {
        let (given, mut steps) = (parse_all(given)?, Vec::<Step>::new());
        let (leaf, rest) = (given.first().ok_or("no certificate")?.get(), stack(&given)?);
        let now = self.time.unwrap_or_else(|| SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs() as i64);
        // SAFETY: see the module above. The context is freed first, and its chain is used only while it lives.
        unsafe {
            let owner = Owned::new(ffi::X509_STORE_CTX_new())?;
            let context = owner.get();
            check(ffi::X509_STORE_CTX_init(context, self.trust.0.get(), leaf, rest.get().cast()))?;
            ffi::X509_STORE_CTX_set_flags(context, self.flags);
            let checks_time = self.flags & ffi::X509_V_FLAG_NO_CHECK_TIME as c_ulong == 0 || self.time.is_some();
            if checks_time {
                ffi::X509_STORE_CTX_set_time_posix(context, 0, now);
            }
            self.trusted_use.map_or(Ok(()), |it| check(ffi::X509_STORE_CTX_set_trust(context, it)))?;
            self.purpose.map_or(Ok(()), |it| check(ffi::X509_STORE_CTX_set_purpose(context, it)))?;
            self.most_intermediates.into_iter().for_each(|it| ffi::X509_STORE_CTX_set_depth(context, it));
            check(ffi::X509_STORE_CTX_set_ex_data(context, 0, (&raw mut steps).cast()))?;
            ffi::X509_STORE_CTX_set_verify_cb(context, Some(note_step));
            if ffi::X509_verify_cert(context) != 1 {
                steps.push(Step { is_final: true, ..current_step(context, false) });
            } else if !steps.iter().any(|step| step.fault == 0 && step.depth == 0) {
                // With no issuer to be found, AWS-LC does not go on to the dates.
                let is_early = ffi::X509_cmp_time_posix(ffi::X509_get0_notBefore(leaf), now) >= 0;
                let is_late = ffi::X509_cmp_time_posix(ffi::X509_get0_notAfter(leaf), now) <= 0;
                let faults = [(is_early && checks_time, NOT_YET_VALID), (is_late && checks_time, EXPIRED), (true, 0)];
                steps.extend(faults.into_iter().filter(|(applies, _)| *applies).map(|(_, fault)| Step::new(fault, 0)));
            }
            let chain: Vec<_> = members(ffi::X509_STORE_CTX_get0_chain(context).cast()).collect();
            self.name_long_chain(&mut steps, chain.len());
            let first_pass = steps.iter().position(|step| step.fault == 0 || step.is_final).unwrap_or(steps.len());
            steps.splice(first_pass..first_pass, weaknesses(&chain, self.security_bits));
            forget_errors();
            Ok(Record { steps, chain: chain.into_iter().map(|it| der(it)).collect::<Outcome<_>>()? })
        }
    }

    /// AWS-LC stops building at the limit, and then says only that it found no issuer.
    fn name_long_chain(&self, steps: &mut [Step], len: usize) {
        if self.most_intermediates.is_some_and(|most| len as c_int - 2 >= most)
            && let Some(Step { fault: fault @ (2 | 20), .. }) = steps.first_mut()
        {
            *fault = ffi::X509_V_ERR_CERT_CHAIN_TOO_LONG;
        }
    }
}

/// The first fault of a chain that one's own side is to send.
pub fn first_weakness(chain: &[Vec<u8>], security_bits: c_int) -> Outcome<Option<c_int>> {
    let owned = parse_all(chain)?;
    // SAFETY: they are live.
    Ok(unsafe { weaknesses(&owned.iter().map(Owned::get).collect::<Vec<_>>(), security_bits) }
        .first()
        .map(|step| step.fault))
}

/// What OpenSSL's security levels refuse, which AWS-LC does not have.
///
/// # Safety
/// The certificates are live.
unsafe fn weaknesses(chain: &[*mut ffi::X509], least_bits: c_int) -> Vec<Step> {
    let mut steps = Vec::new();
    for (depth, &certificate) in chain.iter().enumerate().filter(|_| least_bits > 0) {
        // SAFETY: as the caller promises.
        unsafe {
            if key_bits(ffi::X509_get0_pubkey(certificate)) < least_bits {
                steps.push(Step::new(if depth == 0 { OWN_KEY_TOO_SMALL } else { ISSUER_KEY_TOO_SMALL }, depth));
            }
            // Nothing rests on the signature of a root.
            let is_root =
                depth + 1 == chain.len() && ffi::X509_get_extension_flags(certificate) & ffi::EXFLAG_SS as u32 != 0;
            if !is_root && signature_bits(certificate) < least_bits {
                steps.push(Step::new(HASH_TOO_WEAK, depth));
            }
        }
    }
    steps
}

/// By NIST SP 800-57.
///
/// # Safety
/// `key` is null or live.
unsafe fn key_bits(key: *mut ffi::EVP_PKEY) -> c_int {
    if key.is_null() {
        return 0;
    }
    // SAFETY: as the caller promises.
    match unsafe { (ffi::EVP_PKEY_id(key), ffi::EVP_PKEY_bits(key)) } {
        (ffi::EVP_PKEY_RSA | ffi::EVP_PKEY_RSA_PSS | ffi::EVP_PKEY_DSA, bits) => {
            let strengths = [(15360, 256), (7680, 192), (3072, 128), (2048, 112), (1024, 80)];
            strengths.into_iter().find(|&(least, _)| bits >= least).map_or(0, |(_, strength)| strength)
        }
        (ffi::EVP_PKEY_EC, bits) => bits / 2,
        _ => 128,
    }
}

/// # Safety
/// `certificate` is live.
unsafe fn signature_bits(certificate: *mut ffi::X509) -> c_int {
    let (mut hash, mut key) = (0, 0);
    // SAFETY: as the caller promises.
    unsafe {
        let algorithm = ffi::X509_get_signature_nid(certificate);
        let is_known = ffi::OBJ_find_sigid_algs(algorithm, &mut hash, &mut key);
        match (is_known, if algorithm == ffi::NID_rsassaPss { pss_hash(certificate) } else { hash }) {
            (0, _) => 0,
            // Collisions are known for these.
            (_, ffi::NID_md4 | ffi::NID_md5 | ffi::NID_sha1) => 63,
            // Ed25519 and ML-DSA name no hash.
            (_, ffi::NID_undef) => 128,
            (_, hash) => Some(ffi::EVP_get_digestbynid(hash))
                .filter(|it| !it.is_null())
                .map_or(0, |it| ffi::EVP_MD_size(it) as c_int * 4),
        }
    }
}

/// SHA-1, the default, also stands for parameters that cannot be read.
///
/// # Safety
/// `certificate` is live.
unsafe fn pss_hash(certificate: *mut ffi::X509) -> c_int {
    let (mut algorithm, mut kind, mut value) = (std::ptr::null(), 0, std::ptr::null());
    // SAFETY: as the caller promises. A value of that kind is a string, which holds the whole sequence.
    unsafe {
        ffi::X509_get0_signature(std::ptr::null_mut(), &mut algorithm, certificate);
        ffi::X509_ALGOR_get0(std::ptr::null_mut(), &mut kind, &mut value, algorithm);
        let der = (kind == ffi::V_ASN1_SEQUENCE).then(|| super::string(value.cast()));
        let Ok(parameters) = parse(ffi::d2i_RSA_PSS_PARAMS, &der.unwrap_or_default()) else { return ffi::NID_sha1 };
        let hash = (*parameters.get()).hashAlgorithm.as_ref().map(|hash| ffi::OBJ_obj2nid(hash.algorithm));
        hash.filter(|&hash| hash != ffi::NID_undef).unwrap_or(ffi::NID_sha1)
    }
}
