//! System calls as primitives. Each gives its result, or a negated errno that `Primitive.sys` turns into an error.

mod files;
mod identity;
pub mod invocation;
pub mod raw;

pub use identity::environment_version;

use rustix::io::Errno;
use rutile_vm::prelude::*;
use std::os::fd::{BorrowedFd, IntoRawFd, OwnedFd};

pub fn define(boot: &mut Boot) {
    files::define(boot);
    identity::define(boot);
    invocation::define(boot);
}

pub trait Reply {
    fn into_value(self, vm: &Vm) -> Value;
}

macro_rules! replies {
    ($($type:ty => |$this:pat_param, $vm:pat_param| $value:expr;)*) => {$(
        impl Reply for $type {
            fn into_value(self, $vm: &Vm) -> Value {
                let $this = self;
                $value
            }
        }
    )*};
}

replies! {
    () => |(), _| 0.into();
    Value => |value, _| value;
    i32 => |number, _| number.into();
    i64 => |number, vm| vm.int(number);
    u32 => |number, _| number.into();
    u64 => |number, vm| vm.uint(number);
    usize => |number, _| number.into();
    OwnedFd => |fd, _| fd.into_raw_fd().into();
    Vec<u8> => |bytes, vm| vm.string_from_vec(bytes, Encoding::BINARY).into();
    std::ffi::CString => |text, vm| text.into_bytes().into_value(vm);
    std::ffi::OsString => |text, vm| text.into_encoded_bytes().into_value(vm);
    std::path::PathBuf => |path, vm| path.into_os_string().into_value(vm);
    String => |text, vm| text.into_bytes().into_value(vm);
    rustix::process::Pid => |pid, _| pid.as_raw_nonzero().get().into();
}

impl<T: Reply> Reply for Option<T> {
    fn into_value(self, vm: &Vm) -> Value {
        self.map_or(Value::NIL, |present| present.into_value(vm))
    }
}

pub fn list<T: Reply>(vm: &Vm, items: impl IntoIterator<Item = T>) -> Value {
    vm.array(&items.into_iter().map(|item| item.into_value(vm)).collect::<smallvec::SmallVec<[_; 32]>>()).into()
}

pub trait Failure {
    fn errno(self) -> i32;
}

impl Failure for Errno {
    fn errno(self) -> i32 {
        self.raw_os_error()
    }
}

impl Failure for nix::Error {
    fn errno(self) -> i32 {
        self as i32
    }
}

impl Failure for std::io::Error {
    fn errno(self) -> i32 {
        self.raw_os_error().unwrap_or(libc::EINVAL)
    }
}

pub fn reply(vm: &Vm, outcome: std::result::Result<impl Reply, impl Failure>) -> Result {
    Ok(outcome.map_or_else(|failure| (-failure.errno()).into(), |result| result.into_value(vm)))
}

/// The readers below take arguments that core Ruby has already converted.
pub fn bytes(vm: &Vm, value: Value) -> &[u8] {
    value.as_string().map_or(&[], |string| string.bytes(vm))
}

pub fn os_text(vm: &Vm, value: Value) -> &std::ffi::OsStr {
    std::os::unix::ffi::OsStrExt::from_bytes(bytes(vm, value))
}

pub fn int(value: Value) -> i64 {
    value.as_int().unwrap_or(-1)
}

/// An Integer of up to 64 bits; anything else is the largest.
pub fn unsigned(vm: &Vm, value: Value) -> u64 {
    vm.to_big(value).and_then(|number| u64::try_from(number).ok()).unwrap_or(u64::MAX)
}

pub fn items(vm: &Vm, value: Value) -> Vec<Value> {
    value.as_array().map(|array| array.to_vec(vm)).unwrap_or_default()
}

pub fn fd(value: Value) -> BorrowedFd<'static> {
    raw::borrow(i32::try_from(int(value)).unwrap_or(-1))
}

/// Declares constants under their names in C, or under those names without a prefix.
#[macro_export]
macro_rules! c_constants {
    ($boot:expr, $class:expr, $prefix:literal: $($name:ident)*) => {
        for (name, number) in [$((stringify!($name), i64::from(libc::$name))),*] {
            let value = $boot.vm.int(number);
            $boot.class($class).constant(name.trim_start_matches($prefix), value);
        }
    };
}
