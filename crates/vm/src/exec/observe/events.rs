//! The events of `TracePoint`. Each goes to `Primitive.dispatch_trace_event`, which picks the hooks.

use super::{Allocations, CoveredMethods};
use crate::base::{ClassId, Result, Unwind, Value};
use crate::class::{Method, MethodBody};
use crate::code::{Context, Events, Listening, Scope, event, events_of, mark};
use crate::exec::Vm;
use crate::exec::interp::{Caller, Jump, Unwound};
use crate::exec::sched::Fiber;
use crate::gc::{Data, Held, Payload, Trace, Tracer};
use rutile_compiler::code::CodeKind;
use rutile_compiler::marks::{Mark, MarkKind};
use rutile_compiler::{Op, Sym, sym};

/// One heap's part in tracing.
#[derive(Default)]
pub(crate) struct Tracing {
    /// All that is listened for, anywhere.
    pub events: Events,
    /// In a form that the VM need not know.
    hooks: Held,
    /// Goes up when `c_return` is switched off, so that calls from before then are forgotten.
    generation: u32,
    pub allocations: Allocations,
    pub covered_methods: CoveredMethods,
}

impl Trace for Tracing {
    fn trace(&self, tracer: &mut Tracer) {
        self.hooks.trace(tracer);
        self.allocations.trace(tracer);
        self.covered_methods.trace(tracer);
    }
}

/// The event that a hook is running for.
#[derive(Clone, Copy, Trace)]
pub struct TraceEvent {
    pub kind: Events,
    /// The index of the program's frame that it happened in.
    frame: Option<usize>,
    pub line: i32,
    pub this: Value,
    pub method: Option<Data<Context>>,
    /// What is returned, raised or compiled.
    pub value: Value,
}

impl TraceEvent {
    pub fn caller(&self) -> Option<Caller> {
        self.frame.map(Caller)
    }
}

/// A call from the program to a built-in method that has not returned.
#[derive(Clone, Copy, Trace)]
struct BuiltinCall {
    event: TraceEvent,
    position: usize,
    generation: u32,
}

/// Kept in a hidden variable of the fiber, so that one that is never traced pays nothing.
#[derive(Default, Trace)]
struct FiberTrace {
    /// While it is set, there are no further events.
    event: Option<TraceEvent>,
    calls: Vec<BuiltinCall>,
    /// The exception that is on its way, and has been reported.
    raised: Held,
}

impl Payload for FiberTrace {}

/// Whether the frame is the body of a `define_method`, and no block inside one.
pub(super) fn is_closure_method(scope: &Scope) -> bool {
    let body = scope.context.peek().closure.0.as_proc().and_then(|body| body.peek().code());
    scope.has(mark::LAMBDA) && body.is_some_and(|body| std::sync::Arc::ptr_eq(&body, &scope.unit().code))
}

fn looks_native(method: &Method) -> bool {
    method.is_builtin() || matches!(method.body, MethodBody::Reader(_) | MethodBody::Writer(_))
}

impl Vm {
    pub fn trace_hooks(&self) -> Value {
        self.tracing.hooks.get(self)
    }

    pub fn set_trace_hooks(&mut self, hooks: Value, mut listening: Listening) {
        listening.everywhere |= self.caches.units.listening.everywhere & (event::STEP | event::ACCESS);
        self.tracing.hooks = Held(hooks);
        self.listen_for_events(listening);
    }

    pub(crate) fn listen_for_events(&mut self, listening: Listening) {
        let events = listening.targets.values().fold(listening.everywhere, |all, (_, events)| all | events);
        let before = std::mem::replace(&mut self.tracing.events, events);
        self.tracing.generation =
            self.tracing.generation.wrapping_add((before & !events & event::C_RETURN != 0).into());
        if events & !before & event::FIBER_SWITCH != 0 {
            for thread in self.threads() {
                self.init_ivar(thread.value(), sym!("traced_fiber"), thread.peek().fiber().value());
            }
        }
        if self.caches.listen(listening) {
            self.stack.follow_traps();
            self.owners_of_type::<Fiber>().iter().for_each(|fiber| fiber.peek().stack.follow_traps());
        }
    }

    fn fiber_trace(&self) -> Data<FiberTrace> {
        let fiber = self.current_fiber().value();
        self.ivar(fiber, sym!("trace")).as_data().unwrap_or_else(|| {
            let trace = self.new_data(ClassId::INTERNAL, FiberTrace::default());
            self.init_ivar(fiber, sym!("trace"), trace.value());
            trace
        })
    }

    pub fn trace_event(&self) -> Option<TraceEvent> {
        let event = self.fiber_trace().peek().event?;
        self.root_all(&[event.this, event.value]);
        Some(event)
    }

    /// Runs `action` with the running event replaced. With none, there can be events again.
    pub fn with_trace_event(&mut self, event: Option<TraceEvent>, action: impl FnOnce(&mut Vm) -> Result) -> Result {
        let trace = self.fiber_trace();
        let outer = std::mem::replace(&mut trace.get_mut(self).event, event);
        outer.into_iter().for_each(|outer| self.root_all(&[outer.this, outer.value, outer.method.into()]));
        let result = action(self);
        trace.get_mut(self).event = outer;
        // A hook may change variables that compiled code holds.
        self.caches.start_epoch();
        result
    }

    fn report(&mut self, event: TraceEvent) -> Result<()> {
        let trace = self.fiber_trace();
        if self.tracing.events & event.kind == 0 || trace.peek().event.is_some() {
            return Ok(());
        }
        let arguments = [self.trace_hooks(), (event.kind as usize).into()];
        let result = self
            .with_trace_event(Some(event), |vm| vm.call(Value::PRIMITIVE, sym!("dispatch_trace_event"), &arguments));
        result.map(drop).inspect_err(|unwind| {
            trace.get_mut(self).raised = Held(unwind.0);
            self.init_ivar(self.current_fiber().value(), sym!("raises_anew"), Value::NIL);
        })
    }

    /// An event in the program's nearest frame.
    fn event_here(&self, kind: Events, value: Value) -> TraceEvent {
        let caller = self.user_caller();
        TraceEvent {
            kind,
            frame: caller.map(|caller| caller.0),
            line: caller.map_or(0, |caller| caller.line(self)),
            this: caller.map(|caller| caller.this(self)).into(),
            method: caller.map(|caller| caller.context(self)).filter(|context| context.peek().method.is_some()),
            value,
        }
    }

    /// The code that this heap has run and still holds.
    pub fn running_code(&self) -> impl Iterator<Item = std::sync::Arc<rutile_compiler::Code>> {
        self.caches.units.all().into_iter().map(|unit| unit.peek().code.clone())
    }

    pub fn report_compiled(&mut self, details: impl FnOnce(&Vm) -> Value) -> Result<()> {
        if self.tracing.events & event::SCRIPT_COMPILED == 0 {
            return Ok(());
        }
        self.report(self.event_here(event::SCRIPT_COMPILED, details(self)))
    }

    /// For the start or the end of the current thread.
    #[inline]
    pub(crate) fn report_thread(&mut self, kind: Events) -> Result<()> {
        if self.tracing.events & kind == 0 || self.current_fiber() != self.current_thread().peek().root_fiber() {
            return Ok(());
        }
        self.report(TraceEvent { this: self.current_thread().value(), ..self.event_here(kind, Value::NIL) })
    }

    /// Reports all that happens between the top frame's last instruction and the one at `position`.
    pub(crate) fn report_step(&mut self, events: Events, position: usize, marks: &[Mark]) -> Result<()> {
        let op = self.stack.top().scope.unit().body().ops[position];
        if events & !event::STEP != 0 && self.fiber_trace().peek().event.is_none() {
            self.report_fiber_switch(events)?;
            self.report_builtin_return(Some(position))?;
            marks.iter().try_for_each(|mark| self.report_mark(events, mark, op))?;
            if events & (event::C_CALL | event::C_RETURN) != 0 {
                self.report_builtin_call(op, position)?;
            }
        }
        if events & event::STEP != 0 {
            self.charge_allocations_to_caller(self.builtin_callee(op).map(|(_, method)| method));
        }
        Ok(())
    }

    /// A switch is noticed when the program's code next runs, so that switching itself has nothing to check.
    fn report_fiber_switch(&mut self, events: Events) -> Result<()> {
        let (thread, fiber) = (self.current_thread(), self.current_fiber().value());
        let last =
            || self.ivar(thread.value(), sym!("traced_fiber")).present().unwrap_or(thread.peek().root_fiber().value());
        if events & event::FIBER_SWITCH == 0 || last() == fiber {
            return Ok(());
        }
        self.init_ivar(thread.value(), sym!("traced_fiber"), fiber);
        self.report(self.event_here(event::FIBER_SWITCH, Value::NIL))
    }

    fn report_mark(&mut self, events: Events, mark: &Mark, op: Op) -> Result<()> {
        let value = match (mark.kind, op) {
            (MarkKind::Leave, Op::Return { src }) => self.stack.top().scope.registers()[usize::from(src)],
            (MarkKind::Rescue, _) if events & event::RESCUE != 0 => self.current_error(),
            _ => Value::NIL,
        };
        self.report_in_frame(events, mark.kind, mark.line, value)
    }

    fn report_in_frame(&mut self, events: Events, mark: MarkKind, line: i32, value: Value) -> Result<()> {
        use event::*;
        let scope = &self.stack.top().scope;
        let code = scope.unit().code.kind;
        let mut due = events & events_of(mark, code);
        if matches!(code, CodeKind::Block { .. }) && due & (CALL | RETURN) != 0 && !is_closure_method(scope) {
            due &= !(CALL | RETURN);
        }
        let in_order = [LINE, RESCUE, CLASS, END, CALL, B_CALL, B_RETURN, RETURN].into_iter();
        in_order
            .filter(|kind| due & kind != 0)
            .try_for_each(|kind| self.report(TraceEvent { line, ..self.event_here(kind, value) }))
    }

    /// The receiver and the method, if the top frame's instruction calls one that is not written in the program's Ruby.
    pub(crate) fn builtin_callee(&self, op: Op) -> Option<(Value, Data<Context>)> {
        let scope = &self.stack.top().scope;
        let (this, method) = match (op, op.as_call()) {
            (Op::Super { .. }, _) => {
                scope.context.peek().method.as_ref()?;
                (scope.registers()[0], self.find_super_method(scope.registers()[0].class(), scope.context)?)
            }
            (_, call) => {
                let (this, site) =
                    (scope.registers()[usize::from(call?.receiver)], &scope.unit().body().sites[call?.site as usize]);
                if this == Value::PRIMITIVE || matches!(op, Op::ToString { .. }) && this.as_string().is_some() {
                    return None;
                }
                (this, self.find_refined_method(this.class(), site.name, scope.context.peek().lexical().refinements())?)
            }
        };
        let (found, context) = (method.peek().method.as_ref()?, method.peek());
        // CRuby makes these calls without a frame of their own.
        let is_silent = match context.owner {
            ClassId::PROC => [sym!("call"), sym!("[]"), sym!("==="), sym!("yield")].contains(&found.name),
            ClassId::KERNEL | ClassId::BASIC_OBJECT => [sym!("send"), sym!("__send__")].contains(&found.name),
            _ => matches!(found.body, MethodBody::Construct),
        };
        (!is_silent && looks_native(found)).then_some((this, method))
    }

    fn report_builtin_call(&mut self, op: Op, position: usize) -> Result<()> {
        let Some((this, method)) = self.builtin_callee(op) else { return Ok(()) };
        self.report_call_of(this, method, position)?;
        // `Method#call` calls its method for the program.
        let is_passed_on = method.peek().owner == ClassId::METHOD
            && method.peek().method.as_ref().is_some_and(|method| method.name == sym!("call"));
        let inner = self.ivar(this, sym!("found_method")).as_data::<Context>().filter(|_| is_passed_on);
        match inner.filter(|inner| inner.peek().method.as_deref().is_some_and(looks_native)) {
            Some(inner) => self.report_call_of(self.ivar(this, sym!("receiver")), inner, position),
            None => Ok(()),
        }
    }

    fn report_call_of(&mut self, this: Value, method: Data<Context>, position: usize) -> Result<()> {
        let event = TraceEvent { this, method: Some(method), ..self.event_here(event::C_CALL, Value::NIL) };
        self.report(event)?;
        if self.tracing.events & event::C_RETURN != 0 {
            let call = BuiltinCall { event, position, generation: self.tracing.generation };
            self.fiber_trace().get_mut(self).calls.push(call);
        }
        Ok(())
    }

    /// For a built-in hook that the program's code brings about, and that is not worth calling.
    #[inline]
    pub fn report_spared_call(&mut self, this: Value, name: Sym) -> Result<()> {
        if self.tracing.events & (event::C_CALL | event::C_RETURN) == 0 || self.stack.top().scope.unit().is_builtin {
            return Ok(());
        }
        let event = TraceEvent { this, method: self.find_method(this.class(), name), ..self.event_here(0, Value::NIL) };
        [event::C_CALL, event::C_RETURN].into_iter().try_for_each(|kind| self.report(TraceEvent { kind, ..event }))
    }

    /// The program's call that has just switched tracing on is to report its return.
    pub fn expect_return_from(&mut self, this: Value, name: Sym) {
        let event = TraceEvent { this, method: self.find_method(this.class(), name), ..self.event_here(0, Value::NIL) };
        let frame = event.frame.map(|index| &self.stack.frames()[index]);
        let Some(position) = frame.and_then(|frame| frame.scope.unit().position(frame.pc)) else { return };
        let (call, trace) = (BuiltinCall { event, position, generation: self.tracing.generation }, self.fiber_trace());
        trace.get_mut(self).calls.retain(|earlier| earlier.event.frame != event.frame);
        trace.get_mut(self).calls.push(call);
    }

    /// `next` is the position that the top frame has come to, unless it is unwinding.
    fn report_builtin_return(&mut self, next: Option<usize>) -> Result<()> {
        let (trace, top) = (self.fiber_trace(), Some(self.stack.depth() - 1));
        while let Some(call) = trace.get_mut(self).calls.pop_if(|call| call.event.frame >= top) {
            let frame = self.stack.top();
            let position = next.map_or(frame.scope.unit().position(frame.pc), |next| next.checked_sub(1));
            if (call.event.frame, Some(call.position), call.generation) == (top, position, self.tracing.generation) {
                let result = next.and_then(|_| frame.scope.unit().body().ops[call.position].destination());
                let value = result.map(|register| frame.scope.registers()[usize::from(register)]).into();
                self.report(TraceEvent { kind: event::C_RETURN, value, ..call.event })?;
            }
        }
        Ok(())
    }

    /// Has the exception reported again, though it has been raised before.
    #[cold]
    pub(crate) fn forget_raised(&self) {
        let fiber = self.current_fiber().value();
        self.init_ivar(fiber, sym!("raises_anew"), Value::TRUE);
    }

    fn report_raise(&mut self, thrown: Unwind) -> Result<()> {
        let Some(exception) = thrown.exception().filter(|error| error.class() != ClassId::SYSTEM_STACK_ERROR) else {
            return Ok(());
        };
        let (fiber, frame) = (self.current_fiber().value(), self.stack.top());
        let op = frame.scope.unit().position(frame.pc).map(|position| frame.scope.unit().body().ops[position]);
        let is_anew = self.ivar(fiber, sym!("raises_anew")).is_truthy();
        self.init_ivar(fiber, sym!("raises_anew"), Value::NIL);
        let last = std::mem::replace(&mut self.fiber_trace().get_mut(self).raised, Held(exception));
        if matches!(op, Some(Op::Rethrow { .. })) || last.0 == exception && !is_anew || self.user_caller().is_none() {
            return Ok(());
        }
        let mut event = self.event_here(event::RAISE, exception);
        match self.fiber_trace().peek().calls.last().map(|call| call.event).filter(|call| call.frame == event.frame) {
            Some(TraceEvent { method: Some(method), .. })
                if [sym!("raise"), sym!("fail")].contains(&method.peek().name) =>
            {
                self.report_builtin_return(None)?;
            }
            Some(call) => (event.this, event.method) = (call.this, call.method),
            None => {}
        }
        self.report(event)
    }

    /// As `unwind`, a frame at a time. What a hook raises takes the place of what was thrown.
    #[cold]
    pub(crate) fn unwind_reporting(&mut self, thrown: &mut Unwind) -> Unwound {
        if self.fiber_trace().peek().event.is_some() || matches!(thrown.jump(), Some(Jump::Continue { .. })) {
            return self.unwind(*thrown, std::ptr::null());
        }
        self.root(thrown.0);
        self.note_raise(*thrown);
        *thrown = self.report_raise(*thrown).err().unwrap_or(*thrown);
        let (first, frame) = (self.stack.depth(), self.stack.top());
        let cause = frame.scope.unit().position(frame.pc).map(|position| frame.scope.unit().body().ops[position]);
        // A `break` gives its value to the block that it leaves, and a `return` to its method.
        let has_value = |depth: usize, target: usize| match cause {
            Some(Op::Break { .. }) => depth == first,
            Some(Op::ReturnFromBlock { .. }) => depth == target + 1,
            _ => depth == first || depth == target + 1,
        };
        loop {
            let (depth, scope) = (self.stack.depth(), self.stack.top().scope);
            let landing = thrown.jump().and_then(Jump::landing);
            if scope.has(mark::TRAMPOLINE) || landing.is_some_and(|(target, _)| target == depth) {
                return self.unwind(*thrown, std::ptr::null());
            }
            if !scope.unit().is_builtin {
                *thrown = self.report_builtin_return(None).err().unwrap_or(*thrown);
                if self.stack.top().handler(thrown.jump().is_none()).is_none() {
                    let value = landing.filter(|&(target, _)| has_value(depth, target)).map(|(_, value)| value);
                    let (events, line) = (
                        self.caches.units.listening.in_code(&scope.unit().code),
                        scope.unit().line(self.stack.top().pc),
                    );
                    if let Err(raised) = self.report_in_frame(events, MarkKind::Leave, line, value.into()) {
                        *thrown = raised;
                        self.pop_frame();
                        continue;
                    }
                }
            }
            if let Unwound::Caught = self.unwind(*thrown, self.stack.top.wrapping_sub(1)) {
                return Unwound::Caught;
            }
        }
    }
}
