//! Waiting for descriptors.

use super::{Interrupt, Mailbox, Reactor, Wait, WaitKind, Waiter, Wake};
use crate::base::{ClassId, Result, Value};
use crate::exec::Vm;
use crate::gc::{Data, Held, Trace, Tracer};
use crate::os::{Interest, Moment};
use hashbrown::HashMap;
use polling::{Event, Events, Poller};
use rustix::event::{PollFd, Timespec};
use smallvec::SmallVec;
use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, RawFd};
use std::sync::Arc;
use std::time::Duration;

/// Keeps one `poll` call short, and under the usual limit on descriptors.
const MAX_UNARMED: usize = 512;
const MAX_TIMES_ASKED: u8 = 4;

#[derive(Clone, Copy)]
pub(super) enum Listener {
    Parked(Waiter),
    Reactor(Data<Reactor>, u64),
}

impl Listener {
    fn is_waiting(&self) -> bool {
        match self {
            Self::Parked(waiter) => waiter.is_waiting(),
            Self::Reactor(reactor, wait) => reactor.peek().is_open(*wait),
        }
    }

    fn trace(&self, tracer: &mut Tracer) {
        match self {
            Self::Parked(waiter) => waiter.trace(tracer),
            Self::Reactor(reactor, _) => tracer.mark_data(*reactor),
        }
    }
}

#[derive(Default)]
pub(super) struct IoWaiters {
    /// A descriptor is listed from its first wait until it is closed. Ended waits are swept when it is next armed.
    by_descriptor: HashMap<RawFd, SmallVec<[(Listener, Interest); 1]>>,
    /// Awaited but not yet armed, and how often each has been asked. One `poll` for all is cheaper than arming each.
    unarmed: Vec<(RawFd, u8)>,
    parked: usize,
    events: Option<Events>,
}

impl IoWaiters {
    #[inline]
    pub fn is_awaited(&self) -> bool {
        self.parked > 0
    }

    #[inline]
    pub fn note_start(&mut self, kind: &WaitKind) {
        self.parked += usize::from(std::ptr::eq(kind, &IO));
    }

    #[inline]
    pub fn note_end(&mut self, kind: &WaitKind) {
        self.parked -= usize::from(std::ptr::eq(kind, &IO));
    }

    /// What those who still wait for a descriptor want, if any do.
    fn wanted(&mut self, descriptor: RawFd) -> Option<Interest> {
        let waiters = self.by_descriptor.get_mut(&descriptor)?;
        waiters.retain(|(waiter, _)| waiter.is_waiting());
        waiters.iter().map(|&(_, interest)| interest).reduce(|all, one| all | one)
    }

    /// Asks for one event, of any kind that the descriptor's waiters want.
    fn arm(&mut self, mailbox: &Mailbox, descriptor: RawFd) -> io::Result<()> {
        let Some(wanted) = self.wanted(descriptor) else { return Ok(()) };
        let poller = mailbox.ensure_poller()?;
        let mut event =
            Event::new(descriptor as usize, wanted.overlaps(Interest::READ), wanted.overlaps(Interest::WRITE));
        event.set_priority(wanted.overlaps(Interest::PRIORITY));
        match poller.modify(borrow(&descriptor), event) {
            // SAFETY: `interrupt_io` deletes it before a close, and the kernel forgets one that is closed otherwise.
            Err(error) if error.kind() == io::ErrorKind::NotFound => unsafe { poller.add(descriptor, event) },
            outcome => outcome,
        }
    }

    pub fn trace(&mut self, tracer: &mut Tracer) {
        self.by_descriptor.values_mut().for_each(|waiters| waiters.retain(|(waiter, _)| waiter.is_waiting()));
        self.by_descriptor.values().flatten().for_each(|(waiter, _)| waiter.trace(tracer));
    }
}

static IO: WaitKind = WaitKind {
    can_deadlock: false,
    suits_fiber_scheduler: false,
    ..WaitKind::new(|_, _, wake| Ok((wake != Wake::TimedOut).into()))
};

fn borrow(descriptor: &RawFd) -> BorrowedFd<'_> {
    // SAFETY: it is only named to the poller, which reports a closed one as an error.
    unsafe { BorrowedFd::borrow_raw(*descriptor) }
}

impl Mailbox {
    fn ensure_poller(&self) -> io::Result<Arc<Poller>> {
        let slot = self.poller.get_or_init(Default::default);
        if slot.load().is_none() {
            slot.store(Some(Arc::new(Poller::new()?)));
        }
        Ok(slot.load_full().expect("it was just made"))
    }
}

impl Vm {
    /// False for a regular file, which the kernel refuses to poll and which is always ready to read or write.
    pub(super) fn listen(&mut self, descriptor: RawFd, listener: Listener, interest: Interest) -> io::Result<bool> {
        let io = &mut self.scheduler.io;
        if let (Some(waiters), Listener::Parked(_)) = (io.by_descriptor.get_mut(&descriptor), listener)
            && !self.scheduler.run_queue.is_empty()
            && io.unarmed.len() < MAX_UNARMED
        {
            waiters.retain(|(waiter, _)| waiter.is_waiting());
            waiters.push((listener, interest));
            io.unarmed.push((descriptor, 0));
            return Ok(true);
        }
        io.by_descriptor.entry(descriptor).or_default().push((listener, interest));
        match self.scheduler.io.arm(&self.mailbox, descriptor) {
            Err(error) if error.raw_os_error() == Some(libc::EPERM) => {
                Ok(!interest.overlaps(Interest::READ | Interest::WRITE))
            }
            outcome => outcome.map(|()| true),
        }
    }

    /// Wakes the waiters of the unarmed descriptors that are ready. The others are armed once they have been
    /// asked often enough, or if the heap has nothing left to run.
    fn settle_unarmed(&mut self, may_block: bool) {
        let io = &mut self.scheduler.io;
        let unarmed = std::mem::take(&mut io.unarmed);
        let (mut asked, times): (Vec<_>, Vec<_>) = unarmed
            .iter()
            .filter_map(|(descriptor, times)| {
                Some((PollFd::from_borrowed_fd(borrow(descriptor), io.wanted(*descriptor)?.to_poll_flags()), *times))
            })
            .unzip();
        let ready = rustix::event::poll(&mut asked, Some(&Timespec::default()));
        let must_arm = ready.is_err() || (ready == Ok(0) && may_block && self.scheduler.run_queue.is_empty());
        for (answer, times) in asked.iter().zip(times) {
            let descriptor = answer.as_fd().as_raw_fd();
            if answer.revents().is_empty() && !must_arm && times < MAX_TIMES_ASKED {
                self.scheduler.io.unarmed.push((descriptor, times + 1));
            } else if self.announce(descriptor, Interest::from_poll_flags(answer.revents())).is_err() {
                // Arming failed. Forgetting the descriptor makes the next wait arm it at once, and so report the error.
                self.wake_listeners(descriptor, Interest::ANY);
                self.scheduler.io.by_descriptor.remove(&descriptor);
            }
        }
    }

    fn wake_listeners(&mut self, descriptor: RawFd, ready: Interest) {
        for (listener, interest) in self.scheduler.io.by_descriptor.get(&descriptor).cloned().unwrap_or_default() {
            match listener {
                _ if !interest.overlaps(ready) => {}
                Listener::Parked(waiter) => _ = self.end_wait(waiter, Wake::Signalled, true),
                Listener::Reactor(reactor, wait) => self.end_reactor_wait(reactor, wait, ready.bits()),
            }
        }
    }

    /// For input that has arrived in the stream's buffer, which polling the descriptor would not show.
    pub fn wake_readers(&mut self, descriptor: RawFd) {
        self.wake_listeners(descriptor, Interest::READ);
    }

    /// Wakes those who wait for what is `ready`, and arms the descriptor for the rest.
    fn announce(&mut self, descriptor: RawFd, ready: Interest) -> io::Result<()> {
        self.wake_listeners(descriptor, ready);
        self.scheduler.io.arm(&self.mailbox, descriptor)
    }

    /// Parks until a descriptor may be ready (true) or the time is up (false). A tail action.
    pub fn wait_io(&mut self, wanted: &[(RawFd, Interest)], timeout: Option<Duration>) -> Result {
        let waiter = self.io_waiter();
        self.park_for_io(waiter, wanted, timeout.map(Moment::after), Value::NIL)
    }

    /// For a `park_for_io` that something other than a descriptor may end too.
    pub fn io_waiter(&mut self) -> Waiter {
        self.waiter(&IO)
    }

    /// `kept` lives as long as the wait. A tail action.
    pub fn park_for_io(
        &mut self,
        waiter: Waiter,
        wanted: &[(RawFd, Interest)],
        deadline: Option<Moment>,
        kept: Value,
    ) -> Result {
        for &(descriptor, interest) in wanted.iter().filter(|(descriptor, _)| *descriptor >= 0) {
            let listening = self.listen(descriptor, Listener::Parked(waiter), interest);
            if !matches!(listening, Ok(true)) {
                self.cancel_waiter();
                return listening.map(|_| Value::TRUE).map_err(|error| self.os_error(error, ""));
            }
        }
        if let Err(error) = self.mailbox.ensure_poller() {
            self.cancel_waiter();
            return Err(self.os_error(error, ""));
        }
        self.park(Wait::new(&IO, self.class_value(ClassId::IO)).with(kept).until(deadline))
    }

    /// Comes before closing a descriptor: whoever waits for it gets an IOError.
    pub fn interrupt_io(&mut self, descriptor: RawFd) {
        let Some(waiters) = self.scheduler.io.by_descriptor.remove(&descriptor) else { return };
        self.mailbox.with_poller(|poller| _ = poller.delete(borrow(&descriptor)));
        for (listener, interest) in waiters {
            let waiter = match listener {
                Listener::Parked(waiter) => waiter,
                Listener::Reactor(reactor, wait) => {
                    self.end_reactor_wait(reactor, wait, interest.bits());
                    continue;
                }
            };
            if let Some(thread) = waiter.fiber.peek().thread.filter(|_| waiter.is_waiting()) {
                let error = self.error(ClassId::IO_ERROR, "stream closed in another thread");
                self.interrupt(thread, Interrupt::Raise(Held(error.0)));
                // Even a thread that masks the error must stop waiting for a descriptor that is gone.
                self.wake(waiter);
            }
        }
    }

    /// It may return early with nobody woken.
    pub(super) fn poll_io(&mut self, timeout: Option<Duration>) {
        if self.scheduler.io.unarmed.is_empty() {
            return self.poll_armed(timeout);
        }
        self.poll_armed(Some(Duration::ZERO));
        self.settle_unarmed(timeout != Some(Duration::ZERO));
    }

    fn poll_armed(&mut self, timeout: Option<Duration>) {
        let Ok(poller) = self.mailbox.ensure_poller() else { return };
        let mut events = self.scheduler.io.events.take().unwrap_or_default();
        events.clear();
        // An error here leaves no events, and the caller comes round again.
        let mut wait = || _ = poller.wait(&mut events, timeout);
        if timeout == Some(Duration::ZERO) {
            wait()
        } else {
            self.mailbox.poll(wait)
        }
        for event in events.iter() {
            let descriptor = event.key as RawFd;
            let ready =
                Interest(u8::from(event.readable) | u8::from(event.is_priority()) << 1 | u8::from(event.writable) << 2);
            _ = self.announce(descriptor, ready);
        }
        self.scheduler.io.events = Some(events);
    }
}

impl Drop for Vm {
    /// Stale wakers may keep the mailbox for a while, and must not keep the poller's descriptors with it.
    fn drop(&mut self) {
        self.guest.iter().for_each(|guest| guest.end_heap());
        drop(self.mailbox.take_poller());
    }
}
