//! Paths as text.

use crate::system::{bytes, int};
use rutile_vm::prelude::*;

pub fn define(boot: &mut Boot) {
    boot.primitive("to_path", Frameless(1), |vm, call| Ok(to_path(vm, call[0])?.into()));
    boot.primitive("path_basename", 1, |vm, call| part(vm, call[0], |path| basename(path).to_vec()));
    boot.primitive("path_extname", 1, |vm, call| part(vm, call[0], |path| extname(path).to_vec()));
    boot.primitive("path_dirname", 2, |vm, call| {
        let levels = int(call[1]) as usize;
        part(vm, call[0], |path| (0..levels.min(path.len() + 1)).fold(path, |path, _| dirname(path)).to_vec())
    });
    boot.primitive("path_normalize", 1, |vm, call| part(vm, call[0], normalize));
    boot.primitive("path_join", 1, join);
}

fn join(vm: &mut Vm, call: &Call) -> Result {
    let mut joined: Option<Str> = None;
    for part in vm.to_ary(call[0])?.to_vec(vm) {
        let part = match part.as_string() {
            Some(text) if text.encoding().is_ascii_compatible() && text.bytes(vm).contains(&0) => {
                return Err(vm.argument_error("string contains null byte"));
            }
            None if part.as_array().is_some() => {
                vm.call(Value::PRIMITIVE, sym!("path_join_nested"), &[part]).and_then(|path| vm.to_str(path))?
            }
            _ => to_path(vm, part)?,
        };
        let Some(path) = joined else {
            joined.insert(vm.string_with_capacity(part.len() + 48, part.encoding())).append(vm, part)?;
            continue;
        };
        let slashes = path.bytes(vm).iter().rev().take_while(|&&byte| byte == b'/').count();
        if part.bytes(vm).starts_with(b"/") {
            path.keep_range(vm, 0..path.len() - slashes)?;
        } else if slashes == 0 {
            path.append_ascii(vm, "/")?;
        }
        path.append(vm, part)?;
    }
    Ok(joined.unwrap_or_else(|| vm.ascii_string("")).into())
}

pub fn to_path(vm: &mut Vm, value: Value) -> Result<Str> {
    let named =
        if value.as_string().is_some() { value } else { vm.try_call(value, sym!("to_path"), &[])?.unwrap_or(value) };
    let path = vm.to_str(named)?;
    if !path.encoding().is_ascii_compatible() {
        let message = format!("incompatible character encoding: {}", path.encoding().name());
        return Err(vm.error(ClassId::COMPATIBILITY_ERROR, message));
    }
    if bytes(vm, path.into()).contains(&0) {
        return Err(vm.argument_error("path name contains null byte"));
    }
    if !path.is_ascii() && vm.ivar(Value::PRIMITIVE, sym!("default_internal")).is_truthy() {
        return vm.call(Value::PRIMITIVE, sym!("path_externalized"), &[path.into()]).and_then(|path| vm.to_str(path));
    }
    Ok(path)
}

fn part(vm: &mut Vm, path: Value, select: impl FnOnce(&[u8]) -> Vec<u8>) -> Result {
    let path = to_path(vm, path)?;
    Ok(vm.string_from_vec(select(path.bytes(vm)), path.encoding()).into())
}

fn leading(path: &[u8], byte: u8) -> usize {
    path.iter().take_while(|&&other| other == byte).count()
}

fn without_final_slashes(path: &[u8]) -> &[u8] {
    &path[..path.iter().rposition(|&byte| byte != b'/').map_or(path.len().min(1), |last| last + 1)]
}

fn basename(path: &[u8]) -> &[u8] {
    match without_final_slashes(path) {
        root @ b"/" => root,
        path => path.rsplit(|&byte| byte == b'/').next().unwrap_or(path),
    }
}

fn extname(path: &[u8]) -> &[u8] {
    let name = basename(path);
    let name = &name[leading(name, b'.')..];
    memchr::memrchr(b'.', name).map_or(&[], |dot| &name[dot..])
}

fn dirname(path: &[u8]) -> &[u8] {
    let path = without_final_slashes(&path[leading(path, b'/').saturating_sub(1)..]);
    memchr::memrchr(b'/', path).map_or(b".", |slash| without_final_slashes(&path[..=slash]))
}

/// An absolute path without `.`, `..` or doubled slashes, other than leading ones.
fn normalize(path: &[u8]) -> Vec<u8> {
    let mut names = Vec::new();
    for name in path.split(|&byte| byte == b'/') {
        match name {
            b"" | b"." => {}
            b".." => drop(names.pop()),
            _ => names.push(name),
        }
    }
    [&path[..leading(path, b'/')], &names.join(&b'/')].concat()
}
