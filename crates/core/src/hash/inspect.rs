//! `Hash#inspect`.

use crate::string::inspect::inspect as quoted;
use crate::support::listing::{Listing, inspected};
use rutile_vm::prelude::*;

pub fn inspect(vm: &mut Vm, call: &Call) -> Result {
    let hash = call.hash(vm)?;
    Listing::of(vm, call.this, *b"{}", |vm, listing| {
        hash.begin_iteration(vm);
        let outcome = add_all(vm, hash, listing);
        hash.end_iteration(vm);
        outcome
    })
}

fn add_all(vm: &mut Vm, hash: Hash, listing: Listing) -> Result<()> {
    let mut from = 0;
    while let Some(next) = vm.scoped(|vm| {
        let Some((position, key, value)) = hash.entry_from(vm, from) else { return Ok(None) };
        let (shown, arrow) = match key.as_sym() {
            Some(name) => (label(vm, name), ": "),
            None => (inspected(vm, key)?, " => "),
        };
        listing.add(vm, shown, from == 0)?;
        listing.0.append_ascii(vm, arrow)?;
        inspected(vm, value).and_then(|value| listing.0.append(vm, value)).map(|()| Some(position + 1))
    })? {
        from = next;
    }
    Ok(())
}

/// It needs no quotes if it could name a method that is neither an operator nor a writer.
fn label(vm: &Vm, name: Sym) -> Str {
    let text = vm.symbol_string(name);
    let is_word =
        name.bytes().first().is_some_and(|&first| first.is_ascii_alphabetic() || first == b'_' || first >= 0x80);
    if is_word && !name.bytes().ends_with(b"=") && crate::symbol::is_bare(vm, text) { text } else { quoted(vm, text) }
}
