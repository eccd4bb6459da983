//! What SQLite calls while it works: our own hooks, and those that lead to a program's callbacks.
#![allow(unsafe_code)]

use super::cell::{Cell, Outcome, Owned};
use super::operation::{Callback, LONG, Running};
use super::raw::{self, Database};
use libsqlite3_sys as ffi;
use rutile_vm::Moment;
use std::cell::Cell as Shared;
use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

/// SQLite's instructions between checks: a microsecond or two of the usual ones.
const CHECK_INTERVAL: c_int = 100;
const LONGEST_BUSY_PAUSE_MS: c_int = 10;

#[derive(Clone, Copy)]
pub enum WhenBusy {
    Wait(Duration),
    Ask(i64),
}

impl Default for WhenBusy {
    fn default() -> Self {
        Self::Wait(Duration::ZERO)
    }
}

#[derive(Default)]
pub struct Hooks {
    pub running: Running,
    pub when_busy: Shared<WhenBusy>,
    busy_since: Shared<Option<Instant>>,
    tracer: Shared<i64>,
    authorizer: Shared<i64>,
    pub statement_timeout: Shared<Option<Duration>>,
    /// When the running statement was first checked against that.
    pub statement_start: Shared<Option<Moment>>,
    /// Whether the last commit waited for the disk, as the next one then will.
    commits_are_slow: Shared<bool>,
    commit_start: Shared<Option<Moment>>,
    /// The program has called `interrupt`, which SQLite itself does not heed while it waits for a lock.
    pub is_interrupted: AtomicBool,
    /// A collation has given no answer, so what the statement has written may be out of order.
    pub is_spoiled: Shared<bool>,
    /// An interruption has rolled the program's transaction back. Its next statements must not each be committed.
    pub is_aborted: Shared<bool>,
}

// SAFETY: but for the atomic flags, only the holder of the connection's turn touches it.
unsafe impl Send for Hooks {}
// SAFETY: as above.
unsafe impl Sync for Hooks {}

impl Hooks {
    pub fn note_end_of_step(&self) {
        if let Some(start) = self.commit_start.take() {
            self.commits_are_slow.set(start.elapsed() > LONG);
        }
    }

    fn ask_for_number(&self, number: i64, arguments: Vec<Owned>) -> Option<c_int> {
        match self.running.ask(Callback { number, arguments, is_function: false })? {
            Cell::Integer(answer) => answer.try_into().ok(),
            _ => None,
        }
    }
}

/// A function or a collation of the program's.
struct Definition {
    hooks: Arc<Hooks>,
    number: i64,
}

// Each call below passes this connection, which is open, and a pointer that lasts for as long as SQLite keeps it:
// the database is closed before its hooks are dropped, and never moves.
impl Database {
    fn hooks_pointer(&self) -> *mut c_void {
        Arc::as_ptr(&self.hooks).cast_mut().cast()
    }

    pub(super) fn install_hooks(&self) {
        self.hooks.commits_are_slow.set(self.has_file());
        // SAFETY: see above.
        unsafe {
            ffi::sqlite3_progress_handler(self.handle(), CHECK_INTERVAL, Some(on_progress), self.hooks_pointer());
            ffi::sqlite3_commit_hook(self.handle(), Some(on_commit), self.hooks_pointer());
        }
    }

    /// SQLite's own handler could not be interrupted, and would hold up the heap.
    pub fn set_when_busy(&self, when_busy: WhenBusy) {
        self.hooks.when_busy.set(when_busy);
        // SAFETY: see above.
        unsafe { ffi::sqlite3_busy_handler(self.handle(), Some(on_busy), self.hooks_pointer()) };
    }

    pub fn use_own_busy_handler(&self, longest: Duration) {
        // SAFETY: see above.
        unsafe { ffi::sqlite3_busy_timeout(self.handle(), longest.as_millis() as c_int) };
    }

    pub fn set_tracer(&self, callback: Option<i64>) {
        self.hooks.tracer.set(callback.unwrap_or_default());
        let events = if callback.is_some() { ffi::SQLITE_TRACE_STMT } else { 0 };
        // SAFETY: see above.
        unsafe { ffi::sqlite3_trace_v2(self.handle(), events, Some(on_trace), self.hooks_pointer()) };
    }

    pub fn set_authorizer(&self, callback: Option<i64>) {
        self.hooks.authorizer.set(callback.unwrap_or_default());
        // SAFETY: see above.
        unsafe { ffi::sqlite3_set_authorizer(self.handle(), callback.and(Some(on_authorize)), self.hooks_pointer()) };
    }

    fn definition(&self, number: i64) -> *mut c_void {
        Box::into_raw(Box::new(Definition { hooks: self.hooks.clone(), number })).cast()
    }

    pub fn define_function(&self, name: &CStr, arity: c_int, flags: c_int, number: i64, is_aggregate: bool) -> Outcome {
        type Called = Option<unsafe extern "C" fn(*mut ffi::sqlite3_context, c_int, *mut *mut ffi::sqlite3_value)>;
        let (scalar, step): (Called, Called) = if is_aggregate { (None, Some(on_step)) } else { (Some(on_call), None) };
        // The low bits name the encoding that the function prefers, which for Ruby is always this one.
        let flags = (flags & !0b111) | ffi::SQLITE_UTF8;
        // SAFETY: see above. SQLite drops the definition, also if this fails.
        self.check(unsafe {
            let (handle, definition, last) = (self.handle(), self.definition(number), step.and(Some(on_last as _)));
            ffi::sqlite3_create_function_v2(
                handle,
                name.as_ptr(),
                arity,
                flags,
                definition,
                scalar,
                step,
                last,
                Some(on_drop),
            )
        })
    }

    pub fn define_collation(&self, name: &CStr, number: Option<i64>) -> Outcome {
        let (definition, compare) = (self.definition(number.unwrap_or_default()), number.and(Some(on_compare as _)));
        // SAFETY: see above. Unlike a function's, this definition stays ours if it fails.
        unsafe {
            let code = ffi::sqlite3_create_collation_v2(
                self.handle(),
                name.as_ptr(),
                ffi::SQLITE_UTF8,
                definition,
                compare,
                Some(on_drop),
            );
            self.check(code).inspect_err(|_| on_drop(definition))
        }
    }
}

// SQLite calls each function below with the pointer that was registered with it, and with live values and C strings.

unsafe extern "C" fn on_drop(definition: *mut c_void) {
    // SAFETY: see above.
    drop(unsafe { Box::from_raw(definition.cast::<Definition>()) });
}

/// Not 0 to end the statement. `sqlite3_interrupt` would also end every other one that has been started.
unsafe extern "C" fn on_progress(hooks: *mut c_void) -> c_int {
    // SAFETY: see above.
    let hooks = unsafe { &*hooks.cast::<Hooks>() };
    hooks.running.leave_if_long();
    let is_overdue = hooks.statement_timeout.get().is_some_and(|longest| {
        let start = hooks.statement_start.get().unwrap_or_else(Moment::now);
        hooks.statement_start.set(Some(start));
        start.elapsed() > longest
    });
    (is_overdue || hooks.running.is_unwanted()).into()
}

/// Not 0 to roll back instead.
unsafe extern "C" fn on_commit(hooks: *mut c_void) -> c_int {
    // SAFETY: see above.
    let hooks = unsafe { &*hooks.cast::<Hooks>() };
    if hooks.commits_are_slow.get() {
        hooks.running.leave();
    }
    hooks.commit_start.set(Some(Moment::now()));
    hooks.is_spoiled.get().into()
}

/// Not 0 to try again.
unsafe extern "C" fn on_busy(hooks: *mut c_void, tries: c_int) -> c_int {
    // SAFETY: see above.
    let hooks = unsafe { &*hooks.cast::<Hooks>() };
    let longest = match hooks.when_busy.get() {
        WhenBusy::Ask(number) => return hooks.ask_for_number(number, vec![Cell::Integer(tries.into())]).unwrap_or(0),
        WhenBusy::Wait(longest) => longest,
    };
    let since = hooks.busy_since.get().filter(|_| tries > 0).unwrap_or_else(Instant::now);
    hooks.busy_since.set(Some(since));
    let left = longest.saturating_sub(since.elapsed());
    let is_interrupted = hooks.is_interrupted.swap(false, Relaxed) && tries > 0;
    if left.is_zero() || is_interrupted || hooks.running.is_unwanted() {
        return 0;
    }
    hooks.running.leave();
    std::thread::sleep(left.min(Duration::from_millis(tries.clamp(1, LONGEST_BUSY_PAUSE_MS) as u64)));
    1
}

unsafe extern "C" fn on_trace(_: c_uint, hooks: *mut c_void, statement: *mut c_void, text: *mut c_void) -> c_int {
    // SAFETY: see above. The text is the statement's own, or a comment that names a trigger or an inner statement.
    let (hooks, sql) = unsafe {
        let is_own = ptr::eq(ffi::sqlite3_sql(statement.cast()), text.cast());
        let sql = if is_own { raw::expanded_sql(statement.cast()) } else { raw::text(text.cast()).owned() };
        (&*hooks.cast::<Hooks>(), sql)
    };
    hooks.ask_for_number(hooks.tracer.get(), vec![sql]);
    0
}

unsafe extern "C" fn on_authorize(
    hooks: *mut c_void,
    action: c_int,
    first: *const c_char,
    second: *const c_char,
    database: *const c_char,
    trigger: *const c_char,
) -> c_int {
    // SAFETY: see above.
    let (hooks, names) =
        unsafe { (&*hooks.cast::<Hooks>(), [first, second, database, trigger].map(|name| raw::text(name).owned())) };
    let arguments = [Cell::Integer(action.into())].into_iter().chain(names).collect();
    hooks.ask_for_number(hooks.authorizer.get(), arguments).unwrap_or(ffi::SQLITE_DENY)
}

unsafe extern "C" fn on_compare(
    definition: *mut c_void,
    left_len: c_int,
    left: *const c_void,
    right_len: c_int,
    right: *const c_void,
) -> c_int {
    // SAFETY: see above.
    let (Definition { hooks, number }, texts) = unsafe {
        (&*definition.cast::<Definition>(), [raw::bytes(left.cast(), left_len), raw::bytes(right.cast(), right_len)])
    };
    hooks.ask_for_number(*number, texts.map(|text| Cell::Text(text.to_vec())).into()).unwrap_or_else(|| {
        hooks.is_spoiled.set(true);
        0
    })
}

unsafe extern "C" fn on_call(context: *mut ffi::sqlite3_context, count: c_int, values: *mut *mut ffi::sqlite3_value) {
    // SAFETY: see above.
    unsafe { call_function(context, &[], count, values, true) }
}

/// An aggregate's callback first gets the number of its group, and 1 for the last call.
unsafe extern "C" fn on_step(context: *mut ffi::sqlite3_context, count: c_int, values: *mut *mut ffi::sqlite3_value) {
    // SAFETY: see above.
    unsafe { call_function(context, &[group_number(context), 0], count, values, false) }
}

unsafe extern "C" fn on_last(context: *mut ffi::sqlite3_context) {
    // SAFETY: see above.
    unsafe { call_function(context, &[group_number(context), 1], 0, ptr::null_mut(), true) }
}

unsafe fn group_number(context: *mut ffi::sqlite3_context) -> i64 {
    // SAFETY: SQLite keeps this room for the group, zeroed and aligned. It is null only with no memory left.
    let number = unsafe { ffi::sqlite3_aggregate_context(context, size_of::<i64>() as c_int).cast::<i64>().as_mut() };
    number.map_or(0, |number| {
        if *number == 0 {
            *number = rutile_vm::serial() as i64;
        }
        *number
    })
}

unsafe fn call_function(
    context: *mut ffi::sqlite3_context,
    first: &[i64],
    count: c_int,
    values: *mut *mut ffi::sqlite3_value,
    has_result: bool,
) {
    let (copied, utf8) = (ffi::SQLITE_TRANSIENT(), ffi::SQLITE_UTF8 as u8);
    // SAFETY: see above. There are `count` values, and SQLite copies the result.
    unsafe {
        let Definition { hooks, number } = &*ffi::sqlite3_user_data(context).cast::<Definition>();
        let given = (0..count as usize).map(|index| raw::value(*values.add(index)).owned());
        let arguments = first.iter().copied().map(Cell::Integer).chain(given).collect();
        match hooks.running.ask(Callback { number: *number, arguments, is_function: true }) {
            None => ffi::sqlite3_result_error(context, c"the function did not return".as_ptr(), -1),
            Some(_) if !has_result => {}
            Some(Cell::Null) => ffi::sqlite3_result_null(context),
            Some(Cell::Integer(integer)) => ffi::sqlite3_result_int64(context, integer),
            Some(Cell::Real(real)) => ffi::sqlite3_result_double(context, real),
            Some(Cell::Blob(blob)) => {
                ffi::sqlite3_result_blob64(context, blob.as_ptr().cast(), blob.len() as u64, copied)
            }
            Some(Cell::Text(text)) => {
                ffi::sqlite3_result_text64(context, text.as_ptr().cast(), text.len() as u64, copied, utf8)
            }
        }
    }
}
