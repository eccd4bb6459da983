//! Heaps that load the same file get the same bytecode, which is what lets them share machine code.

use parking_lot::Mutex;
use rutile_compiler::{Compiled, Mode, Request, SyntaxError};
use rutile_vm::prelude::*;
use std::collections::HashMap;
use std::hash::BuildHasher;
use std::sync::LazyLock;

/// By path, the latest that was compiled, with a hash of all that went into it.
type Files = HashMap<Box<[u8]>, (u64, Compiled)>;

static FILES: LazyLock<Mutex<Files>> = LazyLock::new(Mutex::default);

/// The main heap takes no part: others inherit what it has loaded, and it would keep every file's top-level code for nothing.
pub fn compile(vm: &Vm, request: &Request) -> std::result::Result<Compiled, SyntaxError> {
    let is_file = matches!(request.mode, Mode::Required) && request.real_path.is_some();
    if !vm.is_seeded() || !is_file || request.coverage.is_some() {
        return rutile_compiler::compile(request);
    }
    let hasher = FILES.lock().hasher().clone();
    let hash =
        hasher.hash_one((request.source, request.real_path, request.frozen_string_literal, request.locates_strings));
    // A file that is loaded again must start afresh, as `/#{name}/o` would show.
    let find = |files: &Files| {
        let (_, known) = files.get(request.path).filter(|(other, known)| *other == hash && !vm.has_run(&known.code))?;
        Some(known.clone())
    };
    if let Some(known) = find(&FILES.lock()) {
        return Ok(known);
    }
    let compiled = rutile_compiler::compile(request)?;
    let mut files = FILES.lock();
    // Workers mostly load a file at the same moment, and the slower takes the quicker one's.
    Ok(find(&files).unwrap_or_else(|| {
        files.insert(request.path.into(), (hash, compiled.clone()));
        compiled
    }))
}
