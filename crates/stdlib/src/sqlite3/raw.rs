//! Statements through SQLite's C interface. rusqlite's own borrow their connection, and so could not be kept between
//! one call from Ruby and the next.
#![allow(unsafe_code)]

use super::cell::{Cell, Failure, Outcome};
use rusqlite::{Connection, ffi};
use std::collections::HashMap;
use std::ffi::{CStr, c_char, c_int};
use std::ptr::{self, NonNull};

/// A connection and its statements, by number. Only `&mut` reaches a statement, so one OS thread uses them at a time.
pub struct Handles {
    /// Dropped first, since a connection does not close while it has statements.
    statements: HashMap<u64, Statement>,
    pub connection: Connection,
}

pub struct Statement(NonNull<ffi::sqlite3_stmt>);

// SAFETY: a statement is tied to no OS thread, and this one moves only together with its connection.
unsafe impl Send for Statement {}

impl Drop for Statement {
    fn drop(&mut self) {
        // SAFETY: the pointer came from `sqlite3_prepare_v2`, and this is its only owner.
        unsafe { ffi::sqlite3_finalize(self.0.as_ptr()) };
    }
}

/// # Safety
/// `text` is null, or a C string.
unsafe fn copy_text(text: *const c_char) -> Cell {
    // SAFETY: as the caller promises.
    if text.is_null() { Cell::Null } else { Cell::Text(unsafe { CStr::from_ptr(text) }.to_bytes().to_vec()) }
}

/// # Safety
/// `database` is open, and its last call failed with `code`.
unsafe fn failure(database: *mut ffi::sqlite3, code: c_int) -> Failure {
    // SAFETY: the message is a C string that lasts until the connection's next call.
    let (message, offset) =
        unsafe { (CStr::from_ptr(ffi::sqlite3_errmsg(database)), ffi::sqlite3_error_offset(database)) };
    Failure { code, message: message.to_bytes().to_vec(), offset }
}

pub fn is_complete(sql: &CStr) -> bool {
    // SAFETY: it only reads the string.
    unsafe { ffi::sqlite3_complete(sql.as_ptr()) == 1 }
}

impl Handles {
    pub fn new(connection: Connection) -> Self {
        Self { statements: HashMap::new(), connection }
    }

    /// Prepares the first statement from byte `start` on, if there is one, and gives where it ends.
    pub fn prepare(&mut self, number: u64, sql: &CStr, start: usize) -> Outcome<usize> {
        let rest = sql[start.min(sql.count_bytes())..].as_ptr();
        let (mut statement, mut tail) = (ptr::null_mut(), rest);
        // SAFETY: the connection is open, `rest` ends in a NUL, and SQLite leaves `tail` within it.
        unsafe {
            let database = self.connection.handle();
            match ffi::sqlite3_prepare_v2(database, rest, -1, &mut statement, &mut tail) {
                ffi::SQLITE_OK => {}
                code => return Err(failure(database, code)),
            }
        }
        self.statements.extend(NonNull::new(statement).map(|statement| (number, Statement(statement))));
        Ok(tail.addr() - sql.as_ptr().addr())
    }

    pub fn statement(&mut self, number: u64) -> Option<&mut Statement> {
        self.statements.get_mut(&number)
    }

    pub fn finalize(&mut self, number: u64) {
        self.statements.remove(&number);
    }
}

// Each call below passes a live statement, which is all that SQLite asks: it checks every index itself.
impl Statement {
    fn check(&self, code: c_int) -> Outcome<()> {
        // SAFETY: see above. A statement's connection outlives it.
        if code == ffi::SQLITE_OK {
            Ok(())
        } else {
            Err(unsafe { failure(ffi::sqlite3_db_handle(self.0.as_ptr()), code) })
        }
    }

    fn column_count(&self) -> c_int {
        // SAFETY: see above.
        unsafe { ffi::sqlite3_column_count(self.0.as_ptr()) }
    }

    pub fn is_read_only(&self) -> bool {
        // SAFETY: see above.
        unsafe { ffi::sqlite3_stmt_readonly(self.0.as_ptr()) != 0 }
    }

    pub fn sql(&self) -> &[u8] {
        // SAFETY: a statement from `sqlite3_prepare_v2` keeps its text as a C string until it is next stepped.
        unsafe { CStr::from_ptr(ffi::sqlite3_sql(self.0.as_ptr())) }.to_bytes()
    }

    pub fn expanded_sql(&self) -> Cell {
        // SAFETY: the result is null or a C string, which is ours to free.
        unsafe {
            let text = ffi::sqlite3_expanded_sql(self.0.as_ptr());
            let copy = copy_text(text);
            ffi::sqlite3_free(text.cast());
            copy
        }
    }

    /// Each one's name, or null.
    pub fn parameters(&self) -> Cell {
        let statement = self.0.as_ptr();
        // SAFETY: a name is null or a C string.
        unsafe {
            let name = |index| copy_text(ffi::sqlite3_bind_parameter_name(statement, index));
            (1..=ffi::sqlite3_bind_parameter_count(statement)).map(name).collect()
        }
    }

    /// `[names, declared_types]`.
    pub fn columns(&self) -> Cell {
        // SAFETY: both functions give null or a C string.
        let each = |text: unsafe extern "C" fn(_, _) -> _| -> Cell {
            (0..self.column_count()).map(|index| unsafe { copy_text(text(self.0.as_ptr(), index)) }).collect()
        };
        Cell::List(vec![each(ffi::sqlite3_column_name), each(ffi::sqlite3_column_decltype)])
    }

    /// Whether a change of schema has made SQLite compile it again since this was last asked.
    pub fn was_recompiled(&mut self) -> bool {
        // SAFETY: see above.
        unsafe { ffi::sqlite3_stmt_status(self.0.as_ptr(), ffi::SQLITE_STMTSTATUS_REPREPARE, 1) != 0 }
    }

    pub fn reset(&mut self) {
        // SAFETY: see above. The result only repeats that of the last step.
        unsafe { ffi::sqlite3_reset(self.0.as_ptr()) };
    }

    pub fn bind(&mut self, index: c_int, value: &Cell) -> Outcome<()> {
        let (statement, copied) = (self.0.as_ptr(), ffi::SQLITE_TRANSIENT());
        // SAFETY: SQLite copies the bytes before it returns. An empty Vec's pointer is not null, which would bind NULL.
        self.check(unsafe {
            match value {
                Cell::Null | Cell::List(_) => ffi::sqlite3_bind_null(statement, index),
                Cell::Integer(integer) => ffi::sqlite3_bind_int64(statement, index, *integer),
                Cell::Real(real) => ffi::sqlite3_bind_double(statement, index, *real),
                Cell::Blob(blob) => {
                    ffi::sqlite3_bind_blob64(statement, index, blob.as_ptr().cast(), blob.len() as u64, copied)
                }
                Cell::Text(text) => {
                    let encoding = ffi::SQLITE_UTF8 as u8;
                    ffi::sqlite3_bind_text64(
                        statement,
                        index,
                        text.as_ptr().cast(),
                        text.len() as u64,
                        copied,
                        encoding,
                    )
                }
            }
        })
    }

    /// The next row, if there is one.
    pub fn step(&mut self) -> Outcome<Option<Cell>> {
        // SAFETY: see above.
        match unsafe { ffi::sqlite3_step(self.0.as_ptr()) } {
            ffi::SQLITE_ROW => Ok(Some((0..self.column_count()).map(|index| self.column(index)).collect())),
            ffi::SQLITE_DONE => Ok(None),
            code => self.check(code).map(|()| None),
        }
    }

    fn column(&self, index: c_int) -> Cell {
        let statement = self.0.as_ptr();
        // SAFETY: it stands on a row. The length is asked after the pointer, as SQLite requires, and both last until
        // the next step. The pointer is null for no bytes.
        unsafe {
            let copy = |bytes: *const u8| match ffi::sqlite3_column_bytes(statement, index) {
                len @ 1.. if !bytes.is_null() => std::slice::from_raw_parts(bytes, len as usize).to_vec(),
                _ => Vec::new(),
            };
            match ffi::sqlite3_column_type(statement, index) {
                ffi::SQLITE_INTEGER => Cell::Integer(ffi::sqlite3_column_int64(statement, index)),
                ffi::SQLITE_FLOAT => Cell::Real(ffi::sqlite3_column_double(statement, index)),
                ffi::SQLITE_TEXT => Cell::Text(copy(ffi::sqlite3_column_text(statement, index))),
                ffi::SQLITE_BLOB => Cell::Blob(copy(ffi::sqlite3_column_blob(statement, index).cast())),
                _ => Cell::Null,
            }
        }
    }
}
