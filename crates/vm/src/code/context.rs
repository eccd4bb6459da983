//! What a frame knows beyond its registers: which method it runs, and in which lexical scope.

use super::Unit;
use crate::base::{ClassId, Value};
use crate::class::{Lexical, Method, MethodBody, MethodEntry, Visibility};
use crate::gc::{Data, Heap, Held, Payload, Trace, Tracer};
use rutile_compiler::{Sym, sym};
use std::cell::{Cell, RefCell};
use std::sync::Arc;

/// What `private`, `module_function` and the like have set for later definitions.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum DefaultVisibility {
    Is(Visibility),
    ModuleFunction,
}

/// A method as resolved for some class in this heap, or the surroundings of code that is no method.
#[derive(Clone, Trace)]
pub struct Context {
    pub method: Option<Arc<Method>>,
    /// The name that it was found under.
    pub name: Sym,
    /// The class in whose table it was found.
    pub owner: ClassId,
    /// `super` goes on after this class: the owner, or an alias's original owner.
    pub super_origin: ClassId,
    /// How often `super_origin` came earlier in the ancestors, as a module may.
    pub(crate) occurrence: u8,
    pub visibility: Visibility,
    #[trace(skip)]
    pub default_visibility: Cell<DefaultVisibility>,
    /// All calls of the method share it, so `private` and `using` must not change it.
    pub is_method_body: bool,
    pub(crate) is_builtin: bool,
    /// A built-in method of Kernel or BasicObject.
    pub(crate) is_kernels: bool,
    /// Equal for contexts whose `super` goes to the same place.
    pub(crate) super_key: u32,
    pub(crate) constant_key: u64,
    pub(crate) lexical: RefCell<Lexical>,
    pub(crate) unit: Option<Data<Unit>>,
    /// The Proc of a `define_method` body; or a String that says why this heap lacks it.
    pub closure: Held,
    /// Under `instance_eval`, the object whose singleton class receives `def`. It is made only if needed.
    pub(crate) singleton_definee: Option<Value>,
}

impl Payload for Context {}

/// `using` changes it in place. That needs no barrier, since only major collections trace classes.
impl Trace for RefCell<Lexical> {
    fn trace(&self, tracer: &mut Tracer) {
        self.borrow().trace(tracer);
    }
}

impl Context {
    /// For a script or a class body.
    pub fn new(lexical: Lexical, default_visibility: Visibility) -> Self {
        Self {
            method: None,
            name: sym!(""),
            owner: ClassId::OBJECT,
            super_origin: ClassId::OBJECT,
            occurrence: 0,
            visibility: Visibility::Public,
            default_visibility: Cell::new(DefaultVisibility::Is(default_visibility)),
            is_method_body: false,
            is_builtin: false,
            is_kernels: false,
            super_key: 0,
            constant_key: lexical.constant_key(),
            lexical: RefCell::new(lexical),
            unit: None,
            closure: Held::NIL,
            singleton_definee: None,
        }
    }

    pub fn lexical(&self) -> Lexical {
        self.lexical.borrow().clone()
    }

    pub(crate) fn has_refinements(&self) -> bool {
        !self.lexical.borrow().refinements().is_empty()
    }

    /// `using`.
    pub fn activate_refinements(&self, refinements: &[ClassId]) {
        self.lexical.replace_with(|lexical| lexical.with_refinements(refinements));
    }

    /// The same method in another scope, where definitions are public again.
    pub fn with_lexical(&self, lexical: Lexical) -> Self {
        Self {
            constant_key: lexical.constant_key(),
            lexical: RefCell::new(lexical),
            default_visibility: Cell::new(DefaultVisibility::Is(Visibility::Public)),
            singleton_definee: None,
            is_method_body: false,
            ..self.clone()
        }
    }

    /// For a block under `instance_eval`.
    pub fn with_singleton_definee(&self, object: Value) -> Self {
        Self { singleton_definee: Some(object), ..self.with_lexical(self.lexical()) }
    }

    pub fn body(&self) -> Option<&MethodBody> {
        self.method.as_ref().map(|method| &method.body)
    }

    /// A table entry for the same method, as `alias` and `define_method` make.
    pub fn entry(&self) -> Option<MethodEntry> {
        Some(MethodEntry {
            method: self.method.clone()?,
            visibility: self.visibility,
            alias_owner: Some(self.super_origin),
        })
    }
}

impl Heap {
    pub fn new_context(&self, context: Context) -> Data<Context> {
        self.new_data(ClassId::INTERNAL, context)
    }
}
