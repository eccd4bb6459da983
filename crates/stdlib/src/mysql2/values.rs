//! Between the protocol's values and Ruby's.

use super::answer::Event;
use crate::database::rows::push_cell;
use mysql_common::constants::ColumnType;
use mysql_common::packets::session_state_change::SessionStateChange as Change;
use mysql_common::packets::{Column, OkPacket};
use mysql_common::value::Value as Cell;
use rutile_core::system::{int, items, list};
use rutile_vm::prelude::*;

fn facts(column: &Column) -> [u32; 5] {
    [
        column.column_type() as u32,
        column.flags().bits().into(),
        column.character_set().into(),
        column.column_length(),
        column.decimals().into(),
    ]
}

/// `[name, type, flags, character_set, length, decimals]`
fn column(vm: &Vm, column: &Column) -> Value {
    list(
        vm,
        [vm.new_string(column.name_ref(), Encoding::UTF_8).value()].into_iter().chain(facts(column).map(Value::from)),
    )
}

/// A String that is equal for equal columns.
fn fingerprint(vm: &Vm, columns: &[Column]) -> Value {
    let mut bytes = Vec::with_capacity(40 * columns.len());
    for column in columns {
        push_cell(&mut bytes, Some(column.name_ref()));
        bytes.extend_from_slice(facts(column).map(u32::to_ne_bytes).as_flattened());
    }
    vm.new_string(&bytes, Encoding::BINARY).value()
}

/// What a statement changed in the session, as `[kind, text]`. A variable gives its name and then its value.
fn changes(vm: &Vm, outcome: &OkPacket) -> Value {
    let mut all = Vec::new();
    for change in outcome.session_state_info().unwrap_or_default() {
        let kind = Value::from(change.data_type() as u32);
        let mut add = |text: &[u8]| all.push(list(vm, [kind, vm.new_string(text, Encoding::UTF_8).value()]));
        match change.decode() {
            Ok(Change::SystemVariables(variables)) => {
                variables.iter().flat_map(|variable| [variable.name_bytes(), variable.value_bytes()]).for_each(add);
            }
            Ok(Change::IsTracked(is_tracked)) => add(if is_tracked { b"1" } else { b"0" }),
            Ok(Change::Schema(name)) => add(name.as_bytes()),
            Ok(Change::Gtids(ids)) => add(ids.as_bytes()),
            Ok(Change::TransactionCharacteristics(sql)) => add(sql.as_bytes()),
            Ok(Change::TransactionState(state)) => add(state.as_bytes()),
            Ok(Change::Unsupported(_)) | Err(_) => {}
        }
    }
    list(vm, all)
}

/// A row is a String, and any other event is `[kind, *fields]`.
pub fn event(vm: &Vm, event: Event) -> Value {
    let text = |bytes: &[u8]| vm.new_string(bytes, Encoding::UTF_8).value();
    let columns = |columns: &[Column]| list(vm, columns.iter().map(|one| column(vm, one)));
    let fields: Vec<Value> = match event {
        Event::Row(row) => return vm.new_string(&row, Encoding::BINARY).value(),
        Event::Columns(all) => vec![sym!("columns").into(), columns(&all), fingerprint(vm, &all)],
        Event::Done(outcome) => vec![
            sym!("done").into(),
            vm.uint(outcome.affected_rows()),
            vm.uint(outcome.last_insert_id().unwrap_or(0)),
            u32::from(outcome.status_flags().bits()).into(),
            u32::from(outcome.warnings()).into(),
            outcome.info_ref().map(text).into(),
            changes(vm, &outcome),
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
        Event::FileRequest(name) => vec![sym!("file").into(), text(&name)],
        Event::Failed(error) => {
            let state = error.sql_state_ref().map(|state| text(&state.as_bytes()));
            vec![sym!("failed").into(), text(error.message_ref()), u32::from(error.error_code()).into(), state.into()]
        }
    };
    vm.array(&fields).into()
}

/// Takes nil, an Integer of 64 bits, a Float, a String, or an Array: of a decimal's text, of a date's three Integers,
/// or of a time's seven. It also gives the type, where that is not the cell's own.
pub fn parameter(vm: &Vm, value: Value) -> (Cell, Option<ColumnType>) {
    let text = |value: Value| value.as_string().map(|text| Cell::Bytes(text.bytes(vm).to_vec()));
    let moment = |year, parts: [Value; 5], micro| {
        let [month, day, hour, minute, second] = parts.map(|part| int(part) as u8);
        Cell::Date(int(year) as u16, month, day, hour, minute, second, int(micro) as u32)
    };
    let (zero, number) = (Value::from(0), vm.to_big(value));
    match items(vm, value)[..] {
        [digits] => (text(digits).unwrap_or(Cell::NULL), Some(ColumnType::MYSQL_TYPE_NEWDECIMAL)),
        [year, month, day] => (moment(year, [month, day, zero, zero, zero], zero), Some(ColumnType::MYSQL_TYPE_DATE)),
        [year, month, day, hour, minute, second, micro] => {
            (moment(year, [month, day, hour, minute, second], micro), None)
        }
        _ => {
            let integer =
                number.and_then(|it| i64::try_from(&it).map(Cell::Int).or(u64::try_from(&it).map(Cell::UInt)).ok());
            (integer.or(value.as_float().map(Cell::Double)).or(text(value)).unwrap_or(Cell::NULL), None)
        }
    }
}
