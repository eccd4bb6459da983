//! Object identifiers, names, extensions, signed documents and PKCS #12 bundles, each as its DER.

use super::key::Key;
use super::{
    Outcome, Owned, c_text, check, encode, ffi, forget_errors, holds, members, or_null, parse, print, reading, stack,
    string, text,
};
use std::ffi::{c_int, c_ulong};
use std::ptr;

/// The dotted form of a name or a dotted identifier, then its short and long names if it has any.
pub fn identify(name: &[u8]) -> Outcome<[Option<String>; 3]> {
    // SAFETY: see the module above. The text is cut to the room, and ends in a NUL.
    unsafe {
        let (object, mut dotted) =
            (Owned::new(ffi::OBJ_txt2obj(c_text(name)?.as_ptr(), 0))?, vec![0; 256 + name.len()]);
        check(ffi::OBJ_obj2txt(dotted.as_mut_ptr(), dotted.len() as c_int, object.get(), 1))?;
        let number = Some(ffi::OBJ_obj2nid(object.get())).filter(|&number| number != ffi::NID_undef);
        Ok([
            text(dotted.as_ptr()),
            number.and_then(|it| text(ffi::OBJ_nid2sn(it))),
            number.and_then(|it| text(ffi::OBJ_nid2ln(it))),
        ])
    }
}

/// With no flags, it is in the form `/O=Example/CN=name`.
pub fn describe_name(der: &[u8], flags: c_ulong) -> Outcome<Vec<u8>> {
    let name = parse(ffi::d2i_X509_NAME, der)?;
    // SAFETY: see the module above.
    print(|out| unsafe { ffi::X509_NAME_print_ex(out, name.get(), 0, flags) } + 1)
}

/// The order ignores case, spacing and the types of strings.
pub fn compare_names(one: &[u8], other: &[u8]) -> Outcome<c_int> {
    let (one, other) = (parse(ffi::d2i_X509_NAME, one)?, parse(ffi::d2i_X509_NAME, other)?);
    // SAFETY: see the module above.
    Ok(unsafe { ffi::X509_NAME_cmp(one.get(), other.get()) }.signum())
}

/// What files in a folder of certificates are named by, now and before OpenSSL 1.0.
pub fn hash_name(der: &[u8]) -> Outcome<[u32; 2]> {
    let name = parse(ffi::d2i_X509_NAME, der)?;
    // SAFETY: see the module above.
    Ok(unsafe { [ffi::X509_NAME_hash(name.get()), ffi::X509_NAME_hash_old(name.get())] })
}

/// Fails for an extension that AWS-LC does not know.
pub fn describe_extension(der: &[u8]) -> Outcome<Vec<u8>> {
    let extension = parse(ffi::d2i_X509_EXTENSION, der)?;
    // SAFETY: see the module above.
    print(|out| unsafe { ffi::X509V3_EXT_print(out, extension.get(), 0, 0) })
}

/// What an extension's text may refer to.
pub struct Sources<'a> {
    pub issuer: Option<&'a [u8]>,
    pub subject: Option<&'a [u8]>,
    pub request: Option<&'a [u8]>,
    pub config: &'a [u8],
}

/// `value` is in the syntax of OpenSSL's configuration files.
pub fn make_extension(name: &[u8], value: &[u8], sources: &Sources) -> Outcome<Vec<u8>> {
    let [issuer, subject] =
        [sources.issuer, sources.subject].map(|der| der.map(|der| parse(ffi::d2i_X509, der)).transpose());
    let (issuer, subject, request) =
        (issuer?, subject?, sources.request.map(|der| parse(ffi::d2i_X509_REQ, der)).transpose()?);
    // SAFETY: see the module above. The context is plain data, and borrows what outlives it here.
    unsafe {
        let (config, mut context) = (Owned::new(ffi::NCONF_new(ptr::null_mut()))?, std::mem::zeroed());
        reading(sources.config, |stream| check(ffi::NCONF_load_bio(config.get(), stream, &mut 0)))?;
        ffi::X509V3_set_ctx(&mut context, or_null(&issuer), or_null(&subject), or_null(&request), ptr::null(), 0);
        ffi::X509V3_set_nconf(&mut context, config.get());
        let made =
            Owned::new(ffi::X509V3_EXT_nconf(config.get(), &context, c_text(name)?.as_ptr(), c_text(value)?.as_ptr()))?;
        encode(|out| ffi::i2d_X509_EXTENSION(made.get(), out))
    }
}

pub struct Document(Kind);

enum Kind {
    Certificate(Owned<ffi::X509>),
    Revocations(Owned<ffi::X509_CRL>),
    Request(Owned<ffi::X509_REQ>),
}

impl Document {
    /// `label` is that of its PEM form.
    pub fn read(label: &[u8], der: &[u8]) -> Outcome<Self> {
        Ok(Self(match label {
            b"X509 CRL" => Kind::Revocations(parse(ffi::d2i_X509_CRL, der)?),
            b"CERTIFICATE REQUEST" => Kind::Request(parse(ffi::d2i_X509_REQ, der)?),
            _ => Kind::Certificate(parse(ffi::d2i_X509, der)?),
        }))
    }

    pub fn describe(&self) -> Outcome<Vec<u8>> {
        // SAFETY: see the module above.
        print(|out| unsafe {
            match &self.0 {
                Kind::Certificate(it) => ffi::X509_print(out, it.get()),
                Kind::Revocations(it) => ffi::X509_CRL_print(out, it.get()),
                Kind::Request(it) => ffi::X509_REQ_print(out, it.get()),
            }
        })
    }

    pub fn is_signed_by(&self, key: &Key) -> bool {
        // SAFETY: see the module above.
        holds(unsafe {
            match &self.0 {
                Kind::Certificate(it) => ffi::X509_verify(it.get(), key.get()),
                Kind::Revocations(it) => ffi::X509_CRL_verify(it.get(), key.get()),
                Kind::Request(it) => ffi::X509_REQ_verify(it.get(), key.get()),
            }
        })
    }
}

pub fn public_key(certificate: &[u8]) -> Outcome<Vec<u8>> {
    let certificate = parse(ffi::d2i_X509, certificate)?;
    // SAFETY: see the module above.
    encode(|out| unsafe { ffi::i2d_X509_PUBKEY(ffi::X509_get_X509_PUBKEY(certificate.get()), out) })
}

/// What a certificate says that it is for.
#[derive(Default)]
pub struct Names {
    pub hosts: Vec<Vec<u8>>,
    pub addresses: Vec<Vec<u8>>,
    pub common: Vec<Vec<u8>>,
}

pub fn names(certificate: &[u8]) -> Outcome<Names> {
    let (certificate, mut names, mut found) = (parse(ffi::d2i_X509, certificate)?, Names::default(), 0);
    // SAFETY: see the module above. That extension is a list of general names, and those of these two kinds are strings.
    unsafe {
        let listed = ffi::X509_get_ext_d2i(certificate.get(), ffi::NID_subject_alt_name, &mut found, ptr::null_mut());
        // Anything but -1 means that it is there. One that cannot be read must not let the common name count.
        let listed: Option<Owned<ffi::GENERAL_NAMES>> = (found != -1).then(|| Owned::new(listed.cast())).transpose()?;
        for name in members(or_null(&listed).cast()) {
            let mut kind = 0;
            let value = ffi::GENERAL_NAME_get0_value(name, &mut kind).cast_const().cast();
            match kind {
                ffi::GEN_DNS => names.hosts.push(string(value)),
                ffi::GEN_IPADD => names.addresses.push(string(value)),
                _ => {}
            }
        }
        let (subject, mut at) = (ffi::X509_get_subject_name(certificate.get()), -1);
        while let next @ 0.. = ffi::X509_NAME_get_index_by_NID(subject, ffi::NID_commonName, at) {
            names.common.push(string(ffi::X509_NAME_ENTRY_get_data(ffi::X509_NAME_get_entry(subject, next))));
            at = next;
        }
    }
    Ok(names)
}

/// # Safety
/// `certificate` is live.
pub(super) unsafe fn der(certificate: *mut ffi::X509) -> Outcome<Vec<u8>> {
    // SAFETY: as the caller promises.
    encode(|out| unsafe { ffi::i2d_X509(certificate, out) })
}

pub(super) fn parse_all(ders: &[Vec<u8>]) -> Outcome<Vec<Owned<ffi::X509>>> {
    ders.iter().map(|der| parse(ffi::d2i_X509, der)).collect()
}

/// The contents of a PKCS #12 file.
pub struct Bundle {
    pub key: Option<Key>,
    pub certificate: Option<Vec<u8>>,
    pub authorities: Vec<Vec<u8>>,
}

impl Bundle {
    pub fn open(bytes: &[u8], password: &[u8]) -> Outcome<Self> {
        let (mut key, mut certificate, mut rest) = (ptr::null_mut(), ptr::null_mut(), ptr::null_mut());
        // SAFETY: see the module above. Each result is null or ours, and so is each certificate in the list.
        unsafe {
            let bundle = Owned::new(ffi::d2i_PKCS12(ptr::null_mut(), &mut bytes.as_ptr(), bytes.len()))?;
            check(ffi::PKCS12_parse(bundle.get(), c_text(password)?.as_ptr(), &mut key, &mut certificate, &mut rest))?;
            let (key, certificate, rest) =
                (Owned::new(key).ok(), Owned::new(certificate).ok(), Owned::new(rest.cast()).ok());
            let authorities: Vec<Owned<ffi::X509>> = members(or_null(&rest)).flat_map(|it| Owned::new(it)).collect();
            forget_errors();
            Ok(Self {
                key: key.map(|key| Key::new(key, true)),
                certificate: certificate.map(|it| der(it.get())).transpose()?,
                authorities: authorities.iter().map(|it| der(it.get())).collect::<Outcome<_>>()?,
            })
        }
    }

    /// `ciphers` and `rounds` are each for the key and for the rest. An empty name or 0 means the default.
    pub fn seal(
        &self,
        password: &[u8],
        name: Option<&[u8]>,
        ciphers: [&[u8]; 2],
        rounds: [c_int; 2],
    ) -> Outcome<Vec<u8>> {
        let (name, password, rest) = (name.map(c_text).transpose()?, c_text(password)?, parse_all(&self.authorities)?);
        let certificate = self.certificate.as_deref().map(|der| parse(ffi::d2i_X509, der)).transpose()?;
        // SAFETY: see the module above.
        unsafe {
            // The library's default for certificates is RC2, which OpenSSL 3 no longer reads.
            let number = |name: &[u8]| match name {
                [] => Ok(ffi::NID_pbe_WithSHA1And3_Key_TripleDES_CBC),
                _ => Some(ffi::OBJ_txt2nid(c_text(name)?.as_ptr()))
                    .filter(|&it| it > 0)
                    .ok_or(super::Error::from("unknown PBE algorithm")),
            };
            let bundle = Owned::new(ffi::PKCS12_create(
                password.as_ptr(),
                name.as_ref().map_or(ptr::null(), |name| name.as_ptr()),
                self.key.as_ref().map_or(ptr::null(), |key| key.get()),
                or_null(&certificate),
                stack(&rest)?.get().cast(),
                number(ciphers[0])?,
                number(ciphers[1])?,
                rounds[0],
                rounds[1],
                0,
            ))?;
            encode(|out| ffi::i2d_PKCS12(bundle.get(), out))
        }
    }
}
