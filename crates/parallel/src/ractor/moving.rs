//! What becomes of the sender's objects after `send(value, move: true)`, which has copied them.

use super::classes;
use super::shareable::{Nature, nature};
use crate::sharing::parts::{list_parts, walk};
use hashbrown::{HashMap, HashSet};
use rutile_core::{Passage, SentStream};
use rutile_vm::prelude::*;
use std::convert::Infallible;

/// Makes a MovedObject of each object that `root` leads to and that is not shareable.
pub fn give_up(vm: &mut Vm, root: Value) {
    let (mut holders, mut unshareable) = (HashMap::<Value, Vec<Value>>::new(), Vec::new());
    let Ok(()) = walk::<Infallible>(vec![root], |object, pending| {
        let stays = object == vm.main_object() || Passage::of(vm, object) == Some(Passage::Standard);
        let is_own_constant = object.is_frozen() && vm.constant_naming(object).is_some();
        if nature(vm, object) == Nature::Freezable && !object.is_proc() && !stays && !is_own_constant {
            let start = pending.len();
            list_parts(vm, object, pending);
            if object.is_frozen() {
                pending[start..].iter().for_each(|&part| holders.entry(part).or_default().push(object));
            } else {
                unshareable.push(object);
            }
        }
        Ok(())
    });
    let mut moved = HashSet::new();
    while let Some(object) = unshareable.pop() {
        if moved.insert(object) {
            unshareable.extend(holders.remove(&object).unwrap_or_default());
            SentStream::close_original(vm, object);
        }
    }
    vm.mark_moved(&Vec::from_iter(moved), classes().moved);
}
