//! Symbol.

use crate::string::basics::order;
use crate::string::inspect::inspect;
use crate::text::Text;
use crate::text::escapes::{display_encoding, is_printable};
use rutile_vm::prelude::*;

pub fn define(boot: &mut Boot) {
    boot.class(ClassId::SYMBOL)
        .singleton_method("all_symbols", 0, |vm, _| Ok(vm.array(&vm.all_symbols()).into()))
        .method("==", 1, |_, call| Ok((call.this == call[0]).into()))
        .alias("===", "==")
        .method("<=>", Frameless(1), compare)
        .method("to_sym", 0, |_, call| Ok(call.this))
        .alias("intern", "to_sym")
        .method("to_s", Frameless(0), |vm, call| {
            let string = string_of(vm, call.this)?;
            if vm.chills_strings() {
                vm.require_frames()?;
                if vm.caller().is_some_and(|caller| !caller.code(vm).source.builtin) {
                    string.chill(vm, rutile_vm::Chill::Symbol);
                }
            }
            Ok(string.into())
        })
        .alias("id2name", "to_s")
        .method("name", Frameless(0), name)
        .method("[]", 0.., |vm, call| as_text(vm, call, sym!("[]")))
        .alias("slice", "[]")
        .method("start_with?", Frameless(0..), |vm, call| has_end(vm, call, sym!("start_with?"), <[u8]>::starts_with))
        .method("end_with?", Frameless(0..), |vm, call| has_end(vm, call, sym!("end_with?"), <[u8]>::ends_with))
        .method("inspect", 0, inspect_symbol);
    boot.primitive("symbol_string", Frameless(1), |vm, call| Ok(string_of(vm, call[0])?.into()));
}

fn string_of(vm: &mut Vm, symbol: Value) -> Result<Str> {
    let symbol = vm.to_sym(symbol)?;
    Ok(vm.symbol_string(symbol))
}

fn name(vm: &mut Vm, call: &Call) -> Result {
    let symbol = vm.to_sym(call.this)?;
    Ok(vm.interned_string(symbol.bytes(), symbol.encoding()).into())
}

fn compare(vm: &mut Vm, call: &Call) -> Result {
    let (Some(left), Some(right)) = (call.this.as_sym(), call[0].as_sym()) else { return Ok(Value::NIL) };
    let ordering =
        left.bytes().cmp(right.bytes()).then_with(|| order(vm, vm.symbol_string(left), vm.symbol_string(right)));
    Ok((ordering as i32).into())
}

fn is_identifier(name: &[u8]) -> bool {
    name.first().is_some_and(|first| !first.is_ascii_digit())
        && name.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_' || byte >= 0x80)
}

/// Whether `:name` is a valid literal without quotes.
fn is_bare_literal(name: &[u8]) -> bool {
    const OPERATORS: &str = "[] []= + - * / % ** +@ -@ ~ ! != !~ == === =~ < <= <=> << > >= >> & | ^ `";
    match name {
        [b'$', special] if b"~*$?!@/\\;,.=:<>\"&`'+0".contains(special) => true,
        [b'$', b'-', option] => option.is_ascii_alphanumeric() || *option == b'_',
        [b'$', b'1'..=b'9', digits @ ..] => digits.iter().all(u8::is_ascii_digit),
        [b'@', b'@', rest @ ..] | [b'$' | b'@', rest @ ..] => is_identifier(rest),
        [stem @ .., b'?' | b'!' | b'='] if is_identifier(stem) => true,
        _ => is_identifier(name) || OPERATORS.split(' ').any(|operator| operator.as_bytes() == name),
    }
}

/// Whether the Symbol of this name is shown without quotes.
pub fn is_bare(vm: &Vm, name: Str) -> bool {
    if name.is_ascii() {
        return is_bare_literal(name.bytes(vm));
    }
    let text = Text::of(vm, name);
    let is_shown_as_is = text.encoding == display_encoding(vm)
        && text.chars().all(|character| text.code(character).is_some_and(|code| is_printable(text.encoding, code)));
    // In some encodings a character's later bytes look like ASCII.
    is_shown_as_is && is_bare_literal(&text.chars().map(|character| character[0]).collect::<Vec<_>>())
}

fn inspect_symbol(vm: &mut Vm, call: &Call) -> Result {
    let name = string_of(vm, call.this)?;
    let body = if is_bare(vm, name) { name } else { inspect(vm, name) };
    Ok(vm.string_from_vec([b":", body.bytes(vm)].concat(), body.encoding()).into())
}

fn has_end(vm: &mut Vm, call: &Call, name: Sym, test: fn(&[u8], &[u8]) -> bool) -> Result {
    match (call.this.as_sym(), call.args()) {
        (Some(symbol), &[end]) if symbol.bytes().is_ascii() && symbol.encoding().is_ascii_compatible() => {
            match end.as_string().filter(|end| end.is_ascii()) {
                Some(end) => Ok(test(symbol.bytes(), end.bytes(vm)).into()),
                None => as_text(vm, call, name),
            }
        }
        _ => as_text(vm, call, name),
    }
}

/// Calls the String method of that name. A tail action.
fn as_text(vm: &mut Vm, call: &Call, name: Sym) -> Result {
    let string = string_of(vm, call.this)?;
    vm.tail_call(string.into(), name, call.args(), None)
}
