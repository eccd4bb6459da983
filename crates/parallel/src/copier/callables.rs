//! Encoding Procs, and the scopes and methods that they belong to.

use super::encode::{Encoder, Policy, Refusal, Source};
use super::graph::{Body, ContextParts, Ref, Slot};
use rutile_compiler::captures::Captures;
use rutile_vm::class::MethodBody;
use rutile_vm::prelude::*;
use rutile_vm::{Context, Env, Proc};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Value,
    /// The body of a singleton method in a message. Its `self` is never used.
    MethodBody,
}

impl Encoder<'_> {
    pub(super) fn encode_context(&mut self, context: &Context) -> Body {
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

    pub(super) fn encode_proc(&mut self, callable: &Proc, purpose: Purpose) -> std::result::Result<Body, Refusal> {
        let (vm, is_lambda) = (self.vm, callable.is_lambda);
        let Some((code, scope)) = callable.code().zip(callable.env(vm)) else {
            return callable.symbol().map(Body::SymbolProc).ok_or_else(|| "a Proc".to_owned());
        };
        let captures = Captures::of(&code);
        // A Proc that the core made, as `Method#to_proc` does, closes over nothing of the program's.
        let is_builtin = code.source.builtin;
        let is_isolated = scope.is_isolated();
        let uses_self = code.body().uses_self || captures.uses_binding();
        let needs_self = uses_self && (purpose == Purpose::Value || is_builtin);
        if captures.is_empty() {
            self.push(scope.context(vm));
            self.push(needs_self.then(|| scope.this(vm)));
            return Ok(Body::ClosedProc { code, is_lambda, is_isolated });
        }
        let scopes: Vec<Env> = std::iter::successors(Some(scope), |scope| scope.parent(vm)).collect();
        if !matches!(self.policy, Policy::Image | Policy::RactorResult) && !is_builtin && !is_isolated {
            check_captures(vm, &captures, &scopes, purpose)?;
        }
        self.push(scope);
        let own = [needs_self.then_some(Slot::Register(0)), captures.tie.map(|_| Slot::Block)];
        let outer = captures.variables.iter().map(|&(depth, register)| (scopes[depth - 1], Slot::Register(register)));
        for (scope, slot) in own.into_iter().flatten().map(|slot| (scope, slot)).chain(outer) {
            let variable = self.enqueue(Source::Variable(scope.value(), slot));
            self.graph.refs.push(Ref::Node(variable));
        }
        Ok(Body::Closure { code, is_lambda })
    }
}

/// A singleton method may read a variable that holds a frozen value, as OpenStruct's read their field's name.
fn check_captures(vm: &Vm, captures: &Captures, scopes: &[Env], purpose: Purpose) -> std::result::Result<(), Refusal> {
    let what = if purpose == Purpose::Value { "a Proc" } else { "a singleton method" };
    let may_cross = |&&(depth, register): &&(usize, usize)| {
        let value = scopes[depth - 1].local(vm, register);
        purpose == Purpose::MethodBody
            && !captures.assigned.contains(&(depth, register))
            && (value.is_frozen() || value.as_class().is_some())
    };
    match (captures.variables.iter().find(|variable| !may_cross(variable)), captures.tie) {
        (Some(&(depth, register)), _) => {
            let name = scopes[depth - 1].code(vm).body().locals[register - 1];
            Err(format!("{what} that captures the local variable '{name}'"))
        }
        (None, Some(tie)) => Err(format!("{what} that uses {tie}")),
        (None, None) => Ok(()),
    }
}

pub fn read_variable(vm: &Vm, scope: Value, slot: Slot) -> Value {
    Value::from(scope.as_env().and_then(|scope| match slot {
        Slot::Register(register) => Some(scope.local(vm, register)),
        Slot::Block => scope.block(vm).map(|block| vm.make_proc(block)),
    }))
}

/// For a Method object. One that never uses its receiver gets a blank one, so that the receiver need not be able to cross.
pub fn receiver_to_send(vm: &Vm, method: Value) -> Value {
    let receiver = vm.ivar(method, sym!("receiver"));
    if receiver.kind() != Kind::Object || receiver == vm.main_object() {
        return receiver;
    }
    let body = vm.ivar(method, sym!("found_method")).as_data::<Context>().and_then(|context| context.get(vm).body());
    let ignores_self = matches!(body, Some(MethodBody::Ruby { code, .. }) if !code.body().uses_self);
    if ignores_self { vm.new_object(vm.classes.real_class(receiver)) } else { receiver }
}
