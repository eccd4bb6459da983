//! Proc. One made by `Method#to_proc` keeps that Method in a hidden variable, and describes itself by it.

use super::method::MethodObject;
use super::signature::Signature;
use crate::support::classes::to_class;
use crate::support::methods::can_forward_keywords;
use crate::support::scopes::{empty_env_in, new_binding};
use rutile_vm::Proc;
use rutile_vm::prelude::*;

pub fn define(boot: &mut Boot) {
    boot.class(ClassId::PROC)
        .singleton_method("new", 0.., new)
        .method("call", 0.., call)
        .alias("[]", "call")
        .alias("===", "call")
        .alias("yield", "call")
        .method("to_proc", 0, |_, call| Ok(call.this))
        .method("lambda?", 0, |vm, call| Ok(this(vm, call)?.is_lambda.into()))
        .method("arity", 0, |vm, call| Ok(signature(vm, call.this).arity(this(vm, call)?.is_lambda).into()))
        .keyword_method("parameters", 0, &["lambda"], |vm, call| {
            let is_strict =
                call.keyword(0).and_then(Value::present).map_or(this(vm, call)?.is_lambda, Value::is_truthy);
            Ok(signature(vm, call.this).parameters(vm, is_strict))
        })
        .method("source_location", 0, |vm, call| Ok(signature(vm, call.this).location(vm)))
        .method("binding", 0, binding)
        .method("==", 1, |vm, call| {
            let is_same = call[0].as_proc().map(|other| *other.get(vm)) == Some(this(vm, call)?);
            Ok((is_same && vm.classes.real_class(call.this) == vm.classes.real_class(call[0])).into())
        })
        .alias("eql?", "==")
        .method("hash", 0, |vm, call| {
            let body = this(vm, call)?;
            Ok(vm.uint(vm.builtin_hash(body.env(vm).map_or(body.symbol().into(), |env| env.value())) >> 2))
        })
        .method("ruby2_keywords", 0, ruby2_keywords);
    boot.class(ClassId::KERNEL)
        .module_function("proc", 0, |vm, call| Ok(vm.make_proc(required_block(vm, call)?)))
        .module_function("lambda", 0, |vm, call| {
            let lambda = vm.make_lambda(required_block(vm, call)?);
            match lambda.as_proc().is_some_and(|body| body.get(vm).is_lambda) {
                true => Ok(lambda),
                false => Err(vm.argument_error("the lambda method requires a literal block")),
            }
        });
    boot.class(ClassId::SYMBOL).method("to_proc", 0, |vm, call| {
        let name = vm.to_sym(call.this)?;
        Ok(vm.new_data(ClassId::PROC, Proc::for_symbol(name)).value())
    });
    boot.primitive("proc_symbol", 1, |vm, call| Ok(call[0].as_proc().and_then(|body| body.get(vm).symbol()).into()));
}

fn this(vm: &Vm, call: &Call) -> Result<Proc> {
    Ok(*call.data::<Proc>(vm)?.get(vm))
}

fn required_block(vm: &Vm, call: &Call) -> Result<Block> {
    call.block.ok_or_else(|| vm.argument_error("tried to create Proc object without a block"))
}

fn origin(vm: &Vm, body: Value) -> Option<MethodObject> {
    MethodObject::from_value(vm, vm.ivar(body, sym!("method")))
}

pub fn signature(vm: &Vm, body: Value) -> Signature {
    match (origin(vm, body), body.as_proc().and_then(|body| body.get(vm).code())) {
        (Some(method), _) => method.signature(vm),
        (None, Some(code)) => Signature::of_code(code),
        (None, None) => Signature::Symbol,
    }
}

fn new(vm: &mut Vm, call: &Call) -> Result {
    let (class, mut created) = (to_class(vm, call.this)?, vm.make_proc(required_block(vm, call)?));
    if let Some(body) = created.as_proc().filter(|_| vm.classes.real_class(created) != class) {
        created = vm.new_data(class, *body.get(vm)).value();
    }
    if !vm.is_builtin_method(created, sym!("initialize")) {
        vm.call_with_args(sym!("initialize"), &call.forward(created, 0))?;
    }
    Ok(created)
}

fn call(vm: &mut Vm, call: &Call) -> Result {
    let block = Block::from_proc(call.this).ok_or_else(|| vm.type_error("wrong argument type (expected Proc)"))?;
    vm.tail_yield(block, &call.forward(Value::NIL, 0))
}

fn binding(vm: &mut Vm, call: &Call) -> Result {
    let (Signature::Ruby(code), Some(env)) = (signature(vm, call.this), this(vm, call)?.env(vm)) else {
        return Err(vm.argument_error("Can't create Binding from C level Proc"));
    };
    if env.is_isolated() {
        return Err(vm.argument_error("Can't create Binding from isolated Proc"));
    }
    let env = origin(vm, call.this).map_or(env, |method| empty_env_in(vm, method.receiver, method.lexical(vm)));
    Ok(new_binding(vm, env, &code.source.path, code.line))
}

fn ruby2_keywords(vm: &mut Vm, call: &Call) -> Result {
    vm.check_frozen(call.this)?;
    let problem = match signature(vm, call.this) {
        _ if origin(vm, call.this).is_some() => "proc created from method",
        Signature::Ruby(code) if can_forward_keywords(&code.body().params) => {
            code.mark_ruby2_keywords();
            return Ok(call.this);
        }
        Signature::Ruby(_) => "proc accepts keywords or post arguments or proc does not accept argument splat",
        _ => "proc not defined in Ruby",
    };
    vm.warn(format!("Skipping set of ruby2_keywords flag for proc ({problem})"))?;
    Ok(call.this)
}
