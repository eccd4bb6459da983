//! Objects to a graph, breadth first, so that depth costs no native stack.

use super::as_loaded::Records;
use super::captures::Captures;
use super::graph::{Body, ContextParts, Graph, Node, NodeId, Ref, Slot};
use super::image::ImageIndex;
use hashbrown::HashMap;
use rutile_vm::class::{ClassKind, MethodBody};
use rutile_vm::prelude::*;
use rutile_vm::{Backtrace, Context, Env, Immediate, Proc};

#[derive(Clone, Copy)]
pub enum Policy<'a> {
    Message,
    BareException,
    /// The arguments of a new heap, which share identity with its image.
    Arguments(&'a ImageIndex),
    /// Closures and locks cross too, and what cannot is recorded rather than raised.
    Image,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Source {
    Object(Value),
    Variable(Value, Slot),
}

impl Source {
    pub fn object(&self) -> Option<Value> {
        if let Self::Object(object) = *self { Some(object) } else { None }
    }
}

/// What could not cross, as a message describes it.
type Refusal = String;

/// Up to this many objects, a scan finds repeats faster than a table does.
const SCAN_LIMIT: usize = 16;

pub struct Encoder<'a> {
    pub(super) vm: &'a Vm,
    policy: Policy<'a>,
    pub graph: Graph,
    /// By node: what it stands for, and the place in `Graph::refs` that first led to it.
    pub sources: Vec<(Source, usize)>,
    seen: HashMap<Source, NodeId>,
    /// Objects that are encoded with their former contents.
    pub(super) former: Records,
}

impl<'a> Encoder<'a> {
    pub fn new(vm: &'a Vm, policy: Policy<'a>) -> Self {
        Self { vm, policy, graph: Graph::default(), sources: Vec::new(), seen: HashMap::new(), former: Records::new() }
    }

    /// Encodes a value and all that it leads to.
    pub fn add_root(&mut self, value: Value, label: &str) -> Result<Ref> {
        let (first, root) = (self.sources.len(), self.reference(value));
        while let Some(&(source, _)) = self.sources.get(self.graph.nodes.len()) {
            let start = self.graph.refs.len();
            let node = self.encode(source).or_else(|what| match self.policy {
                Policy::Image => {
                    self.graph.refs.truncate(start);
                    Ok(Node {
                        class: ClassId::INTERNAL,
                        is_frozen: false,
                        body: Body::Refused(what),
                        start,
                        ivars: start,
                        end: start,
                    })
                }
                _ => Err(self.refusal(&what, label, first)),
            })?;
            self.graph.nodes.push(node);
        }
        Ok(root)
    }

    /// The graph, and the node of each source.
    pub(super) fn finish(mut self) -> (Graph, HashMap<Source, NodeId>) {
        self.fill_seen();
        (self.graph, self.seen)
    }

    fn fill_seen(&mut self) {
        if self.seen.is_empty() {
            self.seen.extend(self.sources.iter().zip(0..).map(|(&(known, _), node)| (known, node)));
        }
    }

    #[inline]
    fn reference(&mut self, value: Value) -> Ref {
        if let Some(immediate) = Immediate::new(value) {
            return Ref::Immediate(immediate);
        }
        if let Some(class) = value.as_class() {
            return Ref::Class(self.note_class(class));
        }
        if value == self.vm.main_object() {
            return Ref::Main;
        }
        if let Policy::Arguments(image) = self.policy
            && let Some(node) = image.find(self.vm, value)
        {
            return Ref::Imaged(node);
        }
        self.enqueue(Source::Object(value))
    }

    fn enqueue(&mut self, source: Source) -> Ref {
        let next = self.sources.len() as NodeId;
        let node = if self.sources.len() < SCAN_LIMIT {
            self.sources.iter().position(|&(known, _)| known == source).map_or(next, |known| known as NodeId)
        } else {
            self.fill_seen();
            *self.seen.entry(source).or_insert(next)
        };
        if node == next {
            self.sources.push((source, self.graph.refs.len()));
        }
        Ref::Node(node)
    }

    #[inline]
    fn push(&mut self, value: impl Into<Value>) {
        let reference = self.reference(value.into());
        self.graph.refs.push(reference);
    }

    fn note_class(&mut self, class: ClassId) -> ClassId {
        if matches!(self.policy, Policy::Message | Policy::BareException) {
            super::classes::note(self.vm, &mut self.graph, class);
        }
        class
    }

    fn encode(&mut self, source: Source) -> std::result::Result<Node, Refusal> {
        let (vm, start) = (self.vm, self.graph.refs.len());
        let value = match source {
            Source::Object(value) => value,
            Source::Variable(scope, slot) => {
                self.push(scope);
                self.push(read_variable(vm, scope, slot));
                let end = self.graph.refs.len();
                return Ok(Node {
                    class: ClassId::INTERNAL,
                    is_frozen: false,
                    body: Body::Variable(slot),
                    start,
                    ivars: end,
                    end,
                });
            }
        };
        let former = self.former.get(&value).copied();
        let is_plain = value.kind() == Kind::Object;
        let body = self.encode_body(former.filter(|_| !is_plain).unwrap_or(value))?;
        let ivars = self.graph.refs.len();
        let mut class = vm.class_of(value);
        if !matches!(body, Body::Constant(..)) {
            class = self.encode_class(class)?;
            match former.filter(|_| is_plain).and_then(Value::as_array) {
                Some(variables) => variables.to_vec(vm).into_iter().for_each(|part| self.push(part)),
                None => self.encode_ivars(value),
            }
        }
        Ok(Node { class, is_frozen: value.is_frozen(), body, start, ivars, end: self.graph.refs.len() })
    }

    /// A new heap knows every singleton class. Any other receiver gets the object's class and modules.
    fn encode_class(&mut self, class: ClassId) -> std::result::Result<ClassId, Refusal> {
        if class.is_predefined() || matches!(self.policy, Policy::Image | Policy::Arguments(_)) {
            return Ok(class);
        }
        let definition = self.vm.class_def(class);
        let (ClassKind::Singleton, Some(real)) = (definition.kind, definition.superclass) else {
            return Ok(self.note_class(class));
        };
        if !matches!(self.policy, Policy::BareException) {
            if definition.methods().next().is_some() {
                return Err(format!("a {} with singleton methods", self.vm.class_name(real)));
            }
            let modules = definition
                .chain()
                .iter()
                .filter(|&&module| module != class)
                .map(|&module| self.note_class(module))
                .collect();
            self.graph.extensions.push((self.graph.nodes.len() as NodeId, modules));
        }
        Ok(self.note_class(real))
    }

    fn encode_ivars(&mut self, object: Value) {
        let vm = self.vm;
        let is_plain = |value: Value| {
            !value.is_heap()
                || value.class_is(ClassId::STRING)
                || vm.is_a(value, ClassId::EXCEPTION)
                || value.as_data::<Backtrace>().is_some()
        };
        let skips_receiver = object.class_is(ClassId::METHOD) && !needs_receiver(vm, object);
        for (name, value) in vm.ivars(object) {
            if matches!(self.policy, Policy::BareException) && !is_plain(value) && name != sym!("backtrace") {
                continue;
            }
            self.push(name);
            // A method that never uses its receiver gets a blank one, so that the receiver need not be able to cross.
            self.push(if skips_receiver && name == sym!("receiver") {
                vm.new_object(vm.real_class(value))
            } else {
                value
            });
        }
    }

    fn encode_body(&mut self, value: Value) -> std::result::Result<Body, Refusal> {
        let vm = self.vm;
        if let Some(string) = value.as_string() {
            let start = self.graph.bytes.len();
            self.graph.bytes.extend_from_slice(string.bytes(vm));
            return Ok(Body::String(start..self.graph.bytes.len(), string.encoding()));
        }
        if let Some(array) = value.as_array() {
            (0..array.len()).for_each(|index| self.push(array.at(vm, index)));
            return Ok(Body::Array);
        }
        if let Some(hash) = value.as_hash() {
            self.push(hash.default(vm));
            let mut position = 0;
            while let Some((at, key, item)) = hash.entry_from(vm, position) {
                self.push(key);
                self.push(item);
                position = at + 1;
            }
            return Ok(Body::Hash {
                is_identity: hash.is_identity(),
                has_default_proc: hash.has_default_proc(),
                is_keywords: hash.is_keywords(),
            });
        }
        if let Some(range) = value.as_range() {
            self.push(range.low(vm));
            self.push(range.high(vm));
            return Ok(Body::Range { is_exclusive: range.is_exclusive() });
        }
        if let Some(number) = value.as_float() {
            return Ok(Body::Float(number));
        }
        if let Some(callable) = value.as_proc() {
            return self.encode_proc(callable.get(vm));
        }
        if let Some(scope) = value.as_env() {
            self.push(scope.context(vm));
            self.push(scope.parent(vm));
            return Ok(Body::Scope(scope.code(vm)));
        }
        self.encode_other(value)
    }

    fn encode_other(&mut self, value: Value) -> std::result::Result<Body, Refusal> {
        let (vm, is_image) = (self.vm, matches!(self.policy, Policy::Image));
        // An image copies an Encoding like any object, and finding its constant is slow.
        let may_be_named = !is_image || !value.class_is(ClassId::ENCODING);
        if may_be_named && let Some((holder, name)) = super::classes::own_constant_holding(vm, value) {
            if !is_image {
                return Ok(Body::Constant(holder, name));
            }
        } else if !vm.class_of(value).is_predefined() || value.kind() == Kind::Object {
            let mut resources = [ClassId::IO, ClassId::BINDING].into_iter();
            if resources.any(|class| vm.is_a(value, class)) {
                return Err(format!("a {}", vm.class_name_of(value)));
            }
        }
        if value.kind() == Kind::Object {
            return Ok(Body::Object);
        }
        if let Some(context) = value.as_data::<Context>() {
            return Ok(self.encode_context(context.get(vm)));
        }
        if let Some(backtrace) = value.as_data::<Backtrace>() {
            return Ok(Body::Backtrace(backtrace.get(vm).locations(vm).into()));
        }
        if let Some(payload) = value.portable_payload() {
            return Ok(Body::Portable(payload));
        }
        let blank = value.blank_payload().filter(|_| is_image).ok_or_else(|| self.describe_resource(value))?;
        self.push(blank.contents);
        Ok(Body::Blank { setting: blank.setting, build: blank.build })
    }

    fn encode_context(&mut self, context: &Context) -> Body {
        let lexical = context.lexical();
        self.push(self.vm.class_value(context.owner));
        self.push(self.vm.class_value(context.super_origin));
        self.push(context.closure.get(self.vm));
        lexical.classes().for_each(|class| _ = self.note_class(class));
        let (method, default_visibility) = (context.method.clone(), context.default_visibility.get());
        Body::Context(Box::new(ContextParts {
            method,
            name: context.name,
            visibility: context.visibility,
            default_visibility,
            lexical,
        }))
    }

    fn encode_proc(&mut self, callable: &Proc) -> std::result::Result<Body, Refusal> {
        let (vm, is_lambda) = (self.vm, callable.is_lambda);
        let Some((code, scope)) = callable.code().zip(callable.env(vm)) else {
            return callable.symbol().map(Body::SymbolProc).ok_or_else(|| "a Proc".to_owned());
        };
        let captures = Captures::of(&code);
        if captures.is_empty() {
            self.push(scope.context(vm));
            self.push(code.body().uses_self.then(|| scope.this(vm)));
            return Ok(Body::ClosedProc { code, is_lambda });
        }
        let scopes: Vec<Env> = std::iter::successors(Some(scope), |scope| scope.parent(vm)).collect();
        // A Proc that the core made, as `Method#to_proc` does, closes over nothing of the program's.
        if !matches!(self.policy, Policy::Image) && !code.source.builtin {
            return Err(match captures.variables.first() {
                Some(&(depth, register)) => {
                    format!(
                        "a Proc that captures the local variable '{}'",
                        scopes[depth - 1].code(vm).body().locals[register - 1]
                    )
                }
                None => format!("a Proc that uses {}", captures.tie.unwrap_or_default()),
            });
        }
        self.push(scope);
        let own = [code.body().uses_self.then_some(Slot::Register(0)), captures.tie.map(|_| Slot::Block)];
        let outer = captures.variables.iter().map(|&(depth, register)| (scopes[depth - 1], Slot::Register(register)));
        for (scope, slot) in own.into_iter().flatten().map(|slot| (scope, slot)).chain(outer) {
            let variable = self.enqueue(Source::Variable(scope.value(), slot));
            self.graph.refs.push(variable);
        }
        Ok(Body::Closure { code, is_lambda })
    }
}

pub fn read_variable(vm: &Vm, scope: Value, slot: Slot) -> Value {
    Value::from(scope.as_env().and_then(|scope| match slot {
        Slot::Register(register) => Some(scope.local(vm, register)),
        Slot::Block => scope.block(vm).map(|block| vm.make_proc(block)),
    }))
}

fn needs_receiver(vm: &Vm, method: Value) -> bool {
    let body = vm.ivar(method, sym!("found_method")).as_data::<Context>().and_then(|context| context.get(vm).body());
    let receiver = vm.ivar(method, sym!("receiver"));
    let ignores_self = matches!(body, Some(MethodBody::Ruby { code, .. }) if !code.body().uses_self);
    !ignores_self || receiver.kind() != Kind::Object || receiver == vm.main_object()
}
