//! The process's title. Tools such as `ps` show the memory in which the kernel put the arguments.

use crate::system::{invocation, raw};
use parking_lot::Mutex;
use rutile_vm::prelude::*;
use std::ops::Range;

/// Where `arg_start` stands in /proc/self/stat, counted from the field after the command's name.
const ARGUMENTS_FIELD: usize = 45;

/// Whether the environment, which follows the arguments, has been copied elsewhere.
static HAS_MOVED_ENVIRONMENT: Mutex<bool> = Mutex::new(false);

/// The addresses of the arguments, and of the environment.
fn areas() -> Option<[Range<usize>; 2]> {
    let status = std::fs::read("/proc/self/stat").ok()?;
    let fields =
        str::from_utf8(status.rsplit(|&byte| byte == b')').next()?).ok()?.split_whitespace().skip(ARGUMENTS_FIELD);
    let bounds: Vec<usize> = fields.take(4).map_while(|field| field.parse().ok()).collect();
    let &[start @ 1..=usize::MAX, end, environment, environment_end] = &bounds[..] else { return None };
    Some([start..end, environment..environment_end])
}

/// A title is cut to the room that the arguments and the environment took. Without /proc nothing shows one.
pub fn set_title(vm: &mut Vm, call: &Call) -> Result {
    let title = vm.to_str(call[0])?.bytes(vm);
    let Some([mut area, environment]) = areas() else { return Ok(Value::NIL) };
    invocation::first_command();
    let mut has_moved = HAS_MOVED_ENVIRONMENT.lock();
    if title.len() >= area.len() && area.end == environment.start {
        if !std::mem::replace(&mut *has_moved, true) {
            raw::copy_environment();
        }
        area.end = environment.end;
    }
    raw::overwrite_arguments(area, title);
    Ok(Value::NIL)
}
