//! The primitives of `OpenSSL::Cipher`. Each but the first two takes the cipher first.

use super::lc::cipher::{self, Cipher};
use super::lc::hash::Algorithm;
use super::{lc, optional_bytes, payload, settle};
use rutile_core::system::{Reply, bytes, int, list};
use rutile_vm::prelude::*;

const ERROR: &str = "OpenSSL::Cipher::CipherError";

pub fn define(boot: &mut Boot) {
    boot.primitive("cipher_names", 0, |vm, _| Ok(list(vm, cipher::names().map(|name| vm.string(name).value()))));
    boot.primitive("cipher_new", 1, |vm, call| {
        let cipher = Cipher::new(bytes(vm, call[0]));
        settle(vm, ERROR, cipher).map(|cipher| vm.new_data(ClassId::INTERNAL, cipher).into())
    });
    boot.primitive("cipher_copy", 1, |vm, call| {
        Ok(vm.new_data(ClassId::INTERNAL, payload::<Cipher>(vm, call[0])?.get(vm).clone()).into())
    });
    boot.primitive("cipher_facts", 1, |vm, call| {
        let it = payload::<Cipher>(vm, call[0])?.get(vm);
        Ok(list::<Value>(vm, [it.key_len.into(), it.iv_len.into(), it.block_len.into(), it.is_authenticated.into()]))
    });
    boot.primitive("cipher_turn", 2, |vm, call| run(vm, call, |it, _| it.turn(call[1].is_truthy())));
    boot.primitive("cipher_reset", 1, |vm, call| run(vm, call, |it, _| it.reset()));
    boot.primitive("cipher_key", 2, |vm, call| run(vm, call, Cipher::set_key));
    boot.primitive("cipher_iv", 2, |vm, call| run(vm, call, Cipher::set_iv));
    boot.primitive("cipher_iv_len", 2, |vm, call| run(vm, call, |it, _| it.set_iv_len(int(call[1]) as usize)));
    boot.primitive("cipher_padding", 2, |vm, call| run(vm, call, |it, _| it.set_padding(call[1].is_truthy())));
    boot.primitive("cipher_tag_len", 2, |vm, call| run(vm, call, |it, _| it.set_tag_len(int(call[1]) as usize)));
    boot.primitive("cipher_message_len", 2, |vm, call| run(vm, call, |it, _| it.set_message_len(int(call[1]) as i32)));
    boot.primitive("cipher_authenticate", 2, |vm, call| run(vm, call, Cipher::authenticate));
    boot.primitive("cipher_update", 2, |vm, call| run(vm, call, Cipher::update));
    boot.primitive("cipher_finish", 1, |vm, call| run(vm, call, |it, _| it.finish()));
    // `(cipher, tag, sets)`: sets the tag to expect, or gives one as long as this one.
    boot.primitive("cipher_tag", 3, |vm, call| {
        run(vm, call, |it, tag| {
            let mut tag = tag.to_vec();
            it.exchange_tag(&mut tag, call[2].is_truthy()).map(|()| tag)
        })
    });
    // `(cipher, password, salt_or_nil, rounds, hash)`
    boot.primitive("cipher_derive_key", 5, |vm, call| {
        let salt = optional_bytes(vm, call[2])
            .map(<[u8; 8]>::try_from)
            .transpose()
            .map_err(|_| "salt must be an 8-octet string");
        let hash = Algorithm::named(bytes(vm, call[4]));
        run(vm, call, |it, password| it.derive_key(hash?, password, salt?.as_ref(), int(call[3]) as u32))
    });
}

/// `work` also gets the bytes of the second argument, if that is a String.
fn run<T: Reply>(vm: &mut Vm, call: &Call, work: impl FnOnce(&mut Cipher, &[u8]) -> lc::Outcome<T>) -> Result {
    let input = call.args().get(1).map(|&input| bytes(vm, input).to_vec()).unwrap_or_default();
    let outcome = work(payload::<Cipher>(vm, call[0])?.get_mut(vm), &input);
    settle(vm, ERROR, outcome).map(|result| result.into_value(vm))
}
