//! The running state of each hash function.

use rutile_vm::prelude::*;
use sha2::Digest;

#[derive(Clone, Trace)]
#[trace(skip)]
enum Hasher {
    Md5(md5::Md5),
    Rmd160(ripemd::Ripemd160),
    Sha1(sha1::Sha1),
    Sha224(sha2::Sha224),
    Sha256(sha2::Sha256),
    Sha384(Box<sha2::Sha384>),
    Sha512(Box<sha2::Sha512>),
}

macro_rules! with_state {
    ($hasher:expr, $state:ident => $work:expr) => {
        match $hasher {
            Hasher::Md5($state) => $work,
            Hasher::Rmd160($state) => $work,
            Hasher::Sha1($state) => $work,
            Hasher::Sha224($state) => $work,
            Hasher::Sha256($state) => $work,
            Hasher::Sha384($state) => $work,
            Hasher::Sha512($state) => $work,
        }
    };
}

impl Payload for Hasher {
    fn portable(&self) -> Option<Box<dyn Portable>> {
        Some(Box::new(self.clone()))
    }
}

pub fn define(boot: &mut Boot) {
    boot.primitive("digest_start", 1, start);
    boot.primitive("digest_copy", 1, |vm, call| {
        Ok(vm.new_data(ClassId::OBJECT, hasher(vm, call[0])?.get(vm).clone()).into())
    });
    boot.primitive("digest_update", 2, |vm, call| {
        let (text, hasher) = (vm.to_str(call[1])?, hasher(vm, call[0])?);
        let mut updated = hasher.get(vm).clone();
        with_state!(&mut updated, state => state.update(text.bytes(vm)));
        *hasher.get_mut(vm) = updated;
        Ok(Value::NIL)
    });
    boot.primitive("digest_finish", 1, |vm, call| {
        let sum = with_state!(hasher(vm, call[0])?.get_mut(vm), state => state.finalize_reset().to_vec());
        Ok(vm.string_from_vec(sum, Encoding::BINARY).into())
    });
}

fn hasher(vm: &Vm, value: Value) -> Result<Data<Hasher>> {
    value.as_data().ok_or_else(|| vm.type_error("not a digest"))
}

fn start(vm: &mut Vm, call: &Call) -> Result {
    let hasher = match vm.to_str(call[0])?.bytes(vm) {
        b"MD5" => Hasher::Md5(Digest::new()),
        b"RMD160" => Hasher::Rmd160(Digest::new()),
        b"SHA1" => Hasher::Sha1(Digest::new()),
        b"SHA224" => Hasher::Sha224(Digest::new()),
        b"SHA256" => Hasher::Sha256(Digest::new()),
        b"SHA384" => Hasher::Sha384(Box::default()),
        b"SHA512" => Hasher::Sha512(Box::default()),
        _ => return Err(vm.argument_error("unknown digest algorithm")),
    };
    Ok(vm.new_data(ClassId::OBJECT, hasher).into())
}
