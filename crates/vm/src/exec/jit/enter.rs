//! Entering compiled code from the interpreter, and asking for it once an entry point is hot.

use super::gather::address_of;
use super::library::Claim;
use super::{BlockProfile, Gatherer, Home, Profile, SharedCode, Subject, has_native_room, stats};
use crate::base::{Result, Unwind, Value, serial};
use crate::code::{Address, EntryPoint, EntryPoints, MachineCode, Unit, circumstance, mark};
use crate::exec::{Vm, process};
use crate::gc::Data;
use smallvec::SmallVec;
use std::rc::Rc;
use std::sync::Arc;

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
        self.find_running_code().map_or(Err(Unwind::PUSHED), |code| self.run_compiled(code))
    }

    /// The same for a frame that is about to run a `rescue` or `ensure` clause. `None` if that has no code.
    #[inline(never)]
    pub(crate) fn enter_handler(&mut self) -> Option<Result> {
        self.stack.top_mut().scope.marks &= !mark::HANDLING;
        let is_warm = self.stack.top().scope.unit().entry_points.is_warm();
        is_warm.then(|| self.find_running_code()).flatten().map(|code| self.run_compiled(code))
    }

    #[inline(always)]
    fn find_running_code(&mut self) -> Option<MachineCode> {
        let is_escaped = self.stack.top().scope.has(mark::ESCAPED);
        self.find_code(circumstance::RUNNING | if is_escaped { circumstance::ESCAPED } else { 0 })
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
        if !entry.is_compiling.get() {
            let is_due = self.jit.is_due(&entry);
            if self.jit.is_time_to_look(&entry, is_due) && has_native_room(self) {
                self.obtain_code(&entry, unit, is_due, settings.is_stressed);
            }
        }
        self.install_finished_code();
        entry.code.get().map(|(_, code)| code)
    }

    /// Adopts the library's code if that suits this heap. Or else, if it is due, has some compiled.
    fn obtain_code(&mut self, entry: &Rc<EntryPoint>, unit: Data<Unit>, is_due: bool, is_stressed: bool) {
        let (compiler, subject) =
            (process().os_threads().compiler.clone(), Subject::of(unit.peek(), &entry.key, self.is_seeded()));
        let offer = compiler.library.latest(&subject).filter(|shared| self.jit.wants(entry, shared));
        if offer.is_some_and(|shared| self.adopt_code(entry, unit, shared)) || !is_due {
            return;
        }
        if !self.make_code_room() {
            entry.heat.set(0);
            return entry.is_waiting.set(true);
        }
        match compiler.library.claim(subject) {
            Some(claim) => self.request_code(entry, unit, claim, is_stressed),
            None => entry.is_waiting.set(true),
        }
    }

    fn adopt_code(&mut self, entry: &Rc<EntryPoint>, unit: Data<Unit>, shared: Arc<SharedCode>) -> bool {
        let links = self.links_for(&shared, entry);
        stats::count_adoption(unit.peek(), links.as_ref().err().copied());
        let Ok(links) = links else { return false };
        self.jit.begin_adoption(entry, &shared);
        let (serial, compiled) = (shared.serial(), self.link_code(shared, &links));
        self.caches.install_code(serial, entry.clone(), compiled);
        true
    }

    fn request_code(&mut self, entry: &Rc<EntryPoint>, unit: Data<Unit>, claim: Claim, is_stressed: bool) {
        let attempts = entry.attempts.replace(entry.attempts.get() + 1);
        entry.heat.set(0);
        let is_lean = self.jit.begin_compilation(entry);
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
            own_classes: Arc::new(gathered.own_classes),
            intact: self.intact_operators(),
            attempts,
            owner: address_of(entry.owner),
            is_lean,
            unsteady_loops: entry.unsteady_loops.borrow().clone(),
            home: (!self.is_seeded())
                .then(|| Home { vm: std::ptr::from_ref(self) as Address, attention: self.attention_address() }),
            is_stressed,
        };
        self.submit(entry, claim, profile, gathered.cells, gathered.classes);
    }

    /// At the process's limit, a heap with a fair share of the code evicts it all. What is still hot is soon back.
    fn make_code_room(&mut self) -> bool {
        let shared = &process().jit;
        if !shared.has_code_room() {
            process().os_threads().compiler.library.clear();
            if !shared.has_code_room()
                && self.caches.machine_code.get_mut().size >= shared.code_limit() / EVICTING_SHARE
            {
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
