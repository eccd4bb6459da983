//! The running fiber's frames, as a debugger sees them.

use super::Location;
use crate::base::{ClassId, Value};
use crate::code::{Env, mark};
use crate::exec::Vm;

pub struct InspectedFrame {
    pub location: Location,
    pub this: Value,
    /// The class that has the running method.
    pub owner: Option<ClassId>,
    /// `None` for a built-in method.
    pub env: Option<Env>,
}

impl Vm {
    /// One for each line of the backtrace, the innermost first. The frames' variables move to the heap.
    pub fn inspect_frames(&self) -> Vec<InspectedFrame> {
        // In the order of the backtrace's steps: a context, a receiver, and the frame if it is the program's.
        let mut steps = Vec::new();
        for (index, frame) in self.stack.frames().iter().enumerate() {
            let this = frame.scope.registers()[0];
            steps.extend(frame.via().map(|context| (context, this, None)));
            if !frame.scope.has(mark::TRAMPOLINE) {
                steps.push((frame.scope.context, this, (!frame.scope.unit().is_builtin).then_some(index)));
            }
            steps.extend(frame.native().map(|call| (call.context, call.this, None)));
        }
        let inspect = |(location, step): (Location, usize)| {
            let (context, this, index) = steps[step];
            let owner = context.get(self).method.as_ref().map(|_| context.get(self).owner);
            InspectedFrame { location, this: self.root(this), owner, env: index.map(|index| self.escape(index)) }
        };
        self.backtrace().get(self).numbered_locations(self).into_iter().rev().map(inspect).collect()
    }
}
