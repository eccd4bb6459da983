//! Threads, fibers and what they wait with.

mod condition;
mod continuation;
mod dump;
mod fiber;
mod fiber_scheduler;
mod mutex;
mod queue;
mod signal;
mod sleep;
mod thread;

use rutile_vm::Boot;

pub fn define(boot: &mut Boot) {
    condition::define(boot);
    continuation::define(boot);
    dump::define(boot);
    fiber::define(boot);
    fiber_scheduler::define(boot);
    mutex::define(boot);
    queue::define(boot);
    signal::define(boot);
    sleep::define(boot);
    thread::define(boot);
}
