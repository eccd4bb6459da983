//! `refine` and `using`. A module lists its refinements in a hidden variable.

use crate::support::classes::{class_list, to_class, to_module, wrong_type};
use crate::support::scopes::{calling_context, lexical_scope};
use indexmap::IndexSet;
use rutile_vm::Context;
use rutile_vm::class::{ClassKind, Lexical, Method, MethodBody, MethodEntry, Visibility};
use rutile_vm::prelude::*;
use std::sync::Arc;

pub fn define(boot: &mut Boot) {
    boot.class(ClassId::MODULE)
        .private_method("refine", 1, refine)
        .private_method("using", 1, module_using)
        .method("refinements", 0, |vm, call| Ok(class_list(vm, refinements_of(vm, to_class(vm, call.this)?))))
        .singleton_method("nesting", 0, |vm, _| {
            let lexical = vm.user_caller().map(|caller| caller.context(vm).get(vm).lexical());
            Ok(class_list(vm, lexical.unwrap_or_default().nesting()))
        })
        .singleton_method("used_refinements", 0, |vm, _| {
            Ok(class_list(vm, lexical_scope(vm).refinements().iter().copied()))
        })
        .singleton_method("used_modules", 0, |vm, _| {
            let holders: IndexSet<_> =
                lexical_scope(vm).refinements().iter().filter_map(|&used| holder_of(vm, used)).collect();
            Ok(class_list(vm, holders))
        });
    // These take a context whose refinements apply, a receiver and a name. The second gives a receiver that lacks the method.
    boot.primitive("refined_send", 3.., |vm, call| {
        let (name, args) = (vm.to_sym(call[2])?, call.forward(call[1], 3));
        match method_in_context(vm, call).filter(|method| method.get(vm).visibility == Visibility::Public) {
            Some(method) => vm.tail_invoke(method, &args),
            None => vm.tail_send(name, &args, true),
        }
    })
    .primitive("refined_call", 3, |vm, call| match method_in_context(vm, call) {
        Some(method) => vm.tail_invoke(method, &Args::new(call[1], &[], None)),
        None => Ok(call[1]),
    });
    boot.class(ClassId::MAIN).private_method("using", 1, |vm, call| {
        let context = calling_context(vm).get(vm);
        let is_main = vm.caller().is_some_and(|caller| caller.this(vm) == call.this);
        if context.is_method_body || !is_main {
            return Err(vm.runtime_error("main.using is permitted only at toplevel"));
        }
        activate(vm, call)
    });
    boot.class(ClassId::REFINEMENT).private_method("import_methods", 0.., import_methods).method(
        "target",
        0,
        |vm, call| {
            let ClassKind::Refinement(refined) = vm.classes.definition(to_class(vm, call.this)?).kind else {
                return Ok(Value::NIL);
            };
            Ok(vm.class_value(refined))
        },
    );
}

fn method_in_context(vm: &Vm, call: &Call) -> Option<Data<Context>> {
    let lexical = call[0].as_data::<Context>()?.get(vm).lexical();
    vm.find_refined_method(vm.class_of(call[1]), call[2].as_sym()?, lexical.refinements())
}

fn refinements_of(vm: &Vm, module: ClassId) -> Vec<ClassId> {
    let list = vm.ivar(vm.class_value(module), sym!("refinements")).as_array();
    list.map(|list| list.to_vec(vm).into_iter().filter_map(Value::as_class).collect()).unwrap_or_default()
}

fn holder_of(vm: &Vm, refinement: ClassId) -> Option<ClassId> {
    vm.ivar(vm.class_value(refinement), sym!("holder")).as_class()
}

fn refine(vm: &mut Vm, call: &Call) -> Result {
    let block = call.block.ok_or_else(|| vm.argument_error("no block given"))?;
    let Some(context) = vm.block_context(block).filter(|_| block.is_literal()) else {
        return Err(vm.argument_error("can't pass a Proc as a block to Module#refine"));
    };
    let target = call[0].as_class().ok_or_else(|| wrong_type(vm, call[0], "Class or Module"))?;
    let mut siblings = refinements_of(vm, to_class(vm, call.this)?);
    let known =
        siblings.iter().copied().find(|&known| vm.classes.definition(known).kind == ClassKind::Refinement(target));
    let refinement = known.unwrap_or_else(|| vm.new_refinement(target));
    let object = vm.class_value(refinement);
    if known.is_none() {
        siblings.push(refinement);
        vm.init_ivar(object, sym!("holder"), call.this);
        vm.init_ivar(call.this, sym!("refinements"), class_list(vm, siblings.iter().copied()));
        // The methods of a module's refinements see all of them, even those that come later.
        for &sibling in &siblings {
            rescope_methods(vm, sibling, refinement);
        }
    }
    let lexical = context.get(vm).lexical().with_refinements(&siblings).nest(refinement);
    let context = vm.new_context(context.get(vm).with_lexical(lexical));
    vm.nested(|vm| vm.tail_yield_as(block, &Args::new(object, &[], None), context))?;
    Ok(object)
}

/// The same method, written in another scope. `None` unless it is Ruby code.
fn rescoped(entry: &MethodEntry, scope: impl Fn(&Lexical) -> Lexical) -> Option<MethodEntry> {
    let MethodBody::Ruby { code, lexical } = &entry.method.body else { return None };
    let body = MethodBody::Ruby { code: code.clone(), lexical: scope(lexical) };
    Some(MethodEntry { method: Arc::new(Method::new(entry.method.name, body)), ..entry.clone() })
}

fn rescope_methods(vm: &mut Vm, module: ClassId, refinement: ClassId) {
    let definition = vm.classes.definition(module).clone();
    for (name, entry) in definition.methods() {
        if let Some(entry) = rescoped(entry, |lexical| lexical.with_refinements(&[refinement])) {
            vm.set_method(module, name, Some(entry));
        }
    }
}

fn module_using(vm: &mut Vm, call: &Call) -> Result {
    if calling_context(vm).get(vm).is_method_body {
        return Err(vm.runtime_error("Module#using is not permitted in methods"));
    }
    if vm.caller().is_none_or(|caller| caller.this(vm) != call.this) {
        return Err(vm.runtime_error("Module#using is not called on self"));
    }
    activate(vm, call)
}

fn activate(vm: &mut Vm, call: &Call) -> Result {
    let module = to_module(vm, call[0]).map_err(|_| wrong_type(vm, call[0], "Module"))?;
    if let ClassKind::Refinement(_) = vm.classes.definition(module).kind {
        return Err(vm.argument_error("refinement module is not allowed"));
    }
    let refinements: Vec<_> =
        vm.classes.definition(module).chain().iter().rev().flat_map(|&holder| refinements_of(vm, holder)).collect();
    calling_context(vm).get(vm).activate_refinements(&refinements);
    Ok(call.this)
}

fn import_methods(vm: &mut Vm, call: &Call) -> Result {
    let refinement = to_class(vm, call.this)?;
    let siblings = holder_of(vm, refinement).map(|holder| refinements_of(vm, holder)).unwrap_or_default();
    let modules = call.args().iter().map(|&module| to_module(vm, module).map_err(|_| wrong_type(vm, module, "Module")));
    for module in modules.collect::<Result<Vec<_>>>()? {
        let (definition, module_name) = (vm.classes.definition(module).clone(), vm.class_name(module));
        if definition.chain().len() > 1 {
            vm.warn(format!(
                "{module_name} has ancestors, but Refinement#import_methods doesn't import their methods"
            ))?;
        }
        for (name, entry) in definition.methods() {
            let Some(entry) = rescoped(entry, |lexical| lexical.with_refinements(&siblings))
                .filter(|entry| !entry.method.is_builtin())
            else {
                return Err(vm.argument_error(format!(
                    "Can't import method which is not defined with Ruby code: {module_name}#{name}"
                )));
            };
            vm.add_method(refinement, name, entry)?;
        }
    }
    Ok(call.this)
}
