//! What `arity`, `parameters` and `source_location` say. Core Ruby answers as a native method would.

use crate::support::locations::source_location;
use rutile_compiler::code::{Code, ParamKind, Params};
use rutile_vm::Context;
use rutile_vm::class::{Arity, MethodBody};
use rutile_vm::prelude::*;
use std::sync::Arc;

pub enum Signature {
    Ruby(Arc<Code>),
    /// This many arguments; `None` for a varying number.
    Native(Option<usize>),
    /// A receiver, and any arguments.
    Symbol,
}

/// The code of a method, or of its `define_method` block.
pub fn method_code(vm: &Vm, method: Data<Context>) -> Option<Arc<Code>> {
    match method.get(vm).body()? {
        MethodBody::Ruby { code, .. } => Some(code.clone()),
        _ => method.get(vm).closure.get(vm).as_proc()?.get(vm).code(),
    }
}

impl Signature {
    pub fn of_code(code: Arc<Code>) -> Self {
        if !code.source.builtin {
            return Self::Ruby(code);
        }
        let params = &code.body().params;
        let is_fixed = params.optional == 0 && !params.rest && !params.accepts_keywords();
        Self::Native(is_fixed.then(|| params.positional_registers()))
    }

    pub fn of_method(vm: &Vm, method: Data<Context>) -> Self {
        match method.get(vm).body() {
            Some(MethodBody::Native(native)) => {
                let Arity { min, max } = native.arity;
                Self::Native(max.filter(|&max| max == min && native.keywords.is_empty()))
            }
            Some(MethodBody::Reader(_)) => Self::Native(Some(0)),
            Some(MethodBody::Writer(_)) => Self::Native(Some(1)),
            Some(MethodBody::Closure(_)) => super::procs::signature(vm, method.get(vm).closure.get(vm)),
            // Libraries look for its `category:`, which CRuby shows, and wrap it if they find none.
            Some(MethodBody::Ruby { code, .. }) if code.name == sym!("warn") && code.body().params.rest => {
                Self::Ruby(code.clone())
            }
            _ => method_code(vm, method).map_or(Self::Native(None), Self::of_code),
        }
    }

    pub fn arity(&self, is_strict: bool) -> i32 {
        match self {
            Self::Ruby(code) => ruby_arity(&code.body().params, is_strict),
            Self::Native(count) => count.map_or(-1, |count| count as i32),
            Self::Symbol => -2,
        }
    }

    pub fn parameters(&self, vm: &Vm, is_strict: bool) -> Value {
        let listed = match *self {
            Self::Ruby(ref code) => code.body().params.listed.to_vec(),
            Self::Native(Some(count)) => vec![(ParamKind::Required, None); count],
            Self::Native(None) => vec![(ParamKind::Rest, None)],
            Self::Symbol => vec![(ParamKind::Required, None), (ParamKind::Rest, None)],
        };
        let describe = |(kind, name): (ParamKind, Option<Sym>)| {
            let kind = Value::from(kind_name(kind, is_strict));
            name.map_or_else(|| vm.array(&[kind]), |name| vm.array(&[kind, name.into()])).value()
        };
        vm.array(&listed.into_iter().map(describe).collect::<Vec<_>>()).into()
    }

    pub fn location(&self, vm: &Vm) -> Value {
        if let Self::Ruby(code) = self { source_location(vm, &code.source, code.line) } else { Value::NIL }
    }
}

fn ruby_arity(params: &Params, is_strict: bool) -> i32 {
    let needs_keywords = params.keywords.iter().any(|keyword| keyword.required);
    let required = i32::from(params.required) + i32::from(params.post) + i32::from(needs_keywords);
    let has_optional = params.optional > 0 || params.accepts_keywords() && !needs_keywords;
    if params.rest || is_strict && has_optional { -required - 1 } else { required }
}

fn kind_name(kind: ParamKind, is_strict: bool) -> Sym {
    match kind {
        ParamKind::Required if is_strict => sym!("req"),
        ParamKind::Required | ParamKind::Optional => sym!("opt"),
        ParamKind::Rest => sym!("rest"),
        ParamKind::RequiredKeyword => sym!("keyreq"),
        ParamKind::OptionalKeyword => sym!("key"),
        ParamKind::KeywordRest => sym!("keyrest"),
        ParamKind::NoKeywords => sym!("nokey"),
        ParamKind::Block => sym!("block"),
    }
}
