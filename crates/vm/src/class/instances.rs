//! How a class's instances are allocated and laid out.

use super::{Allocator, ClassKind, Classes, MethodBody};
use crate::base::{ClassId, Kind, Value};
use crate::gc::Heap;
use crate::object::{MAX_INLINE_SLOTS, MAX_SHAPES_OF_CLASS};
use rutile_compiler::{Op, sym};

impl Classes {
    pub fn allocator(&self, class: ClassId) -> Allocator {
        let mut allocators = self.superclasses(class).map(|class| self.definition(class).allocator);
        allocators.find(|allocator| !matches!(allocator, Allocator::Inherited)).unwrap_or(Allocator::Undefined)
    }

    #[inline]
    pub(crate) fn has_plain_instances(&self, class: ClassId) -> bool {
        let mut allocators = self.superclasses(class).map(|class| &self.definition(class).allocator);
        self.definition(class).kind == ClassKind::Class
            && matches!(
                allocators.find(|allocator| !matches!(allocator, Allocator::Inherited)),
                Some(Allocator::Object)
            )
    }

    /// Whether the value is one of the runtime's own objects, which programs must not see.
    pub fn is_internal(&self, value: Value) -> bool {
        let hidden = |class: ClassId| [ClassId::INTERNAL, ClassId::PRIMITIVE, ClassId::LAST_RESORT].contains(&class);
        let owner = value
            .as_class()
            .map(|class| if let ClassKind::Metaclass(of) = self.definition(class).kind { of } else { class });
        value.kind() == Kind::Env || hidden(owner.unwrap_or(value.class()))
    }

    /// An instance of a class that has a native allocator.
    pub(crate) fn allocate_natively(&self, heap: &Heap, class: ClassId) -> Option<Value> {
        let Allocator::Native(allocate) = self.allocator(class) else { return None };
        (!self.definition(class).is_singleton()).then(|| allocate(heap, class))
    }

    /// At first, room for what the `initialize` methods set; more once an instance has needed it.
    pub(crate) fn inline_slots(&self, heap: &Heap, class: ClassId) -> usize {
        let known = self.state(heap, class).inline_slots;
        if known > 0 {
            return known;
        }
        let mut names = Vec::new();
        for entry in self.ancestors(class).filter_map(|class| self.definition(class).method(sym!("initialize"))) {
            if let MethodBody::Ruby { code, .. } = &entry.method.body {
                names.extend(
                    code.body()
                        .ops
                        .iter()
                        .filter_map(|op| if let Op::SetIvar { name, .. } = op { Some(*name) } else { None }),
                );
            }
        }
        names.sort_unstable();
        names.dedup();
        let slots = names.len().clamp(2, MAX_INLINE_SLOTS).next_multiple_of(2);
        self.state(heap, class).inline_slots = slots;
        slots
    }

    /// Whether the class's instances may have one more new shape.
    pub(crate) fn spend_shape(&self, heap: &Heap, class: ClassId) -> bool {
        let mut state = self.state(heap, class);
        state.new_shapes += 1;
        state.new_shapes <= MAX_SHAPES_OF_CLASS
    }

    /// True if new instances get more slots from now on.
    pub(crate) fn widen_instances(&self, heap: &Heap, class: ClassId, slots: usize) -> bool {
        let is_narrow = self.inline_slots(heap, class) < slots;
        if is_narrow {
            self.state(heap, class).inline_slots = slots.next_multiple_of(2);
        }
        is_narrow
    }
}
