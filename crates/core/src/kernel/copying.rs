//! `dup` and `clone`.

use super::object::freeze;
use rutile_vm::Keywords;
use rutile_vm::class::ClassKind;
use rutile_vm::prelude::*;

pub fn define(boot: &mut Boot) {
    boot.class(ClassId::KERNEL)
        .method("dup", 0, dup)
        .keyword_method("clone", 0, &["freeze"], |vm, call| clone(vm, call.this, call.keyword(0).into()))
        .private_method("initialize_dup", 1, initialize_through_copy)
        .private_keyword_method("initialize_clone", 1, &["freeze"], initialize_through_copy)
        .private_method("initialize_copy", 1, |vm, call| {
            if call.this != call[0] {
                vm.check_frozen(call.this)?;
                if vm.classes.real_class(call.this) != vm.classes.real_class(call[0]) {
                    return Err(vm.type_error("initialize_copy should take same class object"));
                }
            }
            Ok(call.this)
        });
    boot.primitive("clone_object", 2, |vm, call| clone(vm, call[0], call[1]));
}

fn initialize_through_copy(vm: &mut Vm, call: &Call) -> Result {
    vm.call(call.this, sym!("initialize_copy"), &[call[0]])?;
    Ok(call.this)
}

fn is_its_own_copy(value: Value) -> bool {
    !value.is_heap() || value.is_integer() || value.as_float().is_some()
}

/// An object of the same class, with the same instance variables.
fn shallow_copy(vm: &mut Vm, original: Value) -> Result {
    let class = vm.classes.real_class(original);
    let copy = match (original.as_class(), original.as_proc()) {
        (Some(module), _) => copy_module(vm, module, class)?,
        (_, Some(body)) => vm.new_data(class, *body.get(vm)).value(),
        _ if [ClassId::METHOD, ClassId::UNBOUND_METHOD, ClassId::BINDING].contains(&class) => vm.new_object(class),
        _ => vm.allocate(class)?,
    };
    vm.copy_ivars(copy, original);
    if let Some(record) = vm.finalizer_record(original).and_then(Value::as_array).map(|record| record.dup(vm)) {
        // A record starts with the id that its finalizers receive.
        record.set(vm, 0, vm.object_id(copy))?;
        vm.set_finalizer_record(copy, Some(record.value()));
    }
    Ok(copy)
}

fn copy_module(vm: &mut Vm, original: ClassId, class: ClassId) -> Result {
    let copy = match (vm.classes.definition(original).kind, vm.classes.definition(original).superclass) {
        (ClassKind::Singleton | ClassKind::Metaclass(_), _) => return Err(vm.type_error("can't copy singleton class")),
        (ClassKind::Class, None) => return Err(vm.type_error("can't copy the root class")),
        (_, Some(superclass)) => vm.new_class(superclass),
        (_, None) => vm.new_module(class),
    };
    vm.copy_class_contents(copy, original);
    copy_singleton(vm, vm.class_value(copy), vm.class_value(original))?;
    Ok(vm.class_value(copy))
}

fn copy_singleton(vm: &mut Vm, copy: Value, original: Value) -> Result<()> {
    if let Some(source) = vm.classes.existing_singleton_class(original) {
        let target = vm.singleton_class(copy)?;
        vm.copy_class_contents(target, source);
        vm.ivars(vm.class_value(source))
            .into_iter()
            .for_each(|(name, value)| vm.init_ivar(vm.class_value(target), name, value));
        let meta = vm.classes.existing_singleton_class(vm.class_value(source)).map(|meta| vm.classes.definition(meta));
        if meta.is_some_and(|meta| meta.methods().next().is_some() || meta.chain().len() > 1) {
            copy_singleton(vm, vm.class_value(target), vm.class_value(source))?;
        }
    }
    Ok(())
}

/// A String, Array or Hash with nothing of its own needs no hook to run.
fn plain_copy(vm: &Vm, original: Value) -> Option<Value> {
    let is_plain = [ClassId::STRING, ClassId::ARRAY, ClassId::HASH].contains(&vm.class_of(original))
        && [sym!("initialize_dup"), sym!("initialize_copy")].iter().all(|&hook| vm.is_builtin_method(original, hook))
        && !vm.may_have_ivars(original)
        && vm.finalizer_record(original).is_none();
    let original = Some(original).filter(|_| is_plain)?;
    if let Some(hash) = original.as_hash() {
        let copy = hash.dup(vm);
        copy.init_default(vm, hash.default(vm), hash.has_default_proc());
        return Some(copy.value());
    }
    original.as_string().map(|string| string.dup(vm).value()).or_else(|| Some(original.as_array()?.dup(vm).value()))
}

fn dup(vm: &mut Vm, call: &Call) -> Result {
    if is_its_own_copy(call.this) {
        return Ok(call.this);
    }
    if let Some(copy) = plain_copy(vm, call.this) {
        return Ok(copy);
    }
    let copy = shallow_copy(vm, call.this)?;
    if ![sym!("initialize_dup"), sym!("initialize_copy")]
        .iter()
        .all(|&hook| vm.has_kernels_method(vm.class_of(copy), hook))
    {
        vm.call(copy, sym!("initialize_dup"), &[call.this])?;
    }
    Ok(copy)
}

fn clone(vm: &mut Vm, original: Value, frozen: Value) -> Result {
    if ![Value::NIL, Value::TRUE, Value::FALSE].contains(&frozen) {
        let class = vm.class_text(vm.classes.real_class(frozen));
        return Err(vm.argument_error(format!("unexpected value for freeze: {class}")));
    }
    if is_its_own_copy(original) {
        return match frozen {
            Value::FALSE => Err(vm.argument_error(format!("can't unfreeze {}", vm.class_name_of(original)))),
            _ => Ok(original),
        };
    }
    let copy = shallow_copy(vm, original)?;
    if original.as_class().is_none() {
        copy_singleton(vm, copy, original)?;
    }
    let keywords = if frozen.is_nil() { Keywords::None } else { Keywords::Listed(&[sym!("freeze")], &[frozen]) };
    vm.call_with_args(sym!("initialize_clone"), &Args { this: copy, positional: &[original], keywords, block: None })?;
    if let Some((string, origin)) = copy.as_string().zip(original.as_string().and_then(Str::chill_origin))
        && frozen.is_nil()
    {
        string.chill(vm, origin);
    }
    Ok(if frozen.is_truthy() || frozen.is_nil() && original.is_frozen() { freeze(vm, copy) } else { copy })
}
