//! The places where the interpreter enters compiled code, and when each is compiled.

use super::super::frame::mark;
use super::super::{Result, Unit, Unwind};
use super::calls::{call_uncompiled, has_native_room};
use super::gather::Gatherer;
use super::key::{Key, circumstance};
use super::{Address, BlockProfile, MachineCode, Profile};
use crate::process::process;
use crate::{Data, Value, Vm};
use smallvec::SmallVec;
use std::cell::{Cell, RefCell};
use std::rc::Rc;

/// Calls and loop iterations before a unit's entries are counted at all.
const WARM: i32 = 200;
/// How often an entry is then reached before it is compiled.
const HOT: u32 = 600;
/// Each compilation past these doubles the wait for the next, so that no program is mostly compiling.
const PROMPT_ATTEMPTS: u32 = 8;
/// Larger code takes too long to compile.
const MAX_OPS: usize = 6000;

/// What a unit keeps about compiled code.
pub(crate) struct Entries {
    countdown: Cell<i32>,
    /// What a call runs: compiled code, or `call_uncompiled`.
    for_call: Cell<MachineCode>,
    /// Its own, and those of the core's iterators that were given it as their block.
    list: RefCell<Vec<Rc<Entry>>>,
    /// The last of them that was found ready.
    latest: Cell<Option<(Key, MachineCode)>>,
}

pub(super) struct Entry {
    key: Key,
    /// The unit that lists it. Neither keeps the other alive.
    pub owner: Data<Unit>,
    heat: Cell<u32>,
    attempts: Cell<u32>,
    pub is_compiling: Cell<bool>,
    /// Its code is right, but is left too often.
    is_outdated: Cell<bool>,
    /// The serial number and address of its code.
    code: Cell<Option<(u64, MachineCode)>>,
    pub unsteady_loops: RefCell<Vec<Address>>,
}

impl Default for Entries {
    fn default() -> Self {
        let is_stressed = process().jit.settings().is_some_and(|settings| settings.is_stressed);
        let countdown = Cell::new(if is_stressed { 0 } else { WARM });
        Self { countdown, for_call: Cell::new(call_uncompiled), list: RefCell::default(), latest: Cell::new(None) }
    }
}

impl Entries {
    /// Counts a call or an iteration.
    #[inline(always)]
    pub fn is_warm(&self) -> bool {
        let left = self.countdown.get();
        left <= 0 || {
            self.countdown.set(left - 1);
            false
        }
    }

    pub(super) fn warm_up(&self) {
        self.countdown.set(0);
    }

    pub(super) fn serials(&self) -> Vec<u64> {
        self.list.borrow().iter().filter_map(|entry| entry.serial()).collect()
    }

    pub(super) fn for_call_address(&self) -> Address {
        self.for_call.as_ptr() as Address
    }
}

impl Entry {
    pub fn serial(&self) -> Option<u64> {
        self.code.get().map(|(serial, _)| serial)
    }

    pub fn set_code(&self, code: Option<(u64, MachineCode)>) {
        self.code.set(code);
        self.is_outdated.set(false);
        self.heat.set(0);
        self.route_calls(code.map_or(call_uncompiled, |(_, code)| code));
    }

    pub fn mark_outdated(&self) {
        self.is_outdated.set(true);
        self.route_calls(call_uncompiled);
    }

    /// For code that cannot be compiled.
    pub fn give_up(&self) {
        self.attempts.set(u32::MAX);
    }

    fn route_calls(&self, code: MachineCode) {
        self.owner.peek().entries.latest.set(None);
        if self.key.is_plain_call() && !self.owner.peek().is_core_iterator {
            self.owner.peek().entries.for_call.set(code);
        }
    }

    fn is_due(&self, is_stressed: bool) -> bool {
        self.heat.update(|heat| heat.saturating_add(1));
        let wait = match self.attempts.get() {
            0 if !is_stressed => HOT,
            ..PROMPT_ATTEMPTS if is_stressed || self.is_outdated.get() => 1,
            attempts => HOT.saturating_mul(2u32.saturating_pow(attempts.saturating_sub(PROMPT_ATTEMPTS))),
        };
        self.heat.get() >= wait && wait != u32::MAX
    }
}

impl Vm {
    /// Runs the top frame, which has just been pushed, as compiled code if there is any. Gives its
    /// result once it has been popped, or else what the interpreter must do next.
    #[inline]
    pub(in crate::interp) fn enter_call(&mut self) -> Result {
        let code = self.stack.top().scope.unit().entries.for_call.get();
        self.run_compiled(code)
    }

    /// The same, for a frame that was pushed off the interpreter's fast path and has not been counted.
    #[inline]
    pub(in crate::interp) fn enter_fresh_frame(&mut self) -> Result {
        self.stack.top_mut().scope.marks &= !mark::FRESH;
        if self.stack.top().scope.unit().entries.is_warm() { self.enter_call() } else { Err(Unwind::PUSHED) }
    }

    /// The same, for a frame that is about to run the head of a loop.
    #[inline(never)]
    pub(in crate::interp) fn enter_loop(&mut self) -> Result {
        let frame = self.stack.top();
        let circumstances = circumstance::LOOP | if frame.scope.has(mark::ESCAPED) { circumstance::ESCAPED } else { 0 };
        self.find_code(circumstances).map_or(Err(Unwind::PUSHED), |code| self.run_compiled(code))
    }

    /// For the top frame.
    #[inline(always)]
    pub(super) fn find_code(&mut self, circumstances: u32) -> Option<MachineCode> {
        let (owner, key) = self.key_for(self.stack.top(), circumstances);
        match owner.peek().entries.latest.get() {
            Some((latest, code)) if latest.is(&key) => Some(code),
            _ => self.search_entries(circumstances),
        }
    }

    #[inline(never)]
    fn search_entries(&mut self, circumstances: u32) -> Option<MachineCode> {
        let unit = self.stack.top().scope.unit;
        let settings = process().jit.settings().filter(|_| unit.peek().body().ops.len() <= MAX_OPS);
        let Some(settings) = settings else {
            unit.peek().entries.countdown.set(i32::MAX);
            return None;
        };
        let (owner, key) = self.key_for(self.stack.top(), circumstances);
        let Entries { list, latest, .. } = &owner.peek().entries;
        let known = match list.borrow().iter().find(|entry| entry.key.is(&key)) {
            Some(entry) if let Some((_, code)) = entry.code.get().filter(|_| !entry.is_outdated.get()) => {
                latest.set(Some((key, code)));
                return Some(code);
            }
            known => known.cloned(),
        };
        let entry = known.unwrap_or_else(|| list.borrow_mut().push_mut(Rc::new(Entry::new(key, owner))).clone());
        if !entry.is_compiling.get() && entry.is_due(settings.is_stressed) && has_native_room(self) {
            self.request_code(&entry, unit, settings.is_stressed);
        }
        self.install_finished_code();
        entry.code.get().map(|(_, code)| code)
    }

    fn request_code(&mut self, entry: &Rc<Entry>, unit: Data<Unit>, is_stressed: bool) {
        let attempts = entry.attempts.replace(entry.attempts.get() + 1);
        entry.heat.set(0);
        if !process().jit.has_code_room() {
            return entry.attempts.update(|attempts| attempts.max(PROMPT_ATTEMPTS));
        }
        let mut gatherer = Gatherer::new(self);
        let root = gatherer.add_unit(unit);
        let blocks: SmallVec<_> = entry.key.blocks().collect();
        for &block in &blocks {
            match block {
                BlockProfile::Code(unit) => _ = gatherer.add_unit(unit_at(unit)),
                BlockProfile::Symbol(name) => gatherer.add_symbol_call(name),
            }
        }
        gatherer.add_unit(entry.owner);
        let gathered = gatherer.finish();
        let profile = Profile {
            serial: process().serial(),
            root,
            start: entry.key.start(unit.peek()),
            blocks,
            receiver: entry.key.receiver(),
            units: gathered.units,
            symbol_calls: gathered.symbol_calls,
            intact: self.intact_operators(),
            attempts,
            unsteady_loops: entry.unsteady_loops.borrow().clone(),
            vm: std::ptr::from_ref(self) as Address,
            attention: self.attention_address(),
            is_stressed,
        };
        self.submit(entry, profile, gathered.cells, gathered.classes);
    }
}

impl Entry {
    fn new(key: Key, owner: Data<Unit>) -> Self {
        let (heat, attempts, is_compiling, is_outdated, code, unsteady_loops) = Default::default();
        Self { key, owner, heat, attempts, is_compiling, is_outdated, code, unsteady_loops }
    }
}

/// The unit at an address that compiled code holds, and thereby keeps alive.
pub(super) fn unit_at(address: Address) -> Data<Unit> {
    Data::assume(Value::from_bits(address as u64))
}
