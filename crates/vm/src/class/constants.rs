//! Where constants are looked for.

use super::{Change, ClassKind, Classes, Constant, Lexical};
use crate::base::{ClassId, serial};
use crate::gc::Heap;
use rutile_compiler::Sym;
use smallvec::SmallVec;
/// Where to look for a constant.
#[derive(Clone, Copy)]
pub enum ConstantSearch<'a> {
    /// A bare `NAME`.
    Lexical(&'a Lexical),
    /// `Scope::NAME`, which does not see Object's constants through another class.
    Scoped(ClassId),
    /// `const_get`, which does.
    Inherited(ClassId),
    Own(ClassId),
}

#[derive(Clone, Copy)]
pub struct ConstantName {
    pub holder: ClassId,
    pub name: Sym,
    /// Equal in two heaps if one inherited the object, frozen, from the other, or both did from a third.
    pub origin: u64,
}

impl ConstantName {
    pub(crate) fn new(holder: ClassId, name: Sym) -> Self {
        Self { holder, name, origin: serial() }
    }
}

impl Classes {
    /// The classes to try, in order.
    pub fn constant_holders(&self, search: ConstantSearch) -> SmallVec<[ClassId; 16]> {
        let mut holders = SmallVec::new();
        match search {
            ConstantSearch::Own(class) => holders.push(class),
            ConstantSearch::Inherited(class) => self.add_with_object(&mut holders, class),
            ConstantSearch::Scoped(class) => {
                holders.push(class);
                holders.extend(self.ancestors(class).filter(|&holder| holder != ClassId::OBJECT));
            }
            ConstantSearch::Lexical(lexical) => {
                let base = lexical.constant_base();
                holders.extend(lexical.constant_scopes());
                if let ClassKind::Metaclass(of) = self.definition(base).kind {
                    holders.extend(self.ancestors(base).take_while(|&holder| holder != ClassId::OBJECT));
                    self.add_with_object(&mut holders, of);
                }
                self.add_with_object(&mut holders, base);
            }
        }
        holders
    }

    fn add_with_object(&self, holders: &mut SmallVec<[ClassId; 16]>, class: ClassId) {
        if self.definition(class).chain[0] != class {
            holders.push(class);
        }
        let fallback = self.definition(class).is_module().then(|| self.superclasses(ClassId::OBJECT));
        for class in self.superclasses(class).chain(fallback.into_iter().flatten()) {
            holders.extend_from_slice(&self.definition(class).chain);
        }
    }

    pub(crate) fn remove_constant(&mut self, heap: &Heap, class: ClassId, name: Sym) -> Option<Constant> {
        self.changes.push(Change::Constant(name));
        let removed = self.definition_mut(class).constants.shift_remove(&name)?;
        self.state(heap, class).constants.remove(&name);
        Some(removed)
    }
}
