//! Method and UnboundMethod: plain objects whose hidden variables hold a method as lookup found it.

use super::signature::{Signature, method_code};
use crate::support::classes::to_class;
use crate::support::locations::source_location;
use crate::support::methods::{entry_of, undefined_method};
use crate::support::scopes::lexical_scope;
use rutile_vm::Context;
use rutile_vm::class::{ClassKind, Lexical, MethodBody, MethodEntry, Visibility};
use rutile_vm::prelude::*;
use std::sync::Arc;

#[derive(Clone, Copy)]
pub struct MethodObject {
    pub context: Data<Context>,
    name: Sym,
    /// Where lookup started.
    class: ClassId,
    pub receiver: Value,
    /// Only `respond_to_missing?` vouches for it, so `context` is `method_missing`.
    is_missing: bool,
}

pub fn define(boot: &mut Boot) {
    for class in [ClassId::METHOD, ClassId::UNBOUND_METHOD] {
        boot.class(class)
            .no_allocator()
            .method("name", 0, |vm, call| Ok(this(vm, call)?.name.into()))
            .method("original_name", 0, |vm, call| Ok(this(vm, call)?.original_name(vm).into()))
            .method("owner", 0, |vm, call| Ok(vm.class_value(this(vm, call)?.owner(vm))))
            .method("arity", 0, |vm, call| Ok(this(vm, call)?.signature(vm).arity(true).into()))
            .method("parameters", 0, |vm, call| Ok(this(vm, call)?.signature(vm).parameters(vm, true)))
            .method("source_location", 0, location)
            .method("super_method", 0, super_method)
            .method("==", 1, equals)
            .alias("eql?", "==")
            .method("hash", 0, |vm, call| Ok(this(vm, call)?.hash(vm)));
    }
    boot.class(ClassId::METHOD)
        .method("call", 0.., |vm, call| this(vm, call)?.invoke(vm, call, 0))
        .alias("[]", "call")
        .alias("===", "call")
        .method("receiver", 0, |vm, call| Ok(this(vm, call)?.receiver))
        .method("unbind", 0, |vm, call| Ok(this(vm, call)?.into_value(vm, ClassId::UNBOUND_METHOD)));
    boot.class(ClassId::UNBOUND_METHOD)
        .method("bind", 1, |vm, call| Ok(this(vm, call)?.bind(vm, call[0])?.into_value(vm, ClassId::METHOD)))
        .method("bind_call", 1.., |vm, call| this(vm, call)?.bind(vm, call[0])?.invoke(vm, call, 1));
    boot.class(ClassId::KERNEL)
        .method("method", 1, |vm, call| bound_method(vm, call, false))
        .method("public_method", 1, |vm, call| bound_method(vm, call, true))
        .method("singleton_method", 1, singleton_method);
    boot.class(ClassId::MODULE).method("instance_method", 1, |vm, call| instance_method(vm, call, false)).method(
        "public_instance_method",
        1,
        |vm, call| instance_method(vm, call, true),
    );
    // The class that the body was written in, which an alias or a change of visibility leaves alone.
    boot.primitive("method_origin", 1, |vm, call| {
        let origin =
            |method: MethodObject| if method.is_missing { method.class } else { method.context.get(vm).super_origin };
        Ok(MethodObject::from_value(vm, call[0]).map(|method| vm.class_value(origin(method))).into())
    });
    boot.primitive("method_arity", 2, |vm, call| {
        let method = call[1].as_sym().and_then(|name| vm.find_method(vm.class_of(call[0]), name));
        Ok(method.map(|method| Signature::of_method(vm, method).arity(true)).into())
    });
}

/// The method of a Method whose `call` does no more than run that.
pub fn plain_method(vm: &Vm, value: Value) -> Option<Data<Context>> {
    let is_plain = value.class_is(ClassId::METHOD) && vm.is_builtin_method(value, sym!("call"));
    (is_plain && !vm.ivar(value, sym!("is_missing")).is_truthy())
        .then(|| vm.ivar(value, sym!("found_method")).as_data())?
}

static FIELDS: Fields<5> = Fields::new(["found_method", "name", "lookup_class", "receiver", "is_missing"]);

impl MethodObject {
    pub fn from_value(vm: &Vm, value: Value) -> Option<Self> {
        let [context, name, class, receiver, is_missing] = vm.fields(value, &FIELDS);
        Some(Self {
            context: context.as_data()?,
            name: name.as_sym()?,
            class: class.as_class()?,
            receiver,
            is_missing: is_missing.is_truthy(),
        })
    }

    fn into_value(self, vm: &Vm, class: ClassId) -> Value {
        let (object, receiver) =
            (vm.new_object(class), if class == ClassId::METHOD { self.receiver } else { Value::NIL });
        let fields =
            [self.context.value(), self.name.into(), vm.class_value(self.class), receiver, self.is_missing.into()];
        vm.init_fields(object, &FIELDS, fields);
        object
    }

    pub fn signature(self, vm: &Vm) -> Signature {
        if self.is_missing { Signature::Native(None) } else { Signature::of_method(vm, self.context) }
    }

    /// Equal methods may differ in name, so it hashes what they always share.
    fn hash(self, vm: &Vm) -> Value {
        let line = method_code(vm, self.context).map_or(0, |code| code.line);
        vm.uint((vm.builtin_hash(line.into()) ^ self.receiver.bits()) >> 2)
    }

    pub fn lexical(self, vm: &Vm) -> Lexical {
        self.context.get(vm).lexical()
    }

    fn original_name(self, vm: &Vm) -> Sym {
        if self.is_missing { self.name } else { entry_of(vm, self.context).method.name }
    }

    /// A class that only changed the method's visibility counts as its owner.
    fn owner(self, vm: &Vm) -> ClassId {
        let holder = self.context.get(vm).owner;
        let first = vm
            .classes
            .ancestors(self.class)
            .find_map(|class| Some((class, vm.classes.definition(class).method(self.name)?)));
        match first {
            _ if self.is_missing => self.class,
            Some((class, entry)) if matches!(entry.method.body, MethodBody::Inherited) && self.is_first(vm) => class,
            _ => holder,
        }
    }

    /// Whether lookup finds it, as opposed to `super_method`.
    fn is_first(self, vm: &Vm) -> bool {
        vm.find_method(self.class, self.name).is_some_and(|first| first.get(vm).owner == self.context.get(vm).owner)
    }

    /// The class that a receiver must be an instance of, unless the method is a module's.
    fn required_class(self, vm: &Vm) -> Option<ClassId> {
        let owner = self.context.get(vm).owner;
        let owner =
            if let ClassKind::Refinement(refined) = vm.classes.definition(owner).kind { refined } else { owner };
        (!vm.classes.definition(owner).is_module()).then_some(owner)
    }

    fn bind(self, vm: &Vm, receiver: Value) -> Result<Self> {
        match self.required_class(vm).filter(|&class| !vm.classes.is_a(receiver, class)) {
            Some(class) if vm.classes.definition(class).is_singleton() => {
                Err(vm.type_error("singleton method called for a different object"))
            }
            Some(class) => Err(vm.type_error(format!("bind argument must be an instance of {}", vm.class_name(class)))),
            None => Ok(Self { receiver, class: vm.class_of(receiver), ..self }),
        }
    }

    /// What `define_method` puts in `class`.
    pub fn entry_for(self, vm: &mut Vm, class: ClassId, name: Sym) -> Result<MethodEntry> {
        match self.required_class(vm).filter(|&required| !vm.classes.inherits(class, required)) {
            Some(required) if vm.classes.definition(required).is_singleton() => {
                Err(vm.type_error("can't bind singleton method to a different class"))
            }
            Some(required) => {
                Err(vm.type_error(format!("bind argument must be a subclass of {}", vm.class_name(required))))
            }
            None if self.is_missing => {
                let body = vm.call(Value::PRIMITIVE, sym!("missing_method_body"), &[self.name.into()])?;
                Ok(MethodEntry::new(name, vm.closure_body(body), Visibility::Public))
            }
            None => Ok(MethodEntry { alias_owner: None, ..entry_of(vm, self.context) }),
        }
    }

    /// A tail action, with the call's arguments after the first `skip`.
    fn invoke(self, vm: &mut Vm, call: &Call, skip: usize) -> Result {
        let args = call.forward(self.receiver, skip);
        if !self.is_missing {
            return vm.tail_invoke(self.context, &args);
        }
        let positional = [&[self.name.into()], args.positional].concat();
        vm.tail_send(sym!("method_missing"), &Args { positional: &positional, ..args }, false)
    }
}

fn this(vm: &Vm, call: &Call) -> Result<MethodObject> {
    MethodObject::from_value(vm, call.this).ok_or_else(|| vm.type_error("uninitialized method object"))
}

fn look_up(vm: &Vm, class: ClassId, name: Sym, public_only: bool) -> Result<MethodObject> {
    let context = vm.find_refined_method(class, name, lexical_scope(vm).refinements());
    let context = context.ok_or_else(|| undefined_method(vm, class, name))?;
    let visibility = match context.get(vm).visibility {
        Visibility::Private if public_only => "private",
        Visibility::Protected if public_only => "protected",
        _ => return Ok(MethodObject { context, name, class, receiver: Value::NIL, is_missing: false }),
    };
    let noun = if vm.classes.definition(class).is_module() { "module" } else { "class" };
    Err(vm.name_error(
        format!("method '{name}' for {noun} '{}' is {visibility}", vm.class_name(class)),
        name,
        vm.class_value(class),
    ))
}

fn bound_method(vm: &mut Vm, call: &Call, public_only: bool) -> Result {
    let (receiver, class, name) = (call.this, vm.class_of(call.this), vm.to_sym(call[0])?);
    let method = match look_up(vm, class, name, public_only) {
        Ok(method) => MethodObject { receiver, ..method },
        Err(error) if vm.find_method(class, name).is_some() => return Err(error),
        Err(_) => match vm.find_method(class, sym!("method_missing")) {
            Some(context) if vm.has_method(receiver, name, !public_only)? => {
                MethodObject { context, name, class, receiver, is_missing: true }
            }
            _ => {
                let message = format!("undefined method '{name}' for {}", vm.describe_receiver(receiver));
                return Err(vm.name_error(message, name, receiver));
            }
        },
    };
    Ok(method.into_value(vm, ClassId::METHOD))
}

fn singleton_method(vm: &mut Vm, call: &Call) -> Result {
    let name = vm.to_sym(call[0])?;
    let found = vm.classes.existing_singleton_class(call.this).and_then(|class| {
        look_up(vm, class, name, false)
            .ok()
            .filter(|method| vm.classes.definition(class).chain().contains(&method.owner(vm)))
    });
    match found {
        Some(method) => Ok(MethodObject { receiver: call.this, ..method }.into_value(vm, ClassId::METHOD)),
        None => {
            let shown = vm.inspect(call.this)?;
            Err(vm.name_error(format!("undefined singleton method '{name}' for {shown}"), name, call.this))
        }
    }
}

fn instance_method(vm: &mut Vm, call: &Call, public_only: bool) -> Result {
    let (class, name) = (to_class(vm, call.this)?, vm.to_sym(call[0])?);
    Ok(look_up(vm, class, name, public_only)?.into_value(vm, ClassId::UNBOUND_METHOD))
}

fn location(vm: &mut Vm, call: &Call) -> Result {
    let method = this(vm, call)?;
    Ok(match &entry_of(vm, method.context).method.location {
        Some((source, line)) => source_location(vm, source, *line),
        None => method.signature(vm).location(vm),
    })
}

fn super_method(vm: &mut Vm, call: &Call) -> Result {
    let method = this(vm, call)?;
    let found = vm.find_super_method(method.class, method.context).filter(|_| !method.is_missing);
    let class = vm.classes.real_class(call.this);
    Ok(found.map(|context| MethodObject { context, name: context.get(vm).name, ..method }.into_value(vm, class)).into())
}

fn equals(vm: &mut Vm, call: &Call) -> Result {
    let (this, other) = (this(vm, call)?, MethodObject::from_value(vm, call[0]));
    let Some(other) = other.filter(|_| vm.class_of(call.this) == vm.class_of(call[0])) else {
        return Ok(Value::FALSE);
    };
    let [mine, theirs] = [this, other].map(|method| entry_of(vm, method.context));
    let is_same_body = match (&mine.method.body, &theirs.method.body) {
        _ if this.is_missing || other.is_missing => this.is_missing == other.is_missing && this.name == other.name,
        (MethodBody::Reader(a), MethodBody::Reader(b)) | (MethodBody::Writer(a), MethodBody::Writer(b)) => a == b,
        (MethodBody::Closure(_), MethodBody::Closure(_)) => {
            this.context.get(vm).closure.get(vm) == other.context.get(vm).closure.get(vm)
        }
        (MethodBody::Native(a), MethodBody::Native(b)) => a.function.is(b.function) && a.foreign == b.foreign,
        (MethodBody::Ruby { code: a, .. }, MethodBody::Ruby { code: b, .. }) => Arc::ptr_eq(a, b),
        _ => Arc::ptr_eq(&mine.method, &theirs.method),
    };
    Ok((is_same_body && this.receiver == other.receiver && mine.alias_owner == theirs.alias_owner).into())
}
