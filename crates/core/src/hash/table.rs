//! Primitives through which core Ruby works on a Hash's table without dispatch.

use super::{is_contained, strictly};
use rutile_vm::prelude::*;

pub(super) fn define(boot: &mut Boot) {
    // An iteration is a cursor `[position, key, value]`, which `hash_advance` moves and fills.
    boot.primitive("hash_begin", Frameless(1), |vm, call| {
        strictly(vm, call[0])?.begin_iteration(vm);
        Ok(vm.array(&[0.into(), Value::NIL, Value::NIL]).into())
    });
    boot.primitive("hash_advance", Frameless(2), advance);
    boot.primitive("hash_end", Frameless(1), |vm, call| {
        strictly(vm, call[0])?.end_iteration(vm);
        Ok(Value::NIL)
    });
    boot.primitive("hash_iterating?", 1, |vm, call| Ok(strictly(vm, call[0])?.is_iterating().into()));
    boot.primitive("hash_size", Frameless(1), |vm, call| Ok(strictly(vm, call[0])?.len().into()));
    boot.primitive("hash_get", Frameless(3), |vm, call| {
        Ok(strictly(vm, call[0])?.get(vm, call[1])?.unwrap_or(call[2]))
    });
    boot.primitive("hash_set", Frameless(3), |vm, call| {
        strictly(vm, call[0])?.set(vm, call[1], call[2]).map(|()| call[2])
    });
    boot.primitive("hash_delete", Frameless(2), |vm, call| Ok(strictly(vm, call[0])?.remove(vm, call[1])?.into()));
    // These two take a Hash and its cursor.
    boot.primitive("hash_delete_current", Frameless(2), |vm, call| {
        let (position, key) = current(vm, call[1])?;
        strictly(vm, call[0])?.remove_met(vm, position, key).map(|()| Value::NIL)
    });
    boot.primitive("hash_set_current", Frameless(3), |vm, call| {
        let (position, key) = current(vm, call[1])?;
        strictly(vm, call[0])?.set_met(vm, position, key, call[2]).map(|()| Value::NIL)
    });
    boot.primitive("hash_remove_nils", Frameless(1), |vm, call| {
        let (hash, mut from) = (strictly(vm, call[0])?, 0);
        vm.check_frozen(call[0])?;
        while let Some((position, key, value)) = hash.entry_from(vm, from) {
            from = position + 1;
            if value.is_nil() {
                hash.remove_met(vm, position, key)?;
            }
        }
        Ok(call[0])
    });
    boot.primitive("hash_copy", Frameless(1), |vm, call| Ok(strictly(vm, call[0])?.dup(vm).into()));
    boot.primitive("hash_empty_like", 1, |vm, call| {
        let empty = vm.hash();
        if strictly(vm, call[0])?.is_identity() {
            empty.compare_by_identity(vm)?;
        }
        Ok(empty.into())
    });
    boot.primitive("hash_copy_as", Frameless(2), |vm, call| {
        copy_as(vm, call[0], call[1].as_class().unwrap_or(ClassId::HASH))
    });
    boot.primitive("hash_copy_with_variables", 1, |vm, call| copy_with_variables(vm, call[0]));
    boot.primitive("hash_add_all", 2, |vm, call| add_all(vm, call[0], call[1]).map(|()| call[0]));
    boot.class(ClassId::HASH)
        .method("except", Frameless(0..), |vm, call| {
            let rest = strictly(vm, call.this)?.dup(vm);
            call.args().iter().try_for_each(|&key| rest.remove(vm, key).map(drop))?;
            Ok(rest.into())
        })
        .method("merge", 0.., |vm, call| copy_with_variables(vm, call.this).and_then(|copy| update(vm, copy, call)))
        .method("update", 0.., |vm, call| vm.check_frozen(call.this).and_then(|()| update(vm, call.this, call)))
        .alias("merge!", "update");
    boot.primitive("hash_set_default", Frameless(3), |vm, call| {
        strictly(vm, call[0])?.set_default(vm, call[1], call[2].is_truthy()).map(|()| call[0])
    });
    boot.primitive("hash_contained?", 3, |vm, call| {
        let (hash, other) = (vm.to_hash(call[0])?, vm.to_hash(call[1])?);
        let fits = hash.len() + usize::from(call[2].is_truthy()) <= other.len();
        Ok((fits && is_contained(vm, hash, other, Vm::equal)?).into())
    });
    boot.primitive("hash_group", Frameless(3), |vm, call| {
        let groups = strictly(vm, call[0])?;
        match groups.get(vm, call[1])?.and_then(|group| group.as_array()) {
            Some(group) => group.push(vm, call[2])?,
            None => groups.set(vm, call[1], vm.array(&[call[2]]).into())?,
        }
        Ok(Value::NIL)
    });
    boot.primitive("hash_tally", Frameless(2), |vm, call| {
        let counts = strictly(vm, call[0])?;
        let count = counts.get(vm, call[1])?.unwrap_or(0.into());
        let count = match count.as_int() {
            Some(count) => vm.int(count + 1),
            None if count.is_integer() => vm.call(count, sym!("succ"), &[])?,
            None => return Err(vm.type_error(format!("wrong argument type {} (expected Integer)", vm.describe(count)))),
        };
        counts.set(vm, call[1], count).map(|()| Value::NIL)
    });
}

fn advance(vm: &mut Vm, call: &Call) -> Result {
    let (hash, cursor) = (strictly(vm, call[0])?, vm.to_ary(call[1])?);
    let from = cursor.at(vm, 0).as_int().unwrap_or(0) as usize;
    let Some((position, key, value)) = hash.entry_from(vm, from) else { return Ok(Value::FALSE) };
    cursor.set(vm, 0, (position + 1).into())?;
    cursor.set(vm, 1, key)?;
    cursor.set(vm, 2, value)?;
    Ok(Value::TRUE)
}

fn current(vm: &mut Vm, cursor: Value) -> Result<(usize, Value)> {
    let cursor = vm.to_ary(cursor)?;
    Ok(((cursor.at(vm, 0).as_int().unwrap_or(0) as usize).saturating_sub(1), cursor.at(vm, 1)))
}

fn copy_as(vm: &mut Vm, hash: Value, class: ClassId) -> Result {
    let (hash, copy) = (strictly(vm, hash)?, vm.allocate(class)?);
    let copy = strictly(vm, copy)?;
    copy.replace(vm, hash)?;
    copy.set_default(vm, hash.default(vm), hash.has_default_proc())?;
    Ok(copy.into())
}

fn copy_with_variables(vm: &mut Vm, hash: Value) -> Result {
    let copy = copy_as(vm, hash, vm.classes.real_class(hash))?;
    vm.copy_ivars(copy, hash);
    Ok(copy)
}

fn add_all(vm: &mut Vm, hash: Value, other: Value) -> Result<()> {
    let (hash, other) = (strictly(vm, hash)?, vm.to_hash(other)?);
    other.entries(vm).into_iter().try_for_each(|(key, value)| hash.set(vm, key, value))
}

fn update(vm: &mut Vm, hash: Value, call: &Call) -> Result {
    if call.block.is_some() {
        return vm.tail_call(Value::PRIMITIVE, sym!("hash_update"), &[hash, vm.array(call.args()).into()], call.block);
    }
    call.args().iter().try_for_each(|&other| add_all(vm, hash, other)).map(|()| hash)
}
