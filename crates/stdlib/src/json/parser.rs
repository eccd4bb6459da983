//! Builds values from tokens. Open containers are kept in a list, so that depth costs no native stack.

use super::tokens::{Problem, Tokens};
use rutile_core::integer::stepwise;
use rutile_vm::prelude::*;

enum Failure {
    Syntax(Problem),
    Raised(Unwind),
}

impl From<Problem> for Failure {
    fn from(problem: Problem) -> Self {
        Self::Syntax(problem)
    }
}

impl From<Unwind> for Failure {
    fn from(unwind: Unwind) -> Self {
        Self::Raised(unwind)
    }
}

type Parsed<T = Value> = std::result::Result<T, Failure>;

#[derive(Clone, Copy)]
enum Open {
    /// Its items so far are those of `Parser::items` from this index.
    Array(usize),
    Object {
        members: Hash,
        key: Value,
        start: usize,
    },
}

const RECENT_KEYS: usize = 64;

struct Parser<'a> {
    tokens: Tokens<'a>,
    scratch: Vec<u8>,
    open: Vec<Open>,
    items: Vec<Value>,
    /// Documents repeat their keys.
    recent_keys: [Value; RECENT_KEYS],
    source: Value,
    /// Zero for no limit.
    max_nesting: usize,
    allows_nan: bool,
    allows_trailing_comma: bool,
    /// True, false, or nil for a warning.
    allow_duplicate_key: Value,
    symbolizes: bool,
    freezes: bool,
    make_decimal: Value,
    on_load: Value,
}

/// `(source, options)`
pub fn parse(vm: &mut Vm, call: &Call) -> Result {
    // Callbacks may change the source.
    let text = vm.to_str(call[0])?.bytes(vm).to_vec();
    let option = |name| vm.ivar(call[1], name);
    let allows_control_characters = option(sym!("allow_control_characters")).is_truthy();
    let mut parser = Parser {
        tokens: Tokens { text: &text, at: 0, allows_control_characters },
        scratch: Vec::new(),
        open: Vec::new(),
        items: Vec::new(),
        recent_keys: [Value::NIL; RECENT_KEYS],
        source: call[0],
        max_nesting: option(sym!("max_nesting")).as_int().unwrap_or(0) as usize,
        allows_nan: option(sym!("allow_nan")).is_truthy(),
        allows_trailing_comma: option(sym!("allow_trailing_comma")).is_truthy(),
        allow_duplicate_key: option(sym!("allow_duplicate_key")),
        symbolizes: option(sym!("symbolize_names")).is_truthy(),
        freezes: option(sym!("freeze")).is_truthy(),
        make_decimal: option(sym!("make_decimal")),
        on_load: option(sym!("on_load")),
    };
    match parser.document(vm) {
        Ok(value) => Ok(value),
        Err(Failure::Raised(unwind)) => Err(unwind),
        Err(Failure::Syntax(Problem(message, at))) => {
            let arguments = [call[0], vm.string(message).into(), at.into()];
            vm.call(Value::PRIMITIVE, sym!("json_refuse_text"), &arguments)
        }
    }
}

impl Parser<'_> {
    fn document(&mut self, vm: &mut Vm) -> Parsed {
        let mut count = 0;
        loop {
            count += 1;
            vm.check_progress(count)?;
            let mut complete = self.start_value(vm)?;
            while let Some(value) = complete {
                let value = self.loaded(vm, value)?;
                match self.open.last() {
                    Some(&container) => complete = self.add(vm, container, value)?,
                    None if self.tokens.next_byte()?.is_none() => return Ok(value),
                    None => return Err(self.tokens.problem("unexpected token at end of stream %s").into()),
                }
            }
        }
    }

    fn loaded(&self, vm: &mut Vm, value: Value) -> Result {
        if self.freezes {
            vm.freeze(value);
        }
        if self.on_load.is_nil() { Ok(value) } else { vm.call(self.on_load, sym!("call"), &[value]) }
    }

    /// Reads a whole value, or opens a container whose first value is next.
    fn start_value(&mut self, vm: &mut Vm) -> Parsed<Option<Value>> {
        let first = self.tokens.next_byte()?.ok_or(self.tokens.problem("unexpected end of input"))?;
        Ok(Some(match first {
            b'[' | b'{' => return self.open_container(vm, first),
            b'"' => {
                let bytes = self.tokens.string(&mut self.scratch)?;
                let make = if self.freezes { Heap::interned_string } else { Heap::new_string };
                make(vm, bytes, Encoding::UTF_8).into()
            }
            b'n' if self.tokens.eat(b"null") => Value::NIL,
            b't' if self.tokens.eat(b"true") => Value::TRUE,
            b'f' if self.tokens.eat(b"false") => Value::FALSE,
            b'N' if self.allows_nan && self.tokens.eat(b"NaN") => vm.float(f64::NAN),
            b'I' if self.allows_nan && self.tokens.eat(b"Infinity") => vm.float(f64::INFINITY),
            b'-' if self.allows_nan && self.tokens.eat(b"-Infinity") => vm.float(f64::NEG_INFINITY),
            b'-' | b'0'..=b'9' if !self.tokens.text[self.tokens.at..].starts_with(b"-Infinity") => self.number(vm)?,
            b'n' | b't' | b'f' | b'N' | b'I' | b'-' => return Err(self.tokens.problem("unexpected token %s").into()),
            _ => return Err(self.tokens.problem("unexpected character: %s").into()),
        }))
    }

    fn number(&mut self, vm: &mut Vm) -> Parsed {
        let invalid = self.tokens.problem("invalid number: %s");
        let (text, is_integer) = self.tokens.number()?;
        let number = if is_integer {
            Some(text.parse().map(|small| vm.int(small)).or_else(|_| big_integer(vm, text))?)
        } else if self.make_decimal.is_nil() {
            text.parse().ok().map(|float| vm.float(float))
        } else {
            let text = vm.string(text).into();
            Some(vm.call(self.make_decimal, sym!("call"), &[text])?)
        };
        Ok(number.ok_or(invalid)?)
    }

    fn open_container(&mut self, vm: &mut Vm, bracket: u8) -> Parsed<Option<Value>> {
        let start = self.tokens.at;
        self.tokens.at += 1;
        self.tokens.next_byte()?;
        if self.tokens.eat(if bracket == b'[' { b"]" } else { b"}" }) {
            return Ok(Some(if bracket == b'[' { vm.array(&[]).into() } else { vm.hash().into() }));
        }
        if self.max_nesting != 0 && self.open.len() >= self.max_nesting {
            let message = format!("nesting of {} is too deep", self.open.len() + 1);
            return Err(super::error(vm, "JSON::NestingError", message).into());
        }
        let container = match bracket {
            b'[' => Open::Array(self.items.len()),
            _ => Open::Object { members: vm.hash(), key: self.key(vm, "expected object key, got %s")?, start },
        };
        self.open.push(container);
        Ok(None)
    }

    /// Reads a key and its colon.
    fn key(&mut self, vm: &mut Vm, complaint: &'static str) -> Parsed {
        if self.tokens.next_byte()? != Some(b'"') {
            return Err(self.tokens.problem(complaint).into());
        }
        let bytes = self.tokens.string(&mut self.scratch)?;
        let [first, last] = [bytes.first(), bytes.last()].map(|byte| byte.map_or(0, |&byte| usize::from(byte)));
        let recent = &mut self.recent_keys[(bytes.len() + first * 5 + last * 11) % RECENT_KEYS];
        let symbol = recent.as_sym();
        let known = recent.as_string().map(|text| text.bytes(vm)).or_else(|| symbol.as_ref().map(Sym::bytes));
        if known != Some(bytes) {
            *recent = match self.symbolizes {
                true if str::from_utf8(bytes).is_ok() => vm.intern(bytes, Encoding::UTF_8).into(),
                true => vm.call(vm.new_string(bytes, Encoding::UTF_8).into(), sym!("to_sym"), &[])?,
                false => vm.interned_string(bytes, Encoding::UTF_8).into(),
            };
        }
        let key = *recent;
        let key = self.loaded(vm, key)?;
        if self.tokens.next_byte()? != Some(b':') {
            return Err(self.tokens.problem("expected ':' after object key").into());
        }
        self.tokens.at += 1;
        Ok(key)
    }

    /// Reads what follows a member, and says whether it ends the container.
    fn closes(&mut self, closer: u8, complaint: &'static str) -> Parsed<bool> {
        let next = self.tokens.next_byte()?;
        if next == Some(b',') {
            self.tokens.at += 1;
            if !self.allows_trailing_comma || self.tokens.next_byte()? != Some(closer) {
                return Ok(false);
            }
        } else if next != Some(closer) {
            return Err(self.tokens.problem(complaint).into());
        }
        self.tokens.at += 1;
        self.open.pop();
        Ok(true)
    }

    /// Adds a value to the innermost container, and gives that container if it ends there.
    fn add(&mut self, vm: &mut Vm, container: Open, value: Value) -> Parsed<Option<Value>> {
        match container {
            Open::Array(first) => {
                self.items.push(value);
                let is_complete = self.closes(b']', "expected ',' or ']' after array value")?;
                Ok(is_complete.then(|| vm.array(self.items.drain(first..).as_slice()).into()))
            }
            Open::Object { members, key, start } => {
                let count = members.len();
                members.set(vm, key, value)?;
                if members.len() == count && !self.allow_duplicate_key.is_truthy() {
                    let details = [self.source, key, start.into(), self.allow_duplicate_key];
                    vm.call(Value::PRIMITIVE, sym!("json_duplicate"), &details)?;
                }
                if self.closes(b'}', "expected ',' or '}' after object value, got: %s")? {
                    return Ok(Some(members.into()));
                }
                let next = self.key(vm, "expected object key, got: %s")?;
                if let Some(Open::Object { key, .. }) = self.open.last_mut() {
                    *key = next;
                }
                Ok(None)
            }
        }
    }
}

fn big_integer(vm: &mut Vm, text: &str) -> Result {
    let digits = text.trim_start_matches('-');
    stepwise::from_text(vm, digits.as_bytes(), 10).map(|big| vm.big(if digits.len() < text.len() { -big } else { big }))
}
