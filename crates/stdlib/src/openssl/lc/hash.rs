//! Hash functions, HMAC and the derivation of keys.

use super::{Error, Outcome, Owned, c_text, check, ffi, text};
use std::ptr;

#[derive(Clone, Copy)]
pub struct Algorithm(pub(super) *const ffi::EVP_MD);

// SAFETY: it is a constant of the library.
unsafe impl Send for Algorithm {}
// SAFETY: as above.
unsafe impl Sync for Algorithm {}

impl Algorithm {
    pub fn named(name: &[u8]) -> Outcome<Self> {
        // SAFETY: see the module above.
        let found = unsafe { ffi::EVP_get_digestbyname(c_text(name)?.as_ptr()) };
        // The others have no fixed length.
        let found = Some(Self(found)).filter(|it| !it.0.is_null() && it.len() > 0);
        found.ok_or_else(|| Error(format!("unsupported digest algorithm: {}", String::from_utf8_lossy(name))))
    }

    pub fn name(self) -> String {
        // SAFETY: see the module above.
        unsafe { text(ffi::OBJ_nid2sn(ffi::EVP_MD_type(self.0))) }.unwrap_or_default()
    }

    pub fn len(self) -> usize {
        // SAFETY: see the module above.
        unsafe { ffi::EVP_MD_size(self.0) }
    }

    pub fn block_len(self) -> usize {
        // SAFETY: see the module above.
        unsafe { ffi::EVP_MD_block_size(self.0) }
    }

    pub fn pbkdf2(self, password: &[u8], salt: &[u8], rounds: u32, len: usize) -> Outcome<Vec<u8>> {
        // SAFETY: see the module above.
        derive(len, |key| unsafe {
            ffi::PKCS5_PBKDF2_HMAC(
                password.as_ptr().cast(),
                password.len(),
                salt.as_ptr(),
                salt.len(),
                rounds,
                self.0,
                len,
                key,
            )
        })
    }

    pub fn hkdf(self, secret: &[u8], salt: &[u8], info: &[u8], len: usize) -> Outcome<Vec<u8>> {
        // SAFETY: see the module above.
        derive(len, |key| unsafe {
            ffi::HKDF(
                key,
                len,
                self.0,
                secret.as_ptr(),
                secret.len(),
                salt.as_ptr(),
                salt.len(),
                info.as_ptr(),
                info.len(),
            )
        })
    }
}

/// The caller has checked that there is memory for it.
pub fn scrypt(password: &[u8], salt: &[u8], [cost, block_size, lanes]: [u64; 3], len: usize) -> Outcome<Vec<u8>> {
    // SAFETY: see the module above.
    derive(len, |key| unsafe {
        let (start, most_memory) = (password.as_ptr().cast(), usize::MAX);
        ffi::EVP_PBE_scrypt(
            start,
            password.len(),
            salt.as_ptr(),
            salt.len(),
            cost,
            block_size,
            lanes,
            most_memory,
            key,
            len,
        )
    })
}

fn derive(len: usize, fill: impl FnOnce(*mut u8) -> i32) -> Outcome<Vec<u8>> {
    let mut key = vec![0; len];
    check(fill(key.as_mut_ptr())).map(|()| key)
}

/// In a time that depends only on the length.
pub fn are_equal(one: &[u8], other: &[u8]) -> bool {
    // SAFETY: both have that length.
    one.len() == other.len()
        && unsafe { ffi::CRYPTO_memcmp(one.as_ptr().cast(), other.as_ptr().cast(), one.len()) } == 0
}

enum State {
    Plain(Owned<ffi::EVP_MD_CTX>),
    Keyed(Owned<ffi::HMAC_CTX>),
}

/// A running hash or HMAC. Once it has been made, its calls can fail only for lack of memory.
#[derive(rutile_vm::Trace)]
#[trace(skip)]
pub struct Hasher(State, Algorithm);

const HAS_MEMORY: &str = "there is memory for a hash";

impl Hasher {
    pub fn new(algorithm: Algorithm, key: Option<&[u8]>) -> Outcome<Self> {
        // SAFETY: see the module above. An empty slice's pointer is not null, which would mean the last key.
        unsafe {
            let Some(key) = key else {
                let state = Owned::new(ffi::EVP_MD_CTX_new())?;
                check(ffi::EVP_DigestInit_ex(state.get(), algorithm.0, ptr::null_mut()))?;
                return Ok(Self(State::Plain(state), algorithm));
            };
            let state = Owned::new(ffi::HMAC_CTX_new())?;
            check(ffi::HMAC_Init_ex(state.get(), key.as_ptr().cast(), key.len(), algorithm.0, ptr::null_mut()))?;
            Ok(Self(State::Keyed(state), algorithm))
        }
    }

    pub fn update(&mut self, bytes: &[u8]) {
        // SAFETY: see the module above.
        check(unsafe {
            match &self.0 {
                State::Plain(state) => ffi::EVP_DigestUpdate(state.get(), bytes.as_ptr().cast(), bytes.len()),
                State::Keyed(state) => ffi::HMAC_Update(state.get(), bytes.as_ptr(), bytes.len()),
            }
        })
        .expect(HAS_MEMORY);
    }

    /// Gives the sum, and starts again.
    pub fn finish(&mut self) -> Vec<u8> {
        // SAFETY: see the module above. A sum has the algorithm's length.
        let sum = derive(self.1.len(), |sum| unsafe {
            match &self.0 {
                State::Plain(state) => {
                    ffi::EVP_DigestFinal_ex(state.get(), sum, ptr::null_mut())
                        & ffi::EVP_DigestInit_ex(state.get(), self.1.0, ptr::null_mut())
                }
                State::Keyed(state) => {
                    ffi::HMAC_Final(state.get(), sum, &mut 0)
                        & ffi::HMAC_Init_ex(state.get(), ptr::null(), 0, ptr::null(), ptr::null_mut())
                }
            }
        });
        sum.expect(HAS_MEMORY)
    }

    fn copy(&self) -> Outcome<State> {
        // SAFETY: see the module above.
        unsafe {
            Ok(match &self.0 {
                State::Plain(state) => {
                    let copy = Owned::new(ffi::EVP_MD_CTX_new())?;
                    check(ffi::EVP_MD_CTX_copy_ex(copy.get(), state.get()))?;
                    State::Plain(copy)
                }
                State::Keyed(state) => {
                    let copy = Owned::new(ffi::HMAC_CTX_new())?;
                    check(ffi::HMAC_CTX_copy_ex(copy.get(), state.get()))?;
                    State::Keyed(copy)
                }
            })
        }
    }
}

impl Clone for Hasher {
    fn clone(&self) -> Self {
        Self(self.copy().expect(HAS_MEMORY), self.1)
    }
}
