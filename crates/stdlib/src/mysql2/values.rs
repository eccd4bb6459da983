//! Between the protocol's values and Ruby's.

use super::answer::Event;
use mysql_common::packets::Column;
use mysql_common::value::Value as Cell;
use rutile_core::system::{int, items, list};
use rutile_vm::prelude::*;

/// Numbers stay numbers. All else is the text that a plain query would give, which Ruby casts by the column's type.
fn cell(vm: &Vm, cell: Cell) -> Value {
    let text = match cell {
        Cell::NULL => return Value::NIL,
        Cell::Int(number) => return vm.int(number),
        Cell::UInt(number) => return vm.uint(number),
        Cell::Float(number) => return vm.float(number.into()),
        Cell::Double(number) => return vm.float(number),
        Cell::Bytes(bytes) => bytes,
        Cell::Date(year, month, day, hour, minute, second, micro) => {
            format!("{year:04}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}.{micro:06}").into()
        }
        Cell::Time(is_negative, days, hours, minute, second, micro) => {
            let (sign, hours) = (if is_negative { "-" } else { "" }, u64::from(days) * 24 + u64::from(hours));
            format!("{sign}{hours:02}:{minute:02}:{second:02}.{micro:06}").into()
        }
    };
    vm.string_from_vec(text, Encoding::UTF_8).into()
}

/// `[name, type, flags, character_set, length, decimals]`
fn column(vm: &Vm, column: &Column) -> Value {
    let facts = [
        column.column_type() as u32,
        column.flags().bits().into(),
        column.character_set().into(),
        column.column_length(),
        column.decimals().into(),
    ];
    list(vm, [vm.new_string(column.name_ref(), Encoding::UTF_8).value()].into_iter().chain(facts.map(Value::from)))
}

/// A row is its cells, and any other event is `[kind, *fields]`.
pub fn event(vm: &Vm, event: Event) -> Value {
    let text = |bytes: &[u8]| vm.new_string(bytes, Encoding::UTF_8).value();
    let columns = |columns: &[Column]| list(vm, columns.iter().map(|one| column(vm, one)));
    let fields: Vec<Value> = match event {
        Event::Row(cells) => cells.into_iter().map(|one| cell(vm, one)).collect(),
        Event::Columns(all) => vec![sym!("columns").into(), columns(&all)],
        Event::Done(outcome) => vec![
            sym!("done").into(),
            vm.uint(outcome.affected_rows()),
            vm.uint(outcome.last_insert_id().unwrap_or(0)),
            u32::from(outcome.status_flags().bits()).into(),
            u32::from(outcome.warnings()).into(),
            outcome.info_ref().map(text).into(),
        ],
        Event::Prepared(prepared) => {
            let (id, count) = (prepared.statement.statement_id(), usize::from(prepared.statement.num_params()));
            vec![
                sym!("prepared").into(),
                id.into(),
                count.into(),
                columns(prepared.columns.get(count..).unwrap_or_default()),
            ]
        }
        Event::Failed(error) => {
            let state = error.sql_state_ref().map(|state| text(&state.as_bytes()));
            vec![sym!("failed").into(), text(error.message_ref()), u32::from(error.error_code()).into(), state.into()]
        }
    };
    vm.array(&fields).into()
}

/// Takes nil, an Integer of 64 bits, a Float, a String, or a time as an Array of seven Integers.
pub fn parameter(vm: &Vm, value: Value) -> Cell {
    if let Some(number) = vm.to_big(value) {
        return i64::try_from(&number).map(Cell::Int).or(u64::try_from(&number).map(Cell::UInt)).unwrap_or(Cell::NULL);
    }
    if let [year, month, day, hour, minute, second, micro] = items(vm, value)[..] {
        let [month, day, hour, minute, second] = [month, day, hour, minute, second].map(|part| int(part) as u8);
        return Cell::Date(int(year) as u16, month, day, hour, minute, second, int(micro) as u32);
    }
    let text = || value.as_string().map(|text| Cell::Bytes(text.bytes(vm).to_vec()));
    value.as_float().map(Cell::Double).or_else(text).unwrap_or(Cell::NULL)
}
