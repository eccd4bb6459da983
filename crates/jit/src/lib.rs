//! Compiles hot bytecode to machine code. It works from a `Profile` alone, and so on any OS thread.
//!
//! The translator walks the bytecode once per pass, keeping for each register what it holds and whether
//! the frame holds that too. A call is inlined by walking the callee in the same way. What comes round a
//! loop is known only afterwards, so passes repeat until every loop's head fits its back edges.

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

use rutile_vm::compiled::{Profile, Translation};
use translator::{Memory, Translator};

/// Each pass only widens what loops carry, so this is reached only by absurd nesting.
const MAX_PASSES: usize = 24;

pub fn translate(profile: &Profile) -> Result<Translation, String> {
    let isa = backend::host()?;
    let mut memory = Memory::default();
    for _ in 0..MAX_PASSES {
        if let Some(draft) = Translator::new(profile, &mut memory, isa.default_call_conv()).translate()? {
            return backend::compile(isa, draft, &profile.subject());
        }
    }
    Err("its loops did not settle".to_owned())
}
