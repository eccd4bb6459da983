//! Parallelism: copying between heaps, isolated threads, channels, supervisors, actors, Ractors and cancellation.
#![forbid(unsafe_code)]

mod actor;
mod cancellation;
mod channel;
mod copier;
mod isolated;
mod map;
mod ractor;
mod sharing;
mod supervisor;
mod tensor;

use rutile_vm::prelude::*;

pub fn define(boot: &mut Boot) {
    actor::define(boot);
    cancellation::define(boot);
    channel::define(boot);
    copier::stand_ins::define(boot);
    isolated::define(boot);
    map::define(boot);
    ractor::define(boot);
    sharing::define(boot);
    supervisor::define(boot);
    tensor::define(boot);
    boot.define_class(ClassId::RUTILE, "WouldBlockError", ClassId::STANDARD_ERROR);
    boot.define_class(ClassId::RUTILE, "SupervisorError", ClassId::STANDARD_ERROR);
    // The bare names are found only when a program has no constant of its own by that name.
    for name in ["Channel", "Supervisor", "SupervisorError", "WouldBlockError", "Cancellation", "Tensor"] {
        let class = boot.vm.own_constant(ClassId::RUTILE, Sym::new(name)).and_then(std::result::Result::ok);
        boot.class(ClassId::LAST_RESORT).constant(name, class);
    }
}

/// An exception of the class at `path`.
fn error(vm: &mut Vm, path: &str, message: impl AsRef<str>) -> Unwind {
    vm.class_at(path).map_or_else(std::convert::identity, |class| vm.error(class, message))
}
