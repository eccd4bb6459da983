//! Starts the first heap, and runs the program in it.

use crate::options::{Action, Options};
use crate::script::Script;
use rutile_compiler::{Mode, Request};
use rutile_vm::jit::Settings;
use rutile_vm::prelude::*;
use rutile_vm::process::process;
use rutile_vm::{Backtrace, Code};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::sync::Arc;

const DEFAULT_JIT_MEMORY: usize = 64 << 20;

/// What the core's Ruby hands back to `Primitive.run_main_script`.
#[derive(Default, Trace)]
#[trace(skip)]
struct MainScript {
    script: Script,
    options: Options,
}

impl Payload for MainScript {}

pub fn boot() -> std::result::Result<&'static mut Vm, String> {
    // The process is about to end when this is done with, so freeing it would only cost time.
    let vm = Box::leak(Vm::new());
    define_natives(&mut Boot { vm });
    for code in rutile_prelude::core() {
        let source = code.source.clone();
        let outcome = vm.run(move |vm| vm.tail_run_script(&code));
        outcome
            .map_err(|unwind| format!("{}: {}", String::from_utf8_lossy(&source.path), internal_failure(vm, unwind)))?;
    }
    vm.finish_boot();
    Ok(vm)
}

/// Gives the exit status. With no script, it runs an interactive session.
pub fn run(vm: &mut Vm, options: Options, script: Option<Script>) -> std::result::Result<u8, String> {
    start_jit(vm, &options);
    vm.run_program(move |vm| start(vm, options, script), exit_status).map_err(|unwind| internal_failure(vm, unwind))?;
    Ok(exit_status(vm))
}

fn exit_status(vm: &Vm) -> u8 {
    vm.ivar(Value::PRIMITIVE, sym!("exit_status")).as_int().unwrap_or(0) as u8
}

/// A simulation counts the interpreter's steps, so it compiles nothing.
fn start_jit(vm: &mut Vm, options: &Options) {
    if !options.disables_jit && process().simulation().is_none() {
        let is_stressed = std::env::var_os("RUTILE_JIT_STRESS").is_some_and(|value| value == "1");
        let is_synchronous = is_stressed || std::env::var_os("RUTILE_JIT_SYNC").is_some_and(|value| value == "1");
        vm.enable_jit(Settings {
            translate: rutile_jit::translate,
            is_stressed,
            is_synchronous,
            keeps_stats: options.shows_jit_stats,
            code_limit: options.jit_memory.unwrap_or(DEFAULT_JIT_MEMORY),
        });
    }
    if options.shows_jit_stats {
        process().before_exit(|| _ = std::io::stderr().write_all(rutile_vm::jit::report().as_bytes()));
    }
}

fn define_natives(boot: &mut Boot) {
    rutile_core::define(boot);
    rutile_parallel::define(boot);
    rutile_stdlib::define(boot);
    rutile_capi::define(boot);
    crate::repl::define(boot);
    crate::observe::define(boot);
    boot.primitive("run_main_script", 1, run_main_script)
        .primitive("library?", 1, |vm, call| Ok(rutile_prelude::has_library(&vm.to_str(call[0])?.text(vm)).into()))
        .primitive("load_c_api", 0, |vm, _| {
            rutile_prelude::c_api().try_for_each(|code| vm.nested(|vm| vm.tail_run_script(&code)).map(drop))?;
            Ok(Value::TRUE)
        })
        .primitive("load_library", 1, |vm, call| match library(vm, call[0])? {
            Some(code) => vm.tail_run_script(&code),
            None => vm.tail_call(Value::PRIMITIVE, sym!("cannot_load"), call.args(), None),
        });
}

fn library(vm: &mut Vm, name: Value) -> Result<Option<Arc<Code>>> {
    Ok(rutile_prelude::library(&vm.to_str(name)?.text(vm)))
}

fn start(vm: &mut Vm, options: Options, script: Option<Script>) -> Result {
    let text = |bytes: &[u8]| vm.new_string(bytes, Encoding::UTF_8).value();
    let settings: Vec<_> =
        options.settings.iter().map(|(name, value)| vm.array(&[Sym::new(name).into(), text(value)]).value()).collect();
    let arguments: Vec<_> = options.arguments.iter().map(|argument| text(argument.as_bytes())).collect();
    let encodings = options.encodings.each_ref().map(|name| name.as_ref().map(|name| vm.string(name)).into());
    let name = text(script.as_ref().map_or(b"rutile", |script| &script.name));
    vm.init_ivar(Value::PRIMITIVE, sym!("frozen_string_literal"), options.frozen_string_literal.into());
    let main = script.map(|script| vm.new_data(ClassId::INTERNAL, MainScript { script, options }));
    let [settings, encodings, arguments] = [&settings[..], &encodings, &arguments].map(|list| vm.array(list).value());
    vm.tail_call(Value::PRIMITIVE, sym!("run_program"), &[main.into(), name, settings, encodings, arguments], None)
}

fn run_main_script(vm: &mut Vm, call: &Call) -> Result {
    let main = call[0].as_data::<MainScript>().ok_or_else(|| vm.type_error("not the main script"))?.get_mut(vm);
    let MainScript { script: Script { name, real_path, text, start }, options } = std::mem::take(main);
    let scopes = rutile_core::top_level_scopes(vm)?;
    let outer: Vec<_> = scopes.iter().map(|scope| scope.code(vm)).collect();
    let request = Request {
        real_path: real_path.as_deref(),
        line: 1 + text[..start].iter().filter(|&&byte| byte == b'\n').count() as i32,
        switches: &options.switches,
        encoding: options.source_encoding.unwrap_or(Encoding::UTF_8),
        ..Request::new(&text[start..], &name, Mode::Main { outer: &outer })
    };
    let compiled = rutile_core::compile_source(vm, request)?;
    if options.action == Action::CheckSyntax {
        return vm.tail_call(Value::PRIMITIVE, sym!("confirm_syntax"), &[], None);
    }
    if let Some(offset) = compiled.data_offset.map(|offset| start + offset) {
        let path = real_path.map(|_| vm.new_string(&name, Encoding::UTF_8));
        let rest = vm.new_string(&text[offset..], compiled.code.source.encoding);
        vm.call(Value::PRIMITIVE, sym!("define_data"), &[path.into(), offset.into(), rest.into()])?;
    }
    let env = rutile_core::main_env(vm, &compiled.code, scopes.first().copied())?;
    vm.tail_run(env)
}

/// Describes an exception that the core's own Ruby could not report, without running any.
fn internal_failure(vm: &Vm, unwind: Unwind) -> String {
    let error: Value = unwind.exception().into();
    let message = vm.ivar(error, sym!("message")).as_string().map(|message| message.text(vm)).unwrap_or_default();
    let locations =
        vm.ivar(error, sym!("backtrace")).as_data::<Backtrace>().map(|backtrace| backtrace.get(vm).locations(vm));
    let lines = locations
        .unwrap_or_default()
        .into_iter()
        .map(|location| format!("\n\tfrom {}", String::from_utf8_lossy(&location.to_bytes())));
    format!("{message} ({}){}", vm.class_name_of(error), lines.collect::<String>())
}
