//! Entering compiled code from the interpreter, and asking for it once an entry point is hot.

use super::{BlockProfile, Gatherer, Profile, has_native_room};
use crate::base::{Result, Unwind, Value, serial};
use crate::code::{Address, EntryPoint, EntryPoints, MachineCode, Unit, circumstance, mark};
use crate::exec::{Vm, process};
use crate::gc::Data;
use smallvec::SmallVec;
use std::rc::Rc;

/// Larger code takes too long to compile.
const MAX_OPS: usize = 6000;
const EVICTING_SHARE: usize = 16;

impl Vm {
    /// Runs the top frame, which has just been pushed, as compiled code if there is any. Gives its
    /// result once it has been popped, or else what the interpreter must do next.
    #[inline]
    pub(crate) fn enter_call(&mut self) -> Result {
        let code = self.stack.top().scope.unit().entry_points.for_call.get();
        self.run_compiled(code)
    }

    /// The same, for a frame that was pushed off the interpreter's fast path and has not been counted.
    #[inline]
    pub(crate) fn enter_fresh_frame(&mut self) -> Result {
        self.stack.top_mut().scope.marks &= !mark::FRESH;
        if self.stack.top().scope.unit().entry_points.is_warm() { self.enter_call() } else { Err(Unwind::PUSHED) }
    }

    /// The same by on-stack replacement, for a frame that is about to run the head of a loop.
    #[inline(never)]
    pub(crate) fn enter_loop(&mut self) -> Result {
        let frame = self.stack.top();
        let circumstances = circumstance::LOOP | if frame.scope.has(mark::ESCAPED) { circumstance::ESCAPED } else { 0 };
        self.find_code(circumstances).map_or(Err(Unwind::PUSHED), |code| self.run_compiled(code))
    }

    /// For the top frame.
    #[inline(always)]
    pub(super) fn find_code(&mut self, circumstances: u32) -> Option<MachineCode> {
        let (owner, key) = self.key_for(self.stack.top(), circumstances);
        match owner.peek().entry_points.latest.get() {
            Some((latest, code)) if latest.is(&key) => Some(code),
            _ => self.search_entries(circumstances),
        }
    }

    #[inline(never)]
    fn search_entries(&mut self, circumstances: u32) -> Option<MachineCode> {
        let unit = self.stack.top().scope.unit;
        if unit.peek().has_traps() {
            unit.peek().lay_traps(self.caches.units.listening.in_code(&unit.peek().code));
            return None;
        }
        let settings = process()
            .jit
            .settings()
            .filter(|_| unit.peek().body().ops.len() <= MAX_OPS && self.scheduler.simulation.is_none());
        let Some(settings) = settings else {
            unit.peek().entry_points.countdown.set(i32::MAX);
            return None;
        };
        let (owner, key) = self.key_for(self.stack.top(), circumstances);
        let EntryPoints { list, latest, .. } = &owner.peek().entry_points;
        let known = match list.borrow().iter().find(|entry| entry.key.is(&key)) {
            Some(entry) if let Some((_, code)) = entry.code.get().filter(|_| !entry.is_outdated.get()) => {
                latest.set(Some((key, code)));
                return Some(code);
            }
            known => known.cloned(),
        };
        let entry = known.unwrap_or_else(|| list.borrow_mut().push_mut(Rc::new(EntryPoint::new(key, owner))).clone());
        if !entry.is_compiling.get() && self.jit.is_due(&entry) && has_native_room(self) {
            self.request_code(&entry, unit, settings.is_stressed);
        }
        self.install_finished_code();
        entry.code.get().map(|(_, code)| code)
    }

    fn request_code(&mut self, entry: &Rc<EntryPoint>, unit: Data<Unit>, is_stressed: bool) {
        let attempts = entry.attempts.replace(entry.attempts.get() + 1);
        entry.heat.set(0);
        if !self.make_code_room() {
            return entry.attempts.set(attempts);
        }
        let is_lean = self.jit.begin_compilation(entry);
        let counter = is_lean.then(|| entry.owner.peek().entry_points.safepoints_left.as_ptr() as Address);
        let mut gatherer = Gatherer::new(self, is_lean);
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
            serial: serial(),
            root,
            start: entry.key.start(unit.peek()),
            blocks,
            receiver: entry.key.receiver(),
            units: gathered.units,
            symbol_calls: gathered.symbol_calls,
            intact: self.intact_operators(),
            attempts,
            counter,
            unsteady_loops: entry.unsteady_loops.borrow().clone(),
            vm: std::ptr::from_ref(self) as Address,
            attention: self.attention_address(),
            is_stressed,
        };
        self.submit(entry, profile, gathered.cells, gathered.classes);
    }

    /// At the process's limit, a heap with a fair share of the code evicts it all. What is still hot is soon back.
    fn make_code_room(&mut self) -> bool {
        let shared = &process().jit;
        if !shared.has_code_room() {
            if self.caches.machine_code.get_mut().size >= shared.code_limit() / EVICTING_SHARE {
                self.caches.evict_code();
            }
            self.caches.machine_code.get_mut().free_retired();
        }
        shared.has_code_room()
    }
}

/// The unit at an address that compiled code holds, and thereby keeps alive.
pub(super) fn unit_at(address: Address) -> Data<Unit> {
    Data::assume(Value::from_bits(address as u64))
}
