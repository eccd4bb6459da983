//! Compiles hot bytecode to machine code. It works from a `Profile` alone, and so on any OS thread.
//!
//! The translator walks the bytecode once per pass, keeping for each register what it holds and whether the frame in
//! memory holds that too. A call is inlined by walking the callee in the same way. What a loop's back edge brings is
//! known only after its body, so passes repeat until every loop's head fits its back edges.
//!
//! The words used throughout:
//! - The *root* is the frame that the function is entered with: at a call, or at a loop's head (OSR, on-stack
//!   replacement). Inlined frames lie above it, and a frame's *depth* counts from it.
//! - A *path* is one way through the code, with a `State` of its own. Paths merge where they reach the same
//!   instruction.
//! - A *guard* checks a guess. When it fails it *misses*: on to the instruction's next case, or else to a side exit.
//! - A *side exit* hands the live values to the VM, which rebuilds the frames and interprets on. That is a *deopt*.
//! - To *leave* is to return to the interpreter with all frames in memory, after a deopt or a call that asks for it.
//! - A frame *escapes* when a Proc, Binding or continuation moves its registers to the heap.
//! - A *block* is Ruby's. Cranelift's is a *basic block*.
//! - *Lean* code inlines little, and counts its safepoints so that the VM can tell when it deserves more.
#![forbid(unsafe_code)]

mod analysis;
mod backend;
mod emit;
mod exits;
mod frames;
mod loops;
mod merge;
mod ops;
mod state;
mod translator;
mod values;

use rutile_vm::jit::{Profile, Translation};
use translator::{PassMemory, Translator};

/// Each pass only generalises what loops carry, so only absurd nesting needs this many.
const MAX_PASSES: usize = 24;

pub fn translate(profile: &Profile) -> Result<Translation, String> {
    let isa = backend::host()?;
    let mut memory = PassMemory::default();
    for _ in 0..MAX_PASSES {
        if let Some(draft) = Translator::new(profile, &mut memory, isa.default_call_conv()).translate()? {
            return backend::compile(isa, draft, profile);
        }
    }
    Err("its loops did not settle".to_owned())
}
