//! What is done to an open connection. All of it may block, and so runs off the heap's OS thread.

use super::cell::{Cell, Failure, Outcome};
use super::operation::Running;
use super::raw::Handles;
use bstr::ByteSlice;
use rusqlite::config::DbConfig;
use rusqlite::functions::{Aggregate, Context, FunctionFlags};
use rusqlite::{Connection, OpenFlags, ffi};
use rutile_vm::process::process;
use std::ffi::CStr;
use std::path::Path;
use std::time::{Duration, Instant};

/// SQLite's instructions between checks for an interruption: some microseconds' worth.
const CHECK_INTERVAL: i32 = 1000;
const LONGEST_BUSY_PAUSE_MS: i32 = 10;
/// Reading ahead stops at this size.
const BATCH_BYTES: usize = 1 << 20;

#[derive(Clone, Copy)]
pub enum WhenBusy {
    Wait(Duration),
    Ask(i64),
}

pub struct Session {
    pub handles: Handles,
    running: Running,
    when_busy: WhenBusy,
    /// An interruption has rolled the program's transaction back. An empty one stands in for it until the program rolls
    /// back too, since its next statements would otherwise each be committed.
    is_aborted: bool,
}

impl Session {
    pub fn open(path: &Path, flags: i32, is_strict: bool, running: Running) -> Outcome<Self> {
        let mut connection = Connection::open_with_flags(path, OpenFlags::from_bits_retain(flags))?;
        // SQLite's own default, which the bundled build changes.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_FKEY, false)?;
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_DQS_DDL, !is_strict)?;
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_DQS_DML, !is_strict)?;
        // `sqlite3_interrupt` would also end every other statement of the connection that has been started.
        let watched = running.clone();
        connection.progress_handler(CHECK_INTERVAL, Some(move || watched.is_unwanted()))?;
        let when_busy = WhenBusy::Wait(Duration::ZERO);
        let mut session = Self { handles: Handles::new(connection), running, when_busy, is_aborted: false };
        session.set_when_busy(when_busy)?;
        Ok(session)
    }

    /// SQLite's own handler could not be interrupted.
    pub fn set_when_busy(&mut self, when_busy: WhenBusy) -> Outcome<()> {
        self.when_busy = when_busy;
        let (running, mut started) = (self.running.clone(), Instant::now());
        let should_retry = move |tries: i32| match when_busy {
            WhenBusy::Ask(callback) => {
                matches!(running.ask(callback, vec![i64::from(tries).into()]), Some(Cell::Integer(1)))
            }
            WhenBusy::Wait(longest) => {
                if tries == 0 {
                    started = Instant::now();
                }
                let left = longest.saturating_sub(started.elapsed());
                std::thread::sleep(left.min(Duration::from_millis(tries.clamp(1, LONGEST_BUSY_PAUSE_MS) as u64)));
                !left.is_zero() && !running.is_unwanted()
            }
        };
        Ok(self.handles.connection.busy_handler(Some(should_retry))?)
    }

    /// `[end, sql, parameters, columns]`, or `[end]` if only comments were left.
    pub fn prepare(&mut self, number: u64, sql: &CStr, start: usize) -> Outcome {
        let mut end = self.handles.prepare(number, sql, start)?;
        if self.handles.statement(number).is_some_and(|statement| is_about_busy_timeout(statement.sql())) {
            end = self.with_own_busy_timeout(|handles| handles.prepare(number, sql, start))?;
        }
        let statement = self.handles.statement(number);
        let parts = statement.map(|it| [Cell::Text(it.sql().to_vec()), it.parameters(), it.columns()]);
        Ok([(end as i64).into()].into_iter().chain(parts.into_iter().flatten()).collect())
    }

    /// `PRAGMA busy_timeout` reads and replaces SQLite's own handler, so that stands in for ours meanwhile.
    fn with_own_busy_timeout<T>(&mut self, work: impl FnOnce(&mut Handles) -> Outcome<T>) -> Outcome<T> {
        let before = if let WhenBusy::Wait(longest) = self.when_busy { longest } else { Duration::ZERO };
        self.handles.connection.busy_timeout(before)?;
        let outcome = work(&mut self.handles);
        let after = self.handles.connection.query_one("PRAGMA busy_timeout", [], |row| row.get::<_, u32>(0))?;
        let after = Duration::from_millis(after.into());
        self.set_when_busy(if after == before { self.when_busy } else { WhenBusy::Wait(after) })?;
        outcome
    }

    /// Starts the statement over if there are `bindings`. Gives `[rows, ending, columns]`, where `ending` is null while
    /// there may be more rows, 0 after the last, or a failure; and `columns` is null unless they may have changed.
    pub fn fetch(&mut self, number: u64, bindings: Option<Vec<Cell>>, count: usize) -> Outcome {
        let was_in_transaction = !self.handles.connection.is_autocommit();
        let statement = self.handles.statement(number).ok_or_else(closed_statement)?;
        if self.is_aborted {
            return self.leave_aborted_transaction(number);
        }
        let batch = if is_about_busy_timeout(statement.sql()) {
            self.with_own_busy_timeout(|handles| Batch::read(handles, number, bindings, usize::MAX))?
        } else {
            Batch::read(&mut self.handles, number, bindings, count)?
        };
        let is_interrupted = matches!(&batch.ending, Some(Err(failure)) if failure.code == ffi::SQLITE_INTERRUPT);
        if is_interrupted && was_in_transaction && self.handles.connection.is_autocommit() {
            self.is_aborted = true;
            self.handles.connection.execute_batch("BEGIN")?;
        }
        Ok(batch.into_cell())
    }

    fn leave_aborted_transaction(&mut self, number: u64) -> Outcome {
        let statement = self.handles.statement(number).ok_or_else(closed_statement)?;
        if !starts_with_keyword(statement.sql(), "rollback") {
            let message = "an interrupted statement ended the transaction, which must now be rolled back";
            return Err(Failure::new(ffi::SQLITE_ABORT, message));
        }
        // One to a savepoint fails, as that is gone. What it was to undo is undone, so it is no error.
        _ = statement.step();
        statement.reset();
        self.is_aborted = !self.handles.connection.is_autocommit();
        Ok(Batch { rows: Vec::new(), ending: Some(Ok(())), columns: Cell::Null }.into_cell())
    }

    pub fn expanded_sql(&mut self, number: u64, bindings: &[Cell]) -> Outcome {
        // A copy, since the statement itself cannot be bound while it is being read.
        let sql = self.handles.statement(number).ok_or_else(closed_statement)?.sql();
        let (sql, copy) = (std::ffi::CString::new(sql).unwrap_or_default(), process().serial());
        self.handles.prepare(copy, &sql, 0)?;
        let statement = self.handles.statement(copy).ok_or_else(closed_statement)?;
        let bound = (1..).zip(bindings).try_for_each(|(index, value)| statement.bind(index, value));
        let expanded = bound.map(|()| statement.expanded_sql());
        self.handles.finalize(copy);
        expanded
    }

    /// `[changes, total_changes, last_insert_row_id, is_in_transaction]`.
    pub fn status(&self) -> Cell {
        let it = &self.handles.connection;
        let numbers = [it.changes() as i64, it.total_changes() as i64, it.last_insert_rowid()];
        numbers.into_iter().chain([(!it.is_autocommit()).into()]).map(Cell::from).collect()
    }

    pub fn define_function(
        &self,
        name: &str,
        arity: i32,
        flags: i32,
        callback: i64,
        is_aggregate: bool,
    ) -> Outcome<()> {
        let flags = FunctionFlags::from_bits_retain(flags & ffi::SQLITE_DETERMINISTIC) | FunctionFlags::SQLITE_UTF8;
        let function = Function { running: self.running.clone(), callback };
        let connection = &self.handles.connection;
        Ok(if is_aggregate {
            connection.create_aggregate_function(name, arity, flags, function)
        } else {
            connection.create_scalar_function(name, arity, flags, move |context| function.ask([], Some(context)))
        }?)
    }
}

fn closed_statement() -> Failure {
    Failure::new(ffi::SQLITE_MISUSE, "cannot use a closed statement")
}

fn starts_with_keyword(sql: &[u8], keyword: &str) -> bool {
    sql.trim_ascii_start().get(..keyword.len()).is_some_and(|word| word.eq_ignore_ascii_case(keyword.as_bytes()))
}

fn is_about_busy_timeout(sql: &[u8]) -> bool {
    starts_with_keyword(sql, "pragma") && sql.to_ascii_lowercase().contains_str("busy_timeout")
}

struct Batch {
    rows: Vec<Cell>,
    ending: Option<Outcome<()>>,
    columns: Cell,
}

impl Batch {
    /// A statement that writes runs to its end, where it commits. Resetting it can then neither fail nor block.
    fn read(handles: &mut Handles, number: u64, bindings: Option<Vec<Cell>>, count: usize) -> Outcome<Self> {
        let statement = handles.statement(number).ok_or_else(closed_statement)?;
        if let Some(bindings) = bindings {
            statement.reset();
            (1..).zip(&bindings).try_for_each(|(index, value)| statement.bind(index, value))?;
        }
        let (mut rows, mut size, writes) = (Vec::new(), 0, !statement.is_read_only());
        let ending = loop {
            match statement.step() {
                Ok(Some(row)) => {
                    size += row.size();
                    rows.push(row);
                }
                ending => break Some(ending.map(drop)),
            }
            if !writes && (rows.len() >= count || size >= BATCH_BYTES) {
                break None;
            }
        };
        if matches!(ending, Some(Err(_))) {
            statement.reset();
            rows.retain(|_| !writes);
        }
        Ok(Self { rows, ending, columns: if statement.was_recompiled() { statement.columns() } else { Cell::Null } })
    }

    fn into_cell(self) -> Cell {
        let ending = self.ending.map_or(Cell::Null, |ending| ending.map_or_else(Failure::into_cell, |()| 0.into()));
        Cell::List(vec![Cell::List(self.rows), ending, self.columns])
    }
}

/// One that is written in Ruby. An aggregate's callback first gets the number of its group, and 1 for the last call.
struct Function {
    running: Running,
    callback: i64,
}

impl Function {
    fn ask<const N: usize>(&self, first: [i64; N], context: Option<&Context>) -> rusqlite::Result<Cell> {
        let given = context.into_iter().flat_map(|context| (0..context.len()).map(|at| context.get_raw(at).into()));
        let answer = self.running.ask(self.callback, first.map(Cell::from).into_iter().chain(given).collect());
        answer.ok_or_else(|| rusqlite::Error::UserFunctionError("the function did not return".into()))
    }
}

impl Aggregate<i64, Cell> for Function {
    fn init(&self, _: &mut Context) -> rusqlite::Result<i64> {
        Ok(process().serial() as i64)
    }

    fn step(&self, context: &mut Context, group: &mut i64) -> rusqlite::Result<()> {
        self.ask([*group, 0], Some(context)).map(drop)
    }

    fn finalize(&self, _: &mut Context, group: Option<i64>) -> rusqlite::Result<Cell> {
        self.ask([group.unwrap_or(0), 1], None)
    }
}
