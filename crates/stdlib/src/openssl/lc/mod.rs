//! Safe wrappers of AWS-LC's libcrypto, the library that rustls also takes its primitives from.
//!
//! They take and give bytes, mostly DER, and know nothing of Ruby. Unless a comment says more, the `unsafe` in these
//! files passes only live objects that the function owns or borrows, C strings, and slices with their own lengths.
#![allow(unsafe_code)]

pub mod certificate;
pub mod cipher;
pub mod hash;
pub mod key;
pub mod number;
pub mod path;
pub mod rules;

use aws_lc_sys as ffi;
use std::ffi::{CStr, CString, c_char, c_int, c_long};
use std::ptr::{self, NonNull};

/// Why a call failed, in words.
#[derive(Debug)]
pub struct Error(pub String);

pub type Outcome<T = ()> = Result<T, Error>;

impl std::fmt::Display for Error {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl From<&str> for Error {
    fn from(reason: &str) -> Self {
        Self(reason.to_owned())
    }
}

/// Takes the first reason in this OS thread's queue, which is the most specific, and empties that.
fn last_error() -> Error {
    // SAFETY: the reason is null or a constant.
    let reason = unsafe {
        Some(ffi::ERR_get_error()).filter(|&code| code != 0).and_then(|code| text(ffi::ERR_reason_error_string(code)))
    };
    forget_errors();
    Error(reason.map_or("operation failed".into(), |reason| reason.to_lowercase().replace('_', " ")))
}

fn forget_errors() {
    // SAFETY: it takes nothing.
    unsafe { ffi::ERR_clear_error() }
}

fn check(code: c_int) -> Outcome {
    if code > 0 { Ok(()) } else { Err(last_error()) }
}

/// For a call whose failure is an answer.
fn holds(code: c_int) -> bool {
    forget_errors();
    code == 1
}

/// # Safety
/// `start` is null or a C string.
unsafe fn text(start: *const c_char) -> Option<String> {
    // SAFETY: as the caller promises.
    (!start.is_null()).then(|| unsafe { CStr::from_ptr(start) }.to_string_lossy().into_owned())
}

/// # Safety
/// `start` has `len` bytes, or `len` is 0.
unsafe fn copy(start: *const u8, len: usize) -> Vec<u8> {
    // SAFETY: as the caller promises.
    if len == 0 { Vec::new() } else { unsafe { std::slice::from_raw_parts(start, len) }.to_vec() }
}

/// # Safety
/// `string` is live.
unsafe fn string(string: *const ffi::ASN1_STRING) -> Vec<u8> {
    // SAFETY: as the caller promises.
    unsafe { copy(ffi::ASN1_STRING_get0_data(string), ffi::ASN1_STRING_length(string) as usize) }
}

fn c_text(bytes: &[u8]) -> Outcome<CString> {
    CString::new(bytes).map_err(|_| "string contains null byte".into())
}

pub fn version() -> String {
    // SAFETY: it is a constant.
    unsafe { text(ffi::OpenSSL_version(ffi::OPENSSL_VERSION)) }.unwrap_or_default()
}

pub trait Free {
    /// # Safety
    /// The caller owns one reference to the object, and gives it up.
    unsafe fn free(object: *mut Self);
}

macro_rules! frees {
    ($($type:ident $free:ident,)*) => {$(
        impl Free for ffi::$type {
            unsafe fn free(object: *mut Self) {
                // SAFETY: as the caller promises.
                unsafe { ffi::$free(object) };
            }
        }
    )*};
}

frees! {
    ASN1_OBJECT ASN1_OBJECT_free, BIGNUM BN_clear_free, BIO BIO_free, BN_CTX BN_CTX_free, CONF NCONF_free, CRL_DIST_POINTS CRL_DIST_POINTS_free,
    DH DH_free,
    EC_GROUP EC_GROUP_free, EC_POINT EC_POINT_free, EVP_CIPHER_CTX EVP_CIPHER_CTX_free, EVP_MD_CTX EVP_MD_CTX_free,
    EVP_PKEY EVP_PKEY_free, EVP_PKEY_CTX EVP_PKEY_CTX_free, GENERAL_NAMES GENERAL_NAMES_free, HMAC_CTX HMAC_CTX_free,
    OPENSSL_STACK OPENSSL_sk_free, PKCS12 PKCS12_free, RSA_PSS_PARAMS RSA_PSS_PARAMS_free,
    X509 X509_free, X509_CRL X509_CRL_free,
    X509_EXTENSION X509_EXTENSION_free, X509_NAME X509_NAME_free, X509_REQ X509_REQ_free, X509_STORE X509_STORE_free,
    X509_STORE_CTX X509_STORE_CTX_free,
}

struct Owned<T: Free>(NonNull<T>);

// SAFETY: AWS-LC's objects belong to no OS thread, and several may read one at once. Each wrapper takes `&mut` to change one.
unsafe impl<T: Free> Send for Owned<T> {}
// SAFETY: as above.
unsafe impl<T: Free> Sync for Owned<T> {}

impl<T: Free> Owned<T> {
    /// # Safety
    /// `object` is null, or a reference that the caller owns.
    unsafe fn new(object: *mut T) -> Outcome<Self> {
        NonNull::new(object).map(Self).ok_or_else(last_error)
    }

    fn get(&self) -> *mut T {
        self.0.as_ptr()
    }

    /// For a call that has taken the reference over.
    fn release(self) -> *mut T {
        std::mem::ManuallyDrop::new(self).get()
    }
}

impl<T: Free> Drop for Owned<T> {
    fn drop(&mut self) {
        // SAFETY: this is its one owner.
        unsafe { T::free(self.get()) }
    }
}

fn or_null<T: Free>(object: &Option<Owned<T>>) -> *mut T {
    object.as_ref().map_or(ptr::null_mut(), Owned::get)
}

type Parser<T> = unsafe extern "C" fn(*mut *mut T, *mut *const u8, c_long) -> *mut T;

fn parse<T: Free>(parser: Parser<T>, der: &[u8]) -> Outcome<Owned<T>> {
    // SAFETY: a `d2i` function reads no more than it is told, and gives a new object.
    unsafe { Owned::new(parser(ptr::null_mut(), &mut der.as_ptr(), der.len() as c_long)) }
}

/// `write` calls an `i2d` function, which allocates its result when the pointer that it is given is null.
fn encode(write: impl FnOnce(*mut *mut u8) -> c_int) -> Outcome<Vec<u8>> {
    let mut start = ptr::null_mut();
    let len = write(&mut start);
    check(len)?;
    // SAFETY: it has given that many bytes, which are ours to free.
    unsafe {
        let der = copy(start, len as usize);
        ffi::OPENSSL_free(start.cast());
        Ok(der)
    }
}

/// What `write` writes to the stream.
fn print(write: impl FnOnce(*mut ffi::BIO) -> c_int) -> Outcome<Vec<u8>> {
    // SAFETY: the contents last as long as the stream.
    unsafe {
        let (stream, mut start, mut len) = (Owned::new(ffi::BIO_new(ffi::BIO_s_mem()))?, ptr::null(), 0);
        check(write(stream.get()))?;
        check(ffi::BIO_mem_contents(stream.get(), &mut start, &mut len))?;
        Ok(copy(start, len))
    }
}

/// Gives `read` a stream of the bytes.
fn reading<T>(bytes: &[u8], read: impl FnOnce(*mut ffi::BIO) -> Outcome<T>) -> Outcome<T> {
    // SAFETY: the stream does not outlive the bytes.
    read(unsafe { Owned::new(ffi::BIO_new_mem_buf(bytes.as_ptr().cast(), bytes.len() as isize)) }?.get())
}

/// A list that borrows its objects.
fn stack<T: Free>(objects: &[Owned<T>]) -> Outcome<Owned<ffi::OPENSSL_STACK>> {
    // SAFETY: freeing the list leaves its objects alone.
    unsafe {
        let stack = Owned::new(ffi::OPENSSL_sk_new_null())?;
        for object in objects {
            check((ffi::OPENSSL_sk_push(stack.get(), object.get().cast()) > 0).into())?;
        }
        Ok(stack)
    }
}

/// # Safety
/// `stack` is null, or a list of `T` that stays unchanged while the result is in use.
unsafe fn members<T>(stack: *const ffi::OPENSSL_STACK) -> impl Iterator<Item = *mut T> {
    // SAFETY: as the caller promises.
    unsafe { (0..ffi::OPENSSL_sk_num(stack)).map(move |index| ffi::OPENSSL_sk_value(stack, index).cast()) }
}
