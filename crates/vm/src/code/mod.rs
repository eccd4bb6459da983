//! What running code is made of: units and their inline caches, contexts, frames, blocks, and the registry of machine code.

pub(crate) mod block;
mod call;
mod context;
mod entry_points;
mod env;
mod fast_paths;
mod feedback;
mod frame;
mod inline_caches;
mod invalidation;
mod lookups;
mod machine_code;
mod stack;
mod sweep;
mod unit;
mod units;

pub(crate) use block::ProcBody;
pub use block::{Block, Proc};
pub use call::{Args, Call, Keywords};
pub use context::{Context, DefaultVisibility};
pub use entry_points::{Address, MAX_KNOWN_BLOCKS};
pub(crate) use entry_points::{EntryKey, EntryPoint, EntryPoints, MachineCode, PROMPT_ATTEMPTS, circumstance};
pub use env::Env;
pub(crate) use fast_paths::FastPaths;
pub(crate) use feedback::SeenShapes;
pub use feedback::{note, seen};
pub(crate) use frame::{Frame, NewFrame, Scope, destination, mark};
pub(crate) use inline_caches::{CallCache, ConstantCache, IvarCache, Route, Target, Watched};
pub(crate) use invalidation::Caches;
pub(crate) use lookups::Lookups;
pub use machine_code::Assumption;
pub(crate) use machine_code::{Compiled, Registry, Watch};
pub(crate) use stack::Stack;
pub use unit::Unit;
pub(crate) use units::Units;
