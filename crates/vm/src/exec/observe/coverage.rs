//! The calls of each method that `Coverage` measures. One `def` may make several methods, so they are not counted in the code.

use super::events::is_closure_method;
use crate::base::ClassId;
use crate::class::{MethodBody, MethodEntry};
use crate::exec::Vm;
use crate::gc::{Trace, Tracer};
use indexmap::IndexMap;
use rutile_compiler::code::CodeKind;
use rutile_compiler::{Code, Sym};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

#[derive(Clone, Trace)]
pub struct CoveredMethod {
    pub owner: ClassId,
    pub name: Sym,
    #[trace(skip)]
    pub code: Arc<Code>,
    pub calls: u64,
}

/// `None` while methods are not measured.
#[derive(Default)]
pub(crate) struct CoveredMethods(Option<IndexMap<(ClassId, Sym, *const Code), CoveredMethod>>);

impl Trace for CoveredMethods {
    fn trace(&self, tracer: &mut Tracer) {
        self.0.iter().flat_map(IndexMap::values).for_each(|method| method.trace(tracer));
    }
}

impl Vm {
    /// Also forgets those that were measured.
    pub fn measure_methods(&mut self, is_on: bool) {
        self.tracing.covered_methods.0 = is_on.then(IndexMap::new);
    }

    pub fn covered_methods(&mut self) -> impl Iterator<Item = &mut CoveredMethod> {
        self.tracing.covered_methods.0.iter_mut().flat_map(IndexMap::values_mut)
    }

    pub(crate) fn cover_method(&mut self, owner: ClassId, entry: &MethodEntry) {
        if self.tracing.covered_methods.0.is_none() || entry.alias_owner.is_some() {
            return;
        }
        let code = match entry.method.body {
            MethodBody::Ruby { ref code, .. } => Some(code.clone()),
            MethodBody::Closure(id) => self.method_closure(id).ok().and_then(|body| body.as_proc()?.peek().code()),
            _ => None,
        };
        let code = code.filter(|code| code.source.coverage.get().is_some_and(|file| file.counts_methods));
        if let (Some(code), Some(methods)) = (code, &mut self.tracing.covered_methods.0) {
            let name = entry.method.name;
            methods.entry((owner, name, Arc::as_ptr(&code))).or_insert(CoveredMethod { owner, name, code, calls: 0 });
        }
    }

    /// For the top frame.
    pub(crate) fn count_call(&mut self) {
        let scope = self.stack.top().scope;
        let (code, context) = (&scope.unit().code, scope.context.peek());
        let is_counted = code.source.coverage.get().is_some_and(|file| file.is_running.load(Relaxed))
            && (code.kind == CodeKind::Method || is_closure_method(&scope));
        if let (true, Some(method), Some(methods)) = (is_counted, &context.method, &mut self.tracing.covered_methods.0)
            && let Some(index) = [context.owner, context.super_origin]
                .iter()
                .find_map(|&owner| methods.get_index_of(&(owner, method.name, Arc::as_ptr(code))))
        {
            methods[index].calls += 1;
        }
    }
}
