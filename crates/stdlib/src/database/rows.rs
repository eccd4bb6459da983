//! A row waits as one String until it is asked for: each cell's length in four bytes, -1 for NULL, and then its bytes.
//! That is how PostgreSQL sends it.

use super::broken;
use super::wire::protocol_error;
use rutile_core::system::bytes;
use rutile_vm::prelude::*;
use smallvec::SmallVec;

/// The letters by which Ruby says what each column becomes. Any other gives UTF-8 text.
const BYTES: u8 = b'b';
const INTEGER: u8 = b'i';
const FLOAT: u8 = b'f';
const BOOLEAN: u8 = b't';

pub fn push_cell(row: &mut Vec<u8>, cell: Option<&[u8]>) {
    row.extend_from_slice(&cell.map_or(-1, |cell| cell.len() as i32).to_be_bytes());
    row.extend_from_slice(cell.unwrap_or_default());
}

fn cells(mut row: &[u8]) -> impl Iterator<Item = Option<&[u8]>> {
    std::iter::from_fn(move || {
        let (length, rest) = row.split_first_chunk()?;
        let length = usize::try_from(i32::from_be_bytes(*length)).ok();
        let (cell, rest) = rest.split_at_checked(length.unwrap_or(0))?;
        row = rest;
        Some(length.map(|_| cell))
    })
}

/// What is not the number that its column promised stays text.
fn cast(vm: &Vm, cell: &[u8], letter: u8) -> Value {
    let text = || str::from_utf8(cell).ok();
    let value = match letter {
        BYTES => Some(vm.new_string(cell, Encoding::BINARY).value()),
        INTEGER => text().and_then(|it| it.parse().map(|n| vm.int(n)).or_else(|_| it.parse().map(|n| vm.uint(n))).ok()),
        FLOAT => text().and_then(|it| it.parse().ok()).map(|number| vm.float(number)),
        BOOLEAN => Some((cell == b"t").into()),
        _ => None,
    };
    value.unwrap_or_else(|| vm.new_string(cell, Encoding::UTF_8).value())
}

fn missing_cells(vm: &mut Vm) -> Unwind {
    broken(vm, protocol_error("a row has fewer cells than its result has columns"))
}

pub fn define(boot: &mut Boot) {
    // `(row, letters)`
    boot.primitive("database_values", 2, |vm, call| {
        let letters = bytes(vm, call[1]);
        let values = cells(bytes(vm, call[0])).zip(letters).map(|(cell, &letter)| cell.map(|it| cast(vm, it, letter)));
        let values: SmallVec<[Value; 16]> = values.map(Value::from).collect();
        if values.len() == letters.len() { Ok(vm.array(&values).into()) } else { Err(missing_cells(vm)) }
    });
    // `(row, index, letter)`
    boot.primitive("database_value", 3, |vm, call| {
        let (index, letter) = (call[1].as_int().unwrap_or(0) as usize, call[2].as_int().unwrap_or(0) as u8);
        let value = cells(bytes(vm, call[0])).nth(index).map(|cell| cell.map(|it| cast(vm, it, letter)).into());
        value.ok_or_else(|| missing_cells(vm))
    });
    // `(names, values)`
    boot.primitive("database_hash", 2, |vm, call| {
        let (names, values, hash) = (vm.to_ary(call[0])?, vm.to_ary(call[1])?, vm.hash());
        for index in 0..names.len() {
            hash.set(vm, names.at(vm, index), values.at(vm, index))?;
        }
        Ok(hash.into())
    });
    // The nanoseconds since 1970 at which a UTC clock shows this text, whose zone is disregarded. Nil if they overflow.
    boot.primitive("database_reading", 1, |vm, call| {
        let reading = jiff::fmt::temporal::DateTimeParser::new().parse_datetime(bytes(vm, call[0])).ok();
        let moment = reading.and_then(|reading| jiff::tz::Offset::UTC.to_timestamp(reading).ok());
        Ok(moment.and_then(|moment| i64::try_from(moment.as_nanosecond()).ok()).map(|ticks| vm.int(ticks)).into())
    });
}
