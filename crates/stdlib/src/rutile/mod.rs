//! Rutile's own libraries.

pub mod http;
