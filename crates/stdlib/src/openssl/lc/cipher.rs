//! Symmetric ciphers.

use super::hash::Algorithm;
use super::{Error, Outcome, Owned, check, ffi};
use std::ffi::c_int;
use std::ptr;

macro_rules! ciphers {
    ($($name:literal $cipher:ident,)*) => {
        const CIPHERS: &[(&str, unsafe extern "C" fn() -> *const ffi::EVP_CIPHER)] = &[$(($name, ffi::$cipher)),*];
    };
}

// AWS-LC's own lookup by name misses several of these.
ciphers! {
    "aes-128-cbc" EVP_aes_128_cbc, "aes-192-cbc" EVP_aes_192_cbc, "aes-256-cbc" EVP_aes_256_cbc,
    "aes-128-ccm" EVP_aes_128_ccm, "aes-192-ccm" EVP_aes_192_ccm, "aes-256-ccm" EVP_aes_256_ccm,
    "aes-128-cfb" EVP_aes_128_cfb, "aes-192-cfb" EVP_aes_192_cfb, "aes-256-cfb" EVP_aes_256_cfb,
    "aes-128-cfb8" EVP_aes_128_cfb8, "aes-192-cfb8" EVP_aes_192_cfb8, "aes-256-cfb8" EVP_aes_256_cfb8,
    "aes-128-ctr" EVP_aes_128_ctr, "aes-192-ctr" EVP_aes_192_ctr, "aes-256-ctr" EVP_aes_256_ctr,
    "aes-128-ecb" EVP_aes_128_ecb, "aes-192-ecb" EVP_aes_192_ecb, "aes-256-ecb" EVP_aes_256_ecb,
    "aes-128-gcm" EVP_aes_128_gcm, "aes-192-gcm" EVP_aes_192_gcm, "aes-256-gcm" EVP_aes_256_gcm,
    "aes-128-ofb" EVP_aes_128_ofb, "aes-192-ofb" EVP_aes_192_ofb, "aes-256-ofb" EVP_aes_256_ofb,
    "aes-256-xts" EVP_aes_256_xts, "chacha20" EVP_chacha20, "chacha20-poly1305" EVP_chacha20_poly1305,
    "des-ede" EVP_des_ede, "des-ede-cbc" EVP_des_ede_cbc, "des-ede3" EVP_des_ede3, "des-ede3-cbc" EVP_des_ede3_cbc,
}

/// The room that a call may need beyond the length of its input.
const SLACK: usize = 2 * ffi::EVP_MAX_BLOCK_LENGTH as usize;
const LONGEST_IV: usize = 128;
const LONGEST_TAG: usize = 16;
/// Lengths are ints in C.
const LONGEST_PIECE: usize = 1 << 30;

pub fn names() -> impl Iterator<Item = &'static str> {
    CIPHERS.iter().map(|(name, _)| *name)
}

pub(super) fn named(name: &[u8]) -> Outcome<*const ffi::EVP_CIPHER> {
    let found = CIPHERS.iter().find(|(known, _)| known.as_bytes().eq_ignore_ascii_case(name));
    let unknown = || Error(format!("unsupported cipher algorithm: {}", String::from_utf8_lossy(name)));
    // SAFETY: it gives a constant of the library.
    found.map(|(_, cipher)| unsafe { cipher() }).ok_or_else(unknown)
}

#[derive(rutile_vm::Trace)]
#[trace(skip)]
pub struct Cipher {
    state: Owned<ffi::EVP_CIPHER_CTX>,
    pub key_len: usize,
    pub iv_len: usize,
    pub block_len: usize,
    pub is_authenticated: bool,
    /// Without one, AWS-LC would call through a null pointer. A key is for one direction.
    has_key: bool,
    has_failed: bool,
    first_iv: [u8; LONGEST_IV],
}

impl Cipher {
    pub fn new(name: &[u8]) -> Outcome<Self> {
        let cipher = named(name)?;
        // SAFETY: see the module above.
        let mut made = unsafe {
            let state = Owned::new(ffi::EVP_CIPHER_CTX_new())?;
            check(ffi::EVP_CipherInit_ex(state.get(), cipher, ptr::null_mut(), ptr::null(), ptr::null(), 0))?;
            let [key_len, iv_len, block_len] = [
                ffi::EVP_CIPHER_key_length(cipher),
                ffi::EVP_CIPHER_iv_length(cipher),
                ffi::EVP_CIPHER_block_size(cipher),
            ]
            .map(|len| len as usize);
            let is_authenticated = ffi::EVP_CIPHER_flags(cipher) & ffi::EVP_CIPH_FLAG_AEAD_CIPHER as u32 != 0;
            Self {
                state,
                key_len,
                iv_len,
                block_len,
                is_authenticated,
                has_key: false,
                has_failed: false,
                first_iv: [0; LONGEST_IV],
            }
        };
        if made.require_ccm().is_ok() {
            // OpenSSL's defaults.
            made.set_iv_len(7)?;
            made.set_tag_len(12)?;
        }
        Ok(made)
    }

    fn restart(&mut self, key: *const u8, iv: *const u8, direction: c_int) -> Outcome {
        self.has_failed = false;
        // OpenSSL goes back to the iv here in this mode too, and AWS-LC would not.
        let is_ofb = self.mode() == ffi::EVP_CIPH_OFB_MODE;
        let iv = if iv.is_null() && is_ofb { self.first_iv.as_ptr() } else { iv };
        // SAFETY: the callers pass null, or bytes of the cipher's own lengths.
        check(unsafe { ffi::EVP_CipherInit_ex(self.state.get(), ptr::null(), ptr::null_mut(), key, iv, direction) })
    }

    pub fn turn(&mut self, encrypts: bool) -> Outcome {
        self.has_key = false;
        self.restart(ptr::null(), ptr::null(), encrypts.into())
    }

    pub fn reset(&mut self) -> Outcome {
        self.restart(ptr::null(), ptr::null(), -1)
    }

    pub fn set_key(&mut self, key: &[u8]) -> Outcome {
        if key.len() != self.key_len {
            return Err("invalid key length".into());
        }
        self.restart(key.as_ptr(), ptr::null(), -1).inspect(|()| self.has_key = true)
    }

    pub fn set_iv(&mut self, iv: &[u8]) -> Outcome {
        if iv.len() != self.iv_len {
            return Err("invalid iv length".into());
        }
        self.first_iv[..iv.len()].copy_from_slice(iv);
        self.restart(ptr::null(), iv.as_ptr(), -1)
    }

    /// Sets both as `openssl enc` does without PBKDF2, which is also how a traditional PEM file is encrypted.
    pub fn derive_key(&mut self, hash: Algorithm, password: &[u8], salt: Option<&[u8; 8]>, rounds: u32) -> Outcome {
        let (mut key, mut iv) = ([0; ffi::EVP_MAX_KEY_LENGTH as usize], [0; LONGEST_IV]);
        // SAFETY: see the module above. No cipher has a longer key or iv.
        check(unsafe {
            let (cipher, salt) =
                (ffi::EVP_CIPHER_CTX_cipher(self.state.get()), salt.map_or(ptr::null(), |it| it.as_ptr()));
            ffi::EVP_BytesToKey(
                cipher,
                hash.0,
                salt,
                password.as_ptr(),
                password.len(),
                rounds,
                key.as_mut_ptr(),
                iv.as_mut_ptr(),
            )
        })?;
        self.set_key(&key[..self.key_len])?;
        self.set_iv(&iv[..self.iv_len])
    }

    pub fn set_padding(&mut self, pads: bool) -> Outcome {
        // SAFETY: see the module above.
        check(unsafe { ffi::EVP_CIPHER_CTX_set_padding(self.state.get(), pads.into()) })
    }

    /// `bytes` is null, or has `len` of them.
    fn control(&mut self, command: c_int, len: usize, bytes: *mut u8) -> Outcome {
        if !self.is_authenticated {
            return Err("AEAD not supported by this cipher".into());
        }
        // SAFETY: see above.
        check(unsafe { ffi::EVP_CIPHER_CTX_ctrl(self.state.get(), command, len as c_int, bytes.cast()) })
    }

    pub fn set_iv_len(&mut self, len: usize) -> Outcome {
        if !(1..=LONGEST_IV).contains(&len) {
            return Err("invalid iv length".into());
        }
        if self.mode() == ffi::EVP_CIPH_GCM_MODE && len > self.iv_len {
            // A copy has room for only the iv that it was made with, and AWS-LC makes more only for a long one.
            self.control(ffi::EVP_CTRL_AEAD_SET_IVLEN, LONGEST_IV, ptr::null_mut())?;
        }
        self.control(ffi::EVP_CTRL_AEAD_SET_IVLEN, len, ptr::null_mut()).inspect(|()| self.iv_len = len)
    }

    /// Gives a tag of that length, or sets the one to expect.
    pub fn exchange_tag(&mut self, tag: &mut [u8], sets: bool) -> Outcome {
        if !(1..=LONGEST_TAG).contains(&tag.len()) {
            return Err("invalid tag length".into());
        }
        let command = if sets { ffi::EVP_CTRL_AEAD_SET_TAG } else { ffi::EVP_CTRL_AEAD_GET_TAG };
        self.control(command, tag.len(), tag.as_mut_ptr())
    }

    /// Only CCM takes a length with no tag. The other modes would copy from the null pointer.
    pub fn set_tag_len(&mut self, len: usize) -> Outcome {
        self.require_ccm()?;
        self.control(ffi::EVP_CTRL_AEAD_SET_TAG, len.min(LONGEST_TAG + 1), ptr::null_mut())
    }

    pub fn set_message_len(&mut self, len: c_int) -> Outcome {
        self.require_ccm()?;
        // SAFETY: with no input and no output, CCM takes only the length.
        self.advance(|state| unsafe { ffi::EVP_CipherUpdate(state, ptr::null_mut(), &mut 0, ptr::null(), len.max(0)) })
    }

    fn mode(&self) -> c_int {
        // SAFETY: see the module above.
        unsafe { ffi::EVP_CIPHER_CTX_mode(self.state.get()) as c_int }
    }

    fn require_ccm(&self) -> Outcome {
        if self.mode() == ffi::EVP_CIPH_CCM_MODE { Ok(()) } else { Err("only CCM takes this setting".into()) }
    }

    /// AWS-LC marks a context whose call has failed, and then will not copy it. So that mark is kept here instead.
    fn advance(&mut self, call: impl FnOnce(*mut ffi::EVP_CIPHER_CTX) -> c_int) -> Outcome {
        if !self.has_key || self.has_failed {
            return Err(if self.has_key { "an earlier operation failed" } else { "key not set" }.into());
        }
        let outcome = check(call(self.state.get()));
        // SAFETY: the context's fields are public.
        self.has_failed = unsafe { std::mem::take(&mut (*self.state.get()).poisoned) } != 0;
        outcome
    }

    pub fn authenticate(&mut self, data: &[u8]) -> Outcome {
        if !self.is_authenticated {
            return Err("AEAD not supported by this cipher".into());
        }
        data.chunks(LONGEST_PIECE).try_for_each(|piece| {
            // SAFETY: with no output, such a cipher takes the bytes as associated data.
            self.advance(|state| unsafe {
                ffi::EVP_CipherUpdate(state, ptr::null_mut(), &mut 0, piece.as_ptr(), piece.len() as c_int)
            })
        })
    }

    pub fn update(&mut self, input: &[u8]) -> Outcome<Vec<u8>> {
        let (mut output, mut len) = (vec![0; input.len() + SLACK], 0);
        // An empty message must reach CCM too, which makes its tag at this point.
        for piece in input.chunks(LONGEST_PIECE).chain(input.is_empty().then_some(input)) {
            let mut added = 0;
            // SAFETY: all the output is at most a block longer than all the input.
            self.advance(|state| unsafe {
                ffi::EVP_CipherUpdate(
                    state,
                    output[len..].as_mut_ptr(),
                    &mut added,
                    piece.as_ptr(),
                    piece.len() as c_int,
                )
            })?;
            len += added as usize;
        }
        output.truncate(len);
        Ok(output)
    }

    pub fn finish(&mut self) -> Outcome<Vec<u8>> {
        let (mut output, mut len) = ([0; SLACK], 0);
        // SAFETY: it writes at most a block.
        self.advance(|state| unsafe { ffi::EVP_CipherFinal_ex(state, output.as_mut_ptr(), &mut len) })?;
        // SAFETY: the context's fields are public. AWS-LC keeps the last block, which would start the next message.
        unsafe { ((*self.state.get()).buf_len, (*self.state.get()).final_used) = (0, 0) };
        Ok(output[..len as usize].to_vec())
    }
}

impl Clone for Cipher {
    fn clone(&self) -> Self {
        // SAFETY: see the module above.
        let state = unsafe {
            Owned::new(ffi::EVP_CIPHER_CTX_new())
                .and_then(|copy| check(ffi::EVP_CIPHER_CTX_copy(copy.get(), self.state.get())).map(|()| copy))
        };
        Self { state: state.expect("there is memory for a cipher"), ..*self }
    }
}
