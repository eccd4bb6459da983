//! The one copier. It turns objects into a heap-free graph and back, running no Ruby either way.
//!
//! A message is a small graph that is decoded whole. An image is the graph of everything that a new
//! heap starts with, decoded piece by piece on first touch.

mod callables;
mod classes;
mod constants;
mod decode;
mod encode;
mod exception;
mod graph;
mod image;
mod index;
mod launch;
mod message;
mod refusal;
mod seed;
mod singletons;
pub mod stand_ins;

pub use exception::SentException;
pub use launch::{Launch, Prepared, Start};
pub use message::Message;
