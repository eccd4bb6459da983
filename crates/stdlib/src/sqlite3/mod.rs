//! SQLite's primitives. Those that start an operation are called through `Connection#perform`.

mod cell;
mod database;
mod operation;
mod raw;
mod session;

use cell::{Cell, Failure, Outcome};
use database::{Database, Release, Shared};
use rutile_core::system::{bytes, int, items, os_text};
use rutile_vm::prelude::*;
use rutile_vm::process::process;
use session::{Session, WhenBusy};
use std::ffi::{CStr, CString};
use std::path::PathBuf;
use std::sync::{Arc, Weak};
use std::time::Duration;

/// A statement's number in its session. It is made first, so that an abandoned `prepare` leaks nothing.
struct Statement(Weak<Shared>, u64);

impl Payload for Statement {}

impl Statement {
    fn release(&self, how: fn(u64) -> Release) {
        self.0.upgrade().iter().for_each(|shared| shared.release(how(self.1)));
    }
}

impl Drop for Statement {
    fn drop(&mut self) {
        self.release(Release::Finalize);
    }
}

/// SQL text, which all the statements of a script share.
struct Script(Arc<CStr>);

impl Payload for Script {
    fn outside_size(&self) -> usize {
        self.0.count_bytes()
    }
}

pub fn define(boot: &mut Boot) {
    boot.primitive("sqlite_version", 0, |vm, _| {
        Ok(vm.array(&[vm.string(rusqlite::version()).into(), rusqlite::version_number().into()]).into())
    });
    boot.primitive("sqlite_database", 0, |vm, _| Ok(vm.new_data(ClassId::OBJECT, Database::new()).into()));
    boot.primitive("sqlite_inherited?", 1, |vm, call| Ok(database(vm, call)?.get(vm).shared.is_inherited().into()));
    boot.primitive("sqlite_open", 4, open);
    boot.primitive("sqlite_close", 1, |vm, call| {
        database::start(vm, database(vm, call)?, |session| Ok(session.take().map_or(Cell::Null, |_| 0.into())))
    });
    boot.primitive("sqlite_answer", 2, |vm, call| database::answer(vm, database(vm, call)?, Cell::of(vm, call[1])));
    boot.primitive("sqlite_interrupt", 1, |vm, call| {
        database(vm, call)?.get(vm).operation.iter().for_each(operation::Caller::interrupt);
        Ok(Value::NIL)
    });
    boot.primitive("sqlite_leave", 1, |vm, call| {
        database(vm, call)?.get_mut(vm).operation = None;
        Ok(Value::NIL)
    });
    boot.primitive("sqlite_status", 1, status);
    boot.primitive("sqlite_when_busy", 3, when_busy);
    boot.primitive("sqlite_define_function", 6, define_function);
    define_statements(boot);
}

fn define_statements(boot: &mut Boot) {
    boot.primitive("sqlite_script", 1, |vm, call| {
        let script = CString::new(bytes(vm, call[0])).ok().map(|sql| vm.new_data(ClassId::OBJECT, Script(sql.into())));
        Ok(script.into())
    });
    boot.primitive("sqlite_complete?", 1, |vm, call| Ok(raw::is_complete(&payload::<Script>(vm, call[0])?.0).into()));
    boot.primitive("sqlite_statement", 1, |vm, call| {
        let statement = Statement(Arc::downgrade(&database(vm, call)?.get(vm).shared), process().serial());
        Ok(vm.new_data(ClassId::OBJECT, statement).into())
    });
    boot.primitive("sqlite_prepare", 4, |vm, call| {
        let (number, sql) = (payload::<Statement>(vm, call[1])?.1, payload::<Script>(vm, call[2])?.0.clone());
        let start = int(call[3]) as usize;
        in_session(vm, call, move |session| session.prepare(number, &sql, start))
    });
    boot.primitive("sqlite_fetch", 4, |vm, call| {
        let (number, count) = (payload::<Statement>(vm, call[1])?.1, int(call[3]) as usize);
        let bindings = call[2].is_truthy().then(|| cells(vm, call[2]));
        in_session(vm, call, move |session| session.fetch(number, bindings, count))
    });
    boot.primitive("sqlite_expanded_sql", 3, |vm, call| {
        let (number, bindings) = (payload::<Statement>(vm, call[1])?.1, cells(vm, call[2]));
        in_session(vm, call, move |session| session.expanded_sql(number, &bindings))
    });
    boot.primitive("sqlite_reset", 1, |vm, call| {
        payload::<Statement>(vm, call[0])?.release(Release::Reset);
        Ok(Value::NIL)
    });
    boot.primitive("sqlite_finalize", 1, |vm, call| {
        payload::<Statement>(vm, call[0])?.release(Release::Finalize);
        Ok(Value::NIL)
    });
}

fn database(vm: &Vm, call: &Call) -> Result<Data<Database>> {
    call[0].as_data().ok_or_else(|| vm.type_error("not a database"))
}

fn payload<T: Payload>(vm: &Vm, value: Value) -> Result<&T> {
    value.as_data::<T>().map(|data| data.get(vm)).ok_or_else(|| vm.type_error("not a statement"))
}

fn cells(vm: &Vm, values: Value) -> Vec<Cell> {
    items(vm, values).into_iter().map(|value| Cell::of(vm, value)).collect()
}

fn in_session(vm: &mut Vm, call: &Call, work: impl FnOnce(&mut Session) -> Outcome + Send + 'static) -> Result {
    let closed = || Failure::new(rusqlite::ffi::SQLITE_MISUSE, "cannot use a closed database");
    database::start(vm, database(vm, call)?, move |session| work(session.as_mut().ok_or_else(closed)?))
}

/// `(database, path, flags, is_strict)`.
fn open(vm: &mut Vm, call: &Call) -> Result {
    let (database, path) = (database(vm, call)?, PathBuf::from(os_text(vm, call[1])));
    let (flags, is_strict, running) =
        (int(call[2]) as i32, call[3].is_truthy(), database.get(vm).shared.running.clone());
    database::start(vm, database, move |session| {
        *session = Some(Session::open(&path, flags, is_strict, running)?);
        Ok(Cell::Null)
    })
}

fn status(vm: &mut Vm, call: &Call) -> Result {
    match database(vm, call)?.get(vm).shared.peek(Session::status) {
        Some(status) => Ok(vm.array(&[sym!("done").into(), status.into_value(vm)]).into()),
        None => in_session(vm, call, |session| Ok(session.status())),
    }
}

/// `(database, milliseconds, callback_or_nil)`.
fn when_busy(vm: &mut Vm, call: &Call) -> Result {
    let longest = Duration::from_millis(int(call[1]).clamp(0, i32::MAX.into()) as u64);
    let when_busy = call[2].as_int().map_or(WhenBusy::Wait(longest), WhenBusy::Ask);
    database(vm, call)?.get_mut(vm).has_callbacks |= call[2].is_truthy();
    in_session(vm, call, move |session| session.set_when_busy(when_busy).map(|()| Cell::Null))
}

/// `(database, name, arity, flags, callback, is_aggregate)`.
fn define_function(vm: &mut Vm, call: &Call) -> Result {
    let name = vm.to_str(call[1])?.text(vm).into_owned();
    let (arity, flags, callback, is_aggregate) =
        (int(call[2]) as i32, int(call[3]) as i32, int(call[4]), call[5].is_truthy());
    database(vm, call)?.get_mut(vm).has_callbacks = true;
    in_session(vm, call, move |it| it.define_function(&name, arity, flags, callback, is_aggregate).map(|()| Cell::Null))
}
