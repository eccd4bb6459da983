//! `String#crypt`, with the schemes of the C library's `crypt`. The salt chooses one.

use crypt3_rs::crypt::{bcrypt, md5, sha256, sha512, unix};
use rutile_vm::prelude::*;

pub fn define(boot: &mut Boot) {
    boot.class(ClassId::STRING).method("crypt", 1, crypt);
}

fn crypt(vm: &mut Vm, call: &Call) -> Result {
    let (password, salt) = (call.string(vm)?, vm.to_str(call[0])?);
    if let Some(wide) = [password, salt].into_iter().find(|text| !text.encoding().is_ascii_compatible()) {
        return Err(vm.argument_error(format!("ASCII incompatible encoding: {}", wide.encoding().name())));
    }
    if !matches!(salt.bytes(vm), [1..=255, 1..=255, ..]) {
        return Err(vm.argument_error("salt too short (need >=2 bytes)"));
    }
    if password.bytes(vm).contains(&0) {
        return Err(vm.argument_error("string contains null byte"));
    }
    let (password, salt) = (password.bytes(vm).to_vec(), salt.text(vm).into_owned());
    // A salt may ask for seconds of work.
    vm.offload(
        move || hash(&password, &salt),
        |vm, hash: Option<String>| match hash {
            Some(hash) => Ok(vm.new_string(hash.as_bytes(), Encoding::BINARY).into()),
            None => Err(vm.os_error(std::io::Error::from_raw_os_error(libc::EINVAL), "crypt")),
        },
    )
}

#[expect(deprecated, reason = "the old schemes are what stored hashes use")]
fn hash(password: &[u8], salt: &str) -> Option<String> {
    /// The C library's limit. Some schemes take time quadratic in the length.
    const LONGEST_PASSWORD: usize = 511;
    let hash = match salt.as_bytes() {
        _ if password.len() > LONGEST_PASSWORD || !salt.bytes().all(|byte| byte.is_ascii_graphic()) => return None,
        [b'$', b'1', b'$', ..] => md5::hash_with(salt, password),
        [b'$', b'2', ..] => bcrypt::hash_with(salt, password),
        [b'$', b'5', b'$', ..] => sha256::hash_with(salt, password),
        [b'$', b'6', b'$', ..] => sha512::hash_with(salt, password),
        _ => unix::hash_with(salt, password),
    };
    hash.ok().map(Into::into)
}
