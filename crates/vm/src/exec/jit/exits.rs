//! Side exits: deoptimising in the middle of compiled code, by rebuilding the frames that the interpreter would have.

use super::{shielded, stats, unit_at};
use crate::base::{Result, Unwind, Value, serial};
use crate::code::{Address, Frame, NewFrame, Scope, note};
use crate::exec::{Vm, process};
use crate::gc::Data;
use rutile_compiler::{Op, Reg, Sym};
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

/// How often a side exit is taken before the code is compiled again. Meanwhile the caches learn what is new.
const TOLERATED: u32 = 12;

pub struct SideExit {
    /// The serial number of the compilation that it belongs to.
    pub serial: u64,
    pub reason: Reason,
    /// The compiled frame, then those that were inlined into it.
    pub frames: Box<[ExitFrame]>,
    pub taken: AtomicU32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reason {
    Mismatch,
    Unreached,
    /// A check that was moved before a loop has failed.
    UnsteadyLoop,
    /// The attention word is set. The code goes on afterwards, if it can.
    Attention,
    /// The stack lacks room for what the code may push.
    NoRoom {
        frames: usize,
        registers: usize,
    },
    Forced,
}

pub struct ExitFrame {
    pub unit: Address,
    /// The call that it waits in; in the last frame, the instruction to run next.
    pub position: usize,
    /// `None` if the frame has been written already.
    pub header: Option<FrameHeader>,
    /// The unit of the block that it is passing, unless the frame says so already.
    pub literal_block: Option<Address>,
    /// The registers that are not up to date.
    pub registers: Box<[(Reg, Source)]>,
}

pub struct FrameHeader {
    pub context: Source,
    pub block: Source,
    pub parent: ParentSource,
    pub marks: u32,
}

pub enum ParentSource {
    None,
    /// An index into `SideExit::frames`.
    Frame(usize),
    Scope(Source),
}

pub enum Source {
    Constant(u64),
    /// An index into the words that the code hands over.
    Word(usize),
    /// The same, for the bits of a Float.
    Float(usize),
    /// The block that this one of `SideExit::frames` is passing.
    Block(usize),
    /// A Hash that has not been made yet.
    Keywords(Box<[(Sym, Source)]>),
}

struct Rebuilder<'vm> {
    vm: &'vm mut Vm,
    root: *mut Frame,
    words: *const u64,
}

impl Rebuilder<'_> {
    fn value(&self, source: &Source) -> Value {
        // SAFETY: the code has written every word that its exit names.
        let word = |index: usize| unsafe { self.words.add(index).read() };
        match *source {
            Source::Constant(bits) => Value::from_bits(bits),
            Source::Word(index) => Value::from_bits(word(index)),
            Source::Float(index) => self.vm.float(f64::from_bits(word(index))),
            Source::Block(frame) => {
                Value::frame_block(self.root.wrapping_add(frame) as usize - self.vm.stack.frames as usize)
            }
            Source::Keywords(ref pairs) => {
                let hash = self.vm.hash();
                pairs.iter().for_each(|(name, value)| hash.insert_distinct(self.vm, (*name).into(), self.value(value)));
                hash.value()
            }
        }
    }

    /// Leaves each frame's `pc` just past its instruction, as the interpreter does while it runs one.
    fn rebuild(&mut self, frames: &[ExitFrame]) {
        for (depth, described) in frames.iter().enumerate() {
            let unit = unit_at(described.unit);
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
            let frame = self.vm.stack.top_mut();
            frame.pc = unit.peek().ops.get().wrapping_add(described.position + 1);
            if let Some(block) = described.literal_block {
                frame.literal_block = unit_at(block).value();
            }
            for (register, source) in &described.registers {
                let value = self.value(source);
                self.vm.stack.top_mut().scope.registers_mut()[usize::from(*register)] = value;
            }
        }
    }
}

/// Gives `LEAVE`, or nil where the code may go on.
pub(super) extern "C" fn take_exit(vm: &mut Vm, root: *mut Frame, exit: &SideExit, words: *const u64) -> u64 {
    Rebuilder { vm, root, words }.rebuild(&exit.frames);
    vm.heap.roots.release();
    if exit.reason == Reason::Attention {
        return shielded(vm, |vm| vm.attend(exit));
    }
    vm.rewind();
    stats::count_exit(exit);
    match exit.reason {
        Reason::NoRoom { frames, registers } => vm.make_room(frames, registers),
        Reason::Forced => vm.jit.fuel = 1 + serial().wrapping_mul(0x9e37_79b9) % 61,
        _ => vm.learn_from(exit),
    }
    vm.leave(Unwind::PUSHED, matches!(exit.reason, Reason::NoRoom { .. }))
}

impl Vm {
    fn attend(&mut self, exit: &SideExit) -> u64 {
        let (epoch, frame) = (self.caches.epoch(), self.stack.top());
        let unit = frame.scope.unit();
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
            if !is_stale {
                return Value::NIL.bits();
            }
            self.rewind();
        } else if self.caches.machine_code.get_mut().installed.contains_key(&exit.serial) {
            stats::count_exit(exit);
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

    fn learn_from(&mut self, exit: &SideExit) {
        let is_stressed = process().jit.settings().is_some_and(|settings| settings.is_stressed);
        let taken = exit.taken.load(Relaxed).saturating_add(1);
        exit.taken.store(taken, Relaxed);
        let installed = self.caches.machine_code.get_mut().installed.get(&exit.serial);
        let (Some(installed), Some(frame)) = (installed, exit.frames.last()) else { return };
        if taken != if is_stressed { 1 } else { TOLERATED } {
            return;
        }
        let unit = unit_at(frame.unit);
        let unit = unit.peek();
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
