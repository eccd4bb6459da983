//! Changing a class's methods.

use super::state::DefinitionTable;
use super::{ClassId, ClassKind, Context, DefaultVisibility, MethodBody, MethodEntry, Visibility};
use crate::process::process;
use crate::{Data, Result, Sym, Value, Vm, sym};
use rutile_compiler::Code;
use std::sync::Arc;
use std::sync::atomic::Ordering;

/// Which operators still have their built-in meaning, so that the interpreter may inline them.
#[derive(Clone)]
pub(crate) struct FastPaths {
    /// The Integer tag, or 0 once an operator is redefined, so that one test checks both.
    pub integer_tag: u64,
    /// Likewise, the Float tag or a value that no tag has.
    pub float_tag: u64,
    /// The class whose instances qualify, or `ClassId::NONE`.
    pub array: ClassId,
    pub hash: ClassId,
    pub string: ClassId,
    /// Symbols, nil, true and false.
    pub atoms: bool,
    pub proc_call: bool,
    /// The classes as they were built.
    pub(super) originals: DefinitionTable,
}

impl Default for FastPaths {
    fn default() -> Self {
        use ClassId as C;
        Self {
            integer_tag: 1,
            float_tag: 2,
            array: C::ARRAY,
            hash: C::HASH,
            string: C::STRING,
            atoms: true,
            proc_call: true,
            originals: DefinitionTable::default(),
        }
    }
}

impl FastPaths {
    fn flags(&self) -> impl PartialEq + use<> {
        (self.integer_tag, self.float_tag, self.array, self.hash, self.string, self.atoms, self.proc_call)
    }
}

const INLINED: [&str; 22] = [
    "+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>", "==", "!=", "<", "<=", ">", ">=", "===", "[]", "[]=", "!",
    "to_s", "call",
];

impl Vm {
    /// From here on, definitions are the program's.
    pub fn finish_boot(&mut self) {
        self.is_booted = true;
        self.set_gc_stress(process().gc_stress_period);
        self.classes.permanent = self.classes.definitions.clone();
        self.fast_paths.originals = self.classes.definitions.clone();
    }

    pub(super) fn note_override(&mut self, class: ClassId, name: Sym) {
        if !self.is_booted || !INLINED.iter().any(|inlined| inlined.as_bytes() == name.bytes()) {
            return;
        }
        let class = if let ClassKind::Refinement(refined) = self.class_def(class).kind { refined } else { class };
        let (before, paths) = (self.fast_paths.flags(), &mut self.fast_paths);
        match class {
            _ if name == sym!("call") => paths.proc_call &= class != ClassId::PROC,
            ClassId::INTEGER => paths.integer_tag = 0,
            _ if name == sym!("to_s") => {}
            ClassId::FLOAT => paths.float_tag = u64::MAX,
            ClassId::ARRAY => paths.array = ClassId::NONE,
            ClassId::HASH => paths.hash = ClassId::NONE,
            ClassId::STRING => paths.string = ClassId::NONE,
            ClassId::SYMBOL | ClassId::NIL | ClassId::TRUE | ClassId::FALSE => paths.atoms = false,
            ClassId::OBJECT | ClassId::KERNEL | ClassId::BASIC_OBJECT => paths.atoms = false,
            _ => {}
        }
        if before != self.fast_paths.flags() {
            self.discard_all_code();
        }
    }

    /// Sets or removes an entry, with no check and no hook.
    pub fn set_method(&mut self, class: ClassId, name: Sym, entry: Option<MethodEntry>) {
        let methods = &mut self.class_def_mut(class).methods;
        match entry {
            Some(entry) => methods.insert(name, entry),
            None => methods.shift_remove(&name),
        };
        self.forget_method(name, class);
        self.note_override(class, name);
        if self.is_booted && self.class_def(class).is_mixed_in {
            for host in
                [ClassId::INTEGER, ClassId::FLOAT, ClassId::ARRAY, ClassId::HASH, ClassId::STRING, ClassId::SYMBOL]
            {
                if self.class_def(host).chain.iter().take_while(|&&other| other != host).any(|&other| other == class) {
                    self.note_override(host, name);
                }
            }
        }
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
        if always_private.contains(&name) && !self.class_def(class).is_singleton() {
            entry.visibility = Visibility::Private;
        }
        if self.is_booted {
            self.warn_of_redefinition(class, name, &entry)?;
        }
        self.set_method(class, name, Some(entry));
        self.method_hook(class, name, sym!("method_added"), sym!("singleton_method_added"))
    }

    fn warn_of_redefinition(&mut self, class: ClassId, name: Sym, entry: &MethodEntry) -> Result<()> {
        let is_vital = [sym!("object_id"), sym!("__id__"), sym!("__send__")].contains(&name);
        let old = self.class_def(class).method(name).map(|old| old.method.clone()).filter(|old| {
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
        if is_vital && matches!(entry.method.body, MethodBody::Ruby { .. }) && hides_original(self) {
            self.warn(format!("redefining '{name}' may cause serious problems"))?;
        }
        Ok(())
    }

    /// Tells a class, or the object of a singleton class, that a method changed.
    pub fn method_hook(&mut self, class: ClassId, name: Sym, hook: Sym, singleton_hook: Sym) -> Result<()> {
        if !self.is_booted {
            return Ok(());
        }
        let (receiver, hook) =
            self.attached_object(class).map_or((self.class_value(class), hook), |object| (object, singleton_hook));
        // The core's own hooks do nothing, apart from Numeric's.
        if !self.is_builtin_method(receiver, hook) || self.is_a(receiver, ClassId::NUMERIC) {
            self.call(receiver, hook, &[name.into()])?;
        }
        Ok(())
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
        let id = process().serial();
        self.classes.closures.borrow_mut().insert(id, self.tenure(closure));
        MethodBody::Closure(id)
    }

    /// This heap's Proc for a `MethodBody::Closure`, or the reason why it has none.
    pub fn method_closure(&self, id: u64) -> std::result::Result<Value, String> {
        if let Some(&closure) = self.classes.closures.borrow().get(&id) {
            return Ok(closure.get(self));
        }
        let closure = self.classes.seed.as_ref().ok_or("it belongs to another heap")?.closure(self, id)?;
        self.classes.closures.borrow_mut().insert(id, self.tenure(closure));
        Ok(closure)
    }
}
