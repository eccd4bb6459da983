//! The primitives of `OpenSSL::BN`, `PKey::DH` and `PKey::EC::Point`, on Integers.

use super::lc::number::{self, Curve, Field};
use super::{binary, lc, optional_bytes, settle};
use num_bigint::BigInt;
use rutile_core::system::{bytes, int, list};
use rutile_vm::prelude::*;

const BN_ERROR: &str = "OpenSSL::BNError";
const KEY_ERROR: &str = "OpenSSL::PKey::PKeyError";
const POINT_ERROR: &str = "OpenSSL::PKey::EC::Point::Error";

pub fn define(boot: &mut Boot) {
    boot.primitive("bn_power", 3, |vm, call| {
        let [base, exponent, modulus] = integers(vm, call);
        give(vm, BN_ERROR, number::power(&base, &exponent, &modulus))
    });
    boot.primitive("bn_inverse", 2, |vm, call| {
        let [value, modulus] = integers(vm, call);
        give(vm, BN_ERROR, number::inverse(&value, &modulus))
    });
    boot.primitive("bn_square_root", 2, |vm, call| {
        let [value, prime] = integers(vm, call);
        give(vm, BN_ERROR, number::square_root(&value, &prime))
    });
    // Work with primes can take minutes, so it runs in the pool.
    boot.primitive("bn_prime?", 1, |vm, call| {
        let [candidate] = integers(vm, call);
        vm.offload(move || number::is_prime(&candidate), |vm, answer| settle(vm, BN_ERROR, answer).map(Value::from))
    });
    // `(bits, is_safe, step_or_nil, remainder_or_nil)`
    boot.primitive("bn_generate_prime", 4, |vm, call| {
        let (bits, is_safe, step, remainder) =
            (int(call[0]) as i32, call[1].is_truthy(), vm.to_big(call[2]), vm.to_big(call[3]));
        let generate = move || number::generate_prime(bits, is_safe, step.as_ref(), remainder.as_ref());
        vm.offload(generate, |vm, prime| give(vm, BN_ERROR, prime))
    });
    define_fields(boot);
    define_curves(boot);
}

/// All but the first take the prime, the order or nil, and the generator first.
fn define_fields(boot: &mut Boot) {
    fn field(vm: &Vm, call: &Call) -> lc::Outcome<Field> {
        let [prime, _, generator] = integers(vm, call);
        Field::new(&prime, vm.to_big(call[1]).as_ref(), &generator)
    }
    boot.primitive("dh_generate_prime", 2, |vm, call| {
        let (bits, generator) = (int(call[0]) as i32, int(call[1]) as i32);
        vm.offload(move || Field::generate_prime(bits, generator), |vm, prime| give(vm, KEY_ERROR, prime))
    });
    boot.primitive("dh_sound?", 3, |vm, call| {
        let field = field(vm, call);
        vm.offload(move || field?.is_sound(), |_, answer| Ok(answer.unwrap_or(false).into()))
    });
    boot.primitive("dh_generate_key", 3, |vm, call| {
        let keys = field(vm, call).and_then(Field::generate_key);
        settle(vm, KEY_ERROR, keys).map(|keys| list(vm, keys.map(|key| vm.big(key))))
    });
    boot.primitive("dh_shared_secret", 5, |vm, call| {
        let [_, _, _, own, peer] = integers(vm, call);
        let secret = field(vm, call).and_then(|field| field.shared_secret(&own, &peer));
        settle(vm, KEY_ERROR, secret).map(|secret| binary(vm, &secret))
    });
}

/// All but the first take the curve's short name first.
fn define_curves(boot: &mut Boot) {
    fn on_curve(vm: &mut Vm, call: &Call, work: impl FnOnce(&Vm, Curve) -> lc::Outcome<Vec<u8>>) -> Result {
        let point = Curve::named(bytes(vm, call[0])).and_then(|curve| work(vm, curve));
        settle(vm, POINT_ERROR, point).map(|point| binary(vm, &point))
    }
    boot.primitive("ec_curves", 0, |vm, _| {
        Ok(list(vm, Curve::all().into_iter().map(|texts| list(vm, texts.map(|text| vm.string(&text).value())))))
    });
    // `[degree, order]`, or nil if there is no such curve.
    boot.primitive("ec_size", 1, |vm, call| {
        let size = Curve::named(bytes(vm, call[0])).ok().map(|curve| curve.size());
        Ok(size.map(|(degree, order)| list(vm, [degree.into(), vm.big(order)])).into())
    });
    boot.primitive("ec_point", 2, |vm, call| on_curve(vm, call, |vm, it| it.uncompressed(bytes(vm, call[1]))));
    boot.primitive("ec_add", 3, |vm, call| on_curve(vm, call, |vm, it| it.add(bytes(vm, call[1]), bytes(vm, call[2]))));
    boot.primitive("ec_multiply", 3, |vm, call| {
        on_curve(vm, call, |vm, it| it.multiply(optional_bytes(vm, call[1]), &vm.to_big(call[2]).unwrap_or_default()))
    });
}

fn integers<const N: usize>(vm: &Vm, call: &Call) -> [BigInt; N] {
    std::array::from_fn(|index| vm.to_big(call[index]).unwrap_or_default())
}

fn give(vm: &mut Vm, class: &str, outcome: lc::Outcome<BigInt>) -> Result {
    settle(vm, class, outcome).map(|number| vm.big(number))
}
