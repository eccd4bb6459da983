//! Hashes and Sets.

use super::calls::forward_with_block;
use super::prelude::*;
use super::tables::{DELETE, STOP};

fn each_pair(vm: &mut Vm, hash: Hash, mut visit: impl FnMut(&mut Vm, Value, Value) -> Result<Int>) -> Result<()> {
    let (mut position, roots) = (0, vm.root_mark());
    while let Some((at, key, item)) = hash.entry_from(vm, position) {
        match visit(vm, key, item)? {
            STOP => break,
            DELETE => _ = hash.remove(vm, key)?,
            _ => {}
        }
        position = at + 1;
        vm.drop_roots(roots, &[]);
    }
    Ok(())
}

/// No key may be added until `visit` has seen them all, or has given `STOP`.
fn iterate(vm: &mut Vm, hash: Hash, visit: impl FnMut(&mut Vm, Value, Value) -> Result<Int>) -> Result<()> {
    hash.begin_iteration(vm);
    let outcome = each_pair(vm, hash, visit);
    hash.end_iteration(vm);
    outcome
}

api! { |vm, frame|
    fn rb_hash_new() -> Hash => { vm.collect_if_due().map(|()| vm.hash()) }
    fn rb_hash_new_capa(capacity: Long) -> Hash => {
        if capacity < 0 { Err(vm.runtime_error("st_table too big")) } else { vm.collect_if_due().map(|()| vm.hash()) }
    }
    fn rb_ident_hash_new() -> Hash => { Ok(vm.hash()).inspect(|hash| hash.init_identity(vm)) }
    fn rb_hash_aref(hash: Hash, key: Value) -> Value => { rutile_core::support::elements::lookup(vm, hash, key) }
    fn rb_hash_aset(hash: Hash, key: Value, item: Value) -> Value => { hash.set(vm, key, item).map(|()| item) }
    fn rb_hash_lookup(hash: Hash, key: Value) -> Value => { hash.get(vm, key).map(Value::from) }
    fn rb_hash_lookup2(hash: Hash, key: Value, default: Word) -> Word => {
        Ok(hash.get(vm, key)?.map_or(default, word))
    }
    fn rb_hash_delete(hash: Hash, key: Value) -> Value => { hash.remove(vm, key).map(Value::from) }
    fn rb_hash_clear(hash: Hash) -> Hash => { hash.clear(vm).map(|()| hash) }
    fn rb_hash_size(hash: Hash) -> Value => { Ok(hash.len().into()) }
    fn rb_hash_size_num(hash: Hash) -> Size => { Ok(hash.len()) }
    fn rb_hash_bulk_insert(count: Long, items: Values, hash: Hash) -> Void => {
        list(vm, count, items).chunks_exact(2).try_for_each(|pair| hash.set(vm, pair[0], pair[1]))
    }
    fn rb_hash_foreach(hash: Hash, visit: Function as "rutile_visitor", argument: Word) -> Void => {
        iterate(vm, hash, |vm, key, item| frame.call_back(vm, || call_c(visit, (word(key), word(item), argument))))
    }
    fn rb_hash_set_ifnone(hash: Hash, default: Value) -> Hash => { hash.set_default(vm, default, false).map(|()| hash) }
    fn rb_hash_delete_if(hash: Value) -> Value => { forward_with_block(vm, frame, sym!("delete_if"), hash, &[]) }
    fn rb_check_hash_type(object: Value) -> Value => { vm.try_hash(object).map(Value::from) }
    fn rb_hash_fetch(hash: Hash, key: Value) -> Value => "fetch"
    fn rb_hash_freeze(hash: Hash) -> Value => "freeze"
    fn rb_hash_keys(hash: Hash) -> Value => "keys"
    fn rb_hash_dup(hash: Hash) -> Value => ruby
    fn rb_hash(object: Value) -> Value => ruby

    fn rb_set_new() -> Value => { vm.call(vm.class_value(ClassId::SET), sym!("new"), &[]) }
    fn rb_set_add(set: Value, item: Value) -> Bool as "bool" => "add?"
    fn rb_set_delete(set: Value, item: Value) -> Bool as "bool" => "delete?"
    fn rb_set_lookup(set: Value, item: Value) -> Bool as "bool" => "include?"
    fn rb_set_clear(set: Value) -> Value => "clear"
    fn rb_set_size(set: Value) -> Size => "size"
    fn rb_set_foreach(set: Value, visit: Function as "rutile_item_visitor", argument: Word) -> Void => {
        let table = vm.call(Value::PRIMITIVE, sym!("set_table"), &[set]).and_then(|table| vm.to_hash(table))?;
        iterate(vm, table, |vm, item, _| frame.call_back(vm, || call_c(visit, (word(item), argument))))
    }
}
