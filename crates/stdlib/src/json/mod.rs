//! JSON's parser and generator. Their options are the hidden variables of a Ruby object.

mod generator;
mod parser;
mod tokens;

use rutile_vm::prelude::*;

pub fn define(boot: &mut Boot) {
    boot.primitive("json_parse", 2, parser::parse);
    boot.primitive("json_generate", 3, generator::generate);
}

fn error(vm: &mut Vm, class: &str, message: String) -> Unwind {
    vm.class_at(class).map_or_else(|unwind| unwind, |class| vm.error(class, message))
}
