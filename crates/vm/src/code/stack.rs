//! A fiber's stack: an array of frames and an array of registers, each small at first and moved when
//! it grows.
//!
//! Registers are not cleared on entry. Instead every collection that scans a stack clears what lies
//! above the top, so a stale register never outlives the cell that it points to.

use super::{Frame, NewFrame, Scope, mark};
use crate::base::Value;
use crate::gc::{Trace, Tracer};
use std::mem::ManuallyDrop;
use std::ptr::null_mut;

/// About ten times what CRuby allows, since core Ruby uses frames too.
const MAX_FRAMES: usize = 100_000;
/// Bounds a runaway recursion through very large frames at 256 MiB.
const MAX_REGISTERS: usize = 32 << 20;
const INITIAL_FRAMES: usize = 4;
const INITIAL_REGISTERS: usize = 16;

pub(crate) struct Stack {
    /// The running frame; just below `frames` when the stack is empty.
    pub top: *mut Frame,
    pub frames: *mut Frame,
    pub frames_end: *mut Frame,
    pub regs: *mut Value,
    pub regs_end: *mut Value,
}

impl Default for Stack {
    #[inline]
    fn default() -> Self {
        Self {
            top: null_mut::<Frame>().wrapping_sub(1),
            frames: null_mut(),
            frames_end: null_mut(),
            regs: null_mut(),
            regs_end: null_mut(),
        }
    }
}

fn distance<T>(from: *const T, to: *const T) -> usize {
    (to as usize).wrapping_sub(from as usize) / size_of::<T>()
}

impl Stack {
    /// As `mem::take`, a word at a time: a wider load would stall on the recent store to `top`.
    #[inline(always)]
    pub fn take(&mut self) -> Self {
        // SAFETY: each is a field of a live value.
        let taken = unsafe {
            Self {
                top: (&raw const self.top).read_volatile(),
                frames: (&raw const self.frames).read_volatile(),
                frames_end: (&raw const self.frames_end).read_volatile(),
                regs: (&raw const self.regs).read_volatile(),
                regs_end: (&raw const self.regs_end).read_volatile(),
            }
        };
        self.put(Self::default());
        taken
    }

    /// Fills a stack that has been taken, also a word at a time.
    #[inline(always)]
    pub fn put(&mut self, stack: Self) {
        let Self { top, frames, frames_end, regs, regs_end } = stack;
        std::mem::forget(stack);
        // SAFETY: each is a field of a live value.
        unsafe {
            (&raw mut self.top).write_volatile(top);
            (&raw mut self.frames).write_volatile(frames);
            (&raw mut self.frames_end).write_volatile(frames_end);
            (&raw mut self.regs).write_volatile(regs);
            (&raw mut self.regs_end).write_volatile(regs_end);
        }
    }

    #[inline]
    pub fn depth(&self) -> usize {
        distance(self.frames, self.top.wrapping_add(1))
    }

    #[inline]
    pub fn frames(&self) -> &[Frame] {
        // SAFETY: the frames up to the top are initialised.
        if self.frames.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(self.frames, self.depth()) } }
    }

    #[inline(always)]
    pub fn top(&self) -> &Frame {
        debug_assert!(self.depth() > 0);
        // SAFETY: a running stack has at least its base frame.
        unsafe { &*self.top }
    }

    #[inline(always)]
    pub fn top_mut(&mut self) -> &mut Frame {
        debug_assert!(self.depth() > 0);
        // SAFETY: as in `top`.
        unsafe { &mut *self.top }
    }

    #[inline]
    pub fn frame_mut(&mut self, index: usize) -> &mut Frame {
        // SAFETY: the frames up to the top are initialised.
        unsafe { &mut *self.frame_address(index) }
    }

    /// For one of its own frames.
    #[inline]
    pub fn index_of(&self, frame: &Frame) -> usize {
        distance(self.frames, frame)
    }

    /// Like every pointer into the stack, it is good until the stack next grows.
    #[inline(always)]
    pub fn frame_address(&self, index: usize) -> *mut Frame {
        assert!(index < self.depth());
        self.frames.wrapping_add(index)
    }

    /// The frame that `Value::frame_block` names. That frame outlives the call that it passes the block to.
    #[inline(always)]
    pub fn frame_at(&self, offset: usize) -> *mut Frame {
        debug_assert!(offset / size_of::<Frame>() < self.depth());
        self.frames.wrapping_byte_add(offset)
    }

    fn registers_in_use(&self) -> usize {
        self.frames().last().map_or(0, |frame| distance(self.regs, frame.top))
    }

    #[inline(always)]
    pub fn has_room(&self, registers: usize) -> bool {
        self.top.wrapping_add(1) != self.frames_end && self.top().top.wrapping_add(registers) <= self.regs_end
    }

    pub fn has_room_for(&self, frames: usize, registers: usize) -> bool {
        self.top.wrapping_add(frames) < self.frames_end && self.top().top.wrapping_add(registers) <= self.regs_end
    }

    /// Makes room for more frames and registers. False past the limits.
    #[cold]
    pub fn reserve(&mut self, frames: usize, registers: usize) -> bool {
        let (frames, registers) = (self.depth() + frames, self.registers_in_use() + registers);
        if frames > MAX_FRAMES || registers > MAX_REGISTERS {
            return false;
        }
        let grown =
            |capacity: usize, needed: usize| if needed > capacity { needed.max(capacity * 2) } else { capacity };
        let frames = grown(distance(self.frames, self.frames_end), frames).clamp(INITIAL_FRAMES, MAX_FRAMES);
        self.resize(frames, grown(distance(self.regs, self.regs_end), registers).max(INITIAL_REGISTERS));
        true
    }

    /// Gives back the memory of a deep recursion that has ended. True if that moved the stack.
    pub fn shrink(&mut self) -> bool {
        let frames = (self.depth() * 2).max(1024);
        let is_oversized = distance(self.frames, self.frames_end) > frames * 2;
        if is_oversized {
            self.resize(frames, (self.registers_in_use() * 2).max(1024));
        }
        is_oversized
    }

    fn resize(&mut self, frame_capacity: usize, register_capacity: usize) {
        let mut frames = ManuallyDrop::new(Vec::<Frame>::with_capacity(frame_capacity));
        let mut regs = ManuallyDrop::new(vec![Value::NIL; register_capacity]);
        frames.extend_from_slice(self.frames());
        if !self.regs.is_null() {
            // SAFETY: both arrays hold at least the registers in use.
            unsafe { regs.as_mut_ptr().copy_from_nonoverlapping(self.regs, self.registers_in_use()) };
        }
        let (new_frames, new_regs) = (frames.as_mut_ptr(), regs.as_mut_ptr());
        for frame in frames.iter_mut() {
            frame.top = new_regs.wrapping_add(distance(self.regs, frame.top));
            if !frame.scope.has(mark::ESCAPED) {
                frame.scope.regs = new_regs.wrapping_add(distance(self.regs, frame.scope.regs));
            }
            let parent = frame.scope.parent.cast::<Frame>();
            if (self.frames..self.frames_end).contains(&parent) {
                frame.scope.parent = new_frames.wrapping_add(distance(self.frames, parent)).cast();
            }
        }
        *self = Self {
            top: new_frames.wrapping_add(frames.len()).wrapping_sub(1),
            frames: new_frames,
            frames_end: new_frames.wrapping_add(frames.capacity()),
            regs: new_regs,
            regs_end: new_regs.wrapping_add(regs.capacity()),
        };
    }

    /// Pushes a frame whose registers start at `regs`. There must be room.
    #[inline(always)]
    pub fn push(&mut self, regs: *mut Value, entry: NewFrame) -> *mut Frame {
        self.push_above(self.top, regs, entry)
    }

    /// The same, for a caller that has the top frame at hand.
    #[inline(always)]
    pub fn push_above(&mut self, caller: *mut Frame, regs: *mut Value, entry: NewFrame) -> *mut Frame {
        let unit = entry.unit.peek();
        let NewFrame { context, block, parent, marks, .. } = entry;
        let scope =
            Scope { regs, unit: entry.unit, context, block, parent, env: Value::NIL, specials: Value::NIL, marks };
        let frame = caller.wrapping_add(1);
        self.top = frame;
        debug_assert!(self.top < self.frames_end && regs.wrapping_add(unit.registers) <= self.regs_end);
        let (top, via) = (regs.wrapping_add(unit.registers), std::mem::MaybeUninit::uninit());
        // SAFETY: the caller has checked for room.
        unsafe {
            frame.write(Frame {
                scope,
                pc: unit.ops.get(),
                top,
                native: std::ptr::null(),
                literal_block: Value::NIL,
                via,
            })
        };
        frame
    }

    pub fn size(&self) -> usize {
        (self.frames_end as usize - self.frames as usize) + (self.regs_end as usize - self.regs as usize)
    }
}

impl Trace for Stack {
    fn trace(&self, tracer: &mut Tracer) {
        if self.regs.is_null() {
            return;
        }
        // SAFETY: every register is initialised, and nothing else refers to them during a collection.
        let registers = unsafe { std::slice::from_raw_parts_mut(self.regs, distance(self.regs, self.regs_end)) };
        let (live, stale) = registers.split_at_mut(self.registers_in_use());
        tracer.mark_all(live);
        stale.fill(Value::NIL);
        for frame in self.frames().iter() {
            frame.trace(tracer);
            if frame.scope.has(mark::ESCAPED) {
                tracer.mark_all(frame.scope.registers());
            }
            if let Some(call) = frame.native() {
                call.each_value(|value| tracer.mark_value(value));
            }
        }
    }
}

impl Drop for Stack {
    fn drop(&mut self) {
        if !self.frames.is_null() {
            // SAFETY: `resize` took both from vectors of these capacities.
            unsafe {
                drop(Vec::from_raw_parts(self.frames, 0, distance(self.frames, self.frames_end)));
                drop(Vec::from_raw_parts(self.regs, 0, distance(self.regs, self.regs_end)));
            }
        }
    }
}
