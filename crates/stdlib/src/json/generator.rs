//! Writes the core classes as JSON, and hands everything else to Ruby.

use super::tokens::find_special;
use rutile_vm::prelude::*;
use std::io::Write;

/// More than a number or the punctuation around a value usually takes.
const ROOM_FOR_SYNTAX: usize = 32;

struct Generator {
    output: Vec<u8>,
    /// Nil until Ruby needs one.
    state: Value,
    indent: Vec<u8>,
    colon: Option<Vec<u8>>,
    object_newline: Vec<u8>,
    array_newline: Vec<u8>,
    depth: usize,
    /// Zero for no limit.
    max_nesting: usize,
    is_ascii_only: bool,
    is_script_safe: bool,
    /// True, false, or nil for a warning.
    allow_duplicate_key: Value,
}

/// `(value, state, is_own_to_json)`. The last is true if the value's own `to_json` asks, and so must not be called.
/// The state may be nil, for the defaults.
pub fn generate(vm: &mut Vm, call: &Call) -> Result {
    let mut generator = if call[1].is_nil() { Generator::default() } else { Generator::configured(vm, call[1]) };
    let depth = generator.depth;
    let written = generator.value(vm, call[0], call[2].is_truthy());
    if !generator.state.is_nil() {
        vm.init_ivar(generator.state, sym!("depth"), depth.into());
    }
    written?;
    Ok(vm.string_from_vec(generator.output, Encoding::UTF_8).into())
}

fn is_utf8(text: Str) -> bool {
    text.is_ascii() || (text.encoding() == Encoding::UTF_8 && text.validity() == Validity::Valid)
}

impl Default for Generator {
    fn default() -> Self {
        Self {
            output: Vec::with_capacity(128),
            state: Value::NIL,
            indent: Vec::new(),
            colon: None,
            object_newline: Vec::new(),
            array_newline: Vec::new(),
            depth: 0,
            max_nesting: 100,
            is_ascii_only: false,
            is_script_safe: false,
            allow_duplicate_key: Value::NIL,
        }
    }
}

impl Generator {
    fn configured(vm: &Vm, state: Value) -> Self {
        let text = |name| vm.ivar(state, name).as_string().map_or(Vec::new(), |text| text.bytes(vm).to_vec());
        let count = |name| vm.ivar(state, name).as_int().unwrap_or(0).max(0) as usize;
        Self {
            state,
            indent: text(sym!("indent")),
            colon: Some([text(sym!("space_before")), text(sym!("space"))].join(&b':')),
            object_newline: text(sym!("object_nl")),
            array_newline: text(sym!("array_nl")),
            depth: count(sym!("depth")),
            max_nesting: count(sym!("max_nesting")),
            is_ascii_only: vm.ivar(state, sym!("ascii_only")).is_truthy(),
            is_script_safe: vm.ivar(state, sym!("script_safe")).is_truthy(),
            allow_duplicate_key: vm.ivar(state, sym!("allow_duplicate_key")),
            ..Self::default()
        }
    }

    fn value(&mut self, vm: &mut Vm, value: Value, is_own_to_json: bool) -> Result<()> {
        vm.reserve(&mut self.output, ROOM_FOR_SYNTAX + value.as_string().map_or(0, Str::len))?;
        let is_plain = |class| is_own_to_json || vm.class_of(value) == class;
        if let Some(text) = value.as_string().filter(|_| is_plain(ClassId::STRING)) {
            if !is_utf8(text) {
                return self.ask(vm, sym!("json_other_string"), value);
            }
            self.string(text.bytes(vm));
        } else if let Some(members) = value.as_hash().filter(|_| is_plain(ClassId::HASH)) {
            return self.object(vm, members);
        } else if let Some(items) = value.as_array().filter(|_| is_plain(ClassId::ARRAY)) {
            return self.array(vm, items);
        } else if let Some(integer) = value.as_int() {
            self.output.extend_from_slice(itoa::Buffer::new().format(integer).as_bytes());
        } else if let Some(float) = value.as_float().filter(|float| float.is_finite()) {
            self.float(float);
        } else if value.is_nil() {
            self.output.extend_from_slice(b"null");
        } else if value == Value::TRUE || value == Value::FALSE {
            self.output.extend_from_slice(if value.is_truthy() { b"true" } else { b"false" });
        } else if let Some(big) = vm.as_big(value) {
            self.output.extend_from_slice(rutile_core::integer::stepwise::to_text(vm, big.clone(), 10)?.as_bytes());
        } else {
            return self.ask(vm, sym!("json_other_value"), value);
        }
        Ok(())
    }

    /// Writes the JSON that a helper in Ruby gives.
    fn ask(&mut self, vm: &mut Vm, helper: Sym, value: Value) -> Result<()> {
        if self.state.is_nil() {
            self.state = vm.call(Value::PRIMITIVE, sym!("json_default_state"), &[])?;
        }
        vm.init_ivar(self.state, sym!("depth"), self.depth.into());
        vm.scoped(|vm| {
            let answer = vm.call(Value::PRIMITIVE, helper, &[value, self.state])?;
            let answer = vm.to_str(answer)?;
            vm.reserve(&mut self.output, answer.len())?;
            self.output.extend_from_slice(answer.bytes(vm));
            Ok(())
        })
    }

    fn print(&mut self, text: std::fmt::Arguments) {
        // Writing to a Vec cannot fail.
        let _ = self.output.write_fmt(text);
    }

    /// The json gem turns to exponents at other sizes than `Float#to_s` does.
    fn float(&mut self, float: f64) {
        let is_whole = float.fract() == 0.0;
        if (is_whole && float.abs() < 1e15) || (1e-4..1e10).contains(&float.abs()) {
            self.output.extend_from_slice(ryu::Buffer::new().format_finite(float).as_bytes());
        } else if !is_whole && (1e-9..1e10).contains(&float.abs()) {
            self.print(format_args!("{float}"));
        } else {
            let plain = float.to_string();
            match plain.split_once('.') {
                Some((_, decimals)) if decimals.len() < 7 => self.print(format_args!("{plain}")),
                _ if float.abs() < 1.0 => self.print(format_args!("{float:e}")),
                _ => self.print(format_args!("{}", format!("{float:e}").replace('e', "e+"))),
            }
        }
    }

    fn string(&mut self, utf8: &[u8]) {
        self.output.push(b'"');
        if self.is_ascii_only || self.is_script_safe {
            String::from_utf8_lossy(utf8).chars().for_each(|character| self.character(character));
        } else {
            let mut rest = utf8;
            while let Some(at) = find_special(rest) {
                self.output.extend_from_slice(&rest[..at]);
                self.character(rest[at].into());
                rest = &rest[at + 1..];
            }
            self.output.extend_from_slice(rest);
        }
        self.output.push(b'"');
    }

    fn character(&mut self, character: char) {
        let letter = match character {
            '"' | '\\' => character as u8,
            '/' if self.is_script_safe => b'/',
            '\u{8}' => b'b',
            '\u{c}' => b'f',
            '\n' => b'n',
            '\r' => b'r',
            '\t' => b't',
            _ if character < ' '
                || (self.is_ascii_only && !character.is_ascii())
                || (self.is_script_safe && matches!(character, '\u{2028}' | '\u{2029}')) =>
            {
                for unit in character.encode_utf16(&mut [0; 2]) {
                    let digits = [12, 8, 4, 0].map(|shift| b"0123456789abcdef"[usize::from(*unit >> shift & 15)]);
                    self.output.extend_from_slice(b"\\u");
                    self.output.extend_from_slice(&digits);
                }
                return;
            }
            _ if character.is_ascii() => return self.output.push(character as u8),
            _ => return self.output.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes()),
        };
        self.output.extend([b'\\', letter]);
    }

    fn enter(&mut self, vm: &mut Vm, bracket: u8) -> Result<()> {
        if self.max_nesting != 0 && self.depth >= self.max_nesting {
            let hint = "Did you try to serialize objects with circular references?";
            return Err(super::error(
                vm,
                "JSON::NestingError",
                format!("nesting of {} is too deep. {hint}", self.depth),
            ));
        }
        vm.check_native_stack()?;
        self.depth += 1;
        self.output.push(bracket);
        Ok(())
    }

    fn newline(&self, bracket: u8) -> &[u8] {
        if bracket == b']' { &self.array_newline } else { &self.object_newline }
    }

    fn start_line(&mut self, vm: &mut Vm, bracket: u8) -> Result<()> {
        let newline = if bracket == b']' { &self.array_newline } else { &self.object_newline };
        if !newline.is_empty() {
            self.output.extend_from_slice(newline);
        }
        if !self.indent.is_empty() {
            vm.check_size(self.indent.len().saturating_mul(self.depth))?;
            let (start, width) = (self.output.len(), self.indent.len() * self.depth);
            if self.indent.iter().all(|&byte| byte == self.indent[0]) {
                self.output.resize(start + width, self.indent[0]);
            } else {
                (0..self.depth).for_each(|_| self.output.extend_from_slice(&self.indent));
            }
        }
        Ok(())
    }

    fn leave(&mut self, vm: &mut Vm, bracket: u8, is_empty: bool) -> Result<()> {
        self.depth -= 1;
        if !is_empty && !self.newline(bracket).is_empty() {
            self.start_line(vm, bracket)?;
        }
        self.output.push(bracket);
        Ok(())
    }

    fn array(&mut self, vm: &mut Vm, items: Array) -> Result<()> {
        self.enter(vm, b'[')?;
        let mut index = 0;
        while let Some(item) = items.get(vm, index) {
            self.output.extend((index > 0).then_some(b','));
            self.start_line(vm, b']')?;
            self.value(vm, item, false)?;
            index += 1;
        }
        self.leave(vm, b']', index == 0)
    }

    fn object(&mut self, vm: &mut Vm, members: Hash) -> Result<()> {
        self.enter(vm, b'{')?;
        let (mut position, mut first_class, mut may_clash) = (0, None, !self.allow_duplicate_key.is_truthy());
        // Otherwise a `to_json` that adds keys would never let this end.
        let mut remaining = members.len();
        while let Some((at, key, value)) = members.entry_from(vm, position).filter(|_| remaining > 0) {
            let class = vm.class_of(key);
            if may_clash && *first_class.get_or_insert(class) != class {
                may_clash = false;
                vm.call(Value::PRIMITIVE, sym!("json_check_keys"), &[members.into(), self.allow_duplicate_key])?;
            }
            self.output.extend((position > 0).then_some(b','));
            self.start_line(vm, b'}')?;
            match (key.as_sym(), key.as_string()) {
                (Some(name), _) if matches!(name.encoding(), Encoding::US_ASCII | Encoding::UTF_8) => {
                    self.string(name.bytes())
                }
                (_, Some(name)) if class == ClassId::STRING && is_utf8(name) => self.string(name.bytes(vm)),
                _ => self.ask(vm, sym!("json_other_key"), key)?,
            }
            match &self.colon {
                Some(colon) => self.output.extend_from_slice(colon),
                None => self.output.push(b':'),
            }
            self.value(vm, value, false)?;
            (position, remaining) = (at + 1, remaining - 1);
        }
        self.leave(vm, b'}', position == 0)
    }
}
