//! A heap's *family*: the isolated threads and supervisors that it has started, and waiting for them.
//!
//! Invariants:
//! - Only its own heap touches a `Family`. Other OS threads share just the members and their latches.
//! - A member stays listed while it runs or has an unseen failure, so that the end of the heap can wait for it, stop it
//!   or report it.
//! - A waiter checks a latch's count and registers under one lock, so it cannot miss the opening.
//!
//! Lock order: a latch's lock comes last. Waiters are woken after it is released.

use parking_lot::{Condvar, Mutex};
use rutile_vm::prelude::*;
use rutile_vm::process::process;
use rutile_vm::sched::{Mailbox, RemoteWaker, Wait, WaitKind, Wake};
use rutile_vm::{Moment, cores};
use smallvec::SmallVec;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

type Wakers = SmallVec<[(u64, RemoteWaker); 1]>;

/// Counts running heaps. It is *open* at zero, and then wakes all who wait for it.
#[derive(Default)]
pub struct Latch {
    /// The count, and the wakers, each with the key that withdraws it.
    state: Mutex<(usize, Wakers)>,
    opened: Condvar,
}

impl Latch {
    pub fn add(&self) {
        self.state.lock().0 += 1;
    }

    pub fn remove(&self) {
        let mut state = self.state.lock();
        state.0 -= 1;
        let wakers = if state.0 == 0 { std::mem::take(&mut state.1) } else { Wakers::new() };
        drop(state);
        self.opened.notify_all();
        wakers.iter().for_each(|(_, waker)| waker.wake());
    }

    pub fn is_open(&self) -> bool {
        self.state.lock().0 == 0
    }

    /// Blocks the OS thread until it is open. For a heap that has ended, and so has no fiber to park.
    fn wait_blocking(&self, own: &Mailbox) {
        while !self.is_open() && own.let_stopped_heaps_end() {}
        if !self.is_open() {
            process().prepare_to_block();
        }
        self.opened.wait_while(&mut self.state.lock(), |state| state.0 > 0);
    }
}

/// An isolated thread or a supervisor.
pub trait Member: Send + Sync {
    fn latch(&self) -> &Arc<Latch>;
    /// Ends its heaps at once.
    fn interrupt(&self);
    fn has_unseen_failure(&self) -> bool;
    fn report_unseen_failure(&self);

    /// Has its actors end once they are idle. False if none still took requests.
    fn close_actors(&self) -> bool {
        false
    }
}

#[derive(Default, Trace)]
#[trace(skip)]
pub struct Family(Vec<Arc<dyn Member>>);

impl Payload for Family {}

/// One wait for a latch.
#[derive(Trace)]
#[trace(skip)]
struct Waiting(Arc<Latch>, u64);

impl Payload for Waiting {}

static LATCH: WaitKind = WaitKind { withdraw, ..WaitKind::new(resume) };

fn waiting<'vm>(vm: &'vm Vm, wait: &Wait) -> &'vm Waiting {
    wait.extra(vm).as_data::<Waiting>().expect("the wait holds its latch").get(vm)
}

fn withdraw(vm: &mut Vm, wait: &Wait) -> bool {
    let Waiting(latch, key) = waiting(vm, wait);
    latch.state.lock().1.retain(|(known, _)| known != key);
    false
}

fn resume(vm: &mut Vm, wait: Wait, _: Wake) -> Result {
    await_latch(vm, waiting(vm, &wait).0.clone(), wait.object(vm), wait.deadline)
}

/// Gives true once it is open, or false at the deadline. A tail action.
pub fn await_latch(vm: &mut Vm, latch: Arc<Latch>, subject: Value, deadline: Option<Moment>) -> Result {
    let mut state = latch.state.lock();
    if state.0 == 0 || deadline.is_some_and(|deadline| deadline.remaining().is_zero()) {
        return Ok((state.0 == 0).into());
    }
    let key = rutile_vm::serial();
    state.1.push((key, vm.remote_waker(&LATCH)));
    drop(state);
    let waiting = vm.new_data(ClassId::INTERNAL, Waiting(latch, key));
    vm.park(Wait::new(&LATCH, subject).with(waiting).until(deadline))
}

impl Family {
    pub fn adopt(vm: &mut Vm, member: Arc<dyn Member>) {
        let family = vm.family().as_data().unwrap_or_else(|| vm.new_data(ClassId::INTERNAL, Self::default()));
        vm.set_family(family.value());
        let members = &mut family.get_mut(vm).0;
        if members.len() == members.capacity() {
            members.retain(|member| !member.latch().is_open() || member.has_unseen_failure());
            members.reserve(members.len());
        }
        members.push(member);
    }

    pub fn members(vm: &Vm) -> &[Arc<dyn Member>] {
        vm.family().as_data::<Self>().map_or(&[], |family| &family.get(vm).0)
    }

    pub fn running_member(vm: &Vm) -> Option<Arc<dyn Member>> {
        Self::members(vm).iter().find(|member| !member.latch().is_open()).cloned()
    }

    /// Interrupts every member, and returns once they have all ended.
    pub fn stop_all(members: &[Arc<dyn Member>], own: &Mailbox) {
        members.iter().for_each(|member| member.interrupt());
        members.iter().for_each(|member| member.latch().wait_blocking(own));
    }
}

/// The right to run one isolated heap, counted against `Thread::Isolated.limit` until it is dropped.
pub struct Permit(());

impl Permit {
    pub fn limit() -> usize {
        if process().isolated_limit.load(SeqCst) == 0 {
            _ = process().isolated_limit.compare_exchange(0, 64.max(4 * cores()), SeqCst, SeqCst);
        }
        process().isolated_limit.load(SeqCst)
    }

    pub fn take(vm: &Vm) -> Result<Self> {
        let limit = Self::limit();
        let taken = process().isolated_threads.fetch_update(SeqCst, SeqCst, |live| (live < limit).then_some(live + 1));
        taken
            .map(|_| Self(()))
            .map_err(|_| vm.thread_error(format!("too many isolated threads (the limit is {limit})")))
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        process().isolated_threads.fetch_sub(1, SeqCst);
    }
}
