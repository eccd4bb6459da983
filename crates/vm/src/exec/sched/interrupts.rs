//! Safepoints, interrupt points, and what one thread may do to another.

use super::{Mail, Thread, Wake};
use crate::base::{ClassId, Result, Unwind, Value, attention};
use crate::exec::Vm;
use crate::exec::interp::Jump;
use crate::gc::{Data, Held, Trace};
use rutile_compiler::{Sym, sym};
use std::sync::Arc;

#[derive(Clone, Copy, Trace)]
pub enum Interrupt {
    Raise(Held),
    Kill,
    /// Runs `Primitive.dispatch_signal`. Traps wait for one another.
    Trap(i32),
    /// Runs the finalizers of one collected object.
    Finalize,
    /// Runs a method of `Primitive` with one argument. It cannot be masked, and does not wait for a finalizer.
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
                self.end_wait(waiter, Wake::Interrupted, !matches!(interrupt, Interrupt::Raise(_) | Interrupt::Kill));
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

    /// When the thread may take the interrupt, under its present masks.
    fn timing(&self, thread: Data<Thread>, interrupt: &Interrupt) -> Timing {
        let class = match interrupt {
            Interrupt::Call(..) => return Timing::Immediate,
            // An exception raised in a finalizer is discarded, so an interrupt must wait until the finalizer has ended.
            _ if thread.peek().is_in_finalizer() => return Timing::Never,
            Interrupt::Trap(_) if thread.peek().in_trap => return Timing::Never,
            Interrupt::Trap(_) | Interrupt::Finalize => return Timing::Immediate,
            Interrupt::Raise(exception) => exception.0.class(),
            // As in CRuby, a mask for Object holds a kill back and one for Exception does not.
            Interrupt::Kill => ClassId::INTEGER,
        };
        let timing_in = |mask: &Mask| {
            self.classes
                .ancestors(class)
                .find_map(|ancestor| mask.iter().find(|(masked, _)| *masked == ancestor).copied())
        };
        thread.peek().masks.iter().rev().find_map(timing_in).map_or(Timing::Immediate, |(_, timing)| timing)
    }

    fn is_deliverable(&self, thread: Data<Thread>, interrupt: &Interrupt, is_blocking: bool) -> bool {
        match self.timing(thread, interrupt) {
            Timing::Immediate => is_blocking || !thread.peek().fiber().peek().is_atomic,
            Timing::OnBlocking => is_blocking,
            Timing::Never => false,
        }
    }

    #[inline]
    pub(super) fn has_deliverable_interrupt(&self, thread: Data<Thread>, is_blocking: bool) -> bool {
        // Every wait asks, so the usual answer takes no call.
        let pending = &thread.peek().interrupts;
        !pending.is_empty() && pending.iter().any(|interrupt| self.is_deliverable(thread, interrupt, is_blocking))
    }

    pub(super) fn run_interrupts(&mut self, is_blocking: bool) -> Result<()> {
        let thread = self.current_thread();
        while let Some(index) =
            thread.peek().interrupts.iter().position(|interrupt| self.is_deliverable(thread, interrupt, is_blocking))
        {
            self.run_interrupt(index)?;
        }
        // A finalizer may switch to another fiber, which can then take what has been waiting.
        if !thread.peek().interrupts.is_empty() && thread.peek().is_in_finalizer() {
            self.request(attention::INTERRUPT);
        }
        Ok(())
    }

    fn run_interrupt(&mut self, index: usize) -> Result<()> {
        let thread = self.current_thread();
        let interrupt = thread.get_mut(self).interrupts.remove(index).expect("it was just found");
        if !thread.peek().interrupts.is_empty() {
            self.request(attention::INTERRUPT);
        }
        // A handler may change variables that compiled code holds.
        self.caches.start_epoch();
        match interrupt {
            Interrupt::Raise(exception) => {
                self.note(|vm| format!("is interrupted by {}", vm.class_name_of(exception.0)));
                Err(Unwind(exception.get(self)))
            }
            Interrupt::Kill => {
                self.note(|_| "is killed".to_owned());
                Err(self.jump(Jump::KillThread))
            }
            Interrupt::Finalize => self.finalize_next(),
            Interrupt::Call(name, argument) => self.call(Value::PRIMITIVE, name, &[argument.0]).map(drop),
            Interrupt::Trap(signal) => {
                thread.get_mut(self).in_trap = true;
                let result = self.call(Value::PRIMITIVE, sym!("dispatch_signal"), &[signal.into()]);
                thread.get_mut(self).in_trap = false;
                result.map(drop)
            }
        }
    }

    /// Comes before a system call that could have to wait, whether it will or not. It raises what a mask holds back
    /// until the thread blocks, and runs no Ruby.
    #[inline]
    pub fn blocking_point(&mut self) -> Result<()> {
        let thread = self.current_thread();
        let is_due = |interrupt| self.timing(thread, interrupt) == Timing::OnBlocking;
        let Some(index) = thread.peek().interrupts.iter().position(is_due) else { return Ok(()) };
        self.require_frames()?;
        self.run_interrupt(index)
    }

    /// For a long computation in a native method: other threads may run, and it may raise.
    #[inline]
    pub fn interrupt_point(&mut self) -> Result<()> {
        self.require_frames()?;
        if self.attention() == 0 {
            Ok(())
        } else {
            self.call(Value::PRIMITIVE, sym!("pass_interrupt_point"), &[]).map(drop)
        }
    }

    /// While it is set, the current fiber has no interrupt points but its waits. Gives the old setting.
    pub fn set_atomic(&mut self, is_atomic: bool) -> bool {
        if !self.current_thread().peek().interrupts.is_empty() {
            self.request(attention::INTERRUPT);
        }
        std::mem::replace(&mut self.current_fiber().get_mut(self).is_atomic, is_atomic)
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
            // One that is resting has no native method to leave.
            if !self.scheduler.is_resting {
                self.suspend_native_stack();
            }
        }
    }

    pub(crate) fn safepoint(&mut self) -> Result<()> {
        self.stop_if_told();
        let asked = self.mailbox.take(attention::COLLECT | attention::SAMPLE);
        if asked & attention::SAMPLE != 0 {
            self.take_sample(false);
        }
        if asked & attention::COLLECT != 0 {
            self.collect_as_needed();
            if self.attention() & attention::SAMPLE != 0 {
                self.take_sample(true);
            }
        }
        self.check_reserve()
    }

    /// The safepoint of a `Loop` or `Return`, and perhaps its interrupt point. The instruction has had no effect yet, so after
    /// a thread switch it simply runs again.
    pub(crate) fn reach_checkpoint(&mut self, is_interrupt_point: bool) -> Result<()> {
        self.safepoint()?;
        if !is_interrupt_point || self.attention() == 0 || self.current_fiber().peek().is_atomic {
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
        if self.current_fiber().peek().is_atomic || !self.reach_interrupt_point(false)? {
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
