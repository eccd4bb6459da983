//! Instance variables, constants, class variables and globals.

use super::prelude::*;
use super::symbols::pinned;
use super::tables::STOP;
use rutile_vm::class::ConstantSearch::{self, Inherited, Own, Scoped};

/// Sets the variables that C hides apart from those that the core hides.
const HIDDEN: &[u8] = b"c:";

pub fn define(boot: &mut Boot) {
    boot.primitive("c_find_constant", 2, |vm, call| {
        let (class, name) = (ClassId::from_c(word(call[0]), vm)?, vm.to_sym(call[1])?);
        Ok(vm.find_constant(Own(class), name)?.map(|(found, _)| vm.array(&[found])).into())
    })
    .primitive("access_c_variable", 1..=2, access_hooked)
    .primitive("fatal_class", 0, |vm, _| Ok(vm.class_value(ClassId::FATAL)));
}

#[inline]
fn ivar_name(name: Sym) -> Sym {
    match name.bytes() {
        [b'@', ..] | b"cause" => name,
        b"mesg" => sym!("message"),
        b"bt" => sym!("backtrace"),
        hidden => Sym::intern_pinned(&[HIDDEN, hidden].concat(), name.encoding()),
    }
}

fn set_ivar(vm: &mut Vm, frame: &Frame, object: Value, name: Sym, item: Value) -> Result {
    let is_inherited = |vm: &Vm| object.as_class().is_some() && vm.find_ivar(object, ivar_name(name)).is_some();
    if !(frame.state().is_replaying.get() && is_inherited(vm)) {
        vm.set_ivar(object, ivar_name(name), item)?;
    }
    Ok(item)
}

/// Under the names that C knows.
fn ivars(vm: &Vm, object: Value) -> Vec<(Sym, Value)> {
    let known = |name: Sym| match name.bytes().strip_prefix(HIDDEN) {
        Some(hidden) => Some(Sym::intern_pinned(hidden, name.encoding())),
        None if name == sym!("message") && vm.classes.is_a(object, ClassId::EXCEPTION) => Some(sym!("mesg")),
        None => name.bytes().starts_with(b"@").then(|| pinned(name)),
    };
    let shared = object.as_class().map(|class| vm.own_class_variables(class)).unwrap_or_default();
    shared.into_iter().chain(vm.ivars(object)).filter_map(|(name, item)| Some((known(name)?, item))).collect()
}

fn constant(vm: &mut Vm, search: ConstantSearch, class: ClassId, name: Sym) -> Result {
    match vm.find_constant(search, name)? {
        Some((found, _)) => Ok(found),
        None => vm.call(vm.class_value(class), sym!("const_missing"), &[name.into()]),
    }
}

fn has_constant(vm: &Vm, search: ConstantSearch, name: Sym) -> Result<bool> {
    Ok(vm.classes.constant_holders(search).into_iter().any(|holder| vm.classes.definition(holder).constant(name).is_some()))
}

/// A new heap keeps the value that it has inherited, unless that could not cross.
fn set_constant(vm: &mut Vm, frame: &Frame, class: ClassId, name: Sym, item: Value) -> Result<()> {
    match frame.state().is_replaying.get() {
        true if vm.is_unset_constant(class, name) => vm.store_constant(class, name, item),
        true => {}
        false => _ = vm.call(Value::PRIMITIVE, sym!("set_constant"), &[vm.class_value(class), name.into(), item])?,
    }
    Ok(())
}

/// C commonly keeps the value in a static too, and counts on this.
fn define_constant(vm: &mut Vm, frame: &Frame, class: ClassId, name: Sym, item: Value) -> Result<()> {
    if !rutile_core::support::names::is_constant_name(name) {
        vm.warn(format!("rb_define_const: invalid name '{name}' for constant"))?;
    }
    frame.state().keep(vm, item);
    set_constant(vm, frame, class, name, item)
}

fn class_variable_name(vm: &mut Vm, class: ClassId, name: Text) -> Result<Sym> {
    let name = name.symbol(vm)?;
    let refusal = || vm.name_error(format!("'{name}' is not a class variable name"), name, vm.class_value(class));
    Some(name).filter(|name| name.bytes().starts_with(b"@@")).ok_or_else(refusal)
}

fn class_variable(vm: &mut Vm, class: ClassId, name: Sym) -> Result {
    let lack = |vm: &Vm| vm.name_error(format!("uninitialized class variable {name} in {}", vm.class_name(class)), name, vm.class_value(class));
    vm.find_class_variable(class, name)?.map(|(found, _)| found).ok_or_else(|| lack(vm))
}

fn set_class_variable(vm: &mut Vm, frame: &Frame, class: ClassId, name: Sym, item: Value) -> Result<()> {
    let is_inherited = frame.state().is_replaying.get() && vm.find_class_variable(class, name)?.is_some();
    if is_inherited { Ok(()) } else { vm.set_class_variable(class, name, item) }
}

fn global_name(vm: &Vm, name: Text) -> Result<Sym> {
    let name = name.bytes(vm)?;
    Ok(Sym::intern_pinned(&[b"$", name.strip_prefix(b"$").unwrap_or(name)].concat(), Encoding::UTF_8))
}

/// A global whose value C keeps or computes. A null function reads or writes the variable itself.
#[derive(Clone, Copy)]
pub struct HookedVariable {
    variable: Slot,
    getter: Function,
    setter: Function,
}

fn hook(vm: &mut Vm, frame: &Frame, name: Text, hooked: HookedVariable, is_writable: bool) -> Result<()> {
    let (name, state) = (global_name(vm, name)?, frame.state());
    state.variables.borrow_mut().insert(name, hooked);
    if !hooked.variable.is_null() {
        *state.addresses.borrow_mut().entry(hooked.variable).or_default() += 1;
    }
    vm.call(Value::PRIMITIVE, sym!("hook_c_variable"), &[name.into(), is_writable.into()]).map(drop)
}

/// `(name)` reads it, and `(name, value)` writes it.
fn access_hooked(vm: &mut Vm, call: &Call) -> Result {
    let (name, state) = (vm.to_sym(call[0])?, State::get(vm));
    if !state.variables.borrow().contains_key(&name) {
        vm.call(Value::PRIMITIVE, sym!("load_inherited_extensions"), &[])?;
    }
    let hooked = state.variables.borrow().get(&name).copied();
    let HookedVariable { variable, getter, setter } = hooked.ok_or_else(|| vm.name_error(format!("{name} belongs to another heap"), name, Value::NIL))?;
    let (id, invocation) = (name.to_c(), Invocation::new(Value::NIL));
    match call.get(1).map(word) {
        Some(new) if setter.is_null() => {
 store(variable, new);
 Ok(Value::NIL)
},
        Some(new) => invocation.finish(vm, || call_c::<()>(setter, (new, id, variable))).map(Value::from),
        None if getter.is_null() => Ok(if variable.is_null() { Value::NIL } else { value(load(variable)) }),
        None => invocation.finish(vm, || call_c(getter, (id, variable))).map(value),
    }
}

fn plain_variable(variable: Slot) -> HookedVariable {
    HookedVariable { variable, getter: std::ptr::null(), setter: std::ptr::null() }
}

api! { |vm, frame|
    fn rb_ivar_get(object: Value, name: Sym) -> Value => { Ok(vm.ivar(object, ivar_name(name))) }
    fn rb_attr_get(object: Value, name: Sym) -> Value => { Ok(vm.ivar(object, ivar_name(name))) }
    fn rb_iv_get(object: Value, name: Text) -> Value => { Ok(vm.ivar(object, ivar_name(name.symbol(vm)?))) }
    fn rb_ivar_set(object: Value, name: Sym, item: Value) -> Value => { set_ivar(vm, frame, object, name, item) }
    fn rb_iv_set(object: Value, name: Text, item: Value) -> Value => {
        set_ivar(vm, frame, object, name.symbol(vm)?, item)
    }
    fn rb_ivar_defined(object: Value, name: Sym) -> Value => {
        Ok(vm.find_ivar(object, ivar_name(name)).is_some().into())
    }
    fn rb_ivar_count(object: Value) -> Size as "st_index_t" => { Ok(ivars(vm, object).len()) }
    fn rb_ivar_foreach(object: Value, visit: Function as "rutile_visitor", argument: Word) -> Void => {
        for (name, item) in ivars(vm, object) {
            if frame.call_back(vm, || call_c::<Int>(visit, (name.to_c(), word(item), argument)))? == STOP {
                break;
            }
        }
        Ok(())
    }
    fn rb_copy_generic_ivar(copy: Value, object: Value) -> Void => {
        ivars(vm, object).into_iter().try_for_each(|(name, item)| vm.set_ivar(copy, ivar_name(name), item))
    }
    fn rb_free_generic_ivar(object: Value) -> Void => {
        ivars(vm, object).into_iter().try_for_each(|(name, _)| vm.remove_ivar(object, ivar_name(name)).map(drop))
    }
    fn rb_obj_remove_instance_variable(object: Value, name: Value) -> Value => "remove_instance_variable"

    fn rb_const_get(class: ClassId, name: Sym) -> Value => { constant(vm, Inherited(class), class, name) }
    fn rb_const_get_from(class: ClassId, name: Sym) -> Value => { constant(vm, Scoped(class), class, name) }
    fn rb_const_get_at(class: ClassId, name: Sym) -> Value => { constant(vm, Own(class), class, name) }
    fn rb_const_defined(class: ClassId, name: Sym) -> Bool => { has_constant(vm, Inherited(class), name) }
    fn rb_const_defined_from(class: ClassId, name: Sym) -> Bool => { has_constant(vm, Scoped(class), name) }
    fn rb_const_defined_at(class: ClassId, name: Sym) -> Bool => { has_constant(vm, Own(class), name) }
    fn rb_const_set(class: ClassId, name: Sym, item: Value) -> Void => { set_constant(vm, frame, class, name, item) }
    fn rb_define_const(class: ClassId, name: Text, item: Value) -> Void => {
        define_constant(vm, frame, class, name.symbol(vm)?, item)
    }
    fn rb_define_global_const(name: Text, item: Value) -> Void => {
        define_constant(vm, frame, ClassId::OBJECT, name.symbol(vm)?, item)
    }
    fn rb_const_remove(class: ClassId, name: Sym) -> Value => "remove_const"
    fn rb_mod_remove_const(class: ClassId, name: Value) -> Value => "remove_const"
    fn rb_deprecate_constant(class: ClassId, name: Text) -> Void => "deprecate_constant"

    fn rb_cvar_get(class: ClassId, name: Sym) -> Value => { class_variable(vm, class, name) }
    fn rb_cvar_set(class: ClassId, name: Sym, item: Value) -> Void => {
        set_class_variable(vm, frame, class, name, item)
    }
    fn rb_cvar_defined(class: ClassId, name: Sym) -> Value => {
        Ok((vm.find_class_variable(class, name)?.is_some() || vm.find_ivar(vm.class_value(class), name).is_some())
            .into())
    }
    fn rb_cv_get(class: ClassId, name: Text) -> Value => {
        class_variable_name(vm, class, name).and_then(|name| class_variable(vm, class, name))
    }
    fn rb_cv_set(class: ClassId, name: Text, item: Value) -> Void => {
        class_variable_name(vm, class, name).and_then(|name| set_class_variable(vm, frame, class, name, item))
    }

    fn rb_gv_get(name: Text) -> Value => { global_name(vm, name).and_then(|name| vm.global(name)) }
    fn rb_gv_set(name: Text, item: Value) -> Value => {
        global_name(vm, name).and_then(|name| vm.set_global(name, item)).map(|()| item)
    }
    fn rb_f_global_variables() -> Value => { forward(vm, sym!("global_variables"), &[vm.class_value(ClassId::KERNEL)]) }
    fn rb_define_variable(name: Text, variable: Slot) -> Void => {
        hook(vm, frame, name, plain_variable(variable), true)
    }
    fn rb_define_readonly_variable(name: Text, variable: Slot as "const VALUE *") -> Void => {
        hook(vm, frame, name, plain_variable(variable), false)
    }
    fn rb_define_hooked_variable(
        name: Text, variable: Slot, getter: Function as "rb_gvar_getter_t *", setter: Function as "rb_gvar_setter_t *"
    ) -> Void => {
        hook(vm, frame, name, HookedVariable { variable, getter, setter }, true)
    }
    fn rb_define_virtual_variable(
        name: Text, getter: Function as "rb_gvar_getter_t *", setter: Function as "rb_gvar_setter_t *"
    ) -> Void => {
        hook(vm, frame, name, HookedVariable { variable: std::ptr::null_mut(), getter, setter }, !setter.is_null())
    }
    fn rb_lastline_get() -> Value => { Ok(vm.last_line()) }
    fn rb_lastline_set(line: Value) -> Void => {
        vm.set_last_line(line);
        Ok(())
    }
    fn rb_backref_get() -> Value => { Ok(vm.last_match()) }
    fn rb_backref_set(found: Value) -> Void => {
        vm.set_last_match(found);
        Ok(())
    }
}
