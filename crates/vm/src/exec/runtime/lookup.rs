//! Finding the method for a call, and readying it to run in this heap.

use crate::base::{ClassId, Result, Value};
use crate::class::{ClassKind, Lexical, MethodBody, MethodEntry, Visibility};
use crate::code::Context;
use crate::exec::Vm;
use crate::gc::{Data, Held};
use rutile_compiler::{Sym, sym};
impl Vm {
    /// The method that instances of `class` have under `name`, whatever its visibility.
    #[inline]
    pub fn find_method(&self, class: ClassId, name: Sym) -> Option<Data<Context>> {
        let found = self.peek_method(class, name);
        self.root(found.into());
        found
    }

    /// Not rooted.
    #[inline(always)]
    pub(crate) fn peek_method(&self, class: ClassId, name: Sym) -> Option<Data<Context>> {
        self.caches.lookups.method(class, name, || self.search(class, name, 0, &[]))
    }

    /// Whether instances of the class have the method that every object starts with.
    #[inline]
    pub fn has_kernels_method(&self, class: ClassId, name: Sym) -> bool {
        self.peek_method(class, name).is_some_and(|found| found.peek().is_kernels)
    }

    /// As seen from a scope with these refinements.
    pub fn find_refined_method(&self, class: ClassId, name: Sym, refinements: &[ClassId]) -> Option<Data<Context>> {
        let refines = |&refinement: &ClassId| {
            self.classes.ancestors(refinement).any(|module| self.classes.definition(module).method(name).is_some())
        };
        if refinements.iter().any(refines) {
            self.search(class, name, 0, refinements)
        } else {
            self.find_method(class, name)
        }
    }

    /// Where `super` goes from `current`, for an instance of `class`.
    pub fn find_super_method(&self, class: ClassId, current: Data<Context>) -> Option<Data<Context>> {
        let current = current.get(self);
        let name = current.method.as_ref()?.name;
        let kind = self.classes.definition(current.super_origin).kind;
        let (origin, past, before) = match kind {
            ClassKind::Refinement(refined) => (refined, 0, self.classes.prepended_count(refined)),
            _ => (current.super_origin, 1, 0),
        };
        let positions = self.classes.ancestors(class).enumerate().filter(|&(_, ancestor)| ancestor == origin);
        let position = positions.take(usize::from(current.occurrence) + 1).last();
        // If the method's module is not among the ancestors, as after `bind`, the search starts at the receiver's class.
        let skip = position.map_or(0, |(position, _)| (position + past).saturating_sub(before));
        // From a refinement, those of other classes count too.
        let mut refinements = if past == 0 { current.lexical().refinements().to_vec() } else { Vec::new() };
        refinements.retain(|&other| self.classes.definition(other).kind != kind);
        self.search(class, name, skip, &refinements)
    }

    fn search(&self, class: ClassId, name: Sym, skip: usize, refinements: &[ClassId]) -> Option<Data<Context>> {
        self.caches.lookups.note_search(&self.classes, class);
        let (position, owner, entry) = self.classes.locate(class, name, skip, refinements)?;
        let occurrence = self.classes.ancestors(class).take(position).filter(|&earlier| earlier == owner).count() as u8;
        // All that inherit a method share the owner's context for it, which keeps calls on many classes in the cache.
        let is_same = |owners: &Data<Context>| {
            let owners = owners.peek();
            (owners.owner, owners.visibility, owners.occurrence) == (owner, entry.visibility, occurrence)
        };
        let shared = (owner != class).then(|| self.peek_method(owner, name)).flatten().filter(is_same);
        if shared.is_some() {
            return shared.inspect(|shared| _ = self.root(shared.value()));
        }
        let context = self.new_context(Context { occurrence, ..self.method_context(name, &entry, owner) });
        self.tenure(context.value());
        Some(context)
    }

    pub fn is_builtin_method(&self, value: Value, name: Sym) -> bool {
        self.has_builtin_method(value.class(), name)
    }

    pub fn has_builtin_method(&self, class: ClassId, name: Sym) -> bool {
        self.peek_method(class, name).is_some_and(|found| found.peek().is_builtin)
    }

    /// `Kernel#respond_to?` itself.
    pub fn has_method(&mut self, value: Value, name: Sym, include_private: bool) -> Result<bool> {
        match self.known_response(value.class(), name, include_private) {
            Some(answer) => Ok(answer),
            None => Ok(self.ask_override(value, sym!("respond_to_missing?"), name, include_private)?.unwrap_or(false)),
        }
    }

    /// What `has_method` says for instances of the class, unless the program's `respond_to_missing?` decides.
    #[inline]
    pub(crate) fn known_response(&self, class: ClassId, name: Sym, include_private: bool) -> Option<bool> {
        let is_visible = |found: Data<Context>| include_private || found.peek().visibility == Visibility::Public;
        if self.peek_method(class, name).is_some_and(is_visible) {
            return Some(true);
        }
        self.peek_method(class, sym!("respond_to_missing?"))
            .is_none_or(|found| found.peek().is_kernels)
            .then_some(false)
    }

    /// Asks a program's own `respond_to?`, if there is one.
    pub fn responds_to(&mut self, value: Value, name: Sym) -> Result<bool> {
        match self.ask_override(value, sym!("respond_to?"), name, false)? {
            Some(answer) => Ok(answer),
            None => self.has_method(value, name, false),
        }
    }

    /// The answer of `respond_to?` or `respond_to_missing?`, if the program has defined it.
    pub(crate) fn ask_override(
        &mut self,
        value: Value,
        question: Sym,
        name: Sym,
        include_private: bool,
    ) -> Result<Option<bool>> {
        let Some(found) = self.peek_method(value.class(), question).filter(|found| !found.peek().is_kernels) else {
            return Ok(None);
        };
        let found = found.get(self);
        let takes_one = found.unit.is_some_and(|unit| {
            unit.peek().body().params.positional_registers() == 1 && unit.peek().body().params.required == 1
        });
        let required = found.unit.map_or(0, |unit| unit.peek().body().params.required);
        if question == sym!("respond_to?") && required > 2 {
            return Err(self.argument_error(format!("respond_to? must accept 1 or 2 arguments (requires {required})")));
        }
        let only_name = takes_one || (question == sym!("respond_to?") && !include_private);
        let args = [name.into(), include_private.into()];
        Ok(Some(self.call(value, question, &args[..if only_name { 1 } else { 2 }])?.is_truthy()))
    }

    /// Readies a table entry for calls in this heap.
    pub fn method_context(&self, name: Sym, entry: &MethodEntry, owner: ClassId) -> Context {
        let closure = match entry.method.body {
            MethodBody::Closure(id) => self.method_closure(id).unwrap_or_else(|reason| self.string(&reason).value()),
            _ => Value::NIL,
        };
        self.method_context_with(name, entry, owner, closure)
    }

    /// The same, given the Proc of a `define_method` body.
    pub fn method_context_with(&self, name: Sym, entry: &MethodEntry, owner: ClassId, closure: Value) -> Context {
        let mut unit = None;
        let lexical = match &entry.method.body {
            MethodBody::Ruby { code, lexical } => {
                unit = Some(self.caches.units.of(self, code));
                lexical.clone()
            }
            MethodBody::Closure(_) => {
                let env = closure.as_proc().and_then(|body| body.get(self).env(self));
                env.map(|env| env.context(self).get(self).lexical()).unwrap_or_default()
            }
            _ => Lexical::default(),
        };
        Context {
            method: Some(entry.method.clone()),
            name,
            owner,
            super_origin: entry.alias_owner.unwrap_or(owner),
            visibility: entry.visibility,
            is_method_body: true,
            is_builtin: entry.method.is_builtin(),
            is_kernels: matches!(owner, ClassId::KERNEL | ClassId::BASIC_OBJECT) && entry.method.is_builtin(),
            super_key: self.caches.lookups.next_super_key(),
            unit,
            closure: Held(closure),
            ..Context::new(lexical, Visibility::Public)
        }
    }

    /// The scope that a definition made in `context` gets. Its `definee` is where the definition goes.
    pub fn definition_scope(&mut self, context: Data<Context>) -> Result<Lexical> {
        let lexical = context.get(self).lexical();
        match context.get(self).singleton_definee {
            Some(object) => Ok(lexical.with_definee(self.singleton_class(object)?)),
            None => Ok(lexical),
        }
    }
}
