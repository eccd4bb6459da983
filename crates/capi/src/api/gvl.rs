//! Calls without the GVL. They run in the pool, while their caller waits and serves their calls back into Ruby.
//!
//! Invariants:
//! - The caller never leaves before the function has returned, since that may point into its stack and its heap. An
//!   interrupt calls the unblock function, and is delivered afterwards.
//! - A signal is sent only under the `stage` lock while `thread` is set, so it never reaches another job.

use super::errors::{errno, set_errno};
use super::prelude::*;
use parking_lot::{Condvar, Mutex};
use rutile_vm::Moment;
use rutile_vm::process::process;
use rutile_vm::sched::{RemoteWaker, Retraction, Wait, WaitKind};
use std::cell::Cell;
use std::sync::Arc;
use std::time::Duration;

/// `RUBY_UBF_IO`: interrupt the function's system call.
const BY_SIGNAL: usize = usize::MAX;
const FAILS_IF_INTERRUPTED: Int = 1;
/// A signal that comes just before the system call is lost.
const RESEND_AFTER: Duration = Duration::from_millis(10);
/// How long an explored run waits for a call, which it must treat as one step.
const EXPLORED_PATIENCE: Duration = Duration::from_secs(2);

thread_local! {
    static RUNNING: Cell<*const Errand> = const { Cell::new(std::ptr::null()) };
}

/// A function and its argument.
#[derive(Clone, Copy)]
struct Task(usize, usize);

impl Task {
    fn new(function: Function, data: Pointer) -> Self {
        Self(function as usize, data as usize)
    }

    fn run(self) -> usize {
        call_c(self.0 as Function, (self.1,))
    }
}

#[derive(Default)]
struct Stage {
    thread: Option<libc::pthread_t>,
    waker: Option<RemoteWaker>,
    /// A call back into Ruby, and then its result.
    request: Option<Task>,
    answer: Option<usize>,
    /// Nothing more will be answered.
    is_abandoned: bool,
    /// The result, and `errno`.
    outcome: Option<(usize, Int)>,
}

impl Stage {
    fn has_news(&self) -> bool {
        self.request.is_some() || self.outcome.is_some()
    }
}

pub struct Errand {
    stage: Mutex<Stage>,
    has_changed: Condvar,
    unblock: Task,
    is_unblocked: Mutex<bool>,
    /// A forked child has the caller's side, but not the thread.
    process_id: u32,
}

impl Errand {
    fn announce(&self, change: impl FnOnce(&mut Stage)) {
        let mut stage = self.stage.lock();
        change(&mut stage);
        let waker = stage.waker.take();
        drop(stage);
        self.has_changed.notify_all();
        waker.inspect(|waker| waker.wake());
    }

    fn run(&self, task: Task) {
        // SAFETY: it has no preconditions.
        self.stage.lock().thread = Some(unsafe { libc::pthread_self() });
        RUNNING.set(self);
        let outcome = (task.run(), errno());
        RUNNING.set(std::ptr::null());
        self.announce(|stage| (stage.thread, stage.outcome) = (None, Some(outcome)));
    }

    /// On the errand's thread.
    fn ask(&self, task: Task) -> usize {
        self.announce(|stage| stage.request = Some(task));
        let mut stage = self.stage.lock();
        self.has_changed.wait_while(&mut stage, |stage| stage.answer.is_none() && !stage.is_abandoned);
        stage.answer.take().unwrap_or(0)
    }

    fn unblock(&self) {
        if self.unblock.0 == BY_SIGNAL {
            // SAFETY: see the invariants.
            self.stage.lock().thread.inspect(|&thread| unsafe { Retraction::interrupt_system_call(thread) });
        } else if self.unblock.0 != 0 && !std::mem::replace(&mut *self.is_unblocked.lock(), true) {
            self.unblock.run();
        }
    }

    /// Blocks the OS thread until the function has returned.
    pub fn abandon(&self) {
        while self.process_id == std::process::id() && self.stage.lock().outcome.is_none() {
            self.announce(|stage| stage.is_abandoned = true);
            self.unblock();
            self.has_changed.wait_while_for(&mut self.stage.lock(), |stage| stage.outcome.is_none(), RESEND_AFTER);
        }
    }

    /// Parks until there is news, or for another reason.
    fn wait(&self, vm: &mut Vm, kind: &'static WaitKind, deadline: Option<Moment>) -> Result {
        if process().simulation().is_some() {
            let waited = self.has_changed.wait_while_for(&mut self.stage.lock(), |stage| !stage.has_news(), EXPLORED_PATIENCE);
            let refusal = || vm.error(ClassId::NOT_IMPLEMENTED_ERROR, "a C call that blocks without the GVL can't be explored");
            return if waited.timed_out() { Err(refusal()) } else { Ok(Value::NIL) };
        }
        vm.nested(|vm| {
            let mut stage = self.stage.lock();
            if stage.has_news() {
                return Ok(Value::NIL);
            }
            stage.waker = Some(vm.remote_waker(kind));
            drop(stage);
            vm.park(Wait::new(kind, Value::NIL).until(deadline))
        })
    }
}

/// Keeps the invariant when the caller's stack is unwound.
struct Attendance<'call>(Arc<Errand>, &'call State);

impl Drop for Attendance<'_> {
    fn drop(&mut self) {
        self.0.abandon();
        self.1.errands.borrow_mut().retain(|other| !Arc::ptr_eq(other, &self.0));
    }
}

const WAIT: WaitKind = WaitKind { can_deadlock: false, suits_fiber_scheduler: false, ..WaitKind::new(|_, _, _| Ok(Value::NIL)) };
static UNTIL_INTERRUPTED: WaitKind = WaitKind { ends_on_wakeup: true, withdraw: |_, _| true, ..WAIT };
static UNTIL_DONE: WaitKind = WaitKind { is_interruptible: false, ..WAIT };

/// An error in a call back into Ruby gives C null, and is raised once the function has returned.
fn run_in_pool(vm: &mut Vm, frame: &Frame, task: Task, unblock: Task) -> Result<(usize, Int)> {
    let (stage, has_changed, process_id) = (Mutex::default(), Condvar::new(), std::process::id());
    let errand = Arc::new(Errand { stage, has_changed, unblock, is_unblocked: Mutex::new(false), process_id });
    let shared = errand.clone();
    process().spawn(move || shared.run(task)).map_err(|error| vm.os_error(error, "pthread_create"))?;
    frame.state().errands.borrow_mut().push(errand.clone());
    let _attendance = Attendance(errand.clone(), frame.state());
    let (mut is_interrupted, mut failure) = (false, None::<Exit>);
    loop {
        let resend = (is_interrupted && unblock.0 == BY_SIGNAL).then(|| Moment::after(RESEND_AFTER));
        errand.wait(vm, if is_interrupted { &UNTIL_DONE } else { &UNTIL_INTERRUPTED }, resend)?;
        let mut stage = errand.stage.lock();
        let news = (stage.outcome, stage.request.take());
        drop(stage);
        match news {
            (Some(outcome), _) => return failure.map_or(Ok(outcome), |exit| Err(frame.pass_on(vm, exit))),
            (_, Some(request)) => {
                let answer = frame.attempt(vm, || request.run()).inspect_err(|exit| exit.root(vm));
                failure = failure.or(answer.err());
                errand.announce(|stage| stage.answer = Some(answer.unwrap_or(0)));
            }
            _ => {
                is_interrupted = true;
                errand.unblock();
            }
        }
    }
}

fn without_gvl(vm: &mut Vm, frame: &Frame, task: Task, unblock: Task, flags: Int) -> Result<Pointer> {
    let checks_interrupts = flags & FAILS_IF_INTERRUPTED == 0;
    if checks_interrupts {
        vm.check_blocking_interrupts()?;
    } else if !vm.pending_interrupts(vm.current_thread()).is_empty() {
        return Ok(std::ptr::null_mut());
    }
    // Nothing could run beside it, or end it early.
    let is_alone = unblock.0 == 0 && vm.thread_count() == 1;
    let (result, error) =
        if is_alone { frame.call_back(vm, || (task.run(), errno()))? } else { run_in_pool(vm, frame, task, unblock)? };
    if checks_interrupts {
        frame.keeping(result as Word, || vm.check_blocking_interrupts())?;
    }
    set_errno(error);
    Ok(result as Pointer)
}

plain! {
    fn ruby_native_thread_p() -> Bool => { Frame::is_running() || !RUNNING.get().is_null() }
    fn ruby_thread_has_gvl_p() -> Bool => { Frame::is_running() }
    fn rb_thread_call_with_gvl(function: Function as "rutile_blocking", data: Pointer) -> Pointer => {
        // SAFETY: an errand outlives its run.
        let errand = unsafe { RUNNING.get().as_ref() };
        errand.map_or_else(|| Task::new(function, data).run(), |errand| errand.ask(Task::new(function, data)))
            as Pointer
    }
}

api! { |vm, frame|
    fn rb_nogvl(
        function: Function as "rutile_blocking", data: Pointer, unblock: Function as "rb_unblock_function_t *",
        unblock_data: Pointer, flags: Int
    ) -> Pointer => {
        without_gvl(vm, frame, Task::new(function, data), Task::new(unblock, unblock_data), flags)
    }
    fn rb_thread_call_without_gvl(
        function: Function as "rutile_blocking", data: Pointer, unblock: Function as "rb_unblock_function_t *",
        unblock_data: Pointer
    ) -> Pointer => {
        without_gvl(vm, frame, Task::new(function, data), Task::new(unblock, unblock_data), 0)
    }
    fn rb_thread_call_without_gvl2(
        function: Function as "rutile_blocking", data: Pointer, unblock: Function as "rb_unblock_function_t *",
        unblock_data: Pointer
    ) -> Pointer => {
        without_gvl(vm, frame, Task::new(function, data), Task::new(unblock, unblock_data), FAILS_IF_INTERRUPTED)
    }
}
