//! One call into SQLite, on a stack of its own so that a hook can pause it.
//!
//! It starts on the caller's OS thread, where most calls end within microseconds. One that proves long or must wait
//! pauses, and goes on in the pool. One that needs a Ruby callback pauses, and its caller runs that. So no Ruby frame
//! ever stands on SQLite's, and nothing unwinds through C: a call that its caller leaves is told so, and runs to its end.
//!
//! Calling Ruby from inside the hooks would be simpler, but then a supervisor's stop would have to unwind through
//! SQLite. Starting a long call again in the pool would lose its transaction, which an interruption rolls back.
#![allow(unsafe_code)]

use super::cell::{Borrowed, Outcome, Owned};
use super::raw::Database;
use super::turn::Turn;
use crate::native::payload;
use corosensei::stack::DefaultStack;
use corosensei::{Coroutine, CoroutineResult, Yielder};
use parking_lot::Mutex;
use rutile_vm::Moment;
use rutile_vm::prelude::*;
use std::cell::Cell;
use std::ptr::NonNull;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};
use std::time::Duration;

/// As much as the gem has on CRuby's main thread. Only the pages that are touched cost memory.
const STACK_SIZE: usize = 8 << 20;
/// Several times what the move to the pool and back costs.
pub const LONG: Duration = Duration::from_micros(250);
/// A simulation's clock stands still during a call, so there the checks are counted.
const MOST_CHECKS: u32 = 1000;
const FETCHES_PER_CHECK: u32 = 32;

thread_local! {
    static SPARE_STACK: Cell<Option<DefaultStack>> = const { Cell::new(None) };
}

pub struct Callback {
    pub number: i64,
    pub arguments: Vec<Owned>,
    pub is_function: bool,
}

enum Pause {
    Leave,
    Call(Callback),
}

type Pauser = Yielder<Option<Owned>, Pause>;

/// What a call gives: a few numbers, and any rows that it has read ahead.
#[derive(Default)]
pub struct Answer {
    pub numbers: [i64; 3],
    pub rows: Vec<Vec<Owned>>,
}

impl From<i64> for Answer {
    fn from(number: i64) -> Self {
        Self { numbers: [number, 0, 0], rows: Vec::new() }
    }
}

/// The call that a connection is running, as its hooks see it.
#[derive(Default)]
pub struct Running {
    /// Set only while the call's own stack is the one that runs.
    yielder: Cell<Option<NonNull<Pauser>>>,
    is_away: Cell<bool>,
    /// When the first check since the call last went on was made, and how many there have been.
    checks: Cell<Option<(Moment, u32)>>,
    fetches: Cell<u32>,
    is_unwanted: AtomicBool,
}

impl Running {
    fn pause(&self, pause: Pause) -> Option<Owned> {
        let yielder = self.yielder.take()?;
        // SAFETY: it lives at the bottom of the stack that is running.
        let answer = unsafe { yielder.as_ref() }.suspend(pause);
        self.yielder.set(Some(yielder));
        answer
    }

    /// Returns on an OS thread that may block.
    pub fn leave(&self) {
        if !self.is_away.get() {
            self.pause(Pause::Leave);
        }
    }

    pub fn leave_if_long(&self) {
        if !self.is_away.get() {
            let (start, count) = self.checks.get().unwrap_or_else(|| (Moment::now(), 0));
            self.checks.set(Some((start, count + 1)));
            if count > MOST_CHECKS || (count > 0 && start.elapsed() > LONG) {
                self.leave();
            }
        }
    }

    pub fn note_fetch(&self) {
        self.fetches.set((self.fetches.get() + 1) % FETCHES_PER_CHECK);
        if self.fetches.get() == 0 {
            self.leave_if_long();
        }
    }

    /// `None` if the callback raised, or if the caller has left.
    pub fn ask(&self, callback: Callback) -> Option<Owned> {
        if self.is_unwanted() { None } else { self.pause(Pause::Call(callback)) }
    }

    pub fn is_unwanted(&self) -> bool {
        self.is_unwanted.load(Relaxed)
    }
}

struct Operation {
    /// None once it has ended.
    coroutine: Option<Coroutine<Option<Owned>, Pause, Outcome<Answer>, DefaultStack>>,
    pause: Option<Pause>,
    outcome: Option<Outcome<Answer>>,
    database: Arc<Database>,
    turn: Option<Turn>,
}

// SAFETY: the stack holds the work, which is `Send`, and frames of SQLite, which at a hook keep nothing of their OS
// thread's. The connection has no mutex. A shared cache has a plain one, which Linux lets any thread unlock.
unsafe impl Send for Operation {}

impl Operation {
    fn resume(&mut self, answer: Option<Owned>, is_away: bool) {
        let (Some(coroutine), running) = (&mut self.coroutine, &self.database.hooks.running) else { return };
        running.is_away.set(is_away);
        running.checks.set(None);
        match super::pages::watch(running, || coroutine.resume(answer)) {
            CoroutineResult::Yield(pause) => self.pause = Some(pause),
            CoroutineResult::Return(outcome) => {
                (self.pause, self.outcome) = (None, Some(outcome));
                SPARE_STACK.set(self.coroutine.take().map(Coroutine::into_stack));
            }
        }
    }

    /// Once it is unwanted, no hook pauses it again.
    fn wind_up(&mut self) {
        let Some(turn) = self.turn.take() else { return };
        if turn.connection.is_inherited() {
            return std::mem::forget(self.coroutine.take());
        }
        self.database.hooks.running.is_unwanted.store(true, Relaxed);
        self.resume(None, true);
        self.database.hooks.running.is_unwanted.store(false, Relaxed);
    }
}

impl Drop for Operation {
    fn drop(&mut self) {
        self.wind_up();
    }
}

/// A paused call, as its caller holds it. Dropping this stops the call, so a heap that is dropped runs no Ruby for that.
struct Paused {
    operation: Arc<Mutex<Operation>>,
    /// What stopping it takes, until it has ended.
    unfinished: Option<(Arc<super::turn::Connection>, Arc<Database>)>,
    is_nested: bool,
}

impl Drop for Paused {
    fn drop(&mut self) {
        let Some((connection, database)) = self.unfinished.take().filter(|(it, _)| !it.is_inherited()) else { return };
        database.hooks.running.is_unwanted.store(true, Relaxed);
        // The function that made this call is about to go on, and with it the call beneath.
        if self.is_nested { self.operation.lock().wind_up() } else { connection.note_abandonment() }
    }
}

/// What Ruby holds of it.
#[derive(Trace)]
#[trace(skip)]
struct Handle(Weak<Mutex<Operation>>);

impl Payload for Handle {}

pub fn define(boot: &mut Boot) {
    boot.primitive("sqlite_advance", 1, |vm, call| advance(vm, operation_of(vm, call[0])?));
    boot.primitive("sqlite_answer", 2, |vm, call| {
        let (shared, answer) = (operation_of(vm, call[0])?, Borrowed::of(vm, call[1]).map(Borrowed::owned));
        let mut operation = shared.lock();
        let turn = operation.turn.as_ref().filter(|turn| !turn.connection.is_inherited());
        turn.ok_or_else(|| vm.runtime_error("the query belongs to the parent process"))?.set_in_function(false);
        operation.resume(answer, false);
        drop(operation);
        advance(vm, shared)
    });
}

fn operation_of(vm: &Vm, handle: Value) -> Result<Arc<Mutex<Operation>>> {
    payload::<Handle>(vm, handle)?.get(vm).0.upgrade().ok_or_else(|| vm.runtime_error("no query is running"))
}

/// Gives the next callback as `[number, arguments]`, or nil at the end. A tail action.
fn advance(vm: &mut Vm, shared: Arc<Mutex<Operation>>) -> Result {
    let mut operation = shared.lock();
    match operation.pause.take() {
        None => Ok(Value::NIL),
        Some(Pause::Call(Callback { number, arguments, is_function })) => {
            operation.turn.iter().for_each(|turn| turn.set_in_function(is_function));
            let arguments: Vec<_> = arguments.iter().map(|cell| cell.borrowed().value(vm)).collect();
            Ok(vm.array(&[vm.int(number), vm.array(&arguments).into()]).into())
        }
        Some(Pause::Leave) => {
            drop(operation);
            // Weak, or an interrupted wait would keep the turn until it was collected.
            let handle = Arc::downgrade(&shared);
            let go_on = move || shared.lock().resume(None, true);
            vm.offload(go_on, move |vm, ()| handle.upgrade().map_or(Ok(Value::NIL), |shared| advance(vm, shared)))
        }
    }
}

/// Runs `work` to its end, and gives the turn back. `callbacks` is the connection's table of them.
pub fn run(
    vm: &mut Vm,
    turn: Turn,
    callbacks: Value,
    work: impl FnOnce(&Database) -> Outcome<Answer> + Send + 'static,
) -> Result<(Turn, Outcome<Answer>)> {
    let stack = SPARE_STACK.take().map_or_else(|| DefaultStack::new(STACK_SIZE), Ok);
    let (stack, database) = (stack.map_err(|error| vm.os_error(error, ""))?, Arc::clone(&turn));
    let coroutine = Coroutine::with_stack(stack, move |yielder: &Yielder<_, _>, _| {
        database.hooks.running.yielder.set(Some(yielder.into()));
        let outcome = work(&database);
        database.hooks.running.yielder.set(None);
        outcome
    });
    let (connection, database, is_nested) = (&turn.connection, Arc::clone(&turn), turn.is_nested);
    let mut operation = Operation { coroutine: Some(coroutine), pause: None, outcome: None, database, turn: None };
    operation.resume(None, false);
    if let Some(outcome) = operation.outcome.take() {
        return Ok((turn, outcome));
    }
    let unfinished = Some((connection.clone(), Arc::clone(&turn)));
    operation.turn = Some(turn);
    let mut paused = Paused { operation: Arc::new(Mutex::new(operation)), unfinished, is_nested };
    let handle = vm.new_data(ClassId::INTERNAL, Handle(Arc::downgrade(&paused.operation)));
    vm.call(Value::PRIMITIVE, sym!("sqlite_drive"), &[handle.into(), callbacks])?;
    let mut operation = paused.operation.lock();
    let ending = operation.outcome.take().and_then(|outcome| Some((operation.turn.take()?, outcome)));
    drop(operation);
    paused.unfinished.take_if(|_| ending.is_some());
    ending.ok_or_else(|| vm.runtime_error("a query did not end"))
}
