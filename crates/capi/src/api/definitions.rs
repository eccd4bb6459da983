//! Defining classes and methods, and running the methods.

use super::prelude::*;
use crate::library::resolve;
use rutile_vm::Visibility;
use rutile_vm::class::{Allocator, MethodBody, MethodEntry};
use smallvec::SmallVec;

/// The arities that take `(argc, argv, self)` and `(self, args)`.
const VECTOR: i8 = -1;
const ARRAY: i8 = -2;
const MAX_ARITY: usize = 15;

/// The caller cleans up, so a function that takes fewer arguments simply leaves the others.
macro_rules! call_with_words {
    ($function:expr, $words:expr, $($index:literal)*) => {{
        macro_rules! word_type { ($_:literal) => { Word }; }
        // SAFETY: see the crate's argument.
        unsafe { std::mem::transmute::<Function, extern "C" fn($(word_type!($index)),*) -> Word>($function)($($words[$index]),*) }
    }};
}

fn run_method(vm: &mut Vm, call: &Call) -> Result {
    let foreign = match call.context.get(vm).body() {
        Some(MethodBody::Native(native)) => native.foreign,
        _ => None,
    };
    let foreign = foreign.expect("only a foreign method has this function");
    let (function, this) = (resolve(vm, foreign)?, word(call.this));
    let (method, block, has_keywords) = (Some(call.context), call.block, call.has_keywords);
    let invocation = Invocation { method, block, has_keywords, ..Invocation::new(call.this) };
    let argument = |index: usize| call.get(index).map_or(0, word);
    let result = match foreign.arity {
        0..=4 => {
            let words = (this, argument(0), argument(1), argument(2), argument(3));
            invocation.finish(vm, || call_c(function, words))
        }
        VECTOR => {
            let mut words: SmallVec<[Word; 8]> = call.args().iter().map(|&argument| word(argument)).collect();
            let (argc, argv) = (words.len(), words.as_mut_ptr());
            let invocation = Invocation { arguments: std::ptr::slice_from_raw_parts(argv, argc), ..invocation };
            invocation.finish(vm, || call_c(function, (argc as Int, argv, this)))
        }
        ARRAY => {
            let args = word(vm.array(call.args()));
            invocation.finish(vm, || call_c(function, (this, args)))
        }
        _ => {
            let words: [Word; MAX_ARITY + 1] = std::array::from_fn(|at| at.checked_sub(1).map_or(this, argument));
            invocation.finish(vm, || call_with_words!(function, words, 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15))
        }
    };
    result.map(|result| vm.root(value(result)))
}

#[derive(Clone, Copy)]
struct Method {
    name: Sym,
    function: Function,
    arity: Int,
}

impl Method {
    fn named(vm: &Vm, name: Text, function: Function, arity: Int) -> Result<Self> {
        Ok(Self { name: name.symbol(vm)?, function, arity })
    }

    fn add(self, vm: &mut Vm, class: ClassId, visibility: Visibility) -> Result<()> {
        let Self { name, function, arity } = self;
        if !(ARRAY.into()..=MAX_ARITY as Int).contains(&arity) {
            return Err(vm.argument_error(format!("arity out of range: {arity} for -2..{MAX_ARITY}")));
        }
        let state = State::get(vm);
        if state.is_replaying.get() {
            return Ok(());
        }
        let body = Vm::foreign_body(run_method, state.copies.name(function, arity as i8));
        vm.add_method(class, name, MethodEntry::new(name, body, visibility))
    }

    fn add_singleton(self, vm: &mut Vm, object: Value) -> Result<()> {
        let class = vm.singleton_class(object)?;
        self.add(vm, class, Visibility::Public)
    }

    fn add_module_function(self, vm: &mut Vm, module: ClassId) -> Result<()> {
        self.add(vm, module, Visibility::Private)?;
        let module = vm.class_value(module);
        self.add_singleton(vm, module)
    }
}

fn run_allocator(vm: &mut Vm, call: &Call) -> Result {
    let class = ClassId::from_c(word(call.this), vm)?;
    let Allocator::Foreign(_, foreign) = vm.classes.allocator(class) else { return vm.allocate(class) };
    let (function, this) = (resolve(vm, foreign)?, word(call.this));
    let made = Invocation::new(call.this).finish(vm, || call_c(function, (this,)))?;
    let object = vm.root(value(made));
    if vm.classes.real_class(object) == class { Ok(object) } else { Err(vm.type_error("wrong instance allocation")) }
}

fn set_allocator(vm: &mut Vm, frame: &Frame, class: ClassId, function: Function) -> Result<()> {
    if frame.state().is_replaying.get() {
        return Ok(());
    }
    match function {
        _ if function.is_null() => vm.set_allocator(class, Allocator::Undefined),
        _ if function == rutile_allocate_builtin as Function => vm.set_allocator(class, builtin_allocator(vm, class)),
        _ => vm.set_foreign_allocator(class, run_allocator, frame.state().copies.name(function, 0)),
    }
    Ok(())
}

/// The nearest that is not written in C.
fn builtin_allocator(vm: &Vm, class: ClassId) -> Allocator {
    let mut allocators = vm.classes.superclasses(class).map(|class| vm.classes.definition(class).allocator);
    allocators.find(|it| matches!(it, Allocator::Object | Allocator::Module | Allocator::Native(_))).unwrap_or(Allocator::Undefined)
}

/// No hook runs, and the method need not exist.
fn undefine(vm: &mut Vm, frame: &Frame, class: ClassId, name: Sym) -> Result<()> {
    if !frame.state().is_replaying.get() {
        vm.check_class_frozen(class)?;
        vm.set_method(class, name, Some(MethodEntry::new(name, MethodBody::Undefined, Visibility::Public)));
    }
    Ok(())
}

fn open_class(vm: &mut Vm, frame: &Frame, outer: Value, name: Value, superclass: Word) -> Result {
    let args = [outer, name, (superclass != 0).then(|| value(superclass)).into(), (superclass == 0).into()];
    vm.call(Value::PRIMITIVE, sym!("c_open_class"), &args).inspect(|&class| frame.state().keep(vm, class))
}

fn open_module(vm: &mut Vm, frame: &Frame, outer: Value, name: Value) -> Result {
    vm.call(Value::PRIMITIVE, sym!("c_open_module"), &[outer, name]).inspect(|&module| frame.state().keep(vm, module))
}

fn mix_in(vm: &mut Vm, frame: &Frame, mix: impl FnOnce(&mut Vm) -> Result<()>) -> Result<()> {
    if frame.state().is_replaying.get() { Ok(()) } else { mix(vm) }
}

api! { |vm, frame|
    fn rb_define_method(class: ClassId, name: Text, function: Function, arity: Int) -> Void => {
        Method::named(vm, name, function, arity)?.add(vm, class, Visibility::Public)
    }
    fn rb_define_method_id(class: ClassId, name: Sym, function: Function, arity: Int) -> Void => {
        Method { name, function, arity }.add(vm, class, Visibility::Public)
    }
    fn rb_define_private_method(class: ClassId, name: Text, function: Function, arity: Int) -> Void => {
        Method::named(vm, name, function, arity)?.add(vm, class, Visibility::Private)
    }
    fn rb_define_protected_method(class: ClassId, name: Text, function: Function, arity: Int) -> Void => {
        Method::named(vm, name, function, arity)?.add(vm, class, Visibility::Protected)
    }
    fn rb_define_singleton_method(object: Value, name: Text, function: Function, arity: Int) -> Void => {
        Method::named(vm, name, function, arity)?.add_singleton(vm, object)
    }
    fn rb_define_module_function(module: ClassId, name: Text, function: Function, arity: Int) -> Void => {
        Method::named(vm, name, function, arity)?.add_module_function(vm, module)
    }
    fn rb_define_global_function(name: Text, function: Function, arity: Int) -> Void => {
        Method::named(vm, name, function, arity)?.add_module_function(vm, ClassId::KERNEL)
    }
    fn rb_define_alias(class: ClassId, name: Text, original: Text) -> Void => definition
    fn rb_alias(class: Value, name: Sym, original: Sym) -> Void => definition
    fn rb_define_attr(class: ClassId, name: Text, reads: Bool, writes: Bool) -> Void => definition
    fn rb_attr(class: ClassId, name: Sym, reads: Bool, writes: Bool, _honours_visibility: Bool) -> Void => definition
    fn rb_undef(class: Value, name: Sym) -> Void => definition
    fn rb_remove_method(class: ClassId, name: Text) -> Void => definition
    fn rb_undef_method(class: ClassId, name: Text) -> Void => { undefine(vm, frame, class, name.symbol(vm)?) }
    fn rb_method_boundp(class: ClassId, name: Sym, excludes_private: Bool) -> Bool => {
        Ok(vm
            .find_method(class, name)
            .is_some_and(|it| !excludes_private || it.get(vm).visibility != Visibility::Private))
    }
    fn rb_method_basic_definition_p(class: ClassId, name: Sym) -> Bool => {
        Ok(vm
            .find_method(class, name)
            .and_then(|it| it.get(vm).method.as_ref())
            .is_some_and(|method| method.is_builtin()))
    }

    fn rb_define_alloc_func(class: ClassId, function: Function as "rb_alloc_func_t") -> Void => {
        set_allocator(vm, frame, class, function)
    }
    fn rb_undef_alloc_func(class: ClassId) -> Void => { set_allocator(vm, frame, class, std::ptr::null()) }
    fn rb_get_alloc_func(class: ClassId) -> Function as "rb_alloc_func_t" => {
        match vm.classes.allocator(class) {
            Allocator::Foreign(_, foreign) => resolve(vm, foreign),
            Allocator::Undefined => Ok(std::ptr::null()),
            _ => Ok(rutile_allocate_builtin as Function),
        }
    }
    fn rutile_allocate_builtin(class: ClassId) -> Value => { vm.allocate_with(builtin_allocator(vm, class), class) }
    fn rb_obj_alloc(class: ClassId) -> Value => { vm.collect_if_due().and_then(|()| vm.allocate(class)) }

    fn rb_define_class(name: Text, superclass: Word) -> Value => {
        open_class(vm, frame, Value::NIL, name.to_ruby(vm), superclass)
    }
    fn rb_define_class_under(outer: Value, name: Text, superclass: Word) -> Value => {
        open_class(vm, frame, outer, name.to_ruby(vm), superclass)
    }
    fn rb_define_class_id_under(outer: Value, name: Sym, superclass: Word) -> Value => {
        open_class(vm, frame, outer, name.into(), superclass)
    }
    fn rb_define_module(name: Text) -> Value => {
        open_module(vm, frame, vm.class_value(ClassId::OBJECT), name.to_ruby(vm))
    }
    fn rb_define_module_under(outer: Value, name: Text) -> Value => { open_module(vm, frame, outer, name.to_ruby(vm)) }
    fn rb_define_module_id_under(outer: Value, name: Sym) -> Value => { open_module(vm, frame, outer, name.into()) }
    fn rb_class_new(superclass: Value) -> Value => {
        let class = rutile_core::check_inheritable(vm, superclass).map(|superclass| vm.new_class(superclass))?;
        Ok(vm.class_value(class))
    }
    fn rb_module_new() -> Value => { Ok(vm.new_module(ClassId::MODULE)).map(|module| vm.class_value(module)) }
    fn rb_singleton_class(object: Value) -> Value => "singleton_class"
    fn rb_include_module(class: ClassId, module: ClassId) -> Void => {
        mix_in(vm, frame, |vm| vm.include_module(class, module))
    }
    fn rb_prepend_module(class: ClassId, module: ClassId) -> Void => {
        mix_in(vm, frame, |vm| vm.prepend_module(class, module))
    }
    fn rb_extend_object(object: Value, module: ClassId) -> Void => {
        let class = vm.singleton_class(object)?;
        if vm.classes.inherits(class, module) { Ok(()) } else { vm.include_module(class, module) }
    }
}
