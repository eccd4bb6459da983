//! The supply of class ids, which all heaps share.
//!
//! `SUPPLY` is its only lock, and nothing else is locked under it.

use crate::base::{ClassId, PREDEFINED};
use parking_lot::Mutex;

/// Keeps an id from being reused. Every copy of a class's definition, in any heap, shares one.
#[derive(Debug)]
pub(super) struct Lease(pub ClassId);

impl Drop for Lease {
    fn drop(&mut self) {
        if !self.0.is_predefined() {
            SUPPLY.lock().free.push(self.0);
        }
    }
}

struct Supply {
    issued: usize,
    free: Vec<ClassId>,
}

static SUPPLY: Mutex<Supply> = Mutex::new(Supply { issued: 0, free: Vec::new() });

impl Lease {
    pub(super) fn new() -> Self {
        let mut supply = SUPPLY.lock();
        Self(supply.free.pop().unwrap_or_else(|| {
            supply.issued += 1;
            ClassId((PREDEFINED.len() + supply.issued - 1) as u32)
        }))
    }
}
