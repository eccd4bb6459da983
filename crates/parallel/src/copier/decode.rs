//! A graph to objects. Each node first gets an empty shell, so that cycles need no recursion.

use super::classes::Substitutes;
use super::graph::{Body, ContextParts, Graph, Node, NodeId, Ref, Slot};
use super::image::HeapSeed;
use hashbrown::HashMap;
use rutile_vm::class::{ClassKind, Method, MethodBody, MethodEntry};
use rutile_vm::prelude::*;
use rutile_vm::{Backtrace, Context, Lexical, Proc};
use std::sync::Arc;

/// The objects made so far.
pub enum Memo {
    Dense(Vec<Option<Value>>),
    /// For an image, of which little is ever touched. These must outlive the native method that made them.
    Sparse(HashMap<NodeId, Held>),
}

impl Memo {
    pub fn dense(graph: &Graph) -> Self {
        Self::Dense(vec![None; graph.nodes.len()])
    }

    #[inline]
    pub fn get(&self, vm: &Vm, node: NodeId) -> Option<Value> {
        match self {
            Self::Dense(values) => values[node as usize],
            Self::Sparse(values) => values.get(&node).map(|held| held.get(vm)),
        }
    }

    #[inline]
    fn set(&mut self, vm: &Vm, node: NodeId, value: Value) {
        match self {
            Self::Dense(values) => values[node as usize] = Some(value),
            Self::Sparse(values) => {
                vm.keep(value);
                values.insert(node, Held::new(value));
            }
        }
    }
}

pub struct Decoder<'a> {
    vm: &'a Vm,
    graph: &'a Graph,
    memo: &'a mut Memo,
    substitutes: Option<&'a Substitutes>,
    seed: Option<&'a HeapSeed>,
    unfilled: Vec<(NodeId, Value)>,
}

impl<'a> Decoder<'a> {
    pub fn new(vm: &'a Vm, graph: &'a Graph, memo: &'a mut Memo) -> Self {
        vm.adopt_symbols(&graph.symbols);
        Self { vm, graph, memo, substitutes: None, seed: None, unfilled: Vec::new() }
    }

    pub fn with_substitutes(self, substitutes: &'a Substitutes) -> Self {
        Self { substitutes: Some(substitutes).filter(|substitutes| !substitutes.is_empty()), ..self }
    }

    pub fn with_seed(self, seed: &'a HeapSeed) -> Self {
        Self { seed: Some(seed), ..self }
    }

    pub fn decode(&mut self, root: Ref) -> Value {
        let value = self.shell(root);
        while let Some((node, object)) = self.unfilled.pop() {
            self.fill(self.graph.node(node), object);
        }
        value
    }

    #[inline]
    fn class(&self, class: ClassId) -> ClassId {
        self.substitutes.and_then(|substitutes| substitutes.get(&class).copied()).unwrap_or(class)
    }

    #[inline]
    fn shell(&mut self, reference: Ref) -> Value {
        match reference {
            Ref::Immediate(immediate) => immediate.value(),
            Ref::Node(node) => self.memo.get(self.vm, node).unwrap_or_else(|| self.make_shell(node)),
            Ref::Imaged(node) => self.seed.map(|seed| seed.decode(self.vm, Ref::Node(node))).into(),
            Ref::Class(class) => self.vm.class_value(self.class(class)),
            Ref::Main => self.vm.main_object(),
        }
    }

    fn make_shell(&mut self, id: NodeId) -> Value {
        let (vm, node) = (self.vm, self.graph.node(id));
        let (class, parts) = (self.class(node.class), self.graph.parts(node));
        let object = match &node.body {
            Body::Object => vm.new_object(class),
            Body::String(bytes, encoding) => {
                vm.new_string_of(class, &self.graph.bytes[bytes.clone()], *encoding).value()
            }
            &Body::Float(number) => vm.float(number),
            Body::Array => vm.array_of(class, parts.len()).value(),
            Body::Hash { .. } => vm.blank_hash(class).value(),
            Body::Range { .. } => vm.blank_range(class).value(),
            Body::Portable(payload) => payload.instantiate(vm, class),
            &Body::Blank { setting, build } => build(vm, class, self.shell(parts[0]), setting),
            &Body::Constant(holder, name) => {
                return vm.own_constant(holder, name).and_then(std::result::Result::ok).into();
            }
            Body::Backtrace(locations) => vm.new_data(class, Backtrace::from_locations(locations.clone())).value(),
            &Body::SymbolProc(name) => vm.new_data(class, Proc::for_symbol(name)).value(),
            // The block's own code serves as the scope, which holds nothing but `self`.
            Body::ClosedProc { code, is_lambda } => {
                let scope = vm.new_env(code, Value::NIL, self.context(parts[0]), None);
                vm.new_data(class, Proc::for_code(vm, code, scope, *is_lambda)).value()
            }
            Body::Closure { code, is_lambda } => self
                .shell(parts[0])
                .as_env()
                .map(|scope| vm.new_data(class, Proc::for_code(vm, code, scope, *is_lambda)))
                .into(),
            Body::Scope(code) => {
                vm.new_env(code, Value::NIL, self.context(parts[0]), self.shell(parts[1]).as_env()).value()
            }
            Body::Variable(_) => self.shell(parts[0]),
            Body::Context(context) => self.make_context(context, parts).value(),
            Body::Refused(_) => unreachable!("nothing that leads to a refused node is decoded"),
        };
        self.memo.set(vm, id, object);
        if !class.is_predefined() && vm.class_def(class).kind == ClassKind::Singleton {
            vm.attach(class, object);
        }
        if node.start == node.end && !matches!(node.body, Body::Hash { .. }) {
            self.finish(node, object);
        } else {
            self.unfilled.push((id, object));
        }
        object
    }

    fn context(&mut self, reference: Ref) -> Data<Context> {
        self.shell(reference).as_data().expect("a scope's first part is its context")
    }

    fn make_context(&mut self, context: &ContextParts, parts: &[Ref]) -> Data<Context> {
        let [owner, origin, closure] = [parts[0], parts[1], parts[2]].map(|part| self.shell(part));
        let is_foreign = context.lexical.classes().any(|class| self.class(class) != class);
        let nesting: Vec<ClassId> = context.lexical.nesting().filter(|_| is_foreign).collect();
        let rebuilt = || nesting.iter().rev().fold(Lexical::default(), |outer, &class| outer.nest(self.class(class)));
        let lexical = if is_foreign { rebuilt() } else { context.lexical.clone() };
        let method = context.method.clone().map(|method| match &method.body {
            MethodBody::Ruby { code, .. } if is_foreign => Arc::new(Method {
                is_aliased: Default::default(),
                name: method.name,
                body: MethodBody::Ruby { code: code.clone(), lexical: lexical.clone() },
                location: None,
            }),
            _ => method,
        });
        let mut made = match method {
            Some(method) => {
                let entry = MethodEntry { method, visibility: context.visibility, alias_owner: origin.as_class() };
                let owner = owner.as_class().unwrap_or(ClassId::OBJECT);
                self.vm.method_context_with(context.name, &entry, owner, closure).with_lexical(lexical)
            }
            None => Context::new(lexical, context.visibility),
        };
        *made.default_visibility.get_mut() = context.default_visibility;
        self.vm.new_context(made)
    }

    fn fill(&mut self, node: &Node, object: Value) {
        let (vm, parts) = (self.vm, self.graph.parts(node));
        if let Some(array) = object.as_array() {
            parts.iter().for_each(|&item| array.append(vm, self.shell(item)));
        }
        match (&node.body, object.as_hash(), object.as_range()) {
            (&Body::Hash { is_identity, has_default_proc, is_keywords }, Some(hash), _) => {
                if is_identity {
                    hash.init_identity(vm);
                }
                if is_keywords {
                    hash.mark_keywords(vm);
                }
                hash.init_default(vm, self.shell(parts[0]), has_default_proc);
                parts[1..]
                    .chunks(2)
                    .for_each(|pair| hash.insert_distinct(vm, self.shell(pair[0]), self.shell(pair[1])));
            }
            (&Body::Range { is_exclusive }, _, Some(range)) => {
                range.fill(vm, self.shell(parts[0]), self.shell(parts[1]), is_exclusive)
            }
            (Body::ClosedProc { .. }, ..) => {
                let scope = object.as_proc().and_then(|callable| callable.get(vm).env(vm));
                scope.into_iter().for_each(|scope| scope.set_local(vm, 0, self.shell(parts[1])));
            }
            (Body::Closure { .. }, ..) => parts[1..].iter().for_each(|&variable| _ = self.shell(variable)),
            (Body::Variable(slot), ..) => object.as_env().into_iter().for_each(|scope| match *slot {
                Slot::Register(register) => scope.set_local(vm, register, self.shell(parts[1])),
                Slot::Block => scope.set_block(vm, self.shell(parts[1])),
            }),
            _ => {}
        }
        for pair in self.graph.refs[node.ivars..node.end].chunks(2) {
            if let Some(name) = self.shell(pair[0]).as_sym() {
                vm.init_ivar(object, name, self.shell(pair[1]));
            }
        }
        self.finish(node, object);
    }

    #[inline]
    fn finish(&self, node: &Node, object: Value) {
        if node.is_frozen {
            self.vm.freeze(object);
        }
    }
}
