//! The primitives of a backup, which belongs to its source's connection.

use super::cell::settle;
use super::operation::{self, Answer};
use super::turn::{Connection, NO_STATEMENT, Release};
use super::{Database, c_text, connection};
use crate::native::payload;
use rutile_core::system::{int, list};
use rutile_vm::prelude::*;
use std::sync::Arc;

#[derive(Trace)]
#[trace(skip)]
struct Backup {
    source: Arc<Connection>,
    number: u64,
}

impl Payload for Backup {}

impl Backup {
    fn finish(&self) {
        self.source.release(self.number, Release::Discard);
    }
}

impl Drop for Backup {
    fn drop(&mut self) {
        self.finish();
    }
}

pub fn define(boot: &mut Boot) {
    boot.primitive("sqlite_backup_start", 4, start);
    boot.primitive("sqlite_backup_step", 3, step);
    boot.primitive("sqlite_backup_finish", 1, |vm, call| {
        payload::<Backup>(vm, call[0])?.get(vm).finish();
        Ok(Value::NIL)
    });
}

/// `(source, source_name, destination, destination_name)`
fn start(vm: &mut Vm, call: &Call) -> Result {
    let (source, number) = (connection(vm, call)?, rutile_vm::serial());
    let (name, destination_name) = (c_text(vm, call[1])?, c_text(vm, call[3])?);
    let destination = payload::<Database>(vm, call[2])?.get(vm).0.clone().take_turn(vm, NO_STATEMENT)?;
    if destination.is_nested {
        return Err(vm.runtime_error("cannot start a backup from inside a query of its destination"));
    }
    let started = source.take_turn(vm, NO_STATEMENT)?.start_backup(number, &name, destination, &destination_name);
    settle(vm, started)?;
    Ok(vm.new_data(ClassId::INTERNAL, Backup { source, number }).into())
}

/// `(backup, callbacks, pages)`: the result code, the pages that are left, and all the pages.
fn step(vm: &mut Vm, call: &Call) -> Result {
    let backup = payload::<Backup>(vm, call[0])?.get(vm);
    let (source, number, pages) = (backup.source.clone(), backup.number, int(call[2]) as i32);
    let turn = source.take_turn(vm, number)?;
    let (_, outcome) = operation::run(vm, turn, call[1], move |database| {
        database.hooks.running.leave();
        Ok(Answer { numbers: database.continue_backup(number, pages)?.map(i64::from), rows: Vec::new() })
    })?;
    let answer = settle(vm, outcome)?;
    Ok(list(vm, answer.numbers))
}
