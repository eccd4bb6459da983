//! The files that an extension is built against. Whatever Rust knows is generated from it, and the rest is in `include`.

use crate::api;
use rutile_vm::jit::layout::{self, array, cell, string};
use rutile_vm::lending::LENT;
use rutile_vm::prelude::*;
use std::ffi::{CStr, CString, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{fs, io};

/// Raise it for any change that a built extension would notice, other than one to `layout` or `CLASSES`.
const ABI_REVISION: u32 = 1;

/// The variables that hold the core's classes, and their paths.
pub const CLASSES: &str = "
    rb_cBasicObject=BasicObject rb_cObject=Object rb_cArray=Array rb_cBinding=Binding rb_cClass=Class rb_cComplex=Complex
    rb_cDir=Dir rb_cEncoding=Encoding rb_cEnumerator=Enumerator rb_cFalseClass=FalseClass rb_cFile=File rb_cFloat=Float
    rb_cHash=Hash rb_cIO=IO rb_cInteger=Integer rb_cMatch=MatchData rb_cMethod=Method rb_cModule=Module
    rb_cNilClass=NilClass rb_cNumeric=Numeric rb_cProc=Proc rb_cRandom=Random rb_cRange=Range rb_cRational=Rational
    rb_cRefinement=Refinement rb_cRegexp=Regexp rb_cSet=Set rb_cStat=File::Stat rb_cString=String rb_cStruct=Struct
    rb_cSymbol=Symbol rb_cThread=Thread rb_cTime=Time rb_cTrueClass=TrueClass rb_cUnboundMethod=UnboundMethod
    rb_mComparable=Comparable rb_mEnumerable=Enumerable rb_mErrno=Errno rb_mFileTest=FileTest rb_mGC=GC rb_mKernel=Kernel
    rb_mMath=Math rb_mProcess=Process rb_mWaitReadable=IO::WaitReadable rb_mWaitWritable=IO::WaitWritable
    rb_eArgError=ArgumentError rb_eEOFError=EOFError rb_eEncCompatError=Encoding::CompatibilityError
    rb_eEncodingError=EncodingError rb_eException=Exception rb_eFatal=fatal rb_eFloatDomainError=FloatDomainError
    rb_eFrozenError=FrozenError rb_eIOError=IOError rb_eIOTimeoutError=IO::TimeoutError rb_eIndexError=IndexError
    rb_eInterrupt=Interrupt rb_eKeyError=KeyError rb_eLoadError=LoadError rb_eLocalJumpError=LocalJumpError
    rb_eMathDomainError=Math::DomainError rb_eNameError=NameError rb_eNoMatchingPatternError=NoMatchingPatternError
    rb_eNoMatchingPatternKeyError=NoMatchingPatternKeyError rb_eNoMemError=NoMemoryError rb_eNoMethodError=NoMethodError
    rb_eNotImpError=NotImplementedError rb_eRangeError=RangeError rb_eRegexpError=RegexpError
    rb_eRuntimeError=RuntimeError rb_eScriptError=ScriptError rb_eSecurityError=SecurityError rb_eSignal=SignalException
    rb_eStandardError=StandardError rb_eStopIteration=StopIteration rb_eSyntaxError=SyntaxError
    rb_eSysStackError=SystemStackError rb_eSystemCallError=SystemCallError rb_eSystemExit=SystemExit
    rb_eThreadError=ThreadError rb_eTypeError=TypeError rb_eZeroDivError=ZeroDivisionError";

macro_rules! included {
    ($($path:literal)*) => { [$(($path, include_str!(concat!("../include/", $path)))),*] };
}

const WRITTEN: &[(&str, &str)] = &included!(
    "ruby/ruby.h" "ruby/atomic.h" "ruby/config.h" "ruby/digest.h" "ruby/io.h" "ruby/thread_native.h" "ruby/util.h"
    "ruby/internal/attributes.h" "ruby/internal/calls.h" "ruby/internal/characters.h" "ruby/internal/collections.h"
    "ruby/internal/data.h" "ruby/internal/memory.h" "ruby/internal/numbers.h" "ruby/internal/objects.h"
    "ruby/internal/strings.h" "ruby/internal/types.h" "ruby/internal/variadic.h"
);

/// Each of these gives no more than `ruby.h` does.
const ALIASES: &str =
    "ruby ruby/assert ruby/backward ruby/debug ruby/defines ruby/encoding ruby/fiber/scheduler ruby/intern
    ruby/internal/has/builtin ruby/internal/static_assert ruby/missing ruby/ractor ruby/re ruby/regex ruby/st ruby/subst
    ruby/thread ruby/version ruby/vm";

pub fn define(boot: &mut Boot) {
    boot.primitive("c_header_digest", 0, |vm, _| Ok(vm.string(&DIGEST).into())).primitive(
        "write_c_headers",
        1,
        |vm, call| {
            let folder = PathBuf::from(OsStr::from_bytes(vm.to_str(call[0])?.bytes(vm)));
            write(&folder).map(Value::from).map_err(|error| vm.os_error(error, &folder.to_string_lossy()))
        },
    );
}

static DIGEST: LazyLock<String> = LazyLock::new(|| {
    let mut hasher = crc32fast::Hasher::new();
    WRITTEN
        .iter()
        .map(|file| file.1)
        .chain(api::declarations())
        .chain([ALIASES])
        .for_each(|text| hasher.update(text.as_bytes()));
    hasher.update(class_table_symbol().to_bytes());
    format!("{}-{:08x}", rutile_core::LANGUAGE_VERSION, hasher.finalize())
});

/// The folder appears whole, since several builds may start at once.
fn write(folder: &Path) -> io::Result<()> {
    let Some(parent) = folder.parent().filter(|_| !folder.exists()) else { return Ok(()) };
    fs::create_dir_all(parent)?;
    let draft = tempfile::tempdir_in(parent)?;
    for (name, text) in files() {
        let path = draft.path().join("headers").join(name);
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        fs::write(path, text)?;
    }
    fs::rename(draft.path().join("headers"), folder).or_else(|error| if folder.exists() { Ok(()) } else { Err(error) })
}

/// The name of the array of classes that every extension has. It changes with the ABI, and so marks those that may load.
pub fn class_table_symbol() -> &'static CStr {
    static NAME: LazyLock<CString> = LazyLock::new(|| {
        let abi = crc32fast::hash(format!("{ABI_REVISION}{}{CLASSES}", layout()).as_bytes());
        CString::new(format!("rutile_classes_{abi:08x}")).expect("it has no NUL")
    });
    &NAME
}

fn files() -> Vec<(String, String)> {
    let declarations = api::declarations().concat();
    let variadic = WRITTEN.iter().find(|file| file.0.ends_with("variadic.h")).map_or("", |file| file.1);
    let generated = [
        ("ruby/internal/layout.h", layout() + &version()),
        ("ruby/internal/classes.h", class_table()),
        ("libruby.ld", symbols_for_probes(&(declarations.clone() + variadic))),
        ("ruby/internal/functions.h", declarations),
    ];
    let aliases = ALIASES.split_whitespace().map(|name| (format!("{name}.h"), "#include <ruby/ruby.h>\n".to_owned()));
    let own = WRITTEN.iter().map(|&(path, text)| (path, text.to_owned())).chain(generated);
    own.map(|(path, text)| (path.to_owned(), text)).chain(aliases).collect()
}

fn layout() -> String {
    let offsets = [
        ("KIND", cell::KIND),
        ("FLAGS", cell::FLAGS),
        ("AGE", cell::AGE),
        ("ENCODING", cell::AUX),
        ("EXTRA", cell::EXTRA),
        ("CONTENTS", cell::CONTENTS),
        ("PAYLOAD", cell::PAYLOAD),
        ("STRING_BYTES", string::BYTES),
        ("STRING_LEN", string::LEN),
        ("ARRAY_ITEMS", array::ITEMS),
        ("ARRAY_LEN", array::LEN),
    ];
    let kinds = [Kind::String, Kind::Array, Kind::Hash, Kind::Float, Kind::BigInteger, Kind::Data];
    let numbers = [
        ("FALSE", Value::FALSE.bits()),
        ("SYMBOL_TAG", layout::SYMBOL_TAG),
        ("FLOAT_BIAS", layout::FLOAT_BIAS),
        ("FIRST_SYMBOL_ID", api::symbols::FIRST_SYMBOL_ID),
        ("FROZEN", cell::FROZEN.into()),
        ("OLD", cell::OLD.into()),
        ("LENT", LENT.into()),
        ("TYPED_MARK", api::data::TYPED_MARK as u64),
    ];
    let offsets = offsets.map(|(name, offset)| format!("#define RUTILE_{name}_AT {offset}\n"));
    let kinds =
        kinds.map(|kind| format!("#define RUTILE_KIND_{} {}\n", format!("{kind:?}").to_uppercase(), kind as u8));
    let numbers = numbers.map(|(name, number)| format!("#define RUTILE_{name} {number:#x}UL\n"));
    [&offsets[..], &kinds, &numbers].concat().concat()
}

/// Each copy of an extension has its own variables, which the table lists for Rutile to fill in.
fn class_table() -> String {
    let classes = CLASSES.split_whitespace().filter_map(|entry| entry.split('=').next());
    let names: Vec<_> = classes.chain(["rutile_wrapper"]).collect();
    let variables = names
        .iter()
        .map(|name| {
            format!(
                "RUTILE_VARIABLE({name})
"
            )
        })
        .collect::<String>();
    let addresses = names.iter().map(|name| format!("&{name}, ")).collect::<String>();
    format!(
        "{variables}RUTILE_TABLE({}, {addresses})
",
        class_table_symbol().to_string_lossy()
    )
}

fn version() -> String {
    let parts = ["MAJOR", "MINOR"].into_iter().zip(rutile_core::LANGUAGE_VERSION.split('.')).chain([("TEENY", "0")]);
    let parts = parts.map(|(part, number)| format!("#define RUBY_API_VERSION_{part} {number}\n"));
    parts.collect::<String>() + &format!("#define RUBY_PLATFORM \"{}-linux\"\n", std::env::consts::ARCH)
}

/// A linker script that stands in for libruby in mkmf's test programs, which are linked and never call the API.
fn symbols_for_probes(declarations: &str) -> String {
    let heads = declarations.lines().filter(|line| line.ends_with(");")).filter_map(|line| line.split('(').next());
    heads.filter_map(|head| head.rsplit([' ', '*']).next()).map(|name| format!("PROVIDE({name} = main);\n")).collect()
}
