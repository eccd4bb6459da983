//! AES in its modes. Each call stands alone: `OpenSSL::Cipher` keeps the state, and has checked the sizes.

use super::{binary, failure};
use aes::cipher::consts::U12;
use aes::cipher::{
    Array as Bytes, BlockCipherDecrypt, BlockCipherEncrypt, BlockModeDecrypt, BlockModeEncrypt, KeyInit, KeyIvInit,
    StreamCipher, StreamCipherSeek,
};
use aes_gcm::{AeadInOut, AesGcm};
use rutile_core::system::{bytes, int};
use rutile_vm::prelude::*;

/// Runs `$work` with `$aes` as the type for a key of that length.
macro_rules! with_aes {
    ($key:expr, $aes:ident => $work:expr) => {
        with_aes!($key, $aes, $work, 16 aes::Aes128, 24 aes::Aes192, 32 aes::Aes256)
    };
    ($key:expr, $aes:ident, $work:expr, $($len:literal $known:ty),*) => {
        match $key.len() {
            $($len => {
                type $aes = $known;
                $work
            })*
            _ => None,
        }
    };
}

pub fn define(boot: &mut Boot) {
    boot.primitive("aes_ecb", 3, |vm, call| {
        run(vm, call, |_, key, text| ecb(key, text, call[2].is_truthy()).map(|()| text.to_vec()))
    });
    boot.primitive("aes_cbc", 4, |vm, call| {
        run(vm, call, |vm, key, text| cbc(key, text, call[2].is_truthy(), bytes(vm, call[3])).map(|()| text.to_vec()))
    });
    boot.primitive("aes_ctr", 4, |vm, call| {
        run(vm, call, |vm, key, text| ctr(key, text, bytes(vm, call[2]), int(call[3]) as u64).map(|()| text.to_vec()))
    });
    boot.primitive("aes_gcm_tag", 4, |vm, call| {
        run(vm, call, |vm, key, text| gcm_tag(key, text, bytes(vm, call[2]), bytes(vm, call[3])))
    });
}

/// The first two arguments are the key and the text, of which `work` gets a copy.
fn run(vm: &mut Vm, call: &Call, work: impl FnOnce(&Vm, &[u8], &mut [u8]) -> Option<Vec<u8>>) -> Result {
    match work(vm, bytes(vm, call[0]), &mut bytes(vm, call[1]).to_vec()) {
        Some(output) => Ok(binary(vm, &output)),
        None => Err(failure(vm, "OpenSSL::Cipher::CipherError", "cipher operation failed")),
    }
}

fn ecb(key: &[u8], text: &mut [u8], encrypts: bool) -> Option<()> {
    let (blocks, _) = Bytes::slice_as_chunks_mut(text);
    with_aes!(key, Aes => Aes::new_from_slice(key).ok().map(|aes| {
        if encrypts { aes.encrypt_blocks(blocks) } else { aes.decrypt_blocks(blocks) }
    }))
}

fn cbc(key: &[u8], text: &mut [u8], encrypts: bool, iv: &[u8]) -> Option<()> {
    let (blocks, _) = Bytes::slice_as_chunks_mut(text);
    with_aes!(key, Aes => if encrypts {
        cbc::Encryptor::<Aes>::new_from_slices(key, iv).ok().map(|mut mode| mode.encrypt_blocks(blocks))
    } else {
        cbc::Decryptor::<Aes>::new_from_slices(key, iv).ok().map(|mut mode| mode.decrypt_blocks(blocks))
    })
}

fn ctr(key: &[u8], text: &mut [u8], iv: &[u8], offset: u64) -> Option<()> {
    with_aes!(key, Aes => {
        let mut stream = ctr::Ctr128BE::<Aes>::new_from_slices(key, iv).ok()?;
        stream.try_seek(offset).and_then(|()| stream.try_apply_keystream(text)).ok()
    })
}

fn gcm_tag(key: &[u8], plain: &mut [u8], nonce: &[u8], associated: &[u8]) -> Option<Vec<u8>> {
    with_aes!(key, Aes => {
        let gcm = AesGcm::<Aes, U12>::new_from_slice(key).ok()?;
        gcm.encrypt_inout_detached(nonce.try_into().ok()?, associated, plain.into()).ok().map(|tag| tag.to_vec())
    })
}
