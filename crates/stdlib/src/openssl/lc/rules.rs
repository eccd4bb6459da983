//! What OpenSSL 3 refuses in a path, and AWS-LC lets through.

use super::certificate::parse_all;
use super::path::{HASH_TOO_WEAK, ISSUER_KEY_TOO_SMALL, OWN_KEY_TOO_SMALL, Step};
use super::{Outcome, Owned, ffi, members, parse};
use std::ffi::c_int;

/// The faults in a chain's extensions.
///
/// # Safety
/// The certificates are live.
pub(super) unsafe fn violations(chain: &[*mut ffi::X509]) -> Vec<Step> {
    let (mut steps, mut intermediates) = (Vec::new(), 0);
    for (depth, &certificate) in chain.iter().enumerate() {
        // SAFETY: as the caller promises.
        let (is_self_issued, most_intermediates, has) = unsafe {
            let has = move |extension| ffi::X509_get_ext_by_NID(certificate, extension, -1) >= 0;
            (
                ffi::X509_get_extension_flags(certificate) & ffi::EXFLAG_SI as u32 != 0,
                ffi::X509_get_pathlen(certificate),
                has,
            )
        };
        let faults = [
            // AWS-LC applies the limit of every authority but a root.
            (is_self_issued && (0..intermediates).contains(&most_intermediates), ffi::X509_V_ERR_PATH_LENGTH_EXCEEDED),
            (has(ffi::NID_proxyCertInfo), ffi::X509_V_ERR_PROXY_CERTIFICATES_NOT_ALLOWED),
            // Nothing here checks that such a claim to addresses lies within its issuer's.
            (
                depth == 0
                    && chain.len() > 1
                    && (has(ffi::NID_sbgp_ipAddrBlock) || has(ffi::NID_sbgp_autonomousSysNum)),
                ffi::X509_V_ERR_UNNESTED_RESOURCE,
            ),
            // SAFETY: as the caller promises.
            (unsafe { has_empty_distribution_point(certificate) }, ffi::X509_V_ERR_INVALID_EXTENSION),
        ];
        steps.extend(faults.into_iter().filter(|(applies, _)| *applies).map(|(_, fault)| Step::new(fault, depth)));
        intermediates += std::ffi::c_long::from(depth > 0 && !is_self_issued);
    }
    steps
}

/// # Safety
/// `certificate` is live.
unsafe fn has_empty_distribution_point(certificate: *mut ffi::X509) -> bool {
    let none = std::ptr::null_mut();
    // SAFETY: as the caller promises. That extension is a list of such points, and the copy is ours.
    unsafe {
        let points = ffi::X509_get_ext_d2i(certificate, ffi::NID_crl_distribution_points, none, none);
        Owned::<ffi::CRL_DIST_POINTS>::new(points.cast()).is_ok_and(|points| {
            members::<ffi::DIST_POINT>(points.get().cast())
                .any(|point| (*point).distpoint.is_null() && (*point).CRLissuer.is_null())
        })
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

/// What OpenSSL's security levels refuse.
///
/// # Safety
/// The certificates are live.
pub(super) unsafe fn weaknesses(chain: &[*mut ffi::X509], least_bits: c_int) -> Vec<Step> {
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
