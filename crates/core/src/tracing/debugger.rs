//! What a debugger asks about code, and about the frames that are running.

use super::coverage::{corners, list};
use crate::callable::{MethodObject, Signature, signature};
use crate::support::scopes::new_binding;
use crate::support::scripts::{code_of_script, new_script};
use indexmap::IndexMap;
use rutile_compiler::code::CodeKind;
use rutile_vm::class::MethodBody;
use rutile_vm::observe::{event, events_of};
use rutile_vm::prelude::*;
use rutile_vm::{Caller, Code};
use std::sync::Arc;

pub fn define(boot: &mut Boot) {
    boot.primitive("code_of", 1, |vm, call| Ok(written_code(vm, call[0]).map(|code| new_script(vm, code)).into()))
        .primitive("code_details", 1, details)
        .primitive("code_children", 1, |vm, call| {
            Ok(list(vm, code_of_script(vm, call[0])?.body().children.iter().map(|child| new_script(vm, child.clone()))))
        })
        .primitive("code_events", 1, events)
        .primitive("all_code", 0, all_code)
        .primitive("program_depth", 0, |vm, _| Ok(program_callers(vm).count().into()))
        .primitive("program_frames", 0, frames);
}

/// The code of a method or a Proc, if the program wrote it.
pub fn written_code(vm: &Vm, callable: Value) -> Option<Arc<Code>> {
    let of_method = MethodObject::from_value(vm, callable).map(|method| method.signature(vm));
    let Signature::Ruby(code) = of_method.or(callable.as_proc().map(|_| signature(vm, callable)))? else { return None };
    Some(code).filter(|code| !code.source.builtin)
}

/// Its path, real path, first line, name, type, depth as a block, corners and parameters.
fn details(vm: &mut Vm, call: &Call) -> Result {
    let code = code_of_script(vm, call[0])?;
    let text = |bytes: &[u8]| Value::from(vm.new_string(bytes, Encoding::UTF_8));
    let kind = match code.kind {
        CodeKind::Script if code.name == sym!("<main>") => sym!("main"),
        CodeKind::Script => sym!("top"),
        CodeKind::Eval { .. } => sym!("eval"),
        CodeKind::Class => sym!("class"),
        CodeKind::Method => sym!("method"),
        CodeKind::Block { .. } => sym!("block"),
    };
    let (source, body) = (&code.source, code.body());
    let parameters = body.params.listed.iter().filter_map(|&(_, name)| name).map(Value::from);
    let place = [text(&source.path), source.real_path.as_deref().map(text).into(), code.line.into()];
    let naming = [vm.symbol_string(code.name).into(), kind.into(), usize::from(code.kind.block_depth()).into()];
    Ok(list(vm, place.into_iter().chain(naming).chain([list(vm, corners(body.extent)), list(vm, parameters)])))
}

/// The line and the bit of each event that can happen in the code itself.
fn events(vm: &mut Vm, call: &Call) -> Result {
    let code = code_of_script(vm, call[0])?;
    let as_method = if code.kind == CodeKind::Method { 0 } else { event::CALL | event::RETURN };
    let events = code.body().marks.iter().map(|mark| (mark.line, events_of(mark.kind, code.kind) & !as_method));
    Ok(list(vm, events.filter(|&(_, bit)| bit != 0).map(|(line, bit)| list(vm, [line.into(), (bit as usize).into()]))))
}

/// All the program's code that may yet run.
fn all_code(vm: &mut Vm, _: &Call) -> Result {
    let methods =
        vm.classes.all().flat_map(|class| class.methods()).filter_map(|(_, entry)| match &entry.method.body {
            MethodBody::Ruby { code, .. } => Some(code.clone()),
            _ => None,
        });
    let mut pending: Vec<_> = methods.chain(vm.running_code()).filter(|code| !code.source.builtin).collect();
    let mut found = IndexMap::new();
    while let Some(code) = pending.pop() {
        if found.insert(Arc::as_ptr(&code), code.clone()).is_none() {
            pending.extend(code.body().children.iter().cloned());
        }
    }
    Ok(list(vm, found.into_values().map(|code| new_script(vm, code))))
}

/// Without those that backtraces show as built in.
fn program_callers(vm: &Vm) -> impl Iterator<Item = Caller> {
    vm.callers()
        .filter(|caller| !caller.code(vm).source.builtin && !caller.code(vm).source.path.starts_with(b"<internal:"))
}

/// The location, `self`, Binding, code and class of each of the program's frames, the innermost first.
fn frames(vm: &mut Vm, _: &Call) -> Result {
    let class = vm.class_at("Thread::Backtrace::Location")?;
    let locations = vm.backtrace().get(vm).program_locations(vm);
    let callers: Vec<_> = program_callers(vm).collect();
    let event = vm.trace_event();
    let rows = callers.into_iter().zip(locations).map(|(caller, mut location)| {
        // A return is reported on the line of its `end`.
        location.line = event.filter(|event| event.caller() == Some(caller)).map_or(location.line, |event| event.line);
        let (code, context) = (caller.code(vm).clone(), caller.context(vm).get(vm));
        let owner = context.method.as_ref().map(|_| vm.class_value(context.super_origin));
        let binding = new_binding(vm, caller.env(vm), &code.source.path, location.line);
        list(vm, [vm.new_data(class, location).into(), caller.this(vm), binding, new_script(vm, code), owner.into()])
    });
    Ok(list(vm, rows))
}
