//! Backtraces. Capturing one records only where each frame stands; the text is made when it is read.

use crate::base::ClassId;
use crate::class::{ClassKind, MethodBody};
use crate::code::{Context, Stack, Unit, mark};
use crate::exec::Vm;
use crate::gc::{Data, Payload, Portable, Trace, Tracer};
use rutile_compiler::code::{Code, CodeKind, SourceFile};
use rutile_compiler::{Encoding, Op, Sym, sym};
use std::sync::Arc;

/// One line of a backtrace. It is heap-free.
#[derive(Clone, Trace)]
#[trace(skip)]
pub struct Location {
    /// `None` for built-in code with no program beneath it.
    pub source: Option<Arc<SourceFile>>,
    pub line: i32,
    /// The code, and the index of its instruction if it has begun.
    pub place: Option<(Arc<Code>, Option<usize>)>,
    /// Such as `block in Foo#bar`.
    pub label: String,
    /// Such as `bar`.
    pub base_label: (Box<[u8]>, Encoding),
}

impl Payload for Location {
    fn portable(&self) -> Option<Box<dyn Portable>> {
        Some(Box::new(self.clone()))
    }
}

impl Location {
    /// `file:line:in 'label'`.
    pub fn to_bytes(&self) -> Vec<u8> {
        let line = if self.line == 0 { String::new() } else { format!(":{}", self.line) };
        let path = self.source.as_ref().map_or(&b"rutile"[..], |source| &source.path);
        [path, format!("{line}:in '{}'", self.label).as_bytes()].concat()
    }
}

#[derive(Clone, Copy)]
struct Step {
    context: Data<Context>,
    /// `None` for a native method.
    unit: Option<Data<Unit>>,
    pc: *const Op,
}

impl Trace for Step {
    fn trace(&self, tracer: &mut Tracer) {
        let Self { context, unit, pc: _ } = *self;
        (context, unit).trace(tracer);
    }
}

#[derive(Trace)]
pub struct Backtrace {
    /// The outermost first.
    steps: Vec<Step>,
    /// For one that came from another heap.
    #[trace(skip)]
    resolved: Option<Arc<[Location]>>,
}

impl Payload for Backtrace {
    fn outside_size(&self) -> usize {
        self.steps.capacity() * size_of::<Step>()
    }
}

impl Backtrace {
    /// `waiting_in` is the native method in which the stack's fiber is suspended.
    pub(crate) fn capture(stack: &Stack, waiting_in: Option<Data<Context>>) -> Self {
        Self::capture_innermost(stack, stack.depth(), waiting_in)
    }

    fn capture_innermost(stack: &Stack, frames: usize, waiting_in: Option<Data<Context>>) -> Self {
        let native = |context: Data<Context>| Step { context, unit: None, pc: std::ptr::null() };
        let mut steps = Vec::with_capacity(frames + 1);
        for frame in stack.frames().iter().skip(stack.depth() - frames) {
            steps.extend(frame.via().map(native));
            if !frame.scope.has(mark::TRAMPOLINE) {
                steps.push(Step { context: frame.scope.context, unit: Some(frame.scope.unit), pc: frame.pc });
            }
            steps.extend(frame.native().map(|call| native(call.context)));
        }
        steps.extend(waiting_in.map(native));
        Self { steps, resolved: None }
    }

    pub fn from_locations(locations: Arc<[Location]>) -> Self {
        Self { steps: Vec::new(), resolved: Some(locations) }
    }

    /// The innermost first. Built-in methods stand at the line that called them.
    pub fn locations(&self, vm: &Vm) -> Vec<Location> {
        if let Some(resolved) = &self.resolved {
            return resolved.to_vec();
        }
        let mut locations = Self::describe(vm, &self.steps, false);
        locations.reverse();
        locations
    }

    /// Without those of built-in methods.
    pub fn program_locations(&self, vm: &Vm) -> Vec<Location> {
        let written: Vec<_> = self
            .steps
            .iter()
            .rev()
            .filter(|step| step.unit.is_some_and(|unit| !unit.peek().is_builtin && !is_disguised(unit.peek())))
            .copied()
            .collect();
        Self::describe(vm, &written, false)
    }

    /// So many of the innermost, the outermost first. Each stands where it is defined, and a built-in method nowhere.
    pub(crate) fn definitions(&self, vm: &Vm, limit: usize) -> Vec<Location> {
        Self::describe(vm, &self.steps[self.steps.len().saturating_sub(limit)..], true)
    }

    fn describe(vm: &Vm, steps: &[Step], is_at_definition: bool) -> Vec<Location> {
        Self::numbered(vm, steps, is_at_definition).into_iter().map(|(location, _)| location).collect()
    }

    /// The outermost first, each with the number of its step.
    pub(super) fn numbered_locations(&self, vm: &Vm) -> Vec<(Location, usize)> {
        Self::numbered(vm, &self.steps, false)
    }

    fn numbered(vm: &Vm, steps: &[Step], is_at_definition: bool) -> Vec<(Location, usize)> {
        let shown = Self::shown(vm, steps, is_at_definition);
        shown.iter().map(|shown| (shown.location(vm, steps, is_at_definition), shown.step)).collect()
    }

    /// The outermost first.
    fn shown(vm: &Vm, steps: &[Step], is_at_definition: bool) -> Vec<Shown> {
        let (mut written, mut caller_is_helper, mut shown) = (None, false, Vec::with_capacity(steps.len()));
        for (number, step) in steps.iter().enumerate() {
            let (context, unit) = (step.context.peek(), step.unit.as_ref().map(Data::peek));
            // A built-in method that one of the core's helpers called is hidden, since CRuby would have called C there.
            let is_disguised = unit.is_some_and(is_disguised);
            let is_internal =
                std::mem::replace(&mut caller_is_helper, is_disguised || context.owner == ClassId::PRIMITIVE);
            match (unit, &context.method) {
                (Some(unit), _) if !unit.is_builtin && !is_disguised => {
                    written = Some(number);
                    shown.push(Shown { step: number, written, name: unit.code.name });
                }
                (_, Some(method)) if !is_internal && is_shown(vm, context, unit) => {
                    shown.push(Shown {
                        step: number,
                        written: written.filter(|_| !is_at_definition),
                        name: method.name,
                    });
                }
                _ => {}
            }
        }
        shown
    }
}

/// A step that makes a line of a backtrace.
struct Shown {
    step: usize,
    /// The step of the program's own code that it stands at.
    written: Option<usize>,
    name: Sym,
}

impl Shown {
    fn location(&self, vm: &Vm, steps: &[Step], is_at_definition: bool) -> Location {
        let written = self.written.and_then(|step| Some((steps[step].unit.as_ref()?.peek(), steps[step].pc)));
        let context = steps[self.step].context.peek();
        Location {
            source: written.map(|(unit, _)| unit.code.source.clone()),
            line: written.map_or(0, |(unit, pc)| if is_at_definition { unit.code.line } else { unit.line(pc) }),
            place: written.map(|(unit, pc)| (unit.code.clone(), unit.position(pc))),
            label: match written {
                Some((unit, _)) if self.written == Some(self.step) => code_label(vm, unit, context),
                _ => method_label(vm, context, self.name),
            },
            base_label: (self.name.bytes().into(), self.name.encoding()),
        }
    }
}

/// RubyGems names its `require` so, to have it shown as built in.
fn is_disguised(unit: &Unit) -> bool {
    !unit.is_builtin && unit.code.source.path.starts_with(b"<internal:")
}

/// Whether a built-in frame is one that CRuby has too.
fn is_shown(vm: &Vm, context: &Context, unit: Option<&Unit>) -> bool {
    let owner = match vm.classes.definition(context.owner).kind {
        ClassKind::Metaclass(ClassId::KERNEL) => ClassId::KERNEL,
        _ => context.owner,
    };
    let is_plumbing = match owner {
        ClassId::PRIMITIVE => true,
        ClassId::BASIC_OBJECT => context.name == sym!("method_missing"),
        ClassId::KERNEL => [sym!("raise"), sym!("fail")].contains(&context.name),
        _ => false,
    };
    !is_plumbing && unit.is_none_or(|unit| unit.code.kind == CodeKind::Method)
}

fn method_label(vm: &Vm, context: &Context, name: Sym) -> String {
    let (class, separator) = match vm.classes.definition(context.super_origin).kind {
        ClassKind::Metaclass(of) => (of, "."),
        _ => (context.super_origin, "#"),
    };
    match &vm.classes.definition(class).name {
        Some(class_name) if vm.classes.definition(class).has_permanent_name => {
            [class_name, separator, &name.text()].concat()
        }
        _ => name.to_string(),
    }
}

fn code_label(vm: &Vm, unit: &Unit, context: &Context) -> String {
    let name = unit.code.name;
    let in_method = matches!(context.body(), Some(MethodBody::Ruby { code, .. }) if code.name == name);
    let base = if in_method { method_label(vm, context, name) } else { name.to_string() };
    match unit.code.kind.block_depth() {
        0 => base,
        1 => ["block in ", &base].concat(),
        depth => format!("block ({depth} levels) in {base}"),
    }
}

impl Vm {
    /// At most `count` locations of `backtrace` after the first `skipped`, at a cost that does not depend on the depth
    /// beneath them. `None` if it has fewer than are skipped.
    pub fn innermost_locations(&self, skipped: usize, count: usize) -> Option<Vec<Location>> {
        let needed = skipped.saturating_add(count);
        let mut frames = needed.saturating_add(2);
        loop {
            let is_whole = frames >= self.stack.depth();
            let steps = Backtrace::capture_innermost(&self.stack, frames.min(self.stack.depth()), None).steps;
            let shown = Backtrace::shown(self, &steps, false);
            // A built-in method stands where its caller does, so that must have been among the frames.
            if is_whole || shown.iter().nth_back(needed.saturating_sub(1)).is_some_and(|last| last.written.is_some()) {
                let wanted = shown.get(..shown.len().checked_sub(skipped)?)?.iter().rev().take(count);
                return Some(wanted.map(|shown| shown.location(self, &steps, false)).collect());
            }
            frames *= 2;
        }
    }

    /// Of the running fiber, the running native method included.
    pub fn backtrace(&self) -> Data<Backtrace> {
        self.new_data(ClassId::INTERNAL, Backtrace::capture(&self.stack, None))
    }
}
