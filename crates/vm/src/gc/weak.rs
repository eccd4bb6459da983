//! References that keep nothing alive.

use super::{Heap, Trace, Tracer, is_marked};
use crate::base::Value;
use std::cell::{Cell, RefCell};
use std::mem::take;
use std::rc::{Rc, Weak};

/// Refers to a value without keeping it alive.
#[derive(Clone)]
pub struct WeakRef(Rc<Referent>);

impl Trace for WeakRef {
    fn trace(&self, _keeps_nothing_alive: &mut Tracer) {}
}

impl WeakRef {
    pub fn get(&self, heap: &Heap) -> Option<Value> {
        self.0.get().map(|value| heap.root(value))
    }
}

type Referent = Cell<Option<Value>>;

#[derive(Default)]
pub(super) struct WeakRefs {
    /// Those made since the last collection, which are all that a minor one looks at.
    young: RefCell<Vec<Weak<Referent>>>,
    old: Vec<Weak<Referent>>,
}

impl Heap {
    pub fn weak_ref(&self, value: Value) -> WeakRef {
        let weak = WeakRef(Rc::new(Cell::new(Some(value))));
        if value.is_heap() || value.as_sym().is_some_and(|name| !name.is_pinned()) {
            self.weak_refs.young.borrow_mut().push(Rc::downgrade(&weak.0));
        }
        weak
    }

    pub(super) fn clear_weak_refs(&mut self, major: bool) {
        let is_alive = |target: Value| target.as_sym().map_or_else(|| is_marked(target), |name| self.symbols.has(name));
        let (young, old) = (self.weak_refs.young.get_mut(), &mut self.weak_refs.old);
        if major {
            young.append(old);
        }
        for weak in take(young) {
            match weak.upgrade() {
                Some(target) if target.get().is_some_and(is_alive) => old.push(weak),
                Some(target) => target.set(None),
                None => {}
            }
        }
    }
}
