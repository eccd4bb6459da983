//! A graph to objects. Each node first gets an empty shell, so that cycles need no recursion.

use super::classes::{Substitutes, counterpart, missing};
use super::graph::{Body, ContextParts, Graph, Node, NodeId, Nodes, Ref, Slot};
use super::seed::{Estate, HeapSeed};
use super::stand_ins::{StandIn, outdated_process_id};
use hashbrown::HashMap;
use rutile_compiler::captures::is_assigned_by_a_block;
use rutile_core::Weak;
use rutile_core::regexp::MatchData;
use rutile_vm::class::{ClassDef, ClassKind, Method, MethodBody, MethodEntry};
use rutile_vm::prelude::*;
use rutile_vm::{Backtrace, Code, Context, Env, Lexical, Proc, SharedCell, Tenured};
use std::sync::Arc;

/// The objects made so far.
pub enum Memo {
    Dense(Vec<Option<Value>>),
    /// For an image, of which little is ever touched. These must outlive the native method that made them.
    Sparse(HashMap<NodeId, Tenured>),
}

impl Memo {
    pub fn dense(graph: &Graph) -> Self {
        Self::Dense(vec![None; graph.nodes.len()])
    }

    #[inline]
    pub fn get(&self, vm: &Vm, node: NodeId) -> Option<Value> {
        match self {
            Self::Dense(values) => values[node as usize],
            Self::Sparse(values) => values.get(&node).map(|kept| kept.get(vm)),
        }
    }

    #[inline]
    pub fn set(&mut self, vm: &Vm, node: NodeId, value: Value) {
        match self {
            Self::Dense(values) => values[node as usize] = Some(value),
            Self::Sparse(values) => _ = values.insert(node, vm.tenure(value)),
        }
    }
}

pub struct Decoder<'a, N> {
    vm: &'a Vm,
    nodes: &'a N,
    memo: &'a mut Memo,
    /// For a message.
    substitutes: Option<&'a Substitutes>,
    /// For the arguments of a new heap.
    seed: Option<&'a HeapSeed>,
    /// For an image.
    estate: Option<&'a Estate>,
    unfilled: Vec<(NodeId, Value)>,
    refused: Option<&'a str>,
    /// That of a shared object, which this heap lacks.
    missing_class: Option<Arc<ClassDef>>,
}

impl<'a, N: Nodes> Decoder<'a, N> {
    pub fn new(vm: &'a Vm, nodes: &'a N, memo: &'a mut Memo) -> Self {
        let (substitutes, seed, estate, unfilled, refused, missing_class) = Default::default();
        Self { vm, nodes, memo, substitutes, seed, estate, unfilled, refused, missing_class }
    }

    pub fn with_substitutes(self, substitutes: &'a Substitutes) -> Self {
        Self { substitutes: Some(substitutes).filter(|substitutes| !substitutes.is_empty()), ..self }
    }

    pub fn with_seed(self, seed: &'a HeapSeed) -> Self {
        Self { seed: Some(seed), ..self }
    }

    pub fn with_estate(self, estate: &'a Estate) -> Self {
        Self { estate: Some(estate), ..self }
    }

    pub fn decode(&mut self, root: Ref) -> Value {
        let value = self.shell(root);
        while let Some((id, object)) = self.unfilled.pop() {
            self.fill(id, object);
        }
        value
    }

    /// For a message, which may lead to a `Body::Refused`.
    pub fn decode_whole(&mut self, root: Ref) -> Result {
        let value = self.decode(root);
        if let Some(class) = &self.missing_class {
            return Err(missing(self.vm, class.name.as_deref()));
        }
        self.refused.map_or(Ok(value), |what| {
            let place = "in a frozen constant that this heap lacks";
            Err(self.vm.type_error(format!("{what} cannot cross to another heap ({place})")))
        })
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
            Ref::Shared(cell) => self.open_shared(cell),
            Ref::Main => self.vm.main_object(),
        }
    }

    fn open_shared(&mut self, cell: SharedCell) -> Value {
        let (vm, region, is_first) = (self.vm, self.nodes.region(cell), !self.vm.can_read(cell));
        let value = match vm.open_shared(cell, region, |class| counterpart(vm, class)) {
            Ok(value) => value,
            Err(class) => {
                self.missing_class = Some(class);
                return Value::NIL;
            }
        };
        let estate = self.estate.or(self.seed.map(|seed| &*seed.estate)).filter(|_| is_first);
        for &(twin, naming) in estate.into_iter().flat_map(|estate| &estate.image.roots.named_twins) {
            vm.read_shared(twin).into_iter().for_each(|twin| vm.set_constant_naming(twin, naming));
        }
        // A twin that comes home is its original again.
        let original = value.is_shared().then(|| vm.bearer_of(vm.object_id(value).as_int()?)).flatten();
        original.unwrap_or(value)
    }

    fn make_shell(&mut self, id: NodeId) -> Value {
        let (vm, (graph, contents)) = (self.vm, self.nodes.find(id));
        let node = graph.node(contents);
        let (class, parts) = (self.class(node.class), graph.parts(node));
        let passport = graph.passports.get(&contents).copied();
        if let Some(known) = passport.and_then(|passport| vm.bearer_of(passport)) {
            self.memo.set(vm, id, known);
            return known;
        }
        let object = match &node.body {
            Body::Object => vm.new_object(class),
            Body::String(bytes, encoding) => vm.new_string_of(class, &graph.bytes[bytes.clone()], *encoding).value(),
            Body::InternedString(bytes, encoding) => vm.interned_string(&graph.bytes[bytes.clone()], *encoding).value(),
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
            Body::Match(spans) => {
                let found = MatchData::from_parts([parts[0], parts[1]].map(|part| self.shell(part)), (**spans).clone());
                vm.new_data(class, found).value()
            }
            &Body::SymbolProc(name) => vm.new_data(class, Proc::for_symbol(name)).value(),
            // The block's own code serves as the scope, which holds nothing but `self`.
            Body::ClosedProc { code, is_lambda, is_isolated } => {
                let scope = self.make_scope(code, parts[0], None, *is_isolated);
                vm.new_data(class, Proc::for_code(vm, code, scope, *is_lambda)).value()
            }
            Body::Closure { code, is_lambda } => self
                .shell(parts[0])
                .as_env()
                .map(|scope| vm.new_data(class, Proc::for_code(vm, code, scope, *is_lambda)))
                .into(),
            Body::Scope { code, is_isolated } => {
                let parent = self.shell(parts[1]).as_env();
                self.make_scope(code, parts[0], parent, *is_isolated).value()
            }
            Body::Variable(_) => self.shell(parts[0]),
            Body::Context(context) => self.make_context(context, parts).value(),
            Body::Refused(what) => {
                self.refused = Some(what);
                return Value::NIL;
            }
            Body::File => {
                let file = self.estate.and_then(|estate| estate.loans.get(&id)?.take(vm, class));
                file.unwrap_or_else(|| StandIn::Stream.make(vm, class))
            }
            Body::Weak(target) => Weak::create(vm, target.map(|target| self.shell(target))),
            Body::TopLevelBinding => rutile_core::new_top_level_binding(vm),
            Body::StandIn(stand_in) => stand_in.make(vm, class),
            Body::Variables => unreachable!("no value refers to a holder's variables"),
        };
        self.memo.set(vm, id, object);
        if self.estate.is_some() {
            graph.naming(contents).into_iter().for_each(|naming| vm.set_constant_naming(object, naming.constant));
        }
        graph.object_ids.get(&contents).into_iter().for_each(|&id| vm.give_object_id(object, id));
        passport.into_iter().filter(|_| object.is_heap()).for_each(|passport| vm.give_passport(object, passport));
        if !class.is_predefined() && vm.classes.definition(class).kind == ClassKind::Singleton {
            vm.attach(class, object);
        }
        if node.start == node.end && !matches!(node.body, Body::Hash { .. }) {
            self.finish(node, object);
        } else {
            self.unfilled.push((id, object));
        }
        object
    }

    fn make_scope(&mut self, code: &Arc<Code>, context: Ref, parent: Option<Env>, is_isolated: bool) -> Env {
        let scope = self.vm.new_env(code, Value::NIL, self.context(context), parent);
        if is_isolated {
            scope.isolate();
        }
        scope
    }

    fn context(&mut self, reference: Ref) -> Data<Context> {
        self.shell(reference).as_data().expect("a scope's first part is its context")
    }

    fn is_foreign(&self, lexical: &Lexical) -> bool {
        lexical.classes().any(|class| self.class(class) != class)
    }

    fn lexical(&self, lexical: &Lexical) -> Lexical {
        if !self.is_foreign(lexical) {
            return lexical.clone();
        }
        let nesting: Vec<ClassId> = lexical.nesting().collect();
        nesting.iter().rev().fold(Lexical::default(), |outer, &class| outer.nest(self.class(class)))
    }

    /// The method, among this heap's classes.
    pub fn method(&self, method: &Arc<Method>) -> Arc<Method> {
        match &method.body {
            MethodBody::Ruby { code, lexical } if self.is_foreign(lexical) => Arc::new(Method::new(
                method.name,
                MethodBody::Ruby { code: code.clone(), lexical: self.lexical(lexical) },
            )),
            _ => method.clone(),
        }
    }

    fn make_context(&mut self, context: &ContextParts, parts: &[Ref]) -> Data<Context> {
        let [owner, origin, closure] = [parts[0], parts[1], parts[2]].map(|part| self.shell(part));
        let (lexical, method) =
            (self.lexical(&context.lexical), context.method.as_ref().map(|method| self.method(method)));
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

    fn fill(&mut self, id: NodeId, object: Value) {
        let (vm, (graph, node)) = (self.vm, self.nodes.get(id));
        let parts = graph.parts(node);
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
                // Left nil, so that `connection ||= connect` connects again.
                Slot::Register(register)
                    if self.estate.is_some_and(|estate| estate.image.left_behind(parts[1]).is_some())
                        && is_assigned_by_a_block(&scope.code(vm), register) => {}
                Slot::Register(register) => scope.set_local(vm, register, self.shell(parts[1])),
                Slot::Block => scope.set_block(vm, self.shell(parts[1])),
            }),
            _ => {}
        }
        for pair in graph.ivars(node).chunks(2) {
            if let Some(name) = pair[0].as_sym() {
                let value = self.shell(pair[1]);
                let outdated = self.estate.and_then(|estate| {
                    outdated_process_id(name, value, estate.process_id).filter(|_| estate.image.leads_to_stand_in(id))
                });
                vm.init_ivar(object, name, outdated.unwrap_or(value));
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
