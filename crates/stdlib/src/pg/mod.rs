//! PostgreSQL's protocol, on a database link.

mod cancel;
mod replies;
mod requests;

use crate::database::{broken, with_link};
use crate::native::{binary, payload};
use postgres_protocol::authentication::md5_hash;
use postgres_protocol::authentication::sasl::{ChannelBinding, ScramSha256};
use postgres_protocol::password;
use rutile_core::system::{bytes, list};
use rutile_vm::prelude::*;

#[derive(Trace)]
#[trace(skip)]
struct Scram(Box<ScramSha256>);

impl Payload for Scram {}

/// `postgres_protocol` draws nonces and salts from this generator, whose state a forked child shares with its parent.
fn reseed(vm: &mut Vm) -> Result<()> {
    rand::rng().reseed().map_err(|error| broken(vm, std::io::Error::other(error.to_string())))
}

pub fn define(boot: &mut Boot) {
    boot.primitive("pg_queue", 2.., requests::queue);
    boot.primitive("pg_columns", 1, replies::columns);
    boot.primitive("pg_receive", 2, replies::receive);
    // `(link, has_pending)`. A pipeline may have no Sync to wait for, so its canceller must end the stream.
    boot.primitive("pg_pipeline_pending", 2, |vm, call| {
        with_link(vm, call[0], |link| {
            (link.is_busy, link.is_uploading) = (call[1].is_truthy(), call[1].is_truthy());
            Ok(Value::NIL)
        })
    });
    boot.primitive("pg_tls_answer", 1, |vm, call| {
        with_link(vm, call[0], |link| cancel::take_tls_answer(link.wire()?)).map(Value::from)
    });
    boot.primitive("pg_md5_password", 3, |vm, call| {
        let salt = bytes(vm, call[2]).try_into().unwrap_or_default();
        Ok(vm.string(&md5_hash(bytes(vm, call[0]), bytes(vm, call[1]), salt)).into())
    });
    boot.primitive("pg_md5_secret", 2, |vm, call| {
        let user = String::from_utf8_lossy(bytes(vm, call[1]));
        Ok(vm.string(&password::md5(bytes(vm, call[0]), &user)).into())
    });
    boot.primitive("pg_scram_secret", 1, |vm, call| {
        reseed(vm)?;
        Ok(vm.string(&password::scram_sha_256(bytes(vm, call[0]))).into())
    });
    // `(password, certificate_hash_or_nil, could_bind)`: the state and its first message.
    boot.primitive("pg_scram_start", 3, |vm, call| {
        reseed(vm)?;
        let binding = match call[1].as_string() {
            Some(hash) => ChannelBinding::tls_server_end_point(hash.bytes(vm).to_vec()),
            None if call[2].is_truthy() => ChannelBinding::unrequested(),
            None => ChannelBinding::unsupported(),
        };
        let scram = Box::new(ScramSha256::new(bytes(vm, call[0]), binding));
        let first = binary(vm, scram.message());
        Ok(list(vm, [vm.new_data(ClassId::INTERNAL, Scram(scram)).value(), first]))
    });
    boot.primitive("pg_scram_continue", 2, |vm, call| {
        let challenge = bytes(vm, call[1]).to_vec();
        let Scram(scram) = payload(vm, call[0])?.get_mut(vm);
        let answer = scram.update(&challenge).map(|()| scram.message().to_vec()).map_err(|error| broken(vm, error))?;
        Ok(binary(vm, &answer))
    });
    boot.primitive("pg_scram_finish", 2, |vm, call| {
        let proof = bytes(vm, call[1]).to_vec();
        let Scram(scram) = payload(vm, call[0])?.get_mut(vm);
        scram.finish(&proof).map(|()| Value::TRUE).map_err(|error| broken(vm, error))
    });
}
