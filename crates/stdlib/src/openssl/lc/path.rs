//! Building and validating the path from a certificate to a trusted one.
//!
//! Validation goes on past every fault, and keeps a record of its steps. A program's callback is then shown that
//! record, so no Ruby runs inside AWS-LC. Codes are OpenSSL 3's, which programs compare with.

use super::certificate::{der, parse_all};
use super::rules::{violations, weaknesses};
use super::{Outcome, Owned, check, encode, ffi, forget_errors, holds, members, parse, stack, text};
use std::ffi::{c_int, c_long, c_ulong};
use std::sync::Arc;
use std::time::SystemTime;

pub const NOT_YET_VALID: c_int = 9;
pub const EXPIRED: c_int = 10;
pub const HOSTNAME_MISMATCH: c_int = 62;
pub(super) const OWN_KEY_TOO_SMALL: c_int = 66;
pub(super) const ISSUER_KEY_TOO_SMALL: c_int = 67;
pub(super) const HASH_TOO_WEAK: c_int = 68;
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
    pub(super) fn new(fault: c_int, depth: usize) -> Self {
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
            // AWS-LC takes a certificate for its own issuer only if it may sign others, which a server's usually may not.
            let is_own_issuer = ffi::X509_check_issued(leaf, leaf) == ffi::X509_V_ERR_KEYUSAGE_NO_CERTSIGN
                && holds(ffi::X509_verify(leaf, ffi::X509_get0_pubkey(leaf)));
            let anchoring = if is_own_issuer { ffi::X509_V_FLAG_PARTIAL_CHAIN as c_ulong } else { 0 };
            ffi::X509_STORE_CTX_set_flags(context, self.flags | anchoring);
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
            for step in steps
                .iter_mut()
                .filter(|step| is_own_issuer && step.fault == ffi::X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT_LOCALLY)
            {
                step.fault = ffi::X509_V_ERR_DEPTH_ZERO_SELF_SIGNED_CERT;
            }
            let first_pass = steps.iter().position(|step| step.fault == 0 || step.is_final).unwrap_or(steps.len());
            steps.splice(
                first_pass..first_pass,
                violations(&chain).into_iter().chain(weaknesses(&chain, self.security_bits)),
            );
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
