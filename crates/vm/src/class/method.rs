//! Methods. They are immutable and heap-free.

use super::Lexical;
use crate::base::ClassId;
use crate::gc::Trace;
use rutile_compiler::{Code, Sym};
use std::ops::{RangeFrom, RangeInclusive};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

/// A native method's function, whose real type names the layers above. They alone make and call one.
#[derive(Clone, Copy)]
pub struct ErasedFn(pub(crate) fn());

impl ErasedFn {
    pub fn is(self, other: Self) -> bool {
        std::ptr::fn_addr_eq(self.0, other.0)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug, Trace)]
pub enum Visibility {
    Public,
    Protected,
    Private,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Arity {
    pub min: usize,
    pub max: Option<usize>,
}

#[derive(Clone)]
pub struct Native {
    pub function: ErasedFn,
    pub arity: Arity,
    /// The keywords that it takes. With none, keywords reach it as a last Hash argument.
    pub keywords: Box<[Sym]>,
    /// See `Frameless`.
    pub is_frameless: bool,
    /// For a method of a C extension.
    pub foreign: Option<Foreign>,
}

/// A function of a C extension, named so that each heap can find it in its own copy of the library.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Foreign {
    pub library: u32,
    /// As C declares it: a count, or negative for any number.
    pub arity: i8,
    pub offset: usize,
}

#[derive(Clone, Trace)]
pub enum MethodBody {
    Ruby {
        #[trace(skip)]
        code: Arc<Code>,
        lexical: Lexical,
    },
    Native(#[trace(skip)] Native),
    /// Reads this instance variable.
    Reader(Sym),
    Writer(Sym),
    /// A `define_method` body. Each heap has its own Proc under this id.
    Closure(u64),
    /// `Class#new`.
    Construct,
    /// Changes the visibility of the method further up.
    Inherited,
    /// Left by `undef`.
    Undefined,
}

#[derive(Trace)]
pub struct Method {
    /// The name that it was defined under.
    pub name: Sym,
    pub body: MethodBody,
    /// Where an attribute was declared. Other methods know that through their code.
    #[trace(skip)]
    pub location: Option<(Arc<rutile_compiler::code::SourceFile>, i32)>,
    /// It lives on under another name, so redefining it loses nothing and gives no warning.
    #[trace(skip)]
    pub is_aliased: AtomicBool,
}

#[derive(Clone)]
pub struct MethodEntry {
    pub method: Arc<Method>,
    pub visibility: Visibility,
    /// For an alias, the class that held the original, from which `super` goes on.
    pub alias_owner: Option<ClassId>,
}

impl MethodEntry {
    pub fn new(name: Sym, body: MethodBody, visibility: Visibility) -> Self {
        Self { method: Arc::new(Method::new(name, body)), visibility, alias_owner: None }
    }

    /// The core's aliases are methods in their own right, which show no other name.
    pub fn renamed(&self, name: Sym) -> Self {
        Self::new(name, self.method.body.clone(), self.visibility)
    }
}

impl Method {
    pub fn new(name: Sym, body: MethodBody) -> Self {
        Self { name, body, location: None, is_aliased: AtomicBool::new(false) }
    }

    /// The Symbols that it holds bare.
    pub fn names(&self) -> impl Iterator<Item = Sym> {
        let variable =
            if let MethodBody::Reader(name) | MethodBody::Writer(name) = self.body { Some(name) } else { None };
        variable.into_iter().chain([self.name])
    }

    pub fn is_builtin(&self) -> bool {
        match &self.body {
            MethodBody::Ruby { code, .. } => code.source.builtin,
            MethodBody::Native(native) => native.foreign.is_none(),
            MethodBody::Construct => true,
            MethodBody::Reader(_) | MethodBody::Writer(_) => self.location.is_none(),
            _ => false,
        }
    }
}

impl Arity {
    #[inline]
    pub fn accepts(self, given: usize) -> bool {
        given >= self.min && self.max.is_none_or(|max| given <= max)
    }
}

impl From<usize> for Arity {
    fn from(count: usize) -> Self {
        Self { min: count, max: Some(count) }
    }
}

impl From<RangeInclusive<usize>> for Arity {
    fn from(counts: RangeInclusive<usize>) -> Self {
        Self { min: *counts.start(), max: Some(*counts.end()) }
    }
}

impl From<RangeFrom<usize>> for Arity {
    fn from(counts: RangeFrom<usize>) -> Self {
        Self { min: counts.start, max: None }
    }
}
