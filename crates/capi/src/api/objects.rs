//! What every object and every class has.

use super::calls::forward_list;
use super::prelude::*;
use rutile_core::support::classes::to_class;

/// `enum ruby_value_type`, and what an error calls each.
const TYPES: [(Int, &str); 20] = [
    (0x01, "Object"), (0x02, "Class"), (0x03, "Module"), (0x04, "Float"), (0x05, "String"), (0x06, "Regexp"),
    (0x07, "Array"), (0x08, "Hash"), (0x09, "Struct"), (0x0a, "Integer"), (0x0b, "File"), (0x0c, "Data"),
    (0x0d, "MatchData"), (0x0e, "Complex"), (0x0f, "Rational"), (0x11, "nil"), (0x12, "true"), (0x13, "false"),
    (0x14, "Symbol"), (0x15, "Integer"),
];
const T_OBJECT: Int = 0x01;
const T_CLASS: Int = 0x02;
const T_MODULE: Int = 0x03;
const T_FLOAT: Int = 0x04;
const T_BIGNUM: Int = 0x0a;
const T_DATA: Int = 0x0c;
const T_SYMBOL: Int = 0x14;
const T_FIXNUM: Int = 0x15;
const T_UNDEF: Int = 0x16;

/// The classes whose instances have a type of their own, by its number.
const TYPED_CLASSES: [(ClassId, Int); 14] = [
    (ClassId::STRING, 0x05), (ClassId::REGEXP, 0x06), (ClassId::ARRAY, 0x07), (ClassId::HASH, 0x08),
    (ClassId::STRUCT, 0x09), (ClassId::DATA, 0x09), (ClassId::RANGE, 0x09), (ClassId::IO, 0x0b),
    (ClassId::MATCH_DATA, 0x0d), (ClassId::COMPLEX, 0x0e), (ClassId::RATIONAL, 0x0f), (ClassId::NIL, 0x11),
    (ClassId::TRUE, 0x12), (ClassId::FALSE, 0x13),
];

/// Those that wrap C data on CRuby, and are plain objects here. Serialisers would otherwise dump their variables.
const DATA_CLASSES: [&str; 12] = [
    "Time", "Set", "Enumerator", "Binding", "Dir", "File::Stat", "Random", "BigDecimal", "Date", "StringIO",
    "Digest::Base", "Encoding::Converter",
];

fn type_of(vm: &Vm, state: &State, object: Value) -> Int {
    match object.kind() {
        Kind::Class if object.as_class().is_some_and(|class| vm.classes.definition(class).is_module()) => return T_MODULE,
        Kind::Class => return T_CLASS,
        Kind::BigInteger => return T_BIGNUM,
        _ if object.as_int().is_some() => return T_FIXNUM,
        _ if object.as_float().is_some() => return T_FLOAT,
        _ if object.as_sym().is_some() => return T_SYMBOL,
        _ if super::data::is_wrapped(object) => return T_DATA,
        _ => {}
    }
    let classify = |class: ClassId| {
        let typed = TYPED_CLASSES.iter().find(|typed| typed.0 == class).map(|typed| typed.1);
        typed.or_else(|| DATA_CLASSES.contains(&vm.classes.definition(class).name.as_deref()?).then_some(T_DATA))
    };
    let class = vm.classes.real_class(object);
    let by_class = *state.types.borrow_mut().entry(class).or_insert_with(|| vm.classes.superclasses(class).find_map(classify).unwrap_or(T_OBJECT));
    if by_class == T_OBJECT && object.kind() != Kind::Object { T_DATA } else { by_class }
}

fn wrong_type(vm: &Vm, object: Value, expected: Int) -> Unwind {
    let name = TYPES.iter().find(|known| known.0 == expected).map_or("an unknown type", |known| known.1);
    vm.type_error(format!("wrong argument type {} (expected {name}){}", vm.describe(object), vm.heap_note(object)))
}

fn convert(vm: &mut Vm, frame: &Frame, object: Value, (wanted, name, method): (Int, Text, Text), is_optional: bool) -> Result {
    if type_of(vm, frame.state(), object) == wanted && wanted != T_DATA {
        return Ok(object);
    }
    let (name, method) = (String::from_utf8_lossy(name.bytes(vm)?).into_owned(), method.symbol(vm)?);
    match vm.try_call(object, method, &[])? {
        Some(result) if type_of(vm, frame.state(), result) == wanted => Ok(result),
        None | Some(Value::NIL) if is_optional => Ok(Value::NIL),
        Some(result) => Err(vm.bad_conversion(object, &name, method, result)),
        None => {
            let is_implicit = ["to_int", "to_ary", "to_str", "to_sym", "to_hash", "to_proc", "to_io"].contains(&&*method.text());
            let failure = if is_implicit { "no implicit conversion of" } else { "can't convert" };
            Err(vm.type_error(format!("{failure} {} into {name}", vm.describe(object))))
        }
    }
}

fn real(vm: &Vm, class: ClassId) -> ClassId {
    vm.classes.superclasses(class).find(|&class| !vm.classes.definition(class).is_singleton()).unwrap_or(class)
}

fn name_of(vm: &Vm, class: ClassId) -> Str {
    vm.string(&vm.class_name(real(vm, class)))
}

fn to_module(vm: &Vm, module: Value) -> Result<ClassId> {
    module.as_class().ok_or_else(|| vm.type_error("class or module required"))
}

fn superclass(vm: &Vm, class: Value) -> Option<Value> {
    vm.classes.definition(class.as_class()?).superclass.map(|parent| vm.class_value(parent))
}

api! { |vm, frame|
    fn rb_type(object: Word) -> Int as "enum ruby_value_type" => {
        Ok(if object == UNDEFINED { T_UNDEF } else { type_of(vm, frame.state(), value(object)) })
    }
    fn rb_check_type(object: Value, expected: Int) -> Void => {
        let is_typed = super::data::is_typed(vm, object);
        if type_of(vm, frame.state(), object) == expected && !is_typed {
            Ok(())
        } else {
            Err(wrong_type(vm, object, expected))
        }
    }
    fn rb_unexpected_type(object: Value, expected: Int) -> Never => { Err(wrong_type(vm, object, expected)) }
    fn rb_convert_type(object: Value, wanted: Int, name: Text, method: Text) -> Value => {
        convert(vm, frame, object, (wanted, name, method), false)
    }
    fn rb_check_convert_type(object: Value, wanted: Int, name: Text, method: Text) -> Value => {
        convert(vm, frame, object, (wanted, name, method), true)
    }
    fn rb_check_to_integer(object: Value, method: Text) -> Value => {
        let converted = if object.is_integer() { Some(object) } else { vm.try_call(object, method.symbol(vm)?, &[])? };
        Ok(converted.filter(|converted| converted.is_integer()).into())
    }
    fn rb_String(object: Value) -> Value => { forward(vm, sym!("String"), &[vm.class_value(ClassId::KERNEL), object]) }
    fn rb_Array(object: Value) -> Value => { forward(vm, sym!("Array"), &[vm.class_value(ClassId::KERNEL), object]) }
    fn rb_Hash(object: Value) -> Value => { forward(vm, sym!("Hash"), &[vm.class_value(ClassId::KERNEL), object]) }

    fn rutile_class_of(object: Value) -> Value => {
        let class = match object.as_class() {
            Some(class) if !vm.classes.definition(class).is_module() => vm.metaclass(class),
            _ => vm.class_of(object),
        };
        Ok(vm.class_value(class))
    }
    fn rb_obj_class(object: Value) -> Value => { Ok(vm.class_value(vm.classes.real_class(object))) }
    fn rb_obj_classname(object: Value) -> Text => {
        Ok(super::symbols::lasting_text(vm, name_of(vm, vm.class_of(object))))
    }
    fn rb_obj_is_kind_of(object: Value, module: Value) -> Value => {
        Ok(vm.classes.is_a(object, to_module(vm, module)?).into())
    }
    fn rb_obj_is_instance_of(object: Value, module: Value) -> Value => {
        Ok((vm.classes.real_class(object) == to_module(vm, module)?).into())
    }
    fn rb_equal(left: Value, right: Value) -> Value => { vm.equal(left, right).map(Value::from) }
    fn rb_eql(left: Value, right: Value) -> Bool => { vm.eql(left, right) }
    fn rb_obj_id(object: Value) -> Value => { Ok(vm.object_id(object)) }
    fn rb_memory_id(object: Value) -> Value => { Ok(vm.object_id(object)) }
    fn rb_obj_freeze(object: Value) -> Value => {
        object.as_class().into_iter().for_each(|class| vm.freeze_class(class));
        vm.freeze(object);
        Ok(object)
    }
    fn rb_obj_frozen_p(object: Value) -> Value => { Ok(object.is_frozen().into()) }
    fn rb_check_frozen(object: Value) -> Void => {
        if object.is_frozen() { Err(vm.frozen_error(object)) } else { Ok(()) }
    }
    fn rb_any_to_s(object: Value) -> Str => { Ok(vm.string(&vm.default_to_s(object))) }
    fn rb_inspect(object: Value) -> Value => { vm.call(Value::PRIMITIVE, sym!("inspect"), &[object]) }
    fn rb_p(object: Value) -> Void => { forward(vm, sym!("p"), &[vm.class_value(ClassId::KERNEL), object]).map(drop) }
    fn rb_obj_dup(object: Value) -> Value => "dup"
    fn rb_obj_clone(object: Value) -> Value => "clone"
    fn rb_obj_init_copy(object: Value, original: Value) -> Value => ruby
    fn rb_obj_method(object: Value, name: Value) -> Value => "method"
    fn rb_obj_is_method(object: Value) -> Value => ruby
    fn rb_obj_method_arity(object: Value, name: Sym) -> Int => ruby
    fn rb_mod_method_arity(module: Value, name: Sym) -> Int => ruby
    fn rb_obj_instance_variables(object: Value) -> Value => "instance_variables"
    fn rb_marshal_dump(object: Value, port: Value) -> Value => ruby
    fn rb_marshal_load(source: Value) -> Value => ruby

    fn rb_class_real(class: Word) -> Word => {
        Ok(value(class).as_class().map_or(0, |class| word(vm.class_value(real(vm, class)))))
    }
    fn rb_class_name(class: ClassId) -> Str => { Ok(name_of(vm, class)) }
    fn rb_class2name(class: ClassId) -> Text => { Ok(super::symbols::lasting_text(vm, name_of(vm, class))) }
    fn rb_class_path(class: ClassId) -> Str => { Ok(vm.string(&vm.class_name(class))) }
    fn rb_mod_name(module: Value) -> Value => "name"
    fn rb_mod_ancestors(module: Value) -> Value => "ancestors"
    fn rb_class_subclasses(class: Value) -> Value => "subclasses"
    fn rb_class_attached_object(class: Value) -> Value => "attached_object"
    fn rb_class_inherited_p(module: ClassId, other: Value) -> Value => "<="
    fn rb_class_superclass(class: Value) -> Value => {
        let is_module = vm.classes.definition(to_class(vm, class)?).is_module();
        if is_module { Err(vm.type_error("uninitialized class")) } else { Ok(superclass(vm, class).into()) }
    }
    fn rb_class_get_superclass(class: Value) -> Word => { Ok(superclass(vm, class).map_or(0, word)) }
    fn rb_path2class(path: Text) -> Value => ruby
    fn rb_path_to_class(path: Value) -> Value => ruby
    fn rb_class_instance_methods(argc: Int, argv: Values, module: Value) -> Value => {
        forward_list(vm, sym!("instance_methods"), module, argc, argv)
    }
    fn rb_class_public_instance_methods(argc: Int, argv: Values, module: Value) -> Value => {
        forward_list(vm, sym!("public_instance_methods"), module, argc, argv)
    }
    fn rb_class_protected_instance_methods(argc: Int, argv: Values, module: Value) -> Value => {
        forward_list(vm, sym!("protected_instance_methods"), module, argc, argv)
    }
    fn rb_class_private_instance_methods(argc: Int, argv: Values, module: Value) -> Value => {
        forward_list(vm, sym!("private_instance_methods"), module, argc, argv)
    }
}

plain! {
    fn rb_class_of(object: Word) -> Word => {
        // Serializers ask this of every value, and only a class may need a metaclass to be made.
        let of_instance = |vm: &Vm, _: &Frame| {
            Some(value(object)).filter(|it| it.as_class().is_none()).map(|it| word(vm.class_value(vm.class_of(it))))
        };
        // SAFETY: it takes what this function does.
        Frame::with_heap(of_instance).flatten().unwrap_or_else(|| unsafe { rutile_class_of(object) })
    }
}
