//! A supervisor's children and its decisions. Each child has an OS thread that runs one *attempt* after another, each
//! in a fresh heap, so restarts go on whatever the heap that made the supervisor is doing.
//!
//! Invariants:
//! - Every decision is made under `state`, by the OS thread whose attempt has just ended. No attempt runs under it.
//! - Children are only appended, so an index names one for good.
//! - An order to stop overrides an order to restart, never the reverse.
//! - A child holds a live mailbox from its start to its end, also between attempts, so that a pending restart is never
//!   taken for a deadlock.
//!
//! Lock order: `state` or `crashes`, never both; then a latch or the process's own tables.

use super::crashes::{Crash, Crashes};
use crate::copier::Launch;
use crate::isolated::family::{Latch, Member, Permit};
use crate::isolated::heap::{self, Ending, Failure, Role};
use parking_lot::{Mutex, MutexGuard};
use rutile_vm::Moment;
use rutile_vm::observe::Happening;
use rutile_vm::process::process;
use rutile_vm::sched::Mailbox;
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

enum Outcome {
    Finished,
    Interrupted,
    Crashed(String),
}

pub struct Child {
    pub is_alive: bool,
    pub restarts: u64,
    pub last_error: Option<String>,
    mailbox: Arc<Mailbox>,
    is_in_attempt: bool,
    order: Option<Order>,
}

pub struct State {
    pub policy: Policy,
    pub children: Vec<Child>,
    pub is_stopping: bool,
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
}

impl Child {
    /// Interrupts the child's attempt, and records why. A child between attempts needs no restart.
    fn give(&mut self, order: Order) {
        if self.is_alive
            && (self.is_in_attempt || order != Order::Restart)
            && !matches!(self.order, Some(Order::Stop(_)))
        {
            self.order = Some(order);
            self.mailbox.stop();
        }
    }
}

impl Tree {
    pub fn new(strategy: Strategy, policy: Policy) -> Self {
        let state = State { policy, children: Vec::new(), is_stopping: false, failure: None, crashes: VecDeque::new() };
        Self { strategy, state: Mutex::new(state), crashes: Mutex::default(), latch: Arc::default() }
    }

    pub fn add_child(self: &Arc<Self>, state: &mut State, launch: Launch, permit: Permit) -> std::io::Result<usize> {
        let (tree, index) = (self.clone(), state.children.len());
        // The new thread starts by taking the lock that the caller holds, so it finds its entry.
        process().spawn(move || tree.supervise(index, launch, permit))?;
        self.latch.add();
        state.children.push(Child {
            is_alive: true,
            restarts: 0,
            last_error: None,
            mailbox: Mailbox::new(),
            is_in_attempt: true,
            order: None,
        });
        Ok(index)
    }

    /// Ends all restarts. With a reason, it also interrupts the attempts that are running. Gives whether any was.
    pub fn stop(&self, reason: Option<&'static str>) -> bool {
        let mut state = self.state.lock();
        Self::stop_locked(&mut state, reason);
        state.children.iter().any(|child| child.is_in_attempt)
    }

    fn stop_locked(state: &mut State, reason: Option<&'static str>) {
        state.is_stopping = true;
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
            .for_each(|child| child.mailbox.stop());
    }

    fn supervise(&self, index: usize, launch: Launch, permit: Permit) {
        let mut state = self.state.lock();
        let (mut backoff, mut restart_at) = (None, None);
        loop {
            let mailbox = state.children[index].mailbox.clone();
            MutexGuard::unlocked(&mut state, || mailbox.await_start(restart_at));
            if restart_at.is_some() {
                if state.is_stopping {
                    break;
                }
                let child = &mut state.children[index];
                (child.restarts, child.is_in_attempt) = (child.restarts + 1, true);
                process().observer.note(|| {
                    Happening::Note(format!(
                        "a supervisor restarts child {index}: {}",
                        child.last_error.as_deref().unwrap_or("")
                    ))
                });
            }
            let started = Moment::now();
            let outcome = MutexGuard::unlocked(&mut state, || self.attempt(index, &launch, mailbox.clone()));
            backoff = backoff.filter(|_| started.elapsed() <= state.policy.max_backoff);
            let Some(pause) = self.decide(&mut state, index, outcome, &mut backoff).filter(|_| !state.is_stopping)
            else {
                break;
            };
            state.children[index].mailbox = Mailbox::new();
            state.children[index].mailbox.schedule_start(*restart_at.insert(Moment::after(pause)));
            MutexGuard::unlocked(&mut state, || mailbox.retire());
        }
        drop((launch, permit));
        state.children[index].is_alive = false;
        let mailbox = state.children[index].mailbox.clone();
        drop(state);
        self.crashes.lock().print_repeats();
        self.latch.remove();
        self.crashes.lock().wake_listener();
        mailbox.retire();
    }

    fn attempt(&self, child: usize, launch: &Launch, mailbox: Arc<Mailbox>) -> Outcome {
        let failure = match heap::run(launch, mailbox, Role::SupervisedChild) {
            Ending::Value(_) | Ending::Nothing => return Outcome::Finished,
            Ending::Interrupted => return Outcome::Interrupted,
            Ending::Failure(failure) => *failure,
            Ending::Broken(reason) => Failure::of_rutile(reason),
        };
        let message = failure.message.clone();
        self.crashes.lock().add(Crash { child, failure });
        Outcome::Crashed(message)
    }

    /// The pause before the child's next attempt, or `None` if it has ended for good.
    fn decide(
        &self,
        state: &mut State,
        index: usize,
        outcome: Outcome,
        backoff: &mut Option<Duration>,
    ) -> Option<Duration> {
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
        if state.is_stopping || self.gives_up(state, &message) {
            return None;
        }
        let siblings = match self.strategy {
            Strategy::OneForOne => state.children.len(),
            Strategy::OneForAll => 0,
            Strategy::RestForOne => index,
        };
        state.children[siblings..].iter_mut().for_each(|sibling| sibling.give(Order::Restart));
        *backoff = Some(backoff.map_or(state.policy.backoff, |last| (last * 2).min(state.policy.max_backoff)));
        *backoff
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
