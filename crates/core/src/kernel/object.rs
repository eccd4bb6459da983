//! What every object can do.

use crate::module::class::expose_singleton_class;
use crate::support::classes::do_nothing;
use crate::support::scopes::refined_method;
use rutile_vm::class::{Lexical, Visibility};
use rutile_vm::prelude::*;

pub fn define(boot: &mut Boot) {
    boot.class(ClassId::BASIC_OBJECT)
        .method("==", 1, identical)
        .alias("equal?", "==")
        .method("!", 0, |_, call| Ok((!call.this.is_truthy()).into()))
        .method("__id__", Frameless(0), |vm, call| Ok(vm.object_id(call.this)))
        .method("__send__", 0.., |vm, call| send(vm, call, false))
        .private_method("method_missing", 0.., |vm, call| match call.get(0).and_then(Value::as_sym) {
            Some(name) => Err(vm.missing_method_error(call.this, name, &call.args()[1..])),
            None => Err(vm.argument_error("no method name given")),
        })
        .private_method("singleton_method_added", 1, do_nothing)
        .private_method("singleton_method_removed", 1, do_nothing)
        .private_method("singleton_method_undefined", 1, do_nothing);
    boot.class(ClassId::KERNEL)
        .method("eql?", Frameless(1), identical)
        .method("===", Frameless(1), |vm, call| vm.equal(call.this, call[0]).map(Value::from))
        .method("hash", Frameless(0), |vm, call| Ok(vm.uint(vm.builtin_hash(call.this))))
        .method("object_id", Frameless(0), |vm, call| Ok(vm.object_id(call.this)))
        .method("itself", Frameless(0), |_, call| Ok(call.this))
        .method("nil?", 0, |_, _| Ok(Value::FALSE))
        .method("class", Frameless(0), |vm, call| Ok(vm.class_value(vm.classes.real_class(call.this))))
        .method("singleton_class", 0, |vm, call| expose_singleton_class(vm, call.this))
        .method("is_a?", Frameless(1), |vm, call| Ok(vm.classes.is_a(call.this, class_argument(vm, call)?).into()))
        .alias("kind_of?", "is_a?")
        .method("instance_of?", Frameless(1), |vm, call| {
            Ok((vm.classes.real_class(call.this) == class_argument(vm, call)?).into())
        })
        .method("frozen?", Frameless(0), |_, call| Ok(call.this.is_frozen().into()))
        .method("freeze", 0, |vm, call| Ok(freeze(vm, call.this)))
        .method("to_s", 0, |vm, call| Ok(vm.string(&vm.default_to_s(call.this)).into()))
        .method("send", 0.., |vm, call| send(vm, call, false))
        .method("public_send", 0.., |vm, call| send(vm, call, true))
        .method("respond_to?", Frameless(1..=2), |vm, call| {
            let name = vm.to_sym(call[0])?;
            if Lexical::may_refine(name) {
                vm.require_frames()?;
            }
            let includes_private = call.get(1).is_some_and(Value::is_truthy);
            Ok((refined_method(vm, call.this, name).is_some() || vm.has_method(call.this, name, includes_private)?)
                .into())
        })
        .private_method("respond_to_missing?", 2, |_, _| Ok(Value::FALSE));
    boot.class(ClassId::NIL)
        .method("nil?", 0, |_, _| Ok(Value::TRUE))
        .method("to_s", Frameless(0), |vm, _| Ok(vm.interned_string(b"", Encoding::US_ASCII).into()))
        .method("inspect", 0, |vm, _| Ok(vm.ascii_string("nil").into()));
    for class in [ClassId::TRUE, ClassId::FALSE] {
        boot.class(class)
            .method("to_s", Frameless(0), |vm, call| {
                Ok(vm
                    .interned_string(if call.this.is_truthy() { b"true" } else { b"false" }, Encoding::US_ASCII)
                    .into())
            })
            .alias("inspect", "to_s");
    }
    boot.primitive("class_text", 1, |vm, call| {
        let text = vm.class_text(vm.classes.real_class(call[0]));
        Ok(vm.string(&text).into())
    });
    boot.primitive("default_to_s", 1, |vm, call| Ok(vm.string(&vm.default_to_s(call[0])).into()))
        .primitive("splat_array", Frameless(1), |vm, call| vm.splat_array(call[0]).map(Value::from))
        .primitive("explicit_string", 1, |vm, call| match vm.try_call(call[0], sym!("to_s"), &[])? {
            Some(text) if text.as_string().is_some() => Ok(text),
            Some(other) => Err(vm.bad_conversion(call[0], "String", sym!("to_s"), other)),
            None => Err(vm.type_error(format!("can't convert {} into String", vm.describe(call[0])))),
        })
        .primitive("main_object", 0, |vm, _| Ok(vm.main_object()));
}

fn identical(_: &mut Vm, call: &Call) -> Result {
    Ok((call.this == call[0]).into())
}

fn class_argument(vm: &Vm, call: &Call) -> Result<ClassId> {
    call[0].as_class().ok_or_else(|| vm.type_error("class or module required"))
}

pub fn freeze(vm: &mut Vm, object: Value) -> Value {
    vm.freeze(object);
    let singleton = vm.classes.existing_singleton_class(object).filter(|_| object.is_heap());
    object.as_class().into_iter().chain(singleton).for_each(|class| vm.freeze_class(class));
    object
}

fn send(vm: &mut Vm, call: &Call, public_only: bool) -> Result {
    let name = call.get(0).ok_or_else(|| vm.argument_error("no method name given"))?;
    let (name, args) = (vm.to_sym(name)?, call.forward(call.this, 1));
    if let Some(method) = refined_method(vm, call.this, name) {
        if public_only && method.get(vm).visibility != Visibility::Public {
            let message = format!("private method '{name}' called for {}", vm.describe_receiver(call.this));
            let error = vm.with_detail(vm.error(ClassId::NO_METHOD_ERROR, message), sym!("name"), name.into());
            return Err(vm.with_detail(error, sym!("receiver"), call.this));
        }
        return vm.tail_invoke(method, &args);
    }
    vm.tail_send(name, &args, public_only)
}
