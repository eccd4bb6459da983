//! Who may use a connection now.
//!
//! A caller holds the turn for one call into SQLite. Others find it taken only if that call has paused, to run a
//! callback or to go on in the pool. A call that its caller has left keeps the turn until it has ended.
//! The state's lock is held only for work that cannot block.

use super::cell::{Failure, settle};
use super::raw::{Database, fork_count};
use crate::native::failure;
use parking_lot::Mutex;
use rutile_vm::Moment;
use rutile_vm::prelude::*;
use rutile_vm::sched::{RemoteWaker, Wait, WaitKind};
use std::sync::Arc;
use std::time::Duration;

/// In place of a statement's number, for a call that concerns none.
pub const NO_STATEMENT: u64 = 0;
/// How long a caller stands back for those that the end of a turn has woken.
const COURTESY: Duration = Duration::from_millis(1);

static TURN: WaitKind = WaitKind::new(|_, _, _| Ok(Value::NIL));
/// A call that has been left ends with no help from any thread of the heap.
static ABANDONED_TURN: WaitKind = WaitKind { can_deadlock: false, ..TURN };

#[derive(Clone, Copy)]
pub enum Release {
    Reset,
    Discard,
}

struct Holder {
    statement: u64,
    /// SQLite lets a function use the connection that calls it, and no other callback.
    is_in_function: bool,
}

#[derive(Default)]
struct State {
    /// Each after the first is a call from the function that the one before it is running.
    holders: Vec<Holder>,
    /// The holders' fiber, as bits that are only compared. None once it has left the call.
    fiber: Option<u64>,
    waiters: Vec<RemoteWaker>,
    has_woken_waiters: bool,
    /// What could not be done at once, as the turn was taken.
    releases: Vec<(u64, Release)>,
    is_closed: bool,
}

pub struct Connection {
    database: Arc<Database>,
    state: Mutex<State>,
    forks: u32,
}

impl Drop for Connection {
    fn drop(&mut self) {
        if self.is_inherited() {
            std::mem::forget(self.database.clone());
        }
    }
}

impl Connection {
    pub fn new() -> Arc<Self> {
        Arc::new(Self { database: Arc::default(), state: Mutex::default(), forks: fork_count() })
    }

    /// SQLite's locks do not survive `fork`, and a child that used or closed the connection could corrupt the file.
    pub fn is_inherited(&self) -> bool {
        self.forks != fork_count()
    }

    pub fn is_closed(&self) -> bool {
        self.is_inherited() || self.state.lock().is_closed
    }

    pub fn interrupt(&self) {
        let state = self.state.lock();
        if !state.is_closed {
            self.database.interrupt();
        }
    }

    /// Resets or frees a statement, now or as soon as the turn allows.
    pub fn release(&self, number: u64, how: Release) {
        if !self.is_inherited() {
            let mut state = self.state.lock();
            if state.holders.is_empty() { self.carry_out(number, how) } else { state.releases.push((number, how)) }
        }
    }

    fn carry_out(&self, number: u64, how: Release) {
        match how {
            Release::Reset => _ = self.database.statement(number).map(|statement| statement.reset()),
            Release::Discard => self.database.discard(number),
        }
    }

    fn catch_up(&self, State { releases, holders, .. }: &mut State) {
        let is_idle = |(number, _): &mut (u64, Release)| holders.iter().all(|holder| holder.statement != *number);
        releases.extract_if(.., is_idle).for_each(|(number, how)| self.carry_out(number, how));
    }

    /// Waits for the turn, and raises if the connection is closed.
    pub fn take_turn(self: &Arc<Self>, vm: &mut Vm, statement: u64) -> Result<Turn> {
        let (fiber, mut has_waited) = (vm.current_fiber().value().bits(), false);
        while let Some(mut state) = (!self.is_inherited()).then(|| self.state.lock()).filter(|state| !state.is_closed) {
            // Else a caller that makes one long query after another would never let anyone in between.
            let must_stand_back = std::mem::take(&mut state.has_woken_waiters) && !has_waited;
            let may_go = match state.holders.last() {
                None => !must_stand_back,
                Some(_) if state.fiber != Some(fiber) => false,
                Some(last) => {
                    let is_running = state.holders.iter().any(|holder| holder.statement == statement);
                    if !last.is_in_function || (is_running && statement != NO_STATEMENT) {
                        drop(state);
                        return settle(vm, Err(Failure::misuse("cannot use a database from inside its own query")));
                    }
                    self.catch_up(&mut state);
                    true
                }
            };
            if may_go {
                state.fiber = Some(fiber);
                state.holders.push(Holder { statement, is_in_function: false });
                return Ok(Turn { connection: self.clone(), is_nested: state.holders.len() > 1 });
            }
            drop(state);
            vm.nested(|vm| self.wait(vm))?;
            has_waited = true;
        }
        let what = if statement == NO_STATEMENT { "" } else { "a statement associated with " };
        Err(failure(vm, "SQLite3::Exception", format_args!("cannot use {what}a closed database")))
    }

    fn wait(&self, vm: &mut Vm) -> Result {
        let mut state = self.state.lock();
        let kind = if state.fiber.is_some() { &TURN } else { &ABANDONED_TURN };
        let deadline = state.holders.is_empty().then(|| Moment::after(COURTESY));
        if deadline.is_none() {
            state.waiters.push(vm.remote_waker(kind));
        }
        drop(state);
        vm.park(Wait::new(kind, Value::NIL).until(deadline))
    }

    /// The holder's caller has left, and its call is still ending.
    pub fn note_abandonment(&self) {
        let mut state = self.state.lock();
        state.fiber = None;
        state.waiters.drain(..).for_each(|waiter| waiter.wake());
    }
}

/// The right to use the database.
pub struct Turn {
    pub connection: Arc<Connection>,
    pub is_nested: bool,
}

impl std::ops::Deref for Turn {
    type Target = Arc<Database>;

    fn deref(&self) -> &Arc<Database> {
        &self.connection.database
    }
}

impl Turn {
    pub fn set_in_function(&self, is_in_function: bool) {
        self.connection.state.lock().holders.last_mut().into_iter().for_each(|it| it.is_in_function = is_in_function);
    }

    /// No later caller gets a turn.
    pub fn mark_closed(&self) {
        self.connection.state.lock().is_closed = true;
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        if self.connection.is_inherited() {
            return;
        }
        let mut state = self.connection.state.lock();
        state.holders.pop();
        self.connection.catch_up(&mut state);
        if state.holders.is_empty() {
            state.fiber = None;
            state.has_woken_waiters |= !state.waiters.is_empty();
            state.waiters.drain(..).for_each(|waiter| waiter.wake());
        }
    }
}
