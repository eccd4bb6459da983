//! A supervisor's children and its decisions. An isolated child has a task that runs one *attempt* after another, each
//! in a fresh heap, so restarts go on whatever the heap that made the supervisor is doing.
//!
//! Invariants:
//! - Every decision is made under `state`, by the child whose attempt has just ended. No attempt runs under it.
//! - Children are only appended, so an index names one for good.
//! - An order to stop overrides an order to restart, never the reverse.
//! - An isolated child holds a live mailbox from its start to its end, also between attempts, so that a pending restart is never
//!   taken for a deadlock.
//!
//! Lock order: `state` or `crashes`, never both; then a latch, a channel or the process's own tables.

use super::crashes::{Crash, Crashes};
use crate::channel::Channel;
use crate::channel::call::{drain, offer};
use crate::copier::{Launch, Message};
use crate::isolated::family::{Latch, Member, Permit};
use crate::isolated::heap::{self, Ending, Failure, Role};
use parking_lot::Mutex;
use rutile_vm::observe::Happening;
use rutile_vm::process::process;
use rutile_vm::sched::Mailbox;
use rutile_vm::{Moment, sym};
use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Strategy {
    OneForOne,
    OneForAll,
    RestForOne,
}

#[derive(Clone, Copy)]
pub struct Policy {
    pub max_restarts: Option<usize>,
    pub window: Duration,
    pub backoff: Duration,
    pub max_backoff: Duration,
}

/// Why an attempt was interrupted.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Order {
    Restart,
    Stop(&'static str),
}

pub enum Outcome {
    Finished,
    Interrupted,
    Crashed(String),
}

/// How to reach a child's present attempt, or its wait for the next.
pub enum Runner {
    Heap(Arc<Mailbox>),
    /// Where the keeper of a thread hears that it must look up.
    Thread(Arc<Channel>),
}

pub struct Child {
    pub is_alive: bool,
    pub restarts: u64,
    pub last_error: Option<String>,
    runner: Runner,
    is_in_attempt: bool,
    order: Option<Order>,
    started: Moment,
    backoff: Option<Duration>,
    /// An actor's requests.
    queue: Option<Arc<Channel>>,
    /// How many of those were left when it last restarted only to serve them.
    left_to_drain: usize,
}

pub struct State {
    pub policy: Policy,
    pub children: Vec<Child>,
    pub is_stopping: bool,
    /// It has been stopped with a reason, so not even an actor with requests left starts again.
    is_interrupted: bool,
    /// Why it gave up.
    pub failure: Option<String>,
    crashes: VecDeque<Moment>,
}

pub struct Tree {
    strategy: Strategy,
    pub state: Mutex<State>,
    /// Locked apart from `state`, since printing may block.
    pub crashes: Mutex<Crashes>,
    latch: Arc<Latch>,
}

impl Member for Tree {
    fn latch(&self) -> &Arc<Latch> {
        &self.latch
    }

    fn interrupt(&self) {
        self.stop(Some("stopped: the heap that started the supervisor has ended"));
        self.report_unseen_failure();
    }

    fn has_unseen_failure(&self) -> bool {
        self.crashes.lock().has_queued()
    }

    fn report_unseen_failure(&self) {
        let mut crashes = self.crashes.lock();
        crashes.set_handled(false);
        crashes.print_repeats();
    }

    fn close_actors(&self) -> bool {
        let state = self.state.lock();
        let open = state.children.iter().filter_map(|child| child.queue.as_ref()).filter(|queue| !queue.is_closed());
        open.map(|queue| queue.close()).count() > 0
    }
}

impl Runner {
    fn alert(&self, alert_heap: fn(&Mailbox)) {
        match self {
            Self::Heap(mailbox) => alert_heap(mailbox),
            Self::Thread(orders) => offer(orders, Message::symbol(sym!("order"))),
        }
    }
}

impl State {
    /// A supervisor that is stopping still restarts an actor, for as long as that shortens its queue.
    fn may_restart(&self, index: usize) -> bool {
        let Child { queue, left_to_drain, .. } = &self.children[index];
        let must_drain = || queue.as_ref().is_some_and(|queue| (1..*left_to_drain).contains(&queue.buffered()));
        !self.is_stopping || !self.is_interrupted && must_drain()
    }
}

impl Child {
    /// Interrupts the child's attempt, and records why. A child between attempts needs no restart.
    fn give(&mut self, order: Order) {
        if self.is_alive
            && (self.is_in_attempt || order != Order::Restart)
            && !matches!(self.order, Some(Order::Stop(_)))
        {
            self.order = Some(order);
            self.runner.alert(Mailbox::stop);
        }
    }
}

impl Tree {
    pub fn new(strategy: Strategy, policy: Policy) -> Self {
        let (children, is_stopping, is_interrupted, failure, crashes) = Default::default();
        let state = State { policy, children, is_stopping, is_interrupted, failure, crashes };
        Self { strategy, state: Mutex::new(state), crashes: Mutex::default(), latch: Arc::default() }
    }

    pub fn add_heap(
        self: &Arc<Self>,
        state: &mut State,
        launch: Launch,
        permit: Permit,
        queue: Option<Arc<Channel>>,
    ) -> std::io::Result<usize> {
        let (tree, index, mailbox) = (self.clone(), state.children.len(), Mailbox::new());
        let first = mailbox.clone();
        // The child needs its entry only under the lock that the caller holds.
        process().spawn_heap(move || tree.supervise(index, first, launch, permit)).inspect_err(|_| mailbox.retire())?;
        Ok(self.enrol(state, Runner::Heap(mailbox), queue))
    }

    /// For a child whose first attempt is starting. Gives its index.
    pub fn enrol(&self, state: &mut State, runner: Runner, queue: Option<Arc<Channel>>) -> usize {
        self.latch.add();
        state.children.push(Child {
            is_alive: true,
            restarts: 0,
            last_error: None,
            runner,
            is_in_attempt: true,
            order: None,
            started: Moment::now(),
            backoff: None,
            queue,
            left_to_drain: usize::MAX,
        });
        state.children.len() - 1
    }

    /// Ends all restarts. With a reason, it also interrupts the attempts that are running. Gives whether any was.
    pub fn stop(&self, reason: Option<&'static str>) -> bool {
        let mut state = self.state.lock();
        Self::stop_locked(&mut state, reason);
        state.children.iter().any(|child| child.is_in_attempt)
    }

    fn stop_locked(state: &mut State, reason: Option<&'static str>) {
        (state.is_stopping, state.is_interrupted) = (true, state.is_interrupted || reason.is_some());
        if let Some(reason) = reason {
            state
                .children
                .iter_mut()
                .filter(|child| child.is_in_attempt)
                .for_each(|child| child.give(Order::Stop(reason)));
        }
        // A child that is between attempts has its backoff cut short.
        state
            .children
            .iter()
            .filter(|child| child.is_alive && !child.is_in_attempt)
            .for_each(|child| child.runner.alert(Mailbox::hurry));
        state.children.iter().filter_map(|child| child.queue.as_ref()).for_each(|queue| queue.close());
    }

    async fn supervise(self: Arc<Self>, index: usize, mut mailbox: Arc<Mailbox>, launch: Launch, permit: Permit) {
        let mut restart_at = None;
        loop {
            mailbox.await_start(restart_at).await;
            if restart_at.is_some() && !self.begin_restart(index) {
                break;
            }
            let outcome = match heap::run(&launch, mailbox.clone(), Role::SupervisedChild(index as u32)).await {
                Ending::Value(_) | Ending::Nothing => Outcome::Finished,
                Ending::Interrupted => Outcome::Interrupted,
                Ending::Failure(failure) => self.report_crash(index, *failure),
                Ending::Broken(reason) => self.report_crash(index, Failure::of_rutile(reason)),
            };
            let Some((next, start)) = self.plan_restart(index, outcome) else { break };
            restart_at = Some(start);
            std::mem::replace(&mut mailbox, next).retire();
        }
        drop((launch, permit));
        self.end_child(index);
        mailbox.retire();
    }

    /// The mailbox of an isolated child's next attempt, and when that starts.
    fn plan_restart(&self, index: usize, outcome: Outcome) -> Option<(Arc<Mailbox>, Moment)> {
        let mut state = self.state.lock();
        let start = Moment::after(self.conclude(&mut state, index, outcome)?);
        let mailbox = Mailbox::new();
        mailbox.schedule_start(start);
        state.children[index].runner = Runner::Heap(mailbox.clone());
        Some((mailbox, start))
    }

    /// Comes after a child's pause. False if it is not to start again after all.
    pub fn begin_restart(&self, index: usize) -> bool {
        let mut state = self.state.lock();
        if !state.may_restart(index) {
            return false;
        }
        let is_draining = state.is_stopping;
        let child = &mut state.children[index];
        (child.restarts, child.is_in_attempt, child.started) = (child.restarts + 1, true, Moment::now());
        if let Some(queue) = child.queue.as_ref().filter(|_| is_draining) {
            child.left_to_drain = queue.buffered();
        }
        let reason = child.last_error.as_deref().unwrap_or("");
        process().observer.note(|| Happening::Note(format!("a supervisor restarts child {index}: {reason}")));
        true
    }

    pub fn report_crash(&self, child: usize, failure: Failure) -> Outcome {
        let message = failure.message.clone();
        self.crashes.lock().add(Crash { child, failure });
        Outcome::Crashed(message)
    }

    /// It has ended for good. Whoever still waits for its answer is told so.
    pub fn end_child(&self, index: usize) {
        let mut state = self.state.lock();
        let child = &mut state.children[index];
        (child.is_alive, child.is_in_attempt) = (false, false);
        let queue = child.queue.take();
        drop(state);
        queue.iter().for_each(|queue| queue.close());
        queue.iter().for_each(drain);
        self.crashes.lock().print_repeats();
        self.latch.remove();
        self.crashes.lock().wake_listener();
    }

    /// The pause before the child's next attempt, or `None` if it has ended for good.
    pub fn conclude(&self, state: &mut State, index: usize, outcome: Outcome) -> Option<Duration> {
        let pause = self.decide(state, index, outcome).filter(|_| state.may_restart(index))?;
        Some(if state.is_stopping { Duration::ZERO } else { pause })
    }

    fn decide(&self, state: &mut State, index: usize, outcome: Outcome) -> Option<Duration> {
        let child = &mut state.children[index];
        child.is_in_attempt = false;
        let message = match (outcome, child.order.take()) {
            (Outcome::Finished, _) => return None,
            (Outcome::Interrupted, Some(Order::Stop(reason))) => {
                child.last_error = Some(reason.to_owned());
                return None;
            }
            // A child that crashed while it was being restarted for a sibling's crash does not count as another crash.
            (_, Some(Order::Restart)) | (Outcome::Interrupted, None) => {
                child.last_error = Some("restarted: a sibling crashed".to_owned());
                return Some(Duration::ZERO);
            }
            (Outcome::Crashed(message), _) => message,
        };
        child.last_error = Some(message.clone());
        if state.is_stopping {
            return Some(Duration::ZERO);
        }
        if self.gives_up(state, &message) {
            return None;
        }
        let siblings = match self.strategy {
            Strategy::OneForOne => state.children.len(),
            Strategy::OneForAll => 0,
            Strategy::RestForOne => index,
        };
        state.children[siblings..].iter_mut().for_each(|sibling| sibling.give(Order::Restart));
        let (Policy { backoff, max_backoff, .. }, child) = (state.policy, &mut state.children[index]);
        let last = child.backoff.filter(|_| child.started.elapsed() <= max_backoff);
        child.backoff = Some(last.map_or(backoff, |last| (last * 2).min(max_backoff)));
        child.backoff
    }

    /// Counts a crash, and stops everything if it is one too many.
    fn gives_up(&self, state: &mut State, message: &str) -> bool {
        const REASON: &str = "stopped: the supervisor's restart intensity was exceeded";
        let Policy { max_restarts: Some(max_restarts), window, .. } = state.policy else { return false };
        state.crashes.retain(|crash| crash.elapsed() <= window);
        state.crashes.push_back(Moment::now());
        if state.crashes.len() <= max_restarts {
            return false;
        }
        let (crashes, window) = (state.crashes.len(), window.as_millis());
        state.failure = Some(format!(
            "the supervisor gave up after {crashes} crash(es) within {window} ms; the last error was: {message}"
        ));
        Self::stop_locked(state, Some(REASON));
        true
    }
}
