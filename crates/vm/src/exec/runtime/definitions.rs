//! Defining methods as a program does, with checks, warnings and hooks.

use crate::base::{ClassId, Result, Value, serial};
use crate::class::{MethodBody, MethodEntry, Visibility};
use crate::code::{Context, DefaultVisibility, FastPaths};
use crate::exec::Vm;
use crate::gc::Data;
use rutile_compiler::{Code, Sym, sym};
use std::sync::Arc;
use std::sync::atomic::Ordering;

impl Vm {
    /// From here on, definitions are the program's.
    pub fn finish_boot(&mut self) {
        self.classes.is_booted = true;
        self.apply_stress_setting();
        self.classes.permanent = self.classes.definitions.clone();
        self.caches.fast_paths.originals = self.classes.definitions.clone();
    }

    /// Sets or removes an entry, with no check and no hook.
    pub fn set_method(&mut self, class: ClassId, name: Sym, entry: Option<MethodEntry>) {
        self.change_classes(|classes, _| classes.set_method(class, name, entry));
    }

    /// Adds a method as a program does: checks for frozen, makes `initialize` and its kin private, runs the hook.
    pub fn add_method(&mut self, class: ClassId, name: Sym, mut entry: MethodEntry) -> Result<()> {
        self.check_class_frozen(class)?;
        let always_private = [
            sym!("initialize"),
            sym!("initialize_copy"),
            sym!("initialize_clone"),
            sym!("initialize_dup"),
            sym!("respond_to_missing?"),
        ];
        if always_private.contains(&name) && !self.classes.definition(class).is_singleton() {
            entry.visibility = Visibility::Private;
        }
        if self.classes.is_booted {
            self.warn_of_redefinition(class, name, &entry)?;
        }
        self.cover_method(class, &entry);
        self.set_method(class, name, Some(entry));
        self.method_hook(class, name, sym!("method_added"), sym!("singleton_method_added"))
    }

    fn warn_of_redefinition(&mut self, class: ClassId, name: Sym, entry: &MethodEntry) -> Result<()> {
        self.warn_if_inlined(class, name)?;
        let is_vital = [sym!("object_id"), sym!("__id__"), sym!("__send__")].contains(&name);
        let old = self.classes.definition(class).method(name).map(|old| old.method.clone()).filter(|old| {
            let is_kept = old.is_aliased.load(Ordering::Relaxed) || Arc::ptr_eq(old, &entry.method);
            !is_kept && !matches!(old.body, MethodBody::Undefined | MethodBody::Inherited)
        });
        if old.is_none() && !is_vital || self.caller().is_none_or(|caller| caller.code(self).source.builtin) {
            return Ok(());
        }
        if let Some(old) = old {
            let class = self.class_value(class);
            let is_written = matches!(old.body, MethodBody::Ruby { .. } | MethodBody::Closure(_));
            self.call(Value::PRIMITIVE, sym!("warn_redefined"), &[class, name.into(), is_written.into()])?;
        }
        let hides_original = |vm: &Self| {
            vm.find_method(class, name)
                .is_some_and(|found| found.peek().method.as_ref().is_some_and(|old| old.is_builtin()))
        };
        let is_programs_own = !entry.method.is_builtin() && !matches!(entry.method.body, MethodBody::Inherited);
        if is_vital && is_programs_own && hides_original(self) {
            self.warn(format!("redefining '{name}' may cause serious problems"))?;
        }
        Ok(())
    }

    /// Comes before the program replaces or removes a method.
    pub fn warn_if_inlined(&mut self, class: ClassId, name: Sym) -> Result<()> {
        let is_original = self.classes.definition(class).method(name).is_some_and(|old| old.method.is_builtin());
        let is_intrinsic = match name.bytes() {
            b"size" | b"length" | b"empty?" => class == ClassId::ARRAY || class == ClassId::STRING,
            b"min" | b"max" => class == ClassId::ARRAY,
            _ => false,
        };
        if is_original && (is_intrinsic || FastPaths::default().note_override(class, name)) {
            let method = format!("{}#{name}", self.class_name(class));
            self.warn_of_slowness(format!("Redefining '{method}' disables interpreter and JIT optimizations"))?;
        }
        Ok(())
    }

    /// Tells a class, or the object of a singleton class, that a method changed.
    pub fn method_hook(&mut self, class: ClassId, name: Sym, hook: Sym, singleton_hook: Sym) -> Result<()> {
        if !self.classes.is_booted {
            return Ok(());
        }
        let (receiver, hook) =
            self.attached_object(class).map_or((self.class_value(class), hook), |object| (object, singleton_hook));
        // The core's own hooks do nothing, apart from Numeric's.
        if !self.is_builtin_method(receiver, hook) || self.classes.is_a(receiver, ClassId::NUMERIC) {
            return self.call(receiver, hook, &[name.into()]).map(drop);
        }
        self.report_spared_call(receiver, hook)
    }

    /// Adds a method with the visibility that `private` and the like have set.
    pub fn add_method_with_default(
        &mut self,
        class: ClassId,
        name: Sym,
        entry: MethodEntry,
        default: DefaultVisibility,
    ) -> Result<()> {
        match default {
            DefaultVisibility::Is(visibility) => self.add_method(class, name, MethodEntry { visibility, ..entry }),
            DefaultVisibility::ModuleFunction => {
                self.add_method(class, name, MethodEntry { visibility: Visibility::Private, ..entry.clone() })?;
                let metaclass = self.metaclass(class);
                self.add_method(metaclass, name, MethodEntry { visibility: Visibility::Public, ..entry })
            }
        }
    }

    /// `def name` or, given the object, `def object.name`.
    pub(crate) fn define_method(&mut self, context: Data<Context>, code: Arc<Code>, object: Option<Value>) -> Result {
        let name = code.name;
        let lexical = if object.is_some() { context.get(self).lexical() } else { self.definition_scope(context)? };
        let (class, default) = match object {
            Some(object) => (self.singleton_class(object)?, DefaultVisibility::Is(Visibility::Public)),
            None => (lexical.definee(), context.get(self).default_visibility.get()),
        };
        let entry = MethodEntry::new(name, MethodBody::Ruby { code, lexical }, Visibility::Public);
        self.add_method_with_default(class, name, entry, default)?;
        Ok(name.into())
    }

    /// A body that runs `closure`, a Proc, as `define_method` does.
    pub fn closure_body(&self, closure: Value) -> MethodBody {
        let id = serial();
        self.classes.closures.borrow_mut().insert(id, self.tenure(closure));
        MethodBody::Closure(id)
    }

    /// This heap's Proc for a `MethodBody::Closure`, or the reason why it has none.
    pub fn method_closure(&self, id: u64) -> std::result::Result<Value, String> {
        if let Some(&closure) = self.classes.closures.borrow().get(&id) {
            return Ok(closure.get(self));
        }
        let closure = self.seed().ok_or("it belongs to another heap")?.closure(self, id)?;
        self.classes.closures.borrow_mut().insert(id, self.tenure(closure));
        Ok(closure)
    }
}
