//! One activation of Ruby code, and the part of it that its blocks see.

use super::{Call, Context, Unit};
use crate::base::Value;
use crate::gc::{Data, Trace, Tracer};
use rutile_compiler::{Op, Reg};

pub(crate) mod mark {
    /// `return` and `break` leave this block.
    pub const LAMBDA: u32 = 1;
    /// Returns `self`, for `Class#new`.
    pub const CONSTRUCTOR: u32 = 2;
    /// Its registers have moved to an `Env`.
    pub const ESCAPED: u32 = 4;
    /// A native method waits for the frames above. Register 0 holds a serial number.
    pub const BOUNDARY: u32 = 8;
    /// The bottom of a fiber.
    pub const BASE: u32 = 16;
    /// A `catch`, with its tag in `specials`.
    pub const CATCH: u32 = 32;
    /// `Frame::via` is set.
    pub const VIA: u32 = 64;
    /// Just pushed, and not yet offered to compiled code.
    pub const FRESH: u32 = 128;
    /// It has just been sent to a `rescue` or `ensure` clause, which has yet to be offered to compiled code.
    pub const HANDLING: u32 = 1 << 16;
    /// The scope of a Proc that has been cut off from the variables around it.
    pub const ISOLATED: u32 = 1 << 15;
    pub const TRAMPOLINE: u32 = BOUNDARY | BASE;
}

/// What a block sees of the code around it. It lives in a frame, and a copy lives in its `Env`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Scope {
    pub regs: *mut Value,
    pub unit: Data<Unit>,
    pub context: Data<Context>,
    /// What `yield` calls: nil, a Proc, a Symbol or a frame block.
    pub block: Value,
    /// The scope around a block: in a lower frame, or in an `Env`.
    pub parent: *mut Scope,
    /// Its `Env`, or nil.
    pub env: Value,
    /// `$~`, or an Array of `$~` and `$_`. Once there is an `Env`, its copy counts.
    pub specials: Value,
    pub marks: u32,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Frame {
    pub scope: Scope,
    /// Just past the instruction that is running. Saved before anything that may call or raise.
    pub pc: *const Op,
    /// Where the next frame's registers start.
    pub top: *mut Value,
    /// The native method that this frame is calling, if that is still on the native stack.
    pub native: *const Call<'static>,
    /// The literal block that this frame last passed: its Unit or, once one was made, its Proc.
    pub literal_block: Value,
    /// The native method that pushed this frame and left, for backtraces.
    pub via: std::mem::MaybeUninit<Data<Context>>,
}

const _: () = assert!(size_of::<Frame>() == 104);

impl Scope {
    #[inline(always)]
    pub fn has(&self, marks: u32) -> bool {
        self.marks & marks != 0
    }

    #[inline(always)]
    pub fn unit(&self) -> &Unit {
        self.unit.peek()
    }

    #[inline(always)]
    pub fn registers(&self) -> &[Value] {
        // SAFETY: `regs` points to the unit's registers, on the stack or in the Env.
        unsafe { std::slice::from_raw_parts(self.regs, self.unit().registers) }
    }

    /// The caller applies the write barrier, unless this is a running frame's.
    #[inline(always)]
    pub fn registers_mut(&mut self) -> &mut [Value] {
        // SAFETY: as in `registers`.
        unsafe { std::slice::from_raw_parts_mut(self.regs, self.unit().registers) }
    }

    #[inline(always)]
    pub fn register_run(&self, first: Reg, count: usize) -> &[Value] {
        if count == 0 { &[] } else { &self.registers()[usize::from(first)..][..count] }
    }

    /// The same, for the arguments of a call.
    ///
    /// # Safety
    /// They must be read before the stack next grows or the registers move to the heap.
    #[inline(always)]
    pub unsafe fn arguments<'call>(&self, first: Reg, count: usize) -> &'call [Value] {
        // SAFETY: as the caller promises.
        unsafe { &*std::ptr::from_ref(self.register_run(first, count)) }
    }

    /// The frame that a scope with no `Env` is part of.
    pub fn frame(&self) -> &Frame {
        assert!(!self.has(mark::ESCAPED));
        // SAFETY: such a scope exists only as the first field of a frame.
        unsafe { &*std::ptr::from_ref(self).cast() }
    }

    pub fn parent(&self) -> Option<&Scope> {
        // SAFETY: a parent outlives its blocks: it is a lower frame, or an Env that this scope marks.
        unsafe { self.parent.as_ref() }
    }

    /// This scope and those around it.
    pub fn chain(&self) -> impl Iterator<Item = &Scope> {
        std::iter::successors(Some(self), |scope| scope.parent())
    }

    /// Whether both stand for the same activation.
    pub fn is(&self, other: &Scope) -> bool {
        self.regs == other.regs
    }

    /// Marks all but the registers.
    pub fn trace(&self, tracer: &mut Tracer) {
        let parent = self.parent().map(|parent| parent.env);
        tracer.mark_all(&[self.unit.value(), self.context.value(), self.block, self.env, self.specials, parent.into()]);
    }
}

impl Frame {
    #[inline]
    pub fn via(&self) -> Option<Data<Context>> {
        // SAFETY: the mark is set only with the field.
        self.scope.has(mark::VIA).then(|| unsafe { self.via.assume_init() })
    }

    #[inline]
    pub fn native(&self) -> Option<&Call<'_>> {
        // SAFETY: the pointer is cleared before the native method's Rust frame ends.
        unsafe { self.native.as_ref() }
    }
}

impl Trace for Frame {
    fn trace(&self, tracer: &mut Tracer) {
        self.scope.trace(tracer);
        tracer.mark_all(&[self.literal_block, self.via().into()]);
    }
}

/// What a new frame runs, and in which surroundings.
#[derive(Clone, Copy)]
pub(crate) struct NewFrame {
    pub unit: Data<Unit>,
    pub context: Data<Context>,
    pub block: Value,
    pub parent: *mut Scope,
    pub marks: u32,
}

/// The `dst` of the instruction before `pc`.
///
/// # Safety
/// That instruction must have one.
#[inline(always)]
pub(crate) unsafe fn destination(pc: *const Op) -> usize {
    // SAFETY: `Op` is `repr(u16)`, so the first field follows the tag.
    usize::from(unsafe { *pc.sub(1).cast::<u16>().add(1) })
}
