//! A direct-mapped cache of answers about a class.

use crate::base::ClassId;
use rutile_compiler::Sym;
use std::cell::Cell;

const SLOTS: usize = 256;

pub(crate) trait Question: Copy {
    fn number(self) -> u32;
}

impl Question for Sym {
    fn number(self) -> u32 {
        self.id()
    }
}

impl Question for ClassId {
    fn number(self) -> u32 {
        self.0
    }
}

pub(crate) trait Answer: Copy {
    const BLANK: Self;
}

impl Answer for bool {
    const BLANK: Self = false;
}

impl<T: Copy> Answer for Option<T> {
    const BLANK: Self = None;
}

pub(crate) struct Recent<Q, A>([Cell<(ClassId, u32, A)>; SLOTS], std::marker::PhantomData<Q>);

impl<Q, A: Answer> Default for Recent<Q, A> {
    /// A constant is copied in one go, which a new heap notices.
    #[inline(always)]
    fn default() -> Self {
        const { Self([const { Cell::new((ClassId::NONE, 0, A::BLANK)) }; _], std::marker::PhantomData) }
    }
}

impl<Q: Question, A: Answer> Recent<Q, A> {
    #[inline(always)]
    fn slot(&self, class: ClassId, question: Q) -> &Cell<(ClassId, u32, A)> {
        &self.0[class.0.wrapping_mul(37).wrapping_add(question.number()) as usize % SLOTS]
    }

    #[inline(always)]
    pub fn get_or_insert(&self, class: ClassId, question: Q, search: impl FnOnce() -> A) -> A {
        let slot = self.slot(class, question);
        if (slot.get().0, slot.get().1) != (class, question.number()) {
            slot.set((class, question.number(), search()));
        }
        slot.get().2
    }

    pub fn remove(&self, class: ClassId, question: Q) {
        self.slot(class, question).set((ClassId::NONE, 0, A::BLANK));
    }

    pub fn clear(&self) {
        self.0.iter().for_each(|slot| slot.set((ClassId::NONE, 0, A::BLANK)));
    }
}
