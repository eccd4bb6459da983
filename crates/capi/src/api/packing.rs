//! Integers as arrays of words.

use super::prelude::*;
use num_bigint::{BigInt, BigUint, Sign};
use num_traits::{One, Signed};

const HIGH_WORD_FIRST: Int = 0x01;
const LOW_WORD_FIRST: Int = 0x02;
const HIGH_BYTE_FIRST: Int = 0x10;
const NATIVE_BYTES: Int = 0x40;
const TWOS_COMPLEMENT: Int = 0x80;
const NEGATIVE: Int = 0x200;

#[derive(Clone, Copy)]
struct Layout {
    words: usize,
    word_size: usize,
    flags: Int,
}

impl Layout {
    fn new(vm: &Vm, words: usize, word_size: usize, nails: usize, flags: Int) -> Result<Self> {
        if nails != 0 {
            return Err(vm.error(ClassId::NOT_IMPLEMENTED_ERROR, "integers cannot be packed with nail bits"));
        }
        if word_size == 0 || words.checked_mul(word_size).is_none() {
            return Err(vm.argument_error(format!("invalid wordsize: {word_size}")));
        }
        Ok(Self { words, word_size, flags })
    }

    fn len(self) -> usize {
        self.words * self.word_size
    }

    /// Where the byte of this significance lies.
    fn offset(self, significance: usize) -> usize {
        let (word, byte) = (significance / self.word_size, significance % self.word_size);
        let word = if self.flags & HIGH_WORD_FIRST != 0 { self.words - 1 - word } else { word };
        let is_reversed = self.flags & HIGH_BYTE_FIRST != 0 || (self.flags & NATIVE_BYTES != 0 && cfg!(target_endian = "big"));
        word * self.word_size + if is_reversed { self.word_size - 1 - byte } else { byte }
    }

    /// Gives the sign, doubled if the number does not fit.
    fn pack(self, number: &BigInt, buffer: Chars) -> Int {
        let wraps = self.flags & TWOS_COMPLEMENT != 0 && number.is_negative();
        let bytes = if wraps { number.to_signed_bytes_le() } else { number.magnitude().to_bytes_le() };
        for at in 0..self.len() {
            store(buffer.wrapping_add(self.offset(at)), bytes.get(at).copied().unwrap_or(if wraps { 0xff } else { 0 }));
        }
        let bits = if wraps { (number + 1u8).bits() } else { number.bits() };
        (number.sign() as Int - Sign::NoSign as Int) * if bits > 8 * self.len() as u64 { 2 } else { 1 }
    }

    fn unpack(self, buffer: Bytes) -> BigInt {
        let bytes: Vec<u8> = (0..self.len()).map(|at| load(buffer.wrapping_add(self.offset(at)))).collect();
        let magnitude = BigInt::from(BigUint::from_bytes_le(&bytes));
        match (self.flags & TWOS_COMPLEMENT != 0, self.flags & NEGATIVE != 0) {
            (true, true) => magnitude - (BigInt::one() << (8 * self.len())),
            (true, false) => BigInt::from_signed_bytes_le(&bytes),
            (false, true) => -magnitude,
            (false, false) => magnitude,
        }
    }
}

fn to_big(vm: &mut Vm, number: Value) -> Result<BigInt> {
    vm.to_integer(number).map(|integer| vm.to_big(integer).unwrap_or_default())
}

fn longs(count: Long) -> Layout {
    Layout { words: count.max(0) as usize, word_size: size_of::<Long>(), flags: LOW_WORD_FIRST | NATIVE_BYTES | TWOS_COMPLEMENT }
}

api! { |vm, frame|
    fn rb_integer_pack(
        number: Value, buffer: Pointer, words: Size, word_size: Size, nails: Size, flags: Int
    ) -> Int => {
        Ok(Layout::new(vm, words, word_size, nails, flags)?.pack(&to_big(vm, number)?, buffer.cast()))
    }
    fn rb_integer_unpack(
        buffer: Bytes as "const void *", words: Size, word_size: Size, nails: Size, flags: Int
    ) -> Value => {
        Ok(vm.big(Layout::new(vm, words, word_size, nails, flags)?.unpack(buffer)))
    }
    fn rb_big_pack(number: Value, buffer: Chars as "unsigned long *", count: Long) -> Void => {
        to_big(vm, number).map(|number| _ = longs(count).pack(&number, buffer))
    }
    fn rb_big_unpack(buffer: Bytes as "unsigned long *", count: Long) -> Value => {
        Ok(vm.big(longs(count).unpack(buffer)))
    }
    fn rb_absint_size(number: Value, spare_bits: IntSlot) -> Size => {
        let bits = to_big(vm, number)?.bits();
        store(spare_bits, (bits.next_multiple_of(8) - bits) as Int);
        Ok(bits.div_ceil(8) as usize)
    }
    fn rb_absint_numwords(number: Value, word_bits: Size, spare_bits: Slot as "size_t *") -> Size => {
        let bits = to_big(vm, number)?.bits();
        let rounded =
            bits.checked_next_multiple_of(word_bits as u64).inspect(|rounded| store(spare_bits, rounded - bits));
        Ok(rounded.map_or(usize::MAX, |rounded| rounded as usize / word_bits))
    }
    fn rb_absint_singlebit_p(number: Value) -> Bool => { Ok(to_big(vm, number)?.magnitude().count_ones() == 1) }
}
