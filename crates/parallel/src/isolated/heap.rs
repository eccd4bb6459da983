//! The life of one isolated heap.
//!
//! Invariants: an `Ending` holds no pointer into the heap, and `run` returns only once the heap is dropped and every
//! heap that it started has ended. A panic is caught, and ends that heap alone.

use super::family::Family;
use crate::copier::{Launch, Message, SentException, Start};
use crate::ractor::encode_result;
use rutile_vm::prelude::*;
use rutile_vm::process::process;
use rutile_vm::sched::Mailbox;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::task::Poll;

pub enum Ending {
    Value(Message),
    Failure(Box<Failure>),
    /// By `kill` or `exit`.
    Nothing,
    /// From outside, with no Ruby run.
    Interrupted,
    /// A result that cannot cross, or a fault in Rutile itself.
    Broken(String),
}

pub struct Failure {
    pub exception: SentException,
    pub message: String,
    /// As an uncaught exception is printed.
    pub report: Vec<u8>,
}

impl Failure {
    /// `texts` is what `Primitive.describe_failure` gave, or nil if that failed too.
    pub fn new(vm: &Vm, class: String, sent: SentException, texts: Value) -> Self {
        let text = |index: usize| texts.as_array()?.at(vm, index).as_string();
        let report = text(1).map_or_else(|| class.clone().into_bytes(), |report| report.bytes(vm).to_vec());
        Self { exception: sent, message: text(0).map_or(class, |message| message.text(vm).into_owned()), report }
    }

    /// For an `Ending::Broken`.
    pub fn of_rutile(reason: String) -> Self {
        Self { exception: SentException::default(), report: reason.clone().into_bytes(), message: reason }
    }

    pub fn decode(&self, vm: &mut Vm) -> Value {
        self.exception.decode(vm, &self.message)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Thread,
    /// With its index. Its result is dropped, and a crash stops the heaps that it started instead of waiting for them.
    SupervisedChild(u32),
    /// Even SystemExit is a failure.
    Ractor,
}

/// Runs a heap once. `end` gets its ending before its mailbox is retired, so that the process never seems deadlocked
/// in between.
pub fn start(
    mailbox: Arc<Mailbox>,
    launch: Arc<Launch>,
    role: Role,
    end: impl FnOnce(Ending) + Send + 'static,
) -> std::io::Result<()> {
    let own = mailbox.clone();
    let life = move || async move {
        own.await_start(None).await;
        let ending = run(&launch, own.clone(), role).await;
        drop(launch);
        end(ending);
        own.retire();
    };
    process().spawn_heap(life).inspect_err(|_| mailbox.retire())
}

pub async fn run(launch: &Launch, mailbox: Arc<Mailbox>, role: Role) -> Ending {
    let mut heap = None;
    let outcome = catch_panic(async {
        let (vm, start) = launch.start(mailbox.clone());
        live(heap.insert(vm).as_mut(), start, role).await
    })
    .await;
    let released = catch_unwind(AssertUnwindSafe(|| {
        let members = heap.as_ref().map(|vm| Family::members(vm).to_vec()).unwrap_or_default();
        members.iter().for_each(|member| member.interrupt());
        heap.iter_mut().for_each(|vm| vm.observe_end());
        heap.into_iter().for_each(Vm::dispose);
        Family::stop_all(&members, &mailbox);
    }));
    released.and(outcome).unwrap_or_else(|panic| {
        let reason = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Ending::Broken(format!("internal error in an isolated thread: {}", reason.unwrap_or("a panic")))
    })
}

async fn catch_panic<T>(future: impl Future<Output = T>) -> std::thread::Result<T> {
    let mut future = std::pin::pin!(future);
    std::future::poll_fn(|context| match catch_unwind(AssertUnwindSafe(|| future.as_mut().poll(context))) {
        Ok(progress) => progress.map(Ok),
        Err(panic) => Poll::Ready(Err(panic)),
    })
    .await
}

async fn live(vm: &mut Vm, start: Start, role: Role) -> Ending {
    let supervised_as = if let Role::SupervisedChild(index) = role { Some(index) } else { None };
    vm.main_thread().get_mut(vm).supervised_as = supervised_as;
    let result = vm.run_as_task(move |vm| start.run(vm)).await;
    let ending = match result.map_err(Unwind::exception) {
        _ if vm.is_stopped() => return Ending::Interrupted,
        Ok(value) if supervised_as.is_none() => {
            let result =
                if role == Role::Ractor { encode_result(vm, value) } else { Message::encode(vm, value, "the result") };
            result.map_or_else(|refusal| Ending::Broken(message_of(vm, refusal)), Ending::Value)
        }
        Err(Some(exception)) if role == Role::Ractor || !vm.classes.is_a(exception, ClassId::SYSTEM_EXIT) => {
            Ending::Failure(Box::new(describe(vm, exception).await))
        }
        _ => Ending::Nothing,
    };
    if supervised_as.is_some() && matches!(ending, Ending::Failure(_)) {
        Family::members(vm).iter().for_each(|member| member.interrupt());
    }
    // A late `kill` or `raise` can interrupt the heap's shutdown, which is then run again from where it stopped.
    while has_loose_ends(vm)
        && vm.run_as_task(|vm| vm.tail_call(Value::PRIMITIVE, sym!("end_isolated_heap"), &[], None)).await
            != Ok(Value::TRUE)
    {}
    if vm.is_stopped() && !matches!(ending, Ending::Failure(_)) { Ending::Interrupted } else { ending }
}

/// Whether the heap may have anything to shut down. If not, no more Ruby need run in it.
fn has_loose_ends(vm: &Vm) -> bool {
    let has_scheduler = !vm.main_thread().get(vm).fiber_scheduler.is_nil();
    let has_others = vm.thread_count() > 1 || !Family::members(vm).is_empty();
    !vm.is_stopped() && (has_others || has_scheduler || vm.has_finalizers() || vm.has_touched(ClassId::PRIMITIVE))
}

fn message_of(vm: &Vm, error: Unwind) -> String {
    vm.ivar(error.exception().into(), sym!("message"))
        .as_string()
        .map(|message| message.text(vm).into_owned())
        .unwrap_or_default()
}

async fn describe(vm: &mut Vm, exception: Value) -> Failure {
    let sent = SentException::new(vm, exception);
    let class = vm.class_name_of(exception);
    let texts =
        vm.run_as_task(move |vm| vm.tail_call(Value::PRIMITIVE, sym!("describe_failure"), &[exception], None)).await;
    Failure::new(vm, class, sent, texts.ok().into())
}
