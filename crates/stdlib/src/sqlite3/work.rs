//! Preparing and stepping a statement, as an operation does it.

use super::cell::{Borrowed, Cell, Failure, Outcome};
use super::hooks::WhenBusy;
use super::operation::Answer;
use super::raw::{Database, Statement};
use libsqlite3_sys as ffi;
use std::ffi::CStr;
use std::time::Duration;

/// Gives where the statement ends, and 1 if it may be `PRAGMA busy_timeout`.
pub fn prepare(database: &Database, number: u64, sql: &CStr, start: usize) -> Outcome<Answer> {
    let end = database.prepare(number, sql, start)?;
    let text = &sql.to_bytes()[start.min(end)..end];
    let mentions = |word: &[u8]| text.windows(word.len()).any(|part| part.eq_ignore_ascii_case(word));
    let is_about_busy_timeout =
        memchr::memchr(b'_', text).is_some() && mentions(b"busy_timeout") && mentions(b"pragma");
    if is_about_busy_timeout {
        database.discard(number);
        with_own_busy_handler(database, || database.prepare(number, sql, start))?;
    }
    Ok(Answer { numbers: [end as i64, is_about_busy_timeout.into(), 0], rows: Vec::new() })
}

/// `PRAGMA busy_timeout` reads and replaces SQLite's own handler, so that stands in for ours meanwhile.
fn with_own_busy_handler<T>(database: &Database, work: impl FnOnce() -> Outcome<T>) -> Outcome<T> {
    database.hooks.running.leave();
    let when_busy = database.hooks.when_busy.get();
    let before = if let WhenBusy::Wait(longest) = when_busy { longest } else { Duration::ZERO };
    database.use_own_busy_handler(before);
    let outcome = work();
    let changed = own_busy_timeout(database).filter(|&after| after != before);
    database.set_when_busy(changed.map_or(when_busy, WhenBusy::Wait));
    outcome
}

fn own_busy_timeout(database: &Database) -> Option<Duration> {
    let number = rutile_vm::serial();
    database.prepare(number, c"PRAGMA busy_timeout", 0).ok()?;
    let statement = database.statement(number).ok().filter(|statement| statement.step() == ffi::SQLITE_ROW);
    let timeout = match statement.and_then(|statement| statement.row().next()) {
        Some(Cell::Integer(milliseconds)) => Some(Duration::from_millis(milliseconds as u64)),
        _ => None,
    };
    database.discard(number);
    timeout
}

/// Gives `SQLITE_ROW` if the statement now stands on a row. Else it has ended, and any rows are in the answer.
pub fn step(database: &Database, number: u64, is_about_busy_timeout: bool) -> Outcome<Answer> {
    let (statement, hooks) = (database.statement(number)?, &database.hooks);
    if hooks.is_aborted.get() {
        return leave_aborted_transaction(database, statement);
    }
    let (writes, was_in_transaction) = (!statement.is_read_only(), database.is_in_transaction());
    let outcome = if is_about_busy_timeout {
        with_own_busy_handler(database, || advance(database, statement, true))
    } else {
        advance(database, statement, writes)
    };
    hooks.note_end_of_step();
    let is_spoiled = hooks.is_spoiled.take() && writes;
    if is_spoiled && database.is_in_transaction() {
        _ = database.execute(c"ROLLBACK");
    }
    let is_interrupted = matches!(&outcome, Err(failure) if failure.code == ffi::SQLITE_INTERRUPT);
    if (is_spoiled || is_interrupted) && was_in_transaction && !database.is_in_transaction() {
        hooks.is_aborted.set(true);
    }
    outcome
}

/// A statement that writes must run to its end, where it commits: a reset would commit too, but could hide a failure.
/// SQLite makes all its changes at the first step, so this reads nothing ahead that the program could still change.
fn advance(database: &Database, statement: Statement, runs_to_end: bool) -> Outcome<Answer> {
    let mut answer = Answer::from(i64::from(ffi::SQLITE_DONE));
    let ending = loop {
        match statement.step() {
            ffi::SQLITE_ROW if runs_to_end => answer.rows.push(statement.row().map(Borrowed::owned).collect()),
            ffi::SQLITE_ROW => return Ok(i64::from(ffi::SQLITE_ROW).into()),
            ffi::SQLITE_DONE => break Ok(answer),
            code => break database.check(code).map(|()| answer),
        }
    };
    statement.reset();
    ending
}

/// All that a rollback is to undo has been undone. One to a savepoint leaves the transaction as it is.
fn leave_aborted_transaction(database: &Database, statement: Statement) -> Outcome<Answer> {
    let words = keywords(statement.sql());
    if words.first().is_none_or(|word| !word.eq_ignore_ascii_case(b"rollback")) {
        let message = "an interrupted statement ended the transaction, which must now be rolled back";
        return Err(Failure::new(ffi::SQLITE_ABORT, message));
    }
    database.hooks.is_aborted.set(words.iter().any(|word| word.eq_ignore_ascii_case(b"to")));
    Ok(i64::from(ffi::SQLITE_DONE).into())
}

/// The words of a statement, outside its comments.
fn keywords(mut sql: &[u8]) -> Vec<&[u8]> {
    let past =
        |text: &[u8], end: &[u8]| memchr::memmem::find(&text[2..], end).map_or(text.len(), |at| 2 + at + end.len());
    let mut words = Vec::new();
    loop {
        let len = match sql {
            [] => return words,
            [b'-', b'-', ..] => past(sql, b"\n"),
            [b'/', b'*', ..] => past(sql, b"*/"),
            _ => {
                let len = sql.iter().take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'_').count();
                words.extend((len > 0).then_some(&sql[..len]));
                len.max(1)
            }
        };
        sql = &sql[len..];
    }
}
