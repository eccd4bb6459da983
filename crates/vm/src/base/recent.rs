//! A direct-mapped cache of answers to pairs of ids. It takes no room until it is used, then little, for a heap that is
//! one of thousands, and grows once it has missed often.

use super::{ClassId, Shape};
use rutile_compiler::Sym;
use std::cell::{Cell, OnceCell};
use std::marker::PhantomData;

const FEW: usize = 64;
const MISSES_UNTIL_MANY: u32 = 8_000;
/// No class and no shape has the largest id.
const NO_KEY: u64 = u64::MAX;

pub(crate) trait Id: Copy {
    fn number(self) -> u32;
}

impl Id for Sym {
    #[inline(always)]
    fn number(self) -> u32 {
        self.id()
    }
}

impl Id for ClassId {
    #[inline(always)]
    fn number(self) -> u32 {
        self.0
    }
}

impl Id for u32 {
    #[inline(always)]
    fn number(self) -> u32 {
        self
    }
}

impl Id for Shape {
    #[inline(always)]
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

type Slot<A> = Cell<(u64, A)>;

pub(crate) struct Recent<S, Q, A, const MANY: usize = 4096> {
    many: OnceCell<Box<[Slot<A>; MANY]>>,
    few: OnceCell<Box<[Slot<A>; FEW]>>,
    misses: Cell<u32>,
    ids: PhantomData<(S, Q)>,
}

impl<S, Q, A: Answer, const MANY: usize> Default for Recent<S, Q, A, MANY> {
    fn default() -> Self {
        Self { many: OnceCell::new(), few: OnceCell::new(), misses: Cell::new(0), ids: PhantomData }
    }
}

#[cold]
fn blank_slots<A: Answer, const COUNT: usize>() -> Box<[Slot<A>; COUNT]> {
    let slots: Box<[Slot<A>]> = vec![Cell::new((NO_KEY, A::BLANK)); COUNT].into();
    slots.try_into().ok().expect("there are that many")
}

impl<S: Id, Q: Id, A: Answer, const MANY: usize> Recent<S, Q, A, MANY> {
    #[inline(always)]
    fn key(subject: S, question: Q) -> u64 {
        u64::from(subject.number()) << 32 | u64::from(question.number())
    }

    #[inline(always)]
    fn slot(&self, key: u64) -> &Slot<A> {
        let index = (key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - MANY.ilog2())) as usize;
        self.many.get().map_or_else(|| &self.few.get_or_init(blank_slots)[index % FEW], |many| &many[index])
    }

    #[inline(always)]
    pub fn get(&self, subject: S, question: Q) -> Option<A> {
        let key = Self::key(subject, question);
        let (known, answer) = self.slot(key).get();
        (known == key).then_some(answer)
    }

    #[inline(always)]
    pub fn get_or_insert(&self, subject: S, question: Q, search: impl FnOnce() -> A) -> A {
        let key = Self::key(subject, question);
        match self.slot(key).get() {
            (known, answer) if known == key => answer,
            _ => self.fill(key, search),
        }
    }

    #[cold]
    #[inline(never)]
    fn fill(&self, key: u64, search: impl FnOnce() -> A) -> A {
        let answer = search();
        if self.misses.replace(self.misses.get().saturating_add(1)) == MISSES_UNTIL_MANY {
            self.many.get_or_init(blank_slots);
        }
        self.slot(key).set((key, answer));
        answer
    }

    pub fn insert(&self, subject: S, question: Q, answer: A) {
        let key = Self::key(subject, question);
        self.slot(key).set((key, answer));
    }

    pub fn remove(&self, subject: S, question: Q) {
        self.slot(Self::key(subject, question)).set((NO_KEY, A::BLANK));
    }

    pub fn clear(&self) {
        let slots = self.many.get().map(|many| &many[..]).or(self.few.get().map(|few| &few[..]));
        slots.into_iter().flatten().for_each(|slot| slot.set((NO_KEY, A::BLANK)));
    }
}
