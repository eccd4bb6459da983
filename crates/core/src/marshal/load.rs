//! Reading objects.

use super::input::Input;
use super::{VERSION, has_hidden_fields, is_encoding_field, is_struct, is_visible};
use crate::structs::Layout;
use num_bigint::{BigInt, Sign};
use rutile_vm::prelude::*;

type Fields = Vec<(Sym, Value)>;

pub(super) fn load(vm: &mut Vm, call: &Call) -> Result {
    let mut input = match call[0].as_string() {
        Some(text) => Input::Text { bytes: text.bytes(vm).to_vec(), position: 0 },
        None => Input::Stream(call[0]),
    };
    let (major, minor) = (input.byte(vm)?, input.byte(vm)?);
    if major != VERSION[0] || minor > VERSION[1] {
        let message = "incompatible marshal file format (can't be read)\n\tformat version 4.8 required";
        return Err(vm.type_error(format!("{message}; {major}.{minor} given")));
    }
    let (filter, freeze) = (Some(call[1]).filter(|filter| !filter.is_nil()), call[2].is_truthy());
    Reader { input, objects: Vec::new(), symbols: Vec::new(), filter, freeze }.object(vm)
}

pub(super) fn class_at(vm: &mut Vm, path: &str) -> Result<ClassId> {
    let (mut class, mut end) = (ClassId::OBJECT, 0);
    for name in path.split("::") {
        end = (end + name.len() + 2).min(path.len());
        let found = vm.find_constant(rutile_vm::class::ConstantSearch::Own(class), vm.intern_text(name))?;
        let (found, _) = found.ok_or_else(|| vm.argument_error(format!("undefined class/module {}", &path[..end])))?;
        class = found.as_class().ok_or_else(|| vm.type_error(format!("{path} does not refer to class/module")))?;
    }
    Ok(class)
}

/// The class at `path`, which must be a module if `is_module` and otherwise must not.
fn resolve(vm: &mut Vm, path: &[u8], is_module: bool) -> Result<ClassId> {
    let path = String::from_utf8_lossy(path);
    let class = class_at(vm, &path)?;
    if vm.classes.definition(class).is_module() != is_module {
        return Err(
            vm.argument_error(format!("{path} does not refer to {}", if is_module { "module" } else { "class" }))
        );
    }
    Ok(class)
}

fn not_a_module(vm: &Vm, class: ClassId) -> Unwind {
    vm.argument_error(format!("{} does not refer to module", vm.class_name(class)))
}

fn format_error(vm: &Vm, detail: &str) -> Unwind {
    vm.argument_error(format!("dump format error{detail}"))
}

struct Reader {
    input: Input,
    /// Each object met so far, and whether a link to it goes through the filter.
    objects: Vec<(Value, bool)>,
    symbols: Vec<Sym>,
    filter: Option<Value>,
    freeze: bool,
}

/// What the tags before an object's own say about it.
#[derive(Default)]
struct Prefix {
    has_fields: bool,
    extensions: Vec<ClassId>,
    /// The modules that are prepended to its singleton class.
    prepended: Vec<ClassId>,
    subclass: Option<ClassId>,
    by_identity: bool,
}

/// Data nested deeper than the stack allows is bad data.
fn check_depth(vm: &Vm) -> Result<()> {
    vm.check_native_stack().map_err(|_| vm.argument_error("exceed depth limit"))
}

impl Reader {
    fn object(&mut self, vm: &mut Vm) -> Result {
        vm.check_progress(self.objects.len())?;
        check_depth(vm)?;
        let mut prefix = Prefix::default();
        let tag = loop {
            match self.input.byte(vm)? {
                b'I' => prefix.has_fields = true,
                b'e' => match self.symbol(vm).and_then(|path| class_at(vm, &path.text()))? {
                    module if vm.classes.definition(module).is_module() => prefix.extensions.push(module),
                    class if prefix.extensions.is_empty() => return Err(not_a_module(vm, class)),
                    _ => prefix.prepended = std::mem::take(&mut prefix.extensions),
                },
                b'C' => match self.class(vm)? {
                    ClassId::HASH => prefix.by_identity = true,
                    class => prefix.subclass = Some(class),
                },
                tag => break tag,
            }
        };
        let object = match tag {
            b'0' => Value::NIL,
            b'T' => Value::TRUE,
            b'F' => Value::FALSE,
            b'i' => self.input.long(vm).map(|small| vm.int(small))?,
            b':' => self.new_symbol(vm, prefix.has_fields)?.into(),
            b';' => return Ok(self.linked_symbol(vm)?.into()),
            b'@' => match self.input.long(vm).map(|index| self.objects.get(index as usize))? {
                Some(&(object, _)) if prefix.has_fields => {
                    let fields = self.fields(vm)?;
                    return assign_fields(vm, object, fields).map(|()| object);
                }
                Some(&(object, true)) => object,
                Some(&(object, false)) => return Ok(object),
                None => return Err(format_error(vm, " (unlinked)")),
            },
            _ => self.new_object(vm, tag, &prefix)?,
        };
        self.filter.map_or(Ok(object), |filter| vm.call(filter, sym!("call"), &[object]))
    }

    fn new_object(&mut self, vm: &mut Vm, tag: u8, prefix: &Prefix) -> Result {
        let (index, mut object) = if tag == b'u' {
            let object = self.user_defined(vm, prefix)?;
            (self.reserve(), object)
        } else {
            let index = self.reserve();
            (index, self.body(vm, tag, prefix, index)?)
        };
        if prefix.has_fields && !matches!(tag, b'u' | b'/') {
            let fields = self.fields(vm)?;
            assign_fields(vm, object, fields)?;
        }
        if tag != b'U' {
            extend(vm, object, prefix)?;
        }
        if let Some(text) = object.as_string().filter(|_| self.freeze && vm.class_of(object) == ClassId::STRING)
            && vm.ivars(object).is_empty()
        {
            object = vm.interned_string(text.bytes(vm), text.encoding()).into();
        }
        let always_frozen = vm.classes.is_a(object, ClassId::DATA) || vm.class_of(object) == ClassId::RANGE;
        if (self.freeze || always_frozen) && object.as_class().is_none() {
            vm.freeze(object);
        }
        // CRuby does not show the filter a link to an object that loaded itself.
        self.objects[index] = (object, !matches!(tag, b'u' | b'U'));
        Ok(object)
    }

    fn reserve(&mut self) -> usize {
        self.objects.push((Value::NIL, false));
        self.objects.len() - 1
    }

    /// A blank instance, which what it contains can already refer to.
    fn allocate(&mut self, vm: &mut Vm, class: ClassId, index: usize) -> Result {
        self.objects[index].0 = vm.allocate(class)?;
        Ok(self.objects[index].0)
    }

    fn allocate_builtin(&mut self, vm: &mut Vm, base: ClassId, prefix: &Prefix, index: usize) -> Result {
        let Some(class) = prefix.subclass else { return self.allocate(vm, base, index) };
        // A copy of `base` is no subclass of it, but has instances of the same kind.
        let object = self.allocate(vm, class, index)?;
        let is_alike = base != ClassId::REGEXP && vm.allocate(base)?.kind() == object.kind();
        if is_alike || vm.classes.inherits(class, base) { Ok(object) } else { Err(format_error(vm, " (user class)")) }
    }

    fn body(&mut self, vm: &mut Vm, tag: u8, prefix: &Prefix, index: usize) -> Result {
        match tag {
            b'f' => {
                let text = self.input.text(vm)?;
                let digits = text.split(|&byte| byte == 0).next().unwrap_or_default();
                Ok(vm.float(String::from_utf8_lossy(digits).parse().unwrap_or(0.0)))
            }
            b'l' => {
                let sign = if self.input.byte(vm)? == b'-' { Sign::Minus } else { Sign::Plus };
                let length = self.input.length(vm)? * 2;
                self.input.bytes(vm, length).map(|digits| vm.big(BigInt::from_bytes_le(sign, &digits)))
            }
            b'"' => {
                let (bytes, object) =
                    (self.input.text(vm)?, self.allocate_builtin(vm, ClassId::STRING, prefix, index)?);
                let string = vm.to_str(object)?;
                string.set_bytes(vm, bytes)?;
                string.set_encoding(vm, Encoding::BINARY).map(|()| object)
            }
            b'/' => self
                .allocate_builtin(vm, ClassId::REGEXP, prefix, index)
                .and_then(|regexp| self.regexp(vm, regexp, prefix)),
            b'[' => {
                let object = self.allocate_builtin(vm, ClassId::ARRAY, prefix, index)?;
                let array = vm.to_ary(object)?;
                for _ in 0..self.input.length(vm)? {
                    let element = self.object(vm)?;
                    array.push(vm, element)?;
                }
                Ok(object)
            }
            b'{' | b'}' => {
                let object = self.allocate_builtin(vm, ClassId::HASH, prefix, index)?;
                vm.to_hash(object).and_then(|hash| self.hash(vm, hash, prefix.by_identity, tag == b'}'))
            }
            b'c' | b'm' => {
                self.input.text(vm).and_then(|path| resolve(vm, &path, tag == b'm')).map(|class| vm.class_value(class))
            }
            b'M' => {
                let path = self.input.text(vm)?;
                class_at(vm, &String::from_utf8_lossy(&path)).map(|class| vm.class_value(class))
            }
            b'S' | b'U' | b'o' | b'd' => {
                let class = self.class(vm)?;
                let object = self.allocate(vm, class, index)?;
                match tag {
                    b'S' => self.members(vm, object),
                    b'U' => extend(vm, object, prefix).and_then(|()| self.user_marshalled(vm, object)),
                    b'o' => self.plain_object(vm, object),
                    _ => self.wrapped_data(vm, object),
                }
                .map(|()| object)
            }
            _ => Err(format_error(vm, &format!("({tag:#x})"))),
        }
    }

    fn new_symbol(&mut self, vm: &mut Vm, has_fields: bool) -> Result<Sym> {
        let (bytes, index) = (self.input.text(vm)?, self.symbols.len());
        // Its own fields may refer to it.
        self.symbols.push(vm.intern(&bytes, Encoding::BINARY));
        let text = vm.string_from_vec(bytes, Encoding::BINARY);
        if has_fields {
            check_depth(vm)?;
            let fields = self.fields(vm)?;
            assign_fields(vm, text.into(), fields)?;
        }
        if !text.encoding().is_valid(text.bytes(vm)) {
            let (encoding, shown) = (text.encoding().name(), vm.inspect(text.into())?);
            return Err(vm.argument_error(format!("invalid byte sequence in {encoding}: {shown}")));
        }
        self.symbols[index] = text.to_sym(vm);
        Ok(self.symbols[index])
    }

    fn linked_symbol(&mut self, vm: &mut Vm) -> Result<Sym> {
        let index = self.input.long(vm)?;
        self.symbols.get(index as usize).copied().ok_or_else(|| vm.argument_error("bad symbol"))
    }

    fn symbol(&mut self, vm: &mut Vm) -> Result<Sym> {
        let first = self.input.byte(vm)?;
        match if first == b'I' { self.input.byte(vm)? } else { first } {
            b':' => self.new_symbol(vm, first == b'I'),
            b';' => self.linked_symbol(vm),
            tag => Err(format_error(vm, &format!(" for symbol({tag:#x})"))),
        }
    }

    fn class(&mut self, vm: &mut Vm) -> Result<ClassId> {
        self.symbol(vm).and_then(|path| resolve(vm, path.bytes(), false))
    }

    fn fields(&mut self, vm: &mut Vm) -> Result<Fields> {
        (0..self.input.length(vm)?).map(|_| Ok((self.symbol(vm)?, self.object(vm)?))).collect()
    }

    fn hash(&mut self, vm: &mut Vm, hash: Hash, by_identity: bool, has_default: bool) -> Result {
        if by_identity {
            hash.compare_by_identity(vm)?;
        }
        for _ in 0..self.input.length(vm)? {
            let (key, value) = (self.object(vm)?, self.object(vm)?);
            hash.set(vm, key, value)?;
        }
        if has_default {
            let default = self.object(vm)?;
            hash.set_default(vm, default, false)?;
        }
        Ok(hash.into())
    }

    fn regexp(&mut self, vm: &mut Vm, regexp: Value, prefix: &Prefix) -> Result {
        let (mut source, options) = (self.input.text(vm)?, self.input.byte(vm)?);
        let fields = if prefix.has_fields { self.fields(vm)? } else { Vec::new() };
        if !fields.iter().any(|field| is_encoding_field(field.0)) {
            source = without_newer_escapes(&source);
        }
        let source = vm.string_from_vec(source, Encoding::BINARY);
        let (own, encoding) = fields.into_iter().partition(|field| is_visible(field.0));
        assign_fields(vm, source.into(), encoding)?;
        vm.call(Value::PRIMITIVE, sym!("regexp_initialize"), &[regexp, source.into(), options.into(), Value::NIL])?;
        assign_fields(vm, regexp, own).map(|()| regexp)
    }

    fn members(&mut self, vm: &mut Vm, object: Value) -> Result<()> {
        let name = vm.class_name_of(object);
        if !is_struct(vm, object) {
            return Err(vm.type_error(format!("class {name} not a struct")));
        }
        let (layout, fields) = (Layout::of(vm, vm.class_of(object))?, self.fields(vm)?);
        let mismatch = if fields.len() == layout.members.len() {
            let mut pairs =
                fields.iter().zip(layout.members.to_vec(vm).into_iter().filter_map(|member| member.as_sym()));
            pairs
                .find(|(field, member)| field.0 != *member)
                .map(|(field, member)| format!(":{} for :{}", field.0.text(), member.text()))
        } else {
            Some("struct size differs".into())
        };
        if let Some(mismatch) = mismatch {
            return Err(vm.type_error(format!("struct {name} not compatible ({mismatch})")));
        }
        layout.fill(vm, object, &fields.iter().map(|field| field.1).collect::<Vec<_>>());
        Ok(())
    }

    fn user_marshalled(&mut self, vm: &mut Vm, object: Value) -> Result<()> {
        let is_number = [ClassId::RATIONAL, ClassId::COMPLEX].contains(&vm.class_of(object));
        if !is_number && !vm.has_method(object, sym!("marshal_load"), true)? {
            let name = vm.class_name_of(object);
            return Err(vm.type_error(format!("instance of {name} needs to have method 'marshal_load'")));
        }
        let state = self.object(vm)?;
        if is_number {
            vm.call(Value::PRIMITIVE, sym!("marshal_restore_number"), &[object, state]).map(drop)
        } else {
            vm.call(object, sym!("marshal_load"), &[state])?;
            let is_plain_object = state.kind() == Kind::Object || state.as_class().is_some();
            let variables = if is_plain_object || !state.is_heap() { Vec::new() } else { vm.ivars(state) };
            let is_left = |&(name, _): &(Sym, Value)| is_visible(name) && vm.find_ivar(object, name).is_none();
            let left: Fields = variables.into_iter().filter(is_left).collect();
            left.into_iter().try_for_each(|(name, value)| vm.set_ivar(object, name, value))
        }
    }

    /// Ruby 1.8 kept the parts of a Rational or a Complex in variables.
    fn old_number(&mut self, vm: &mut Vm, number: Value) -> Result<()> {
        let is_rational = vm.class_of(number) == ClassId::RATIONAL;
        let names =
            if is_rational { [sym!("@numerator"), sym!("@denominator")] } else { [sym!("@real"), sym!("@image")] };
        let fields = self.fields(vm)?;
        let parts = names.map(|name| fields.iter().find(|field| field.0 == name).map(|field| field.1));
        let [Some(first), Some(second)] = parts else { return Err(format_error(vm, "")) };
        vm.call(Value::PRIMITIVE, sym!("marshal_restore_number"), &[number, vm.array(&[first, second]).into()])
            .map(drop)
    }

    fn wrapped_data(&mut self, vm: &mut Vm, object: Value) -> Result<()> {
        if !vm.has_method(object, sym!("_load_data"), true)? {
            let name = vm.class_name_of(object);
            return Err(vm.type_error(format!("class {name} needs to have instance method '_load_data'")));
        }
        let state = self.object(vm)?;
        vm.call(object, sym!("_load_data"), &[state]).map(drop)
    }

    fn user_defined(&mut self, vm: &mut Vm, prefix: &Prefix) -> Result {
        let class = self.class(vm)?;
        if !vm.has_method(vm.class_value(class), sym!("_load"), true)? {
            return Err(vm.type_error(format!("class {} needs to have method '_load'", vm.class_name(class))));
        }
        let state = self.input.text(vm).map(|bytes| vm.string_from_vec(bytes, Encoding::BINARY))?;
        if prefix.has_fields {
            let fields = self.fields(vm)?;
            let (encoding, others): (Fields, Fields) = fields.into_iter().partition(|field| is_encoding_field(field.0));
            assign_fields(vm, state.into(), encoding)?;
            others.into_iter().for_each(|(name, value)| vm.init_ivar(state.into(), name, value));
        }
        vm.call(vm.class_value(class), sym!("_load"), &[state.into()])
    }

    fn plain_object(&mut self, vm: &mut Vm, object: Value) -> Result<()> {
        if [ClassId::RATIONAL, ClassId::COMPLEX].contains(&vm.class_of(object)) {
            return self.old_number(vm, object);
        }
        let hidden = has_hidden_fields(vm, object);
        let builtin =
            [ClassId::IO, ClassId::REGEXP, ClassId::TIME, ClassId::RATIONAL, ClassId::COMPLEX, ClassId::ENUMERATOR];
        if !hidden
            && (object.kind() != Kind::Object
                || is_struct(vm, object)
                || builtin.iter().any(|&class| vm.classes.is_a(object, class)))
        {
            return Err(format_error(vm, ""));
        }
        let mut fields = self.fields(vm)?;
        if hidden {
            let named = vm.hash();
            fields.iter().try_for_each(|&(name, value)| named.set(vm, name.into(), value))?;
            vm.call(Value::PRIMITIVE, sym!("marshal_restore"), &[object, named.into()])?;
            fields = named.entries(vm).into_iter().filter_map(|(name, value)| Some((name.as_sym()?, value))).collect();
        }
        fields
            .into_iter()
            .filter(|field| is_visible(field.0))
            .for_each(|(name, value)| vm.init_ivar(object, name, value));
        Ok(())
    }
}

/// Sets visible variables, a String's encoding and a Hash's keyword flag. Hidden variables are never set from input.
fn assign_fields(vm: &mut Vm, object: Value, fields: Fields) -> Result<()> {
    for (name, value) in fields {
        if let Some(class) = object.as_class().filter(|_| !is_encoding_field(name)) {
            let kind = if vm.classes.definition(class).is_module() { "module" } else { "class" };
            return Err(vm.type_error(format!("can't override instance variable of {kind} '{}'", vm.class_name(class))));
        } else if is_visible(name) {
            vm.set_ivar(object, name, value)?;
        } else if let Some(hash) = object.as_hash().filter(|_| name == sym!("K")) {
            hash.mark_keywords(vm);
        } else if let Some(text) = object.as_string().filter(|_| is_encoding_field(name)) {
            let encoding = match value.as_string() {
                Some(label) => Encoding::find(label.bytes(vm))
                    .ok_or_else(|| vm.argument_error(format!("encoding \"{}\" is not registered", label.text(vm))))?,
                None if value.is_truthy() => Encoding::UTF_8,
                None => Encoding::US_ASCII,
            };
            text.set_encoding(vm, encoding)?;
        }
    }
    Ok(())
}

fn extend(vm: &mut Vm, object: Value, prefix: &Prefix) -> Result<()> {
    if prefix.extensions.is_empty() && prefix.prepended.is_empty() {
        return Ok(());
    }
    let singleton = vm.singleton_class(object)?;
    prefix.extensions.iter().rev().try_for_each(|&module| vm.include_module(singleton, module))?;
    prefix.prepended.iter().rev().try_for_each(|&module| vm.prepend_module(singleton, module))
}

/// A Regexp with no encoding comes from Ruby 1.8, where these letters stood for themselves after a backslash.
fn without_newer_escapes(mut source: &[u8]) -> Vec<u8> {
    let mut plain = Vec::with_capacity(source.len());
    while !source.is_empty() {
        let (kept, len) = match source {
            [b'\\', letter, ..] if b"ghijklmopquyEFHIJKLNOPQRSTUVXY".contains(letter) => (&source[1..2], 2),
            [b'\\', _, ..] => (&source[..2], 2),
            _ => (&source[..1], 1),
        };
        plain.extend_from_slice(kept);
        source = &source[len..];
    }
    plain
}
