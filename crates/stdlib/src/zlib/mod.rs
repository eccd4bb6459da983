//! Checksums, and one step at a time of a compression stream.

use rutile_vm::prelude::*;
use zlib_rs::{Deflate, DeflateConfig, DeflateFlush, Inflate, InflateError, InflateFlush, Status, Strategy};

/// The most that one step writes, so that other threads run between steps.
const STEP: usize = 16384;

#[derive(Trace)]
#[trace(skip)]
enum Stream {
    Deflate(Deflate),
    Inflate(Inflate),
}

impl Payload for Stream {
    fn outside_size(&self) -> usize {
        if matches!(self, Self::Deflate(_)) { 384 << 10 } else { 48 << 10 }
    }
}

pub fn define(boot: &mut Boot) {
    boot.primitive("zlib_crc32", 2, |vm, call| checksum(vm, call, zlib_rs::crc32::crc32));
    boot.primitive("zlib_adler32", 2, |vm, call| checksum(vm, call, zlib_rs::adler32::adler32));
    boot.primitive("zlib_crc32_combine", 3, |vm, call| combine(vm, call, zlib_rs::crc32::crc32_combine));
    boot.primitive("zlib_adler32_combine", 3, |vm, call| combine(vm, call, zlib_rs::adler32::adler32_combine));
    boot.primitive("zlib_crc_table", 0, |vm, _| Ok(vm.array(&zlib_rs::crc32::get_crc_table().map(Value::from)).into()));
    boot.primitive("zlib_deflater", 4, deflater);
    boot.primitive("zlib_inflater", 1, |vm, call| {
        let bits = vm.to_int(call[0])?;
        let is_valid = matches!(bits, -15..=-8) || (matches!(bits, 0..48) && matches!(bits & 15, 0 | 8..));
        Ok(is_valid.then(|| wrap(vm, Stream::Inflate(Inflate::new(bits >= 0, bits.unsigned_abs() as u8)))).into())
    });
    boot.primitive("zlib_step", 4, step);
    boot.primitive("zlib_set_dictionary", 2, |vm, call| {
        let dictionary = vm.to_str(call[1])?.bytes(vm).to_vec();
        let is_accepted = match stream(vm, call[0])?.get_mut(vm) {
            Stream::Deflate(deflate) => deflate.set_dictionary(&dictionary).is_ok(),
            Stream::Inflate(inflate) => inflate.set_dictionary(&dictionary).is_ok(),
        };
        Ok(is_accepted.into())
    });
}

fn checksum(vm: &mut Vm, call: &Call, update: fn(u32, &[u8]) -> u32) -> Result {
    let (text, start) = (vm.to_str(call[0])?, vm.to_int(call[1])?);
    Ok(update(start as u32, text.bytes(vm)).into())
}

fn combine(vm: &mut Vm, call: &Call, join: fn(u32, u32, u64) -> u32) -> Result {
    Ok(join(vm.to_int(call[0])? as u32, vm.to_int(call[1])? as u32, vm.to_int(call[2])?.max(0) as u64).into())
}

fn wrap(vm: &Vm, stream: Stream) -> Value {
    vm.new_data(ClassId::OBJECT, stream).into()
}

fn stream(vm: &Vm, value: Value) -> Result<Data<Stream>> {
    value.as_data().ok_or_else(|| vm.type_error(format!("not a compression stream{}", vm.heap_note(value))))
}

/// `(level, window_bits, memory_level, strategy)`. Gives nil if one is out of range.
fn deflater(vm: &mut Vm, call: &Call) -> Result {
    const STRATEGIES: [Strategy; 5] =
        [Strategy::Default, Strategy::Filtered, Strategy::HuffmanOnly, Strategy::Rle, Strategy::Fixed];
    let settings = (vm.to_int(call[0])?, vm.to_int(call[1])?, vm.to_int(call[2])?, vm.to_int(call[3])?);
    let (level @ -1..=9, bits @ (-15..=-9 | 8..=15 | 25..=31), memory @ 1..=9, strategy @ 0..=4) = settings else {
        return Ok(Value::NIL);
    };
    let config = DeflateConfig {
        level: level as i32,
        window_bits: bits as i32,
        mem_level: memory as i32,
        strategy: STRATEGIES[strategy as usize],
        ..DeflateConfig::default()
    };
    Ok(wrap(vm, Stream::Deflate(Deflate::new_with_config(config))))
}

/// `(stream, input, offset, flush)`. Gives the count of bytes read, the output, and one of: true at the stream's end,
/// false before it, the checksum of a dictionary that is needed, or an error's message.
fn step(vm: &mut Vm, call: &Call) -> Result {
    let (input, offset, flush) = (vm.to_str(call[1])?, vm.to_int(call[2])? as usize, vm.to_int(call[3])?);
    let rest = input.bytes(vm).get(offset..).unwrap_or_default();
    let piece = rest[..rest.len().min(STEP)].to_vec();
    let flush = match if piece.len() == rest.len() { flush } else { 0 } {
        1 => DeflateFlush::PartialFlush,
        2 => DeflateFlush::SyncFlush,
        3 => DeflateFlush::FullFlush,
        4 => DeflateFlush::Finish,
        _ => DeflateFlush::NoFlush,
    };
    let mut output = [0; STEP];
    let stream = stream(vm, call[0])?.get_mut(vm);
    let before = stream.totals();
    let status = match stream {
        Stream::Deflate(deflate) => deflate.compress(&piece, &mut output, flush).map_err(|error| Err(error.as_str())),
        Stream::Inflate(inflate) => {
            inflate.decompress(&piece, &mut output, InflateFlush::SyncFlush).map_err(|error| match error {
                InflateError::NeedDict { dict_id } => Ok(dict_id),
                _ => Err(inflate.error_message().unwrap_or(error.as_str())),
            })
        }
    };
    let after = stream.totals();
    let status = match status {
        Ok(status) => (status == Status::StreamEnd).into(),
        Err(Ok(dictionary)) => dictionary.into(),
        Err(Err(message)) => vm.string(message).into(),
    };
    let output = vm.new_string(&output[..after.1 - before.1], Encoding::BINARY);
    Ok(vm.array(&[(after.0 - before.0).into(), output.into(), status]).into())
}

impl Stream {
    fn totals(&self) -> (usize, usize) {
        match self {
            Self::Deflate(deflate) => (deflate.total_in() as usize, deflate.total_out() as usize),
            Self::Inflate(inflate) => (inflate.total_in() as usize, inflate.total_out() as usize),
        }
    }
}
