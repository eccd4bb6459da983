//! Many waits of one thread at once, for `Rutile::FiberScheduler`. Each has a number, which is reported once.

use super::{Listener, Waiter, Wake};
use crate::base::{Result, Value};
use crate::exec::Vm;
use crate::gc::{Data, Payload, Trace};
use crate::os::{Interest, Moment};
use hashbrown::HashMap;
use std::collections::{BTreeSet, VecDeque};
use std::os::fd::RawFd;
use std::time::Duration;

#[derive(Default, Trace)]
pub struct Reactor {
    #[trace(skip)]
    open: HashMap<u64, Option<Moment>>,
    #[trace(skip)]
    timers: BTreeSet<(Moment, u64)>,
    /// With the events that ended each; none for a timeout.
    #[trace(skip)]
    ended: VecDeque<(u64, u8)>,
    sleeper: Option<Waiter>,
    has_parked: bool,
}

impl Payload for Reactor {}

impl Reactor {
    pub(super) fn is_open(&self, wait: u64) -> bool {
        self.open.contains_key(&wait)
    }

    /// False if the wait had ended.
    pub fn forget(&mut self, wait: u64) -> bool {
        let Some(deadline) = self.open.remove(&wait) else { return false };
        deadline.map(|deadline| self.timers.remove(&(deadline, wait)));
        true
    }

    /// The oldest wait that has ended, and its events.
    pub fn take_ended(&mut self) -> Option<(u64, u8)> {
        self.ended.pop_front()
    }
}

impl Vm {
    pub fn open_reactor_wait(&mut self, reactor: Data<Reactor>, deadline: Option<Moment>) -> u64 {
        let (wait, reactor) = (self.scheduler.next_ticket(), reactor.get_mut(self));
        reactor.open.insert(wait, deadline);
        reactor.timers.extend(deadline.map(|deadline| (deadline, wait)));
        wait
    }

    /// Makes a descriptor's readiness end the wait.
    pub fn watch_descriptor(&mut self, reactor: Data<Reactor>, wait: u64, fd: RawFd, interest: Interest) -> Result<()> {
        if !self.listen(fd, Listener::Reactor(reactor, wait), interest).map_err(|error| self.os_error(error, ""))? {
            self.end_reactor_wait(reactor, wait, interest.bits());
        }
        Ok(())
    }

    pub fn end_reactor_wait(&mut self, reactor: Data<Reactor>, wait: u64, events: u8) {
        let reactor = reactor.get_mut(self);
        if reactor.forget(wait) {
            reactor.ended.push_back((wait, events));
            reactor.sleeper.take().map(|sleeper| self.end_wait(sleeper, Wake::Signalled, true));
        }
    }

    /// Gives how many waits have ended. With none, it parks until one may have, and gives true or false. A tail action.
    pub fn turn_reactor(&mut self, reactor: Data<Reactor>) -> Result {
        let has_just_parked = std::mem::take(&mut reactor.get_mut(self).has_parked);
        let now = Moment::now();
        while let Some(&(_, wait)) = reactor.peek().timers.first().filter(|(deadline, _)| *deadline <= now) {
            self.end_reactor_wait(reactor, wait, 0);
        }
        if !reactor.peek().ended.is_empty() {
            // Fibers that keep one another ready must not starve those that wait for a descriptor.
            if !has_just_parked {
                self.poll_io(Some(Duration::ZERO));
            }
            return Ok(reactor.peek().ended.len().into());
        }
        let (sleeper, deadline) = (self.io_waiter(), reactor.peek().timers.first().map(|&(deadline, _)| deadline));
        let parked = reactor.get_mut(self);
        (parked.sleeper, parked.has_parked) = (Some(sleeper), true);
        self.park_for_io(sleeper, &[], deadline, Value::NIL)
    }
}
