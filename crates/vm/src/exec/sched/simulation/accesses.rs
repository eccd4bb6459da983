//! What a simulation sees of the program's instructions, through traps: what they touch, and where they jump.

use super::{Simulation, Site, Usage};
use crate::base::{ClassId, Result, Value};
use crate::class::MethodBody;
use crate::code::event;
use crate::exec::Vm;
use crate::exec::observe::{Happening, Touch};
use crate::os::Moment;
use rutile_compiler::op::jump_target;
use rutile_compiler::{Op, Sym};

const COLLECTIONS: [ClassId; 3] = [ClassId::ARRAY, ClassId::HASH, ClassId::STRING];
/// Their methods say nothing of an object's contents.
const UNIVERSAL: [ClassId; 5] =
    [ClassId::KERNEL, ClassId::BASIC_OBJECT, ClassId::MODULE, ClassId::CLASS, ClassId::PROC];

#[derive(Clone, Copy)]
enum Subject {
    Ivar(Value, Sym),
    /// With its accessor, which is all that names a Struct's member.
    Attribute(Value, Sym, Sym),
    /// Or a class variable, whichever class holds it.
    Global(Sym),
    /// With its scope and its value.
    Local(Value, Sym, Value),
    Contents(Value),
}

fn usage_of(method: &[u8], is_collection: bool) -> Usage {
    match method {
        [.., b'?'] | b"size" | b"length" | b"[]" | b"==" => Usage::Read,
        _ if !is_collection => Usage::Operate,
        [.., b'!' | b'=']
        | b"<<"
        | b"push"
        | b"append"
        | b"pop"
        | b"shift"
        | b"unshift"
        | b"prepend"
        | b"insert"
        | b"concat"
        | b"clear"
        | b"replace"
        | b"store"
        | b"update"
        | b"fill"
        | b"keep_if" => Usage::Write,
        _ if method.starts_with(b"delete") => Usage::Write,
        _ => Usage::Read,
    }
}

impl Vm {
    /// Lays the traps, and discards all machine code. Done before forking, it is done for every run.
    pub fn watch_accesses(&mut self) {
        if self.tracing.events & event::ACCESS == 0 {
            let mut listening = std::mem::take(&mut self.caches.units.listening);
            listening.everywhere |= event::ACCESS;
            self.listen_for_events(listening);
            self.caches.discard_all_code();
        }
    }

    /// Where the program's nearest frame stands.
    pub(super) fn site(&self) -> Site {
        let frame = self.stack.frames().iter().rfind(|frame| !frame.scope.unit().is_builtin);
        frame.map_or(0, |frame| {
            let unit = frame.scope.unit();
            let parts = [unit.code.line as usize, unit.body().ops.len(), unit.position(frame.pc).unwrap_or(0)];
            let mix =
                |mixed: u64, part: usize| (mixed.rotate_left(23) ^ part as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
            (parts.into_iter().fold(0, mix) >> (u64::BITS - Site::BITS)) as Site
        })
    }

    /// Comes before the top frame's instruction, which runs again if this switches threads.
    pub(crate) fn simulate_instruction(&mut self, op: Op, position: usize) -> Result<()> {
        let Some(simulation) = self.scheduler.simulation else { return Ok(()) };
        if self.jumps_as_cruby_would(op, position) {
            return self.reach_checkpoint(true);
        }
        if simulation.contention.lock().has_several_threads()
            && let Some((subject, usage)) = self.subject_of(op)
        {
            self.note_access(simulation, subject, usage);
        }
        Ok(())
    }

    /// CRuby looks for interrupts at every jump that it takes, but has no jump for some of ours.
    fn jumps_as_cruby_would(&self, op: Op, position: usize) -> bool {
        let scope = &self.stack.top().scope;
        let (body, value) = (scope.unit().body(), |register: u16| scope.registers()[usize::from(register)]);
        let (is_taken, offset) = match op {
            Op::Branch { src, when, offset } => (value(src).is_truthy() == when, offset),
            Op::BranchNil { src, when, offset } => (value(src).is_nil() == when, offset),
            Op::Jump { .. } => return body.handlers.iter().all(|handler| handler.target as usize != position + 1),
            _ => return false,
        };
        let before = |position: usize| position.checked_sub(1).map(|previous| body.ops[previous]);
        // It jumps into a loop's body and falls out of the loop, and picks a `when` from a table.
        let leaves_loop = matches!(before(jump_target(position, offset)), Some(Op::Loop { .. }));
        is_taken != leaves_loop && !matches!(before(position), Some(Op::CaseEq { .. } | Op::IsBareBlock { .. }))
    }

    fn subject_of(&self, op: Op) -> Option<(Subject, Usage)> {
        let scope = &self.stack.top().scope;
        let local = |depth: u16, index: u16| {
            // Another thread can reach only a scope that has escaped.
            let outer = scope.chain().nth(depth.into()).filter(|outer| outer.has(crate::code::mark::ESCAPED))?;
            let name = *outer.unit().body().locals.get(usize::from(index).checked_sub(1)?)?;
            Some(Subject::Local(outer.env, name, outer.registers()[usize::from(index)]))
        };
        Some(match op {
            Op::GetIvar { name, .. } => (Subject::Ivar(scope.registers()[0], name), Usage::Read),
            Op::SetIvar { name, .. } => (Subject::Ivar(scope.registers()[0], name), Usage::Write),
            Op::GetGlobal { name, .. } => (Subject::Global(name), Usage::Read),
            Op::SetGlobal { name, .. } => (Subject::Global(name), Usage::Write),
            Op::GetOuter { depth, index, .. } => (local(depth, index)?, Usage::Read),
            Op::SetOuter { depth, index, .. } => (local(depth, index)?, Usage::Write),
            Op::Call { receiver, args, site, .. } if scope.registers()[usize::from(receiver)] == Value::PRIMITIVE => {
                let site = &scope.unit().body().sites[site as usize];
                let usage = match site.name.bytes() {
                    b"class_variable" | b"class_variable_set?" | b"global_defined?" => Usage::Read,
                    b"set_class_variable" => Usage::Write,
                    _ => return None,
                };
                (Subject::Global(scope.registers()[usize::from(args)].as_sym()?), usage)
            }
            _ => return self.subject_of_call(op),
        })
    }

    fn subject_of_call(&self, op: Op) -> Option<(Subject, Usage)> {
        let (this, context) = self.builtin_callee(op).filter(|(this, _)| this.is_heap())?;
        let (method, owner) = (context.peek().method.as_ref()?, context.peek().owner);
        match method.body {
            MethodBody::Reader(name) => Some((Subject::Attribute(this, name, method.name), Usage::Read)),
            MethodBody::Writer(name) => Some((Subject::Attribute(this, name, method.name), Usage::Write)),
            _ if UNIVERSAL.contains(&owner) || this.as_class().is_some() || this.is_frozen() => None,
            _ => {
                let is_collection = COLLECTIONS.iter().any(|&class| self.classes.is_a(this, class));
                Some((Subject::Contents(this), usage_of(method.name.bytes(), is_collection)))
            }
        }
    }

    fn note_access(&mut self, simulation: &Simulation, subject: Subject, usage: Usage) {
        let location = match subject {
            Subject::Ivar(holder, name) | Subject::Attribute(holder, name, _) | Subject::Local(holder, name, _) => {
                (holder.bits(), Value::from(name).bits())
            }
            Subject::Global(name) => (self.mailbox.id, Value::from(name).bits()),
            Subject::Contents(object) => (object.bits(), 0),
        };
        let mut contention = simulation.contention.lock();
        contention.note_collections(self.mailbox.id, self.gc_stats().count());
        let site = self.site();
        let is_wanted = contention.note_access(self.current_thread().peek().id, site, location, usage);
        drop(contention);
        if !self.is_recorded() {
            return;
        }
        let held = match subject {
            Subject::Ivar(holder, name) | Subject::Attribute(holder, name, _) => Some((self.ivar(holder, name), name)),
            Subject::Local(_, name, value) => Some((value, name)),
            _ => None,
        };
        self.scheduler.holders.extend(held.map(|(value, name)| (value.bits(), name)));
        if is_wanted {
            let touch = Touch { location, site, name: self.describe_subject(subject), usage };
            self.record(Moment::now(), Happening::Touched(Box::new(touch)));
        }
    }

    fn describe_subject(&self, subject: Subject) -> String {
        match subject {
            Subject::Attribute(holder, name, accessor) if !name.bytes().starts_with(b"@") => {
                format!("{}#{}", self.class_name_of(holder), accessor.to_string().trim_end_matches('='))
            }
            Subject::Ivar(holder, name) | Subject::Attribute(holder, name, _) => {
                let owner =
                    holder.as_class().map_or_else(|| self.class_name_of(holder), |class| self.class_name(class));
                format!("{name} of {owner}")
            }
            Subject::Global(name) => name.to_string(),
            Subject::Local(_, name, _) => format!("the variable {name}"),
            Subject::Contents(object) => match self.scheduler.holders.get(&object.bits()) {
                Some(holder) => format!("the {} in {holder}", self.class_name_of(object)),
                None => format!("the same {}", self.class_name_of(object)),
            },
        }
    }
}
