//! The Mersenne Twister behind Random, drawn from in CRuby's way so that a seed gives the same numbers.

mod sampling;
mod state;

use crate::numeric::big_of;
use num_bigint::{BigInt, Sign};
use rand_mt::Mt;
use rutile_vm::prelude::*;

#[derive(Clone, Trace)]
#[trace(skip)]
struct Twister {
    state: Box<Mt>,
}

impl Payload for Twister {
    fn portable(&self) -> Option<Box<dyn Portable>> {
        Some(Box::new(self.clone()))
    }
}

pub fn define(boot: &mut Boot) {
    boot.primitive("twister_new", 1, |vm, call| {
        let state = Box::new(match &big_of(vm, call[0]).to_u32_digits().1[..] {
            [] => Mt::new(0),
            [word] => Mt::new(*word),
            // CRuby drops a leading 1, which its own seeds carry to keep their zeros.
            [words @ .., 1] | words => Mt::new_with_key(words.iter().copied()),
        });
        Ok(vm.new_data(ClassId::OBJECT, Twister { state }).into())
    });
    boot.primitive("twister_copy", 1, |vm, call| {
        let state = Box::new(state(vm, call[0])?.clone());
        Ok(vm.new_data(ClassId::OBJECT, Twister { state }).into())
    });
    boot.primitive("twister_float", 2, |vm, call| {
        let state = state(vm, call[0])?;
        let (high, low) = (u64::from(state.next_u32()), u64::from(state.next_u32()));
        let steps = if call[1].is_truthy() {
            ((u128::from(high << 32 | low) * (1 << 53 | 1)) >> 64) as u64
        } else {
            (high >> 5) << 26 | low >> 6
        };
        Ok(vm.float(steps as f64 / (1u64 << 53) as f64))
    });
    boot.primitive("twister_upto", 2, |vm, call| {
        if let Some(limit) = call[1].as_int() {
            let number = small_upto(state(vm, call[0])?, limit as u64);
            return Ok(vm.uint(number));
        }
        let limit = big_of(vm, call[1]).to_u32_digits().1;
        let mut words = limit.clone();
        fill_upto(state(vm, call[0])?, &limit, &mut words);
        Ok(vm.big(BigInt::new(Sign::Plus, words)))
    });
    boot.primitive("twister_bytes", 2, |vm, call| {
        let mut bytes = buffer(vm, call[1])?;
        state(vm, call[0])?.fill_bytes(&mut bytes);
        Ok(vm.string_from_vec(bytes, Encoding::BINARY).into())
    });
    boot.primitive("twister_shuffle", 2, |vm, call| {
        let array = vm.to_ary(call[1])?;
        let (mut values, state) = (array.to_vec(vm), state(vm, call[0])?);
        for last in (1..values.len()).rev() {
            values.swap(last, small_upto(state, last as u64) as usize);
        }
        array.assign(vm, &values).map(|()| call[1])
    });
    // `(twister, size, count)`: so many indices, each among one fewer than the last.
    boot.primitive("twister_draws", 3, |vm, call| {
        let (size, count, state) = (vm.to_int(call[1])?, vm.to_int(call[2])?, state(vm, call[0])?);
        let draw = |drawn: i64| Value::from(small_upto(state, (size - drawn - 1) as u64) as usize);
        let draws: Vec<_> = (0..count).map(draw).collect();
        Ok(vm.array(&draws).into())
    });
    boot.primitive("array_sample", 2, sampling::sample);
    boot.primitive("twister_state", 1, |vm, call| {
        let (words, left) = state::export(state(vm, call[0])?);
        Ok(vm.array(&[vm.big(BigInt::new(Sign::Plus, words)), left.into()]).into())
    });
    boot.primitive("twister_restore", 2, |vm, call| {
        let (words, left) = (big_of(vm, call[0]).to_u32_digits().1, vm.to_int(call[1])?);
        let state = Box::new(state::import(words, left).ok_or_else(|| vm.argument_error("wrong value"))?);
        Ok(vm.new_data(ClassId::OBJECT, Twister { state }).into())
    });
    boot.primitive("system_random_bytes", 1, |vm, call| {
        let mut bytes = buffer(vm, call[0])?;
        match rutile_vm::process::process().simulation() {
            Some(simulation) => simulation.fill_random(&mut bytes),
            None => getrandom::fill(&mut bytes).map_err(|_| vm.runtime_error("failed to get urandom"))?,
        }
        Ok(vm.string_from_vec(bytes, Encoding::BINARY).into())
    });
}

fn state(vm: &mut Vm, twister: Value) -> Result<&mut Mt> {
    let twister = twister.as_data::<Twister>().ok_or_else(|| vm.argument_error("uninitialized random: Random"))?;
    Ok(&mut twister.get_mut(vm).state)
}

fn buffer(vm: &mut Vm, length: Value) -> Result<Vec<u8>> {
    let length =
        vm.to_int(length)?.try_into().map_err(|_| vm.argument_error("negative string size (or size too big)"))?;
    vm.check_size(length)?;
    Ok(vec![0; length])
}

fn small_upto(state: &mut Mt, limit: u64) -> u64 {
    let (limit, mut words) = ([limit as u32, (limit >> 32) as u32], [0; 2]);
    let length = limit.iter().rposition(|&word| word != 0).map_or(0, |last| last + 1);
    fill_upto(state, &limit[..length], &mut words[..length]);
    u64::from(words[1]) << 32 | u64::from(words[0])
}

/// Draws a number up to `limit`, from its top word down, and starts again as soon as it is too big.
fn fill_upto(state: &mut Mt, limit: &[u32], words: &mut [u32]) {
    let (mut index, mut at_limit) = (limit.len(), true);
    while index > 0 {
        let mask = if index == limit.len() { u32::MAX >> limit[index - 1].leading_zeros() } else { u32::MAX };
        index -= 1;
        words[index] = state.next_u32() & mask;
        if at_limit && words[index] > limit[index] {
            index = limit.len();
        } else {
            at_limit &= words[index] == limit[index];
        }
    }
}
