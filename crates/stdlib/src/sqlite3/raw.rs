//! SQLite's C interface.
//!
//! A connection is opened without SQLite's own mutex. What keeps two OS threads from using it at once is that a
//! `Database` is reached only through its connection's `Turn`.
#![allow(unsafe_code)]

use super::cell::{Borrowed, Cell, Failure, Outcome};
use super::hooks::Hooks;
use super::turn::Turn;
use foldhash::HashMap;
use libsqlite3_sys as ffi;
use std::cell::RefCell;
use std::ffi::{CStr, c_char, c_int};
use std::marker::PhantomData;
use std::ptr::{self, NonNull};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicPtr, AtomicU32};
use std::sync::{Arc, Once};

/// A connection, with its statements and backups by number.
#[derive(Default)]
pub struct Database {
    /// Null while it is not open, which SQLite refuses as misuse.
    handle: AtomicPtr<ffi::sqlite3>,
    statements: RefCell<HashMap<u64, NonNull<ffi::sqlite3_stmt>>>,
    /// Each holds its destination's turn, since a write to this database also reaches that one.
    backups: RefCell<HashMap<u64, (NonNull<ffi::sqlite3_backup>, Turn)>>,
    pub hooks: Arc<Hooks>,
}

// SAFETY: a connection is tied to no OS thread, and only the holder of the turn uses it.
unsafe impl Send for Database {}
// SAFETY: as above.
unsafe impl Sync for Database {}

impl Drop for Database {
    fn drop(&mut self) {
        self.close();
    }
}

/// How many forks lie between the first process and this one. Asking for the process's id would cost a system call.
pub fn fork_count() -> u32 {
    static COUNT: AtomicU32 = AtomicU32::new(0);
    static REGISTERED: Once = Once::new();
    extern "C" fn count_fork() {
        COUNT.fetch_add(1, Relaxed);
    }
    // SAFETY: the handler only adds to an atomic, which a forked child may do.
    REGISTERED.call_once(|| _ = unsafe { libc::pthread_atfork(None, None, Some(count_fork)) });
    COUNT.load(Relaxed)
}

/// # Safety
/// `text` is null, or a C string that lasts for `'a`.
pub unsafe fn text<'a>(text: *const c_char) -> Borrowed<'a> {
    // SAFETY: as the caller promises.
    if text.is_null() { Cell::Null } else { Cell::Text(unsafe { CStr::from_ptr(text) }.to_bytes()) }
}

/// # Safety
/// `start` is null, or has `len` bytes that last for `'a`.
pub unsafe fn bytes<'a>(start: *const u8, len: c_int) -> &'a [u8] {
    // SAFETY: as the caller promises.
    if start.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(start, len as usize) } }
}

pub fn version() -> (Borrowed<'static>, i32) {
    // SAFETY: both are constants of the library.
    unsafe { (text(ffi::sqlite3_libversion()), ffi::sqlite3_libversion_number()) }
}

pub fn is_complete(sql: &CStr) -> bool {
    // SAFETY: it only reads the string.
    unsafe { ffi::sqlite3_complete(sql.as_ptr()) == 1 }
}

/// One of the library's counters: its present and its highest value.
pub fn status(counter: c_int, resets: bool) -> Option<[i64; 2]> {
    let [mut now, mut highest] = [0; 2];
    // SAFETY: it checks the counter's number, and writes only the two results.
    let code = unsafe { ffi::sqlite3_status64(counter, &mut now, &mut highest, resets.into()) };
    (code == ffi::SQLITE_OK).then_some([now, highest])
}

// Each call below passes this connection, which is open, and C strings that outlast the call.
impl Database {
    pub(super) fn handle(&self) -> *mut ffi::sqlite3 {
        self.handle.load(Relaxed)
    }

    pub fn open(&self, path: &CStr, flags: c_int, vfs: Option<&CStr>) -> Outcome {
        super::pages::wrap_cache();
        let (mut handle, flags) = (ptr::null_mut(), (flags & !ffi::SQLITE_OPEN_FULLMUTEX) | ffi::SQLITE_OPEN_NOMUTEX);
        // SAFETY: it gives null or a handle, which must be closed even after a failure.
        let code =
            unsafe { ffi::sqlite3_open_v2(path.as_ptr(), &mut handle, flags, vfs.map_or(ptr::null(), CStr::as_ptr)) };
        self.handle.store(handle, Relaxed);
        self.check(code).inspect_err(|_| self.close())?;
        // SQLite's own default, which libsqlite3-sys changes unless it is told otherwise.
        self.configure(ffi::SQLITE_DBCONFIG_ENABLE_FKEY, false)?;
        self.install_hooks();
        Ok(())
    }

    pub fn close(&self) {
        let numbers: Vec<_> = self.statements.borrow().keys().chain(self.backups.borrow().keys()).copied().collect();
        numbers.into_iter().for_each(|number| self.discard(number));
        // SAFETY: nothing that belongs to the handle is left, and null is allowed.
        unsafe { ffi::sqlite3_close(self.handle.swap(ptr::null_mut(), Relaxed)) };
    }

    /// Frees the statement or the backup of that number, if it still exists.
    pub fn discard(&self, number: u64) {
        let (statement, backup) =
            (self.statements.borrow_mut().remove(&number), self.backups.borrow_mut().remove(&number));
        // SAFETY: the tables were their only owners. A backup's turn is given up only after it has finished.
        unsafe {
            statement.map(|statement| ffi::sqlite3_finalize(statement.as_ptr()));
            backup.map(|(backup, _turn)| ffi::sqlite3_backup_finish(backup.as_ptr()));
        }
    }

    /// The only call that needs no turn, though the connection must not be closing.
    pub fn interrupt(&self) {
        self.hooks.is_interrupted.store(true, Relaxed);
        // SAFETY: it only sets an atomic flag.
        unsafe { ffi::sqlite3_interrupt(self.handle()) }
    }

    pub fn check(&self, code: c_int) -> Outcome {
        if code == ffi::SQLITE_OK { Ok(()) } else { Err(Failure { code, ..self.last_failure() }) }
    }

    pub fn last_failure(&self) -> Failure {
        let handle = self.handle();
        // SAFETY: all three allow null, and the message is a C string that lasts until the connection's next call.
        unsafe {
            let message = CStr::from_ptr(ffi::sqlite3_errmsg(handle)).to_bytes().to_vec();
            Failure { code: ffi::sqlite3_errcode(handle), message, offset: ffi::sqlite3_error_offset(handle) }
        }
    }

    /// Takes those of the `SQLITE_DBCONFIG` options that are switches.
    pub fn configure(&self, switch: c_int, is_on: bool) -> Outcome {
        // SAFETY: a switch takes an int, and a pointer for its new value that may be null.
        self.check(unsafe {
            ffi::sqlite3_db_config(self.handle(), switch, c_int::from(is_on), ptr::null_mut::<c_int>())
        })
    }

    pub fn use_extended_codes(&self, is_on: bool) -> Outcome {
        // SAFETY: see above.
        self.check(unsafe { ffi::sqlite3_extended_result_codes(self.handle(), is_on.into()) })
    }

    pub fn allow_extensions(&self, is_on: bool) -> Outcome {
        // SAFETY: see above.
        self.check(unsafe { ffi::sqlite3_enable_load_extension(self.handle(), is_on.into()) })
    }

    pub fn load_extension(&self, path: &CStr) -> Outcome {
        let mut reason = ptr::null_mut();
        // SAFETY: the program vouches for the library. The reason is null or a C string, which is ours to free.
        unsafe {
            let code = ffi::sqlite3_load_extension(self.handle(), path.as_ptr(), ptr::null(), &mut reason);
            let message = if let Cell::Text(message) = text(reason) { message.to_vec() } else { Vec::new() };
            ffi::sqlite3_free(reason.cast());
            if code == ffi::SQLITE_OK { Ok(()) } else { Err(Failure { code, message, offset: -1 }) }
        }
    }

    /// Null for a name that is not attached, and empty for a database in memory.
    pub fn file_name(&self, database: &CStr) -> Borrowed<'_> {
        // SAFETY: the name lasts until that database is detached, which takes the turn.
        unsafe { text(ffi::sqlite3_db_filename(self.handle(), database.as_ptr())) }
    }

    pub fn has_file(&self) -> bool {
        matches!(self.file_name(c"main"), Cell::Text([_, ..]))
    }

    pub fn changes(&self) -> i64 {
        // SAFETY: see above.
        unsafe { ffi::sqlite3_changes64(self.handle()) }
    }

    pub fn total_changes(&self) -> i64 {
        // SAFETY: see above.
        unsafe { ffi::sqlite3_total_changes64(self.handle()) }
    }

    pub fn last_row_id(&self) -> i64 {
        // SAFETY: see above.
        unsafe { ffi::sqlite3_last_insert_rowid(self.handle()) }
    }

    pub fn is_in_transaction(&self) -> bool {
        // SAFETY: see above.
        unsafe { ffi::sqlite3_get_autocommit(self.handle()) == 0 }
    }

    pub fn execute(&self, sql: &CStr) -> Outcome {
        // SAFETY: see above. It may be given neither a callback nor a place for the message.
        self.check(unsafe { ffi::sqlite3_exec(self.handle(), sql.as_ptr(), None, ptr::null_mut(), ptr::null_mut()) })
    }

    /// Prepares the first statement from byte `start` on, if there is one, and gives where it ends.
    pub fn prepare(&self, number: u64, sql: &CStr, start: usize) -> Outcome<usize> {
        let rest = sql[start.min(sql.count_bytes())..].as_ptr();
        let (mut statement, mut tail) = (ptr::null_mut(), rest);
        // SAFETY: `rest` ends in a NUL, and SQLite leaves `tail` within it.
        self.check(unsafe { ffi::sqlite3_prepare_v2(self.handle(), rest, -1, &mut statement, &mut tail) })?;
        self.statements.borrow_mut().extend(NonNull::new(statement).map(|statement| (number, statement)));
        Ok(tail.addr() - sql.as_ptr().addr())
    }

    /// It must not be kept past a `discard` of its number.
    pub fn statement(&self, number: u64) -> Outcome<Statement<'_>> {
        let found = self.statements.borrow().get(&number).map(|statement| Statement(statement.as_ptr(), PhantomData));
        found.ok_or_else(|| Failure::misuse("cannot use a closed statement"))
    }

    /// Starts copying this connection's database `name` over the destination's.
    pub fn start_backup(&self, number: u64, name: &CStr, destination: Turn, destination_name: &CStr) -> Outcome {
        // SAFETY: both connections are open, and we hold both turns.
        let backup = unsafe {
            ffi::sqlite3_backup_init(destination.handle(), destination_name.as_ptr(), self.handle(), name.as_ptr())
        };
        let backup = NonNull::new(backup).ok_or_else(|| destination.last_failure())?;
        self.backups.borrow_mut().insert(number, (backup, destination));
        Ok(())
    }

    /// Gives the result code, the pages that are left, and all the pages.
    pub fn continue_backup(&self, number: u64, pages: c_int) -> Outcome<[c_int; 3]> {
        let backup = self.backups.borrow().get(&number).map(|(backup, _)| backup.as_ptr());
        let backup = backup.ok_or_else(|| Failure::misuse("cannot use a closed backup"))?;
        // SAFETY: it has not finished, and holds its destination's turn.
        Ok(unsafe {
            let code = ffi::sqlite3_backup_step(backup, pages);
            [code, ffi::sqlite3_backup_remaining(backup), ffi::sqlite3_backup_pagecount(backup)]
        })
    }
}

#[derive(Clone, Copy)]
pub struct Statement<'database>(*mut ffi::sqlite3_stmt, PhantomData<&'database Database>);

// Each call below passes a live statement, which is all that SQLite asks: it checks every index itself.
// The texts that it gives last until the statement is next stepped or reset, and are copied before that.
impl<'database> Statement<'database> {
    pub fn is_read_only(self) -> bool {
        // SAFETY: see above.
        unsafe { ffi::sqlite3_stmt_readonly(self.0) != 0 }
    }

    pub fn sql(self) -> &'database [u8] {
        // SAFETY: a statement from `sqlite3_prepare_v2` keeps its text as a C string.
        unsafe { CStr::from_ptr(ffi::sqlite3_sql(self.0)) }.to_bytes()
    }

    pub fn expanded_sql(self) -> super::cell::Owned {
        // SAFETY: see above.
        unsafe { expanded_sql(self.0) }
    }

    pub fn parameter_count(self) -> c_int {
        // SAFETY: see above.
        unsafe { ffi::sqlite3_bind_parameter_count(self.0) }
    }

    pub fn parameter_name(self, index: c_int) -> Borrowed<'database> {
        // SAFETY: see above.
        unsafe { text(ffi::sqlite3_bind_parameter_name(self.0, index)) }
    }

    pub fn column_count(self) -> c_int {
        // SAFETY: see above.
        unsafe { ffi::sqlite3_column_count(self.0) }
    }

    pub fn column_name(self, index: c_int) -> Borrowed<'database> {
        // SAFETY: see above.
        unsafe { text(ffi::sqlite3_column_name(self.0, index)) }
    }

    pub fn column_declared_type(self, index: c_int) -> Borrowed<'database> {
        // SAFETY: see above.
        unsafe { text(ffi::sqlite3_column_decltype(self.0, index)) }
    }

    pub fn column_database(self, index: c_int) -> Borrowed<'database> {
        // SAFETY: see above.
        unsafe { text(ffi::sqlite3_column_database_name(self.0, index)) }
    }

    /// One of the `SQLITE_STMTSTATUS` counters.
    pub fn counter(self, which: c_int) -> c_int {
        // SAFETY: see above. libsqlite3-sys builds with `API_ARMOR`, which checks this index too.
        unsafe { ffi::sqlite3_stmt_status(self.0, which, 0) }
    }

    pub fn reset(self) {
        // SAFETY: see above. The result only repeats that of the last step.
        unsafe { ffi::sqlite3_reset(self.0) };
    }

    pub fn clear_bindings(self) {
        // SAFETY: see above.
        unsafe { ffi::sqlite3_clear_bindings(self.0) };
    }

    pub fn bind(self, index: c_int, value: Borrowed) -> c_int {
        let (statement, copied, utf8) = (self.0, ffi::SQLITE_TRANSIENT(), ffi::SQLITE_UTF8 as u8);
        // SAFETY: SQLite copies the bytes before it returns. An empty slice's pointer is not null, which would bind NULL.
        unsafe {
            match value {
                Cell::Null => ffi::sqlite3_bind_null(statement, index),
                Cell::Integer(integer) => ffi::sqlite3_bind_int64(statement, index, integer),
                Cell::Real(real) => ffi::sqlite3_bind_double(statement, index, real),
                Cell::Blob(blob) => {
                    ffi::sqlite3_bind_blob64(statement, index, blob.as_ptr().cast(), blob.len() as u64, copied)
                }
                Cell::Text(text) => {
                    ffi::sqlite3_bind_text64(statement, index, text.as_ptr().cast(), text.len() as u64, copied, utf8)
                }
            }
        }
    }

    pub fn step(self) -> c_int {
        // SAFETY: see above.
        unsafe { ffi::sqlite3_step(self.0) }
    }

    /// The row that the last step gave.
    pub fn row(self) -> impl Iterator<Item = Borrowed<'database>> {
        // SAFETY: see above. With no mutex in use, a column's value may be read as any other.
        (0..self.column_count()).map(move |index| unsafe { value(ffi::sqlite3_column_value(self.0, index)) })
    }
}

/// # Safety
/// `statement` is live.
pub unsafe fn expanded_sql(statement: *mut ffi::sqlite3_stmt) -> super::cell::Owned {
    // SAFETY: the result is null or a C string, which is ours to free.
    unsafe {
        let expanded = ffi::sqlite3_expanded_sql(statement);
        let copy = text(expanded).owned();
        ffi::sqlite3_free(expanded.cast());
        copy
    }
}

/// # Safety
/// `value` is live, and stays unchanged for `'a`.
pub unsafe fn value<'a>(value: *mut ffi::sqlite3_value) -> Borrowed<'a> {
    // SAFETY: the length is asked after the pointer, as SQLite requires.
    unsafe {
        match ffi::sqlite3_value_type(value) {
            ffi::SQLITE_INTEGER => Cell::Integer(ffi::sqlite3_value_int64(value)),
            ffi::SQLITE_FLOAT => Cell::Real(ffi::sqlite3_value_double(value)),
            ffi::SQLITE_TEXT => Cell::Text(bytes(ffi::sqlite3_value_text(value), ffi::sqlite3_value_bytes(value))),
            ffi::SQLITE_BLOB => {
                Cell::Blob(bytes(ffi::sqlite3_value_blob(value).cast(), ffi::sqlite3_value_bytes(value)))
            }
            _ => Cell::Null,
        }
    }
}
