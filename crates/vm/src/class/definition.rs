//! The heap-free half of a class.

use super::{ErasedFn, Foreign, Lease, MethodEntry};
use crate::base::{ClassId, Value};
use crate::gc::Heap;
use foldhash::fast::RandomState;
use indexmap::IndexMap;
use rutile_compiler::Sym;
use rutile_compiler::code::SourceFile;
use smallvec::{SmallVec, smallvec};
use std::sync::Arc;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum ClassKind {
    Class,
    Module,
    /// The singleton class of an object that is no class or module.
    Singleton,
    /// The singleton class of this class or module.
    Metaclass(ClassId),
    /// A module that refines this class.
    Refinement(ClassId),
}

#[derive(Clone, Copy)]
pub enum Allocator {
    Inherited,
    Object,
    Module,
    Native(fn(&Heap, ClassId) -> Value),
    Foreign(ErasedFn, Foreign),
    Undefined,
}

#[derive(Clone)]
pub enum ConstantSlot {
    Class(ClassId),
    /// Each heap has its own value.
    Value,
    /// The path to require.
    Autoload(Arc<[u8]>),
}

#[derive(Clone)]
pub struct Constant {
    pub slot: ConstantSlot,
    pub private: bool,
    pub deprecated: bool,
    pub location: Option<(Arc<SourceFile>, i32)>,
}

#[derive(Clone)]
pub struct ClassDef {
    pub(super) lease: Arc<Lease>,
    pub kind: ClassKind,
    pub name: Option<Arc<str>>,
    /// Whether the name is a path from Object, which nothing replaces.
    pub has_permanent_name: bool,
    pub superclass: Option<ClassId>,
    /// The class of the class object.
    pub(crate) class: ClassId,
    /// This class's share of its ancestors: prepended modules, itself, then included modules.
    pub(crate) chain: SmallVec<[ClassId; 4]>,
    /// Whether this module is in another's chain.
    pub(crate) is_mixed_in: bool,
    pub(crate) is_frozen: bool,
    pub(crate) methods: IndexMap<Sym, MethodEntry, RandomState>,
    pub(crate) constants: IndexMap<Sym, Constant, RandomState>,
    pub allocator: Allocator,
}

impl ClassDef {
    /// The class or module whose singleton class this is.
    pub fn attached_class(&self) -> Option<ClassId> {
        if let ClassKind::Metaclass(class) = self.kind { Some(class) } else { None }
    }

    pub(super) fn new(lease: Lease, kind: ClassKind, superclass: Option<ClassId>, class: ClassId) -> Self {
        Self {
            chain: smallvec![lease.0],
            lease: Arc::new(lease),
            kind,
            name: None,
            has_permanent_name: false,
            superclass,
            class,
            is_mixed_in: false,
            is_frozen: false,
            methods: IndexMap::default(),
            constants: IndexMap::default(),
            allocator: Allocator::Inherited,
        }
    }

    pub fn id(&self) -> ClassId {
        self.lease.0
    }

    pub fn is_module(&self) -> bool {
        matches!(self.kind, ClassKind::Module | ClassKind::Refinement(_))
    }

    pub fn is_singleton(&self) -> bool {
        matches!(self.kind, ClassKind::Singleton | ClassKind::Metaclass(_))
    }

    pub fn chain(&self) -> &[ClassId] {
        &self.chain
    }

    /// Its own entries, in order of definition.
    pub fn methods(&self) -> impl Iterator<Item = (Sym, &MethodEntry)> {
        self.methods.iter().map(|(&name, entry)| (name, entry))
    }

    pub fn method(&self, name: Sym) -> Option<&MethodEntry> {
        self.methods.get(&name)
    }

    pub fn constants(&self) -> impl Iterator<Item = (Sym, &Constant)> {
        self.constants.iter().map(|(&name, constant)| (name, constant))
    }

    pub fn constant(&self, name: Sym) -> Option<&Constant> {
        self.constants.get(&name)
    }
}
