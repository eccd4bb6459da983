//! Reading one element of an Array or a Hash, and `dig` through both.

use rutile_vm::prelude::*;

/// Resolves an index that counts from the end if negative. It may lie past the end.
#[inline]
pub fn position(index: i64, length: usize) -> Option<usize> {
    (if index < 0 { index + length as i64 } else { index }).try_into().ok()
}

pub fn at(vm: &mut Vm, array: Array, index: Value) -> Result {
    let index = vm.to_int(index)?;
    Ok(position(index, array.len()).map_or(Value::NIL, |index| array.at(vm, index)))
}

/// The value for `key`, or else the default.
pub fn lookup(vm: &mut Vm, hash: Hash, key: Value) -> Result {
    match hash.get(vm, key)? {
        Some(value) => Ok(value),
        None if !hash.has_default_proc() && vm.is_builtin_method(hash.into(), sym!("default")) => Ok(hash.default(vm)),
        None => vm.call(hash.into(), sym!("default"), &[key]),
    }
}

/// Follows `path`. If `is_receiver`, `object` is the Array whose own `dig` is running.
pub fn dig(vm: &mut Vm, mut object: Value, path: &[Value], is_receiver: bool) -> Result {
    for (depth, &key) in path.iter().enumerate() {
        if object.is_nil() {
            break;
        }
        let builtin = (is_receiver && depth == 0) || vm.is_builtin_method(object, sym!("dig"));
        object = match (object.as_array(), object.as_hash()) {
            (Some(array), _) if builtin => at(vm, array, key)?,
            (_, Some(hash)) if builtin => lookup(vm, hash, key)?,
            _ => {
                let dug = vm.try_call(object, sym!("dig"), &path[depth..])?;
                return dug
                    .ok_or_else(|| vm.type_error(format!("{} does not have #dig method", vm.class_name_of(object))));
            }
        };
    }
    Ok(object)
}
