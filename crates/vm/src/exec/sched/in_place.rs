//! Running a resumed fiber on top of its resumer's compiled code, as if it were a call.
//!
//! Any other switch starts an epoch, so compiled code is left and the interpreter later takes its frames up. Here the
//! resumer's code stays on the native stack, and goes on if the fiber yields back within the epoch. Its frames are written
//! all the same, so whatever else happens, it is enough to start an epoch and return.

use super::{Fiber, Resume};
use crate::base::{Result, Unwind, Value};
use crate::exec::Vm;
use crate::exec::jit::Floor;
use crate::gc::Data;

impl Vm {
    /// With no compiled code there is nothing to keep. Fibers that resume one another must not fill the native stack.
    #[inline]
    pub(super) fn may_resume_in_place(&mut self) -> bool {
        self.caches.machine_code.get_mut().active > 0 && self.native_stacks.is_shallow()
    }

    /// For a fiber to which `pass_value` could switch.
    #[inline]
    pub(super) fn resume_in_place(&mut self, fiber: Data<Fiber>, value: Value) -> Result {
        let (resumer, epoch) = (self.current_fiber(), self.caches.epoch());
        self.exchange_fibers(fiber).is_in_place = true;
        self.deliver(value);
        let step = self.run_until_switch();
        // The epoch comes first, since once it has ended the resumer may be gone.
        if step == Unwind::SWITCHED
            && self.caches.epoch() == epoch
            && self.current_fiber() == resumer
            && let Resume::Deliver(value) = resumer.peek().resume
        {
            resumer.get_mut(self).resume = Resume::Proceed;
            return Ok(self.root(value));
        }
        self.caches.start_epoch();
        Err(step)
    }

    /// With no new epoch, only the compiled code above `resume_in_place` is left. If that has returned meanwhile, the
    /// usual loop delivers the value.
    #[inline]
    pub(super) fn yield_in_place(&mut self, resumer: Data<Fiber>, value: Value) -> Unwind {
        self.exchange_fibers(resumer).resume = Resume::Deliver(value);
        Unwind::SWITCHED
    }

    /// Gives the next step, which is an action.
    #[inline]
    fn run_until_switch(&mut self) -> Unwind {
        self.heap.roots.release();
        match self.interpret(Floor::NONE) {
            Ok(value) => self.finish_fiber(Ok(value)),
            Err(step) if step.is_action() => step,
            Err(thrown) => self.catch(thrown).expect("a fiber with a boundary runs above that"),
        }
    }
}
