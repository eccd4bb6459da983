//! Actors: a supervised object behind a queue of requests. The queue outlives each attempt.
//!
//! Invariant: every call is answered once. Whoever has a request has its `Replier`, and dropping that answers too, so no
//! crash, interruption or closing can leave a caller waiting.

mod reply;

use crate::channel::Channel;
use crate::channel::call::{Endpoint, Form, Operation, Outcome};
use crate::copier::{Message, SentException};
use reply::{Answer, Replier, Reply, await_reply};
use rutile_vm::prelude::*;
use std::sync::Arc;

/// Past this many queued requests, a sender waits.
const MAX_QUEUED: usize = 1024;

pub struct Request {
    /// An Array of the method's name and its arguments.
    pub message: Message,
    /// None for a cast.
    replier: Option<Replier>,
}

#[derive(Trace)]
#[trace(skip)]
struct Handle {
    address: Address,
    /// In the handle that is made for one call.
    reply: Option<Arc<Reply>>,
    /// In the actor's own handle, while it serves a call.
    replier: Option<Replier>,
}

#[derive(Clone)]
struct Address {
    queue: Arc<Channel>,
    index: Arc<std::sync::OnceLock<usize>>,
}

impl Portable for Address {
    fn instantiate(&self, heap: &Heap, class: ClassId) -> Value {
        heap.new_data(class, Handle { address: self.clone(), reply: None, replier: None }).value()
    }
}

impl Payload for Handle {
    fn portable(&self) -> Option<Box<dyn Portable>> {
        Some(Box::new(self.address.clone()))
    }
}

pub fn define(boot: &mut Boot) {
    boot.define_class(ClassId::RUTILE, "ActorError", ClassId::STANDARD_ERROR);
    let class = boot.define_class(ClassId::RUTILE, "Actor", ClassId::OBJECT);
    boot.class(class)
        .no_allocator()
        .method("call", 1.., |vm, call| request(vm, call, true))
        .method("cast", 1.., |vm, call| request(vm, call, false))
        .method("index", 0, |vm, call| Ok((*call.data::<Handle>(vm)?.get(vm).address.index.wait()).into()))
        .method("==", 1, |vm, call| {
            Ok(queue(vm, call[0])
                .is_ok_and(|other| queue(vm, call.this).is_ok_and(|own| Arc::ptr_eq(own, other)))
                .into())
        })
        .method("hash", 0, |vm, call| Ok((Arc::as_ptr(queue(vm, call.this)?) as usize).into()))
        .alias("eql?", "==");
    boot.primitive("new_actor", 1, |vm, call| {
        let address = Address { queue: Arc::new(Channel::new(MAX_QUEUED)), index: Arc::default() };
        Ok(address.instantiate(vm, call[0].as_class().unwrap_or(ClassId::INTERNAL)))
    })
    .primitive("next_request", 1, |vm, call| Operation::new(call[0], Form::Other(&QUEUE)).start(vm, None))
    .primitive("answer_request", 2, |vm, call| {
        answer(vm, call[0], |vm| match Message::encode(vm, call[1], "the result") {
            Ok(result) => Answer::Result(result),
            Err(refusal) => Answer::Refusal(SentException::new(vm, refusal.exception().into())),
        })
    })
    .primitive("fail_request", 2, |vm, call| answer(vm, call[0], |vm| Answer::Crash(SentException::new(vm, call[1]))));
}

fn handle(vm: &Vm, actor: Value) -> Result<Data<Handle>> {
    actor.as_data().ok_or_else(|| vm.type_error("not an actor"))
}

pub fn queue(vm: &Vm, actor: Value) -> Result<&Arc<Channel>> {
    Ok(&handle(vm, actor)?.get(vm).address.queue)
}

pub fn is_actor(value: Value) -> bool {
    value.as_data::<Handle>().is_some()
}

/// Comes before the actor's first attempt starts.
pub fn set_index(vm: &Vm, actor: Value, index: usize) {
    actor.as_data::<Handle>().into_iter().for_each(|actor| _ = actor.get(vm).address.index.set(index));
}

static QUEUE: Endpoint = Endpoint { channel: queue, finish };

fn request(vm: &mut Vm, call: &Call, wants_reply: bool) -> Result {
    let (name, request) = (vm.to_sym(call[0])?, vm.array(call.args()));
    request.set(vm, 0, name.into())?;
    if let Some(keywords) = call[call.len() - 1].as_hash().filter(|last| call.has_keywords || last.is_keywords()) {
        let last = keywords.dup(vm);
        if call.has_keywords {
            last.mark_keywords(vm);
        }
        request.set(vm, call.len() - 1, last.value())?;
    }
    let message = Message::encode(vm, request.value(), "args")?;
    let (mut target, mut replier) = (call.this, None);
    if wants_reply {
        let (address, reply) = (call.data::<Handle>(vm)?.get(vm).address.clone(), Arc::new(Reply::default()));
        replier = Some(Replier::new(reply.clone()));
        let class = vm.classes.real_class(call.this);
        target = vm.new_data(class, Handle { address, reply: Some(reply), replier: None }).value();
    }
    Operation::new(target, Form::Other(&QUEUE))
        .start(vm, Some(Message::Request(Box::new(Request { message, replier }))))
}

fn finish(vm: &mut Vm, target: Value, outcome: Outcome) -> Result {
    let handle = handle(vm, target)?;
    match outcome {
        Outcome::Received(_, Message::Request(request)) => {
            handle.get_mut(vm).replier = request.replier;
            request.message.decode(vm)
        }
        Outcome::Sent(_) if handle.get(vm).reply.is_some() => await_reply(vm, target),
        Outcome::Closed(cases) if cases.sends() => Err(crate::error(vm, "Rutile::ActorError", "the actor has ended")),
        _ => Ok(Value::NIL),
    }
}

fn answer(vm: &mut Vm, actor: Value, make: impl FnOnce(&Vm) -> Answer) -> Result {
    if let Some(replier) = handle(vm, actor)?.get_mut(vm).replier.take() {
        vm.let_other_heaps_run();
        replier.answer(make(vm));
    }
    Ok(Value::NIL)
}
