//! Cranelift's settings, and its run on one function.

use crate::translator::Draft;
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::settings::{self, Configurable};
use cranelift_codegen::{Context, verify_function};
use rutile_vm::jit::{CodeMemory, Profile, Translation};
use std::error::Error;
use std::fs::File;
use std::io::Write;
use std::sync::LazyLock;

pub fn host() -> Result<OwnedTargetIsa, String> {
    static HOST: LazyLock<Result<OwnedTargetIsa, String>> =
        LazyLock::new(|| describe_host().map_err(|error| error.to_string()));
    HOST.clone()
}

fn describe_host() -> Result<OwnedTargetIsa, Box<dyn Error>> {
    let mut flags = settings::builder();
    flags.set("opt_level", "speed")?;
    // The verifier would run after each of Cranelift's passes. `compile` runs it once, in debug builds.
    flags.set("enable_verifier", "false")?;
    // Rust's unwinding never passes compiled frames.
    flags.set("unwind_info", "false")?;
    // Cranelift's `get_stack_pointer` instruction needs frame pointers.
    flags.set("preserve_frame_pointers", "true")?;
    Ok(cranelift_native::builder()?.finish(settings::Flags::new(flags))?)
}

pub fn compile(isa: OwnedTargetIsa, draft: Draft, profile: &Profile) -> Result<Translation, String> {
    let Draft { function, assumptions, linker, exits, inlined_calls, full_calls, may_improve } = draft;
    debug_assert_eq!(verify_function(&function, &*isa), Ok(()));
    let mut context = Context::for_function(function);
    let compiled = context.compile(&*isa, &mut Default::default()).map_err(|error| error.inner.to_string())?;
    if !compiled.buffer.relocs().is_empty() {
        return Err("it needs a library function".to_owned());
    }
    let code = CodeMemory::new(compiled.code_buffer()).map_err(|error| error.to_string())?;
    name_for_perf(&code, profile);
    Ok(Translation { code, assumptions, linker, exits, inlined_calls, full_calls, may_improve })
}

/// `perf record` sets that variable, and `perf report` reads that file.
fn name_for_perf(code: &CodeMemory, profile: &Profile) {
    if std::env::var_os("PERF_BUILDID_DIR").is_some()
        && let Ok(mut map) =
            File::options().create(true).append(true).open(format!("/tmp/perf-{}.map", std::process::id()))
    {
        _ = map.write_all(format!("{:x} {:x} {}\n", code.address(), code.size(), profile.subject()).as_bytes());
    }
}
