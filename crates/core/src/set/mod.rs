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
        .method("empty?", Frameless(0), |vm, call| Ok(table(vm, call.this).is_empty().into()));
    boot.primitive("set_table", 1, |vm, call| Ok(table(vm, call[0]).into()));
    boot.primitive("set_add", 2, |vm, call| add(vm, call[0], call[1]).map(Value::from));
}

/// Made on first use, since a subclass need not call `initialize`.
fn table(vm: &mut Vm, set: Value) -> Hash {
    vm.ivar(set, sym!("table")).as_hash().unwrap_or_else(|| {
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

fn delete(vm: &mut Vm, call: &Call) -> Result<bool> {
    vm.check_frozen(call.this)?;
    Ok(table(vm, call.this).remove(vm, call[0])?.is_some())
}
