//! Where the interpreter may enter a unit's compiled code, at a call or while it runs (OSR), and when each is due to be compiled.

use super::{MachineCode, Unit};
use crate::base::{ClassId, Value};
use crate::gc::Data;
use rutile_compiler::Op;
use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Instant;

pub type Address = usize;

pub const MAX_KNOWN_BLOCKS: usize = 3;

/// What selects among the entry points of some code. It is made at each entry, so it is only a few words.
#[derive(Clone, Copy)]
pub(crate) struct EntryKey {
    pub at: *const Op,
    pub circumstances: u32,
    pub receiver: ClassId,
    /// Units or Symbols, then nil.
    pub blocks: [Value; MAX_KNOWN_BLOCKS],
}

pub(crate) mod circumstance {
    pub const CALL: u32 = 0;
    /// At a loop's head or at a handler.
    pub const RUNNING: u32 = 1;
    pub const ESCAPED: u32 = 2;
    /// The key's `receiver` is the class of the first argument.
    pub const OF_ARGUMENT: u32 = 4;
}

impl EntryKey {
    /// Word by word, so that a key that has just been made can stay in registers.
    #[inline(always)]
    pub fn is(&self, other: &Self) -> bool {
        (self.at, self.circumstances, self.receiver) == (other.at, other.circumstances, other.receiver)
            && (0..MAX_KNOWN_BLOCKS).all(|index| self.blocks[index] == other.blocks[index])
    }

    pub fn is_plain_call(&self) -> bool {
        self.circumstances == circumstance::CALL && self.blocks[0].is_nil()
    }
}

/// Calls and loop iterations before a unit's entry points are counted at all.
const WARM: i32 = 200;

/// Each compilation past these doubles the wait for the next, so that no program is mostly compiling.
const PROMPT_ATTEMPTS: u32 = 8;
const LEAST_BACKOFF: u32 = 600;

/// What a unit keeps about compiled code.
pub(crate) struct EntryPoints {
    pub countdown: Cell<i32>,
    /// What a call runs: compiled code, or else `uncompiled`.
    pub for_call: Cell<MachineCode>,
    /// Lean code counts this down, and asks the VM at zero how long that took.
    pub safepoints_left: Cell<i32>,
    pub counted_since: Cell<Option<Instant>>,
    /// Whether its entry points deserve more than lean code.
    pub is_busy: Cell<bool>,
    uncompiled: MachineCode,
    /// Its own, and those of the core's iterators that were given it as their block.
    pub list: RefCell<Vec<Rc<EntryPoint>>>,
    /// The last of them that was found ready.
    pub latest: Cell<Option<(EntryKey, MachineCode)>>,
}

pub(crate) struct EntryPoint {
    pub key: EntryKey,
    /// The unit that lists it. Neither keeps the other alive.
    pub owner: Data<Unit>,
    pub heat: Cell<u32>,
    pub attempts: Cell<u32>,
    pub is_compiling: Cell<bool>,
    /// Its code is still right, but takes side exits too often.
    pub is_outdated: Cell<bool>,
    /// The serial number and address of its code.
    pub code: Cell<Option<(u64, MachineCode)>>,
    /// The serial number of the last code that was outdated, which is not worth adopting again.
    pub outdated: Cell<u64>,
    /// Visits until it next looks for code to adopt.
    pub next_look: Cell<u32>,
    /// Whether it has left compiling to another heap, until that look.
    pub is_waiting: Cell<bool>,
    pub unsteady_loops: RefCell<Vec<Address>>,
}

impl EntryPoints {
    pub(super) fn new(uncompiled: MachineCode, is_warm: bool) -> Self {
        let (countdown, for_call) = (Cell::new(if is_warm { 0 } else { WARM }), Cell::new(uncompiled));
        let (safepoints_left, counted_since, is_busy, list, latest) = Default::default();
        Self { countdown, for_call, safepoints_left, counted_since, is_busy, uncompiled, list, latest }
    }

    /// Counts a call or an iteration.
    #[inline(always)]
    pub fn is_warm(&self) -> bool {
        let left = self.countdown.get();
        left <= 0 || {
            self.countdown.set(left - 1);
            false
        }
    }

    pub(crate) fn warm_up(&self) {
        self.countdown.set(0);
    }

    pub(crate) fn serials(&self) -> Vec<u64> {
        self.list.borrow().iter().filter_map(|entry| entry.serial()).collect()
    }
}

impl EntryPoint {
    pub fn serial(&self) -> Option<u64> {
        self.code.get().map(|(serial, _)| serial)
    }

    pub fn set_code(&self, code: Option<(u64, MachineCode)>) {
        self.code.set(code);
        self.is_outdated.set(false);
        self.heat.set(0);
        self.route_calls(code.map(|(_, code)| code));
    }

    pub fn mark_outdated(&self) {
        self.is_outdated.set(true);
        self.outdated.set(self.serial().unwrap_or_default());
        self.route_calls(None);
    }

    /// For code that cannot be compiled.
    pub fn give_up(&self) {
        self.attempts.set(u32::MAX);
    }

    fn route_calls(&self, code: Option<MachineCode>) {
        let entry_points = &self.owner.peek().entry_points;
        entry_points.latest.set(None);
        if self.key.is_plain_call() && !self.owner.peek().is_core_iterator {
            entry_points.for_call.set(code.unwrap_or(entry_points.uncompiled));
        }
    }

    /// Counts a visit. `hot` is how many it takes at first.
    pub fn is_due(&self, hot: u32) -> bool {
        self.heat.update(|heat| heat.saturating_add(1));
        let wait = match self.attempts.get() {
            ..PROMPT_ATTEMPTS if self.is_outdated.get() => 1,
            ..PROMPT_ATTEMPTS => hot,
            attempts => hot.max(LEAST_BACKOFF).saturating_mul(2u32.saturating_pow(attempts - PROMPT_ATTEMPTS)),
        };
        self.heat.get() >= wait && wait != u32::MAX
    }

    pub fn new(key: EntryKey, owner: Data<Unit>) -> Self {
        let (heat, attempts, is_compiling, is_outdated, code) = Default::default();
        let (outdated, next_look, is_waiting, unsteady_loops) = Default::default();
        Self {
            key,
            owner,
            heat,
            attempts,
            is_compiling,
            is_outdated,
            code,
            outdated,
            next_look,
            is_waiting,
            unsteady_loops,
        }
    }
}
