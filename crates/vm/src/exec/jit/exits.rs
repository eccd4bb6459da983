//! Side exits: deoptimising in the middle of compiled code, by rebuilding the frames that the interpreter would have.

use super::{ExitFrame, ExitTable, ParentSource, Reason, SideExit, Source, shielded, stats};
use crate::base::{Result, Unwind, Value, serial};
use crate::code::{Address, Frame, Link, NewFrame, Scope, Unit, link, note};
use crate::exec::Vm;
use crate::gc::Data;
use rutile_compiler::{Op, Sym};

struct Rebuilder<'vm> {
    vm: &'vm mut Vm,
    links: *const Address,
    root: *mut Frame,
    words: *const u64,
}

impl Rebuilder<'_> {
    fn linked(&self, link: Link) -> Value {
        // SAFETY: the code is running, and its exits name only links that it has.
        Value::from_bits(unsafe { self.links.add(link as usize).read() } as u64)
    }

    fn value(&self, source: &Source) -> Value {
        // SAFETY: the code has written every word that its exit names.
        let word = |index: usize| unsafe { self.words.add(index).read() };
        match *source {
            Source::Immediate(bits) => Value::from_bits(bits),
            Source::Linked(link) => self.linked(link),
            Source::Word(index) => Value::from_bits(word(index)),
            Source::Float(index) => self.vm.float(f64::from_bits(word(index))),
            Source::Block(frame) => {
                Value::frame_block(self.root.wrapping_add(frame) as usize - self.vm.stack.frames as usize)
            }
            Source::Keywords(ref pairs) => {
                let hash = self.vm.hash();
                for &(name, ref value) in pairs {
                    hash.insert_distinct(self.vm, Sym::from_id(name).into(), self.value(value));
                }
                hash.value()
            }
        }
    }

    /// Leaves each frame's `pc` just past its instruction, as the interpreter does while it runs one.
    fn rebuild(&mut self, frames: &[ExitFrame]) {
        for (depth, described) in frames.iter().enumerate() {
            let unit: Data<Unit> = Data::assume(self.linked(described.unit));
            if let Some(header) = &described.header {
                let parent: *mut Scope = match &header.parent {
                    ParentSource::None => std::ptr::null_mut(),
                    &ParentSource::Frame(parent) => self.root.wrapping_add(parent).cast(),
                    ParentSource::Scope(source) => self.value(source).bits() as *mut Scope,
                };
                let (context, block) = (Data::assume(self.value(&header.context)), self.value(&header.block));
                let registers = self.vm.stack.top().top;
                self.vm.stack.push(registers, NewFrame { unit, context, block, parent, marks: header.marks });
            }
            self.vm.stack.top = self.root.wrapping_add(depth);
            let literal_block = described.literal_block.map(|block| self.linked(block));
            let frame = self.vm.stack.top_mut();
            frame.pc = unit.peek().ops.get().wrapping_add(described.position + 1);
            frame.literal_block = literal_block.unwrap_or(frame.literal_block);
            for (register, source) in &described.registers {
                let value = self.value(source);
                self.vm.stack.top_mut().scope.registers_mut()[usize::from(*register)] = value;
            }
        }
    }
}

/// Gives `LEAVE`, or nil where the code may go on.
pub(super) extern "C" fn take_exit(
    vm: &mut Vm,
    root: *mut Frame,
    links: *const Address,
    offset: usize,
    words: *const u64,
) -> u64 {
    // SAFETY: the code is running, and keeps its table alive.
    let table = unsafe { &*(links.add(link::EXITS as usize).read() as *const ExitTable) };
    let exit = &table.exit_at(offset);
    Rebuilder { vm, links, root, words }.rebuild(&exit.frames);
    let unit = vm.stack.top().scope.unit;
    vm.heap.roots.release();
    if exit.reason == Reason::Attention {
        return shielded(vm, |vm| vm.attend(table.serial, unit, exit));
    }
    vm.rewind();
    stats::count_exit(unit.peek(), exit);
    match exit.reason {
        Reason::NoRoom { frames, registers } => vm.make_room(frames, registers),
        Reason::Forced => vm.jit.fuel = 1 + serial().wrapping_mul(0x9e37_79b9) % 61,
        _ => vm.learn_from(table.serial, offset, unit.peek(), exit),
    }
    vm.leave(Unwind::PUSHED, matches!(exit.reason, Reason::NoRoom { .. }))
}

impl Vm {
    fn attend(&mut self, serial: u64, unit: Data<Unit>, exit: &SideExit) -> u64 {
        let (epoch, frame, unit) = (self.caches.epoch(), self.stack.top(), unit.peek());
        let op = unit.position(frame.pc).map(|position| unit.body().ops[position]);
        let is_interrupt_point = match op {
            Some(Op::InterruptPoint) => true,
            Some(Op::Yield { .. }) if self.yields_to_programs_symbol() => true,
            _ => !unit.is_builtin,
        };
        let outcome: Result<()> = self.reach_checkpoint(is_interrupt_point);
        let is_stale = self.caches.epoch() != epoch;
        if outcome.is_ok() {
            self.heap.roots.release();
            if !is_stale && !self.has_outgrown_lean_code(serial) {
                return Value::NIL.bits();
            }
            self.rewind();
        } else if self.caches.machine_code.get_mut().installed.contains_key(&serial) {
            stats::count_exit(unit, exit);
        }
        self.leave(outcome.err().unwrap_or(Unwind::PUSHED), is_stale)
    }

    /// If the stack cannot grow, the interpreter goes on until it overflows at the usual depth.
    fn make_room(&mut self, frames: usize, registers: usize) {
        let size = self.stack.size();
        if !self.stack.has_room_for(frames, registers) && self.stack.reserve(frames, registers) {
            self.count_allocation(self.stack.size() - size);
        }
        self.caches.start_epoch();
    }

    fn learn_from(&mut self, serial: u64, offset: usize, unit: &Unit, exit: &SideExit) {
        let installed = self.caches.machine_code.get_mut().installed.get_mut(&serial);
        let (Some(installed), Some(frame)) = (installed, exit.frames.last()) else { return };
        let taken = installed.exits_taken.entry(offset).or_default();
        *taken = taken.saturating_add(1);
        if *taken != self.jit.tolerated_exits() {
            return;
        }
        let notes = &unit.notes[frame.position];
        match exit.reason {
            Reason::UnsteadyLoop => {
                installed.entry.unsteady_loops.borrow_mut().push(unit.ops.get().wrapping_add(frame.position) as Address)
            }
            Reason::Unreached => notes.update(|notes| notes | note::REACHED),
            _ if notes.get() & note::FAILED_ONCE == 0 => notes.update(|notes| notes | note::FAILED_ONCE),
            _ => notes.update(|notes| notes | note::FAILED_TWICE),
        }
        installed.entry.mark_outdated();
    }
}
