//! What every other layer speaks of: values, cell headers, ids, the attention word and unwinding.

pub(crate) mod attention;
mod cell;
mod class_id;
mod recent;
mod serial;
mod shape_id;
mod unwind;
mod value;

pub use attention::{Attention, SharedAttention};
pub use cell::Kind;
pub(crate) use cell::{Age, HEADER_SIZE, Header, flags};
pub use class_id::ClassId;
pub(crate) use class_id::{Origin, PREDEFINED};
pub(crate) use recent::{Answer, Recent};
pub use serial::serial;
pub(crate) use shape_id::Shape;
pub use unwind::{Result, Unwind};
pub(crate) use value::{FLOAT_BIAS, FRAME_BLOCK_TAG, SYMBOL_TAG};
pub use value::{Immediate, Value};
