//! The primitives of a prepared statement. Each takes the statement first.

use super::cell::{Borrowed, Cell, Failure, Outcome, Owned, settle};
use super::turn::{Connection, Release, Turn};
use super::{connection, operation, raw, work};
use crate::native::{failure, payload};
use libsqlite3_sys as ffi;
use rutile_core::system::{bytes, int, items, list};
use rutile_vm::prelude::*;
use smallvec::SmallVec;
use std::collections::VecDeque;
use std::ffi::{CStr, CString};
use std::sync::Arc;

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Ready,
    Reading,
    /// Its caller left in the middle of a step. The row that was on its way is lost, and must not be skipped.
    Interrupted,
    /// It has ended, and its rows are being handed out.
    Replaying,
    Done,
    Closed,
}

#[derive(Trace)]
#[trace(skip)]
struct Statement {
    connection: Arc<Connection>,
    number: u64,
    phase: Phase,
    rows: VecDeque<Vec<Owned>>,
    is_about_busy_timeout: bool,
}

impl Payload for Statement {}

impl Statement {
    fn close(&mut self) {
        if std::mem::replace(&mut self.phase, Phase::Closed) != Phase::Closed {
            self.connection.release(self.number, Release::Discard);
        }
    }

    fn reset(&mut self) {
        if std::mem::replace(&mut self.phase, Phase::Ready) == Phase::Reading {
            self.connection.release(self.number, Release::Reset);
        }
        self.rows.clear();
    }

    /// A callback may have closed it meanwhile.
    fn enter(&mut self, phase: Phase) {
        if self.phase != Phase::Closed {
            self.phase = phase;
        }
    }
}

impl Drop for Statement {
    fn drop(&mut self) {
        self.close();
    }
}

/// SQL text, which all the statements of a script share.
#[derive(Trace)]
#[trace(skip)]
struct Script(Arc<CStr>);

impl Payload for Script {
    fn outside_size(&self) -> usize {
        self.0.count_bytes()
    }
}

pub fn define(boot: &mut Boot) {
    boot.primitive("sqlite_script", 1, |vm, call| {
        let script =
            CString::new(bytes(vm, call[0])).ok().map(|sql| vm.new_data(ClassId::INTERNAL, Script(sql.into())));
        Ok(script.into())
    });
    boot.primitive("sqlite_complete?", 1, |vm, call| {
        Ok(raw::is_complete(&payload::<Script>(vm, call[0])?.get(vm).0).into())
    });
    boot.primitive("sqlite_prepare", 5, prepare);
    boot.primitive("sqlite_step", 2, step);
    boot.primitive("sqlite_bind", 3, |vm, call| {
        let (turn, number) = take_turn(vm, call)?;
        let bound = Borrowed::of(vm, call[2]).map(|cell| bind(&turn, number, int(call[1]), cell));
        drop(turn);
        Ok(settle(vm, bound.transpose())?.is_some().into())
    });
    boot.primitive("sqlite_bind_all", 2, bind_all);
    boot.primitive("sqlite_reset", 1, |vm, call| {
        open_statement(vm, call)?.get_mut(vm).reset();
        Ok(Value::NIL)
    });
    boot.primitive("sqlite_finalize", 1, |vm, call| {
        payload::<Statement>(vm, call[0])?.get_mut(vm).close();
        Ok(Value::NIL)
    });
    boot.primitive("sqlite_finalized?", 1, |vm, call| {
        Ok((payload::<Statement>(vm, call[0])?.get(vm).phase == Phase::Closed).into())
    });
    boot.primitive("sqlite_done?", 1, |vm, call| {
        Ok((payload::<Statement>(vm, call[0])?.get(vm).phase == Phase::Done).into())
    });
    define_facts(boot);
}

fn define_facts(boot: &mut Boot) {
    fn each_column(vm: &mut Vm, call: &Call, fact: impl for<'a> Fn(raw::Statement<'a>, i32) -> Borrowed<'a>) -> Result {
        look(vm, call, |vm, it| list(vm, (0..it.column_count()).map(|index| fact(it, index).value(vm))))
    }
    boot.primitive("sqlite_column_names", 1, |vm, call| each_column(vm, call, |it, at| it.column_name(at)));
    boot.primitive("sqlite_column_types", 1, |vm, call| each_column(vm, call, |it, at| it.column_declared_type(at)));
    boot.primitive("sqlite_column_databases", 1, |vm, call| each_column(vm, call, |it, at| it.column_database(at)));
    boot.primitive("sqlite_column_count", 1, |vm, call| look(vm, call, |_, it| it.column_count().into()));
    boot.primitive("sqlite_parameter_count", 1, |vm, call| look(vm, call, |_, it| it.parameter_count().into()));
    boot.primitive("sqlite_parameter_names", 1, |vm, call| {
        look(vm, call, |vm, it| list(vm, (1..=it.parameter_count()).map(|index| it.parameter_name(index).value(vm))))
    });
    boot.primitive("sqlite_sql", 1, |vm, call| look(vm, call, |vm, it| Cell::Text(it.sql()).value(vm)));
    boot.primitive("sqlite_expanded_sql", 1, |vm, call| {
        look(vm, call, |vm, it| it.expanded_sql().borrowed().value(vm))
    });
    boot.primitive("sqlite_counter", 2, |vm, call| look(vm, call, |_, it| it.counter(int(call[1]) as i32).into()));
    boot.primitive("sqlite_clear_bindings", 1, |vm, call| {
        look(vm, call, |_, it| {
            it.clear_bindings();
            Value::NIL
        })
    });
}

fn open_statement(vm: &mut Vm, call: &Call) -> Result<Data<Statement>> {
    let statement = super::own_payload::<Statement>(vm, call[0], "statement")?;
    if statement.get(vm).phase == Phase::Closed {
        return Err(failure(vm, "SQLite3::Exception", "cannot use a closed statement"));
    }
    Ok(statement)
}

fn take_turn(vm: &mut Vm, call: &Call) -> Result<(Turn, u64)> {
    let statement = open_statement(vm, call)?.get(vm);
    let (connection, number) = (statement.connection.clone(), statement.number);
    Ok((connection.take_turn(vm, number)?, number))
}

fn look(vm: &mut Vm, call: &Call, fact: impl FnOnce(&Vm, raw::Statement) -> Value) -> Result {
    let (turn, number) = take_turn(vm, call)?;
    let fact = turn.statement(number).map(|statement| fact(vm, statement));
    drop(turn);
    settle(vm, fact)
}

/// `(database, callbacks, script, start, source)`: the statement, which is closed if there was none, and where it ends.
fn prepare(vm: &mut Vm, call: &Call) -> Result {
    let (connection, number) = (connection(vm, call)?, rutile_vm::serial());
    let (sql, start) = (payload::<Script>(vm, call[2])?.get(vm).0.clone(), int(call[3]) as usize);
    let turn = connection.take_turn(vm, super::turn::NO_STATEMENT)?;
    // It is made first, so that an abandoned call leaks nothing.
    let mut statement =
        Statement { connection, number, phase: Phase::Ready, rows: VecDeque::new(), is_about_busy_timeout: false };
    let (turn, outcome) =
        operation::run(vm, turn, call[1], move |database| work::prepare(database, number, &sql, start))?;
    let is_empty = turn.statement(number).is_err();
    drop(turn);
    let [end, is_about_busy_timeout, _] = match outcome {
        Ok(answer) => answer.numbers,
        Err(failure) => {
            let rest = Cell::Text(bytes(vm, call[4]).get(start..).unwrap_or_default()).value(vm);
            return Err(failure.raise(vm, rest));
        }
    };
    statement.is_about_busy_timeout = is_about_busy_timeout == 1;
    if is_empty {
        statement.close();
    }
    Ok(vm.array(&[vm.new_data(ClassId::INTERNAL, statement).into(), vm.int(end)]).into())
}

fn bind(turn: &Turn, number: u64, position: i64, cell: Borrowed) -> Outcome {
    turn.check(turn.statement(number)?.bind(position.try_into().unwrap_or(0), cell))
}

/// `(statement, values)`. False if one of them needs Ruby, which must then bind them all again.
fn bind_all(vm: &mut Vm, call: &Call) -> Result {
    let (turn, number) = take_turn(vm, call)?;
    for (position, value) in (1..).zip(items(vm, call[1])) {
        let Some(cell) = Borrowed::of(vm, value) else { return Ok(Value::FALSE) };
        if let Err(failure) = bind(&turn, number, position, cell) {
            drop(turn);
            return Err(failure.raise(vm, Value::NIL));
        }
    }
    Ok(Value::TRUE)
}

/// `(statement, callbacks)`: the next row, or nil.
fn step(vm: &mut Vm, call: &Call) -> Result {
    let statement = super::own_payload::<Statement>(vm, call[0], "statement")?;
    if statement.get(vm).phase == Phase::Ready {
        // A query counts as a wait, however short it turns out.
        vm.check_blocking_interrupts()?;
    }
    let (turn, number) = take_turn(vm, call)?;
    let Statement { phase, is_about_busy_timeout, .. } = *statement.get(vm);
    match phase {
        Phase::Ready => turn.hooks.statement_start.set(None),
        Phase::Reading => {}
        Phase::Interrupted => {
            drop(turn);
            statement.get_mut(vm).phase = Phase::Ready;
            return settle(vm, Err(Failure::interrupted()));
        }
        Phase::Replaying | Phase::Done | Phase::Closed => return Ok(replay(vm, statement)),
    }
    let ran = operation::run(vm, turn, call[1], move |database| work::step(database, number, is_about_busy_timeout));
    let state = statement.get_mut(vm);
    match ran {
        Ok((turn, Ok(answer))) if answer.numbers[0] == i64::from(ffi::SQLITE_ROW) => {
            state.enter(Phase::Reading);
            let row = turn.statement(number).map(|statement| row(vm, statement.row()));
            drop(turn);
            settle(vm, row)
        }
        Ok((_, Ok(answer))) => {
            state.enter(Phase::Replaying);
            state.rows = answer.rows.into();
            Ok(replay(vm, statement))
        }
        Ok((turn, Err(failure))) => {
            drop(turn);
            state.enter(Phase::Ready);
            Err(failure.raise(vm, Value::NIL))
        }
        Err(unwind) => {
            state.enter(if phase == Phase::Reading { Phase::Interrupted } else { Phase::Ready });
            state.connection.release(number, Release::Reset);
            Err(unwind)
        }
    }
}

fn replay(vm: &mut Vm, statement: Data<Statement>) -> Value {
    let state = statement.get_mut(vm);
    let Some(cells) = state.rows.pop_front() else {
        state.enter(Phase::Done);
        return Value::NIL;
    };
    row(vm, cells.iter().map(Owned::borrowed))
}

fn row<'a>(vm: &Vm, cells: impl Iterator<Item = Borrowed<'a>>) -> Value {
    let values: SmallVec<[Value; 16]> = cells.map(|cell| cell.value(vm)).collect();
    let row = vm.array(&values).into();
    values.iter().filter(|value| value.as_string().is_some()).chain([&row]).for_each(|&value| vm.freeze(value));
    row
}
