//! The types in the API's signatures, and how each is spelt in C and in Ruby.
//!
//! A `VALUE` has the bits of the `Value`, except that C needs `false` to be 0.

use crate::api::encodings::{CEncoding, c_encoding};
use crate::api::symbols::{id_of, lasting_text, symbol_of};
use rutile_core::encoding::{as_encoding, value_of};
use rutile_core::support::classes::wrong_type;
use rutile_vm::jit::layout::UNSET;
use rutile_vm::prelude::*;
use smallvec::SmallVec;
use std::ffi::{CStr, c_char, c_void};

/// A `VALUE` as it stands, which may be `Qundef` or no value at all.
pub type Word = u64;
pub type Void = ();
pub type Never = std::convert::Infallible;
pub type Bool = bool;
pub type Int = i32;
pub type UInt = u32;
pub type Long = i64;
pub type ULong = u64;
pub type Size = usize;
pub type Double = f64;
pub type Bytes = *const u8;
pub type Chars = *mut u8;
pub type Pointer = *mut c_void;
pub type Function = *const ();
pub type Values = *const Word;
pub type Slot = *mut Word;
pub type IntSlot = *mut i32;
pub type LongSlot = *mut i64;
pub type Enc = Option<Encoding>;
pub type Timeval = libc::timeval;
pub type Timespec = libc::timespec;
pub type List = SmallVec<[Value; 8]>;

pub const UNDEFINED: Word = UNSET;

/// A C string, or null. It is good only during the call that it came with.
#[derive(Clone, Copy)]
pub struct Text(pub *const c_char);

impl Text {
    pub const NULL: Self = Self(std::ptr::null());

    pub fn get(&self) -> Option<&[u8]> {
        // SAFETY: see the crate's argument.
        (!self.0.is_null()).then(|| unsafe { CStr::from_ptr(self.0) }.to_bytes())
    }

    pub fn bytes(&self, vm: &Vm) -> Result<&[u8]> {
        self.get().ok_or_else(|| vm.argument_error("NULL pointer given"))
    }

    /// As a name that the extension's source holds.
    pub fn symbol(&self, vm: &Vm) -> Result<Sym> {
        Ok(Sym::intern_pinned(self.bytes(vm)?, Encoding::UTF_8))
    }
}

#[inline(always)]
pub fn word(value: impl Into<Value>) -> Word {
    let value = value.into();
    if value == Value::FALSE { 0 } else { value.bits() }
}

/// `Qundef` becomes nil, so that no program can come by it.
#[inline(always)]
pub fn value(word: Word) -> Value {
    match word {
        0 => Value::FALSE,
        UNDEFINED => Value::NIL,
        // SAFETY: see the crate's argument.
        _ => unsafe { Value::from_raw(word) },
    }
}

/// What C passes as a pointer and a count.
#[inline]
pub fn slice<'call, T>(start: *const T, count: impl Into<i64>) -> &'call [T] {
    match usize::try_from(count.into()) {
        // SAFETY: see the crate's argument.
        Ok(count) if !start.is_null() => unsafe { std::slice::from_raw_parts(start, count) },
        _ => &[],
    }
}

/// What C passes as a start and an end.
pub fn span<'call>(start: Bytes, end: Bytes) -> &'call [u8] {
    slice(start, end as i64 - start as i64)
}

/// They are rooted, since C may keep them where the collector does not look.
#[inline]
pub fn list(vm: &Vm, count: impl Into<i64>, start: Values) -> List {
    slice(start, count).iter().map(|&word| vm.root(value(word))).collect()
}

/// Writes a result through a pointer, unless that is null.
#[inline]
pub fn store<T>(slot: *mut T, result: T) {
    if !slot.is_null() {
        // SAFETY: see the crate's argument.
        unsafe { slot.write(result) };
    }
}

#[inline]
pub fn load<T: Copy>(slot: *const T) -> T {
    // SAFETY: see the crate's argument.
    unsafe { slot.read() }
}

/// The arguments of a call into C.
pub trait Arguments<R> {
    fn pass_to(self, function: Function) -> R;
}

macro_rules! arguments {
    ($(($($name:ident: $type:ident),*))*) => {$(
        impl<R, $($type),*> Arguments<R> for ($($type,)*) {
            #[inline(always)]
            fn pass_to(self, function: Function) -> R {
                let ($($name,)*) = self;
                // SAFETY: see the crate's argument. The header gives the function this type.
                unsafe { std::mem::transmute::<Function, extern "C" fn($($type),*) -> R>(function)($($name),*) }
            }
        }
    )*};
}

arguments!((a: A) (a: A, b: B) (a: A, b: B, c: C) (a: A, b: B, c: C, d: D) (a: A, b: B, c: C, d: D, e: E));

/// A function that may use the API must be called inside a `Frame`.
#[inline(always)]
pub fn call_c<R>(function: Function, arguments: impl Arguments<R>) -> R {
    arguments.pass_to(function)
}

pub trait FromC: Sized {
    type Raw: Copy;
    fn from_c(raw: Self::Raw, vm: &Vm) -> Result<Self>;
}

/// What can be read with no heap at hand.
pub trait Plain: FromC {
    fn from_raw(raw: Self::Raw) -> Self;
}

pub trait ToC {
    type Raw;
    fn to_c(self) -> Self::Raw;
}

pub trait ToRuby {
    fn to_ruby(self, vm: &Vm) -> Value;
}

pub trait FromRuby: Sized {
    fn from_ruby(value: Value, vm: &mut Vm) -> Result<Self>;
}

macro_rules! spellings {
    ($($rust:ty as $raw:ty: |$from:ident| $read:expr, |$to:ident| $write:expr;)*) => {$(
        impl FromC for $rust {
            type Raw = $raw;

            #[inline(always)]
            fn from_c(raw: $raw, _: &Vm) -> Result<Self> {
                Ok(<Self as Plain>::from_raw(raw))
            }
        }

        impl Plain for $rust {
            #[inline(always)]
            fn from_raw($from: $raw) -> Self {
                $read
            }
        }

        impl ToC for $rust {
            type Raw = $raw;

            #[inline(always)]
            fn to_c(self) -> $raw {
                let $to = self;
                $write
            }
        }
    )*};
    ($($same:ty),*) => { spellings!($($same as $same: |raw| raw, |raw| raw;)*); };
}

spellings!(Void, Int, UInt, Long, ULong, Size, Double, Bytes, Chars, Pointer, Function, Values, Slot);
spellings!(IntSlot, LongSlot, Timeval, Timespec);
spellings! {
    Value as Word: |raw| value(raw), |value| word(value);
    Sym as Word: |id| symbol_of(id), |name| id_of(name);
    Bool as Int: |number| number != 0, |truth| truth.into();
    Text as *const c_char: |start| Self(start), |text| text.0;
    Enc as *const CEncoding: |raw| (!raw.is_null()).then(|| load(raw).encoding()),
        |encoding| encoding.map_or(std::ptr::null(), c_encoding);
}

impl ToC for Never {
    type Raw = ();

    fn to_c(self) {}
}

macro_rules! checked {
    ($($handle:ident $cast:ident $name:literal),*) => {$(
        impl FromC for $handle {
            type Raw = Word;

            #[inline(always)]
            fn from_c(raw: Word, vm: &Vm) -> Result<Self> {
                value(raw).$cast().ok_or_else(|| wrong_type(vm, value(raw), $name))
            }
        }
    )*};
}

checked!(Str as_string "String", Array as_array "Array", Hash as_hash "Hash", ClassId as_class "Class");

macro_rules! handles {
    ($($handle:ident),*) => {$(
        impl ToC for $handle {
            type Raw = Word;

            #[inline(always)]
            fn to_c(self) -> Word {
                self.value().bits()
            }
        }
    )*};
}

handles!(Str, Array, Hash);

macro_rules! to_ruby {
    (|$this:ident, $vm:pat_param| $body:expr, for $($rust:ty),*) => {$(
        impl ToRuby for $rust {
            fn to_ruby(self, $vm: &Vm) -> Value {
                let $this = self;
                $body
            }
        }
    )*};
}

to_ruby!(|plain, _| plain.into(), for Str, Array, Hash, Sym, Bool, Int, UInt);
to_ruby!(|value, _| value, for Value);
to_ruby!(|class, vm| vm.class_value(class), for ClassId);
to_ruby!(|number, vm| vm.int(number), for Long);
to_ruby!(|number, vm| vm.uint(number), for ULong);
to_ruby!(|number, vm| vm.uint(number as u64), for Size);
to_ruby!(|number, vm| vm.float(number), for Double);
to_ruby!(|text, vm| text.get().map(|bytes| vm.new_string(bytes, Encoding::UTF_8)).into(), for Text);
to_ruby!(|encoding, vm| encoding.map(|encoding| value_of(vm, encoding)).into(), for Enc);
to_ruby!(|time, vm| vm.array(&[vm.int(time.tv_sec), vm.int(time.tv_usec)]).into(), for Timeval);

macro_rules! from_ruby {
    ($($rust:ty: |$value:pat_param, $vm:pat_param| $body:expr;)*) => {$(
        impl FromRuby for $rust {
            fn from_ruby($value: Value, $vm: &mut Vm) -> Result<Self> {
                $body
            }
        }
    )*};
}

from_ruby! {
    Void: |_, _| Ok(());
    Never: |exception, vm| Err(crate::api::errors::raise(vm, exception));
    Value: |value, _| Ok(value);
    Bool: |value, _| Ok(value.is_truthy());
    Sym: |name, vm| vm.to_sym(name).inspect(|name| name.pin());
    Int: |number, vm| Ok(vm.to_int(number)? as i32);
    Long: |number, vm| vm.to_int(number);
    Size: |number, vm| Ok(vm.to_int(number)? as usize);
    Double: |number, vm| vm.to_float(number);
    Enc: |encoding, vm| Ok(as_encoding(vm, encoding));
    Text: |text, vm| Ok(text.as_string().map_or(Text::NULL, |text| lasting_text(vm, text)));
    Timeval: |pair, vm| two_longs(vm, pair).map(|(tv_sec, tv_usec)| Self { tv_sec, tv_usec });
    Timespec: |pair, vm| two_longs(vm, pair).map(|(tv_sec, tv_nsec)| Self { tv_sec, tv_nsec });
}

pub fn two_longs(vm: &mut Vm, pair: Value) -> Result<(i64, i64)> {
    let pair = vm.to_ary(pair)?;
    Ok((vm.to_int(pair.at(vm, 0))?, vm.to_int(pair.at(vm, 1))?))
}
