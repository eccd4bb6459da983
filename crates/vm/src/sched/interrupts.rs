//! Safepoints, interrupt points, and what one thread may do to another.

use super::mailbox::Mail;
use super::{Thread, Wake, attention};
use crate::interp::Jump;
use crate::{ClassId, Data, Held, Result, Sym, Trace, Unwind, Value, Vm, sym};
use std::sync::Arc;

#[derive(Clone, Copy, Trace)]
pub enum Interrupt {
    Raise(Held),
    Kill,
    /// Runs `Primitive.dispatch_signal`. Traps wait for one another.
    Trap(i32),
    /// Runs a method of `Primitive` with one argument. It cannot be masked.
    Call(Sym, Held),
}

#[derive(Clone, Copy, PartialEq, Eq, Trace)]
pub enum Timing {
    Immediate,
    OnBlocking,
    Never,
}

/// The argument of one `Thread.handle_interrupt`.
pub type Mask = Arc<[(ClassId, Timing)]>;

impl Vm {
    /// Queues an interrupt, and wakes the thread if it can take it now.
    pub fn interrupt(&mut self, thread: Data<Thread>, interrupt: Interrupt) {
        if !thread.peek().is_alive() {
            return;
        }
        let target = thread.get_mut(self);
        target.is_killed |= matches!(interrupt, Interrupt::Kill);
        target.interrupts.push_back(interrupt);
        if let Some((wait, waiter)) = self.wait_of(thread) {
            if wait.kind.is_interruptible && self.is_deliverable(thread, &interrupt, true) {
                self.end_wait(waiter, Wake::Interrupted, matches!(interrupt, Interrupt::Trap(_) | Interrupt::Call(..)));
            }
        } else if thread == self.current_thread() {
            self.request(attention::INTERRUPT);
        }
    }

    /// The exceptions that wait to be raised in a thread; `None` stands for a kill.
    pub fn pending_interrupts(&self, thread: Data<Thread>) -> Vec<Option<Value>> {
        let pending = thread.peek().interrupts.iter().filter_map(|interrupt| match interrupt {
            Interrupt::Raise(exception) => Some(Some(exception.get(self))),
            Interrupt::Kill => Some(None),
            _ => None,
        });
        pending.collect()
    }

    fn is_deliverable(&self, thread: Data<Thread>, interrupt: &Interrupt, is_blocking: bool) -> bool {
        let class = match interrupt {
            Interrupt::Raise(exception) => exception.0.class(),
            // As in CRuby, a mask for Object holds a kill back and one for Exception does not.
            Interrupt::Kill => ClassId::INTEGER,
            Interrupt::Trap(_) => return !thread.peek().in_trap,
            Interrupt::Call(..) => return true,
        };
        let timing_in = |mask: &Mask| {
            self.ancestors(class).find_map(|ancestor| mask.iter().find(|(masked, _)| *masked == ancestor).copied())
        };
        match thread.peek().masks.iter().rev().find_map(timing_in) {
            None | Some((_, Timing::Immediate)) => true,
            Some((_, Timing::OnBlocking)) => is_blocking,
            Some((_, Timing::Never)) => false,
        }
    }

    #[inline]
    pub(super) fn has_deliverable_interrupt(&self, thread: Data<Thread>, is_blocking: bool) -> bool {
        thread.peek().interrupts.iter().any(|interrupt| self.is_deliverable(thread, interrupt, is_blocking))
    }

    pub(super) fn run_interrupts(&mut self, is_blocking: bool) -> Result<()> {
        let thread = self.current_thread();
        while let Some(index) =
            thread.peek().interrupts.iter().position(|interrupt| self.is_deliverable(thread, interrupt, is_blocking))
        {
            let interrupt = thread.get_mut(self).interrupts.remove(index).expect("it was just found");
            if !thread.peek().interrupts.is_empty() {
                self.request(attention::INTERRUPT);
            }
            // A handler may change variables that compiled code holds.
            self.compiled.start_epoch();
            match interrupt {
                Interrupt::Raise(exception) => {
                    self.note(|vm| format!("is interrupted by {}", vm.class_name_of(exception.0)))
                }
                Interrupt::Kill => self.note(|_| "is killed".to_owned()),
                _ => {}
            }
            match interrupt {
                Interrupt::Raise(exception) => return Err(Unwind(exception.get(self))),
                Interrupt::Kill => return Err(self.jump(Jump::KillThread)),
                Interrupt::Call(name, argument) => drop(self.call(Value::PRIMITIVE, name, &[argument.0])?),
                Interrupt::Trap(signal) => {
                    thread.get_mut(self).in_trap = true;
                    let result = self.call(Value::PRIMITIVE, sym!("dispatch_signal"), &[signal.into()]);
                    thread.get_mut(self).in_trap = false;
                    result?;
                }
            }
        }
        Ok(())
    }

    /// An interrupt point for a native method: it may raise or run a trap handler, but switches no thread.
    #[inline]
    pub fn check_interrupts(&mut self) -> Result<()> {
        self.read_news();
        if self.current_thread().peek().interrupts.is_empty() { Ok(()) } else { self.run_interrupts(false) }
    }

    /// As `check_interrupts`, where the method would block.
    pub fn check_blocking_interrupts(&mut self) -> Result<()> {
        self.read_news();
        self.run_interrupts(true)?;
        self.tripped_guard().map_or(Ok(()), |token| self.raise_cancellation(token))
    }

    /// The unwinding that ends the current thread.
    pub fn kill_current_thread(&mut self) -> Unwind {
        self.current_thread().get_mut(self).is_killed = true;
        self.jump(Jump::KillThread)
    }

    /// Takes in what other OS threads and signal handlers have sent.
    #[inline]
    pub(super) fn read_news(&mut self) {
        if self.attention() & attention::FROM_OUTSIDE != 0 {
            self.handle_news();
        }
    }

    fn handle_news(&mut self) {
        self.stop_if_told();
        let news = self.mailbox.take(attention::FROM_OUTSIDE & !attention::STOP);
        if news & attention::MAIL != 0 {
            let mut inbox = std::mem::take(&mut self.scheduler.spare_inbox);
            self.mailbox.take_mail(&mut inbox);
            for mail in inbox.drain(..) {
                match mail {
                    Mail::Wake(ticket, wake) => {
                        _ = self
                            .scheduler
                            .remote_waiters
                            .remove(&ticket)
                            .map(|waiter| self.end_wait(waiter, wake, true))
                    }
                    Mail::Task(task) => task(self),
                }
            }
            self.scheduler.spare_inbox = inbox;
        }
        if news & attention::SIGNAL != 0 {
            self.queue_signals();
        }
        // Other news may have ended the deadlock. If it has not, the heap finds it again.
        if news == attention::DEADLOCK {
            self.report_deadlock();
        }
    }

    /// A poll for long native methods. If the heap has been told to stop, it never returns.
    #[inline]
    pub fn stop_if_told(&mut self) {
        if self.attention() & attention::STOP != 0 {
            self.scheduler.is_stopped = true;
            self.suspend_native_stack();
        }
    }

    pub(crate) fn safepoint(&mut self) -> Result<()> {
        self.stop_if_told();
        if self.mailbox.take(attention::COLLECT) != 0 {
            self.collect_as_needed();
        }
        self.check_reserve()
    }

    /// For a `Loop` or `Return`, which has done nothing yet and so can run again after a thread switch.
    pub(crate) fn reach_checkpoint(&mut self, is_interrupt_point: bool) -> Result<()> {
        self.safepoint()?;
        if !is_interrupt_point || self.attention() == 0 {
            return Ok(());
        }
        let was_just_chosen = std::mem::take(&mut self.current_thread().get_mut(self).was_just_chosen);
        if self.reach_interrupt_point(was_just_chosen)? {
            self.current_thread().get_mut(self).was_just_chosen = self.scheduler.simulation.is_some();
            self.rewind();
            return Err(self.switch_thread());
        }
        self.current_thread().get_mut(self).has_grace = false;
        Ok(())
    }

    /// The interrupt point after a built-in method has returned to the program's code.
    pub(crate) fn pass_after_call(&mut self) -> Result<()> {
        if !self.reach_interrupt_point(false)? {
            return Ok(());
        }
        self.current_thread().get_mut(self).is_after_call = true;
        Err(self.switch_thread())
    }

    pub(super) fn check_interrupts_unless_in_grace(&mut self) -> Result<()> {
        if !self.current_thread().peek().has_grace {
            return self.check_interrupts();
        }
        self.read_news();
        if !self.current_thread().peek().interrupts.is_empty() {
            self.request(attention::INTERRUPT);
        }
        Ok(())
    }

    /// True if the current thread has been put back in a queue.
    fn reach_interrupt_point(&mut self, was_just_chosen: bool) -> Result<bool> {
        let asked = self.mailbox.take(attention::TICK | attention::INTERRUPT);
        self.check_interrupts_unless_in_grace()?;
        self.announce_wakes_in_thread();
        Ok(match self.scheduler.simulation {
            Some(simulation) => !was_just_chosen && self.step_simulation(simulation),
            None => asked & attention::TICK != 0 && self.tick(),
        })
    }
}
