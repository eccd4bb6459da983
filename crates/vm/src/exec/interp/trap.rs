//! Running an instruction that a trap stands in for, after reporting what comes before it.

use crate::base::{Result, Unwind, Value};
use crate::code::{Scope, event, mark};
use crate::exec::Vm;
use crate::object::Array;
use rutile_compiler::Op;
use rutile_compiler::marks::MarkKind;
use rutile_compiler::op::jump_target;

const DONE: Result = Err(Unwind::PUSHED);

impl Vm {
    #[cold]
    #[inline(never)]
    pub(super) fn run_trap(&mut self) -> Result {
        let unit = self.stack.top().scope.unit;
        let unit = unit.peek();
        let (mut position, mut skipped) = (unit.position(self.stack.top().pc).expect("a trap is running"), 0);
        loop {
            let (op, marks) = (unit.body().ops[position], unit.marks_at(position));
            // This comes first, since after a thread switch the instruction runs again.
            if let Op::Loop { .. } | Op::Return { .. } = op {
                self.reach_checkpoint(true)?;
            }
            let events = self.caches.units.listening.in_code(&unit.code);
            unit.lay_traps(events);
            if events & event::ACCESS != 0 {
                self.simulate_instruction(op, position)?;
            }
            self.report_step(events & !event::ACCESS, position, &marks[skipped..])?;
            let Op::Loop { offset } = op else { return self.step(op, events & event::STEP != 0) };
            self.jump_by(offset);
            let Some(MarkKind::BackEdge { skipped: before_loop }) = marks.last().map(|mark| mark.kind) else {
                return DONE;
            };
            (position, skipped) = (jump_target(position, offset), before_loop.into());
            self.jump_by(1);
            self.heap.roots.release();
        }
    }

    fn jump_by(&mut self, offset: i32) {
        self.stack.top_mut().pc = self.stack.top().pc.wrapping_offset(offset as isize);
    }

    fn jump_if(&mut self, is_taken: bool, offset: i32) -> Result {
        self.jump_by(if is_taken { offset } else { 0 });
        DONE
    }

    fn outer_scope(&self, depth: u16) -> Scope {
        *self.stack.top().scope.chain().nth(depth.into()).expect("the scope exists")
    }

    /// The plain form of what the interpreter's loop does, with no fast path.
    fn step(&mut self, op: Op, is_charging: bool) -> Result {
        match op {
            Op::Move { src, .. } => Ok(self.register(src)),
            Op::LoadNil { .. } => Ok(Value::NIL),
            Op::LoadBool { value, .. } => Ok(value.into()),
            Op::LoadInt { value, .. } => Ok(value.into()),
            Op::LoadSymbol { name, .. } => Ok(name.into()),
            Op::LoadPrimitive { .. } => Ok(Value::PRIMITIVE),
            Op::LoadOnce { slot, offset, .. } => {
                let known = self.stack.top().scope.unit().once[usize::from(slot)].get().value().if_set();
                known.into_iter().for_each(|value| self.deliver(value));
                self.jump_if(known.is_some(), offset)
            }
            Op::ToString { src, .. } if self.register(src).as_string().is_some() => Ok(self.register(src)),
            Op::GetOuter { depth, index, .. } => Ok(self.outer_scope(depth).registers()[usize::from(index)]),
            Op::SetOuter { src, depth, index } => {
                let mut scope = self.outer_scope(depth);
                scope.registers_mut()[usize::from(index)] = self.register(src);
                if scope.has(mark::ESCAPED) {
                    self.barrier(scope.env, self.register(src));
                }
                DONE
            }
            Op::PassBlockParam { depth, index, .. } => {
                let scope = self.outer_scope(depth);
                Ok(scope.registers()[usize::from(index)].if_set().unwrap_or(scope.block))
            }
            // Making the Proc is always right.
            Op::IsBareBlock { .. } => Ok(Value::FALSE),
            Op::BlockGiven { .. } => Ok((!self.stack.top().scope.block.is_nil()).into()),
            Op::ArraySize { array, .. } => Ok(self.register(array).as_array().map_or(0, Array::len).into()),
            Op::ArrayAt { array, index, .. } => {
                let place = self.register(array).as_array().zip(self.register(index).as_int());
                Ok(place.and_then(|(array, index)| array.get(self, index as usize)).into())
            }
            Op::Switch { .. } => DONE,
            Op::Jump { offset } => self.jump_if(true, offset),
            Op::Branch { src, when, offset } => self.jump_if(self.register(src).is_truthy() == when, offset),
            Op::BranchNil { src, when, offset } => self.jump_if(self.register(src).is_nil() == when, offset),
            Op::BranchGiven { param, offset } => {
                let given = self.register(param).if_set();
                self.stack.top_mut().scope.registers_mut()[usize::from(param)] = given.into();
                self.jump_if(given.is_some(), offset)
            }
            Op::Return { src } => {
                let value = self.leave_frame(src);
                if is_charging {
                    self.charge_allocations_to_caller(None);
                }
                Ok(value)
            }
            _ => self.perform(&op),
        }
    }
}
