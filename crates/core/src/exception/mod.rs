//! Raising exceptions, and their backtraces.

mod backtrace;

use rutile_vm::prelude::*;

pub fn define(boot: &mut Boot) {
    backtrace::define(boot);
    boot.class(ClassId::KERNEL).module_function("raise", 0.., raise).module_function("fail", 0.., raise);
    boot.primitive("make_exception", 0.., make_exception)
        .primitive("current_error", 0, |vm, _| Ok(vm.current_error()))
        .primitive("rethrow", 1, |vm, call| Err(vm.raise(call[0])))
        .primitive("exit_at_once", 1, exit_at_once)
        .primitive("prepare_exit", 0, |vm, _| {
            prepare_exit(vm);
            Ok(Value::NIL)
        });
}

fn prepare_exit(vm: &mut Vm) {
    vm.observe_end();
    rutile_vm::process::process().prepare_exit();
}

fn exit_at_once(vm: &mut Vm, call: &Call) -> Result {
    let status = vm.to_int(call[0])? as i32;
    prepare_exit(vm);
    std::process::exit(status)
}

fn raise(vm: &mut Vm, call: &Call) -> Result {
    let exception = make_exception(vm, call)?;
    if vm.ivar(Value::PRIMITIVE, sym!("debug")).is_truthy() {
        vm.call(Value::PRIMITIVE, sym!("report_raise"), &[exception])?;
    }
    let has_own = !vm.is_builtin_method(exception, sym!("backtrace"))
        && vm.call(Value::PRIMITIVE, sym!("own_backtrace?"), &[exception])?.is_truthy();
    if !has_own
        && vm.ivar(exception, sym!("backtrace")).is_nil()
        && !vm.is_builtin_method(exception, sym!("set_backtrace"))
    {
        vm.call(Value::PRIMITIVE, sym!("offer_backtrace"), &[exception, vm.backtrace().value()])?;
    }
    Err(vm.raise(exception))
}

/// The exception that `raise` would raise for these arguments, with its cause set.
/// A `method_missing` on Object is not asked to turn an exception into text, since it may be what is raising.
fn is_plainly_no_string(vm: &Vm, value: Value) -> bool {
    let is_own = |name| {
        let method = vm.find_method(vm.classes.real_class(value), name);
        method.is_some_and(|method| !vm.classes.inherits(ClassId::OBJECT, method.get(vm).owner))
    };
    vm.classes.is_a(value, ClassId::EXCEPTION)
        && vm.classes.existing_singleton_class(value).is_none()
        && !is_own(sym!("to_str"))
        && !is_own(sym!("method_missing"))
}

pub fn make_exception(vm: &mut Vm, call: &Call) -> Result {
    let (mut args, mut cause) = (call.args(), None);
    if let Some(keywords) = args.last().and_then(|last| last.as_hash()).filter(|_| call.has_keywords) {
        cause = keywords.remove(vm, sym!("cause").into())?;
        args = &args[..args.len() - usize::from(keywords.is_empty())];
    }
    let current = vm.current_error();
    let exception = match *args {
        [] if cause.is_some() => return Err(vm.argument_error("only cause is given with no arguments")),
        [] if !current.is_nil() => current,
        [] => instantiate(vm, call, vm.class_value(ClassId::RUNTIME_ERROR), &[vm.string("").into()])?,
        [class] if class.as_class().is_some() => instantiate(vm, call, class, &[])?,
        [only] if is_plainly_no_string(vm, only) => instantiate(vm, call, only, &[])?,
        [only] => match vm.try_str(only)? {
            Some(message) => instantiate(vm, call, vm.class_value(ClassId::RUNTIME_ERROR), &[message.into()])?,
            None => instantiate(vm, call, only, &[])?,
        },
        [kind, message] => instantiate(vm, call, kind, &[message])?,
        [kind, message, backtrace] => {
            let exception = instantiate(vm, call, kind, &[message])?;
            vm.call(exception, sym!("set_backtrace"), &[backtrace])?;
            exception
        }
        _ => return Err(vm.arity_error(args.len(), 0, Some(3))),
    };
    match cause {
        Some(cause) => set_explicit_cause(vm, exception, cause)?,
        None if vm.ivar(exception, sym!("cause")).is_nil()
            && vm.ivar(exception, sym!("backtrace")).as_data::<rutile_vm::Backtrace>().is_none() =>
        {
            let cause = if leads_to(vm, current, exception) { Value::NIL } else { current };
            if !exception.is_frozen() {
                vm.init_ivar(exception, sym!("cause"), cause);
            }
        }
        None => {}
    }
    Ok(exception)
}

fn instantiate(vm: &mut Vm, call: &Call, kind: Value, args: &[Value]) -> Result {
    // Keywords stay keywords, for a class whose `initialize` takes them.
    let has_keywords = call.has_keywords && call.len() == 2 && args == &call.args()[1..];
    let exception = match has_keywords && vm.responds_to(kind, sym!("exception"))? {
        true => Some(vm.call_with_args(sym!("exception"), &call.forward(kind, 1))?),
        false => vm.try_call(kind, sym!("exception"), args)?,
    };
    match exception {
        Some(exception) if vm.classes.is_a(exception, ClassId::EXCEPTION) => Ok(exception),
        Some(_) => Err(vm.type_error("exception object expected")),
        None => Err(vm.type_error("exception class/object expected")),
    }
}

/// Whether `exception` is `start` or among its causes.
fn leads_to(vm: &Vm, start: Value, exception: Value) -> bool {
    std::iter::successors(start.present(), |&link| vm.ivar(link, sym!("cause")).present()).any(|link| link == exception)
}

fn set_explicit_cause(vm: &mut Vm, exception: Value, cause: Value) -> Result<()> {
    if !cause.is_nil() && !vm.classes.is_a(cause, ClassId::EXCEPTION) {
        return Err(vm.type_error("exception object expected"));
    }
    if cause != exception && leads_to(vm, cause, exception) {
        return Err(vm.argument_error("circular causes"));
    }
    let keeps_its_own = cause.is_nil() && !vm.ivar(exception, sym!("cause")).is_nil();
    if cause != exception && !keeps_its_own && !exception.is_frozen() {
        vm.init_ivar(exception, sym!("cause"), cause);
    }
    Ok(())
}
