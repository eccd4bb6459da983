//! Backtraces, the debug inspector and tracing.

use super::blocks::with_callback;
use super::prelude::*;
use rutile_vm::Code;
use std::sync::Arc;

/// What `c_inspected_frames` gives for each frame, in order.
#[derive(Clone, Copy)]
enum Fact {
    Location,
    Receiver,
    Class,
    Binding,
    Code,
}

/// An inspector is an Array of frames.
fn fact(vm: &mut Vm, inspector: Array, index: Long, fact: Fact) -> Result {
    let frame = usize::try_from(index).ok().and_then(|index| inspector.get(vm, index));
    Ok(vm.to_ary(frame.ok_or_else(|| vm.argument_error("no such frame"))?)?.at(vm, fact as usize))
}

fn instruction_sequence(vm: &mut Vm, code: Arc<Code>) -> Result {
    let class = vm.class_at("RubyVM::InstructionSequence").map(|class| vm.class_value(class))?;
    vm.call(class, sym!("holding"), &[rutile_core::support::scripts::new_script(vm, code)])
}

fn inspect_frames(vm: &mut Vm) -> Result<Array> {
    let (frames, location_class) = (vm.array(&[]), vm.class_at("Thread::Backtrace::Location")?);
    for frame in vm.inspect_frames() {
        let location = vm.new_data(location_class, frame.location.clone()).value();
        let path = frame.location.source.as_ref().map_or(&b""[..], |source| &source.path);
        let binding = frame.env.map(|env| rutile_core::support::scopes::new_binding(vm, env, path, frame.location.line));
        let code = frame.env.map(|env| instruction_sequence(vm, env.code(vm))).transpose()?;
        let class = frame.owner.map(|owner| vm.class_value(owner));
        frames.append(vm, vm.array(&[location, frame.this, class.into(), binding.into(), code.into()]).into());
    }
    Ok(frames)
}

api! { |vm, frame|
    fn rb_make_backtrace() -> Value => { forward(vm, sym!("caller"), &[vm.class_value(ClassId::KERNEL), 0.into()]) }
    fn rb_sourcefile() -> Text => {
        let path = vm.caller_position().map(|(source, _)| vm.new_string(&source.path, Encoding::UTF_8));
        Text::from_ruby(path.into(), vm)
    }
    fn rb_sourceline() -> Int => { Ok(vm.caller_position().map_or(0, |(_, line)| line)) }

    fn rb_debug_inspector_open(body: Function as "rb_debug_inspector_func_t", data: Pointer) -> Word => {
        let inspector = word(inspect_frames(vm)?);
        frame.call_back(vm, || call_c(body, (inspector, data)))
    }
    fn rb_debug_inspector_backtrace_locations(inspector: Array as "const rb_debug_inspector_t *") -> Array => {
        let locations = (0..inspector.len() as Long).map(|index| fact(vm, inspector, index, Fact::Location));
        locations.collect::<Result<Vec<_>>>().map(|locations| vm.array(&locations))
    }
    fn rb_debug_inspector_frame_self_get(inspector: Array as "const rb_debug_inspector_t *", index: Long) -> Value => {
        fact(vm, inspector, index, Fact::Receiver)
    }
    fn rb_debug_inspector_frame_class_get(inspector: Array as "const rb_debug_inspector_t *", index: Long) -> Value => {
        fact(vm, inspector, index, Fact::Class)
    }
    fn rb_debug_inspector_frame_binding_get(
        inspector: Array as "const rb_debug_inspector_t *", index: Long
    ) -> Value => {
        fact(vm, inspector, index, Fact::Binding)
    }
    fn rb_debug_inspector_frame_iseq_get(inspector: Array as "const rb_debug_inspector_t *", index: Long) -> Value => {
        fact(vm, inspector, index, Fact::Code)
    }

    fn rb_tracepoint_new(
        thread: Value, events: UInt as "rb_event_flag_t", hook: Function as "rutile_trace_hook",
        data: Word as "void *"
    ) -> Value => {
        with_callback(vm, frame, sym!("c_tracepoint"), (hook, data), &[thread, events.into()])
    }
    fn rb_tracepoint_enable(tracepoint: Value) -> Value => ruby
    fn rb_tracepoint_disable(tracepoint: Value) -> Value => "disable"
    fn rb_tracearg_event(point: Value as "rb_trace_arg_t *") -> Value => "event"
    fn rb_tracearg_lineno(point: Value as "rb_trace_arg_t *") -> Value => "lineno"
    fn rb_tracearg_path(point: Value as "rb_trace_arg_t *") -> Value => "path"
    fn rb_tracearg_method_id(point: Value as "rb_trace_arg_t *") -> Value => "method_id"
    fn rb_tracearg_callee_id(point: Value as "rb_trace_arg_t *") -> Value => "callee_id"
    fn rb_tracearg_defined_class(point: Value as "rb_trace_arg_t *") -> Value => "defined_class"
    fn rb_tracearg_binding(point: Value as "rb_trace_arg_t *") -> Value => "binding"
    fn rb_tracearg_self(point: Value as "rb_trace_arg_t *") -> Value => "self"
    fn rb_tracearg_return_value(point: Value as "rb_trace_arg_t *") -> Value => "return_value"
    fn rb_tracearg_raised_exception(point: Value as "rb_trace_arg_t *") -> Value => "raised_exception"
    fn rb_tracepoint_enabled_p(tracepoint: Value) -> Value => "enabled?"
}
