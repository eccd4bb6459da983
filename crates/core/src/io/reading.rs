//! Input primitives. Each gives false where it would have to wait.

use super::input::{Input, wake_standard_readers};
use super::stream::Stream;
use super::{Open, failure, open, readable};
use crate::encoding::transcode::convert_plainly;
use crate::encoding::{self, codes};
use crate::system::{bytes, int, reply};
use crate::text::Text;
use bstr::ByteSlice;
use rustix::io::Errno;
use rutile_vm::prelude::*;

pub fn define(boot: &mut Boot) {
    boot.primitive("io_gather", 1, |vm, call| {
        gather(vm, call[0], Some(1), false, |_, input| input.buffered().len().into())
    });
    boot.primitive("io_read", 2, read);
    boot.primitive("io_read_byte", 1, |vm, call| {
        let take = |_: &Vm, input: &mut Input| input.buffered().first().copied().inspect(|_| input.consume(1)).into();
        gather(vm, call[0], Some(1), false, take)
    });
    boot.primitive("io_buffered", Frameless(1), |vm, call| {
        Ok(open(vm, call[0])?.0.get(vm).input(vm).buffered().len().into())
    });
    boot.primitive("io_discard_input", 1, |vm, call| {
        let mut input = open(vm, call[0])?.0.get(vm).input(vm);
        let held = input.buffered().len();
        input.consume(held);
        Ok(Value::NIL)
    });
    boot.primitive("io_unread", 2, |vm, call| {
        readable(vm, call[0])?.0.get(vm).input(vm).unread(bytes(vm, call[1]));
        Ok(Value::NIL)
    });
    boot.primitive("io_give_back_input", 1, |vm, call| {
        open(vm, call[0])?.0.get(vm).give_back_input();
        Ok(Value::NIL)
    });
    boot.primitive("io_read_some", 2, read_some);
    boot.primitive("io_read_direct", 2, |vm, call| reply(vm, read_once(vm, open(vm, call[0])?, int(call[1]) as usize)));
    // Takes input that a fiber scheduler has read. None means the end.
    boot.primitive("io_supply", 2, |vm, call| {
        let (stream, bytes) = (open(vm, call[0])?.0.get(vm), bytes(vm, call[1]));
        stream.input(vm).supply(bytes);
        stream.has_met_end.set(bytes.is_empty());
        Ok(Value::NIL)
    });
    boot.primitive("io_buffered_byte", Frameless(1), |vm, call| {
        let mut input = readable(vm, call[0])?.0.get(vm).input(vm);
        Ok(input.buffered().first().copied().inspect(|_| input.consume(1)).into())
    });
    // The next character, if it is valid and all buffered.
    boot.primitive("io_buffered_char", Frameless(1), |vm, call| {
        let stream = readable(vm, call[0])?.0.get(vm);
        let encoding = stream.settings.external.unwrap_or_else(|| encoding::default_external(vm));
        let mut input = stream.input(vm);
        let character =
            encoding.char_len(input.buffered()).map(|len| vm.new_string(&input.buffered()[..len], encoding));
        Ok(character.inspect(|character| input.consume(character.len())).into())
    });
    boot.primitive("io_line", 4, line);
    boot.primitive("string_line_extent", 5, string_line_extent);
    boot.primitive("io_plain_line", 3, plain_line);
    boot.primitive("io_take_through", 3, take_through);
    boot.primitive("io_count_line", 1, |vm, call| {
        count_line(vm, readable(vm, call[0])?.0);
        Ok(Value::NIL)
    });
    boot.primitive("io_line_number", 1, |vm, call| Ok(vm.int(readable(vm, call[0])?.0.get(vm).settings.line_number)));
    boot.primitive("io_set_line_number", 2, |vm, call| {
        open(vm, call[0])?.0.get_mut(vm).settings.line_number = int(call[1]);
        Ok(call[1])
    });
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Filled {
    More,
    Ended,
    MustWait,
}

fn fill(vm: &mut Vm, (stream, descriptor): Open, wanted: usize, is_exact: bool) -> Result<Filled> {
    vm.blocking_point()?;
    let held = stream.get(vm).input(vm).buffered().len();
    if held > 1 << 26 {
        vm.check_size(held * 2)?;
    }
    if vm.scheduler_with(sym!("io_read"))?.is_some() {
        return Ok(if stream.get(vm).has_met_end.take() { Filled::Ended } else { Filled::MustWait });
    }
    let state = stream.get(vm);
    // An answer to what was just sent is rarely there yet, so waiting first saves a failed read.
    if state.awaits_answer.take() && vm.ivar(stream.into(), sym!("timeout")).is_nil() {
        return Ok(Filled::MustWait);
    }
    let fill = if is_exact { Input::fill_exactly } else { Input::fill };
    match state.flush().and_then(|()| fill(&mut state.input(vm), descriptor, wanted)) {
        Ok(0) => Ok(Filled::Ended),
        Ok(_) => {
            if state.is_standard_input() {
                wake_standard_readers(vm);
            }
            Ok(Filled::More)
        }
        Err(Errno::AGAIN) => Ok(Filled::MustWait),
        Err(error) => Err(failure(vm, stream.into(), error, "io_fread")),
    }
}

/// Buffers that many bytes, or all up to the end, and calls `finish` before any other heap can take them.
#[inline]
fn gather(
    vm: &mut Vm,
    io: Value,
    wanted: Option<usize>,
    mut is_exact: bool,
    finish: impl FnOnce(&Vm, &mut Input) -> Value,
) -> Result {
    let (open, mut filled) = (readable(vm, io)?, None);
    while filled != Some(Filled::MustWait) {
        let mut input = open.0.get(vm).input(vm);
        let held = input.buffered().len();
        if filled == Some(Filled::Ended) || wanted.is_some_and(|wanted| held >= wanted) {
            return Ok(finish(vm, &mut input));
        }
        drop(input);
        is_exact &= filled.is_some() || held == 0;
        filled = Some(fill(vm, open, wanted.map_or(held, |wanted| wanted - held), is_exact)?);
    }
    Ok(Value::FALSE)
}

/// `(io, count_or_nil)`: that many bytes, or all up to the end. Given a count, it avoids reading ahead.
fn read(vm: &mut Vm, call: &Call) -> Result {
    let wanted = call[1].as_int().map(|count| count as usize);
    gather(vm, call[0], wanted, wanted.is_some(), |vm, input| {
        let count = wanted.unwrap_or(input.buffered().len());
        vm.string_from_vec(input.take(count), Encoding::BINARY).into()
    })
}

/// `(io, limit)`: what is buffered, or else what one read gives, which is empty at the end. Nothing more is taken from
/// the descriptor than was asked for.
fn read_some(vm: &mut Vm, call: &Call) -> Result {
    let (open, limit) = (readable(vm, call[0])?, int(call[1]) as usize);
    if open.0.get(vm).input(vm).buffered().is_empty() {
        vm.blocking_point()?;
    }
    let mut input = open.0.get(vm).input(vm);
    let outcome =
        if input.buffered().is_empty() && limit > 0 { read_once(vm, open, limit) } else { Ok(input.take(limit)) };
    if outcome == Err(Errno::AGAIN) { Ok(Value::FALSE) } else { reply(vm, outcome) }
}

fn read_once(vm: &Vm, (stream, descriptor): Open, limit: usize) -> rustix::io::Result<Vec<u8>> {
    const LARGEST_READ: usize = 1 << 24;
    let mut buffer = Vec::with_capacity(limit.min(LARGEST_READ));
    stream.get(vm).flush()?;
    descriptor.read(&mut buffer)?;
    buffer.shrink_to_fit();
    Ok(buffer)
}

/// The length of the first `limit` bytes with their last character completed, unless that needs more input.
fn limited_len(buffered: &[u8], limit: usize, encoding: Encoding) -> Option<usize> {
    let text = Text::unchecked(buffered.get(..limit)?, encoding);
    let unit = codes::unit_len(encoding);
    let starts = (limit.saturating_sub(3)..limit).filter(|&start| start % unit == 0 && text.is_boundary(start));
    for start in starts {
        match encoding.char_len(&buffered[start..]) {
            Some(len) if start + len > limit => return Some(start + len),
            None if codes::valid_prefix_len(encoding, &buffered[start..]) == buffered.len() - start => return None,
            _ => {}
        }
    }
    Some(limit)
}

/// `(io, separator_or_nil, limit_or_nil, chomp)`: the next line, or nil at the end. With no separator and a limit of
/// one, that is the next character.
fn line(vm: &mut Vm, call: &Call) -> Result {
    let open = readable(vm, call[0])?;
    let (stream, limit) = (open.0, call[2].as_int().map_or(usize::MAX, |limit| limit as usize));
    let encoding = stream.get(vm).settings.external.unwrap_or_else(|| encoding::default_external(vm));
    let mut filled = Filled::More;
    let (mut input, len, separator_len, is_whole) = loop {
        let (mut input, separator) = (stream.get(vm).input(vm), bytes(vm, call[1]));
        let buffered = input.buffered();
        if limit == 1
            && call[1].is_nil()
            && let Some(len) = encoding.char_len(buffered)
        {
            break (input, len, 0, false);
        }
        let cut = if buffered.len() >= limit { limited_len(buffered, limit, encoding) } else { None };
        let searched = input.searched.as_ref().filter(|known| *known.1 == *separator).map_or(0, |known| known.0);
        let text = Text::unchecked(&buffered[..cut.unwrap_or(buffered.len())], encoding);
        if let Some(at) =
            call[1].as_string().and_then(|_| text.find(separator, searched.saturating_sub(separator.len())))
        {
            break (input, at + separator.len(), separator.len(), true);
        }
        let held = buffered.len();
        match (cut, filled) {
            (Some(len), _) => break (input, len, 0, false),
            (None, Filled::Ended) if held == 0 => return Ok(Value::NIL),
            (None, Filled::Ended) => break (input, held, 0, limit > 1),
            _ => input.searched = (held > 0).then(|| (held, separator.into())),
        }
        drop(input);
        filled = fill(vm, open, held, false)?;
        if filled == Filled::MustWait {
            return Ok(Value::FALSE);
        }
    };
    let mut text = &input.buffered()[..len];
    if call[3].is_truthy() && separator_len > 0 {
        let is_newline = text[len - separator_len..] == codes::ascii_in(encoding, b"\n")[..];
        text = &text[..len - separator_len];
        text = text.strip_suffix(&codes::ascii_in(encoding, b"\r")[..]).filter(|_| is_newline).unwrap_or(text);
    }
    let line = vm.new_string(text, encoding);
    input.consume(len);
    drop(input);
    if is_whole {
        count_line(vm, stream);
    }
    Ok(line.into())
}

#[inline]
fn count_line(vm: &mut Vm, stream: Data<Stream>) {
    let settings = &mut stream.get_mut(vm).settings;
    settings.line_number += 1;
    let number = settings.line_number;
    crate::counters::set(vm, sym!("last_line_number"), number);
}

/// `(io, encoding, is_universal)`: the next line in that encoding, if it is all buffered and converts with no state and no problem.
fn plain_line(vm: &mut Vm, call: &Call) -> Result {
    let (stream, to) = (readable(vm, call[0])?.0, encoding::to_encoding(vm, call[1])?);
    let from = stream.get(vm).settings.external.unwrap_or_else(|| encoding::default_external(vm));
    let mut input = stream.get(vm).input(vm);
    let (buffered, is_universal) = (input.buffered(), call[2].is_truthy());
    let (text, len) = match memchr::memchr2(b'\n', if is_universal { b'\r' } else { b'\n' }, buffered) {
        _ if !from.is_ascii_compatible() || !to.is_ascii_compatible() => return Ok(Value::NIL),
        Some(end) if buffered[end] == b'\n' => (&buffered[..end], end + 1),
        Some(end) if buffered.get(end + 1) == Some(&b'\n') => (&buffered[..end], end + 2),
        _ => return Ok(Value::NIL),
    };
    let converted = if from == to { Some([text, b"\n"].concat()) } else { convert_plainly(text, from, to) };
    let Some(mut line) = converted else { return Ok(Value::NIL) };
    line.extend((from != to).then_some(b'\n'));
    input.consume(len);
    drop(input);
    count_line(vm, stream);
    Ok(vm.string_from_vec(line, to).into())
}

/// `(io, limit, stops)`: what is buffered, up to the first byte that is among `stops`.
fn take_through(vm: &mut Vm, call: &Call) -> Result {
    let mut input = readable(vm, call[0])?.0.get(vm).input(vm);
    let within = &input.buffered()[..input.buffered().len().min(int(call[1]) as usize)];
    let len = within.find_byteset(bytes(vm, call[2])).map_or(within.len(), |at| at + 1);
    Ok(vm.string_from_vec(input.take(len), Encoding::BINARY).into())
}

/// The lengths of the line that `rest` starts with and of its separator, and whether more text would leave them the same.
pub fn line_extent(
    rest: &[u8],
    encoding: Encoding,
    separator: Option<&[u8]>,
    limit: Option<usize>,
) -> (usize, usize, bool) {
    let cut = limit.and_then(|limit| limited_len(rest, limit, encoding));
    let len = cut.unwrap_or(rest.len());
    let end_at = |separator: &[u8]| {
        let at = Text::unchecked(&rest[..len], encoding).find(separator, 0)?;
        Some((at + separator.len(), separator.len(), true))
    };
    separator.and_then(end_at).unwrap_or((len, 0, cut.is_some()))
}

/// The same, for `(string, offset, encoding, separator_or_nil, limit_or_nil)`.
fn string_line_extent(vm: &mut Vm, call: &Call) -> Result {
    let (encoding, limit) = (encoding::to_encoding(vm, call[2])?, call[4].as_int().map(|limit| limit as usize));
    let rest = bytes(vm, call[0]).get(int(call[1]) as usize..).unwrap_or_default();
    let (len, separator_len, is_final) =
        line_extent(rest, encoding, call[3].as_string().map(|text| text.bytes(vm)), limit);
    Ok(vm.array(&[len.into(), separator_len.into(), is_final.into()]).into())
}
