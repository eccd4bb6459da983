//! Checksums, and one step at a time of a compression stream.

mod deflater;

use deflater::Deflater;
use rutile_core::encoding::to_encoding;
use rutile_core::system::int;
use rutile_core::text::Text;
use rutile_vm::prelude::*;
use zlib_rs::{Inflate, InflateError, InflateFlush, Status};

/// The most that one step reads or writes, so that other threads run between steps.
const STEP: usize = 16384;
const FINISH: i32 = 4;

enum Engine {
    Deflate(Deflater),
    Inflate(Inflate),
    /// Its memory has gone back without waiting for a collection.
    Ended,
}

#[derive(Trace)]
#[trace(skip)]
struct Stream {
    engine: Engine,
    total_in: usize,
    total_out: usize,
    /// These two are of the plain data.
    adler: u32,
    is_text: Option<bool>,
}

impl Payload for Stream {
    fn outside_size(&self) -> usize {
        match self.engine {
            Engine::Deflate(_) => 256 << 10,
            Engine::Inflate(_) => 48 << 10,
            Engine::Ended => 0,
        }
    }
}

pub fn define(vm: &mut Vm, _: &Call) -> Result {
    let boot = &mut Boot { vm };
    boot.primitive("zlib_version", 0, |vm, _| Ok(vm.string(&deflater::version().to_string_lossy()).into()));
    boot.primitive("zlib_crc32", Frameless(2), |vm, call| checksum(vm, call, zlib_rs::crc32::crc32));
    boot.primitive("zlib_adler32", Frameless(2), |vm, call| checksum(vm, call, zlib_rs::adler32::adler32));
    boot.primitive("zlib_crc32_combine", 3, |vm, call| combine(vm, call, zlib_rs::crc32::crc32_combine));
    boot.primitive("zlib_adler32_combine", 3, |vm, call| combine(vm, call, zlib_rs::adler32::adler32_combine));
    boot.primitive("zlib_crc_table", 0, |vm, _| Ok(vm.array(&zlib_rs::crc32::get_crc_table().map(Value::from)).into()));
    // `(level, window_bits, memory_level, strategy)`. Gives nil if one is out of range.
    boot.primitive("zlib_deflater", 4, |vm, call| {
        let mut settings = [0; 4];
        for (setting, &given) in settings.iter_mut().zip(call.args()) {
            *setting = vm.to_int(given)?.clamp(-99, 99) as i32;
        }
        Ok(Deflater::new(settings).map(|deflater| wrap(vm, Engine::Deflate(deflater))).into())
    });
    boot.primitive("zlib_inflater", 1, |vm, call| {
        let bits = vm.to_int(call[0])?;
        let is_valid = matches!(bits, -15..=-8) || (matches!(bits, 0..48) && matches!(bits & 15, 0 | 8..));
        Ok(is_valid.then(|| wrap(vm, Engine::Inflate(Inflate::new(bits >= 0, bits.unsigned_abs() as u8)))).into())
    });
    boot.primitive("zlib_take_line", Frameless(3), take_line).primitive("zlib_append_line", 2, append_line);
    boot.primitive("zlib_deflate_short", 3, deflate_short).primitive("zlib_inflate_short", 2, inflate_short);
    boot.primitive("zlib_step", 5, step);
    // `[total_in, total_out, adler, is_text]`
    boot.primitive("zlib_facts", 1, |vm, call| {
        let &Stream { total_in, total_out, adler, is_text, .. } = stream(vm, call[0])?.get(vm);
        Ok(vm.array(&[total_in.into(), total_out.into(), adler.into(), is_text.into()]).into())
    });
    boot.primitive("zlib_set_dictionary", 2, |vm, call| {
        let dictionary = vm.to_str(call[1])?.bytes(vm).to_vec();
        let is_accepted = match &mut stream(vm, call[0])?.get_mut(vm).engine {
            Engine::Deflate(deflater) => deflater.set_dictionary(&dictionary),
            Engine::Inflate(inflate) => inflate.set_dictionary(&dictionary).is_ok(),
            Engine::Ended => false,
        };
        Ok(is_accepted.into())
    });
    Ok(Value::NIL)
}

/// `(text, level, window_bits)`: a whole stream, if the text takes just one step. That leaves nothing for the collector to weigh.
fn deflate_short(vm: &mut Vm, call: &Call) -> Result {
    let (text, level) =
        (call[0].as_string().filter(|text| text.len() <= STEP), call[1].present().unwrap_or((-1).into()));
    let (Some(text), Some(level @ -1..=9), Some(bits)) = (text, level.as_int(), call[2].as_int()) else {
        return Ok(Value::NIL);
    };
    let mut output = vec![0; text.len() + text.len() / 8 + 64];
    let outcome =
        Deflater::new([level as i32, bits as i32, 8, 0]).map(|mut it| it.compress(text.bytes(vm), &mut output, FINISH));
    let Some((_, written, Some(true))) = outcome else { return Ok(Value::NIL) };
    Ok(vm.new_string(&output[..written], Encoding::BINARY).into())
}

/// `(bytes, window_bits)`: the reverse, or nil if the stream is long or unsound.
fn inflate_short(vm: &mut Vm, call: &Call) -> Result {
    let Some(bytes) = call[0].as_string().filter(|bytes| bytes.len() <= STEP / 8) else { return Ok(Value::NIL) };
    let (mut inflate, mut output) = (Inflate::new(true, int(call[1]) as u8), vec![0; bytes.len() * 8 + 256]);
    let is_whole =
        matches!(inflate.decompress(bytes.bytes(vm), &mut output, InflateFlush::Finish), Ok(Status::StreamEnd));
    Ok(is_whole.then(|| vm.new_string(&output[..inflate.total_out() as usize], Encoding::BINARY)).into())
}

/// `(text, separator, encoding)`: removes its first line, unless that is also its last, after which the footer may be due.
fn take_line(vm: &mut Vm, call: &Call) -> Result {
    let (text, separator, encoding) = (vm.to_str(call[0])?, vm.to_str(call[1])?, to_encoding(vm, call[2])?);
    let found = Text::unchecked(text.bytes(vm), Encoding::BINARY).find(separator.bytes(vm), 0);
    let Some(end) = found.map(|at| at + separator.len()).filter(|&end| end < text.len()) else { return Ok(Value::NIL) };
    let line = vm.new_string(&text.bytes(vm)[..end], encoding);
    text.keep_range(vm, end..text.len()).map(|()| line.into())
}

/// `(text, line)`: gives the new size.
fn append_line(vm: &mut Vm, call: &Call) -> Result {
    let (text, line) = (vm.to_str(call[0])?, vm.to_str(call[1])?);
    let mut bytes = smallvec::SmallVec::<[u8; 256]>::from_slice(line.bytes(vm));
    bytes.extend((!bytes.ends_with(b"\n")).then_some(b'\n'));
    text.push_bytes(vm, &bytes).map(|()| text.len().into())
}

fn checksum(vm: &mut Vm, call: &Call, update: fn(u32, &[u8]) -> u32) -> Result {
    let (text, start) = (vm.to_str(call[0])?, vm.to_int(call[1])?);
    Ok(update(start as u32, text.bytes(vm)).into())
}

fn combine(vm: &mut Vm, call: &Call, join: fn(u32, u32, u64) -> u32) -> Result {
    Ok(join(vm.to_int(call[0])? as u32, vm.to_int(call[1])? as u32, vm.to_int(call[2])?.max(0) as u64).into())
}

fn wrap(vm: &Vm, engine: Engine) -> Value {
    vm.new_data(ClassId::OBJECT, Stream { engine, total_in: 0, total_out: 0, adler: 1, is_text: None }).into()
}

fn stream(vm: &Vm, value: Value) -> Result<Data<Stream>> {
    value.as_data().ok_or_else(|| vm.type_error(format!("not a compression stream{}", vm.heap_note(value))))
}

enum Progress {
    Ended,
    /// Whether it may have more to write.
    Paused(bool),
    NeedsDictionary(u32),
    Failed(&'static str),
}

/// `(stream, input, offset, flush, output)`: appends to `output`. Gives the new offset, and one of: true at the stream's end,
/// false if it can go on, nil if it needs more input, the checksum of a dictionary that is needed, or an error's message.
fn step(vm: &mut Vm, call: &Call) -> Result {
    let (input, offset, flush) = (vm.to_str(call[1])?, vm.to_int(call[2])? as usize, vm.to_int(call[3])?);
    let rest = input.bytes(vm).get(offset..).unwrap_or_default();
    let (piece, rest_len, mut output) = (rest[..rest.len().min(STEP)].to_vec(), rest.len(), [0; STEP]);
    let flush = if piece.len() == rest_len && (1..=4).contains(&flush) { flush as i32 } else { 0 };
    let (read, written, progress) = stream(vm, call[0])?.get_mut(vm).advance(&piece, &mut output, flush);
    vm.to_str(call[4])?.push_bytes(vm, &output[..written])?;
    let status = match progress {
        Progress::Ended => Value::TRUE,
        Progress::Paused(is_full) => (is_full || read < rest_len).then_some(false).into(),
        Progress::NeedsDictionary(checksum) => checksum.into(),
        Progress::Failed(message) => vm.string(message).into(),
    };
    Ok(vm.array(&[(offset + read).into(), status]).into())
}

impl Stream {
    /// Gives the counts of bytes read and written.
    fn advance(&mut self, input: &[u8], output: &mut [u8], flush: i32) -> (usize, usize, Progress) {
        let (read, written, plain, outcome) = match &mut self.engine {
            Engine::Deflate(deflater) => {
                let (read, written, has_ended) = deflater.compress(input, output, flush);
                (read, written, &input[..read], has_ended.ok_or(Progress::Failed("stream error")))
            }
            Engine::Inflate(inflate) => {
                let before = (inflate.total_in(), inflate.total_out());
                let outcome = inflate.decompress(input, output, InflateFlush::SyncFlush).map_err(|error| match error {
                    InflateError::NeedDict { dict_id } => Progress::NeedsDictionary(dict_id),
                    _ => Progress::Failed(inflate.error_message().unwrap_or(error.as_str())),
                });
                let (read, written) =
                    ((inflate.total_in() - before.0) as usize, (inflate.total_out() - before.1) as usize);
                (read, written, &output[..written], outcome.map(|status| status == Status::StreamEnd))
            }
            Engine::Ended => return (0, 0, Progress::Ended),
        };
        (self.total_in, self.total_out) = (self.total_in + read, self.total_out + written);
        self.adler = zlib_rs::adler32::adler32(self.adler, plain);
        if self.is_text.is_none() && !plain.is_empty() {
            self.is_text = Some(!plain.iter().any(|byte| matches!(byte, 0..=6 | 0x0e..=0x19 | 0x1c..=0x1f)));
        }
        let progress = match outcome {
            Ok(true) => {
                self.engine = Engine::Ended;
                Progress::Ended
            }
            Ok(false) => Progress::Paused(written == output.len()),
            Err(progress) => progress,
        };
        (read, written, progress)
    }
}
