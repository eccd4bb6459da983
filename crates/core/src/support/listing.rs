//! What the `inspect` of every container does.

use crate::text::escapes::displayable;
use rutile_vm::prelude::*;

/// The value's `inspect`, in an encoding that can be shown.
pub fn inspected(vm: &mut Vm, value: Value) -> Result<Str> {
    let text = vm.call(value, sym!("inspect"), &[]).and_then(|text| vm.to_s(text))?;
    Ok(displayable(vm, text))
}

/// Items with commas between them, in the encoding of the first.
#[derive(Clone, Copy)]
pub struct Listing(pub Str);

impl Listing {
    /// Lists what `add_all` adds between two brackets, or only dots if `container` is being listed already.
    pub fn of(
        vm: &mut Vm,
        container: Value,
        [opening, closing]: [u8; 2],
        add_all: impl FnOnce(&mut Vm, Self) -> Result<()>,
    ) -> Result {
        let text = vm.string_with_capacity(0, Encoding::US_ASCII);
        text.push_bytes(vm, &[opening])?;
        vm.guard_recursion(sym!("inspect"), container, Value::NIL, |vm, is_recursive| {
            if is_recursive { text.push_bytes(vm, b"...") } else { add_all(vm, Self(text)) }
        })?;
        text.push_bytes(vm, &[closing]).map(|()| text.into())
    }

    pub fn add(self, vm: &mut Vm, item: Str, is_first: bool) -> Result<()> {
        if is_first { self.0.set_encoding(vm, item.encoding()) } else { self.0.append_ascii(vm, ", ") }?;
        self.0.append(vm, item)
    }
}
