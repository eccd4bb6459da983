//! The directives of a template.

use crate::encoding::check_ascii_compatible;
use rutile_vm::prelude::*;

#[derive(Clone, Copy)]
pub enum Field {
    Integer {
        size: usize,
        is_signed: bool,
        is_big_endian: bool,
    },
    Float {
        size: usize,
        is_big_endian: bool,
    },
    /// Known by its letter alone.
    Other,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Count {
    Absent,
    Star,
    Exactly(usize),
}

impl Count {
    pub fn or(self, absent: usize, star: usize) -> usize {
        match self {
            Self::Absent => absent,
            Self::Star => star,
            Self::Exactly(count) => count,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Directive {
    pub letter: u8,
    pub field: Field,
    pub count: Count,
}

pub struct Template {
    source: Str,
    bytes: Vec<u8>,
    position: usize,
    verb: &'static str,
}

impl Template {
    pub fn new(vm: &mut Vm, template: Value, verb: &'static str) -> Result<Self> {
        let source = vm.to_str(template)?;
        check_ascii_compatible(vm, source.encoding())?;
        Ok(Self { source, bytes: source.bytes(vm).to_vec(), position: 0, verb })
    }

    fn take_while(&mut self, accepts: impl Fn(u8) -> bool) -> &[u8] {
        let start = self.position;
        self.position += self.bytes[start..].iter().take_while(|&&byte| accepts(byte)).count();
        &self.bytes[start..self.position]
    }

    pub fn next_directive(&mut self, vm: &Vm) -> Result<Option<Directive>> {
        if self.source.len() != self.bytes.len() {
            return Err(vm.runtime_error("format string modified"));
        }
        let letter = loop {
            self.take_while(crate::text::is_space);
            match self.bytes.get(self.position) {
                None => return Ok(None),
                Some(b'#') => self.take_while(|byte| byte != b'\n'),
                Some(&letter) => break letter,
            };
        };
        self.position += 1;
        let (mut is_native, mut order) = (false, None);
        for &modifier in self.take_while(|byte| b"_!<>".contains(&byte)) {
            if !b"sSiIlLqQjJ".contains(&letter) {
                return Err(vm.argument_error(format!("'{}' allowed only after types sSiIlLqQjJ", modifier as char)));
            }
            is_native |= matches!(modifier, b'_' | b'!');
            if matches!(modifier, b'<' | b'>') && order.replace(modifier == b'>').is_some() {
                return Err(vm.range_error("Can't use both '<' and '>'"));
            }
        }
        let field = field_of(letter, is_native, order).ok_or_else(|| self.unknown(vm, letter))?;
        Ok(Some(Directive { letter, field, count: self.count(vm)? }))
    }

    fn count(&mut self, vm: &Vm) -> Result<Count> {
        if self.bytes.get(self.position) == Some(&b'*') {
            self.position += 1;
            return Ok(Count::Star);
        }
        let digits = self.take_while(|byte| byte.is_ascii_digit());
        if digits.is_empty() {
            return Ok(Count::Absent);
        }
        let count =
            String::from_utf8_lossy(digits).parse::<i64>().map_err(|_| vm.range_error("pack length too big"))?;
        Ok(Count::Exactly(count as usize))
    }

    fn unknown(&self, vm: &Vm, letter: u8) -> Unwind {
        let show = |&byte: &u8| {
            if (b' '..=b'~').contains(&byte) { char::from(byte).to_string() } else { format!("\\x{byte:02X}") }
        };
        let template: String = self.bytes.iter().map(show).collect();
        vm.argument_error(format!("unknown {} directive '{}' in '{template}'", self.verb, show(&letter)))
    }
}

fn field_of(letter: u8, is_native: bool, order: Option<bool>) -> Option<Field> {
    let is_big_endian = order.unwrap_or(cfg!(target_endian = "big"));
    let integer = |size| Field::Integer { size, is_signed: letter.is_ascii_lowercase(), is_big_endian };
    let unsigned = |size, is_big_endian| Field::Integer { size, is_signed: false, is_big_endian };
    Some(match letter {
        b'c' | b'C' => integer(1),
        b's' | b'S' => integer(2),
        b'l' | b'L' if is_native => integer(size_of::<std::ffi::c_long>()),
        b'i' | b'I' | b'l' | b'L' => integer(4),
        b'q' | b'Q' | b'j' | b'J' => integer(8),
        b'n' | b'v' => unsigned(2, letter == b'n'),
        b'N' | b'V' => unsigned(4, letter == b'N'),
        b'f' | b'F' => Field::Float { size: 4, is_big_endian },
        b'd' | b'D' => Field::Float { size: 8, is_big_endian },
        b'e' | b'g' => Field::Float { size: 4, is_big_endian: letter == b'g' },
        b'E' | b'G' => Field::Float { size: 8, is_big_endian: letter == b'G' },
        _ => return b"aAZbBhHmMpPuUwxX@".contains(&letter).then_some(Field::Other),
    })
}
