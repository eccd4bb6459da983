//! Where constants are looked for.

use super::{Change, ClassKind, Classes, Constant, Lexical};
use crate::base::{ClassId, serial};
use crate::gc::Heap;
use rutile_compiler::Sym;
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
    pub fn constant_holders(&self, search: ConstantSearch) -> Vec<ClassId> {
        let with_object = |class: ClassId| {
            let fallback = self.definition(class).is_module().then(|| self.ancestors(ClassId::OBJECT));
            std::iter::once(class).chain(self.ancestors(class)).chain(fallback.into_iter().flatten())
        };
        match search {
            ConstantSearch::Own(class) => vec![class],
            ConstantSearch::Inherited(class) => with_object(class).collect(),
            ConstantSearch::Scoped(class) => std::iter::once(class)
                .chain(self.ancestors(class).filter(|&holder| holder != ClassId::OBJECT))
                .collect(),
            ConstantSearch::Lexical(lexical) => {
                let base = lexical.constant_base();
                let mut holders: Vec<ClassId> = lexical.constant_scopes().collect();
                if let ClassKind::Metaclass(of) = self.definition(base).kind {
                    holders.extend(self.ancestors(base).take_while(|&holder| holder != ClassId::OBJECT));
                    holders.extend(with_object(of));
                }
                holders.extend(with_object(base));
                holders
            }
        }
    }

    pub(crate) fn remove_constant(&mut self, heap: &Heap, class: ClassId, name: Sym) -> Option<Constant> {
        self.changes.push(Change::Constant(name));
        let removed = self.definition_mut(class).constants.shift_remove(&name)?;
        self.state(heap, class).constants.remove(&name);
        Some(removed)
    }
}
