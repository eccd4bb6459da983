//! The methods that core Ruby keeps calling after a program has replaced them, as C code would.
//!
//! Tests stub `ENV[]` and `File.open` all the time, and do not expect `Time.now` or `Kernel#open` to notice.

use crate::base::{ClassId, Value};
use crate::class::{MethodBody, MethodEntry};
use crate::code::Context;
use crate::exec::Vm;
use crate::gc::Data;
use rutile_compiler::code::{CallSite, CallStyle};
use rutile_compiler::{Sym, sym};

impl Vm {
    /// For a call that built-in code makes from `caller`. `None` if the usual lookup holds.
    pub(crate) fn original_method(&self, this: Value, site: &CallSite, caller: Data<Context>) -> Option<Data<Context>> {
        let name = site.name;
        let (owner, entry) = if this.is_integer() {
            // A Complex leaves the arithmetic to its parts, whatever they make of it.
            let is_replaced_operator = self.caches.fast_paths.integer_tag == 0
                && !name.bytes()[0].is_ascii_alphabetic()
                && caller.peek().owner != ClassId::COMPLEX;
            self.original_entry(ClassId::INTEGER, name).filter(|_| is_replaced_operator)?
        } else {
            let is_singleton = |class: &ClassId| self.classes.definition(*class).is_singleton();
            let is_among_singleton_methods = site.style != CallStyle::Explicit && is_singleton(&caller.peek().owner);
            let is_hook = [sym!("new"), sym!("_fork")].contains(&name);
            if is_hook || !(site.style == CallStyle::Original || is_among_singleton_methods) {
                return None;
            }
            let mut singletons = self.classes.ancestors(this.class()).filter(is_singleton);
            singletons
                .find_map(|class| self.original_entry(class, name))
                .filter(|_| !self.is_builtin_method(this, name))?
        };
        self.caches.lookups.note_search(&self.classes, this.class());
        let context = self.new_context(self.method_context(name, entry, owner));
        self.tenure(context.value());
        Some(context)
    }

    /// What instances of `class` had under `name` when the core had booted.
    pub(crate) fn replaced_method(&self, class: ClassId, name: Sym) -> Option<Data<Context>> {
        let (owner, entry) = self.classes.ancestors(class).find_map(|class| self.original_entry(class, name))?;
        Some(self.new_context(self.method_context(name, entry, owner)))
    }

    fn original_entry(&self, class: ClassId, name: Sym) -> Option<(ClassId, &MethodEntry)> {
        let entry = self.caches.fast_paths.originals.get(class.index())?.as_ref()?.method(name)?;
        (!matches!(entry.method.body, MethodBody::Undefined | MethodBody::Inherited)).then_some((class, entry))
    }
}
