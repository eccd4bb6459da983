//! Matching a message's classes, and other things that each heap has its own of, to the receiver's.

use super::graph::{ClassNote, Graph};
use hashbrown::{HashMap, HashSet};
use rutile_core::Passage;
use rutile_vm::class::{ClassDef, ClassKind};
use rutile_vm::prelude::*;

pub type Substitutes = HashMap<ClassId, ClassId>;

pub fn note(vm: &Vm, graph: &mut Graph, class: ClassId) {
    if class.is_predefined() || graph.classes.contains_key(&class) {
        return;
    }
    let related = match vm.classes.definition(class).kind {
        ClassKind::Metaclass(of) => vec![of],
        _ if vm.classes.inherits(class, ClassId::EXCEPTION) => vm.classes.superclasses(class).skip(1).collect(),
        _ => Vec::new(),
    };
    let related = related.into_iter().map(|other| vm.classes.definition(other).clone()).collect();
    graph.classes.insert(class, ClassNote { definition: vm.classes.definition(class).clone(), related });
}

/// For each class that this heap lacks: its namesake, or for an exception the nearest known ancestor.
pub fn find_substitutes(vm: &mut Vm, graph: &Graph) -> Result<Substitutes> {
    let mut substitutes = Substitutes::new();
    if graph.classes.is_empty() {
        return Ok(substitutes);
    }
    let singletons: HashSet<ClassId> = graph.singletons.iter().map(|singleton| singleton.class).collect();
    for ClassNote { definition, related } in
        graph.classes.values().filter(|note| !singletons.contains(&note.definition.id()))
    {
        if vm.classes.find(definition.id()).is_some() {
            vm.class_value(definition.id());
            continue;
        }
        let mut candidates = std::iter::once(definition).chain(related);
        let Some(found) = candidates.find_map(|candidate| counterpart(vm, candidate)) else {
            let name = std::iter::once(definition).chain(related).find_map(|class| class.name.as_deref());
            return Err(missing(vm, name));
        };
        let found = if matches!(definition.kind, ClassKind::Metaclass(_)) { vm.metaclass(found) } else { found };
        substitutes.insert(definition.id(), found);
    }
    Ok(substitutes)
}

pub fn missing(vm: &Vm, name: Option<&str>) -> Unwind {
    vm.type_error(format!("{} is not defined in this heap", name.unwrap_or("an anonymous class or module")))
}

pub fn counterpart(vm: &Vm, class: &ClassDef) -> Option<ClassId> {
    if vm.classes.find(class.id()).is_some() {
        return Some(class.id());
    }
    let mut path = class.name.as_deref().filter(|_| class.has_permanent_name)?.split("::");
    let namesake =
        path.try_fold(ClassId::OBJECT, |outer, name| vm.own_constant(outer, vm.intern_text(name))?.ok()?.as_class())?;
    (vm.classes.definition(namesake).kind == class.kind).then_some(namesake)
}

/// The constant that holds `value`, if it is a standard stream, ENV or an Encoding.
pub fn own_constant_holding(vm: &Vm, value: Value) -> Option<(ClassId, Sym)> {
    let holds = |holder: ClassId, name: Sym| vm.own_constant(holder, name).is_some_and(|held| held == Ok(value));
    if value.class_is(ClassId::ENCODING) {
        let mut names = vm.classes.definition(ClassId::ENCODING).constants().map(|(name, _)| name);
        return names.find(|&name| holds(ClassId::ENCODING, name)).map(|name| (ClassId::ENCODING, name));
    }
    let may_be_shared = Passage::of(vm, value).is_some() || vm.classes.definition(vm.class_of(value)).is_singleton();
    let names = may_be_shared.then(|| [sym!("STDIN"), sym!("STDOUT"), sym!("STDERR"), sym!("ENV")])?;
    names.into_iter().find(|&name| holds(ClassId::OBJECT, name)).map(|name| (ClassId::OBJECT, name))
}
