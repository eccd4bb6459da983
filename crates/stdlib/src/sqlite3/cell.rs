//! SQL values and errors, in forms that hold nothing of a heap.

use libsqlite3_sys as ffi;
use rutile_vm::prelude::*;

/// A value whose bytes belong to SQLite or to a String.
#[derive(Clone, Copy)]
pub enum Cell<Bytes> {
    Null,
    Integer(i64),
    Real(f64),
    /// SQLite does not insist on valid UTF-8, and nor does Ruby.
    Text(Bytes),
    Blob(Bytes),
}

pub type Borrowed<'a> = Cell<&'a [u8]>;
pub type Owned = Cell<Vec<u8>>;

impl<Bytes> Cell<Bytes> {
    fn map<'a, Other>(&'a self, convert: impl FnOnce(&'a Bytes) -> Other) -> Cell<Other> {
        match self {
            Self::Null => Cell::Null,
            Self::Integer(integer) => Cell::Integer(*integer),
            Self::Real(real) => Cell::Real(*real),
            Self::Text(text) => Cell::Text(convert(text)),
            Self::Blob(blob) => Cell::Blob(convert(blob)),
        }
    }
}

impl Owned {
    pub fn borrowed(&self) -> Borrowed<'_> {
        self.map(Vec::as_slice)
    }
}

impl<'a> Borrowed<'a> {
    /// `None` for a value that Ruby must first convert, or refuse.
    pub fn of(vm: &'a Vm, value: Value) -> Option<Self> {
        if let Some(string) = value.as_string() {
            return match string.encoding() {
                Encoding::BINARY => Some(Self::Blob(string.bytes(vm))),
                Encoding::UTF_8 if vm.class_of(value) == ClassId::STRING => Some(Self::Text(string.bytes(vm))),
                _ => None,
            };
        }
        let integer = value.as_int().or_else(|| vm.as_big(value)?.try_into().ok());
        integer.map(Self::Integer).or(value.as_float().map(Self::Real)).or(value.is_nil().then_some(Self::Null))
    }

    pub fn owned(self) -> Owned {
        self.map(|bytes| bytes.to_vec())
    }

    pub fn value(self, vm: &Vm) -> Value {
        match self {
            Self::Null => Value::NIL,
            Self::Integer(integer) => vm.int(integer),
            Self::Real(real) => vm.float(real),
            Self::Text(text) => vm.new_string(text, Encoding::UTF_8).into(),
            Self::Blob(blob) => vm.new_string(blob, Encoding::BINARY).into(),
        }
    }
}

/// An error of SQLite's.
pub struct Failure {
    pub code: i32,
    pub message: Vec<u8>,
    /// Where in the SQL it lies, or -1.
    pub offset: i32,
}

pub type Outcome<T = ()> = std::result::Result<T, Failure>;

impl Failure {
    pub fn new(code: i32, message: &str) -> Self {
        Self { code, message: message.into(), offset: -1 }
    }

    pub fn misuse(message: &str) -> Self {
        Self::new(ffi::SQLITE_MISUSE, message)
    }

    pub fn interrupted() -> Self {
        Self::new(ffi::SQLITE_INTERRUPT, "interrupted")
    }

    /// `sql` is the text that did not compile, or nil.
    pub fn raise(self, vm: &mut Vm, sql: Value) -> Unwind {
        let details = [self.code.into(), Cell::Text(&self.message[..]).value(vm), sql, self.offset.into()];
        let (Err(unwind) | Ok(unwind)) = vm
            .call(Value::PRIMITIVE, sym!("sqlite_raise"), &details)
            .map(|_| vm.runtime_error("an error of SQLite was not raised"));
        unwind
    }
}

pub fn settle<T>(vm: &mut Vm, outcome: Outcome<T>) -> Result<T> {
    outcome.map_err(|failure| failure.raise(vm, Value::NIL))
}
