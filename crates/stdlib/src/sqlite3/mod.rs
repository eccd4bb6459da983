//! SQLite. `operation.rs` says where a call runs, and `turn.rs` how callers share a connection.
//! Here are the primitives of a connection, each of which takes it first.

mod backup;
mod cell;
mod hooks;
mod operation;
mod pages;
mod raw;
mod statement;
mod turn;
mod work;

use crate::native::{failure, payload};
use cell::{Cell, Outcome, settle};
use hooks::WhenBusy;
use libsqlite3_sys as ffi;
use operation::Answer;
use rutile_core::system::{bytes, int, list};
use rutile_vm::prelude::*;
use std::ffi::CString;
use std::sync::Arc;
use std::time::Duration;
use turn::{Connection, NO_STATEMENT};

#[derive(Trace)]
#[trace(skip)]
struct Database(Arc<Connection>);

impl Payload for Database {}

pub fn define(boot: &mut Boot) {
    backup::define(boot);
    operation::define(boot);
    statement::define(boot);
    boot.primitive("sqlite_version", 0, |vm, _| Ok(list(vm, [raw::version().0.value(vm), raw::version().1.into()])));
    boot.primitive("sqlite_status", 2, |vm, call| {
        Ok(raw::status(int(call[0]) as i32, call[1].is_truthy()).map(|numbers| list(vm, numbers)).into())
    });
    boot.primitive("sqlite_open", 4, open);
    boot.primitive("sqlite_close", 1, close);
    boot.primitive("sqlite_closed?", 1, |vm, call| Ok(payload::<Database>(vm, call[0])?.get(vm).0.is_closed().into()));
    boot.primitive("sqlite_interrupt", 1, |vm, call| {
        connection(vm, call)?.interrupt();
        Ok(Value::NIL)
    });
    define_facts(boot);
    define_settings(boot);
}

fn define_facts(boot: &mut Boot) {
    boot.primitive("sqlite_changes", 1, |vm, call| look(vm, call, |vm, it| vm.int(it.changes())));
    boot.primitive("sqlite_total_changes", 1, |vm, call| look(vm, call, |vm, it| vm.int(it.total_changes())));
    boot.primitive("sqlite_last_row_id", 1, |vm, call| look(vm, call, |vm, it| vm.int(it.last_row_id())));
    boot.primitive("sqlite_in_transaction?", 1, |vm, call| {
        look(vm, call, |_, it| (it.is_in_transaction() || it.hooks.is_aborted.get()).into())
    });
    boot.primitive("sqlite_last_error", 1, |vm, call| {
        look(vm, call, |vm, it| {
            let failure = it.last_failure();
            list(vm, [failure.code.into(), Cell::Text(&failure.message[..]).value(vm)])
        })
    });
    boot.primitive("sqlite_file_name", 2, |vm, call| {
        let name = c_text(vm, call[1])?;
        look(vm, call, |vm, it| it.file_name(&name).value(vm))
    });
}

/// A callback is given as its number, or as nil for none.
fn define_settings(boot: &mut Boot) {
    fn milliseconds(value: Value) -> Duration {
        Duration::from_millis(int(value).clamp(0, i32::MAX.into()) as u64)
    }
    boot.primitive("sqlite_when_busy", 3, |vm, call| {
        let when_busy = call[2].as_int().map_or(WhenBusy::Wait(milliseconds(call[1])), WhenBusy::Ask);
        adjust(vm, call, |it| it.set_when_busy(when_busy))
    });
    boot.primitive("sqlite_statement_timeout", 2, |vm, call| {
        let longest = Some(milliseconds(call[1])).filter(|longest| !longest.is_zero());
        adjust(vm, call, |it| it.hooks.statement_timeout.set(longest))
    });
    boot.primitive("sqlite_trace", 2, |vm, call| adjust(vm, call, |it| it.set_tracer(call[1].as_int())));
    boot.primitive("sqlite_authorize", 2, |vm, call| adjust(vm, call, |it| it.set_authorizer(call[1].as_int())));
    boot.primitive("sqlite_extended_codes", 2, |vm, call| {
        change(vm, call, |it| it.use_extended_codes(call[1].is_truthy()))
    });
    boot.primitive("sqlite_allow_extensions", 2, |vm, call| {
        change(vm, call, |it| it.allow_extensions(call[1].is_truthy()))
    });
    // `(database, callbacks, path)`
    boot.primitive("sqlite_load_extension", 3, |vm, call| {
        let (path, turn) = (c_text(vm, call[2])?, connection(vm, call)?.take_turn(vm, NO_STATEMENT)?);
        let (_, outcome) =
            operation::run(vm, turn, call[1], move |it| it.load_extension(&path).map(|()| Answer::default()))?;
        settle(vm, outcome).map(|_| Value::NIL)
    });
    // `(database, name, arity, flags, callback, is_aggregate)`
    boot.primitive("sqlite_define_function", 6, |vm, call| {
        let (name, arity, flags) = (c_text(vm, call[1])?, int(call[2]) as i32, int(call[3]) as i32);
        change(vm, call, |it| it.define_function(&name, arity, flags, int(call[4]), call[5].is_truthy()))
    });
    boot.primitive("sqlite_define_collation", 3, |vm, call| {
        let name = c_text(vm, call[1])?;
        change(vm, call, |it| it.define_collation(&name, call[2].as_int()))
    });
}

/// The database or statement in `handle`, which is closed if it belongs to another heap.
fn own_payload<T: Payload>(vm: &mut Vm, handle: Value, what: &str) -> Result<Data<T>> {
    if handle.as_data::<T>().is_none() && vm.is_left_behind(handle) {
        return Err(failure(vm, "SQLite3::Exception", format!("cannot use a closed {what}{}", vm.heap_note(handle))));
    }
    payload(vm, handle)
}

fn connection(vm: &mut Vm, call: &Call) -> Result<Arc<Connection>> {
    Ok(own_payload::<Database>(vm, call[0], "database")?.get(vm).0.clone())
}

fn c_text(vm: &Vm, text: Value) -> Result<CString> {
    CString::new(bytes(vm, text)).map_err(|_| vm.argument_error("string contains null byte"))
}

fn look(vm: &mut Vm, call: &Call, fact: impl FnOnce(&Vm, &raw::Database) -> Value) -> Result {
    let turn = connection(vm, call)?.take_turn(vm, NO_STATEMENT)?;
    Ok(fact(vm, &turn))
}

fn adjust(vm: &mut Vm, call: &Call, work: impl FnOnce(&raw::Database)) -> Result {
    look(vm, call, |_, database| {
        work(database);
        Value::NIL
    })
}

fn change(vm: &mut Vm, call: &Call, work: impl FnOnce(&raw::Database) -> Outcome) -> Result {
    let turn = connection(vm, call)?.take_turn(vm, NO_STATEMENT)?;
    let outcome = work(&turn);
    drop(turn);
    settle(vm, outcome).map(|()| Value::NIL)
}

/// `(path, flags, vfs_or_nil, is_strict)`
fn open(vm: &mut Vm, call: &Call) -> Result {
    let (path, flags, is_strict) = (c_text(vm, call[0])?, int(call[1]) as i32, call[3].is_truthy());
    let (vfs, connection) = (call[2].present().map(|name| c_text(vm, name)).transpose()?, Connection::new());
    let turn = connection.take_turn(vm, NO_STATEMENT)?;
    let (_, outcome) = operation::run(vm, turn, Value::NIL, move |database| {
        if path.as_c_str() != c":memory:" {
            database.hooks.running.leave();
        }
        database.open(&path, flags, vfs.as_deref())?;
        database.configure(ffi::SQLITE_DBCONFIG_DQS_DDL, !is_strict)?;
        database.configure(ffi::SQLITE_DBCONFIG_DQS_DML, !is_strict)?;
        Ok(Answer::default())
    })?;
    settle(vm, outcome)?;
    Ok(vm.new_data(ClassId::INTERNAL, Database(connection)).into())
}

fn close(vm: &mut Vm, call: &Call) -> Result {
    let turn = connection(vm, call)?.take_turn(vm, NO_STATEMENT)?;
    if turn.is_nested {
        drop(turn);
        return settle(vm, Err(cell::Failure::misuse("cannot close a database from inside its own query")));
    }
    turn.mark_closed();
    let closed = operation::run(vm, turn, Value::NIL, |database| {
        // It may have a write-ahead log to move into the file.
        if database.has_file() {
            database.hooks.running.leave();
        }
        database.close();
        Ok(Answer::default())
    });
    closed.map(|_| Value::NIL)
}
