//! StringIO's reading and writing. Its state is in plain objects, so that it can be copied to another heap.

use rutile_core::encoding::{as_encoding, codes, default_external};
use rutile_core::line_extent;
use rutile_vm::prelude::*;

pub fn define(vm: &mut Vm, _: &Call) -> Result {
    let mut boot = Boot { vm };
    let class = boot.define_class(ClassId::OBJECT, "StringIO", ClassId::OBJECT);
    boot.class(class)
        .method("write", 0.., |vm, call| {
            call.args().iter().map(|&object| write(vm, call.this, object)).sum::<Result<usize>>().map(Value::from)
        })
        .method("read", 0..=2, read)
        .method("getbyte", Frameless(0), |vm, call| {
            let state = State::for_reading(vm, call.this)?;
            Ok(state.rest(vm).first().copied().inspect(|_| state.move_to(vm, state.position + 1)).into())
        })
        .method("getc", 0, |vm, call| {
            let state = State::for_reading(vm, call.this)?;
            let encoding = state.encoding(vm);
            match encoding.char_len(state.rest(vm)) {
                Some(len) => Ok(state.take(vm, len, encoding).into()),
                None if state.rest(vm).is_empty() => Ok(Value::NIL),
                None => state.line(vm, None, Some(1), false),
            }
        })
        .method("eof?", Frameless(0), |vm, call| Ok(State::for_reading(vm, call.this)?.rest(vm).is_empty().into()))
        .alias("eof", "eof?");
    boot.primitive("stringio_reader", 1, |vm, call| Ok(State::for_reading(vm, call[0])?.object))
        .primitive("stringio_take", 2, |vm, call| {
            let (count, state) = (vm.to_int(call[1])?, State::of(vm, call[0]));
            Ok(state.take(vm, count as usize, state.encoding(vm)).into())
        })
        .primitive("stringio_line", 4, |vm, call| {
            State::of(vm, call[0]).line(vm, call[1].as_string(), limit(call[2]), call[3].is_truthy())
        })
        .primitive("stringio_gets", 4, gets)
        .primitive("stringio_unread", 2, unread)
        .primitive("stringio_truncate", 2, |vm, call| {
            State::for_writing(vm, call[0])?;
            let Ok(length) = usize::try_from(vm.to_int(call[1])?) else { return Ok(Value::FALSE) };
            State::for_writing(vm, call[0])?.overwrite(vm, length, usize::MAX, b"").map(|()| Value::TRUE)
        });
    Ok(Value::NIL)
}

/// A `StringIO::State`, as it was when no Ruby had run since.
#[derive(Clone, Copy)]
struct State {
    object: Value,
    string: Option<Str>,
    position: usize,
    /// An Encoding, or nil for that of the String.
    chosen_encoding: Value,
    appends: bool,
}

static STREAM: Fields<3> = Fields::new(["readable", "writable", "state"]);
static STATE: Fields<4> = Fields::new(["string", "position", "encoding", "appends"]);

impl State {
    #[inline]
    fn of(vm: &Vm, object: Value) -> Self {
        let [string, position, chosen_encoding, appends] = vm.fields(object, &STATE);
        let position = position.as_int().unwrap_or(Value::MAX_INT) as usize;
        Self { object, string: string.as_string(), position, chosen_encoding, appends: appends.is_truthy() }
    }

    #[inline]
    fn for_reading(vm: &Vm, io: Value) -> Result<Self> {
        match vm.fields(io, &STREAM) {
            [readable, _, state] if readable.is_truthy() => Ok(Self::of(vm, state)),
            _ => Err(vm.error(ClassId::IO_ERROR, "not opened for reading")),
        }
    }

    #[inline]
    fn for_writing(vm: &Vm, io: Value) -> Result<Self> {
        match vm.fields(io, &STREAM) {
            [_, writable, state] if writable.is_truthy() => Self::of(vm, state).modifiable(vm),
            _ => Err(vm.error(ClassId::IO_ERROR, "not opened for writing")),
        }
    }

    fn modifiable(self, vm: &Vm) -> Result<Self> {
        let is_frozen = self.string.is_some_and(|string| string.value().is_frozen());
        if is_frozen { Err(vm.error(ClassId::IO_ERROR, "not modifiable string")) } else { Ok(self) }
    }

    fn rest(self, vm: &Vm) -> &[u8] {
        self.string.and_then(|string| string.bytes(vm).get(self.position..)).unwrap_or_default()
    }

    fn encoding(self, vm: &Vm) -> Encoding {
        let chosen = self.chosen_encoding.present().and_then(|chosen| as_encoding(vm, chosen));
        chosen.or(self.string.map(Str::encoding)).unwrap_or_else(|| default_external(vm))
    }

    fn move_to(self, vm: &Vm, position: usize) {
        vm.init_ivar(self.object, sym!("position"), position.into());
    }

    fn take(self, vm: &Vm, count: usize, encoding: Encoding) -> Str {
        let rest = self.rest(vm);
        let count = count.min(rest.len());
        if count > 0 {
            self.move_to(vm, self.position + count);
        }
        // A small part is copied, since a shared buffer would have to be at the next write.
        match self.string.filter(|string| count > string.len() / 2 && string.encoding() == encoding) {
            Some(string) => string.slice(vm, self.position..self.position + count),
            None => vm.new_string(&rest[..count], encoding),
        }
    }

    fn line(self, vm: &mut Vm, separator: Option<Str>, limit: Option<usize>, chomps: bool) -> Result {
        let encoding = self.encoding(vm);
        let (length, ending, _) = line_extent(self.rest(vm), encoding, separator.map(|text| text.bytes(vm)), limit);
        if chomps && ending == 1 && encoding.is_ascii_compatible() && self.rest(vm)[length - 1] == b'\n' {
            let line = &self.rest(vm)[..length - 1];
            self.move_to(vm, self.position + length);
            return Ok(vm.new_string(line.strip_suffix(b"\r").unwrap_or(line), encoding).into());
        }
        let line = self.take(vm, length, encoding).into();
        if chomps && ending > 0 { vm.call(line, sym!("chomp"), &[separator.into()]) } else { Ok(line) }
    }

    /// Replaces `count` bytes at `start`, first padding the string with NULs if it ends before that.
    fn overwrite(self, vm: &mut Vm, start: usize, count: usize, bytes: &[u8]) -> Result<()> {
        let Some(string) = self.string else { return Ok(()) };
        let end = start.saturating_add(bytes.len());
        if count == bytes.len() && string.bytes(vm).get(start..end) == Some(bytes) {
            return Ok(());
        }
        if end > string.len() {
            vm.check_size(end)?;
        }
        string.modify(vm, |buffer| {
            buffer.resize(buffer.len().max(start), 0);
            let replaced = start..start.saturating_add(count).min(buffer.len());
            if replaced.len() == bytes.len() {
                buffer[replaced].copy_from_slice(bytes);
            } else {
                buffer.splice(replaced, bytes.iter().copied());
            }
        })
    }
}

fn limit(value: Value) -> Option<usize> {
    value.as_int().map(|limit| limit as usize)
}

fn write(vm: &mut Vm, io: Value, object: Value) -> Result<usize> {
    let (mut state, mut text) = (State::for_writing(vm, io)?, vm.to_s(object)?);
    let encoding = state.encoding(vm);
    let needs_conversion = ![text.encoding(), Encoding::BINARY, Encoding::US_ASCII].contains(&encoding);
    if needs_conversion {
        text = vm
            .call(Value::PRIMITIVE, sym!("stringio_converted"), &[state.object, text.into()])
            .and_then(|text| vm.to_str(text))?;
    }
    if needs_conversion || text.value() != object {
        state = State::for_writing(vm, io)?;
    }
    let (Some(string), count @ 1..) = (state.string, text.len()) else { return Ok(0) };
    let start = if state.appends { string.len() } else { state.position };
    // Added at the end, text may give a string of ASCII its own encoding.
    let mixes = || {
        ![string, text].map(Str::encoding).contains(&Encoding::BINARY) && vm.compatible_encoding(string, text).is_ok()
    };
    if start == string.len() && (text.encoding() == string.encoding() || mixes()) {
        string.append(vm, text)?;
    } else {
        let bytes = smallvec::SmallVec::<[u8; 128]>::from_slice(text.bytes(vm));
        if start == string.len() { string.push_bytes(vm, &bytes) } else { state.overwrite(vm, start, count, &bytes) }?;
    }
    state.move_to(vm, start + count);
    Ok(count)
}

fn read(vm: &mut Vm, call: &Call) -> Result {
    State::for_reading(vm, call.this)?;
    let buffer = call.get(1).and_then(Value::present).map(|buffer| vm.to_str(buffer)).transpose()?;
    buffer.map_or(Ok(()), |buffer| vm.check_frozen(buffer.into()))?;
    let length = call.get(0).and_then(Value::present).map(|length| vm.to_int(length)).transpose()?;
    let state = State::for_reading(vm, call.this)?;
    let text = match length {
        Some(length @ ..0) => return Err(vm.argument_error(format!("negative length {length} given"))),
        // A buffer keeps its encoding.
        Some(length) => state.take(vm, length as usize, buffer.map_or(Encoding::BINARY, Str::encoding)),
        None => state.take(vm, usize::MAX, state.encoding(vm)),
    };
    buffer.map_or(Ok(()), |buffer| buffer.replace(vm, text))?;
    Ok((!text.is_empty() || length.is_none_or(|length| length == 0)).then_some(buffer.unwrap_or(text)).into())
}

/// `(io, separator, limit, chomp)`
fn gets(vm: &mut Vm, call: &Call) -> Result {
    let (mut state, mut separator) = (State::for_reading(vm, call[0])?, call[1].as_string());
    let (encoding, is_paragraph) = (state.encoding(vm), separator.is_some_and(Str::is_empty));
    if limit(call[2]) == Some(0) {
        return Ok(state.take(vm, 0, encoding).into());
    }
    if let blank @ 1.. = state.rest(vm).iter().take_while(|&&byte| is_paragraph && byte == b'\n').count() {
        state.position += blank;
        state.move_to(vm, state.position);
    }
    if state.rest(vm).is_empty() {
        return Ok(Value::NIL);
    }
    let number = vm.ivar(state.object, sym!("line_number")).as_int().unwrap_or(0);
    vm.init_ivar(state.object, sym!("line_number"), vm.int(number + 1));
    if is_paragraph {
        return vm.tail_call(Value::PRIMITIVE, sym!("stringio_paragraph"), &[state.object, call[2], call[3]], None);
    }
    if separator.is_some() && !encoding.is_ascii_compatible() && !codes::is_dummy(encoding) {
        separator = vm.call(call[1], sym!("encode"), &[vm.string(encoding.name()).into()])?.as_string();
        state = State::of(vm, state.object);
    }
    state.line(vm, separator, limit(call[2]), call[3].is_truthy())
}

/// `(io, text_or_nil)`
fn unread(vm: &mut Vm, call: &Call) -> Result {
    State::for_reading(vm, call[0])?.modifiable(vm)?;
    let Some(text) = call[1].present().map(|text| vm.to_str(text)).transpose()? else { return Ok(Value::NIL) };
    let (state, bytes) = (State::for_reading(vm, call[0])?, smallvec::SmallVec::<[u8; 16]>::from_slice(text.bytes(vm)));
    if state.string.is_some() && !bytes.is_empty() {
        let start = state.position.saturating_sub(bytes.len());
        state.overwrite(vm, start, state.position - start, &bytes)?;
        state.move_to(vm, start);
    }
    Ok(Value::NIL)
}
