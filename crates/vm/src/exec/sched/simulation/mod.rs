//! Running a program under a chosen schedule, in virtual time.
//!
//! All heaps pass one baton, so one OS thread runs at a time and the run is a function of the chooser's
//! decisions. Before each decision, every heap that has mail or a due timer gets the baton to take that
//! in, in a fixed order. The decision is then made among the runnable threads of all heaps.
//!
//! Invariant: only the heap that holds the baton runs. Every other waits for it, or has not started.
//! Locks: `state`, then `contention`. Mailboxes are read under them through their atomics alone.

use crate::base::attention;
use crate::exec::process;
use crate::exec::sched::Mailbox;
use crate::os::Moment;
mod accesses;
mod chooser;
mod contention;
mod heap;
mod timers;

pub(crate) use chooser::Leaving;
pub use chooser::{Actor, CLOCK, Departure, Site, Strategy};
pub use contention::{Findings, Location, Usage};
pub use timers::TimerId;

use chooser::{Chooser, Point};
use contention::Contention;
use hashbrown::HashMap;
use parking_lot::{Condvar, Mutex, MutexGuard};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};
use timers::Timers;

/// Virtual nanoseconds. They err on the quick side, so that work which would meet a deadline meets it here too.
const STEP: u64 = 10;
const CLOCK_READING: u64 = 50;
const PASS: u64 = 1_000;
const STEPS_PER_SLICE: u64 = 10_000;
/// Under a low step limit slices are shorter, so that every thread still gets its turns.
const MIN_SLICES: u64 = 20;
/// How long real I/O gets to happen before time jumps past it.
const IO_PATIENCE: Duration = Duration::from_millis(20);
/// How long a trapped signal gets to end a sleep that nothing else could.
const SIGNAL_PATIENCE: Duration = Duration::from_secs(5);

/// Hears of what a run does. The explorer implements it.
pub trait Witness: Send {
    /// A decision among `candidates`, of which the first is the one whose turn it was. It may follow an access at one of
    /// the plan's recorded sites.
    fn decided(&mut self, choice: Departure, candidates: &[Actor], is_preemptible: bool, follows_access: bool);
    /// This is now a child process of the program, which is no part of the run.
    fn forked(&mut self);
    /// The run can never end. It must end the process.
    fn gave_up(&mut self, reason: Hang) -> !;
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Hang {
    StepLimit,
    /// Nothing can run, and some thread sleeps with no limit, which is no deadlock to Ruby.
    EndlessSleep,
}

pub struct Plan {
    pub strategy: Strategy,
    /// For the strategy's choices.
    pub schedule_seed: u64,
    /// For `rand` and its kin.
    pub program_seed: u64,
    /// What the wall clock starts at, since 1970, and what the monotonic one does.
    pub started_at: Duration,
    pub epoch: Moment,
    pub max_steps: u64,
    /// How often a thread may touch shared data, while none waits or ends, before it counts as retrying for ever.
    pub max_retries: u64,
    /// How far time may jump ahead of runnable threads in one run, so that a generous timeout never fires by accident.
    pub stall: Duration,
    /// The accesses that the witness hears of, and that go on record if there is one.
    pub recorded_sites: Vec<Site>,
    /// These come due as soon as they are set.
    pub hasty_timers: Vec<TimerId>,
    pub witness: Box<dyn Witness>,
}

/// What the chooser needs to know of a heap that has given the baton up.
#[derive(Clone, Copy, Default)]
struct Outlook {
    deadline: Option<Moment>,
    awaits_io: bool,
    has_open_waits: bool,
    /// Where its current thread stands.
    site: Site,
    /// In the middle of a method, so only this thread can go on, and it cannot take mail in.
    held_by: Option<Actor>,
    /// It has ended, and only waits for heaps that it has stopped.
    is_settling: bool,
}

struct Member {
    mailbox: Arc<Mailbox>,
    outlook: Outlook,
    should_poll: bool,
    turn: Option<Turn>,
    woken: Arc<Condvar>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Turn {
    /// Take in mail, timers and I/O.
    Absorb,
    Run(Actor),
}

struct State {
    heaps: Vec<Member>,
    /// In the order in which they became runnable, each with its heap's id.
    ready: Vec<(Actor, u64)>,
    point: Point,
    visits: HashMap<(Actor, Site), u64>,
    steps: u64,
    /// Those that count towards the limit.
    contended_steps: u64,
    /// Each thread's shared accesses since any waited or ended, and the count of all at the last step.
    retries: HashMap<Actor, u64>,
    counted_accesses: u64,
    max_retries: u64,
    slice_started: u64,
    stalled: u64,
    stall_allowance: u64,
    timers: Timers,
    /// Real time spent waiting for I/O since time last jumped.
    io_waited: Duration,
    max_steps: u64,
    chooser: Chooser,
    random: fastrand::Rng,
    witness: Box<dyn Witness>,
}

pub struct Simulation {
    state: Mutex<State>,
    contention: Mutex<Contention>,
    now: AtomicU64,
    /// The wall clock less the monotonic one.
    wall_offset: i64,
}

impl Simulation {
    pub(crate) fn new(plan: Plan, main: &Arc<Mailbox>, actor: Actor) -> Self {
        let contention = Contention::new(actor, &plan);
        let state = State {
            heaps: Vec::new(),
            ready: Vec::new(),
            point: Point { actor, step: 0, leaving: Leaving::Blocked, is_ambushed: false },
            visits: HashMap::new(),
            contended_steps: 0,
            retries: HashMap::new(),
            counted_accesses: 0,
            timers: Timers::new(plan.hasty_timers),
            max_retries: plan.max_retries,
            stall_allowance: plan.stall.as_nanos().try_into().unwrap_or(u64::MAX),
            steps: 0,
            slice_started: 0,
            stalled: 0,
            io_waited: Duration::ZERO,
            max_steps: plan.max_steps,
            chooser: Chooser::new(plan.strategy, plan.schedule_seed),
            random: fastrand::Rng::with_seed(plan.program_seed),
            witness: plan.witness,
        };
        let simulation = Self {
            state: Mutex::new(state),
            now: AtomicU64::new(plan.epoch.as_nanos() as u64),
            contention: Mutex::new(contention),
            wall_offset: i64::try_from(plan.started_at.as_nanos()).unwrap_or(0) - plan.epoch.as_nanos(),
        };
        simulation.add_heap(main);
        let mut state = simulation.state.lock();
        (state.heaps[0].outlook, state.heaps[0].turn) = (Outlook::default(), Some(Turn::Run(actor)));
        drop(state);
        simulation
    }

    pub(crate) fn now(&self) -> Moment {
        Moment::from_nanos(self.now.load(Relaxed) as i64)
    }

    /// Stands in for the wall clock, in nanoseconds since 1970.
    pub fn time_of_day(&self) -> i64 {
        self.uptime().saturating_add(self.wall_offset)
    }

    /// Stands in for the monotonic clock, as the program reads it.
    pub fn uptime(&self) -> i64 {
        self.now.fetch_add(CLOCK_READING, Relaxed) as i64
    }

    pub fn findings(&self) -> Findings {
        self.contention.lock().findings()
    }

    /// Stands in for the system's randomness.
    pub fn fill_random(&self, bytes: &mut [u8]) {
        self.state.lock().random.fill(bytes);
    }

    pub(super) fn add_heap(&self, mailbox: &Arc<Mailbox>) {
        let outlook = Outlook { deadline: Some(self.now()), ..Outlook::default() };
        self.state.lock().heaps.push(Member {
            mailbox: mailbox.clone(),
            outlook,
            should_poll: false,
            turn: None,
            woken: Arc::default(),
        });
    }

    /// Puts off the first turn of a heap that has not started.
    pub(super) fn delay_heap(&self, heap: u64, start: Moment) {
        self.state.lock().member(heap).outlook.deadline = Some(start);
    }

    /// The heap has ended. If it holds the baton, that goes on.
    pub(super) fn remove_heap(&self, heap: u64) {
        let mut state = self.state.lock();
        let holds_baton = state.member(heap).turn.is_some();
        state.heaps.retain(|member| member.mailbox.id != heap);
        state.ready.retain(|&(_, own)| own != heap);
        if holds_baton {
            self.pass_baton(&mut state);
        }
    }

    pub(super) fn forget_other_threads(&self) {
        let mut state = self.state.lock();
        state.ready.clear();
        state.witness.forked();
    }

    fn offer(&self, actor: Actor, heap: u64) {
        let mut state = self.state.lock();
        let place = if state.timers.is_hurrying { 0 } else { state.ready.len() };
        state.ready.insert(place, (actor, heap));
        if actor != state.point.actor {
            self.contention.lock().meet(actor, state.point.actor);
        }
    }

    /// Counts a step of the running thread. Gives how it must leave, if anything else could happen now.
    fn step(&self, heap: u64, outlook: Outlook) -> Option<Leaving> {
        let mut state = self.state.lock();
        state.member(heap).outlook = outlook;
        self.count_step(&mut state, outlook.site, Leaving::Preemptible);
        let is_slice_over = state.steps - state.slice_started >= STEPS_PER_SLICE.min(state.max_steps / MIN_SLICES + 1);
        let is_alone = state.ready.is_empty() && self.needs_attention(&state).is_none() && self.stall(&state).is_none();
        let may_go_on = is_alone && state.timers.overdue.is_none();
        if is_slice_over { Some(Leaving::Yielding) } else { (!may_go_on).then_some(Leaving::Preemptible) }
    }

    /// How many steps a thread that is alone may take before a timer could matter.
    fn solo_steps(&self) -> u64 {
        const MOST: u64 = 256;
        let state = self.state.lock();
        let wait = Self::next_deadline(&state).map_or(u64::MAX, |deadline| deadline.remaining().as_nanos() as u64);
        (wait.saturating_sub(state.stall_allowance - state.stalled) / STEP).min(MOST)
    }

    fn take_solo_step(&self) {
        self.now.fetch_add(STEP, Relaxed);
    }

    /// A thread that runs alone is only working, unless it polls or retries for what no other thread or timer can bring about.
    fn count_step(&self, state: &mut State, site: Site, leaving: Leaving) {
        self.now.fetch_add(if leaving == Leaving::Passing { PASS } else { STEP }, Relaxed);
        let has_rival = state.ready.iter().any(|&(actor, _)| actor != state.point.actor);
        let has_timer = Self::next_deadline(state).is_some();
        let waits = leaving == Leaving::Blocked || (leaving == Leaving::Passing && !has_timer);
        state.steps += 1;
        state.contended_steps += u64::from(has_rival || waits);
        let awaits_io = state.heaps.iter().any(|member| member.outlook.awaits_io);
        let may_get_on = has_timer || awaits_io || leaving == Leaving::Blocked;
        let is_alone = !has_rival && !may_get_on;
        let contention = self.contention.lock();
        let (polls, shared_accesses) = (if is_alone { contention.polls } else { 0 }, contention.shared_accesses);
        drop(contention);
        let accesses = shared_accesses - std::mem::replace(&mut state.counted_accesses, shared_accesses);
        if may_get_on {
            state.retries.clear();
        }
        if state.contended_steps.max(polls) > state.max_steps || (!may_get_on && state.are_all_retrying(accesses)) {
            state.witness.gave_up(Hang::StepLimit);
        }
        state.visit(site);
    }

    /// The running thread stops running. Other heaps poll their I/O only if it blocked or ended, and not if it was preempted.
    fn leave(&self, leaving: Leaving, site: Site) {
        let mut state = self.state.lock();
        state.point.leaving = leaving;
        if leaving != Leaving::Preemptible {
            self.count_step(&mut state, site, leaving);
            state.heaps.iter_mut().for_each(|member| member.should_poll = true);
        }
    }

    /// Gives the baton up, and returns with it.
    fn exchange(&self, heap: u64, outlook: Outlook) -> Turn {
        let mut state = self.state.lock();
        let member = state.member(heap);
        (member.outlook, member.turn) = (outlook, None);
        self.pass_baton(&mut state);
        Self::await_turn(state, heap)
    }

    fn await_turn(mut state: MutexGuard<State>, heap: u64) -> Turn {
        let woken = state.member(heap).woken.clone();
        loop {
            if let Some(turn) = state.member(heap).turn {
                return turn;
            }
            woken.wait(&mut state);
        }
    }

    pub(super) fn await_first_turn(&self, heap: u64) {
        Self::await_turn(self.state.lock(), heap);
    }

    /// Lets the heaps that have been stopped end.
    pub(super) fn settle(&self, heap: u64) {
        let mut state = self.state.lock();
        state.ready.retain(|&(_, own)| own != heap);
        drop(state);
        self.exchange(heap, Outlook { is_settling: true, ..Outlook::default() });
    }

    fn needs_attention(&self, state: &State) -> Option<usize> {
        let is_due = |member: &Member| match member.outlook {
            Outlook { is_settling: true, .. } => false,
            Outlook { held_by: Some(_), .. } => member.mailbox.is_told_to_stop(),
            Outlook { deadline, awaits_io, .. } => {
                member.mailbox.has_news()
                    || deadline.is_some_and(|deadline| deadline <= self.now())
                    || (awaits_io && member.should_poll)
            }
        };
        state
            .heaps
            .iter()
            .position(is_due)
            .or_else(|| state.heaps.iter().rposition(|member| member.outlook.is_settling))
    }

    fn next_deadline(state: &State) -> Option<Moment> {
        state
            .heaps
            .iter()
            .filter(|member| member.outlook.held_by.is_none())
            .filter_map(|member| member.outlook.deadline)
            .min()
    }

    /// How long it is until the next timer, if the run may stall that long.
    fn stall(&self, state: &State) -> Option<u64> {
        let wait = Self::next_deadline(state)?.remaining().as_nanos() as u64;
        if wait > state.stall_allowance {
            self.contention.lock().note_unexplored_wait(Duration::from_nanos(wait));
        }
        (wait <= state.stall_allowance - state.stalled).then_some(wait)
    }

    fn pass_baton(&self, state: &mut State) {
        let (index, turn) = loop {
            if let Some(index) = self.needs_attention(state) {
                state.heaps[index].should_poll = false;
                break (index, Turn::Absorb);
            }
            if let Some(granted) = self.decide(state) {
                break granted;
            }
        };
        state.heaps[index].turn = Some(turn);
        state.heaps[index].woken.notify_one();
    }

    /// `None` if time has passed instead.
    fn decide(&self, state: &mut State) -> Option<(usize, Turn)> {
        let overdue = state.timers.overdue.take();
        state.timers.is_hurrying = overdue.is_some();
        if let Some(deadline) = overdue {
            self.now.fetch_max(deadline.as_nanos() as u64, Relaxed);
            return None;
        }
        let heap_index = |heap: u64| state.heaps.iter().position(|member| member.mailbox.id == heap);
        let may_run = |&&(actor, heap): &&(Actor, u64)| {
            heap_index(heap).is_some_and(|index| state.heaps[index].outlook.held_by.is_none_or(|own| own == actor))
        };
        let mut candidates: Vec<Actor> = state.ready.iter().filter(may_run).map(|&(actor, _)| actor).collect();
        if candidates.is_empty() {
            self.pass_time(state);
            return None;
        }
        let Point { actor, step, leaving, .. } = state.point;
        let own_place =
            candidates.iter().position(|&candidate| candidate == actor).filter(|_| leaving == Leaving::Preemptible);
        candidates[..=own_place.unwrap_or(0)].rotate_right(1);
        let stall = self.stall(state);
        candidates.extend(stall.map(|_| CLOCK));
        let mut next = candidates[0];
        if candidates.len() > 1 {
            state.point.is_ambushed = self.contention.lock().spring_ambush(actor);
            next = state.chooser.choose(&state.point, &candidates);
            let follows_access = self.contention.lock().take_recorded(actor);
            state.witness.decided(Departure { actor, step, next }, &candidates, own_place.is_some(), follows_access);
        }
        if let (CLOCK, Some(stall)) = (next, stall) {
            process().observer.note_stall(Duration::from_nanos(stall));
            self.now.fetch_add(stall, Relaxed);
            state.stalled += stall;
            self.contention.lock().stalled_for.extend(state.timers.due_at(self.now()));
            state.visit(step as Site);
            return None;
        }
        let (_, heap) = state.ready.remove(state.ready.iter().position(|&(ready, _)| ready == next)?);
        if next != actor || leaving != Leaving::Preemptible {
            state.slice_started = state.steps;
        }
        (state.point.actor, state.point.leaving) = (next, Leaving::Blocked);
        state.visit(0);
        Some((state.heaps.iter().position(|member| member.mailbox.id == heap)?, Turn::Run(next)))
    }

    /// No thread can run. Time jumps to the next timer, unless the world outside may act first.
    fn pass_time(&self, state: &mut State) {
        const PAUSE: Duration = Duration::from_micros(200);
        let deadline = Self::next_deadline(state);
        let awaits_io = state.heaps.iter().any(|member| member.outlook.awaits_io);
        let is_busy_outside = process().os_threads().pool.has_calls() || (awaits_io && has_child_process());
        let is_patient = awaits_io && (deadline.is_none() || state.io_waited < IO_PATIENCE);
        let has_open_waits = state.heaps.iter().any(|member| member.outlook.has_open_waits);
        let awaits_signal =
            deadline.is_none() && has_open_waits && process().signals.has_traps() && state.io_waited < SIGNAL_PATIENCE;
        if is_busy_outside || is_patient || awaits_signal {
            let started = Instant::now();
            std::thread::sleep(PAUSE);
            state.io_waited += started.elapsed();
            self.now.fetch_add(started.elapsed().as_nanos() as u64, Relaxed);
            state.heaps.iter_mut().for_each(|member| member.should_poll = true);
        } else if let Some(deadline) = deadline {
            state.io_waited = Duration::ZERO;
            self.now.fetch_max(deadline.as_nanos() as u64, Relaxed);
        } else if has_open_waits {
            if self.needs_attention(state).is_none() {
                state.witness.gave_up(Hang::EndlessSleep);
            }
        } else {
            process().main_heap().alert(attention::DEADLOCK);
        }
    }
}

impl State {
    /// Adds to the running thread's shared accesses. While one runnable thread has few, it may yet set the others free.
    fn are_all_retrying(&mut self, accesses: u64) -> bool {
        if accesses == 0 {
            return false;
        }
        *self.retries.entry(self.point.actor).or_default() += accesses;
        let mut runnable = std::iter::once(self.point.actor).chain(self.ready.iter().map(|&(actor, _)| actor));
        runnable.all(|actor| self.retries.get(&actor).is_some_and(|&count| count > self.max_retries))
    }

    /// Names the running thread's next step.
    fn visit(&mut self, site: Site) {
        let visits = self.visits.entry((self.point.actor, site)).or_default();
        *visits += 1;
        self.point.step = *visits << Site::BITS | u64::from(site);
    }

    fn member(&mut self, heap: u64) -> &mut Member {
        self.heaps.iter_mut().find(|member| member.mailbox.id == heap).expect("a heap is a member until it retires")
    }
}

fn has_child_process() -> bool {
    use rustix::process::{WaitId, WaitIdOptions, waitid};
    waitid(WaitId::All, WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT).is_ok()
}
