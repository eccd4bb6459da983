//! Input primitives. Each gives false where it would have to wait.

use super::descriptor::Descriptor;
use super::stream::Stream;
use super::{Open, failure, open, readable};
use crate::encoding::{self, codes};
use crate::string::text::Text;
use crate::system::{bytes, int, list, reply};
use rustix::io::Errno;
use rutile_vm::prelude::*;

pub fn define(boot: &mut Boot) {
    boot.primitive("io_gather", 3, gather);
    boot.primitive("io_buffered", 1, |vm, call| Ok(open(vm, call[0])?.0.get(vm).buffered().len().into()));
    boot.primitive("io_take", 2, |vm, call| {
        let taken = open(vm, call[0])?.0.get_mut(vm).take(int(call[1]) as usize);
        Ok(vm.string_from_vec(taken, Encoding::BINARY).into())
    });
    boot.primitive("io_take_byte", 1, |vm, call| {
        let stream = readable(vm, call[0])?.0.get_mut(vm);
        Ok(stream.buffered().first().copied().inspect(|_| stream.consume(1)).into())
    });
    boot.primitive("io_unread", 2, |vm, call| {
        let bytes = bytes(vm, call[1]).to_vec();
        readable(vm, call[0])?.0.get_mut(vm).unread(&bytes);
        Ok(Value::NIL)
    });
    boot.primitive("io_give_back_input", 1, |vm, call| {
        open(vm, call[0])?.0.get_mut(vm).give_back_input();
        Ok(Value::NIL)
    });
    boot.primitive("io_read_some", 2, read_some);
    boot.primitive("io_read_direct", 2, |vm, call| {
        let (open, limit) = (open(vm, call[0])?, int(call[1]) as usize);
        let outcome = read_once(open.0.get_mut(vm), open.1, limit);
        reply(vm, outcome)
    });
    boot.primitive("io_supply", 2, |vm, call| {
        let bytes = bytes(vm, call[1]).to_vec();
        open(vm, call[0])?.0.get_mut(vm).supply(&bytes);
        Ok(Value::NIL)
    });
    boot.primitive("io_line", 4, line);
    boot.primitive("string_line_extent", 5, line_extent);
    boot.primitive("io_line_number", 1, |vm, call| Ok(vm.int(readable(vm, call[0])?.0.get(vm).line_number)));
    boot.primitive("io_set_line_number", 2, |vm, call| {
        open(vm, call[0])?.0.get_mut(vm).line_number = int(call[1]);
        Ok(call[1])
    });
}

enum Filled {
    More,
    Ended,
    MustWait,
}

fn fill(vm: &mut Vm, (stream, descriptor): Open, wanted: usize, is_exact: bool) -> Result<Filled> {
    let held = stream.get(vm).buffered().len();
    if held > 1 << 26 {
        vm.check_size(held * 2)?;
    }
    if vm.scheduler_with(sym!("io_read"))?.is_some() {
        return Ok(if std::mem::take(&mut stream.get_mut(vm).has_met_end) { Filled::Ended } else { Filled::MustWait });
    }
    // An answer to what was just sent is rarely there yet, so waiting first saves a failed read.
    if std::mem::take(&mut stream.get_mut(vm).awaits_answer) && vm.ivar(stream.into(), sym!("timeout")).is_nil() {
        return Ok(Filled::MustWait);
    }
    let fill = if is_exact { Stream::fill_exactly } else { Stream::fill };
    match fill(stream.get_mut(vm), descriptor, wanted) {
        Ok(0) => Ok(Filled::Ended),
        Ok(_) => Ok(Filled::More),
        Err(Errno::AGAIN) => Ok(Filled::MustWait),
        Err(error) => Err(failure(vm, stream.into(), error, "io_fread")),
    }
}

/// `(io, count_or_nil, avoids_reading_ahead)`: buffers that many bytes, or all up to the end, and gives how many there are.
fn gather(vm: &mut Vm, call: &Call) -> Result {
    let open = readable(vm, call[0])?;
    let wanted = call[1].as_int().map(|count| count as usize);
    let is_exact = call[2].is_truthy() && wanted.is_some() && open.0.get(vm).buffered().is_empty();
    loop {
        let held = open.0.get(vm).buffered().len();
        if wanted.is_some_and(|wanted| held >= wanted) {
            return Ok(held.into());
        }
        match fill(vm, open, wanted.map_or(held, |wanted| wanted - held), is_exact)? {
            Filled::More => {}
            Filled::Ended => return Ok(held.into()),
            Filled::MustWait => return Ok(Value::FALSE),
        }
    }
}

/// `(io, limit)`: what is buffered, or else what one read gives, which is empty at the end. Nothing more is taken from
/// the descriptor than was asked for.
fn read_some(vm: &mut Vm, call: &Call) -> Result {
    let ((stream, descriptor), limit) = (readable(vm, call[0])?, int(call[1]) as usize);
    let stream = stream.get_mut(vm);
    let outcome = if stream.buffered().is_empty() && limit > 0 {
        read_once(stream, descriptor, limit)
    } else {
        Ok(stream.take(limit))
    };
    if outcome == Err(Errno::AGAIN) { Ok(Value::FALSE) } else { reply(vm, outcome) }
}

fn read_once(stream: &mut Stream, descriptor: Descriptor, limit: usize) -> rustix::io::Result<Vec<u8>> {
    const LARGEST_READ: usize = 1 << 24;
    let mut buffer = Vec::with_capacity(limit.min(LARGEST_READ));
    stream.flush()?;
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
    let encoding = stream.get(vm).external.unwrap_or_else(|| encoding::default_external(vm));
    let (len, separator_len, is_whole) = loop {
        let (state, separator) = (stream.get(vm), bytes(vm, call[1]));
        let buffered = state.buffered();
        let cut = if buffered.len() >= limit { limited_len(buffered, limit, encoding) } else { None };
        let searched = state.searched.as_ref().filter(|known| *known.1 == *separator).map_or(0, |known| known.0);
        let text = Text::unchecked(&buffered[..cut.unwrap_or(buffered.len())], encoding);
        if let Some(at) =
            call[1].as_string().and_then(|_| text.find(separator, searched.saturating_sub(separator.len())))
        {
            break (at + separator.len(), separator.len(), true);
        }
        if let Some(len) = cut {
            break (len, 0, false);
        }
        let held = buffered.len();
        if held > 0 {
            let searched = Some((held, separator.into()));
            stream.get_mut(vm).searched = searched;
        }
        match fill(vm, open, held, false)? {
            Filled::More => {}
            Filled::Ended if held == 0 => return Ok(Value::NIL),
            Filled::Ended => break (held, 0, limit > 1),
            Filled::MustWait => return Ok(Value::FALSE),
        }
    };
    let mut text = &stream.get(vm).buffered()[..len];
    if call[3].is_truthy() && separator_len > 0 {
        let is_newline = text[len - separator_len..] == codes::ascii_in(encoding, b"\n")[..];
        text = &text[..len - separator_len];
        text = text.strip_suffix(&codes::ascii_in(encoding, b"\r")[..]).filter(|_| is_newline).unwrap_or(text);
    }
    let line = vm.new_string(text, encoding);
    let state = stream.get_mut(vm);
    state.consume(len);
    if is_whole {
        state.line_number += 1;
        let number = state.line_number;
        crate::counters::set(vm, sym!("last_line_number"), number);
    }
    Ok(line.into())
}

/// `(string, offset, encoding, separator_or_nil, limit_or_nil)`: the lengths of the line there and of its separator.
fn line_extent(vm: &mut Vm, call: &Call) -> Result {
    let encoding = encoding::to_encoding(vm, call[2])?;
    let (rest, separator) = (bytes(vm, call[0]).get(int(call[1]) as usize..).unwrap_or_default(), bytes(vm, call[3]));
    let len = call[4].as_int().and_then(|limit| limited_len(rest, limit as usize, encoding)).unwrap_or(rest.len());
    let found = call[3].as_string().and_then(|_| Text::unchecked(&rest[..len], encoding).find(separator, 0));
    Ok(list(vm, found.map_or([len, 0], |at| [at + separator.len(), separator.len()])))
}
