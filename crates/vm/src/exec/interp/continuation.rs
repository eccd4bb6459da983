//! Continuations: a copy of a fiber's frames. Locals move to the heap first, so every re-entry shares
//! them; only temporaries are saved and put back.

use super::Jump;
use crate::base::{ClassId, Result, Value};
use crate::code::{Frame, mark};
use crate::exec::Vm;
use crate::exec::sched::Fiber;
use crate::gc::{Data, Payload, Trace};
#[derive(Trace)]
pub struct Continuation {
    fiber: Data<Fiber>,
    zone: usize,
    frames: Vec<Frame>,
    temporaries: Vec<Value>,
    /// The serial number of the innermost boundary or base frame. Native frames cannot be copied, so
    /// the continuation is good only while that frame stands.
    anchor: Value,
}

impl Payload for Continuation {
    fn outside_size(&self) -> usize {
        self.frames.len() * size_of::<Frame>() + self.temporaries.len() * size_of::<Value>()
    }
}

fn temporaries(frame: &Frame) -> &[Value] {
    &frame.scope.registers()[frame.scope.unit().locals..]
}

fn anchors(frames: &[Frame]) -> impl Iterator<Item = Value> {
    frames.iter().rev().filter(|frame| frame.scope.has(mark::TRAMPOLINE)).map(|frame| frame.scope.registers()[0])
}

impl Vm {
    /// The continuation of the running native method, which must end in a tail action.
    pub fn capture_continuation(&mut self, class: ClassId) -> Data<Continuation> {
        self.leave_native();
        for index in 0..self.stack.depth() {
            if !self.stack.frames()[index].scope.has(mark::ESCAPED) {
                self.escape(index);
            }
        }
        let (frames, mut saved) = (self.stack.frames(), Vec::new());
        frames.iter().for_each(|frame| saved.extend_from_slice(temporaries(frame)));
        let (fiber, anchor) = (self.current_fiber(), anchors(frames).next().expect("a stack has a base frame"));
        self.new_data(
            class,
            Continuation { fiber, zone: fiber.peek().zone, frames: frames.to_vec(), temporaries: saved, anchor },
        )
    }

    /// Never gives `Ok`.
    pub fn call_continuation(&mut self, continuation: Data<Continuation>, value: Value) -> Result {
        let (saved, fiber) = (continuation.peek(), self.current_fiber());
        let refusal = if saved.fiber.peek().thread != fiber.peek().thread {
            "continuation called across threads"
        } else if saved.fiber != fiber {
            "continuation called across fiber"
        } else if saved.zone != fiber.peek().zone {
            "continuation called across stack rewinding barrier"
        } else if !anchors(self.stack.frames()).any(|anchor| anchor == saved.anchor) {
            "continuation called after the built-in method around it has returned"
        } else {
            return Err(self.jump(Jump::Continue { continuation, value }));
        };
        Err(self.runtime_error(refusal))
    }

    /// Replaces the frames, unless native frames that the continuation lacks must be left first.
    pub(super) fn try_restore(&mut self, continuation: Data<Continuation>, value: Value) -> bool {
        let saved = continuation.peek();
        if !self.stack.top().scope.has(mark::TRAMPOLINE) || anchors(self.stack.frames()).next() != Some(saved.anchor) {
            return false;
        }
        self.caches.start_epoch();
        while self.stack.depth() > 0 {
            self.pop_frame();
        }
        if self.stack.frames.wrapping_add(saved.frames.len()) > self.stack.frames_end {
            self.stack.reserve(saved.frames.len(), 0);
        }
        let mut remaining = &saved.temporaries[..];
        for frame in &saved.frames {
            let own = remaining.split_off(..temporaries(frame).len()).expect("each frame's were saved");
            self.stack.top = self.stack.top.wrapping_add(1);
            // SAFETY: there is room, as checked above. All its registers are in its Env.
            unsafe {
                self.stack.top.write(Frame {
                    top: self.stack.regs,
                    pc: frame.scope.unit().current_pc(frame.pc),
                    ..*frame
                })
            };
            self.stack.top_mut().scope.registers_mut()[frame.scope.unit().locals..].copy_from_slice(own);
        }
        self.deliver(value);
        true
    }
}
