//! What a major collection does with inline caches.
//!
//! A cache keeps no class and no constant alive. But as long as its unit and its receiver's class live,
//! it keeps the method that it has found, so that a collection costs the JIT none of its profile.

use super::{Caches, CallCache, ConstantCache, Route, Target, Unit};
use crate::base::{ClassId, Value};
use crate::gc::{Data, Tracer, is_marked};
use rutile_compiler::Op;

fn has_live_classes(target: &Target, tracer: &Tracer) -> bool {
    tracer.has_marked_class(target.class)
        && (target.route != Route::Construct || tracer.has_marked_class(ClassId(target.guard)))
}

fn is_live(value: Value) -> bool {
    !value.is_heap() || is_marked(value)
}

impl Unit {
    fn keep_live_targets(&self, tracer: &mut Tracer) {
        for cache in &self.calls {
            cache.retain(|target| {
                let is_live = has_live_classes(target, tracer);
                tracer.mark_data(target.context.filter(|_| is_live));
                is_live
            });
        }
    }

    pub(super) fn clear_caches(&self) {
        self.calls.iter().for_each(CallCache::clear);
        self.constants.iter().for_each(ConstantCache::clear);
    }

    pub(super) fn drop_dead_constants(&self) {
        self.constants
            .iter()
            .filter(|cache| cache.key.get() != 0 && !is_live(cache.value.get()))
            .for_each(|cache| cache.clear());
        for op in self.body().ops.iter().filter(|_| !self.constants.is_empty()) {
            if let Op::GetScopedConstant { slot, .. } = *op {
                let cache = &self.constants[slot as usize];
                if cache.key.get() != 0 && !is_live(Value::from_bits(cache.key.get())) {
                    cache.clear();
                }
            }
        }
    }
}

impl Caches {
    /// One round of marking what the caches keep: for those of `unreached` that have been marked by now, which it takes
    /// out. True if there were any.
    pub fn trace_reached_units(&self, unreached: &mut Vec<Data<Unit>>, tracer: &mut Tracer) -> bool {
        let count = unreached.len();
        for unit in unreached.extract_if(.., |unit| is_marked(unit.value())) {
            unit.peek().keep_live_targets(tracer);
            self.machine_code.borrow().trace_code_of(unit, tracer);
        }
        unreached.len() < count
    }

    /// Marks all that the caches point to, for the collector's check that a minor collection frees none of it.
    pub(crate) fn trace_cached_values(&self, tracer: &mut Tracer) {
        for unit in self.units.all().into_iter().filter(|unit| is_marked(unit.value())) {
            let Unit { calls, constants, .. } = unit.peek();
            calls.iter().flat_map(|cache| cache.targets()).for_each(|target| tracer.mark_data(target.context));
            constants
                .iter()
                .filter(|cache| cache.key.get() != 0)
                .for_each(|cache| tracer.mark_value(cache.value.get()));
        }
    }
}
