//! `String#unpack`.

use super::template::{Count, Directive, Field, Template};
use super::{pointers, transfer};
use num_bigint::{BigInt, Sign};
use rutile_vm::prelude::*;

struct Unpacker<'a> {
    vm: &'a Vm,
    packed: Value,
    bytes: &'a [u8],
    position: usize,
    /// How many values are wanted, at most.
    limit: usize,
    /// Whether a number past the end gives nil.
    pads: bool,
    values: Vec<Value>,
}

pub fn unpack(vm: &mut Vm, call: &Call) -> Result {
    let values = run(vm, call, usize::MAX)?;
    let values = vm.array(&values).into();
    if call.block.is_some() {
        return vm.tail_call(Value::PRIMITIVE, sym!("string_yield_each"), &[Value::NIL, values], call.block);
    }
    Ok(values)
}

pub fn unpack_first(vm: &mut Vm, call: &Call) -> Result {
    Ok(run(vm, call, 1)?.first().copied().into())
}

fn run(vm: &mut Vm, call: &Call, limit: usize) -> Result<Vec<Value>> {
    let mut template = Template::new(vm, call[0], "unpack")?;
    let offset = call.keyword(0).map_or(Ok(0), |offset| vm.to_int(offset))?;
    let bytes = call.string(vm)?.bytes(vm);
    let position = usize::try_from(offset).map_err(|_| vm.argument_error("offset can't be negative"))?;
    if position > bytes.len() {
        return Err(vm.argument_error("offset outside of string"));
    }
    let pads = limit > 1 && call.block.is_none();
    let mut unpacker = Unpacker { vm, packed: call.this, bytes, position, limit, pads, values: Vec::new() };
    while unpacker.values.len() < limit
        && let Some(directive) = template.next_directive(vm)?
    {
        unpacker.directive(directive)?;
    }
    vm.check_size(size_of_val(&unpacker.values[..]))?;
    Ok(unpacker.values)
}

impl<'a> Unpacker<'a> {
    fn rest(&self) -> &'a [u8] {
        &self.bytes[self.position..]
    }

    fn take(&mut self, len: usize) -> &'a [u8] {
        let taken = &self.rest()[..len.min(self.rest().len())];
        self.position += taken.len();
        taken
    }

    fn push_string(&mut self, bytes: &[u8], encoding: Encoding) {
        self.values.push(self.vm.new_string(bytes, encoding).into());
    }

    fn seek(&mut self, letter: u8, position: Option<usize>) -> Result<()> {
        let position = position.filter(|&position| position <= self.bytes.len());
        self.position =
            position.ok_or_else(|| self.vm.argument_error(format!("{} outside of string", letter as char)))?;
        Ok(())
    }

    fn directive(&mut self, Directive { letter, field, count }: Directive) -> Result<()> {
        let left = self.rest().len();
        match (letter, field) {
            (_, Field::Integer { size, is_big_endian, .. } | Field::Float { size, is_big_endian }) => {
                let wanted = count.or(1, left / size).min(self.limit);
                let present = wanted.min(left / size);
                for bytes in self.take(present * size).chunks(size) {
                    self.values.push(number(self.vm, field, bytes, is_big_endian));
                }
                if self.pads {
                    // The next value would double the list.
                    let room = wanted.saturating_add(self.values.len()).saturating_mul(2);
                    self.vm.check_size(room.saturating_mul(size_of::<Value>()))?;
                    self.values.resize(self.values.len() + wanted - present, Value::NIL);
                }
            }
            (b'a' | b'A' | b'Z', _) => self.text(letter, count),
            (b'b' | b'B' | b'h' | b'H', _) => self.digits(letter, count),
            (b'm' | b'M' | b'u', _) => self.transfer_encoded(letter, count)?,
            (b'P', _) => self.pointers(1, |bytes| &bytes[..count.or(1, usize::MAX).min(bytes.len())])?,
            (b'p', _) => self.pointers(count.or(1, left), |bytes| bytes)?,
            (b'x', _) => self.seek(letter, self.position.checked_add(count.or(1, left)))?,
            (b'X', _) => self.seek(letter, self.position.checked_sub(count.or(1, left)))?,
            (b'@', _) => self.seek(letter, Some(count.or(0, left)))?,
            _ => {
                for _ in 0..count.or(1, left).min(self.limit) {
                    let value = if letter == b'U' { self.utf8()? } else { self.compressed() };
                    let Some(value) = value else { break };
                    self.values.push(value);
                }
            }
        }
        Ok(())
    }

    fn pointers(&mut self, count: usize, wanted_part: impl Fn(&[u8]) -> &[u8]) -> Result<()> {
        for address in self.rest().as_chunks().0.iter().take(count.min(self.limit)) {
            self.position += address.len();
            let pointee = pointers::follow(self.vm, self.packed, usize::from_ne_bytes(*address))?;
            let copy = pointee.map(|string| self.vm.new_string(wanted_part(string.bytes(self.vm)), string.encoding()));
            self.values.push(copy.into());
        }
        Ok(())
    }

    fn text(&mut self, letter: u8, count: Count) {
        let whole = if letter == b'Z' { memchr::memchr(0, self.rest()).map(|at| at + 1) } else { None };
        let bytes = self.take(count.or(1, whole.unwrap_or(usize::MAX)));
        let len = match letter {
            b'A' => bytes.iter().rposition(|&byte| byte != 0 && byte != b' ').map_or(0, |last| last + 1),
            b'Z' => memchr::memchr(0, bytes).unwrap_or(bytes.len()),
            _ => bytes.len(),
        };
        self.push_string(&bytes[..len], Encoding::BINARY);
    }

    fn digits(&mut self, letter: u8, count: Count) {
        let width = if matches!(letter, b'b' | b'B') { 1 } else { 4 };
        let wanted = count.or(1, usize::MAX);
        let bytes = self.take(wanted.div_ceil(8 / width));
        let digits = match letter {
            b'b' => spell(bytes, [0, 1, 2, 3, 4, 5, 6, 7]),
            b'B' => spell(bytes, [7, 6, 5, 4, 3, 2, 1, 0]),
            b'h' => spell(bytes, [0, 4]),
            _ => spell(bytes, [4, 0]),
        };
        self.push_string(&digits[..digits.len().min(wanted)], Encoding::US_ASCII);
    }

    fn transfer_encoded(&mut self, letter: u8, count: Count) -> Result<()> {
        let text = self.take(usize::MAX);
        let bytes = match (letter, count) {
            (b'm', Count::Exactly(0)) => {
                transfer::decode_strict_base64(text).ok_or_else(|| self.vm.argument_error("invalid base64"))?
            }
            (b'm', _) => transfer::decode_base64(text),
            (b'u', _) => transfer::decode_uu(text),
            _ => transfer::decode_quoted_printable(text),
        };
        self.push_string(&bytes, Encoding::BINARY);
        Ok(())
    }

    fn utf8(&mut self) -> Result<Option<Value>> {
        const SMALLEST: [u32; 7] = [0, 0, 0x80, 0x800, 0x1_0000, 0x20_0000, 0x400_0000];
        let &[first] = self.take(1) else { return Ok(None) };
        let len = first.leading_ones() as usize;
        let tail = self.take(len.saturating_sub(1));
        let code = tail.iter().fold(u32::from(first) & (0x7f >> len), |code, byte| code << 6 | u32::from(byte & 0x3f));
        let problem = match len {
            2..=6 if tail.len() + 1 < len => {
                format!("malformed UTF-8 character (expected {len} bytes, given {} bytes)", tail.len() + 1)
            }
            _ if len == 1 || len > 6 || tail.iter().any(|byte| byte.leading_ones() != 1) => {
                "malformed UTF-8 character".into()
            }
            _ if code < SMALLEST[len] => "redundant UTF-8 sequence".into(),
            _ => return Ok(Some(code.into())),
        };
        Err(self.vm.argument_error(problem))
    }

    fn compressed(&mut self) -> Option<Value> {
        let len = self.rest().iter().position(u8::is_ascii)? + 1;
        let digits: Vec<u8> = self.take(len).iter().map(|byte| byte & 0x7f).collect();
        Some(self.vm.big(BigInt::from_radix_be(Sign::Plus, &digits, 128)?))
    }
}

fn number(vm: &Vm, field: Field, bytes: &[u8], is_big_endian: bool) -> Value {
    let append = |bits: u64, byte: &u8| bits << 8 | u64::from(*byte);
    let bits = if is_big_endian { bytes.iter().fold(0, append) } else { bytes.iter().rev().fold(0, append) };
    match field {
        Field::Float { size: 4, .. } => vm.float(f32::from_bits(bits as u32).into()),
        Field::Float { .. } => vm.float(f64::from_bits(bits)),
        Field::Integer { size, is_signed: true, .. } => vm.int((bits << (64 - 8 * size)) as i64 >> (64 - 8 * size)),
        _ => vm.uint(bits),
    }
}

/// Each byte as `N` digits, which stand at these shifts.
#[inline(always)]
fn spell<const N: usize>(bytes: &[u8], shifts: [u8; N]) -> Vec<u8> {
    let digit = |value: u8| value + if value < 10 { b'0' } else { b'a' - 10 };
    let digits = bytes.iter().map(|byte| shifts.map(|shift| digit(byte >> shift & ((1 << (8 / N)) - 1))));
    digits.collect::<Vec<_>>().into_flattened()
}
