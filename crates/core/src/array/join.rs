//! `Array#join` and `Array#inspect`.

use crate::support::listing::{Listing, inspected};
use rutile_vm::prelude::*;

pub fn define(boot: &mut Boot) {
    boot.class(ClassId::ARRAY).method("join", Frameless(0..=1), |vm, call| {
        let mut separator = call.get(0).unwrap_or(Value::NIL);
        if separator.is_nil() {
            separator = vm.global(sym!("$,"))?;
            if !separator.is_nil() {
                vm.warn_deprecated("$, is set to non-nil value")?;
            }
        }
        let array = call.array(vm)?;
        join(vm, array, separator)
    });
    boot.class(ClassId::ARRAY).method("inspect", 0, inspect).alias("to_s", "inspect");
    boot.primitive("array_join", 2, |vm, call| vm.to_ary(call[0]).and_then(|array| join(vm, array, call[1])));
    boot.primitive("enclose", 3, enclose);
}

fn inspect(vm: &mut Vm, call: &Call) -> Result {
    let array = call.array(vm)?;
    Listing::of(vm, call.this, *b"[]", |vm, listing| {
        let mut index = 0;
        while index < array.len() {
            vm.scoped(|vm| inspected(vm, array.at(vm, index)).and_then(|item| listing.add(vm, item, index == 0)))?;
            index += 1;
        }
        Ok(())
    })
}

/// Lists Strings between an opening and a closing one, in the encoding of the first, for `inspect`.
fn enclose(vm: &mut Vm, call: &Call) -> Result {
    let (opening, parts, closing) = (vm.to_str(call[0])?, vm.to_ary(call[1])?, vm.to_str(call[2])?);
    let text = opening.dup(vm);
    if text.is_ascii() {
        let encoding = parts.at(vm, 0).as_string().map_or(Encoding::US_ASCII, |first| first.encoding());
        text.set_encoding(vm, encoding)?;
    }
    Joiner { text, separator: Some(vm.ascii_string(", ")), started: true }.add_all(vm, parts)?;
    text.append(vm, closing)?;
    Ok(text.into())
}

pub(super) fn join(vm: &mut Vm, array: Array, separator: Value) -> Result {
    let text = vm.ascii_string("");
    if !array.is_empty() {
        let separator = if separator.is_nil() { None } else { Some(vm.to_str(separator)?) };
        Joiner { text, separator, started: false }.add_all(vm, array)?;
    }
    Ok(text.into())
}

struct Joiner {
    text: Str,
    separator: Option<Str>,
    started: bool,
}

impl Joiner {
    fn add_all(&mut self, vm: &mut Vm, array: Array) -> Result<()> {
        let mut index = 0;
        while let Some(element) = array.get(vm, index) {
            if let Some(separator) = self.separator.filter(|_| index > 0) {
                self.text.append(vm, separator)?;
            }
            vm.scoped(|vm| self.add(vm, element))?;
            index += 1;
        }
        Ok(())
    }

    fn add(&mut self, vm: &mut Vm, element: Value) -> Result<()> {
        let part = if let Some(part) = element.as_string() {
            part
        } else if let Some(part) = if element.as_array().is_some() { None } else { vm.try_str(element)? } {
            part
        } else if let Some(nested) = vm.try_ary(element)? {
            self.started = true;
            vm.check_native_stack()?;
            return vm.guard_recursion(sym!("join"), element, Value::NIL, |vm, recursive| {
                if recursive { Err(vm.argument_error("recursive array join")) } else { self.add_all(vm, nested) }
            });
        } else {
            vm.to_s(element)?
        };
        if !std::mem::replace(&mut self.started, true) && self.text.is_ascii() {
            self.text.set_encoding(vm, part.encoding())?;
        }
        self.text.append(vm, part)
    }
}
