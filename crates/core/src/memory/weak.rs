//! The weak references behind WeakMap and WeakKeyMap.

use rutile_vm::WeakRef;
use rutile_vm::prelude::*;

/// It has no target if it has come from another heap, and its target has not.
#[derive(Trace)]
pub struct Weak(Option<WeakRef>);

struct Severed;

impl Portable for Severed {
    fn instantiate(&self, heap: &Heap, _: ClassId) -> Value {
        Weak::create(heap, None)
    }
}

impl Payload for Weak {
    fn portable(&self) -> Option<Box<dyn Portable>> {
        Some(Box::new(Severed))
    }
}

impl Weak {
    pub fn create(heap: &Heap, target: Option<Value>) -> Value {
        heap.new_data(ClassId::INTERNAL, Self(target.map(|target| heap.weak_ref(target)))).value()
    }

    /// `None` once it has been collected.
    pub fn target(vm: &Vm, weak: Value) -> Option<Value> {
        if weak.as_int().is_some() {
            return Some(weak);
        }
        weak.as_data::<Self>()?.get(vm).0.as_ref()?.get(vm)
    }
}

pub fn define(boot: &mut Boot) {
    super::weak_maps::define(boot);
    boot.primitive("weak_alive?", 1, |vm, call| Ok(Weak::target(vm, call[0]).is_some().into())).primitive(
        "weak_target",
        1,
        |vm, call| Ok(Weak::target(vm, call[0]).into()),
    );
}
