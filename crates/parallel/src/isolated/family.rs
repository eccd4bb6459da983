//! The isolated threads and supervisors that one heap has started, and waiting for them.

use parking_lot::{Condvar, Mutex};
use rutile_vm::Moment;
use rutile_vm::prelude::*;
use rutile_vm::process::process;
use rutile_vm::sched::{Mailbox, RemoteWaker, Wait, WaitKind, Wake};
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

/// Counts running heaps, and wakes whoever waits for there to be none.
#[derive(Default)]
pub struct Latch {
    state: Mutex<(usize, Vec<(u64, RemoteWaker)>)>,
    opened: Condvar,
}

impl Latch {
    pub fn add(&self) {
        self.state.lock().0 += 1;
    }

    pub fn remove(&self) {
        let mut state = self.state.lock();
        state.0 -= 1;
        let wakers = if state.0 == 0 { std::mem::take(&mut state.1) } else { Vec::new() };
        drop(state);
        self.opened.notify_all();
        wakers.iter().for_each(|(_, waker)| waker.wake());
    }

    pub fn is_open(&self) -> bool {
        self.state.lock().0 == 0
    }

    /// Blocks the OS thread, for a heap that has ended.
    fn block(&self, own: &Mailbox) {
        while !self.is_open() && own.let_stopped_heaps_end() {}
        self.opened.wait_while(&mut self.state.lock(), |state| state.0 > 0);
    }
}

pub trait Member: Send + Sync {
    fn latch(&self) -> &Arc<Latch>;
    /// Ends its heaps at once.
    fn interrupt(&self);
    /// Whether it has a failure that nobody has seen.
    fn has_news(&self) -> bool;
    fn report_unseen_failure(&self);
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
            members.retain(|member| !member.latch().is_open() || member.has_news());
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
    pub fn dismiss(members: &[Arc<dyn Member>], own: &Mailbox) {
        members.iter().for_each(|member| member.interrupt());
        members.iter().for_each(|member| member.latch().block(own));
    }
}

/// One of the places that the limit on isolated threads allows.
pub struct Place(());

impl Place {
    pub fn limit() -> usize {
        if process().isolated_limit.load(SeqCst) == 0 {
            let cores = std::thread::available_parallelism().map_or(1, usize::from);
            _ = process().isolated_limit.compare_exchange(0, 64.max(4 * cores), SeqCst, SeqCst);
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

impl Drop for Place {
    fn drop(&mut self) {
        process().isolated_threads.fetch_sub(1, SeqCst);
    }
}
