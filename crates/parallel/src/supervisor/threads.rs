//! Supervised threads of the supervisor's own heap. A keeper thread, in `supervisor.rb`, runs each one's attempts, and
//! hears the tree's orders on a channel.

use super::tree::{Outcome, Runner, Tree};
use crate::channel::{call::drain, channel};
use crate::copier::SentException;
use crate::isolated::heap::Failure;
use rutile_vm::prelude::*;
use std::sync::Arc;

/// The child ends when this is dropped, at the latest with its heap.
#[derive(Trace)]
#[trace(skip)]
struct Keeping(Option<(Arc<Tree>, usize)>);

impl Payload for Keeping {}

impl Drop for Keeping {
    fn drop(&mut self) {
        self.0.iter().for_each(|(tree, index)| tree.end_child(*index));
    }
}

pub fn define(boot: &mut Boot) {
    boot.primitive("add_supervised_thread", 2, add)
        .primitive("conclude_thread_attempt", 4, conclude)
        .primitive("begin_thread_attempt", 1, |vm, call| {
            let (_, index) = child(vm, call[0])?;
            vm.current_thread().get_mut(vm).supervised_as = Some(index as u32);
            Ok(Value::NIL)
        })
        .primitive("restart_supervised_thread", 2, |vm, call| {
            let (tree, index) = child(vm, call[0])?;
            drain(channel(vm, call[1])?);
            Ok(tree.begin_restart(index).into())
        })
        .primitive("end_supervised_thread", 1, |vm, call| {
            call[0].as_data::<Keeping>().into_iter().for_each(|keeping| *keeping.get_mut(vm) = Keeping(None));
            Ok(Value::NIL)
        });
}

fn child(vm: &Vm, keeping: Value) -> Result<(Arc<Tree>, usize)> {
    let child = keeping.as_data::<Keeping>().and_then(|keeping| keeping.get(vm).0.clone());
    child.ok_or_else(|| vm.type_error("not a supervised thread"))
}

/// Takes the supervisor and the channel for orders. Gives the index, and what the other primitives take.
fn add(vm: &mut Vm, call: &Call) -> Result {
    let orders = channel(vm, call[1])?.clone();
    let (tree, index) = super::add(vm, call[0], |_, tree, state| Ok(tree.enrol(state, Runner::Thread(orders), None)))?;
    Ok(vm.array(&[index.into(), vm.new_data(ClassId::INTERNAL, Keeping(Some((tree, index)))).value()]).value())
}

/// Takes the child, whether it was interrupted, and its exception and that one's message and report, or nils. Gives the
/// seconds until its next attempt, or nil.
fn conclude(vm: &mut Vm, call: &Call) -> Result {
    let (tree, index) = child(vm, call[0])?;
    let outcome = match call[2].present() {
        Some(exception) => {
            let failure = Failure::new(vm, vm.class_name_of(exception), SentException::new(vm, exception), call[3]);
            tree.report_crash(index, failure)
        }
        None if call[1].is_truthy() => Outcome::Interrupted,
        None => Outcome::Finished,
    };
    let pause = tree.conclude(&mut tree.state.lock(), index, outcome);
    Ok(pause.map(|pause| vm.float(pause.as_secs_f64())).into())
}
