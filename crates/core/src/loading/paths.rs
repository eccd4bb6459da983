//! The file system, as `require` sees it. A program may redefine File's methods, but not these.

use rutile_compiler::code::CodeKind;
use rutile_vm::prelude::*;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

pub fn define(boot: &mut Boot) {
    boot.primitive("absolute_path", 2, |vm, call| absolute_path(vm, call[0], call[1]).map(|path| from_path(vm, &path)))
        .primitive("first_loadable", 2, first_loadable)
        .primitive("satisfied_feature?", Frameless(1), is_satisfied)
        .primitive("real_path", 1, |vm, call| {
            Ok(to_path(vm, call[0])?.canonicalize().ok().map(|path| from_path(vm, &path)).into())
        })
        .primitive("parent_path", 1, |vm, call| {
            let path = to_path(vm, call[0])?;
            Ok(from_path(
                vm,
                Some(path.parent().unwrap_or(&path))
                    .filter(|parent| !parent.as_os_str().is_empty())
                    .unwrap_or(Path::new(".")),
            ))
        })
        .primitive("loadable_file?", 1, |vm, call| Ok(is_loadable(&to_path(vm, call[0])?).into()))
        .primitive("caller_real_path", 0, |vm, _| {
            Ok(caller_real_path(vm).map(|path| vm.new_string(path, Encoding::UTF_8)).into())
        })
        .primitive("executable_path", 0, |vm, _| match std::env::current_exe() {
            Ok(path) => Ok(from_path(vm, &path)),
            Err(error) => Err(vm.os_error(error, "")),
        });
}

pub fn to_path(vm: &mut Vm, path: Value) -> Result<PathBuf> {
    Ok(OsStr::from_bytes(vm.to_str(path)?.bytes(vm)).into())
}

fn from_path(vm: &Vm, path: &Path) -> Value {
    vm.new_string(path.as_os_str().as_bytes(), Encoding::UTF_8).into()
}

fn is_loadable(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| !file.is_dir())
}

/// Whether `require` has found this name loaded, and neither `$LOAD_PATH` nor `$LOADED_FEATURES` has changed since.
fn is_satisfied(vm: &mut Vm, call: &Call) -> Result {
    let names = vm.ivar(Value::PRIMITIVE, sym!("satisfied_features")).as_hash();
    let Some(names) = names.filter(|_| call[0].as_string().is_some()) else { return Ok(Value::FALSE) };
    let is_known = names.get(vm, call[0])?.is_some();
    let is_same = |copy: Sym, list: Sym| {
        let [copy, list] = [copy, list].map(|name| vm.ivar(Value::PRIMITIVE, name).as_array());
        copy.zip(list).is_some_and(|(copy, list)| copy.has_same_items(list))
    };
    Ok((is_known
        && is_same(sym!("resolved_load_path"), sym!("load_path"))
        && is_same(sym!("indexed_features"), sym!("loaded_features")))
    .into())
}

/// Takes an Array of what `absolute_path` starts from, and a name.
fn first_loadable(vm: &mut Vm, call: &Call) -> Result {
    for folder in vm.to_ary(call[0])?.to_vec(vm) {
        let path = absolute_path(vm, call[1], folder)?;
        if is_loadable(&path) {
            return Ok(from_path(vm, &path));
        }
    }
    Ok(Value::NIL)
}

/// `base` is the folder that the path starts from, or nil. Links are left as they are.
fn absolute_path(vm: &mut Vm, path: Value, base: Value) -> Result<PathBuf> {
    let base = base.present().map_or(Ok(PathBuf::new()), |base| to_path(vm, base))?;
    let joined = Path::new(".").join(base).join(to_path(vm, path)?);
    let mut folded = PathBuf::new();
    for component in std::path::absolute(joined).map_err(|error| vm.os_error(error, "getcwd"))?.components() {
        match component {
            Component::ParentDir => _ = folded.pop(),
            other => folded.push(other),
        }
    }
    Ok(folded)
}

/// For `eval`, the path that it was given, if any.
fn caller_real_path(vm: &Vm) -> Option<&[u8]> {
    let code = vm.user_caller()?.code(vm);
    let is_nameless =
        code.source.path.starts_with(b"(eval") || code.kind == CodeKind::Script && code.source.real_path.is_none();
    code.source.real_path.as_deref().or((!is_nameless).then_some(&*code.source.path))
}
