//! Values on their way between a heap and the OS thread that runs a query.

use rusqlite::types::{Assign, ToSql, ValueRef};
use rutile_vm::prelude::*;

pub enum Cell {
    Null,
    Integer(i64),
    Real(f64),
    /// SQLite does not insist on valid UTF-8, and nor does Ruby.
    Text(Vec<u8>),
    Blob(Vec<u8>),
    /// Never an SQL value: a row, or the parts of a reply.
    List(Vec<Cell>),
}

impl Cell {
    /// Ruby has already refused other types, and made text UTF-8.
    pub fn of(vm: &Vm, value: Value) -> Self {
        let integer = value.as_int().or_else(|| vm.as_big(value)?.try_into().ok());
        match (value.as_string(), integer) {
            (Some(blob), _) if blob.encoding() == Encoding::BINARY => Self::Blob(blob.bytes(vm).to_vec()),
            (Some(text), _) => Self::Text(text.bytes(vm).to_vec()),
            (_, Some(integer)) => Self::Integer(integer),
            _ => value.as_float().map_or(Self::Null, Self::Real),
        }
    }

    pub fn into_value(self, vm: &Vm) -> Value {
        match self {
            Self::Null => Value::NIL,
            Self::Integer(integer) => vm.int(integer),
            Self::Real(real) => vm.float(real),
            Self::Text(text) => vm.string_from_vec(text, Encoding::UTF_8).into(),
            Self::Blob(blob) => vm.string_from_vec(blob, Encoding::BINARY).into(),
            Self::List(cells) => {
                vm.array(&cells.into_iter().map(|cell| cell.into_value(vm)).collect::<Vec<_>>()).into()
            }
        }
    }

    pub fn size(&self) -> usize {
        size_of::<Self>()
            + match self {
                Self::Text(bytes) | Self::Blob(bytes) => bytes.len(),
                Self::List(cells) => cells.iter().map(Self::size).sum(),
                _ => 0,
            }
    }
}

impl From<ValueRef<'_>> for Cell {
    fn from(value: ValueRef) -> Self {
        match value {
            ValueRef::Null => Self::Null,
            ValueRef::Integer(integer) => Self::Integer(integer),
            ValueRef::Real(real) => Self::Real(real),
            ValueRef::Text(text) => Self::Text(text.to_vec()),
            ValueRef::Blob(blob) => Self::Blob(blob.to_vec()),
        }
    }
}

impl ToSql for Cell {
    fn to_sql(&self, target: Assign) -> rusqlite::Result<()> {
        match self {
            Self::Null | Self::List(_) => ValueRef::Null,
            Self::Integer(integer) => ValueRef::Integer(*integer),
            Self::Real(real) => ValueRef::Real(*real),
            Self::Text(text) => ValueRef::Text(text),
            Self::Blob(blob) => ValueRef::Blob(blob),
        }
        .to_sql(target)
    }
}

impl From<i64> for Cell {
    fn from(integer: i64) -> Self {
        Self::Integer(integer)
    }
}

impl From<&str> for Cell {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl FromIterator<Cell> for Cell {
    fn from_iter<Cells: IntoIterator<Item = Cell>>(cells: Cells) -> Self {
        Self::List(cells.into_iter().collect())
    }
}

/// An error of SQLite's.
pub struct Failure {
    /// The extended result code.
    pub code: i32,
    pub message: Vec<u8>,
    /// Where in the SQL it lies, or -1.
    pub offset: i32,
}

pub type Outcome<T = Cell> = std::result::Result<T, Failure>;

impl Failure {
    pub fn new(code: i32, message: &str) -> Self {
        Self { code, message: message.into(), offset: -1 }
    }

    pub fn into_cell(self) -> Cell {
        Cell::List(vec![i64::from(self.code).into(), Cell::Text(self.message), i64::from(self.offset).into()])
    }
}

impl From<rusqlite::Error> for Failure {
    fn from(error: rusqlite::Error) -> Self {
        Self::new(error.sqlite_extended_error_code().unwrap_or(rusqlite::ffi::SQLITE_MISUSE), &error.to_string())
    }
}
