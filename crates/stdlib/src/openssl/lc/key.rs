//! Public and private keys.

use super::hash::Algorithm;
use super::{Error, Outcome, Owned, c_text, check, cipher, encode, ffi, holds, parse, print, reading, text};
use std::ffi::{c_char, c_int, c_void};
use std::ptr;
use std::sync::Arc;

/// It never changes, so heaps share it.
#[derive(Clone, rutile_vm::Trace)]
#[trace(skip)]
pub struct Key {
    key: Arc<Owned<ffi::EVP_PKEY>>,
    pub is_private: bool,
}

/// OpenSSL's names and values for the settings of an operation, such as `rsa_padding_mode` and `pss`.
pub type Options = [(Vec<u8>, Vec<u8>)];

#[derive(Clone, Copy)]
pub enum Operation {
    Sign,
    Recover,
    Encrypt,
    Decrypt,
}

type Context = Owned<ffi::EVP_PKEY_CTX>;
type Start = unsafe extern "C" fn(*mut ffi::EVP_PKEY_CTX) -> c_int;

fn apply(context: *mut ffi::EVP_PKEY_CTX, options: &Options) -> Outcome {
    options.iter().try_for_each(|(name, value)| {
        // SAFETY: see the module above.
        let code = unsafe {
            match (&name[..], &value[..]) {
                // AWS-LC has these lengths, but not all their spellings.
                (b"rsa_pss_saltlen", b"max" | b"auto" | b"-2") => ffi::EVP_PKEY_CTX_set_rsa_pss_saltlen(context, -2),
                (b"rsa_pss_saltlen", b"-1") => ffi::EVP_PKEY_CTX_set_rsa_pss_saltlen(context, -1),
                _ => ffi::EVP_PKEY_CTX_ctrl_str(context, c_text(name)?.as_ptr(), c_text(value)?.as_ptr()),
            }
        };
        let [name, value] = [name, value].map(|text| String::from_utf8_lossy(text));
        check(code).map_err(|reason| Error(format!("cannot set {name} to {value}: {reason}")))
    })
}

/// `write` is given first null, for the most that it may write, and then that much room.
fn sized(mut write: impl FnMut(*mut u8, &mut usize) -> c_int) -> Outcome<Vec<u8>> {
    let mut len = 0;
    check(write(ptr::null_mut(), &mut len))?;
    let mut bytes = vec![0; len];
    check(write(bytes.as_mut_ptr(), &mut len))?;
    bytes.truncate(len);
    Ok(bytes)
}

fn kind_number(kind: &[u8]) -> Outcome<c_int> {
    Ok(match &kind.to_ascii_uppercase()[..] {
        b"RSA" => ffi::EVP_PKEY_RSA,
        b"RSA-PSS" | b"RSASSA-PSS" => ffi::EVP_PKEY_RSA_PSS,
        b"EC" => ffi::EVP_PKEY_EC,
        b"DSA" => ffi::EVP_PKEY_DSA,
        b"ED25519" => ffi::EVP_PKEY_ED25519,
        b"X25519" => ffi::EVP_PKEY_X25519,
        _ => return Err(Error(format!("algorithm {} not found", String::from_utf8_lossy(kind)))),
    })
}

/// Without this callback, AWS-LC would take the password for a C string.
unsafe extern "C" fn give_password(room: *mut c_char, size: c_int, _: c_int, password: *mut c_void) -> c_int {
    // SAFETY: `read_encrypted` passes a pointer to its slice, and the room has `size` bytes.
    unsafe {
        let password = *password.cast::<&[u8]>();
        if password.len() > size as usize {
            return -1;
        }
        ptr::copy_nonoverlapping(password.as_ptr(), room.cast(), password.len());
        password.len() as c_int
    }
}

impl Key {
    pub(super) fn new(key: Owned<ffi::EVP_PKEY>, is_private: bool) -> Self {
        Self { key: Arc::new(key), is_private }
    }

    pub(super) fn get(&self) -> *mut ffi::EVP_PKEY {
        self.key.get()
    }

    fn private(&self) -> Outcome<*mut ffi::EVP_PKEY> {
        if self.is_private { Ok(self.get()) } else { Err("private key is needed".into()) }
    }

    /// Takes PKCS #8, or an algorithm's traditional form.
    pub fn read_private(der: &[u8]) -> Outcome<Self> {
        parse(ffi::d2i_AutoPrivateKey, der).map(|key| Self::new(key, true))
    }

    pub fn read_encrypted(der: &[u8], mut password: &[u8]) -> Outcome<Self> {
        // SAFETY: see the module above, and `give_password`.
        let key = reading(der, |stream| unsafe {
            Owned::new(ffi::d2i_PKCS8PrivateKey_bio(
                stream,
                ptr::null_mut(),
                Some(give_password),
                (&raw mut password).cast(),
            ))
        });
        key.map(|key| Self::new(key, true))
    }

    pub fn read_public(der: &[u8]) -> Outcome<Self> {
        parse(ffi::d2i_PUBKEY, der).map(|key| Self::new(key, false))
    }

    pub fn from_raw(kind: &[u8], bytes: &[u8], is_private: bool) -> Outcome<Self> {
        let make = if is_private { ffi::EVP_PKEY_new_raw_private_key } else { ffi::EVP_PKEY_new_raw_public_key };
        // SAFETY: see the module above.
        let key = unsafe { Owned::new(make(kind_number(kind)?, ptr::null_mut(), bytes.as_ptr(), bytes.len())) };
        key.map(|key| Self::new(key, is_private))
    }

    pub fn generate(kind: &[u8], options: &Options) -> Outcome<Self> {
        let kind = kind_number(kind)?;
        let run = |context: Context, start: Start, options, make: unsafe extern "C" fn(_, _) -> _| {
            let mut key = ptr::null_mut();
            // SAFETY: see the module above.
            unsafe {
                check(start(context.get()))?;
                apply(context.get(), options)?;
                check(make(context.get(), &raw mut key))?;
                Owned::new(key)
            }
        };
        // SAFETY: see the module above.
        let context = unsafe { Owned::new(ffi::EVP_PKEY_CTX_new_id(kind, ptr::null_mut())) }?;
        if kind != ffi::EVP_PKEY_DSA {
            return run(context, ffi::EVP_PKEY_keygen_init, options, ffi::EVP_PKEY_keygen)
                .map(|key| Self::new(key, true));
        }
        let parameters = Self::new(run(context, ffi::EVP_PKEY_paramgen_init, options, ffi::EVP_PKEY_paramgen)?, false);
        run(parameters.context()?, ffi::EVP_PKEY_keygen_init, &[], ffi::EVP_PKEY_keygen).map(|key| Self::new(key, true))
    }

    /// The short name of its algorithm, such as `rsaEncryption`.
    pub fn kind(&self) -> String {
        // SAFETY: see the module above.
        unsafe { text(ffi::OBJ_nid2sn(ffi::EVP_PKEY_id(self.get()))) }.unwrap_or_default()
    }

    pub fn public_der(&self) -> Outcome<Vec<u8>> {
        // SAFETY: see the module above.
        encode(|out| unsafe { ffi::i2d_PUBKEY(self.get(), out) })
    }

    pub fn traditional_der(&self) -> Outcome<Vec<u8>> {
        let key = self.private()?;
        // SAFETY: see the module above.
        encode(|out| unsafe { ffi::i2d_PrivateKey(key, out) })
    }

    /// PKCS #8, encrypted if there is the name of a cipher and a password.
    pub fn private_der(&self, protection: Option<(&[u8], &[u8])>) -> Outcome<Vec<u8>> {
        let (key, password) = (self.private()?, protection.map_or(&[][..], |(_, password)| password));
        let cipher = protection.map_or(Ok(ptr::null()), |(name, _)| cipher::named(name))?;
        let len = c_int::try_from(password.len()).map_err(|_| "password is too long")?;
        // SAFETY: see the module above.
        print(|out| unsafe {
            ffi::i2d_PKCS8PrivateKey_bio(out, key, cipher, password.as_ptr().cast(), len, None, ptr::null_mut())
        })
    }

    pub fn raw(&self, is_private: bool) -> Outcome<Vec<u8>> {
        let read = if is_private { ffi::EVP_PKEY_get_raw_private_key } else { ffi::EVP_PKEY_get_raw_public_key };
        // SAFETY: see `sized`.
        sized(|out, len| unsafe { read(self.get(), out, len) })
    }

    pub fn describe(&self) -> Outcome<Vec<u8>> {
        let write = if self.is_private { ffi::EVP_PKEY_print_private } else { ffi::EVP_PKEY_print_public };
        // SAFETY: see the module above.
        print(|out| unsafe { write(out, self.get(), 0, ptr::null_mut()) })
    }

    fn context(&self) -> Outcome<Context> {
        // SAFETY: see the module above.
        unsafe { Owned::new(ffi::EVP_PKEY_CTX_new(self.get(), ptr::null_mut())) }
    }

    fn begin(&self, start: Start, hash: Option<Algorithm>, options: &Options) -> Outcome<Context> {
        let context = self.context()?;
        // SAFETY: see the module above.
        unsafe {
            check(start(context.get()))?;
            hash.map_or(Ok(()), |hash| check(ffi::EVP_PKEY_CTX_set_signature_md(context.get(), hash.0)))?;
        }
        apply(context.get(), options).map(|()| context)
    }

    /// Works on the input as it is. `hash` names what a signature's input was made with.
    pub fn apply(
        &self,
        operation: Operation,
        hash: Option<Algorithm>,
        input: &[u8],
        options: &Options,
    ) -> Outcome<Vec<u8>> {
        let (start, run): (Start, unsafe extern "C" fn(_, _, _, _, _) -> _) = match operation {
            Operation::Sign => self.private().map(|_| (ffi::EVP_PKEY_sign_init as _, ffi::EVP_PKEY_sign as _))?,
            Operation::Decrypt => {
                self.private().map(|_| (ffi::EVP_PKEY_decrypt_init as _, ffi::EVP_PKEY_decrypt as _))?
            }
            Operation::Recover => (ffi::EVP_PKEY_verify_recover_init, ffi::EVP_PKEY_verify_recover),
            Operation::Encrypt => (ffi::EVP_PKEY_encrypt_init, ffi::EVP_PKEY_encrypt),
        };
        let context = self.begin(start, hash, options)?;
        // SAFETY: see `sized`.
        sized(|out, len| unsafe { run(context.get(), out, ptr::from_mut(len), input.as_ptr(), input.len()) })
    }

    pub fn verify_hash(
        &self,
        hash: Option<Algorithm>,
        sum: &[u8],
        signature: &[u8],
        options: &Options,
    ) -> Outcome<bool> {
        let context = self.begin(ffi::EVP_PKEY_verify_init, hash, options)?;
        // SAFETY: see the module above.
        Ok(holds(unsafe {
            ffi::EVP_PKEY_verify(context.get(), signature.as_ptr(), signature.len(), sum.as_ptr(), sum.len())
        }))
    }

    fn begin_message(
        &self,
        signs: bool,
        hash: Option<Algorithm>,
        options: &Options,
    ) -> Outcome<Owned<ffi::EVP_MD_CTX>> {
        let (start, key) = if signs {
            (ffi::EVP_DigestSignInit as unsafe extern "C" fn(_, _, _, _, _) -> _, self.private()?)
        } else {
            (ffi::EVP_DigestVerifyInit as _, self.get())
        };
        // SAFETY: see the module above. The inner context belongs to the outer one.
        unsafe {
            let (state, mut inner) = (Owned::new(ffi::EVP_MD_CTX_new())?, ptr::null_mut());
            check(start(state.get(), &raw mut inner, hash.map_or(ptr::null(), |hash| hash.0), ptr::null_mut(), key))?;
            apply(inner, options).map(|()| state)
        }
    }

    pub fn sign(&self, hash: Option<Algorithm>, message: &[u8], options: &Options) -> Outcome<Vec<u8>> {
        let state = self.begin_message(true, hash, options)?;
        // SAFETY: see `sized`.
        sized(|out, len| unsafe { ffi::EVP_DigestSign(state.get(), out, len, message.as_ptr(), message.len()) })
    }

    pub fn verify(
        &self,
        hash: Option<Algorithm>,
        message: &[u8],
        signature: &[u8],
        options: &Options,
    ) -> Outcome<bool> {
        let state = self.begin_message(false, hash, options)?;
        // SAFETY: see the module above.
        Ok(holds(unsafe {
            ffi::EVP_DigestVerify(state.get(), signature.as_ptr(), signature.len(), message.as_ptr(), message.len())
        }))
    }

    pub fn derive(&self, peer: &Self) -> Outcome<Vec<u8>> {
        self.private()?;
        let context = self.begin(ffi::EVP_PKEY_derive_init, None, &[])?;
        // SAFETY: see the module above, and `sized`.
        unsafe {
            check(ffi::EVP_PKEY_derive_set_peer(context.get(), peer.get()))?;
            sized(|out, len| ffi::EVP_PKEY_derive(context.get(), out, len))
        }
    }
}
