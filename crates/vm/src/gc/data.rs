//! Objects that hold Rust data. The cell is the header, a pointer to the type's table, then the data.

use super::{Heap, MAX_CELL, Trace, Tracer};
use crate::base::{ClassId, HEADER_SIZE, Header, Kind, Value};
use std::any::TypeId;
use std::marker::PhantomData;
use std::num::NonZeroU64;

pub trait Payload: Trace + Sized + 'static {
    #[doc(hidden)]
    const KIND: Kind = Kind::Data;

    /// False for a lock, which a new heap gets blank: using one then leaves the image of this heap current.
    const STATE_CROSSES: bool = true;

    /// Whether it is `portable`, holds no value, and never changes once frozen, so that heaps may share it.
    const IS_PLAIN_DATA: bool = false;

    /// A heap-free copy, if the object may cross to another heap.
    fn portable(&self) -> Option<Box<dyn Portable>> {
        None
    }

    /// For a lock, a queue or the like, which cannot be sent but may seed a new heap as that heap's own.
    fn blank_copy(&self) -> Option<BlankCopy> {
        None
    }

    /// For one that cannot cross, and that `Ractor.make_shareable` accepts all the same.
    fn is_shareable_once_frozen(&self) -> bool {
        false
    }

    /// Roughly how many bytes it owns outside the heap, where that can be large.
    fn outside_size(&self) -> usize {
        0
    }
}

pub trait Portable: Send + Sync {
    fn instantiate(&self, heap: &Heap, class: ClassId) -> Value;
}

impl<T: Payload + Clone + Send + Sync> Portable for T {
    fn instantiate(&self, heap: &Heap, class: ClassId) -> Value {
        heap.new_data(class, self.clone()).value()
    }
}

/// How to make an object again with no owner and no waiters.
pub struct BlankCopy {
    /// An Array that is copied too and passed to `build`, or nil.
    pub contents: Value,
    pub setting: u64,
    pub build: fn(&Heap, ClassId, Value, u64) -> Value,
}

impl BlankCopy {
    pub fn of<T: Payload + Default>() -> Option<Self> {
        Some(Self {
            contents: Value::NIL,
            setting: 0,
            build: |heap, class, _, _| heap.new_data(class, T::default()).value(),
        })
    }
}

/// A value stored in a payload. Reading roots it, so it outlives a later change to the payload.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
#[repr(transparent)]
pub struct Held(pub(crate) Value);

impl Held {
    pub const NIL: Self = Self(Value::NIL);

    #[inline]
    pub fn new(value: impl Into<Value>) -> Self {
        Self(value.into())
    }

    #[inline]
    pub fn get(&self, heap: &Heap) -> Value {
        heap.root(self.0)
    }

    #[inline]
    pub fn is_nil(&self) -> bool {
        self.0.is_nil()
    }
}

pub(crate) struct PayloadType {
    id: TypeId,
    pub trace: fn(Value, &mut Tracer),
    pub release: fn(Value),
    pub outside_size: fn(Value) -> usize,
    pub is_plain_data: bool,
    portable: fn(Value) -> Option<Box<dyn Portable>>,
    is_shareable_once_frozen: fn(Value) -> bool,
    blank_copy: fn(Value) -> Option<BlankCopy>,
}

/// An object known to hold a `T`.
#[repr(transparent)]
pub struct Data<T>(NonZeroU64, PhantomData<*const T>);

impl<T> Clone for Data<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Data<T> {}

impl<T> PartialEq for Data<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T> Eq for Data<T> {}

impl<T> From<Data<T>> for Value {
    #[inline(always)]
    fn from(data: Data<T>) -> Self {
        Value::from_bits(data.0.get())
    }
}

pub(crate) const PAYLOAD_OFFSET: usize = HEADER_SIZE + size_of::<usize>();

impl<T: Payload> Data<T> {
    const TYPE: &'static PayloadType = &PayloadType {
        id: TypeId::of::<T>(),
        trace: |cell, tracer| {
            let data = Self::assume(cell);
            tracer.count(data.peek().outside_size());
            data.peek().trace(tracer);
        },
        // SAFETY: the collector releases a dead cell once, and nothing reads it afterwards.
        release: |cell| unsafe { Self::assume(cell).address().drop_in_place() },
        outside_size: |cell| Self::assume(cell).peek().outside_size(),
        is_plain_data: T::IS_PLAIN_DATA,
        portable: |cell| Self::assume(cell).peek().portable(),
        is_shareable_once_frozen: |cell| Self::assume(cell).peek().is_shareable_once_frozen(),
        blank_copy: |cell| Self::assume(cell).peek().blank_copy(),
    };

    /// For a cell whose kind or type has been checked.
    #[inline(always)]
    pub(crate) fn assume(cell: Value) -> Self {
        debug_assert!(cell.kind() == T::KIND || cell.kind() == Kind::MovedHash);
        // SAFETY: a cell's address is not null.
        Self(unsafe { NonZeroU64::new_unchecked(cell.bits()) }, PhantomData)
    }

    #[inline(always)]
    pub fn value(self) -> Value {
        self.into()
    }

    #[inline(always)]
    pub(crate) fn address(self) -> *mut T {
        (self.0.get() as usize + PAYLOAD_OFFSET) as *mut T
    }

    /// For the VM's own types, where the reference is dropped before the next `get_mut` or safepoint
    /// that could free the cell.
    #[inline(always)]
    pub(crate) fn peek(&self) -> &T {
        // SAFETY: the cell is live and holds a `T`.
        unsafe { &*self.address() }
    }

    #[inline(always)]
    pub fn get(self, _heap: &Heap) -> &T {
        // SAFETY: the cell holds a `T`. Changing or freeing it takes `&mut Vm`.
        unsafe { &*self.address() }
    }

    /// Applies the write barrier up front, so anything may be stored.
    #[inline(always)]
    pub fn get_mut(self, heap: &mut Heap) -> &mut T {
        heap.remember(self.value());
        if T::STATE_CROSSES {
            heap.note_write(self.value());
        }
        // SAFETY: the cell is live and holds a `T`; borrowing the heap excludes every other `get`.
        unsafe { &mut *self.address() }
    }
}

impl Value {
    #[inline]
    pub(crate) fn payload_type(self) -> Option<&'static PayloadType> {
        // SAFETY: these kinds are made only by `allocate_data`, which stores the table first.
        (self.kind() as u8 >= Kind::Hash as u8).then(|| unsafe { *self.contents::<&PayloadType>() })
    }

    #[inline]
    pub fn as_data<T: Payload>(self) -> Option<Data<T>> {
        let matches =
            self.kind() == T::KIND && (T::KIND != Kind::Data || self.payload_type()?.id == Data::<T>::TYPE.id);
        matches.then(|| Data::assume(self))
    }

    /// A heap-free copy of the object's payload, if it has one that allows it.
    pub fn portable_payload(self) -> Option<Box<dyn Portable>> {
        (self.payload_type()?.portable)(self)
    }

    pub fn is_plain_payload(self) -> bool {
        self.payload_type().is_some_and(|payload| payload.is_plain_data)
    }

    pub fn is_shareable_once_frozen(self) -> bool {
        self.payload_type().is_some_and(|payload| (payload.is_shareable_once_frozen)(self))
    }

    pub fn blank_payload(self) -> Option<BlankCopy> {
        (self.payload_type()?.blank_copy)(self)
    }
}

impl Heap {
    #[inline]
    pub fn new_data<T: Payload>(&self, class: ClassId, payload: T) -> Data<T> {
        let outside_size = payload.outside_size();
        if outside_size > 0 {
            self.count_allocation(outside_size);
        }
        let data = self.allocate_data(class, payload);
        if std::mem::needs_drop::<T>() {
            self.register_owner(data.value());
        }
        self.root(data.value());
        data
    }

    /// Neither rooted nor listed for release.
    #[inline(always)]
    pub(crate) fn allocate_data<T: Payload>(&self, class: ClassId, payload: T) -> Data<T> {
        const { assert!(PAYLOAD_OFFSET + size_of::<T>() <= MAX_CELL, "box the payload's large fields") };
        const { assert!(align_of::<T>() <= 8, "box the payload's 16-byte aligned fields") };
        let cell = self.allocate_cell(PAYLOAD_OFFSET + size_of::<T>(), Header::new(class, T::KIND));
        let data = Data::<T>::assume(cell);
        // SAFETY: the cell has room and alignment for both, as asserted above.
        unsafe {
            cell.contents::<&PayloadType>().write(Data::<T>::TYPE);
            data.address().write(payload);
        }
        data
    }
}
