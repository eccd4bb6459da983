//! Places in source code, as reflection and warnings give them.

use rutile_compiler::code::SourceFile;
use rutile_vm::prelude::*;

/// `[path, line]`, or nil for the core's own code.
pub fn source_location(vm: &Vm, source: &SourceFile, line: i32) -> Value {
    if source.builtin {
        Value::NIL
    } else {
        vm.array(&[vm.new_string(&source.path, Encoding::UTF_8).into(), line.into()]).into()
    }
}

/// Warns about a place other than the running line.
pub fn warn_at(vm: &mut Vm, path: &[u8], line: i32, message: &[u8]) -> Result<()> {
    let text =
        vm.string_from_vec([path, format!(":{line}: warning: ").as_bytes(), message, b"\n"].concat(), Encoding::UTF_8);
    if !vm.global(sym!("$VERBOSE"))?.is_nil() {
        vm.call(Value::PRIMITIVE, sym!("emit_warning"), &[text.into(), Value::NIL])?;
    }
    Ok(())
}
