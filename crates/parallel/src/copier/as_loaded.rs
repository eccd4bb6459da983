//! What a library's constants held when it had just loaded.
//!
//! A pool that starts its workers on first use holds Threads from then on, and those cannot cross. A new heap gets
//! such an object as it was before, which is what requiring the library there would have made.

use hashbrown::{HashMap, HashSet};
use rutile_vm::prelude::*;

/// A constant that leads to more than this is not recorded, so that loading stays cheap.
const MAX_OBJECTS: usize = 256;

/// For each object, its former contents: a copy of an Array or Hash, or an Array of names and values in turn.
pub type Records = HashMap<Value, Value>;

pub fn define(boot: &mut Boot) {
    boot.primitive("record_as_loaded", 1, |vm, call| {
        let records = vm.ivar(Value::PRIMITIVE, sym!("as_loaded")).as_array().unwrap_or_else(|| vm.array(&[]));
        vm.init_ivar(Value::PRIMITIVE, sym!("as_loaded"), records.into());
        for root in vm.to_ary(call[0])?.to_vec(vm) {
            let pairs = record(vm, root).unwrap_or_default();
            records.extend(vm, pairs.as_flattened())?;
        }
        Ok(Value::NIL)
    });
}

fn record(vm: &Vm, root: Value) -> Option<Vec<[Value; 2]>> {
    let (mut pairs, mut pending, mut seen) = (Vec::new(), vec![root], HashSet::new());
    while let Some(object) = pending.pop() {
        if !object.is_heap() || object == vm.main_object() || !seen.insert(object) {
            continue;
        }
        let room = MAX_OBJECTS.checked_sub(seen.len())?;
        if let Some(array) = object.as_array() {
            pending.extend((array.len() <= room).then(|| array.to_vec(vm))?);
            pairs.push([object, array.dup(vm).into()]);
        } else if let Some(hash) = object.as_hash() {
            pending.extend((hash.len() <= room).then(|| hash.entries(vm))?.into_iter().flat_map(<[Value; 2]>::from));
            let copy = hash.dup(vm);
            copy.init_default(vm, hash.default(vm), hash.has_default_proc());
            pairs.push([object, copy.into()]);
        } else if object.kind() == Kind::Object {
            let variables = vm.ivars(object);
            pending.extend(variables.iter().map(|&(_, value)| value));
            let contents: Vec<_> = variables.into_iter().flat_map(|(name, value)| [name.into(), value]).collect();
            pairs.push([object, vm.array(&contents).into()]);
        }
    }
    Some(pairs)
}

/// The latest record of each of these objects that has one.
pub fn records_of(vm: &Vm, objects: &HashSet<Value>) -> Records {
    let all = vm.ivar(Value::PRIMITIVE, sym!("as_loaded")).as_array().map(|all| all.to_vec(vm)).unwrap_or_default();
    all.chunks_exact(2).filter(|pair| objects.contains(&pair[0])).map(|pair| (pair[0], pair[1])).collect()
}
