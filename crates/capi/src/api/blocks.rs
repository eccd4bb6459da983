//! Yielding, Procs, and blocks that are written in C.

use super::calls::Outgoing;
use super::prelude::*;
use smallvec::SmallVec;

pub fn define(boot: &mut Boot) {
    boot.primitive("run_c_block", 3..=4, run_block).primitive("run_c_function", 2..=5, run_function);
}

/// A C function with its data, and the method that it was made in.
struct Callback {
    function: Function,
    data: Word,
    this: Value,
    method: Option<Data<rutile_vm::Context>>,
    block: Value,
    state: *const State,
}

impl Trace for Callback {
    fn trace(&self, tracer: &mut Tracer) {
        let Self { function: _, data, this, method, block, state } = *self;
        (this, method, block).trace(tracer);
        // SAFETY: it outlives the heap.
        unsafe { &*state }.trace_word(tracer, data);
    }
}

impl Payload for Callback {}

pub fn callback(vm: &Vm, frame: &Frame, function: Function, data: Word) -> Value {
    let Invocation { this, method, block, .. } = *frame.invocation();
    let block = block.map(|block| vm.make_proc(block)).into();
    vm.new_data(ClassId::INTERNAL, Callback { function, data, this, method, block, state: frame.state() }).value()
}

/// Calls `Primitive.name` with a callback, and then the other arguments.
pub fn with_callback(vm: &mut Vm, frame: &Frame, name: Sym, (function, data): (Function, Word), rest: &[Value]) -> Result {
    let args = [&[callback(vm, frame, function, data)], rest].concat();
    vm.call(Value::PRIMITIVE, name, &args)
}

fn resume(vm: &Vm, callback: Value) -> Result<(Function, Word, Invocation)> {
    let refusal = || vm.type_error(format!("a C callback can't be called here{}", vm.heap_note(callback)));
    let Callback { function, data, this, method, block, .. } = *callback.as_data::<Callback>().ok_or_else(refusal)?.get(vm);
    Ok((function, data, Invocation { method, block: Block::from_proc(block), ..Invocation::new(this) }))
}

/// `(callback, arguments, block, exits = nil)`. If the block breaks, its value is put in the Array `exits`.
fn run_block(vm: &mut Vm, call: &Call) -> Result {
    let (function, data, invocation) = resume(vm, call[0])?;
    let mut args: SmallVec<[Word; 8]> = vm.to_ary(call[1])?.to_vec(vm).into_iter().map(word).collect();
    let (first, block) = (args.first().copied().unwrap_or(word(Value::NIL)), word(call[2]));
    let (argc, argv, exits) = (args.len() as Int, args.as_mut_ptr(), call.get(3).and_then(Value::as_array));
    let invocation = Invocation { can_break: exits.is_some(), arguments: std::ptr::slice_from_raw_parts(argv, args.len()), ..invocation };
    match invocation.run(vm, || call_c(function, (first, data, argc, argv, block))) {
        Ok(result) => Ok(value(result)),
        Err(Exit::Break(result)) => Ok(result).inspect(|&result| exits.iter().for_each(|exits| exits.append(vm, result))),
        Err(Exit::Unwind(unwind)) => Err(unwind),
    }
}

/// `(callback, gives_value, *values)`. The function takes the values and then its data, and none takes more than three.
fn run_function(vm: &mut Vm, call: &Call) -> Result {
    let (function, data, invocation) = resume(vm, call[0])?;
    let invocation = Invocation { block: call.block.or(invocation.block), ..invocation };
    let argument = |index: usize| call.get(2 + index).map_or(data, word);
    let arguments = (argument(0), argument(1), argument(2));
    let result = invocation.finish(vm, || call_c(function, arguments))?;
    Ok(if call[1].is_truthy() { value(result) } else { Value::NIL })
}

fn block_of(vm: &Vm, frame: &Frame) -> Result<Block> {
    frame.invocation().block.ok_or_else(|| vm.no_block_error())
}

fn give(vm: &mut Vm, frame: &Frame, values: &[Value]) -> Result {
    let block = block_of(vm, frame)?;
    vm.yield_to(block, values).and_then(|result| vm.collect_if_due().map(|()| result))
}

fn proc_of(vm: &Vm, frame: &Frame, make: fn(&Vm, Block) -> Value) -> Result {
    frame.invocation().block.map(|block| make(vm, block)).ok_or_else(|| vm.argument_error("tried to create Proc object without a block"))
}

fn block_call(vm: &mut Vm, frame: &Frame, (this, name): (Value, Sym), call: Outgoing, (function, data): (Function, Word)) -> Result {
    if function.is_null() {
        return call.passing_block(frame).send(vm, frame, this, name);
    }
    let callback = callback(vm, frame, function, data);
    call.make(vm, frame, this, |vm, args| {
        let positional = [&[callback, this, name.into()], args.positional].concat();
        vm.call_with_args(sym!("c_block_call"), &Args { this: Value::PRIMITIVE, positional: &positional, ..*args })
    })
}

fn call_proc(vm: &mut Vm, frame: &Frame, proc: Value, call: Outgoing) -> Result {
    call.make(vm, frame, proc, |vm, args| vm.call_original(sym!("call"), args))
}

fn leave_block(vm: &Vm, frame: &Frame, result: Value) -> Unwind {
    match frame.invocation().can_break {
        true => frame.pass_on(vm, Exit::Break(result)),
        false => vm.local_jump_error("break from proc-closure", sym!("break"), result),
    }
}

api! { |vm, frame|
    fn rb_block_given_p() -> Bool => { Ok(frame.invocation().block.is_some()) }
    fn rb_need_block() -> Void => { block_of(vm, frame).map(drop) }
    fn rb_block_proc() -> Value => { proc_of(vm, frame, Vm::make_proc) }
    fn rb_block_lambda() -> Value => { proc_of(vm, frame, Vm::make_lambda) }
    fn rb_yield(item: Word) -> Value => { give(vm, frame, &[value(item)][..usize::from(item != UNDEFINED)]) }
    fn rb_yield_values2(argc: Int, argv: Values) -> Value => { give(vm, frame, &list(vm, argc, argv)) }
    fn rb_yield_values_kw(argc: Int, argv: Values, mode: Int) -> Value => {
        let block = block_of(vm, frame)?;
        Outgoing::new(argc, argv, mode)
            .make(vm, frame, Value::NIL, |vm, args| vm.nested(|vm| vm.tail_yield(block, args)))
    }
    fn rb_yield_splat(items: Value) -> Value => {
        let items = vm.try_ary(items)?.ok_or_else(|| vm.argument_error("not an array"))?.to_vec(vm);
        give(vm, frame, &items)
    }
    fn rb_block_call_kw(
        this: Value, name: Sym, argc: Int, argv: Values, block: Function as "rb_block_call_func_t", data: Word,
        mode: Int
    ) -> Value => {
        block_call(vm, frame, (this, name), Outgoing::new(argc, argv, mode), (block, data))
    }
    fn rb_iterate(
        body: Function as "rutile_callback", body_data: Word, block: Function as "rb_block_call_func_t", data: Word
    ) -> Value => {
        let rest = [Value::PRIMITIVE, sym!("run_c_function").into(), callback(vm, frame, body, body_data), Value::TRUE];
        with_callback(vm, frame, sym!("c_block_call"), (block, data), &rest)
    }
    fn rb_iter_break() -> Never => { Err(leave_block(vm, frame, Value::NIL)) }
    fn rb_iter_break_value(result: Value) -> Never => { Err(leave_block(vm, frame, result)) }
    fn rb_proc_new(body: Function as "rb_block_call_func_t", data: Word) -> Value => {
        with_callback(vm, frame, sym!("c_proc"), (body, data), &[])
    }
    fn rb_obj_is_proc(object: Value) -> Value => { Ok(object.is_proc().into()) }
    fn rb_proc_arity(proc: Value) -> Int => "arity"
    fn rb_proc_lambda_p(proc: Value) -> Value => "lambda?"
    fn rb_proc_call_kw(proc: Value, args: Array, mode: Int) -> Value => {
        let words: Vec<Word> = args.to_vec(vm).into_iter().map(word).collect();
        call_proc(vm, frame, proc, Outgoing::new(words.len() as Int, words.as_ptr(), mode))
    }
    fn rb_proc_call_with_block_kw(proc: Value, argc: Int, argv: Values, block: Value, mode: Int) -> Value => {
        let call = Outgoing::new(argc, argv, mode).with(vm.to_block(block)?);
        call_proc(vm, frame, proc, call)
    }
    fn rb_method_call_kw(argc: Int, argv: Values, method: Value, mode: Int) -> Value => {
        call_proc(vm, frame, method, Outgoing::new(argc, argv, mode).passing_block(frame))
    }
    fn rb_catch_obj(tag: Value, body: Function as "rb_block_call_func_t", data: Word) -> Value => {
        with_callback(vm, frame, sym!("c_catch"), (body, data), &[tag])
    }
    fn rb_throw_obj(tag: Value, result: Value) -> Never => ruby
    fn rb_set_end_proc(handler: Function as "rutile_end_proc", data: Word) -> Void => {
        if frame.state().is_replaying.get() {
            Ok(())
        } else {
            with_callback(vm, frame, sym!("c_at_exit"), (handler, data), &[]).map(drop)
        }
    }
    fn ruby_vm_at_exit(handler: Function as "rutile_vm_hook") -> Void => {
        with_callback(vm, frame, sym!("c_at_end"), (handler, 0), &[]).map(drop)
    }
    fn rb_enumeratorize_with_size_kw(
        object: Value, name: Value, argc: Int, argv: Values, size: Function as "rb_enumerator_size_func *", mode: Int
    ) -> Value => {
        let size = (!size.is_null()).then(|| callback(vm, frame, size, 0)).into();
        Outgoing::new(argc, argv, mode).make(vm, frame, Value::PRIMITIVE, |vm, args| {
            let positional = [&[size, object, name], args.positional].concat();
            vm.call_with_args(sym!("c_enumerator"), &Args { positional: &positional, ..*args })
        })
    }
    fn rb_exec_recursive_paired(
        body: Function as "rutile_recursive", object: Value, partner: Value, data: Word
    ) -> Value => {
        let purpose = frame.invocation().method.map_or(sym!(""), |method| method.get(vm).name);
        vm.guard_recursion(purpose, object, partner, |vm, is_again| {
            frame.call_back(vm, || call_c(body, (word(object), data, Int::from(is_again)))).map(value)
        })
    }
}
