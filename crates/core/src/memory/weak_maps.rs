//! Looking up and storing in WeakMap and WeakKeyMap. `weak_maps.rb` has their layout.

use super::Weak;
use rutile_vm::prelude::*;

pub fn define(boot: &mut Boot) {
    boot.primitive("weak_map_value", Frameless(3), |vm, call| {
        let pair = table(vm, call[0], false)?.get(vm, vm.object_id(call[1]))?.and_then(Value::as_array);
        Ok(pair
            .and_then(|pair| Weak::target(vm, pair.at(vm, 0)).and(Weak::target(vm, pair.at(vm, 1))))
            .unwrap_or(call[2]))
    })
    .primitive("weak_map_store", Frameless(3), store)
    .primitive("weak_map_sweep", 2, sweep)
    .primitive("weak_key_entry", 2, |vm, call| Ok(find(vm, call[0], call[1])?.2.into()))
    .primitive("weak_key_store", 3, store_by_hash);
}

/// It goes through Ruby only if it must first be made, swept, or rehashed for this heap.
fn table(vm: &mut Vm, map: Value, is_by_hash: bool) -> Result<Hash> {
    static FIELDS: Fields<3> = Fields::new(["table", "limit", "home"]);
    let [table, limit, home] = vm.fields(map, &FIELDS);
    let limit = limit.as_int().unwrap_or(0) as usize;
    let is_at_home = !is_by_hash || home == vm.object_id(vm.main_thread().value());
    match table.as_hash() {
        Some(table) if is_at_home && table.len() <= limit => Ok(table),
        _ => vm.call(Value::PRIMITIVE, sym!("weak_table"), &[map]).and_then(|table| vm.to_hash(table)),
    }
}

/// `(table, is_by_hash)`: removes the dead entries.
fn sweep(vm: &mut Vm, call: &Call) -> Result {
    let (table, mut from) = (vm.to_hash(call[0])?, 0);
    while let Some((position, key, entry)) = table.entry_from(vm, from) {
        from = position + 1;
        let is_dead = vm.scoped(|vm| {
            let entry = vm.to_ary(entry)?;
            let is_alive = |vm: &Vm, weak: Value| Weak::target(vm, weak).is_some();
            if !call[1].is_truthy() {
                return Ok(!is_alive(vm, entry.at(vm, 0)) || !is_alive(vm, entry.at(vm, 1)));
            }
            let mut pairs = entry.to_vec(vm);
            pairs.retain(|pair| pair.as_array().is_some_and(|pair| is_alive(vm, pair.at(vm, 0))));
            if pairs.len() < entry.len() {
                entry.assign(vm, &pairs)?;
            }
            Ok(pairs.is_empty())
        })?;
        if is_dead {
            table.remove_met(vm, position, key)?;
        }
    }
    Ok(call[0])
}

/// `(map, key, value)`
fn store(vm: &mut Vm, call: &Call) -> Result {
    let (table, id) = (table(vm, call[0], false)?, vm.object_id(call[1]));
    // No collection takes an Integer away, so it stands for itself.
    let value = if call[2].as_int().is_some() { call[2] } else { Weak::create(vm, Some(call[2])) };
    match table.get(vm, id)?.and_then(Value::as_array) {
        Some(pair) if Weak::target(vm, pair.at(vm, 0)) == Some(call[1]) => pair.set(vm, 1, value)?,
        _ => table.set(vm, id, vm.array(&[Weak::create(vm, Some(call[1])), value]).into())?,
    }
    Ok(call[2])
}

/// The table, the key's hash code, and its entry.
fn find(vm: &mut Vm, map: Value, key: Value) -> Result<(Hash, Value, Option<Array>)> {
    let (table, code) = (table(vm, map, true)?, vm.call(key, sym!("hash"), &[])?);
    let entries = table.get(vm, code)?.and_then(Value::as_array).map(|entries| entries.to_vec(vm));
    for entry in entries.into_iter().flatten().filter_map(Value::as_array) {
        if let Some(known) = Weak::target(vm, entry.at(vm, 0))
            && vm.eql(key, known)?
        {
            return Ok((table, code, Some(entry)));
        }
    }
    Ok((table, code, None))
}

/// `(map, key, value)`
fn store_by_hash(vm: &mut Vm, call: &Call) -> Result {
    let (table, code, entry) = find(vm, call[0], call[1])?;
    if let Some(entry) = entry {
        return entry.set(vm, 1, call[2]).map(|()| call[2]);
    }
    let entry = vm.array(&[Weak::create(vm, Some(call[1])), call[2]]).into();
    match table.get(vm, code)?.and_then(Value::as_array) {
        Some(entries) => entries.push(vm, entry)?,
        None => table.set(vm, code, vm.array(&[entry]).into())?,
    }
    Ok(call[2])
}
