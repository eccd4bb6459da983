//! Reading the counters of the files that were compiled while `Coverage` was set up.

use rutile_compiler::code::SourceFile;
use rutile_compiler::coverage::{FileCoverage, Measures};
use rutile_compiler::marks::{Extent, MarkKind};
use rutile_compiler::{Mode, Request};
use rutile_vm::prelude::*;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

/// A file, or one `eval`, that has counters.
#[derive(Clone, Trace)]
#[trace(skip)]
struct CoveredFile(Arc<SourceFile>);

impl Payload for CoveredFile {
    fn portable(&self) -> Option<Box<dyn Portable>> {
        Some(Box::new(self.clone()))
    }
}

pub fn define(boot: &mut Boot) {
    boot.primitive("coverage_run", 2, |vm, call| {
        counters(vm, call[0])?.is_running.store(call[1].is_truthy(), Relaxed);
        Ok(Value::NIL)
    })
    .primitive("coverage_clear", 1, |vm, call| {
        counters(vm, call[0])?.clear();
        Ok(Value::NIL)
    })
    .primitive("coverage_first_runs", 1, |vm, call| {
        Ok(list(vm, counters(vm, call[0])?.first_runs().into_iter().map(Value::from)))
    })
    .primitive("coverage_lines", 2, add_lines)
    .primitive("coverage_decisions", 1, decisions)
    .primitive("coverage_measure_methods", 1, |vm, call| {
        vm.measure_methods(call[0].is_truthy());
        Ok(Value::NIL)
    })
    .primitive("coverage_clear_methods", 0, |vm, _| {
        vm.covered_methods().for_each(|method| method.calls = 0);
        Ok(Value::NIL)
    })
    .primitive("coverage_methods", 0, methods)
    .primitive("statement_lines", 2, statement_lines);
}

/// What to count in this source, by the list in the variable `coverage_modes` of `Primitive`.
pub fn measures(vm: &Vm, mode: Mode) -> Option<Measures> {
    let modes = vm.ivar(Value::PRIMITIVE, sym!("coverage_modes")).as_array()?.to_vec(vm);
    let has = |mode: Sym| modes.contains(&mode.into());
    let lines = has(sym!("lines")) || has(sym!("oneshot_lines"));
    let measures = Measures { lines, branches: has(sym!("branches")), methods: has(sym!("methods")) };
    match mode {
        // Its methods count all the same, if it names a file that is covered.
        Mode::Eval { .. } if !has(sym!("eval")) => {
            measures.methods.then_some(Measures { methods: true, ..Measures::default() })
        }
        _ => Some(measures),
    }
}

pub fn register_file(vm: &mut Vm, source: &Arc<SourceFile>, mode: Mode) -> Result {
    let (path, file) =
        (vm.new_string(&source.path, Encoding::UTF_8), vm.new_data(ClassId::OBJECT, CoveredFile(source.clone())));
    vm.call(Value::PRIMITIVE, sym!("cover_file"), &[path.into(), file.into(), matches!(mode, Mode::Eval { .. }).into()])
}

fn counters(vm: &Vm, file: Value) -> Result<&FileCoverage> {
    let counters = file.as_data::<CoveredFile>().and_then(|file| file.get(vm).0.coverage.get());
    counters.map(|counters| &**counters).ok_or_else(|| vm.type_error("not a covered file"))
}

pub fn list(vm: &Vm, items: impl IntoIterator<Item = Value>) -> Value {
    vm.array(&items.into_iter().collect::<Vec<_>>()).into()
}

pub fn corners(Extent { first_line, first_column, last_line, last_column }: Extent) -> [Value; 4] {
    [first_line.into(), (first_column as usize).into(), last_line.into(), (last_column as usize).into()]
}

/// Gives an Array of counts and nils with the file's own added.
fn add_lines(vm: &mut Vm, call: &Call) -> Result {
    let mut lines: Vec<_> = vm.to_ary(call[1])?.to_vec(vm).into_iter().map(Value::as_int).collect();
    let file = counters(vm, call[0])?;
    let length = lines.len().max(file.last_line.max(0) as usize);
    vm.check_size(length * size_of::<Option<i64>>())?;
    lines.resize(length, None);
    for (line, counter) in file.lines.iter().zip(0..) {
        if let Some(count) = line.and_then(|line| lines.get_mut(usize::try_from(line).ok()?.checked_sub(1)?)) {
            *count.get_or_insert(0) += file.count(counter) as i64;
        }
    }
    Ok(list(vm, lines.into_iter().map(|count| count.map(|count| vm.uint(count as u64)).into())))
}

/// For each decision its kind, its corners and its arms, and for each arm its kind, its corners and its count.
fn decisions(vm: &mut Vm, call: &Call) -> Result {
    let file = counters(vm, call[0])?;
    let row =
        |kind: &str, extent: Extent, last: Value| list(vm, [Sym::new(kind).into(), list(vm, corners(extent)), last]);
    let rows = file.decisions.iter().map(|decision| {
        let arms = decision.arms.iter().map(|arm| row(arm.kind, arm.extent, vm.uint(file.count(arm.counter))));
        row(decision.kind, decision.extent, list(vm, arms))
    });
    Ok(list(vm, rows))
}

/// For each method its path, its key in the result and its count.
fn methods(vm: &mut Vm, _: &Call) -> Result {
    let methods: Vec<_> = vm.covered_methods().map(|method| method.clone()).collect();
    let rows = methods.into_iter().map(|covered| {
        let key =
            [vm.class_value(covered.owner), covered.name.into()].into_iter().chain(corners(covered.code.body().extent));
        list(
            vm,
            [vm.new_string(&covered.code.source.path, Encoding::UTF_8).into(), list(vm, key), vm.uint(covered.calls)],
        )
    });
    Ok(list(vm, rows))
}

/// Takes a file's text and its path.
fn statement_lines(vm: &mut Vm, call: &Call) -> Result {
    let (text, path) = (vm.to_str(call[0])?, vm.to_str(call[1])?);
    let compiled = rutile_compiler::compile(&Request::new(text.bytes(vm), path.bytes(vm), Mode::Required));
    let compiled =
        compiled.map_err(|error| vm.error(ClassId::SYNTAX_ERROR, String::from_utf8_lossy(&error.message)))?;
    let (mut pending, lines) = (vec![compiled.code], vm.array(&[]));
    while let Some(code) = pending.pop() {
        pending.extend(code.body().children.iter().cloned());
        let statements = code.body().marks.iter().filter(|mark| mark.kind == MarkKind::Line);
        statements.for_each(|mark| lines.append(vm, mark.line.into()));
    }
    Ok(lines.into())
}
