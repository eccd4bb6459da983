//! Defining a function of the API once, for both the linker and the header.

use rutile_vm::prelude::*;

/// The C spelling of a type from `convert`, or the one that is given with `as`.
macro_rules! c_type {
    ($any:ident $given:literal) => {
        $given
    };
    (Void) => {
        "void"
    };
    (Never) => {
        "RUTILE_NO_RETURN void"
    };
    (Sym) => {
        "ID"
    };
    (Bool) => {
        "int"
    };
    (Int) => {
        "int"
    };
    (UInt) => {
        "unsigned int"
    };
    (Long) => {
        "long"
    };
    (ULong) => {
        "unsigned long"
    };
    (Size) => {
        "size_t"
    };
    (Double) => {
        "double"
    };
    (Text) => {
        "const char *"
    };
    (Bytes) => {
        "const char *"
    };
    (Chars) => {
        "char *"
    };
    (Pointer) => {
        "void *"
    };
    (Values) => {
        "const VALUE *"
    };
    (Slot) => {
        "VALUE *"
    };
    (IntSlot) => {
        "int *"
    };
    (LongSlot) => {
        "long *"
    };
    (Enc) => {
        "rb_encoding *"
    };
    (Timeval) => {
        "struct timeval"
    };
    (Timespec) => {
        "struct timespec"
    };
    (Function) => {
        "rutile_function"
    };
    (Value) => {
        "VALUE"
    };
    (Word) => {
        "VALUE"
    };
    (Str) => {
        "VALUE"
    };
    (Array) => {
        "VALUE"
    };
    (Hash) => {
        "VALUE"
    };
    (ClassId) => {
        "VALUE"
    };
}

macro_rules! c_parameters {
    () => { "void" };
    ($first:expr $(, $rest:expr)*) => { concat!($first $(, ", ", $rest)*) };
}

macro_rules! c_declaration {
    ($name:ident [$($arg:ident $ty:ident $($c:literal)?),*] $ret:ident $($c_ret:literal)?) => {
        concat!(
            c_type!($ret $($c_ret)?), " ", stringify!($name), "(",
            c_parameters!($(concat!(c_type!($ty $($c)?), " /* ", stringify!($arg), " */")),*), ");\n"
        )
    };
}

macro_rules! api_body {
    ($vm:ident $frame:ident $name:ident [$($arg:ident)*] ruby) => {{
        let args = [$(ToRuby::to_ruby($arg, $vm)),*];
        $vm.call(Value::PRIMITIVE, sym!(stringify!($name)), &args).and_then(|result| FromRuby::from_ruby(result, $vm))
    }};
    ($vm:ident $frame:ident $name:ident [$($arg:ident)*] definition) => {
        if $frame.state().is_replaying.get() { Ok(()) } else { api_body!($vm $frame $name [$($arg)*] ruby) }
    };
    ($vm:ident $frame:ident $name:ident [$($arg:ident)*] $method:literal) => {{
        let args = [$(ToRuby::to_ruby($arg, $vm)),*];
        forward($vm, sym!($method), &args).and_then(|result| FromRuby::from_ruby(result, $vm))
    }};
    ($vm:ident $frame:ident $name:ident [$($arg:ident)*] $block:block) => { $block };
}

/// Defines functions that use the heap and may raise, and `DECLARATIONS`. After `=>` comes one of:
///
/// - a block that gives a `Result`;
/// - the name of a core method, to call on the first argument whatever the program has redefined;
/// - `ruby`, for the method of `Primitive` that has the function's name;
/// - `definition`, for the same, except while a new heap repeats an `Init_` whose definitions it has inherited.
macro_rules! api {
    (|$vm:ident, $frame:ident| $(
        fn $name:ident($($arg:ident: $ty:ident $(as $c:literal)?),*) -> $ret:ident $(as $c_ret:literal)? => $body:tt
    )*) => {
        pub const DECLARATIONS: &str = concat!($(c_declaration!($name [$($arg $ty $($c)?),*] $ret $($c_ret)?)),*);
        $(
            #[unsafe(no_mangle)]
            #[allow(non_snake_case)]
            unsafe extern "C" fn $name($($arg: <$ty as FromC>::Raw),*) -> <$ret as ToC>::Raw {
                let mut answer = std::mem::MaybeUninit::uninit();
                serve(&mut |$vm, $frame| {
                    let _ = (&$vm, $frame);
                    $(let $arg = <$ty as FromC>::from_c($arg, $vm)?;)*
                    let result: Result<$ret> = api_body!($vm $frame $name [$($arg)*] $body);
                    answer.write(result?.to_c());
                    Ok(())
                });
                // SAFETY: `serve` returns only if the closure has run to its end.
                unsafe { answer.assume_init() }
            }
        )*
    };
}

/// Defines functions that need no heap, so that any thread and the collector may call them, and `PLAIN_DECLARATIONS`.
macro_rules! plain {
    ($(
        fn $name:ident($($arg:ident: $ty:ident $(as $c:literal)?),*) -> $ret:ident $(as $c_ret:literal)? => $body:block
    )*) => {
        pub const PLAIN_DECLARATIONS: &str = concat!($(c_declaration!($name [$($arg $ty $($c)?),*] $ret $($c_ret)?)),*);
        $(
            #[unsafe(no_mangle)]
            pub unsafe extern "C" fn $name($($arg: <$ty as FromC>::Raw),*) -> <$ret as ToC>::Raw {
                $(let $arg = <$ty as Plain>::from_raw($arg);)*
                <$ret as ToC>::to_c($body)
            }
        )*
    };
}

/// Calls the core's own method on the first value, with the rest.
pub fn forward(vm: &mut Vm, method: Sym, values: &[Value]) -> Result {
    vm.call_original(method, &Args::new(values[0], &values[1..], None))
}
