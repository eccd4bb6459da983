//! `Array#pack`.

use super::template::{Count, Directive, Field, Template};
use super::{pointers, transfer};
use num_traits::Signed;
use rutile_vm::prelude::*;

struct Packer {
    items: Array,
    used: usize,
    out: Vec<u8>,
    pointees: Vec<(Str, usize)>,
}

pub fn pack(vm: &mut Vm, call: &Call) -> Result {
    let mut template = Template::new(vm, call[0], "pack")?;
    let buffer = call.keyword(0).filter(|buffer| !buffer.is_nil()).map(|buffer| {
        buffer
            .as_string()
            .ok_or_else(|| vm.type_error(format!("buffer must be String, not {}", vm.class_name_of(buffer))))
    });
    let buffer = buffer.transpose()?;
    let mut packer = Packer { items: call.array(vm)?, used: 0, out: Vec::new(), pointees: Vec::new() };
    if let Some(buffer) = buffer {
        packer.out = buffer.modify(vm, std::mem::take)?;
    }
    let encoding = packer.run(vm, &mut template);
    let packed = match buffer {
        None => vm.string_from_vec(packer.out, encoding?),
        Some(buffer) => {
            buffer.set_bytes(vm, packer.out)?;
            if encoding? == Encoding::UTF_8 {
                buffer.set_encoding(vm, Encoding::UTF_8)?;
            }
            buffer
        }
    };
    if !packer.pointees.is_empty() {
        pointers::attach(vm, packed, &packer.pointees);
    }
    Ok(packed.into())
}

impl Packer {
    /// Gives the encoding of the result.
    fn run(&mut self, vm: &mut Vm, template: &mut Template) -> Result<Encoding> {
        let mut encoding = Encoding::US_ASCII;
        while let Some(directive) = template.next_directive(vm)? {
            if encoding == Encoding::US_ASCII && !b"mMu".contains(&directive.letter) {
                encoding = if directive.letter == b'U' { Encoding::UTF_8 } else { Encoding::BINARY };
            }
            self.directive(vm, directive)?;
        }
        Ok(encoding)
    }

    fn next_item(&mut self, vm: &Vm) -> Result {
        self.used += 1;
        self.items.get(vm, self.used - 1).ok_or_else(|| vm.argument_error("too few arguments"))
    }

    fn next_bytes(&mut self, vm: &mut Vm) -> Result<Str> {
        let item = self.next_item(vm)?;
        if item.is_nil() { Ok(vm.string("")) } else { vm.to_str(item) }
    }

    fn resize(&mut self, vm: &Vm, len: usize, filler: u8) -> Result<()> {
        vm.check_size(len)?;
        self.out.resize(len, filler);
        Ok(())
    }

    fn directive(&mut self, vm: &mut Vm, Directive { letter, field, count }: Directive) -> Result<()> {
        let start = self.out.len();
        match letter {
            b'a' | b'A' | b'Z' => {
                let bytes = self.next_bytes(vm)?.bytes(vm);
                let len = count.or(1, bytes.len() + usize::from(letter == b'Z'));
                self.out.extend_from_slice(&bytes[..len.min(bytes.len())]);
                self.resize(vm, start + len, if letter == b'A' { b' ' } else { 0 })?;
            }
            b'b' | b'B' | b'h' | b'H' => self.digits(vm, letter, count)?,
            b'm' | b'u' => {
                let item = self.next_item(vm)?;
                transfer::encode_sextets(&mut self.out, vm.to_str(item)?.bytes(vm), letter, count.or(1, 1));
            }
            b'M' => {
                let item = self.next_item(vm)?;
                transfer::encode_quoted_printable(&mut self.out, vm.to_s(item)?.bytes(vm), count.or(1, 1));
            }
            b'P' => self.pointer(vm, count.or(1, 0))?,
            b'p' => {
                (0..count.or(1, self.items.len().saturating_sub(self.used))).try_for_each(|_| self.pointer(vm, 0))?
            }
            b'x' => self.resize(vm, start + count.or(1, 0), 0)?,
            b'X' => self
                .out
                .truncate(start.checked_sub(count.or(1, 0)).ok_or_else(|| vm.argument_error("X outside of string"))?),
            b'@' => self.resize(vm, count.or(1, 0), 0)?,
            _ => {
                for _ in 0..count.or(1, self.items.len().saturating_sub(self.used)) {
                    let item = self.next_item(vm)?;
                    self.number(vm, letter, field, item)?;
                }
            }
        }
        Ok(())
    }

    fn pointer(&mut self, vm: &mut Vm, least: usize) -> Result<()> {
        let string = self.next_item(vm)?.present().map(|item| vm.to_str(item)).transpose()?;
        if let Some(len) = string.map(|string| string.len()).filter(|&len| len < least) {
            return Err(vm.argument_error(format!("too short buffer for P({len} for {least})")));
        }
        let pointee = string.map(|string| pointers::pin(vm, string));
        self.out.extend(pointee.map_or(0, |(_, address)| address).to_ne_bytes());
        self.pointees.extend(pointee);
        Ok(())
    }

    /// Bits or nibbles, one for each character of a string.
    fn digits(&mut self, vm: &mut Vm, letter: u8, count: Count) -> Result<()> {
        let digits = self.next_bytes(vm)?.bytes(vm);
        let (width, wanted) = (if matches!(letter, b'b' | b'B') { 1 } else { 4 }, count.or(1, digits.len()));
        let given = wanted.min(digits.len());
        for group in digits[..given].chunks(8 / width) {
            let placed = group.iter().enumerate().map(|(index, &digit)| {
                let value = if width == 4 && digit.is_ascii_alphabetic() { (digit & 15) + 9 } else { digit };
                let shift = if letter.is_ascii_lowercase() { index * width } else { 8 - width - index * width };
                (value & ((1 << width) - 1)) << shift
            });
            self.out.push(placed.sum());
        }
        let missing = if width == 1 { (wanted - given).div_ceil(2) } else { wanted.div_ceil(2) - given.div_ceil(2) };
        self.resize(vm, self.out.len() + missing, 0)
    }

    fn number(&mut self, vm: &mut Vm, letter: u8, field: Field, item: Value) -> Result<()> {
        let (bits, size, is_big_endian) = match field {
            Field::Integer { size, is_big_endian, .. } => (low_bits(vm, item)?, size, is_big_endian),
            Field::Float { size, is_big_endian } => {
                if !vm.classes.is_a(item, ClassId::NUMERIC) {
                    return Err(vm.type_error(format!("can't convert {} into Float", vm.describe(item))));
                }
                let number = vm.to_float(item)?;
                (if size == 4 { u64::from((number as f32).to_bits()) } else { number.to_bits() }, size, is_big_endian)
            }
            Field::Other if letter == b'U' => return self.utf8(vm, item),
            Field::Other => return self.compressed(vm, item),
        };
        if is_big_endian {
            self.out.extend_from_slice(&bits.to_be_bytes()[8 - size..]);
        } else {
            self.out.extend_from_slice(&bits.to_le_bytes()[..size]);
        }
        Ok(())
    }

    /// UTF-8 as first defined, with up to 31 bits.
    fn utf8(&mut self, vm: &mut Vm, item: Value) -> Result<()> {
        let integer = vm.to_integer(item)?;
        let code = vm.to_int(integer)?;
        let len = match code {
            0..0x80 => 1,
            0x80..0x8000_0000 => code.ilog2().div_ceil(5),
            _ => return Err(vm.range_error("pack(U): value out of range")),
        };
        self.out.push(if len == 1 { code as u8 } else { (0xff00 >> len | code >> (6 * (len - 1))) as u8 });
        self.out.extend((0..len - 1).rev().map(|place| 0x80 | (code >> (6 * place)) as u8 & 0x3f));
        Ok(())
    }

    fn compressed(&mut self, vm: &mut Vm, item: Value) -> Result<()> {
        let integer = vm.to_integer(item)?;
        let number = vm.to_big(integer).filter(|number| !number.is_negative());
        let digits = number.ok_or_else(|| vm.argument_error("can't compress negative numbers"))?.to_radix_be(128).1;
        self.out.extend(
            digits.iter().enumerate().map(|(index, digit)| digit | if index + 1 < digits.len() { 0x80 } else { 0 }),
        );
        Ok(())
    }
}

fn low_bits(vm: &mut Vm, item: Value) -> Result<u64> {
    let integer = vm.to_integer(item)?;
    let Some(big) = vm.as_big(integer) else { return Ok(integer.as_int().unwrap_or_default() as u64) };
    let magnitude = big.iter_u64_digits().next().unwrap_or_default();
    Ok(if big.is_negative() { magnitude.wrapping_neg() } else { magnitude })
}
