//! The file system, as `require` sees it. A program may redefine File's methods, but not these.

use rutile_compiler::code::CodeKind;
use rutile_vm::prelude::*;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

pub fn define(boot: &mut Boot) {
    boot.primitive("absolute_path", 2, absolute_path)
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
        .primitive("loadable_file?", 1, |vm, call| {
            Ok(to_path(vm, call[0])?.metadata().is_ok_and(|file| !file.is_dir()).into())
        })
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

/// Takes a path, and the folder that it starts from or nil. Links are left as they are.
fn absolute_path(vm: &mut Vm, call: &Call) -> Result {
    let base = call[1].present().map_or(Ok(PathBuf::new()), |base| to_path(vm, base))?;
    let joined = Path::new(".").join(base).join(to_path(vm, call[0])?);
    let mut folded = PathBuf::new();
    for component in std::path::absolute(joined).map_err(|error| vm.os_error(error, "getcwd"))?.components() {
        match component {
            Component::ParentDir => _ = folded.pop(),
            other => folded.push(other),
        }
    }
    Ok(from_path(vm, &folded))
}

/// For `eval`, the path that it was given, if any.
fn caller_real_path(vm: &Vm) -> Option<&[u8]> {
    let code = vm.user_caller()?.code(vm);
    let is_nameless =
        code.source.path.starts_with(b"(eval") || code.kind == CodeKind::Script && code.source.real_path.is_none();
    code.source.real_path.as_deref().or((!is_nameless).then_some(&*code.source.path))
}
