//! Encodings, and the encodings of objects.

use super::prelude::*;
use rutile_core::encoding::codes::{is_dummy, is_unicode, unit_len};
use rutile_core::encoding::{as_encoding, default_external, default_internal};
use std::ffi::{CString, c_char};
use std::sync::LazyLock;

/// `rb_encoding`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct CEncoding {
    name: *const c_char,
    max_len: Int,
    min_len: Int,
    index: Int,
    is_dummy: bool,
    is_unicode: bool,
}

// SAFETY: the name is never freed or changed.
unsafe impl Send for CEncoding {}
// SAFETY: the same.
unsafe impl Sync for CEncoding {}

impl CEncoding {
    pub fn encoding(self) -> Encoding {
        Encoding::from_index(self.index as u8)
    }
}

pub fn c_encoding(encoding: Encoding) -> *const CEncoding {
    use rutile_compiler::encoding::Family::*;
    static ALL: LazyLock<Vec<CEncoding>> = LazyLock::new(|| {
        let describe = |encoding: Encoding| CEncoding {
            name: CString::new(encoding.name()).expect("a name has no NUL").into_raw(),
            max_len: match encoding.family() {
                Ascii | SingleByte | Dummy => 1,
                Euc | ShiftJis | DoubleByte => 2,
                EucJp => 3,
                _ => 4,
            },
            min_len: unit_len(encoding) as Int,
            index: encoding.index().into(),
            is_dummy: is_dummy(encoding),
            is_unicode: is_unicode(encoding),
        };
        Encoding::all().map(describe).collect()
    });
    &ALL[usize::from(encoding.index())]
}

fn from_index(index: Int) -> Enc {
    usize::try_from(index).ok().filter(|&index| index < Encoding::all().count()).map(|index| Encoding::from_index(index as u8))
}

fn index_of(encoding: Enc) -> Int {
    encoding.map_or(-1, |encoding| encoding.index().into())
}

fn of_object(vm: &mut Vm, object: Value) -> Result<Enc> {
    if let Some(known) = object.as_string().map(Str::encoding).or_else(|| object.as_sym().map(Sym::encoding)) {
        return Ok(Some(known));
    }
    vm.call(Value::PRIMITIVE, sym!("c_encoding_of"), &[object]).map(|encoding| as_encoding(vm, encoding))
}

fn associate(vm: &mut Vm, object: Value, encoding: Enc) -> Result {
    let encoding = encoding.unwrap_or(Encoding::BINARY);
    match object.as_string() {
        Some(string) => string.set_encoding(vm, encoding)?,
        None => _ = vm.call(Value::PRIMITIVE, sym!("c_associate"), &[object, Some(encoding).to_ruby(vm)])?,
    }
    Ok(object)
}

fn associate_index(vm: &mut Vm, object: Value, index: Int) -> Result {
    let encoding = from_index(index).ok_or_else(|| vm.error(ClassId::ENCODING_ERROR, format!("encoding index out of bound: {index}")))?;
    associate(vm, object, Some(encoding))
}

fn lookup(vm: &mut Vm, name: Value) -> Result<Enc> {
    vm.call(Value::PRIMITIVE, sym!("encoding_lookup"), &[name]).map(|found| as_encoding(vm, found))
}

fn find(vm: &mut Vm, name: Text) -> Result<Enc> {
    Encoding::find(name.bytes(vm)?).map_or_else(|| lookup(vm, name.to_ruby(vm)), |found| Ok(Some(found)))
}

fn fixed_table(vm: &Vm) -> Unwind {
    vm.error(ClassId::NOT_IMPLEMENTED_ERROR, "an extension can't add encodings or their names")
}

/// `RUBY_ENC_CODERANGE_7BIT` and the next two, or 0.
fn code_range(validity: Option<Validity>) -> Int {
    validity.map_or(0, |known| (known as Int) << 20)
}

plain! {
    fn rb_ascii8bit_encoding() -> Enc => { Some(Encoding::BINARY) }
    fn rb_utf8_encoding() -> Enc => { Some(Encoding::UTF_8) }
    fn rb_usascii_encoding() -> Enc => { Some(Encoding::US_ASCII) }
    fn rb_locale_encoding() -> Enc => { Some(Encoding::UTF_8) }
    fn rb_ascii8bit_encindex() -> Int => { Encoding::BINARY.index().into() }
    fn rb_utf8_encindex() -> Int => { Encoding::UTF_8.index().into() }
    fn rb_usascii_encindex() -> Int => { Encoding::US_ASCII.index().into() }
    fn rb_locale_encindex() -> Int => { Encoding::UTF_8.index().into() }
    fn rb_enc_from_index(index: Int) -> Enc => { from_index(index) }
    fn rb_enc_to_index(encoding: Enc) -> Int => { index_of(encoding).max(0) }
    fn rb_enc_str_coderange(string: Value) -> Int => { code_range(string.as_string().map(Str::validity)) }
    fn rutile_known_coderange(string: Value) -> Int => { code_range(string.as_string().and_then(Str::known_validity)) }
    fn rutile_forget_coderange(string: Value) -> Void => {
        string.as_string().into_iter().for_each(Str::forget_validity)
    }
    fn rb_enc_str_asciionly_p(string: Value) -> Bool => { string.as_string().is_some_and(Str::is_ascii) }
}

api! { |vm, frame|
    fn rb_default_external_encoding() -> Enc => { Ok(Some(default_external(vm))) }
    fn rb_default_internal_encoding() -> Enc => { Ok(default_internal(vm)) }
    fn rb_filesystem_encoding() -> Enc => { Ok(Some(default_external(vm))) }
    fn rb_filesystem_encindex() -> Int => { Ok(default_external(vm).index().into()) }
    fn rb_enc_default_external() -> Value => { Ok(Some(default_external(vm)).to_ruby(vm)) }
    fn rb_enc_default_internal() -> Value => { Ok(default_internal(vm).to_ruby(vm)) }
    fn rb_enc_from_encoding(encoding: Enc) -> Value => { Ok(encoding.to_ruby(vm)) }
    fn rb_enc_find(name: Text) -> Enc => { Ok(find(vm, name)?.or(Some(Encoding::BINARY))) }
    fn rb_enc_find_index(name: Text) -> Int => { find(vm, name).map(index_of) }
    fn rb_find_encoding(name: Value) -> Enc => { lookup(vm, name) }
    fn rb_to_encoding(name: Value) -> Enc => {
        vm.call(Value::PRIMITIVE, sym!("to_encoding"), &[name]).map(|it| as_encoding(vm, it))
    }
    fn rb_to_encoding_index(name: Value) -> Int => {
        let name = if as_encoding(vm, name).is_some() { Some(name) } else { vm.try_str(name)?.map(Value::from) };
        name.map_or(Ok(None), |name| lookup(vm, name)).map(index_of)
    }
    fn rb_enc_get(object: Value) -> Enc => { of_object(vm, object) }
    fn rb_enc_get_index(object: Value) -> Int => { of_object(vm, object).map(index_of) }
    fn rb_obj_encoding(object: Value) -> Value => {
        of_object(vm, object)?.to_ruby(vm).present().ok_or_else(|| vm.type_error("unknown encoding"))
    }
    fn rb_enc_associate(object: Value, encoding: Enc) -> Value => { associate(vm, object, encoding) }
    fn rb_enc_associate_index(object: Value, index: Int) -> Value => { associate_index(vm, object, index) }
    fn rb_enc_set_index(object: Value, index: Int) -> Void => { associate_index(vm, object, index).map(drop) }
    fn rb_enc_copy(target: Value, source: Value) -> Void => {
        of_object(vm, source).and_then(|it| associate(vm, target, it)).map(drop)
    }
    fn rb_enc_compatible(first: Value, second: Value) -> Enc => ruby
    fn rb_enc_check(first: Value, second: Value) -> Enc => ruby
    fn rb_must_asciicompat(string: Value) -> Void => ruby
    fn rb_str_encode(string: Str, encoding: Value, flags: Int, options: Value) -> Value => ruby
    fn rb_str_conv_enc(string: Str, from: Enc, to: Enc) -> Value => ruby
    fn rb_str_conv_enc_opts(string: Str, from: Enc, to: Enc, flags: Int, options: Value) -> Value => ruby
    fn rb_str_export(string: Str) -> Value => ruby
    fn rb_str_export_locale(string: Str) -> Value => ruby
    fn rb_str_export_to_enc(string: Str, encoding: Enc) -> Value => ruby
    fn rb_enc_uint_chr(code: UInt, encoding: Enc) -> Value => "chr"
    fn rb_enc_codelen(code: Int, encoding: Enc) -> Int => ruby
    fn rb_enc_codepoint_len(start: Bytes, end: Bytes, len: IntSlot, encoding: Enc) -> UInt => {
        let (bytes, encoding) = (span(start, end), encoding.unwrap_or(Encoding::BINARY));
        if bytes.is_empty() {
            return Err(vm.argument_error("empty string"));
        }
        let width = encoding
            .char_len(bytes)
            .ok_or_else(|| vm.argument_error(format!("invalid byte sequence in {}", encoding.name())))?;
        store(len, width as Int);
        Ok(rutile_core::encoding::codes::code_of(encoding, &bytes[..width]))
    }
    fn rb_uv_to_utf8(buffer: Chars, code: ULong) -> Int => {
        let packed = forward(vm, sym!("pack"), &[vm.array(&[vm.uint(code)]).into(), vm.string("U").into()])?;
        Ok(super::characters::put(buffer, vm.to_str(packed)?.bytes(vm)))
    }
    fn rutile_fold_case(encoding: Enc, cursor: Pointer, end: Bytes, folded: Chars) -> Int => {
        let (start, encoding) = (load(cursor.cast::<Bytes>()), encoding.unwrap_or(Encoding::BINARY));
        let character = &span(start, end)[..super::characters::width(encoding, span(start, end))];
        store(cursor.cast(), character.as_ptr_range().end);
        let text = forward(vm, sym!("downcase"), &[vm.new_string(character, encoding).into(), sym!("fold").into()])?;
        Ok(super::characters::put(folded, vm.to_str(text)?.bytes(vm)))
    }
    fn rb_enc_alias(_alias: Text, _original: Text) -> Int => { Err(fixed_table(vm)) }
    fn rb_define_dummy_encoding(_name: Text) -> Int => { Err(fixed_table(vm)) }
    fn rutile_is_character_of(class: Text, code: UInt, encoding: Enc) -> Bool => ruby
}
