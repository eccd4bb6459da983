//! Compiled code as an object, which RubyVM::InstructionSequence keeps.

use rutile_vm::Code;
use rutile_vm::prelude::*;
use std::sync::Arc;

#[derive(Trace)]
#[trace(skip)]
pub struct Script(pub Arc<Code>);

impl Payload for Script {}

pub fn new_script(vm: &Vm, code: Arc<Code>) -> Value {
    vm.new_data(ClassId::OBJECT, Script(code)).into()
}

pub fn code_of_script(vm: &Vm, script: Value) -> Result<Arc<Code>> {
    script.as_data::<Script>().map(|script| script.get(vm).0.clone()).ok_or_else(|| vm.type_error("not compiled code"))
}
