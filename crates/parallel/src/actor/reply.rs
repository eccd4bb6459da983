//! The answer to one call of an actor, and the wait for it.
//!
//! Locks: a reply's own, under which only a waiter is registered. The caller is woken after it is released.

use super::Handle;
use crate::copier::{Message, SentException};
use parking_lot::Mutex;
use rutile_vm::prelude::*;
use rutile_vm::sched::{RemoteWaker, Wait, WaitKind};
use std::sync::Arc;

pub enum Answer {
    Result(Message),
    /// The result could not cross.
    Refusal(SentException),
    Crash(SentException),
    /// The request was dropped.
    None,
}

#[derive(Default)]
pub struct Reply(Mutex<(Option<Answer>, Option<RemoteWaker>)>);

/// The duty to answer.
pub struct Replier(Option<Arc<Reply>>);

impl Replier {
    pub fn new(reply: Arc<Reply>) -> Self {
        Self(Some(reply))
    }

    pub fn answer(mut self, answer: Answer) {
        self.deliver(answer);
    }

    fn deliver(&mut self, answer: Answer) {
        let Some(reply) = self.0.take() else { return };
        let (_, waker) = std::mem::replace(&mut *reply.0.lock(), (Some(answer), None));
        waker.iter().for_each(RemoteWaker::wake);
    }
}

impl Drop for Replier {
    fn drop(&mut self) {
        self.deliver(Answer::None);
    }
}

/// An answer that has come wins over an interrupt, as a channel's message does.
static ANSWER: WaitKind = WaitKind {
    withdraw: |vm, wait| asking(wait.object(vm)).get(vm).reply.as_ref().is_some_and(|reply| reply.0.lock().0.is_some()),
    ..WaitKind::new(|vm, wait, _| await_reply(vm, wait.object(vm)))
};

fn asking(target: Value) -> Data<Handle> {
    target.as_data().expect("a call waits on its own handle")
}

/// Takes the handle that was made for the call. A tail action.
pub fn await_reply(vm: &mut Vm, target: Value) -> Result {
    let reply = asking(target).get_mut(vm).reply.take().expect("a call is answered once");
    let mut state = reply.0.lock();
    let Some(answer) = state.0.take() else {
        state.1 = Some(vm.remote_waker(&ANSWER));
        drop(state);
        asking(target).get_mut(vm).reply = Some(reply);
        return vm.park(Wait::new(&ANSWER, target));
    };
    drop(state);
    vm.current_thread().get_mut(vm).has_grace = true;
    match answer {
        Answer::Result(message) => message.decode(vm),
        Answer::Refusal(error) => {
            let error = error.decode(vm, "the result cannot cross to another heap");
            Err(vm.raise(error))
        }
        Answer::Crash(cause) => {
            let cause = cause.decode(vm, "an exception could not cross from another heap");
            vm.tail_call(Value::PRIMITIVE, sym!("raise_actor_crash"), &[cause], None)
        }
        Answer::None => Err(crate::error(vm, "Rutile::ActorError", "the actor was stopped before it answered")),
    }
}
