//! Where compiled code finds things: offsets in bytes, bit patterns, and the functions that it calls.

use super::{calls, exits, leaves};
use crate::base::{Age, ClassId, HEADER_SIZE, Header, Kind, Shape, Value, attention, flags};
use crate::code::{Address, Context, Frame, MachineCode, Scope, Unit, mark};
use crate::exec::Vm;
use crate::gc::{Heap, PAYLOAD_OFFSET};
use std::mem::offset_of;

/// What compiled code and its helpers give in place of a value, to say that the code must deoptimise.
pub const LEAVE: u64 = 0x34;
pub const UNSET: u64 = Value::UNSET.bits();
pub const SYMBOL_TAG: u64 = crate::base::SYMBOL_TAG;
pub const FRAME_BLOCK_TAG: u64 = crate::base::FRAME_BLOCK_TAG;
pub const FLOAT_BIAS: u64 = crate::base::FLOAT_BIAS;
pub const SAFEPOINT: u32 = attention::SAFEPOINT;
/// Compiled code runs only while this much of the native stack is left, so that deep recursion costs
/// native methods little of theirs.
pub const NATIVE_RESERVE: usize = 6 << 20;

macro_rules! offsets {
    ($($name:ident = $offset:expr),* $(,)?) => { $(pub const $name: i32 = $offset as i32;)* };
}

pub mod vm {
    use super::*;
    offsets!(
        TOP = offset_of!(Vm, stack.top),
        FRAMES = offset_of!(Vm, stack.frames),
        FRAMES_END = offset_of!(Vm, stack.frames_end),
        REGISTERS_END = offset_of!(Vm, stack.regs_end),
        NATIVE_LIMIT = offset_of!(Vm, native_stacks.limit),
        FUEL = offset_of!(Vm, jit.fuel),
    );

    /// For a cell of at least `bytes`: its real size, and the offset of its run's cursor. The limit follows that.
    pub fn run_for(bytes: usize) -> (usize, i32) {
        (crate::gc::cell_size(bytes), (offset_of!(Vm, heap) + Heap::run_offset(bytes)) as i32)
    }
}

pub mod unit {
    use super::*;
    const FOR_CALL: usize = PAYLOAD_OFFSET + offset_of!(Unit, entry_points.for_call);
    offsets!(
        FUNCTION = FOR_CALL + offset_of!(MachineCode, function),
        LINKS = FOR_CALL + offset_of!(MachineCode, links),
        SAFEPOINTS_LEFT = PAYLOAD_OFFSET + offset_of!(Unit, entry_points.safepoints_left),
    );
}

/// A scope is the start of its frame.
pub mod frame {
    use super::*;
    offsets!(
        SIZE = size_of::<Frame>(),
        REGISTERS = offset_of!(Scope, regs),
        UNIT = offset_of!(Scope, unit),
        CONTEXT = offset_of!(Scope, context),
        BLOCK = offset_of!(Scope, block),
        PARENT = offset_of!(Scope, parent),
        ENV = offset_of!(Scope, env),
        SPECIALS = offset_of!(Scope, specials),
        MARKS = offset_of!(Scope, marks),
        PC = offset_of!(Frame, pc),
        TOP = offset_of!(Frame, top),
        NATIVE = offset_of!(Frame, native),
        LITERAL_BLOCK = offset_of!(Frame, literal_block),
    );
    pub const CONSTRUCTOR: u32 = mark::CONSTRUCTOR;
    pub const LAMBDA: u32 = mark::LAMBDA;
}

pub mod cell {
    use super::*;
    offsets!(
        CLASS = offset_of!(Header, class),
        SHAPE = offset_of!(Header, shape),
        KIND = offset_of!(Header, kind),
        FLAGS = offset_of!(Header, flags),
        AGE = offset_of!(Header, age),
        AUX = offset_of!(Header, aux),
        EXTRA = offset_of!(Header, extra),
        CONTENTS = HEADER_SIZE,
        PAYLOAD = PAYLOAD_OFFSET,
        CONSTANT_KEY = PAYLOAD_OFFSET + offset_of!(Context, constant_key),
        SUPER_KEY = PAYLOAD_OFFSET + offset_of!(Context, super_key),
    );
    pub const OLD: u8 = Age::Old as u8;
    pub const YOUNG: u8 = Age::Young as u8;
    pub const FROZEN: u8 = flags::FROZEN;
    /// The flags under which a write needs a check.
    pub const GUARDED: u8 = flags::GUARDED;

    /// The two words of a new cell's header. A plain object has `slots`.
    pub fn header(class: ClassId, kind: Kind, slots: usize) -> [u64; 2] {
        let header = Header::new(class, kind);
        header.shape.set(Shape(root_shape(slots)));
        header.aux.set(slots as u8);
        // SAFETY: a header is sixteen bytes of integers, with no padding.
        unsafe { std::mem::transmute(header) }
    }

    pub fn root_shape(slots: usize) -> u32 {
        Shape::root(slots).0
    }
}

pub use crate::code::block::offsets as proc;
pub use crate::object::array::offsets as array;
pub use crate::object::hash_table::offsets as hash;
pub use crate::object::range::offsets as range;
pub use crate::object::string::offsets as string;

/// The number by which a cell's header names the class, in this heap.
pub fn class_number(class: ClassId) -> u32 {
    class.0
}

/// The class of a value that is no cell.
pub fn class_of_immediate(bits: u64) -> Option<ClassId> {
    let value = Value::from_bits(bits);
    (!value.is_heap()).then(|| value.class())
}

macro_rules! helpers {
    ($($name:ident => $function:path),* $(,)?) => {
        /// Each takes the VM and then words, and gives a word.
        #[derive(Clone, Copy)]
        pub enum Helper { $($name),* }

        impl Helper {
            pub fn address(self) -> Address {
                match self { $(Self::$name => $function as *const () as Address),* }
            }
        }
    };
}

helpers! {
    CallNative => calls::call_native::<false>,
    CallNativeWithKeywords => calls::call_native::<true>,
    CallFrameless => calls::call_frameless,
    RunInstruction => calls::run_instruction,
    ResumeCall => calls::resume_call,
    TakeExit => exits::take_exit,
    Allocate => leaves::allocate,
    BoxFloat => leaves::box_float,
    Remember => leaves::remember,
    NewArray => leaves::new_array,
    Append => leaves::append,
    AppendAll => leaves::append_all,
    Push => leaves::push,
    NewHash => leaves::new_hash,
    IndexHash => leaves::index_hash,
    StoreInHash => leaves::store_in_hash,
    NewRange => leaves::new_range,
    CopyString => leaves::copy_string,
    Interpolate => leaves::interpolate,
    AppendString => leaves::append_string,
    StringEquals => leaves::string_equals,
    FindMethod => leaves::find_method,
    IsA => leaves::is_a,
    ReadIvar => leaves::read_ivar,
    WriteIvar => leaves::write_ivar,
    NewInstance => leaves::new_instance,
    ReadGlobal => leaves::read_global,
    WriteGlobal => leaves::write_global,
    ReadClassVariable => leaves::read_class_variable,
    Count => leaves::count,
}
