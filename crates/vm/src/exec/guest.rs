//! What C extensions need of the VM, and built-ins do not. A heap that has loaded none has no guest, and pays nothing.

use super::Vm;
use super::sched::Fiber;
use crate::base::{ClassId, Result, Unwind, Value, attention};
use crate::class::{Allocator, ErasedFn, Foreign, MethodBody, Native};
use crate::code::{Args, Call, Context};
use crate::exec::interp::{Missing, NativeFn};
use crate::gc::{Data, Occupancy, Tracer};
use rutile_compiler::{Sym, sym};
use std::rc::Rc;

/// Code that holds a heap's values where the collector cannot see them.
pub trait Guest {
    /// Comes before marking, which the occupancy outlasts.
    fn begin_collection(&self, vm: &Vm, occupancy: Occupancy);
    fn trace(&self, tracer: &mut Tracer);
    /// Comes after marking, and before anything is freed.
    fn prune(&self, is_alive: fn(Value) -> bool);
    /// No Ruby can run yet.
    fn end_collection(&self, vm: &mut Vm);
    /// The heap is about to be dropped.
    fn end_heap(&self);
}

impl Vm {
    #[inline]
    pub fn guest(&self) -> Option<&Rc<dyn Guest>> {
        self.guest.as_ref()
    }

    pub fn set_guest(&mut self, guest: Rc<dyn Guest>) {
        self.guest = Some(guest);
    }

    /// The write barrier, for a holder whose memory the guest writes by itself.
    #[inline]
    pub fn note_foreign_write(&self, holder: Value) {
        self.remember(holder);
    }

    pub fn root_unwind(&self, unwind: Unwind) {
        self.root(unwind.0);
    }

    /// A safepoint, for a guest that only allocates.
    #[inline]
    pub fn collect_if_due(&mut self) -> Result<()> {
        if self.attention() & attention::SAFEPOINT != 0 && self.has_frames() { self.safepoint() } else { Ok(()) }
    }

    /// For C's own recursion. Where no Ruby can run, that is not for want of stack.
    #[inline]
    pub fn check_foreign_stack(&self) -> Result<()> {
        if self.has_frames() { self.check_native_stack() } else { Ok(()) }
    }

    /// A method that `function` runs on behalf of foreign code.
    pub fn foreign_body(function: NativeFn, foreign: Foreign) -> MethodBody {
        let arity = usize::try_from(foreign.arity).map_or((0..).into(), Into::into);
        let (function, keywords) = (ErasedFn::new(function), Box::default());
        MethodBody::Native(Native { function, arity, keywords, is_frameless: false, foreign: Some(foreign) })
    }

    /// `function` gets the class as its receiver.
    pub fn set_foreign_allocator(&mut self, class: ClassId, function: NativeFn, foreign: Foreign) {
        self.set_allocator(class, Allocator::Foreign(ErasedFn::new(function), foreign));
    }

    /// For a class that may have had instances already.
    pub fn set_allocator(&mut self, class: ClassId, allocator: Allocator) {
        self.class_def_mut(class).allocator = allocator;
        self.caches.instances_widened(&self.classes, class);
    }

    pub(crate) fn allocate_foreign(&mut self, function: ErasedFn, class: ClassId) -> Result {
        let call = Call::new(self.caches.units.trampoline(self).1, self.class_value(class), &[], None);
        function.get()(self, &call)
    }

    /// Calls the core's own method of that name, whatever the program has put in its place.
    pub fn call_original(&mut self, name: Sym, args: &Args) -> Result {
        let found = self.find_method(args.this.class(), name);
        let is_builtin = |found: &Data<Context>| found.peek().method.as_ref().is_some_and(|it| it.is_builtin());
        match found.filter(is_builtin).or_else(|| self.replaced_method(args.this.class(), name)) {
            Some(method) => self.nested(|vm| vm.tail_invoke(method, args)),
            None => self.call_with_args(name, args),
        }
    }

    /// `super` from the method `current`.
    pub fn call_next_method(&mut self, current: Data<Context>, args: &Args) -> Result {
        let Some(name) = current.peek().method.as_ref().map(|method| method.name) else {
            return Err(self.runtime_error("super called outside of method"));
        };
        self.nested(|vm| match vm.find_super_method(args.this.class(), current) {
            Some(method) => vm.tail_invoke(method, args),
            None => vm.call_missing(name, args, Missing::Super),
        })
    }

    /// Sets `$!` for what runs outside every `rescue`, and gives the previous value.
    pub fn replace_outer_error(&mut self, error: Value) -> Value {
        let fiber: &mut Fiber = self.current_fiber().get_mut(self);
        let previous = std::mem::replace(&mut fiber.outer_error.0, error);
        self.root(previous)
    }

    /// Loads the extensions that this heap has inherited and not yet used. False if there were none.
    pub(crate) fn load_inherited_extensions(&mut self) -> Result<bool> {
        let has_any = self.ivar(Value::PRIMITIVE, sym!("c_extensions")).is_truthy();
        Ok(has_any && self.call(Value::PRIMITIVE, sym!("load_inherited_extensions"), &[])?.is_truthy())
    }
}
