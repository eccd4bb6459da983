//! An object's singleton class in a message. The receiver makes one of its own, with the same modules and methods.

use super::classes::Substitutes;
use super::decode::{Decoder, Memo};
use super::encode::{Encoder, Refusal, Source};
use super::graph::{Graph, NodeId, Ref};
use rutile_vm::Immediate;
use rutile_vm::class::{Method, MethodBody, MethodEntry};
use rutile_vm::prelude::*;
use std::sync::Arc;

pub struct Singleton {
    pub node: NodeId,
    /// The sender's.
    pub class: ClassId,
    pub superclass: ClassId,
    /// Prepended modules, `class`, then included modules.
    chain: Vec<ClassId>,
    /// Each with its Proc, if `define_method` made it.
    pub methods: Vec<(Sym, MethodEntry, Option<NodeId>)>,
}

impl Encoder<'_> {
    /// For the node that is being encoded. The Procs go among its variables, with nil for a name.
    pub(super) fn encode_singleton(&mut self, class: ClassId, superclass: ClassId) -> std::result::Result<(), Refusal> {
        let (vm, definition) = (self.vm, self.vm.classes.definition(class));
        if definition.constants().next().is_some() || !vm.ivars(vm.class_value(class)).is_empty() {
            return Err(format!("a {} whose singleton class has constants or variables", vm.class_name(superclass)));
        }
        let mut methods = Vec::new();
        for (name, entry) in definition.methods() {
            let mut closure = None;
            match &entry.method.body {
                MethodBody::Ruby { lexical, .. } => lexical.classes().for_each(|class| _ = self.note_class(class)),
                &MethodBody::Closure(id) => {
                    self.graph.refs.extend(Immediate::new(Value::NIL).map(Ref::Immediate));
                    let body = *closure.insert(self.enqueue(Source::MethodBody(vm.method_closure(id)?)));
                    self.graph.refs.push(Ref::Node(body));
                }
                _ => {}
            }
            entry.alias_owner.into_iter().for_each(|owner| _ = self.note_class(owner));
            methods.push((name, entry.clone(), closure));
        }
        let chain = definition.chain().iter().map(|&module| self.note_class(module)).collect();
        let (node, superclass) = (self.current_id(), self.note_class(superclass));
        self.graph.singletons.push(Singleton { node, class, superclass, chain, methods });
        Ok(())
    }
}

/// Gives each singleton class of the message a substitute, and lists those that are new and so still empty.
pub fn make<'graph>(
    vm: &mut Vm,
    graph: &'graph Graph,
    substitutes: &mut Substitutes,
    memo: &Memo,
) -> Result<Vec<&'graph Singleton>> {
    let mut made = Vec::new();
    for singleton in &graph.singletons {
        let superclass = substitutes.get(&singleton.superclass).copied().unwrap_or(singleton.superclass);
        let class = match memo.get(vm, singleton.node) {
            Some(own_constant) => vm.singleton_class(own_constant)?,
            None => {
                made.push(singleton);
                vm.new_singleton_class(superclass)
            }
        };
        substitutes.insert(singleton.class, class);
    }
    Ok(made)
}

impl Singleton {
    /// No hook runs, as none does for a copy's variables.
    pub fn fill(&self, vm: &mut Vm, graph: &Graph, substitutes: &Substitutes, memo: &mut Memo) -> Result<()> {
        let here = |class: ClassId| substitutes.get(&class).copied().unwrap_or(class);
        let class = here(self.class);
        let own_place = self.chain.iter().position(|&member| member == self.class).unwrap_or(0);
        for (place, &module) in self.chain.iter().enumerate().rev().filter(|&(place, _)| place != own_place) {
            vm.mix_in_unchecked(class, here(module), place < own_place);
        }
        for (name, entry, closure) in &self.methods {
            let mut decoder = Decoder::new(vm, graph, memo).with_substitutes(substitutes);
            let method = match *closure {
                Some(body) => {
                    Arc::new(Method::new(entry.method.name, vm.closure_body(decoder.decode_whole(Ref::Node(body))?)))
                }
                None => decoder.method(&entry.method),
            };
            let entry = MethodEntry { method, visibility: entry.visibility, alias_owner: entry.alias_owner.map(here) };
            vm.set_method(class, *name, Some(entry));
        }
        if graph.node(self.node).is_frozen {
            vm.freeze(vm.class_value(class));
        }
        Ok(())
    }
}
