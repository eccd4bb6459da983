//! What the compiler is told: a copy of some inline caches. It names cells by address, and reads none.

use crate::base::{ClassId, Kind, Shape};
use crate::class::Arity;
use crate::code::{Address, MAX_KNOWN_BLOCKS};
use crate::gc::MAX_CELL;
use crate::object::{MAX_INLINE_SLOTS, MAX_SHAPE_LEN, SHAPES};
use hashbrown::HashMap;
use rutile_compiler::{Code, Reg, Sym};
use smallvec::SmallVec;
use std::sync::Arc;

/// Classes that a heap other than the main one has defined, with their names. Another may have their like under other numbers.
pub type OwnClasses = HashMap<ClassId, Option<Arc<str>>>;

pub struct Profile {
    pub serial: u64,
    pub root: Address,
    pub start: Start,
    /// The root frame's block, then the block that this one yields to, and so on.
    pub blocks: SmallVec<[BlockProfile; MAX_KNOWN_BLOCKS]>,
    /// The root's register that holds what it iterates over, if that has a class that the core treats specially.
    pub receiver: Option<(Reg, ClassId)>,
    pub units: HashMap<Address, UnitProfile>,
    /// What `&:name` has called.
    pub symbol_calls: HashMap<Sym, SiteProfile>,
    pub own_classes: Arc<OwnClasses>,
    /// Which operators have their built-in meaning.
    pub intact: Intact,
    /// How often this entry has been compiled before.
    pub attempts: u32,
    /// The unit that lists the entry point. Lean code counts its safepoints there.
    pub owner: Address,
    pub is_lean: bool,
    /// Loops, by the address of their first instruction, before which no type may be checked early.
    pub unsteady_loops: Vec<Address>,
    /// For the main heap, whose code no other runs. It is a few per cent quicker for holding its addresses itself.
    pub home: Option<Home>,
    pub is_stressed: bool,
}

#[derive(Clone, Copy)]
pub struct Home {
    pub vm: Address,
    pub attention: Address,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Start {
    /// A frame that has just been pushed.
    Call,
    /// On-stack replacement: a running frame, at the head of a loop or at a handler.
    Osr { position: usize, is_escaped: bool },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum BlockProfile {
    Code(Address),
    Symbol(Sym),
}

#[derive(Clone, Copy, Hash)]
pub struct Intact {
    pub integer: bool,
    pub float: bool,
    pub array: bool,
    pub hash: bool,
    pub string: bool,
    pub atoms: bool,
    pub symbol_to_proc: bool,
    pub proc_call: bool,
    /// Whether `each` is the built-in one.
    pub array_each: bool,
    pub range_each: bool,
    pub hash_each: bool,
}

pub struct UnitProfile {
    pub code: Arc<Code>,
    pub registers: usize,
    /// Where the instructions that its frames point into start.
    pub ops: Address,
    /// `None` for code that is too large or too far away to be inlined, or has traps.
    pub feedback: Option<Feedback>,
}

pub struct Feedback {
    pub notes: Box<[u8]>,
    pub sites: Box<[SiteProfile]>,
    /// The shapes of `self` at each instance variable. 0 stands for all that is no plain object.
    pub shapes: Box<[SmallVec<[u32; 4]>]>,
    /// Each with the key under which it holds.
    pub constants: Box<[Option<(u64, Known)>]>,
    pub literals: Box<[Option<Known>]>,
    pub once: Box<[Option<Known>]>,
}

#[derive(Clone, Copy)]
pub struct Known {
    pub bits: u64,
    pub kind: Kind,
    /// Its id, if it is a class or a module.
    pub as_class: Option<ClassId>,
}

#[derive(Default)]
pub struct SiteProfile {
    pub seen: u16,
    pub callees: SmallVec<[Callee; 1]>,
    /// The unit of its literal block, or of the block that it last yielded to or called.
    pub block: Option<Address>,
    /// Whether it may have met more classes than it lists.
    pub is_full: bool,
}

#[derive(Clone, Copy)]
pub struct Callee {
    /// The unit and the index of its site; `None` for `&:name`.
    pub site: Option<(Address, u32)>,
    pub class: ClassId,
    /// For `super`, the key of the calling method.
    pub super_key: u32,
    /// The name that it was found under.
    pub name: Sym,
    /// For a protected method, what the caller must be an instance of.
    pub protected_in: Option<ClassId>,
    /// The method's context, if the site would do the same for any other class that finds it.
    pub shared_as: Option<Address>,
    pub action: Action,
}

#[derive(Clone, Copy)]
pub enum Action {
    Ruby(RubyMethod),
    /// The body of `define_method`, with the scope around it.
    Closure(RubyMethod, Address),
    /// `Proc#call` on the site's block.
    CallProc {
        unit: Address,
        is_lambda: bool,
    },
    /// `Class#new`. A plain object has `slots`.
    Construct {
        class: ClassId,
        slots: Option<usize>,
        initializer: Initializer,
    },
    Native(NativeMethod),
    /// `send` or the like, if its first argument is this name.
    Send {
        name: Sym,
        method: RubyMethod,
    },
    /// `respond_to?`, likewise.
    Response {
        name: Sym,
        answer: bool,
    },
    Reader {
        name: Sym,
        shape: Option<u32>,
    },
    Writer {
        name: Sym,
        shape: Option<u32>,
    },
    Other,
}

impl Action {
    /// The same without what it knows of the receiver's class. `None` if it needs that.
    pub fn for_any_class(self) -> Option<Self> {
        match self {
            Self::Ruby(_) | Self::Closure(..) => Some(self),
            Self::Native(native) => Some(Self::Native(NativeMethod { answer: None, ..native })),
            Self::Reader { name, .. } => Some(Self::Reader { name, shape: None }),
            Self::Writer { name, .. } => Some(Self::Writer { name, shape: None }),
            Self::CallProc { .. }
            | Self::Construct { .. }
            | Self::Send { .. }
            | Self::Response { .. }
            | Self::Other => None,
        }
    }
}

#[derive(Clone, Copy)]
pub enum Initializer {
    Ruby(RubyMethod),
    Frameless(NativeMethod),
}

#[derive(Clone, Copy)]
pub struct RubyMethod {
    pub unit: Address,
    pub context: Address,
    pub constant_key: u64,
    pub super_key: u32,
}

#[derive(Clone, Copy)]
pub struct NativeMethod {
    pub function: Address,
    pub context: Address,
    /// For a module function, the module.
    pub owner: ClassId,
    /// The name that it was defined under.
    pub name: Sym,
    pub is_frameless: bool,
    pub arity: Arity,
    /// If it names none, keywords reach it as a last Hash.
    pub names_keywords: bool,
    /// For `Kernel#class`, its answer.
    pub answer: Option<Known>,
}

/// Where plain objects of some shape keep a variable.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Place {
    Inline(usize),
    /// At `index` of the Array in `slot`.
    Overflow {
        slot: usize,
        index: usize,
    },
    /// Unset. Setting it takes this slot and gives this shape, if both exist.
    Absent(Option<(usize, u32)>),
    Elsewhere,
}

pub fn place_of(shape: u32, name: Sym) -> Place {
    let (shapes, shape) = (&*SHAPES, Shape(shape));
    let (len, slots) = (shapes.len(shape), shapes.inline_slots(shape));
    match shapes.variables(shape).find(|&(_, known)| known == name) {
        _ if shape == Shape::NONE => Place::Elsewhere,
        Some((index, _)) if index + 1 < slots || len <= slots => Place::Inline(index),
        Some((index, _)) => Place::Overflow { slot: slots - 1, index: index + 1 - slots },
        None if len < MAX_SHAPE_LEN => {
            Place::Absent(shapes.known_child(shape, name).filter(|_| len < slots).map(|next| (len, next.0)))
        }
        _ => Place::Elsewhere,
    }
}

const _: () = assert!(MAX_INLINE_SLOTS * 8 + 16 <= MAX_CELL);
