//! Ruby's C API. It is source compatible: an extension is built against the headers that `headers` gives.
//!
//! `boundary` is how control and values pass between Rust and C, and `api` has the functions, by subject. Those that are
//! rarely hot are written in Ruby beside it, as methods of `Primitive` that the first extension brings in.
//!
//! The argument for every `unsafe` on an argument of the API: the extension keeps that function's documented contract,
//! as it must on CRuby. A pointer is valid for its stated length, and a `VALUE` is alive and of this heap.

#[macro_use]
mod boundary;
mod api;
mod headers;
mod library;

use rutile_vm::Boot;

pub fn define(boot: &mut Boot) {
    api::define(boot);
    headers::define(boot);
    library::define(boot);
}
