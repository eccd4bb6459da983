//! Set's hottest methods. A Set keeps its members as the keys of a hidden Hash.

use rutile_vm::prelude::*;

pub fn define(boot: &mut Boot) {
    boot.class(ClassId::SET)
        .method("add", 1, |vm, call| add(vm, call.this, call[0]).map(|_| call.this))
        .alias("<<", "add")
        .method("add?", 1, |vm, call| Ok(add(vm, call.this, call[0])?.then_some(call.this).into()))
        .method("delete", 1, |vm, call| delete(vm, call).map(|_| call.this))
        .method("delete?", 1, |vm, call| Ok(delete(vm, call)?.then_some(call.this).into()))
        .method("include?", Frameless(1), |vm, call| Ok(table(vm, call.this).get(vm, call[0])?.is_some().into()))
        .alias("member?", "include?")
        .alias("===", "include?")
        .method("size", Frameless(0), |vm, call| Ok(table(vm, call.this).len().into()))
        .alias("length", "size")
        .method("empty?", Frameless(0), |vm, call| Ok(table(vm, call.this).is_empty().into()))
        .method("&", 1, intersection)
        .alias("intersection", "&")
        .method("intersect?", 1, intersects)
        .method("subtract", 1, |vm, call| {
            vm.check_frozen(call.this)?;
            let (table, members) = (table(vm, call.this), members(vm, call[0])?);
            members.into_iter().try_for_each(|member| table.remove(vm, member).map(drop)).map(|()| call.this)
        })
        .method("^", 1, difference);
    boot.primitive("set_add_all", 2, add_all);
    boot.primitive("set_table", 1, |vm, call| Ok(table(vm, call[0]).into()));
    boot.primitive("set_add", 2, |vm, call| add(vm, call[0], call[1]).map(Value::from));
}

/// Made on first use, since a subclass need not call `initialize`.
fn table(vm: &mut Vm, set: Value) -> Hash {
    static TABLE: Fields<1> = Fields::new(["table"]);
    vm.fields(set, &TABLE)[0].as_hash().unwrap_or_else(|| {
        let table = vm.hash();
        vm.init_ivar(set, sym!("table"), table.into());
        table
    })
}

/// Whether the member was new.
fn add(vm: &mut Vm, set: Value, member: Value) -> Result<bool> {
    vm.check_frozen(set)?;
    let table = table(vm, set);
    let length = table.len();
    if table.is_iterating() && table.get(vm, member)?.is_none() {
        return Err(vm.runtime_error("can't add a new item into set during iteration"));
    }
    table.set(vm, member, Value::TRUE)?;
    Ok(table.len() > length)
}

fn is_set(vm: &Vm, value: Value) -> bool {
    vm.classes.is_a(value, ClassId::SET)
}

/// What an Array or a Set holds, unless it has an `each` of its own.
fn plain_members(vm: &mut Vm, source: Value) -> Option<Vec<Value>> {
    match source.as_array() {
        _ if !vm.is_builtin_method(source, sym!("each")) => None,
        Some(array) => Some(array.to_vec(vm)),
        None if is_set(vm, source) => Some(table(vm, source).entries(vm).into_iter().map(|(key, _)| key).collect()),
        None => None,
    }
}

fn members(vm: &mut Vm, source: Value) -> Result<Vec<Value>> {
    plain_members(vm, source).map(Ok).unwrap_or_else(|| {
        let members = vm.call(Value::PRIMITIVE, sym!("set_list"), &[source])?;
        Ok(vm.to_ary(members)?.to_vec(vm))
    })
}

/// `(set, source)`. A subclass's own `add` sees every member.
fn add_all(vm: &mut Vm, call: &Call) -> Result {
    let is_plain = vm.is_builtin_method(call[0], sym!("add"));
    if let Some(array) = call[1].as_array().filter(|_| is_plain && vm.is_builtin_method(call[1], sym!("each"))) {
        // A member's `hash` may change the Array.
        let mut index = 0;
        while let Some(member) = array.get(vm, index) {
            add(vm, call[0], member)?;
            index += 1;
        }
        return Ok(call[0]);
    }
    let Some(members) = is_plain.then(|| plain_members(vm, call[1])).flatten() else {
        return vm.tail_call(Value::PRIMITIVE, sym!("set_add_each"), call.args(), None);
    };
    members.into_iter().try_for_each(|member| add(vm, call[0], member).map(drop)).map(|()| call[0])
}

/// The operand to go through, and the Set to look in.
fn smaller_first(vm: &mut Vm, call: &Call) -> (Value, Value) {
    let is_larger = is_set(vm, call[0]) && table(vm, call[0]).len() > table(vm, call.this).len();
    if is_larger { (call.this, call[0]) } else { (call[0], call.this) }
}

fn intersection(vm: &mut Vm, call: &Call) -> Result {
    let ((small, large), result) = (smaller_first(vm, call), vm.allocate(vm.classes.real_class(call.this))?);
    let (large, common) = (table(vm, large), table(vm, result));
    for member in members(vm, small)? {
        if large.get(vm, member)?.is_some() {
            common.set(vm, member, Value::TRUE)?;
        }
    }
    Ok(result)
}

fn intersects(vm: &mut Vm, call: &Call) -> Result {
    let (small, large) = smaller_first(vm, call);
    if !is_set(vm, small) {
        return vm.tail_call(Value::PRIMITIVE, sym!("set_meets?"), &[large, small], None);
    }
    let (small, large, mut from) = (table(vm, small), table(vm, large), 0);
    while let Some((position, member, _)) = small.entry_from(vm, from) {
        if large.get(vm, member)?.is_some() {
            return Ok(Value::TRUE);
        }
        from = position + 1;
    }
    Ok(Value::FALSE)
}

/// The members of just one of the two.
fn difference(vm: &mut Vm, call: &Call) -> Result {
    let (result, mut other) = (vm.call(call.this, sym!("dup"), &[])?, call[0]);
    if !is_set(vm, other) {
        other = vm.call(vm.class_value(ClassId::SET), sym!("allocate"), &[])?;
        vm.call(Value::PRIMITIVE, sym!("set_add_all"), &[other, call[0]])?;
    }
    let table = table(vm, result);
    for member in members(vm, other)? {
        if table.remove(vm, member)?.is_none() {
            table.set(vm, member, Value::TRUE)?;
        }
    }
    Ok(result)
}

fn delete(vm: &mut Vm, call: &Call) -> Result<bool> {
    vm.check_frozen(call.this)?;
    Ok(table(vm, call.this).remove(vm, call[0])?.is_some())
}
