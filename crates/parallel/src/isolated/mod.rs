//! Thread::Isolated: a heap of its own, which runs in parallel.
//!
//! Invariants:
//! - The parent and the thread share only an `Isolate`. `kill`, `raise` and `wakeup` are posted to its mailbox.
//! - The thread stores its ending and returns its permit before it opens the latch, so a joiner finds both done.
//! - The ending is taken once, under the `state` lock, so a failure is either raised by `join` or printed, never both.
//!
//! Lock order: `state`, then the process's list of unjoined failures. The latch is never locked with `state`.

pub mod family;
pub mod heap;

use crate::copier::{Launch, Message, SentException};
use family::{Family, Latch, Member, Permit, await_latch};
use heap::{Ending, Role};
use parking_lot::Mutex;
use rutile_core::{Signature, plain_method};
use rutile_vm::Moment;
use rutile_vm::prelude::*;
use rutile_vm::process::process;
use rutile_vm::sched::{Interrupt, Mailbox, Thread};
use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

struct Isolate {
    mailbox: Arc<Mailbox>,
    latch: Arc<Latch>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Until it is joined or reported.
    ending: Option<Ending>,
    has_failed: bool,
    /// For deadlock reports, until it is joined or reported.
    failure_line: Option<Arc<String>>,
    /// The handle is gone, so nobody will join.
    is_abandoned: bool,
}

impl State {
    fn take_ending_if(&mut self, is_wanted: impl FnOnce(&mut Ending) -> bool) -> Option<Ending> {
        self.failure_line = None;
        self.ending.take_if(is_wanted)
    }
}

impl Member for Isolate {
    fn latch(&self) -> &Arc<Latch> {
        &self.latch
    }

    fn interrupt(&self) {
        self.mailbox.stop();
    }

    fn has_unseen_failure(&self) -> bool {
        matches!(self.state.lock().ending, Some(Ending::Failure(_)))
    }

    fn report_unseen_failure(&self) {
        let failure = self.state.lock().take_ending_if(|ending| matches!(ending, Ending::Failure(_)));
        if let Some(Ending::Failure(failure)) = failure {
            let report =
                [b"rutile: runtime error in unjoined thread: ", failure.report.trim_ascii_end(), b"\n"].concat();
            _ = std::io::stderr().write_all(&report);
        }
    }
}

impl Isolate {
    fn end(&self, ending: Ending) {
        let mut state = self.state.lock();
        state.has_failed = matches!(ending, Ending::Failure(_) | Ending::Broken(_));
        if let Ending::Failure(failure) = &ending {
            let line = String::from_utf8_lossy(&failure.report).lines().next().unwrap_or_default().to_owned();
            process().list_unjoined_failure(state.failure_line.insert(Arc::new(line)));
        }
        state.ending = Some(ending);
        let is_abandoned = state.is_abandoned;
        drop(state);
        if is_abandoned {
            self.report_unseen_failure();
        }
        self.latch.remove();
    }
}

/// Kept in the Thread object's `result`.
#[derive(Trace)]
struct Handle {
    /// Until the ending has been taken. The next thread can then use its memory while that is in the cache.
    #[trace(skip)]
    isolate: Option<Arc<Isolate>>,
    /// From then on: the value, or the exception if `has_failed`.
    outcome: Held,
    has_failed: bool,
    /// What `status` then gives. A value that could not be received is no failure of the thread's.
    has_crashed: bool,
}

impl Payload for Handle {}

impl Drop for Handle {
    fn drop(&mut self) {
        if let Some(isolate) = &self.isolate {
            isolate.state.lock().is_abandoned = true;
            isolate.report_unseen_failure();
        }
    }
}

pub fn define(boot: &mut Boot) {
    boot.class(ClassId::ISOLATED_THREAD)
        .singleton_method("limit", 0, |_, _| Ok(Permit::limit().into()))
        .singleton_method("limit=", 1, set_limit);
    boot.primitive("start_isolated", 1.., start_isolated)
        .primitive("launch_isolated", 3, |vm, call| {
            launch(vm, call[0].as_class().unwrap_or(ClassId::THREAD), call[1], call[2])
        })
        .primitive("await_isolated", 2, await_isolated)
        .primitive("isolated_result", 1, result)
        .primitive("isolated_status", 1, status)
        .primitive("interrupt_isolated", 2, interrupt)
        .primitive("wake_isolated", 1, wake)
        .primitive("name_isolated", 2, name)
        .primitive("pack_exception", 1, |vm, call| {
            Ok(vm.new_data(ClassId::INTERNAL, SentException::new(vm, call[0])).into())
        })
        .primitive("unpack_exception", 1, |vm, call| Ok(unpack_exception(vm, call[0])))
        .primitive("raise_incoming", 1, raise_incoming)
        .primitive("family_running?", 0, |vm, _| Ok(Family::running_member(vm).is_some().into()))
        .primitive("await_family_member", 0, await_family_member)
        .primitive("close_actors", 0, |vm, _| {
            Ok((Family::members(vm).iter().filter(|member| member.close_actors()).count() > 0).into())
        })
        .primitive("report_unjoined_failures", 0, report_unjoined_failures);
}

fn set_limit(vm: &mut Vm, call: &Call) -> Result {
    let limit = usize::try_from(vm.to_int(call[0])?).ok().filter(|&limit| limit > 0);
    process().isolated_limit.store(limit.ok_or_else(|| vm.argument_error("the limit must be positive"))?, SeqCst);
    Ok(call[0])
}

/// `None` for a thread that was left behind in another heap. It counts as one that has ended, with no result.
fn handle(vm: &Vm, thread: Value) -> Result<Option<Data<Handle>>> {
    match thread.as_data::<Thread>().and_then(|thread| thread.get(vm).result.get(vm).as_data()) {
        None if !vm.is_left_behind(thread) => Err(vm.thread_error("uninitialized thread")),
        handle => Ok(handle),
    }
}

/// `None` for a thread that is known to have ended.
fn isolate(vm: &Vm, thread: Value) -> Result<Option<&Isolate>> {
    Ok(handle(vm, thread)?.and_then(|handle| handle.get(vm).isolate.as_deref()))
}

fn post(vm: &Vm, thread: Value, task: impl FnOnce(&mut Vm) + Send + 'static) -> Result {
    if let Some(isolate) = isolate(vm, thread)? {
        isolate.mailbox.post(task);
    }
    Ok(Value::NIL)
}

pub fn no_os_thread(vm: &Vm, error: &std::io::Error) -> Unwind {
    vm.thread_error(format!("can't create Thread: {error}"))
}

/// `Thread.new` with a callable. A method that takes just these arguments needs none of the checks in Ruby.
fn start_isolated(vm: &mut Vm, call: &Call) -> Result {
    let arguments = &call.args()[1..];
    let arity = plain_method(vm, call[0]).map(|method| Signature::of_method(vm, method).arity(true));
    if call.has_keywords || arity.map(usize::try_from) != Some(Ok(arguments.len())) {
        return vm.tail_send(sym!("check_and_start_isolated"), &call.forward(Value::PRIMITIVE, 0), false);
    }
    launch(vm, ClassId::ISOLATED_THREAD, call[0], vm.array(arguments).value())
}

fn launch(vm: &mut Vm, class: ClassId, callable: Value, arguments: Value) -> Result {
    let (launch, permit) = (Launch::prepare(vm, callable, arguments)?, Permit::take(vm)?);
    start(vm, class, Arc::new(launch), Some(permit), || {})
}

/// Gives a handle of the class. `after` runs once the thread has ended.
pub fn start(
    vm: &mut Vm,
    class: ClassId,
    launch: Arc<Launch>,
    permit: Option<Permit>,
    after: impl FnOnce() + Send + 'static,
) -> Result {
    let isolate = Arc::new(Isolate { mailbox: Mailbox::new(), latch: Arc::default(), state: Mutex::default() });
    isolate.latch.add();
    let running = isolate.clone();
    let end = move |ending| {
        drop(permit);
        running.end(ending);
        after();
    };
    heap::start(isolate.mailbox.clone(), launch, Role::Thread, end).map_err(|error| no_os_thread(vm, &error))?;
    Family::adopt(vm, isolate.clone());
    let thread = vm.new_thread(class);
    let handle = vm.new_data(
        ClassId::INTERNAL,
        Handle { isolate: Some(isolate), outcome: Held::NIL, has_failed: false, has_crashed: false },
    );
    thread.get_mut(vm).result = Held::new(handle);
    Ok(thread.value())
}

fn await_isolated(vm: &mut Vm, call: &Call) -> Result {
    let seconds = call[1].present().map(|seconds| vm.to_float(seconds)).transpose()?;
    let Some(isolate) = isolate(vm, call[0])? else { return Ok(Value::TRUE) };
    await_latch(vm, isolate.latch.clone(), call[0], seconds.and_then(Moment::after_seconds))
}

/// For a thread that has ended: gives its result or raises its exception, the same each time.
fn result(vm: &mut Vm, call: &Call) -> Result {
    let Some(handle) = handle(vm, call[0])? else { return Ok(Value::NIL) };
    let Some(isolate) = &handle.get(vm).isolate else {
        let outcome = handle.get(vm).outcome.get(vm);
        return if handle.get(vm).has_failed { Err(vm.raise(outcome)) } else { Ok(outcome) };
    };
    let mut state = isolate.state.lock();
    let (ending, has_crashed) = (state.take_ending_if(|_| true), state.has_failed);
    drop(state);
    let outcome = receive_ending(vm, ending);
    let handle = handle.get_mut(vm);
    if let Some(taken) = outcome.map_or_else(Unwind::exception, Some) {
        (handle.isolate, handle.outcome) = (None, Held::new(taken));
        (handle.has_failed, handle.has_crashed) = (outcome.is_err(), has_crashed);
    }
    outcome
}

fn receive_ending(vm: &mut Vm, ending: Option<Ending>) -> Result {
    let as_thread_error = |vm: &Vm, unwind: Unwind| {
        let message = vm.ivar(unwind.exception().into(), sym!("message"));
        vm.with_detail(vm.thread_error(""), sym!("message"), message)
    };
    match ending {
        Some(Ending::Value(message)) => message.decode(vm).map_err(|unwind| as_thread_error(vm, unwind)),
        Some(Ending::Failure(failure)) => {
            let exception = failure.decode(vm);
            Err(vm.raise(exception))
        }
        Some(Ending::Broken(reason)) => Err(vm.thread_error(reason)),
        Some(Ending::Nothing | Ending::Interrupted) | None => Ok(Value::NIL),
    }
}

fn status(vm: &mut Vm, call: &Call) -> Result {
    let Some(isolate) = isolate(vm, call[0])? else {
        let has_crashed = handle(vm, call[0])?.is_some_and(|handle| handle.get(vm).has_crashed);
        return Ok(if has_crashed { Value::NIL } else { Value::FALSE });
    };
    if isolate.latch.is_open() {
        return Ok(if isolate.state.lock().has_failed { Value::NIL } else { Value::FALSE });
    }
    Ok(vm.ascii_string(if isolate.mailbox.is_main_parked() { "sleep" } else { "run" }).into())
}

/// Raises an exception in the heap's main thread or, given nil, kills that.
fn interrupt(vm: &mut Vm, call: &Call) -> Result {
    let exception = call[1].present().map(|exception| SentException::new(vm, exception));
    post(vm, call[0], move |vm| match exception {
        Some(exception) => {
            let incoming = Held::new(vm.new_data(ClassId::INTERNAL, exception));
            vm.interrupt(vm.main_thread(), Interrupt::Call(sym!("raise_incoming"), incoming));
        }
        None => kill_main_thread(vm),
    })
}

pub fn kill_main_thread(vm: &mut Vm) {
    if !vm.main_thread().get(vm).is_killed {
        vm.interrupt(vm.main_thread(), Interrupt::Kill);
    }
}

fn unpack_exception(vm: &mut Vm, packed: Value) -> Value {
    let sent = packed.as_data::<SentException>().map(|sent| sent.get(vm).clone()).unwrap_or_default();
    sent.decode(vm, "an exception could not cross from another heap")
}

fn raise_incoming(vm: &mut Vm, call: &Call) -> Result {
    let exception = unpack_exception(vm, call[0]);
    vm.interrupt(vm.current_thread(), Interrupt::Raise(Held::new(exception)));
    Ok(Value::NIL)
}

/// Gives the heap's main thread its handle's name, for dumps and reports.
fn name(vm: &mut Vm, call: &Call) -> Result {
    let name = Message::encode(vm, call[1], "the name")?;
    post(vm, call[0], move |vm| {
        let name = Held::new(name.decode(vm).ok());
        vm.main_thread().get_mut(vm).name = name;
    })
}

fn wake(vm: &mut Vm, call: &Call) -> Result {
    post(vm, call[0], |vm| _ = vm.wake_sleeper(vm.main_thread().get(vm).fiber()))
}

/// Waits for one member that is running, and gives false if there is none.
fn await_family_member(vm: &mut Vm, _: &Call) -> Result {
    let subject = vm.class_value(ClassId::ISOLATED_THREAD);
    Family::running_member(vm).map_or(Ok(Value::FALSE), |member| await_latch(vm, member.latch().clone(), subject, None))
}

fn report_unjoined_failures(vm: &mut Vm, _: &Call) -> Result {
    Family::members(vm).iter().for_each(|member| member.report_unseen_failure());
    Ok(Value::NIL)
}
