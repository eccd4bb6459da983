//! Cranelift's settings, and the memory that holds one function's machine code.

use crate::translator::Draft;
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::settings::{self, Configurable};
use cranelift_codegen::{Context, verify_function};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{Linkage, Module, ModuleError, default_libcall_names};
use rutile_vm::jit::Translation;
use std::error::Error;
use std::sync::LazyLock;

const PAGE_SIZE: usize = 4096;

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

/// Cranelift frees only whole modules, so each function has its own.
struct CodeMemory(Option<JITModule>);

impl Drop for CodeMemory {
    fn drop(&mut self) {
        if let Some(module) = self.0.take() {
            // SAFETY: the VM drops a translation only once nothing points to it or runs in it.
            unsafe { module.free_memory() };
        }
    }
}

fn describe(error: ModuleError) -> String {
    error.to_string()
}

pub fn compile(isa: OwnedTargetIsa, draft: Draft, name: &str) -> Result<Translation, String> {
    let Draft { function, assumptions, exits, inlined_calls, full_calls } = draft;
    debug_assert_eq!(verify_function(&function, &*isa), Ok(()));
    let mut memory = CodeMemory(None);
    let module = memory.0.insert(JITModule::new(JITBuilder::with_isa(isa, default_libcall_names())));
    let mut context = Context::for_function(function);
    let id = module.declare_function(name, Linkage::Local, &context.func.signature).map_err(describe)?;
    module.define_function(id, &mut context).map_err(describe)?;
    module.finalize_definitions().map_err(describe)?;
    let address = module.get_finalized_function(id) as usize;
    let size = context.compiled_code().map_or(0, |code| code.code_buffer().len()).next_multiple_of(PAGE_SIZE);
    Ok(Translation { address, size, assumptions, exits, memory: Box::new(memory), inlined_calls, full_calls })
}
