//! Compiling and running source files.

mod autoload;
mod compiled;
mod installed;
mod paths;
mod shared_files;

use crate::support::locations::warn_at;
use crate::support::scopes::{empty_env, env_of, new_binding, scopes, top_level_context};
use rutile_compiler::code::Code;
use rutile_compiler::{Compiled, ErrorKind, Mode, RegexpText, Request};
use rutile_vm::Env;
use rutile_vm::class::Lexical;
use rutile_vm::prelude::*;
use std::os::unix::ffi::OsStrExt;
use std::sync::Arc;

pub fn define(boot: &mut Boot) {
    autoload::define(boot);
    compiled::define(boot);
    paths::define(boot);
    boot.primitive("run_installed_ruby", 2, installed::ask);
    boot.primitive("load_file", 2..=3, load_file);
    let binding = new_top_level_binding(boot.vm);
    boot.class(ClassId::OBJECT).constant("TOPLEVEL_BINDING", binding);
}

pub fn new_top_level_binding(vm: &Vm) -> Value {
    new_binding(vm, empty_env(vm, vm.main_object()), b"main", 0)
}

/// A scope for running a file's code.
fn top_level_env(vm: &Vm, code: &Arc<Code>) -> Env {
    vm.new_env(code, vm.main_object(), top_level_context(vm, Lexical::default()), None)
}

/// The scopes of `TOPLEVEL_BINDING`, innermost first, if it has any locals.
pub fn top_level_scopes(vm: &mut Vm) -> Result<Vec<Env>> {
    let binding = vm.constant(ClassId::OBJECT, sym!("TOPLEVEL_BINDING"))?;
    let all: Vec<_> = scopes(vm, env_of(vm, binding)?).collect();
    Ok(if all.iter().all(|scope| scope.code(vm).body().locals.is_empty()) { Vec::new() } else { all })
}

/// A scope for the main script, inside `outer`, which becomes that of `TOPLEVEL_BINDING`.
pub fn main_env(vm: &mut Vm, code: &Arc<Code>, outer: Option<Env>) -> Result<Env> {
    let env = vm.new_env(code, vm.main_object(), top_level_context(vm, Lexical::default()), outer);
    let binding = vm.constant(ClassId::OBJECT, sym!("TOPLEVEL_BINDING"))?;
    vm.init_ivar(binding, sym!("env"), env.value());
    Ok(env)
}

/// Raises the compiler's error, or prints its warnings.
pub fn compile_source(vm: &mut Vm, request: Request) -> Result<Compiled> {
    let by_default = vm.ivar(Value::PRIMITIVE, sym!("frozen_string_literal")).present().map(Value::is_truthy);
    let frozen_string_literal = request.frozen_string_literal.or(by_default);
    let coverage = crate::tracing::measures(vm, request.mode);
    // Most of a library's regexps are never reached, so they are not compiled to be checked.
    let check_regexp =
        (!matches!(request.mode, Mode::Required)).then_some(crate::regexp::check_literal as fn(RegexpText) -> _);
    let locates_strings = request.locates_strings || vm.ivar(Value::PRIMITIVE, sym!("locates_strings")).is_truthy();
    let request = Request { frozen_string_literal, locates_strings, coverage, check_regexp, ..request };
    let compiled = shared_files::compile(vm, &request).map_err(|error| {
        let class = match error.kind {
            ErrorKind::Syntax | ErrorKind::Unfinished => ClassId::SYNTAX_ERROR,
            ErrorKind::Argument => ClassId::ARGUMENT_ERROR,
            ErrorKind::NoMemory => ClassId::NO_MEMORY_ERROR,
        };
        let encoding =
            Some(request.encoding).filter(|encoding| encoding.is_ascii_compatible()).unwrap_or(Encoding::UTF_8);
        let error =
            vm.with_detail(vm.error(class, ""), sym!("message"), vm.string_from_vec(error.message, encoding).into());
        vm.with_detail(error, sym!("path"), vm.new_string(request.path, Encoding::UTF_8).into())
    })?;
    for warning in &compiled.warnings {
        if !warning.verbose || vm.global(sym!("$VERBOSE"))?.is_truthy() {
            warn_at(vm, request.path, warning.line, &warning.message)?;
        }
    }
    if request.coverage.is_some() {
        crate::tracing::register_file(vm, &compiled.code.source, request.mode)?;
    }
    let is_eval = matches!(request.mode, Mode::Eval { .. });
    vm.report_compiled(|vm| {
        let text = is_eval.then(|| vm.new_string(request.source, request.encoding));
        vm.array(&[text.into(), crate::support::scripts::new_script(vm, compiled.code.clone())]).into()
    })?;
    Ok(compiled)
}

/// Gives nothing for a pipe or a device, whose reader may have to wait.
fn read_regular_file(path: &std::path::Path) -> std::io::Result<Option<Vec<u8>>> {
    if !std::fs::metadata(path)?.is_file() {
        return Ok(None);
    }
    std::fs::read(path).map(Some)
}

/// Takes a path, the module to wrap the file in or nil, and perhaps the file's text.
fn load_file(vm: &mut Vm, call: &Call) -> Result {
    let path = paths::to_path(vm, call[0])?;
    let given = call.get(2).and_then(Value::as_string).map(|text| text.bytes(vm).to_vec());
    let source = match given.map_or_else(|| read_regular_file(&path), |text| Ok(Some(text))) {
        Ok(Some(source)) => source,
        Ok(None) => return vm.tail_call(Value::PRIMITIVE, sym!("load_stream"), call.args(), None),
        Err(_) => return vm.tail_call(Value::PRIMITIVE, sym!("cannot_load"), &[call[0]], None),
    };
    let real_path = std::fs::canonicalize(&path).ok();
    let real_path = real_path.as_ref().map(|path| path.as_os_str().as_bytes());
    let code = compile_source(
        vm,
        Request { real_path, ..Request::new(&source, path.as_os_str().as_bytes(), Mode::Required) },
    )?
    .code;
    let Some(wrapper) = call[1].as_class() else { return vm.tail_run(top_level_env(vm, &code)) };
    let this = vm.call(Value::PRIMITIVE, sym!("clone_object"), &[vm.main_object(), Value::NIL])?;
    let singleton = vm.singleton_class(this)?;
    vm.include_module(singleton, wrapper)?;
    vm.init_ivar(this, sym!("wrapper"), call[1]);
    vm.tail_run(vm.new_env(&code, this, top_level_context(vm, Lexical::default().nest(wrapper)), None))
}
