//! Running a string or a block in other surroundings.

use super::binding::calling_env;
use crate::loading::compile_source;
use crate::support::classes::to_class;
use crate::support::scopes::{env_of, scopes};
use rutile_compiler::captures::Captures;
use rutile_compiler::{Code, Mode, Request};
use rutile_vm::prelude::*;
use rutile_vm::{Context, Env};
use std::sync::Arc;

pub fn define(boot: &mut Boot) {
    boot.class(ClassId::KERNEL).module_function("eval", 1..=4, |vm, call| {
        let binding = call.get(1).and_then(Value::present);
        eval(vm, call, binding, call.args().get(2..).unwrap_or_default())
    });
    boot.class(ClassId::BINDING).method("eval", 1..=3, |vm, call| eval(vm, call, Some(call.this), &call.args()[1..]));
    boot.class(ClassId::BASIC_OBJECT)
        .method("instance_exec", 0.., |vm, call| exec(vm, &call.forward(call.this, 0), None))
        .method("instance_eval", 0.., |vm, call| eval_under(vm, call, None));
    boot.class(ClassId::MODULE)
        .method("module_exec", 0.., |vm, call| exec(vm, &call.forward(call.this, 0), Some(to_class(vm, call.this)?)))
        .alias("class_exec", "module_exec")
        .method("module_eval", 0.., |vm, call| eval_under(vm, call, Some(to_class(vm, call.this)?)))
        .alias("class_eval", "module_eval");
    boot.primitive("class_exec", 1, |vm, call| {
        exec(vm, &Args::new(call[0], call.args(), call.block), Some(to_class(vm, call[0])?))
    });
}

/// Compiles `source` to run inside `outer`. `position` may hold a path and a line.
fn prepare(vm: &mut Vm, source: Value, position: &[Value], outer: Env, this: Value, context: Context) -> Result<Env> {
    let source = vm.to_str(source)?;
    let path = match position.first().and_then(|path| path.present()) {
        Some(path) => vm.to_str(path)?.bytes(vm).to_vec(),
        None => match vm.caller_position() {
            Some((file, line)) => [b"(eval at ", &*file.path, format!(":{line})").as_bytes()].concat(),
            None => b"(eval)".to_vec(),
        },
    };
    let line = position.get(1).and_then(|line| line.present()).map_or(Ok(1), |line| vm.to_int(line))?;
    let line =
        i32::try_from(line).map_err(|_| vm.range_error(format!("integer {line} too big to convert to 'int'")))?;
    let (text, codes): (_, Vec<_>) =
        (source.bytes(vm).to_vec(), scopes(vm, outer).map(|scope| scope.code(vm)).collect());
    let request =
        Request { line, encoding: source.encoding(), ..Request::new(&text, &path, Mode::Eval { outer: &codes }) };
    let code = compile_source(vm, request)?.code;
    if let Some(name) = variable_out_of_reach(vm, &code, &codes, outer) {
        let place = format!("{}:{line}", String::from_utf8_lossy(&path));
        let message = format!("{place}: can not access variable '{name}' from isolated Proc");
        return Err(vm.error(ClassId::SYNTAX_ERROR, message));
    }
    Ok(vm.new_env(&code, this, vm.new_context(context), Some(outer)))
}

/// One that `code` uses and that lies outside an isolated Proc. `codes` are those of `outer` and the scopes around it.
fn variable_out_of_reach(vm: &Vm, code: &Code, codes: &[Arc<Code>], outer: Env) -> Option<Sym> {
    let within_reach = scopes(vm, outer).position(Env::is_isolated)?;
    let (depth, register) = Captures::of(code).variables.into_iter().find(|&(depth, _)| depth > within_reach)?;
    Some(codes[depth - 1].body().locals[register - 1])
}

fn eval(vm: &mut Vm, call: &Call, binding: Option<Value>, position: &[Value]) -> Result {
    let outer = binding.map_or_else(|| calling_env(vm), |binding| env_of(vm, binding))?;
    // A copy, so that `private` and `using` end with the string.
    let context = outer.context(vm).get(vm).clone();
    let this = if binding.is_some() { outer.this(vm) } else { call.this };
    let env = prepare(vm, call[0], position, outer, this, context)?;
    if let Some(binding) = binding.filter(|_| !env.code(vm).body().locals.is_empty()) {
        vm.init_ivar(binding, sym!("env"), env.value());
    }
    vm.tail_run(env)
}

/// Runs the block with another `self`. Its `def` goes to `definee`, or else to that object's singleton class.
fn exec(vm: &mut Vm, args: &Args, definee: Option<ClassId>) -> Result {
    let (block, args) = (args.block.ok_or_else(|| vm.no_block_error())?, Args { block: None, ..*args });
    let Some(written_in) = vm.block_context(block).map(|context| context.get(vm)) else {
        return vm.tail_yield(block, &args);
    };
    let context = vm.new_context(match definee {
        Some(class) => written_in.with_lexical(written_in.lexical().with_definee(class)),
        None => written_in.with_singleton_definee(args.this),
    });
    vm.tail_yield_as(block, &args, context)
}

fn eval_under(vm: &mut Vm, call: &Call, definee: Option<ClassId>) -> Result {
    match (call.block, call.len()) {
        (Some(_), 0) => return exec(vm, &Args::new(call.this, &[call.this], call.block), definee),
        (Some(_), given) => return Err(vm.arity_error(given, 0, Some(0))),
        (None, 1..=3) => {}
        (None, given) => return Err(vm.arity_error(given, 1, Some(3))),
    }
    let outer = calling_env(vm)?;
    let class = definee.or_else(|| vm.singleton_class(call.this).ok());
    let around = outer.context(vm).get(vm);
    let context = match class {
        Some(class) if call.this.as_class().is_some() => around.with_lexical(around.lexical().nest(class)),
        Some(class) => around.with_lexical(around.lexical().nest_in_object(class, vm.classes.real_class(call.this))),
        None => {
            let class = vm.class_of(call.this);
            around.with_lexical(around.lexical().nest_in_object(class, class)).with_singleton_definee(call.this)
        }
    };
    let env = prepare(vm, call[0], &call.args()[1..], outer, call.this, context)?;
    vm.tail_run(env)
}
