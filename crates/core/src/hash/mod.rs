//! Hash. The table itself belongs to the VM.

mod code;
mod inspect;
mod table;

use crate::support::elements::{dig, lookup};
use rutile_vm::prelude::*;

pub fn define(boot: &mut Boot) {
    boot.class(ClassId::HASH)
        .method("[]", Frameless(1), |vm, call| {
            let hash = call.hash(vm)?;
            match hash.get(vm, call[0])? {
                Some(value) => Ok(value),
                None if !hash.has_default_proc() && vm.is_builtin_method(call.this, sym!("default")) => {
                    Ok(hash.default(vm))
                }
                None => vm.tail_call(call.this, sym!("default"), call.args(), None),
            }
        })
        .method("[]=", Frameless(2), |vm, call| call.hash(vm)?.set(vm, call[0], call[1]).map(|()| call[1]))
        .alias("store", "[]=")
        .method("fetch", Frameless(1..=2), fetch)
        .method("include?", Frameless(1), |vm, call| Ok(call.hash(vm)?.get(vm, call[0])?.is_some().into()))
        .alias("member?", "include?")
        .alias("key?", "include?")
        .alias("has_key?", "include?")
        .method("has_value?", 1, |vm, call| Ok(find_value(vm, call)?.is_some().into()))
        .alias("value?", "has_value?")
        .method("key", 1, |vm, call| Ok(find_value(vm, call)?.map(|(key, _)| key).into()))
        .method("rassoc", 1, |vm, call| Ok(find_value(vm, call)?.map(|(key, value)| vm.array(&[key, value])).into()))
        .method("size", Frameless(0), |vm, call| Ok(call.hash(vm)?.len().into()))
        .alias("length", "size")
        .method("empty?", Frameless(0), |vm, call| Ok(call.hash(vm)?.is_empty().into()))
        .method("keys", Frameless(0), |vm, call| collect(vm, call.this, |_, (key, _)| key))
        .method("values", Frameless(0), |vm, call| collect(vm, call.this, |_, (_, value)| value))
        .method("to_a", Frameless(0), |vm, call| {
            collect(vm, call.this, |vm, (key, value)| vm.array(&[key, value]).into())
        })
        .method("inspect", 0, inspect::inspect)
        .alias("to_s", "inspect")
        .method("to_hash", 0, |_, call| Ok(call.this))
        .method("deconstruct_keys", 1, |_, call| Ok(call.this))
        .method("values_at", Frameless(0..), |vm, call| {
            let hash = call.hash(vm)?;
            let values =
                call.args().iter().map(|&key| lookup(vm, hash, key)).collect::<Result<smallvec::SmallVec<[_; 8]>>>()?;
            Ok(vm.array(&values).into())
        })
        .method("dig", Frameless(1..), |vm, call| {
            let hash = call.hash(vm)?;
            let value = lookup(vm, hash, call[0])?;
            dig(vm, value, &call.args()[1..], false)
        })
        .method("delete", Frameless(1), |vm, call| match (mutable(vm, call)?.remove(vm, call[0])?, call.block) {
            (None, Some(block)) => vm.yield_to(block, call.args()),
            (removed, _) => Ok(removed.into()),
        })
        .method("shift", 0, |vm, call| {
            Ok(mutable(vm, call)?.shift(vm)?.map(|(key, value)| vm.array(&[key, value])).into())
        })
        .method("clear", 0, |vm, call| mutable(vm, call)?.clear(vm).map(|()| call.this))
        .method("replace", 1, replace)
        .private_method("initialize_copy", 1, replace)
        .method("rehash", 0, |vm, call| {
            refuse_during_iteration(vm, call, "rehash during iteration")?;
            mutable(vm, call)?.rehash(vm).map(|()| call.this)
        })
        .method("compare_by_identity", 0, |vm, call| {
            if !call.hash(vm)?.is_identity() {
                refuse_during_iteration(vm, call, "compare_by_identity during iteration")?;
                mutable(vm, call)?.compare_by_identity(vm)?;
            }
            Ok(call.this)
        })
        .method("compare_by_identity?", 0, |vm, call| Ok(call.hash(vm)?.is_identity().into()))
        .method("default", 0..=1, default)
        .method("default=", 1, |vm, call| mutable(vm, call)?.set_default(vm, call[0], false).map(|()| call[0]))
        .method("default_proc", 0, |vm, call| {
            let hash = call.hash(vm)?;
            Ok(hash.has_default_proc().then(|| hash.default(vm)).into())
        })
        .method("==", 1, |vm, call| equal(vm, call, sym!("=="), Vm::equal))
        .method("eql?", 1, |vm, call| equal(vm, call, sym!("eql?"), Vm::eql))
        .method("freeze", Frameless(0), |vm, call| {
            vm.freeze(call.this);
            Ok(call.this)
        })
        .singleton_method("try_convert", 1, |vm, call| Ok(vm.try_hash(call[0])?.into()))
        .singleton_method("ruby2_keywords_hash?", 1, |vm, call| Ok(strictly(vm, call[0])?.is_keywords().into()))
        .singleton_method("ruby2_keywords_hash", 1, |vm, call| {
            strictly(vm, call[0])?;
            let copy = vm.call(call[0], sym!("dup"), &[])?;
            strictly(vm, copy)?.mark_keywords(vm);
            Ok(copy)
        });
    code::define(boot);
    table::define(boot);
}

fn strictly(vm: &Vm, value: Value) -> Result<Hash> {
    value.as_hash().ok_or_else(|| vm.type_error(format!("wrong argument type {} (expected Hash)", vm.describe(value))))
}

fn mutable(vm: &mut Vm, call: &Call) -> Result<Hash> {
    vm.check_frozen(call.this)?;
    call.hash(vm)
}

fn refuse_during_iteration(vm: &mut Vm, call: &Call, message: &str) -> Result<()> {
    if call.hash(vm)?.is_iterating() { Err(vm.runtime_error(message)) } else { Ok(()) }
}

fn collect(vm: &mut Vm, hash: Value, pick: impl Fn(&Vm, (Value, Value)) -> Value) -> Result {
    Ok(strictly(vm, hash)?.to_array(vm, |entry| pick(vm, entry)).into())
}

fn fetch(vm: &mut Vm, call: &Call) -> Result {
    if call.block.is_some() && call.len() == 2 {
        vm.warn("block supersedes default value argument")?;
    }
    match call.hash(vm)?.get(vm, call[0])?.or(call.get(1).filter(|_| call.block.is_none())) {
        Some(value) => Ok(value),
        None if let Some(block) = call.block => vm.tail_yield_visibly(block, &[call[0]]),
        None => vm.tail_call(Value::PRIMITIVE, sym!("hash_missing_key"), &[call.this, call[0]], None),
    }
}

fn find_value(vm: &mut Vm, call: &Call) -> Result<Option<(Value, Value)>> {
    let (hash, mut from) = (call.hash(vm)?, 0);
    while let Some((position, key, value)) = hash.entry_from(vm, from) {
        if vm.equal(value, call[0])? {
            return Ok(Some((key, value)));
        }
        from = position + 1;
    }
    Ok(None)
}

fn default(vm: &mut Vm, call: &Call) -> Result {
    let hash = call.hash(vm)?;
    let default = hash.default(vm);
    match (hash.has_default_proc(), call.get(0)) {
        (true, Some(key)) => vm.tail_call(default, sym!("call"), &[call.this, key], None),
        (true, None) => Ok(Value::NIL),
        (false, _) => Ok(default),
    }
}

fn replace(vm: &mut Vm, call: &Call) -> Result {
    let (hash, other) = (mutable(vm, call)?, vm.to_hash(call[0])?);
    if call.this != other.value() {
        refuse_during_iteration(vm, call, "can't replace hash during iteration")?;
        hash.replace(vm, other)?;
        hash.set_default(vm, other.default(vm), other.has_default_proc())?;
    }
    Ok(call.this)
}

/// Whether `other` has every key of `hash`, with a value that is the `same`.
fn is_contained(vm: &mut Vm, hash: Hash, other: Hash, same: fn(&mut Vm, Value, Value) -> Result<bool>) -> Result<bool> {
    let mut from = 0;
    while let Some((position, key, value)) = hash.entry_from(vm, from) {
        from = position + 1;
        if !other.get(vm, key)?.map_or(Ok(false), |found| same(vm, value, found))? {
            return Ok(false);
        }
    }
    Ok(true)
}

fn equal(vm: &mut Vm, call: &Call, name: Sym, same: fn(&mut Vm, Value, Value) -> Result<bool>) -> Result {
    let hash = call.hash(vm)?;
    let Some(other) = call[0].as_hash() else {
        return Ok((vm.responds_to(call[0], sym!("to_hash"))? && same(vm, call[0], call.this)?).into());
    };
    if call.this == call[0] || hash.len() != other.len() || hash.is_empty() {
        return Ok((hash.len() == other.len()).into());
    }
    if hash.is_identity() != other.is_identity() {
        return Ok(Value::FALSE);
    }
    vm.check_native_stack()?;
    vm.guard_recursion(name, call.this, call[0], |vm, recursive| {
        Ok((recursive || is_contained(vm, hash, other, same)?).into())
    })
}
