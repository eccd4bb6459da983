//! Switching hooks on and off, and reading the event that one is running for.

use crate::callable::{MethodObject, Signature};
use crate::support::scopes::new_binding;
use crate::support::scripts::code_of_script;
use rutile_compiler::code::CodeKind;
use rutile_compiler::marks::MarkKind;
use rutile_vm::observe::{Events, Listening, TraceEvent, event, events_of};
use rutile_vm::prelude::*;
use rutile_vm::{Code, Context};
use std::collections::HashMap;
use std::sync::Arc;

/// The code of a method or a block and all that is written inside it, by address.
#[derive(Trace)]
#[trace(skip)]
struct Target {
    codes: HashMap<usize, Arc<Code>>,
    /// For a method, its name. Others may have the same block for their body.
    name: Option<Box<[u8]>>,
}

impl Payload for Target {}

impl Target {
    fn holds(&self, vm: &Vm, event: TraceEvent) -> bool {
        let Some(code) = event.caller().map(|caller| caller.code(vm)) else { return false };
        let is_by_block = event.kind & (event::CALL | event::RETURN) != 0 && code.kind != CodeKind::Method;
        let name = event.method.and_then(|context| original_name(vm, context));
        self.codes.contains_key(&(Arc::as_ptr(code) as usize))
            && !(is_by_block && self.name.is_some() && self.name != name)
    }
}

fn original_name(vm: &Vm, context: Data<Context>) -> Option<Box<[u8]>> {
    context.get(vm).method.as_ref().map(|method| method.name.bytes().into())
}

pub fn define(boot: &mut Boot) {
    boot.primitive("trace_hooks", 0, |vm, _| Ok(vm.trace_hooks()))
        .primitive("set_trace_hooks", 2, set_hooks)
        .primitive("trace_target", 3, target)
        .primitive("in_trace_target?", 1, |vm, call| {
            let event = running_event(vm)?;
            Ok(call[0].as_data::<Target>().is_some_and(|target| target.get(vm).holds(vm, event)).into())
        })
        .primitive("in_trace_hook?", 0, |vm, _| Ok(vm.trace_event().is_some().into()))
        .primitive("allow_trace_events", 0, |vm, call| {
            let block = call.block.ok_or_else(|| vm.no_block_error())?;
            vm.with_trace_event(None, |vm| vm.yield_to(block, &[]))
        })
        .primitive("trace_return_from", 2, |vm, call| {
            vm.to_sym(call[1]).map(|name| vm.expect_return_from(call[0], name)).map(|()| Value::NIL)
        })
        .primitive("trace_detail", 1, detail);
}

fn running_event(vm: &Vm) -> Result<TraceEvent> {
    vm.trace_event().ok_or_else(|| vm.runtime_error("access from outside"))
}

fn to_events(value: Value) -> Events {
    value.as_int().unwrap_or(0) as Events
}

/// Takes the hooks, and for each an Array of its events and its target or nil.
fn set_hooks(vm: &mut Vm, call: &Call) -> Result {
    let mut listening = Listening::default();
    for wish in vm.to_ary(call[1])?.to_vec(vm).into_iter().filter_map(Value::as_array) {
        let events = to_events(wish.at(vm, 0));
        let Some(target) = wish.at(vm, 1).as_data::<Target>() else {
            listening.everywhere |= events;
            continue;
        };
        for code in target.get(vm).codes.values() {
            listening.targets.entry(Arc::as_ptr(code)).or_insert_with(|| (code.clone(), 0)).1 |= events;
        }
    }
    vm.set_trace_hooks(call[0], listening);
    Ok(Value::NIL)
}

/// Takes a method, a Proc or code, events, and a line or nil. Gives nil if none of the events can happen there.
fn target(vm: &mut Vm, call: &Call) -> Result {
    let method = MethodObject::from_value(vm, call[0]);
    let root = super::debugger::written_code(vm, call[0]).or(code_of_script(vm, call[0]).ok());
    let root = root.ok_or_else(|| vm.argument_error("specified target is not supported"))?;
    let (events, line) = (to_events(call[1]), call[2].as_int());
    let (mut pending, mut codes, mut can_happen) = (vec![root], HashMap::new(), false);
    while let Some(code) = pending.pop() {
        let is_method = code.kind == CodeKind::Method || method.is_some() && codes.is_empty();
        let events = if is_method { events } else { events & !(event::CALL | event::RETURN) };
        can_happen |= code.body().marks.iter().any(|mark| {
            events & events_of(mark.kind, code.kind) != 0
                && (mark.kind != MarkKind::Line || line.is_none_or(|line| line == mark.line.into()))
        });
        pending.extend(code.body().children.iter().cloned());
        codes.insert(Arc::as_ptr(&code) as usize, code);
    }
    let name = method.and_then(|method| original_name(vm, method.context));
    Ok(can_happen.then(|| vm.new_data(ClassId::OBJECT, Target { codes, name })).into())
}

fn detail(vm: &mut Vm, call: &Call) -> Result {
    let event = running_event(vm)?;
    let (caller, method) = (event.caller(), event.method.map(|method| method.get(vm)));
    let is_builtin = event.kind & (event::C_CALL | event::C_RETURN) != 0;
    let of_method = |read: &dyn Fn(&Context) -> Value| Value::from(method.map(read));
    Ok(match call[0].as_sym().as_ref().map(Sym::bytes).unwrap_or_default() {
        b"kind" => (event.kind as usize).into(),
        b"line" => event.line.into(),
        b"self" => event.this,
        b"path" => caller.map(|caller| vm.interned_string(&caller.code(vm).source.path, Encoding::UTF_8)).into(),
        b"method_id" => of_method(&|context| context.method.as_ref().map(|method| method.name).into()),
        b"callee_id" => of_method(&|context| context.name.into()),
        b"defined_class" => of_method(&|context| vm.class_value(context.super_origin)),
        b"binding" => {
            let caller = caller.filter(|_| !is_builtin);
            caller.map(|caller| new_binding(vm, caller.env(vm), &caller.code(vm).source.path, event.line)).into()
        }
        b"parameters" => match (event.method.filter(|_| is_builtin), caller) {
            (Some(method), _) => Signature::of_method(vm, method).parameters(vm, true),
            (None, Some(caller)) => {
                let is_strict = caller.code(vm).kind == CodeKind::Method || caller.env(vm).is_lambda();
                Signature::Ruby(caller.code(vm).clone()).parameters(vm, is_strict)
            }
            (None, None) => Value::NIL,
        },
        _ => event.value,
    })
}
