//! Code that is compiled now and run later, for RubyVM::InstructionSequence.

use super::{compile_source, top_level_env};
use crate::support::scripts::{code_of_script, new_script};
use crate::system::{bytes, int};
use rutile_compiler::{Mode, Request};
use rutile_vm::prelude::*;

pub fn define(boot: &mut Boot) {
    boot.primitive("compile_script", 6, compile).primitive("run_script", 1, |vm, call| {
        let code = code_of_script(vm, call[0])?;
        vm.tail_run(top_level_env(vm, &code))
    });
}

/// Takes the source, its path, its real path or nil, its first line, whether literals are frozen or nil, and whether
/// they remember where they were written.
fn compile(vm: &mut Vm, call: &Call) -> Result {
    let encoding = vm.to_str(call[0])?.encoding();
    let [source, path, real_path] = [0, 1, 2].map(|index| bytes(vm, call[index]).to_vec());
    let request = Request {
        real_path: call[2].present().map(|_| &real_path[..]),
        line: int(call[3]) as i32,
        encoding,
        frozen_string_literal: call[4].present().map(Value::is_truthy),
        locates_strings: call[5].is_truthy(),
        ..Request::new(&source, &path, Mode::Required)
    };
    let code = compile_source(vm, request)?.code;
    Ok(new_script(vm, code))
}
