//! Encoding objects, and the defaults of a heap.

mod amendments;
pub mod codes;
mod jis;
mod mac;
mod system_tables;
pub mod tables;
pub mod transcode;

use rutile_vm::prelude::*;

#[derive(Clone, Trace)]
#[trace(skip)]
struct EncodingObject(Encoding);

impl Payload for EncodingObject {
    fn portable(&self) -> Option<Box<dyn Portable>> {
        Some(Box::new(self.clone()))
    }
}

pub fn define(boot: &mut Boot) {
    let objects: Vec<Value> = Encoding::all().map(|encoding| define_encoding(boot, encoding)).collect();
    let list = boot.vm.array(&objects);
    boot.vm.init_ivar(Value::PRIMITIVE, sym!("encodings"), list.into());
    boot.vm.init_ivar(Value::PRIMITIVE, sym!("default_external"), objects[usize::from(Encoding::UTF_8.index())]);
    boot.class(ClassId::ENCODING)
        .no_allocator()
        .method("name", Frameless(0), name)
        .alias("to_s", "name")
        .method("dummy?", Frameless(0), |vm, call| Ok(codes::is_dummy(to_encoding(vm, call.this)?).into()))
        .method("ascii_compatible?", Frameless(0), |vm, call| {
            Ok(to_encoding(vm, call.this)?.is_ascii_compatible().into())
        });
    boot.primitive("encoding_names", 1, |vm, call| {
        let names = to_encoding(vm, call[0])?.names().iter();
        let names: Vec<Value> =
            names.map(|name| vm.interned_string(name.as_bytes(), Encoding::US_ASCII).into()).collect();
        Ok(vm.array(&names).into())
    });
    boot.primitive("encoding_lookup", Frameless(1), |vm, call| {
        Ok(lookup(vm, call[0])?.map(|found| value_of(vm, found)).into())
    });
    boot.primitive("to_encoding", Frameless(1), |vm, call| to_encoding(vm, call[0]).map(|found| value_of(vm, found)));
    transcode::define(boot);
}

fn define_encoding(boot: &mut Boot, encoding: Encoding) -> Value {
    let object = boot.vm.new_data(ClassId::ENCODING, EncodingObject(encoding)).value();
    boot.vm.freeze(object);
    for name in encoding.names().iter().filter(|name| name.starts_with(char::is_alphabetic)) {
        let name = name.replace(['-', '.', ':'], "_");
        let (capitalized, upper) = (name[..1].to_uppercase() + &name[1..], name.to_uppercase());
        boot.class(ClassId::ENCODING).constant(&capitalized, object);
        if upper != capitalized {
            boot.class(ClassId::ENCODING).constant(&upper, object);
        }
    }
    object
}

fn name(vm: &mut Vm, call: &Call) -> Result {
    let name = to_encoding(vm, call.this)?.name();
    Ok(vm.interned_string(name.as_bytes(), Encoding::US_ASCII).into())
}

pub fn value_of(vm: &Vm, encoding: Encoding) -> Value {
    let list = vm.ivar(Value::PRIMITIVE, sym!("encodings")).as_array();
    list.map_or(Value::NIL, |list| list.at(vm, usize::from(encoding.index())))
}

pub fn as_encoding(vm: &Vm, value: Value) -> Option<Encoding> {
    value.as_data::<EncodingObject>().map(|object| object.get(vm).0)
}

pub fn default_external(vm: &Vm) -> Encoding {
    as_encoding(vm, vm.ivar(Value::PRIMITIVE, sym!("default_external"))).unwrap_or(Encoding::UTF_8)
}

pub fn default_internal(vm: &Vm) -> Option<Encoding> {
    as_encoding(vm, vm.ivar(Value::PRIMITIVE, sym!("default_internal")))
}

/// An Encoding, or the one that a String names.
fn lookup(vm: &mut Vm, value: Value) -> Result<Option<Encoding>> {
    if let Some(encoding) = as_encoding(vm, value) {
        return Ok(Some(encoding));
    }
    let name = vm.to_str(value)?;
    if !name.encoding().is_ascii_compatible() {
        return Err(vm.argument_error("invalid encoding name (non ASCII)"));
    }
    let is = |special: &str| name.bytes(vm).eq_ignore_ascii_case(special.as_bytes());
    Ok(Encoding::find(name.bytes(vm)).or_else(|| match () {
        () if is("external") || is("filesystem") => Some(default_external(vm)),
        () if is("internal") => Some(default_internal(vm).unwrap_or(Encoding::BINARY)),
        () => is("locale").then_some(Encoding::UTF_8),
    }))
}

pub fn to_encoding(vm: &mut Vm, value: Value) -> Result<Encoding> {
    if let Some(encoding) = as_encoding(vm, value) {
        return Ok(encoding);
    }
    let name = vm.to_str(value)?;
    lookup(vm, name.into())?.ok_or_else(|| vm.argument_error(format!("unknown encoding name - {}", name.text(vm))))
}

/// The name as messages give it.
pub fn shown_name(encoding: Encoding) -> &'static str {
    if encoding == Encoding::BINARY { "BINARY (ASCII-8BIT)" } else { encoding.name() }
}

pub fn check_ascii_compatible(vm: &Vm, encoding: Encoding) -> Result<()> {
    if !encoding.is_ascii_compatible() {
        return Err(vm.error(ClassId::COMPATIBILITY_ERROR, format!("ASCII incompatible encoding: {}", encoding.name())));
    }
    Ok(())
}

pub fn check_not_dummy(vm: &Vm, encoding: Encoding) -> Result<()> {
    if codes::is_dummy(encoding) {
        let message = format!("incompatible encoding with this operation: {}", encoding.name());
        return Err(vm.error(ClassId::COMPATIBILITY_ERROR, message));
    }
    Ok(())
}
