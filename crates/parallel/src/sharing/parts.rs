//! What a program sees an object as holding. A built-in object's hidden variables are mostly caches, and are left out.

use hashbrown::HashSet;
use rutile_compiler::captures::Captures;
use rutile_core::regexp::MatchData;
use rutile_vm::Env;
use rutile_vm::prelude::*;

/// Their hidden variables are their contents.
const RECORDS: [ClassId; 4] = [ClassId::STRUCT, ClassId::DATA, ClassId::RATIONAL, ClassId::COMPLEX];

/// Adds them to `parts`. A Proc's variables are not among them.
pub fn list_parts(vm: &Vm, object: Value, parts: &mut Vec<Value>) {
    if let Some(array) = object.as_array() {
        parts.extend(array.to_vec(vm));
    } else if let Some(hash) = object.as_hash() {
        parts.extend(hash.entries(vm).into_iter().flat_map(<[Value; 2]>::from).chain([hash.default(vm)]));
    } else if let Some(range) = object.as_range() {
        parts.extend([range.low(vm), range.high(vm)]);
    } else if let Some(found) = object.as_data::<MatchData>() {
        parts.extend(found.get(vm).parts(vm));
    }
    if !vm.may_have_ivars(object) {
        return;
    }
    let is_record = RECORDS.iter().any(|&class| vm.classes.is_a(object, class));
    for (name, value) in vm.ivars(object) {
        if is_record || name.bytes().starts_with(b"@") || name == sym!("receiver") && object.class_is(ClassId::METHOD) {
            parts.push(value);
        } else if name == sym!("table") && vm.classes.is_a(object, ClassId::SET) {
            list_parts(vm, value, parts);
        }
    }
}

/// Calls `visit` once for each object that `roots` lead to. It adds to the list where to go on.
pub fn walk<E>(
    mut pending: Vec<Value>,
    mut visit: impl FnMut(Value, &mut Vec<Value>) -> std::result::Result<(), E>,
) -> std::result::Result<(), E> {
    let mut seen = HashSet::new();
    while let Some(value) = pending.pop() {
        if value.is_heap() && value.as_class().is_none() && !value.is_shared() && seen.insert(value) {
            visit(value, &mut pending)?;
        }
    }
    Ok(())
}

/// A Proc that was written as a block, and what it uses from around it.
pub struct Closure {
    pub captures: Captures,
    /// From the innermost.
    pub scopes: Vec<Env>,
    pub code: std::sync::Arc<rutile_vm::Code>,
    pub is_lambda: bool,
}

impl Closure {
    pub fn of(vm: &Vm, value: Value) -> Option<Self> {
        let callable = value.as_proc()?.get(vm);
        let (code, scopes) = (callable.code()?, std::iter::successors(callable.env(vm), |scope| scope.parent(vm)));
        Some(Self { captures: Captures::of(&code), scopes: scopes.collect(), code, is_lambda: callable.is_lambda })
    }

    pub fn name_of(&self, vm: &Vm, (depth, register): (usize, usize)) -> Sym {
        self.scopes[depth - 1].code(vm).body().locals[register - 1]
    }

    pub fn value_of(&self, vm: &Vm, (depth, register): (usize, usize)) -> Value {
        self.scopes[depth - 1].local(vm, register)
    }

    /// Those of its variables, and `self` if it uses that.
    pub fn values(&self, vm: &Vm) -> Vec<Value> {
        let variables = self.captures.variables.iter().map(|&variable| self.value_of(vm, variable));
        variables.chain(self.code.body().uses_self.then(|| self.scopes[0].this(vm))).collect()
    }
}
