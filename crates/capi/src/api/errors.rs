//! Raising, rescuing and warning.

use super::prelude::*;

/// What `rb_protect` gives for an exception, and for any other early end.
const TAG_RAISE: Int = 6;
const TAG_THROW: Int = 7;

/// As `Kernel#raise` does, so that the exception gets its cause.
pub fn raise(vm: &mut Vm, exception: Value) -> Unwind {
    if exception.as_string().is_some() {
        return vm.type_error("exception class/object expected");
    }
    let raised = forward(vm, sym!("raise"), &[vm.class_value(ClassId::KERNEL), exception]);
    raised.err().unwrap_or_else(|| vm.type_error("exception object expected"))
}

fn exception_of(exit: Option<Exit>) -> Option<Value> {
    if let Exit::Unwind(unwind) = exit? { unwind.exception() } else { None }
}

/// Makes `exit` what `rb_errinfo` and `$!` give, until the invocation ends. Gives the earlier one.
fn set_caught(vm: &mut Vm, frame: &Frame, exit: Option<Exit>) -> Option<Exit> {
    let invocation = frame.invocation();
    let shown = exception_of(exit).or(invocation.outer_error.get());
    if let Some(shown) = shown {
        let previous = vm.replace_outer_error(shown);
        invocation.outer_error.set(invocation.outer_error.get().or(Some(previous)));
    }
    invocation.caught.replace(exit)
}

/// Runs a callback while `exit` is the error being handled.
fn while_handling<T>(vm: &mut Vm, frame: &Frame, exit: Exit, callback: impl FnOnce() -> T + Copy) -> Result<T> {
    let earlier = set_caught(vm, frame, Some(exit));
    // The callback may replace what is caught.
    earlier.iter().chain([&exit]).for_each(|exit| exit.root(vm));
    let outcome = frame.attempt(vm, callback);
    set_caught(vm, frame, earlier);
    outcome.map_err(|exit| frame.pass_on(vm, exit))
}

fn protect(vm: &mut Vm, frame: &Frame, outcome: std::result::Result<Word, Exit>, tag: IntSlot) -> Word {
    store(tag, outcome.map_or_else(|exit| exception_of(Some(exit)).map_or(TAG_THROW, |_| TAG_RAISE), |_| 0));
    outcome.unwrap_or_else(|exit| {
        set_caught(vm, frame, Some(exit));
        word(Value::NIL)
    })
}

fn rescue(vm: &mut Vm, frame: &Frame, body: (Function, Word), (handler, data): (Function, Word), classes: &[Value]) -> Result<Word> {
    let exit = match frame.attempt(vm, || call_c(body.0, (body.1,))) {
        Ok(result) => return Ok(result),
        Err(exit) => exit,
    };
    let Some(error) = exception_of(Some(exit)) else { return Err(frame.pass_on(vm, exit)) };
    for &class in classes {
        if vm.classes.is_a(error, class.as_class().ok_or_else(|| vm.type_error("class or module required"))?) {
            let handle = || if handler.is_null() { word(Value::NIL) } else { call_c(handler, (data, word(error))) };
            return while_handling(vm, frame, exit, handle);
        }
    }
    Err(frame.pass_on(vm, exit))
}

fn system_error(vm: &mut Vm, number: Int, message: Value) -> Result {
    vm.call(Value::PRIMITIVE, sym!("errno_error"), &[number.into(), message])
}

fn fail(vm: &mut Vm, number: Int, message: Value) -> Result<Never> {
    system_error(vm, number, message).and_then(|error| Never::from_ruby(error, vm))
}

pub fn errno() -> Int {
    std::io::Error::last_os_error().raw_os_error().unwrap_or(0)
}

pub fn set_errno(number: Int) {
    // SAFETY: it gives the address of this thread's.
    store(unsafe { libc::__errno_location() }, number);
}

fn new_exception(vm: &mut Vm, class: Value, message: Str) -> Result {
    let class = ClassId::from_c(word(class), vm)?;
    let exception = vm.allocate(class)?;
    vm.call(exception, sym!("initialize"), &[message.into()]).map(|_| exception)
}

api! { |vm, frame|
    fn rb_exc_raise(exception: Value) -> Never => { Err(raise(vm, exception)) }
    fn rb_exc_new(class: Value, start: Bytes, len: Long) -> Value => {
        new_exception(vm, class, vm.new_string(slice(start, len), Encoding::BINARY))
    }
    fn rb_exc_new_cstr(class: Value, message: Text) -> Value => {
        new_exception(vm, class, vm.new_string(message.bytes(vm)?, Encoding::BINARY))
    }
    fn rb_exc_new_str(class: Value, message: Value) -> Value => {
        vm.to_str(message).and_then(|message| new_exception(vm, class, message))
    }
    fn rb_make_exception(argc: Int, argv: Values) -> Value => {
        let args = list(vm, argc, argv);
        if args.is_empty() { Ok(Value::NIL) } else { vm.call(Value::PRIMITIVE, sym!("make_exception"), &args) }
    }
    fn rb_syserr_new(number: Int, message: Text) -> Value => { system_error(vm, number, message.to_ruby(vm)) }
    fn rb_syserr_new_str(number: Int, message: Value) -> Value => { system_error(vm, number, message) }
    fn rb_syserr_fail(number: Int, message: Text) -> Never => { fail(vm, number, message.to_ruby(vm)) }
    fn rb_syserr_fail_str(number: Int, message: Value) -> Never => { fail(vm, number, message) }
    fn rb_sys_fail(message: Text) -> Never => { fail(vm, errno(), message.to_ruby(vm)) }
    fn rb_sys_fail_str(message: Value) -> Never => { fail(vm, errno(), message) }
    fn rb_readwrite_syserr_fail(awaits_writing: Bool, number: Int, message: Text) -> Never => ruby
    fn rb_error_frozen_object(object: Value) -> Never => { Err(vm.frozen_error(object)) }
    fn rb_error_frozen(what: Text) -> Never => ruby
    fn rb_memerror() -> Never => { Err(vm.error(ClassId::NO_MEMORY_ERROR, "failed to allocate memory")) }
    fn rb_eof_error() -> Never => { Err(vm.error(ClassId::EOF_ERROR, "end of file reached")) }
    fn rb_notimplement() -> Never => { Err(not_implemented(vm, frame)) }
    fn rb_f_notimplement(_argc: Int, _argv: Values, _this: Word, _marker: Word) -> Value => {
        Err(not_implemented(vm, frame))
    }
    fn rb_exit(status: Int) -> Never => ruby
    fn rutile_raise_as(kind: Text, message: Value, detail: Value) -> Never => ruby
    fn rutile_raise_name_error(name: Sym, message: Value) -> Never => ruby
    fn rutile_warn(message: Value, is_verbose: Bool, category: Int) -> Void => ruby

    fn rb_errinfo() -> Value => {
        Ok(exception_of(frame.invocation().caught.get())
            .unwrap_or_else(|| vm.current_fiber().get(vm).outer_error.get(vm)))
    }
    fn rb_set_errinfo(error: Value) -> Void => {
        if !error.is_nil() && !vm.classes.is_a(error, ClassId::EXCEPTION) {
            return Err(vm.type_error("assigning non-exception to $!"));
        }
        set_caught(vm, frame, error.present().map(|error| Exit::Unwind(vm.raise(error))));
        Ok(())
    }
    fn rb_protect(body: Function as "rutile_callback", data: Word, tag: IntSlot) -> Word => {
        let outcome = frame.attempt(vm, || call_c(body, (data,)));
        Ok(protect(vm, frame, outcome, tag))
    }
    fn rb_eval_string_protect(code: Text, tag: IntSlot) -> Word => {
        let outcome = forward(vm, sym!("eval"), &[vm.class_value(ClassId::KERNEL), code.to_ruby(vm)]);
        Ok(protect(vm, frame, outcome.map(word).map_err(Exit::Unwind), tag))
    }
    fn rb_jump_tag(_tag: Int) -> Never => {
        let lost = || vm.error(ClassId::LOCAL_JUMP_ERROR, "rb_jump_tag has nothing that rb_protect has caught");
        Err(frame.invocation().caught.get().map_or_else(lost, |exit| frame.pass_on(vm, exit)))
    }
    fn rb_rescue(
        body: Function as "rutile_callback", data: Word, handler: Function as "rutile_handler", handler_data: Word
    ) -> Word => {
        rescue(vm, frame, (body, data), (handler, handler_data), &[vm.class_value(ClassId::STANDARD_ERROR)])
    }
    fn rutile_rescue(
        body: Function as "rutile_callback", data: Word, handler: Function as "rutile_handler", handler_data: Word,
        classes: Array
    ) -> Word => {
        rescue(vm, frame, (body, data), (handler, handler_data), &classes.to_vec(vm))
    }
    fn rb_ensure(
        body: Function as "rutile_callback", data: Word, cleanup: Function as "rutile_callback", cleanup_data: Word
    ) -> Word => {
        let clean_up = || call_c::<Word>(cleanup, (cleanup_data,));
        match frame.attempt(vm, || call_c(body, (data,))) {
            Ok(result) => frame.keeping(result, || frame.call_back(vm, clean_up)).map(|_| result),
            Err(exit) => while_handling(vm, frame, exit, clean_up).and_then(|_| Err(frame.pass_on(vm, exit))),
        }
    }
}

fn not_implemented(vm: &Vm, frame: &Frame) -> Unwind {
    let name = frame.invocation().method.map_or(sym!("this"), |method| method.get(vm).name);
    vm.error(ClassId::NOT_IMPLEMENTED_ERROR, format!("{name}() function is unimplemented on this machine"))
}
