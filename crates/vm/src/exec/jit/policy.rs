//! What is worth compiling, and how well.
//!
//! A small program spends its time in a few loops, so a heap's first compilations come early and inline all that they
//! can. A large one has thousands of methods that are only warm, for which that would cost more time and memory than it
//! saves. So later compilations wait longer and are *lean*. Lean code counts its safepoints, and is compiled again in
//! full if it passes many in a short time.

use super::{Engine, SharedCode};
use crate::code::{EntryPoint, Unit};
use crate::exec::{Vm, process};
use rutile_compiler::code::CodeKind;
use std::time::{Duration, Instant};

const GENEROUS_COMPILATIONS: u32 = 40;

/// How often a warm entry point is reached before it is compiled in full, or lean.
const HOT: u32 = 600;
const HOT_FOR_LEAN: u32 = 1_800;
/// An iterator waits longer, since the method that calls it will usually inline it with its block.
const HOT_FOR_LEAN_ITERATOR: u32 = 20_000;

/// Visits between two looks at the library.
const LOOK_SPACING: u32 = 200;

/// How often a side exit is taken before the code is compiled again. Meanwhile the caches learn what is new.
const TOLERATED_EXITS: u32 = 12;
const TOLERATED_EXITS_LATER: u32 = 200;

/// Lean code that passes this many safepoints in this time takes a noticeable share of it.
const BUSY_SAFEPOINTS: i32 = 50_000;
const BUSY_TIME: Duration = Duration::from_millis(100);

/// In instructions: what may be inlined at all, and what lean code inlines of a method and of a core iterator.
const MAX_CALLEE: usize = 400;
pub const MAX_LEAN_CALLEE: usize = 12;
const MAX_LEAN_ITERATOR: usize = 80;

fn is_stressed() -> bool {
    process().jit.settings().is_some_and(|settings| settings.is_stressed)
}

pub(super) fn may_inline(unit: &Unit, is_lean: bool) -> bool {
    unit.body().ops.len()
        <= match unit.code.kind {
            CodeKind::Method if is_lean && unit.is_core_iterator => MAX_LEAN_ITERATOR,
            CodeKind::Method if is_lean => MAX_LEAN_CALLEE,
            _ => MAX_CALLEE,
        }
}

fn start_counting(entry: &EntryPoint) {
    let owner = &entry.owner.peek().entry_points;
    owner.safepoints_left.set(if is_stressed() { 50 } else { BUSY_SAFEPOINTS });
    owner.counted_since.set(Some(Instant::now()));
}

impl Engine {
    fn is_generous(&self) -> bool {
        self.compilations < GENEROUS_COMPILATIONS
    }

    pub(super) fn is_due(&self, entry: &EntryPoint) -> bool {
        entry.is_due(match self.is_generous() || entry.owner.peek().entry_points.is_busy.get() {
            _ if is_stressed() => 1,
            true => HOT,
            false if entry.key.blocks[0].is_nil() => HOT_FOR_LEAN,
            false => HOT_FOR_LEAN_ITERATOR,
        })
    }

    /// Counts a visit, and says whether to look for code now.
    pub(super) fn is_time_to_look(&self, entry: &EntryPoint, is_due: bool) -> bool {
        let left = entry.next_look.get();
        let is_time = left == 0 || (is_due && !entry.is_waiting.get());
        entry.next_look.set(if is_time { LOOK_SPACING } else { left - 1 });
        entry.is_waiting.update(|is_waiting| is_waiting && !is_time);
        is_time
    }

    pub(super) fn wants(&self, entry: &EntryPoint, shared: &SharedCode) -> bool {
        let is_outgrown = shared.may_improve && entry.owner.peek().entry_points.is_busy.get();
        shared.serial() != entry.outdated.get() && !is_outgrown
    }

    pub(super) fn begin_adoption(&mut self, entry: &EntryPoint, shared: &SharedCode) {
        self.compilations = self.compilations.saturating_add(1);
        entry.attempts.update(|attempts| attempts.max(shared.attempts + 1));
        entry.owner.peek().entry_points.is_busy.update(|is_busy| is_busy || !shared.is_lean);
        start_counting(entry);
    }

    /// Counts a compilation, and says whether it is to be lean. Under stress, every other one is.
    pub(super) fn begin_compilation(&mut self, entry: &EntryPoint) -> bool {
        let (owner, is_generous) = (&entry.owner.peek().entry_points, self.is_generous());
        self.compilations = self.compilations.saturating_add(1);
        owner
            .is_busy
            .update(|is_busy| is_busy || if is_stressed() { self.compilations.is_multiple_of(2) } else { is_generous });
        start_counting(entry);
        !owner.is_busy.get()
    }

    pub(super) fn tolerated_exits(&self) -> u32 {
        match self.is_generous() {
            _ if is_stressed() => 1,
            true => TOLERATED_EXITS,
            false => TOLERATED_EXITS_LATER,
        }
    }
}

impl Vm {
    /// At a safepoint of compiled code. True if the code should leave, to be compiled again in full.
    pub(super) fn has_outgrown_lean_code(&mut self, serial: u64) -> bool {
        let Some(installed) = self.caches.machine_code.get_mut().installed.get(&serial) else { return false };
        let owner = &installed.entry.owner.peek().entry_points;
        if owner.safepoints_left.get() > 0 {
            return false;
        }
        owner.safepoints_left.set(BUSY_SAFEPOINTS);
        let since = owner.counted_since.replace(Some(Instant::now()));
        let is_quick = since.is_some_and(|since| since.elapsed() < BUSY_TIME)
            || process().jit.settings().is_some_and(|settings| settings.is_synchronous);
        let has_outgrown = is_quick && installed.compiled.may_improve;
        if has_outgrown {
            owner.is_busy.set(true);
            installed.entry.mark_outdated();
        }
        has_outgrown
    }
}
