//! Helpers that several classes share. They define no method, and use no class's module.

pub mod classes;
pub mod elements;
pub mod hash_codes;
pub mod listing;
pub mod locations;
pub mod methods;
pub mod names;
pub mod scopes;
pub mod scripts;
