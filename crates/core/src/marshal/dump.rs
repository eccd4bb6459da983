//! Writing objects.

use super::{VERSION, has_hidden_fields, is_encoding_field, is_struct, is_visible};
use crate::structs::Layout;
use hashbrown::HashMap;
use num_bigint::{BigInt, Sign};
use rutile_vm::prelude::*;

type Fields = Vec<(Sym, Value)>;

/// More than an object writes by itself, apart from text.
const ROOM_FOR_TAGS: usize = 32;

pub(super) fn dump(vm: &mut Vm, call: &Call) -> Result {
    let mut writer = Writer { bytes: VERSION.to_vec(), ..Writer::default() };
    let depth = vm.to_int(call[1])?.max(-1);
    writer.object(vm, call[0], depth)?;
    Ok(vm.string_from_vec(writer.bytes, Encoding::BINARY).into())
}

#[derive(Default)]
struct Writer {
    bytes: Vec<u8>,
    /// The number by which each object and Symbol written so far can be referred to again.
    objects: HashMap<Value, usize>,
    object_count: usize,
    symbols: HashMap<Sym, usize>,
    encoding_names: HashMap<u8, Value>,
    /// The objects whose `_dump` has run, and whose result is still being written.
    being_dumped: Vec<Value>,
}

impl Writer {
    fn long(&mut self, number: i64) {
        match number {
            0 => self.bytes.push(0),
            1..=122 => self.bytes.push(number as u8 + 5),
            -123..=-1 => self.bytes.push((number - 5) as u8),
            _ => {
                let length = (64 - (number ^ (number >> 63)).leading_zeros() as usize).div_ceil(8);
                self.bytes.push((length as i64 * number.signum()) as u8);
                self.bytes.extend_from_slice(&number.to_le_bytes()[..length]);
            }
        }
    }

    fn length(&mut self, vm: &Vm, length: usize) -> Result<()> {
        self.long(i32::try_from(length).map_err(|_| vm.argument_error("long too big to dump"))?.into());
        Ok(())
    }

    fn text(&mut self, vm: &Vm, text: &[u8]) -> Result<()> {
        self.length(vm, text.len())?;
        vm.reserve(&mut self.bytes, text.len())?;
        self.bytes.extend_from_slice(text);
        Ok(())
    }

    fn remember(&mut self, object: Value) {
        self.objects.insert(object, self.object_count);
        self.object_count += 1;
    }

    fn symbol(&mut self, vm: &mut Vm, symbol: Sym) -> Result<()> {
        if let Some(&index) = self.symbols.get(&symbol) {
            self.bytes.push(b';');
            return self.length(vm, index);
        }
        self.symbols.insert(symbol, self.symbols.len());
        let encoding =
            if symbol.encoding() == Encoding::US_ASCII { None } else { self.encoding_field(vm, symbol.encoding()) };
        self.bytes.extend_from_slice(if encoding.is_some() { b"I:" } else { b":" });
        self.text(vm, symbol.bytes())?;
        encoding.map_or(Ok(()), |encoding| self.fields(vm, &[encoding], -1))
    }

    fn encoding_field(&mut self, vm: &Vm, encoding: Encoding) -> Option<(Sym, Value)> {
        match encoding {
            Encoding::BINARY => None,
            Encoding::UTF_8 | Encoding::US_ASCII => Some((sym!("E"), (encoding == Encoding::UTF_8).into())),
            _ => {
                let name = self.encoding_names.entry(encoding.index());
                Some((
                    sym!("encoding"),
                    *name.or_insert_with(|| vm.new_string(encoding.name().as_bytes(), Encoding::BINARY).into()),
                ))
            }
        }
    }

    fn fields(&mut self, vm: &mut Vm, fields: &[(Sym, Value)], depth: i64) -> Result<()> {
        self.length(vm, fields.len())?;
        fields.iter().try_for_each(|&(name, value)| {
            self.symbol(vm, name)?;
            self.object(vm, value, if is_encoding_field(name) { -1 } else { depth })
        })
    }

    /// Writes `body`, wrapped with `fields` if there are any.
    fn with_fields(
        &mut self,
        vm: &mut Vm,
        fields: Fields,
        depth: i64,
        body: impl FnOnce(&mut Self, &mut Vm) -> Result<()>,
    ) -> Result<()> {
        if fields.is_empty() {
            return body(self, vm);
        }
        self.bytes.push(b'I');
        body(self, vm)?;
        self.fields(vm, &fields, depth)
    }

    /// `depth` is how many levels may still be entered; if negative, any number.
    fn object(&mut self, vm: &mut Vm, object: Value, depth: i64) -> Result<()> {
        vm.reserve(&mut self.bytes, ROOM_FOR_TAGS)?;
        if depth == 0 {
            return Err(vm.argument_error("exceed depth limit"));
        }
        if let Some(symbol) = object.as_sym() {
            return self.symbol(vm, symbol);
        }
        match (object, object.as_int()) {
            (Value::NIL, _) => self.bytes.push(b'0'),
            (Value::TRUE, _) => self.bytes.push(b'T'),
            (Value::FALSE, _) => self.bytes.push(b'F'),
            (_, Some(small)) if (-1 << 30..1 << 30).contains(&small) => {
                self.bytes.push(b'i');
                self.long(small);
            }
            (_, Some(medium)) => {
                self.object_count += 1;
                self.big(vm, &medium.into())?;
            }
            _ if let Some(&index) = self.objects.get(&object) => {
                self.bytes.push(b'@');
                self.length(vm, index)?;
            }
            _ => {
                vm.check_native_stack()?;
                self.new_object(vm, object, depth - 1)?;
            }
        }
        Ok(())
    }

    fn big(&mut self, vm: &Vm, integer: &BigInt) -> Result<()> {
        let (sign, mut digits) = integer.to_bytes_le();
        digits.resize(digits.len().next_multiple_of(2), 0);
        self.bytes.extend_from_slice(if sign == Sign::Minus { b"l-" } else { b"l+" });
        self.length(vm, digits.len() / 2)?;
        self.bytes.extend(digits);
        Ok(())
    }

    fn new_object(&mut self, vm: &mut Vm, object: Value, depth: i64) -> Result<()> {
        if let Some(float) = object.as_float() {
            self.remember(object);
            self.bytes.push(b'f');
            return self.text(vm, float_text(float).as_bytes());
        }
        if vm.has_method(object, sym!("marshal_dump"), true)? {
            self.remember(object);
            let state = vm.call(object, sym!("marshal_dump"), &[])?;
            if vm.class_of(state) == vm.class_of(object) && state != object {
                let class = vm.class_name_of(object);
                return Err(vm.runtime_error(format!("{class}#marshal_dump returned same class instance")));
            }
            self.class(vm, b'U', object, false)?;
            return self.object(vm, state, depth);
        }
        if vm.has_method(object, sym!("_dump"), true)? {
            return self.user_defined(vm, object, depth);
        }
        self.remember(object);
        if let Some(big) = vm.as_big(object) {
            return self.big(vm, big);
        }
        if let Some(class) = object.as_class() {
            return self.module(vm, class);
        }
        let mut fields: Fields = vm.ivars(object).into_iter().filter(|field| is_visible(field.0)).collect();
        if let Some(string) = object.as_string() {
            fields.splice(0..0, self.encoding_field(vm, string.encoding()));
            self.with_fields(vm, fields, depth, |writer, vm| {
                writer.subclass(vm, object, ClassId::STRING)?;
                writer.bytes.push(b'"');
                writer.text(vm, string.bytes(vm))
            })
        } else if let Some(array) = object.as_array() {
            self.with_fields(vm, fields, depth, |writer, vm| writer.array(vm, array, depth))
        } else if let Some(hash) = object.as_hash() {
            fields.splice(0..0, hash.is_keywords().then_some((sym!("K"), Value::TRUE)));
            self.with_fields(vm, fields, depth, |writer, vm| writer.hash(vm, hash, depth))
        } else if vm.classes.is_a(object, ClassId::REGEXP) {
            self.regexp(vm, object, fields, depth)
        } else if is_struct(vm, object) {
            self.with_fields(vm, fields, depth, |writer, vm| {
                writer.class(vm, b'S', object, true)?;
                let layout = Layout::of(vm, vm.class_of(object))?;
                let names = layout.members.to_vec(vm).into_iter().filter_map(|name| name.as_sym());
                let members: Fields = names.zip(layout.values(vm, object)).collect();
                writer.fields(vm, &members, depth)
            })
        } else if vm.has_method(object, sym!("_dump_data"), true)? {
            let state = vm.call(object, sym!("_dump_data"), &[])?;
            self.with_fields(vm, fields, depth, |writer, vm| {
                writer.class(vm, b'd', object, true)?;
                writer.object(vm, state, depth)
            })
        } else {
            if has_hidden_fields(vm, object) || object.kind() != Kind::Object || vm.ivars(object).len() != fields.len()
            {
                let hidden = vm.call(Value::PRIMITIVE, sym!("marshal_fields"), &[object])?;
                let hidden = vm.to_hash(hidden)?.entries(vm);
                fields.splice(0..0, hidden.into_iter().filter_map(|(name, value)| Some((name.as_sym()?, value))));
            }
            self.class(vm, b'o', object, true)?;
            self.fields(vm, &fields, depth)
        }
    }

    fn user_defined(&mut self, vm: &mut Vm, object: Value, depth: i64) -> Result<()> {
        if self.being_dumped.contains(&object) {
            return Err(vm.runtime_error("can't dump recursive object using _dump interface"));
        }
        self.being_dumped.push(object);
        let state = vm.call(object, sym!("_dump"), &[vm.int(depth.max(-1))])?;
        let text = state.as_string().ok_or_else(|| vm.type_error("_dump() must return string"))?;
        let mut fields = vm.ivars(state);
        fields.splice(0..0, self.encoding_field(vm, text.encoding()));
        self.with_fields(vm, fields, depth, |writer, vm| {
            writer.class(vm, b'u', object, false)?;
            writer.text(vm, text.bytes(vm))
        })?;
        self.being_dumped.pop();
        self.remember(object);
        Ok(())
    }

    fn array(&mut self, vm: &mut Vm, array: Array, depth: i64) -> Result<()> {
        self.subclass(vm, array.into(), ClassId::ARRAY)?;
        self.bytes.push(b'[');
        let length = array.len();
        self.length(vm, length)?;
        for index in 0..length {
            self.object(vm, array.at(vm, index), depth)?;
            if array.len() != length {
                return Err(vm.runtime_error("array modified during dump"));
            }
        }
        Ok(())
    }

    fn hash(&mut self, vm: &mut Vm, hash: Hash, depth: i64) -> Result<()> {
        self.subclass(vm, hash.into(), ClassId::HASH)?;
        if hash.has_default_proc() {
            return Err(vm.type_error("can't dump hash with default proc"));
        }
        if hash.is_identity() {
            self.bytes.push(b'C');
            self.symbol(vm, sym!("Hash"))?;
        }
        let default = hash.default(vm);
        self.bytes.push(if default.is_nil() { b'{' } else { b'}' });
        self.length(vm, hash.len())?;
        for (key, value) in hash.entries(vm) {
            self.object(vm, key, depth)?;
            self.object(vm, value, depth)?;
        }
        if default.is_nil() { Ok(()) } else { self.object(vm, default, depth) }
    }

    fn regexp(&mut self, vm: &mut Vm, regexp: Value, mut fields: Fields, depth: i64) -> Result<()> {
        let parts = vm.call(Value::PRIMITIVE, sym!("marshal_regexp_parts"), &[regexp])?;
        let parts = vm.to_ary(parts)?;
        let (source, options) = (vm.to_str(parts.at(vm, 0))?, vm.to_int(parts.at(vm, 1))?);
        fields.splice(0..0, self.encoding_field(vm, source.encoding()));
        self.with_fields(vm, fields, depth, |writer, vm| {
            writer.subclass(vm, regexp, ClassId::REGEXP)?;
            writer.bytes.push(b'/');
            writer.text(vm, source.bytes(vm))?;
            writer.bytes.push(options as u8);
            Ok(())
        })
    }

    fn module(&mut self, vm: &mut Vm, class: ClassId) -> Result<()> {
        let definition = vm.classes.definition(class);
        if definition.is_singleton() {
            return Err(vm.type_error("singleton class can't be dumped"));
        }
        let (tag, kind) = if definition.is_module() { (b'm', "module") } else { (b'c', "class") };
        let path = path_of(vm, class, kind)?;
        let fields = if path.is_ascii() { Vec::new() } else { vec![(sym!("E"), Value::TRUE)] };
        self.with_fields(vm, fields, -1, |writer, vm| {
            writer.bytes.push(tag);
            writer.text(vm, path.as_bytes())
        })
    }

    fn class_name(&mut self, vm: &mut Vm, tag: u8, class: ClassId) -> Result<()> {
        self.bytes.push(tag);
        let path = path_of(vm, class, "class")?;
        self.symbol(vm, vm.intern_text(&path))
    }

    /// The modules that the object has been extended with.
    fn extensions(&mut self, vm: &mut Vm, object: Value) -> Result<()> {
        let Some(singleton) = vm.classes.existing_singleton_class(object) else { return Ok(()) };
        let definition = vm.classes.definition(singleton).clone();
        let has_variables = vm.ivars(vm.class_value(singleton)).iter().any(|field| is_visible(field.0));
        if definition.methods().next().is_some() || has_variables {
            return Err(vm.type_error("singleton can't be dumped"));
        }
        // The class's own name parts the modules that are prepended from those that are included.
        let (class, has_prepended) = (vm.classes.real_class(object), definition.chain()[0] != singleton);
        let listed = definition.chain().iter().filter(|&&module| module != singleton || has_prepended);
        listed
            .into_iter()
            .try_for_each(|&module| self.class_name(vm, b'e', if module == singleton { class } else { module }))
    }

    fn class(&mut self, vm: &mut Vm, tag: u8, object: Value, with_extensions: bool) -> Result<()> {
        if with_extensions {
            self.extensions(vm, object)?;
        }
        self.class_name(vm, tag, vm.classes.real_class(object))
    }

    /// What makes the object more than a plain instance of `base`.
    fn subclass(&mut self, vm: &mut Vm, object: Value, base: ClassId) -> Result<()> {
        self.extensions(vm, object)?;
        if vm.classes.real_class(object) == base {
            Ok(())
        } else {
            self.class_name(vm, b'C', vm.classes.real_class(object))
        }
    }
}

fn path_of(vm: &mut Vm, class: ClassId, kind: &str) -> Result<String> {
    let path = vm.class_name(class);
    if !vm.classes.definition(class).has_permanent_name {
        return Err(vm.type_error(format!("can't dump anonymous {kind} {path}")));
    }
    if super::load::class_at(vm, &path)? != class {
        return Err(vm.type_error(format!("{path} can't be referred to")));
    }
    Ok(path)
}

/// The shortest digits, with an exponent unless the point falls among them or shortly before.
fn float_text(float: f64) -> String {
    if !float.is_finite() {
        return float.to_string().to_lowercase();
    }
    let scientific = format!("{float:e}");
    let (digits, exponent) = scientific.split_once('e').unwrap_or_default();
    let count = digits.bytes().filter(u8::is_ascii_digit).count() as i32;
    if (-4..count).contains(&exponent.parse().unwrap_or(0)) { float.to_string() } else { scientific }
}
