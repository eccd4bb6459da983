//! Rutile's values, collector, classes, interpreter and scheduler.
