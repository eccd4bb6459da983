//! A heap's side of a simulation: it takes its turns from there instead of from its run queue.

use super::{Leaving, Outlook, Plan, Simulation, Turn};
use crate::base::attention;
use crate::exec::sched::{Mutex, Thread, ThreadState};
use crate::exec::{Vm, process};
use crate::gc::Data;
use crate::os::Moment;
impl Vm {
    /// From here on the process runs under `plan`. Only the main heap may exist yet, with one thread.
    pub fn simulate(&mut self, plan: Plan) {
        // A token names threads by number, and must not depend on how many came before the run.
        self.main_thread().get_mut(self).id = process().restart_thread_ids();
        process().simulation.get_or_init(|| Simulation::new(plan, &self.mailbox, self.main_thread().peek().id));
        Moment::use_virtual_clock(|| process().simulation().expect("it was just started").now());
        self.join_observation();
    }

    fn first_deadline(&self) -> Option<Moment> {
        self.scheduler.timers.first_key_value().map(|(&(deadline, _), _)| deadline)
    }

    fn outlook(&self) -> Outlook {
        let scheduler = &self.scheduler;
        Outlook {
            deadline: self.first_deadline(),
            awaits_io: scheduler.io.is_awaited(),
            site: self.site(),
            has_open_waits: !self.scheduler.is_stuck(),
            ..Outlook::default()
        }
    }

    pub(in crate::exec::sched) fn offer_to_simulation(&self, thread: Data<Thread>) {
        self.scheduler
            .simulation
            .into_iter()
            .for_each(|simulation| simulation.offer(thread.peek().id, self.mailbox.id));
    }

    /// Whether a program is to see the thread as asleep. Under a simulation, one that waits for a lock only since its holder
    /// was preempted counts as not having come to it yet, so that waiting for a thread to sleep is no race.
    pub fn seems_asleep(&self, thread: Data<Thread>) -> bool {
        let lock = self.scheduler.simulation.and_then(|_| self.wait_of(thread)?.0.object(self).as_data::<Mutex>());
        let is_settled = |holder: Data<Thread>| {
            holder == self.current_thread() || holder.peek().gave_way || holder.peek().state != ThreadState::Runnable
        };
        thread.peek().state == ThreadState::Parked
            && lock.is_none_or(|lock| lock.peek().holder().is_some_and(is_settled))
    }

    /// The current thread has set a timer.
    #[inline]
    pub(in crate::exec::sched) fn show_timer_to_simulation(&self, deadline: Moment) {
        if let Some(simulation) = self.scheduler.simulation {
            simulation.state.lock().timers.add(
                self.current_thread().peek().id,
                self.site(),
                deadline,
                simulation.now(),
            );
        }
    }

    /// At an interrupt point. True if the current thread has been put back among the runnable ones.
    pub(in crate::exec::sched) fn step_simulation(&mut self, simulation: &Simulation) -> bool {
        let deadline = self.first_deadline();
        let is_solo = self.scheduler.run_queue.is_empty() && process().heap_count() == 1 && !self.mailbox.has_news();
        if let (left @ 1.., known) = &mut self.scheduler.solo_steps
            && is_solo
            && *known == deadline
        {
            *left -= 1;
            simulation.take_solo_step();
            return false;
        }
        let Some(leaving) = simulation.step(self.mailbox.id, self.outlook()) else {
            self.scheduler.solo_steps = (simulation.solo_steps(), deadline);
            return false;
        };
        self.scheduler.leaving = Some(leaving);
        self.make_runnable(self.current_thread(), false);
        true
    }

    pub(in crate::exec::sched) fn next_simulated_thread(&mut self, simulation: &Simulation) -> Data<Thread> {
        let is_runnable = self.current_thread().peek().state == ThreadState::Runnable;
        self.scheduler.solo_steps.0 = 0;
        let by_itself = if is_runnable { Leaving::Passing } else { Leaving::Blocked };
        let leaving = self.scheduler.leaving.take().unwrap_or(by_itself);
        self.current_thread().get_mut(self).gave_way = matches!(leaving, Leaving::Passing | Leaving::Yielding);
        simulation.leave(leaving, self.site());
        loop {
            self.announce_wakes_in_thread();
            match simulation.exchange(self.mailbox.id, self.outlook()) {
                Turn::Run(actor) => return self.scheduler.run_queue.take(actor),
                Turn::Absorb => {
                    self.read_news();
                    self.poll_events();
                }
            }
        }
    }

    /// Comes before an action that other heaps can see. They run in parallel, so under a simulation any
    /// of them may go first, even where no thread of this heap could.
    #[inline]
    pub fn let_other_heaps_run(&mut self) {
        if let Some(simulation) = self.scheduler.simulation.filter(|_| process().heap_count() > 1) {
            let leaving = simulation.step(self.mailbox.id, self.outlook());
            leaving.into_iter().for_each(|leaving| self.hold_heap(simulation, Some(leaving)));
        }
    }

    /// Waits until the current thread is chosen, while the rest of the heap stands still.
    pub(in crate::exec::sched) fn hold_heap(&mut self, simulation: &Simulation, leaving: Option<Leaving>) {
        let actor = self.current_thread().peek().id;
        if let Some(leaving) = leaving {
            self.observe_pause(leaving);
            simulation.leave(leaving, self.site());
        }
        simulation.offer(actor, self.mailbox.id);
        if simulation.exchange(self.mailbox.id, Outlook { held_by: Some(actor), ..self.outlook() }) == Turn::Absorb {
            self.stop_if_told();
        }
        self.observe_start();
    }

    /// Takes up whatever simulation or trace the process has.
    pub fn join_observation(&mut self) {
        self.scheduler.simulation = process().simulation.get();
        self.scheduler.is_observed = self.scheduler.simulation.is_some() || process().observer.is_on();
        if self.scheduler.simulation.is_some() {
            self.request(attention::SIMULATED);
            self.watch_accesses();
        }
        self.observe_start();
    }
}
