//! How Rust data tells the collector what it refers to.

use super::{Data, Held, Tenured, Tracer};
use crate::base::{ClassId, Unwind, Value};
use crate::os::Moment;
use rutile_compiler::Sym;
use smallvec::SmallVec;
use std::collections::VecDeque;
use std::sync::Arc;

/// Marks the values, classes and Symbols in `self`. Derive it, so that a new field cannot be forgotten.
///
/// `#[trace(skip)]` leaves out a field, or all of a type. It is only for what is `Send`, which no value is. A
/// `ClassId` or a `Sym` is, so a skipped one must be kept alive in another way.
///
/// A `Cell` or `RefCell` cannot be traced, since a store through it would pass no write barrier.
pub trait Trace {
    fn trace(&self, tracer: &mut Tracer);
}

#[doc(hidden)]
#[inline(always)]
pub fn holds_no_value<T: Send>(_skipped: &T) {}

macro_rules! trace_with {
    (|$this:pat_param, $tracer:pat_param| $body:expr, for $($traced:ty),*) => {$(
        impl Trace for $traced {
            #[inline(always)]
            fn trace(&self, $tracer: &mut Tracer) {
                let $this = *self;
                $body
            }
        }
    )*};
}

trace_with!(|_, _| (), for bool, u8, i8, u16, u32, i32, u64, i64, usize, Moment);
trace_with!(|value, tracer| tracer.mark_value(value), for Value);
trace_with!(|name, tracer| tracer.mark_value(name.into()), for Sym);
trace_with!(|wrapper, tracer| tracer.mark_value(wrapper.0), for Held, Tenured, Unwind);
trace_with!(|class, tracer| tracer.mark_class(class), for ClassId);

impl<T> Trace for Data<T> {
    #[inline(always)]
    fn trace(&self, tracer: &mut Tracer) {
        tracer.mark_value((*self).into());
    }
}

macro_rules! trace_items {
    ($([$($generics:tt)*] $collection:ty,)*) => {$(
        impl<$($generics)*> Trace for $collection {
            #[inline]
            fn trace(&self, tracer: &mut Tracer) {
                self.iter().for_each(|item| item.trace(tracer));
            }
        }
    )*};
}

trace_items! {
    [T: Trace] Option<T>,
    [T: Trace] [T],
    [T: Trace, const N: usize] [T; N],
    [T: Trace] Vec<T>,
    [T: Trace] VecDeque<T>,
    [A: smallvec::Array<Item: Trace>] SmallVec<A>,
}

impl<T: Trace + ?Sized> Trace for Box<T> {
    fn trace(&self, tracer: &mut Tracer) {
        (**self).trace(tracer);
    }
}

impl<T: Trace + ?Sized> Trace for Arc<T> {
    fn trace(&self, tracer: &mut Tracer) {
        (**self).trace(tracer);
    }
}

impl<A: Trace, B: Trace> Trace for (A, B) {
    fn trace(&self, tracer: &mut Tracer) {
        self.0.trace(tracer);
        self.1.trace(tracer);
    }
}

impl<A: Trace, B: Trace, C: Trace> Trace for (A, B, C) {
    fn trace(&self, tracer: &mut Tracer) {
        self.0.trace(tracer);
        self.1.trace(tracer);
        self.2.trace(tracer);
    }
}
