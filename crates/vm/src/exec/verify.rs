//! The collector's checks of itself, which `RUTILE_GC_VERIFY` turns on.
//!
//! Once marking is done, no marked cell and no table may point to an unmarked cell. One that does has missed a write
//! barrier. A missing root or `trace` shows later instead, as the use of a poisoned cell.

use super::Vm;
use crate::gc::Tracer;
impl Vm {
    pub(super) fn verify_marks(&mut self) {
        let mut tracer = Tracer::major(self.classes.id_limit());
        let check = |tracer: &Tracer, holder: &dyn Fn() -> String| {
            if let Some(missed) = tracer.pending.first() {
                panic!("{} points to {:#x}, which the collection has missed", holder(), missed.bits());
            }
        };
        for cell in self.marked_cells() {
            self.scan(cell, &mut tracer);
            check(&tracer, &|| format!("{cell:?} of {}", self.class_name(cell.class())));
        }
        for class in self.classes.all().map(|definition| definition.id()) {
            self.trace_class(class, &mut tracer);
            check(&tracer, &|| self.class_name(class));
        }
        self.trace_permanent(&mut tracer);
        check(&tracer, &|| "the seed".to_owned());
        self.trace_roots(&mut tracer);
        check(&tracer, &|| "a root".to_owned());
        self.caches.trace_cached_values(&mut tracer);
        check(&tracer, &|| "an inline cache".to_owned());
        if let Some(name) = tracer.marked_symbols().find(|&name| !self.symbols.has(name)) {
            panic!("the heap uses {name:?} and does not hold it");
        }
    }
}
