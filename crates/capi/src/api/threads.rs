//! Threads, fibers, mutexes, and what Ractors keep for themselves.

use super::blocks::with_callback;
use super::calls::{Outgoing, forward_list};
use super::prelude::*;

fn fiber_class(vm: &Vm) -> Value {
    vm.class_value(ClassId::FIBER)
}

api! { |vm, frame|
    fn rb_thread_current() -> Value => { Ok(vm.current_thread().value()) }
    fn rb_thread_main() -> Value => { Ok(vm.main_thread().value()) }
    fn rb_thread_alone() -> Bool => { Ok(vm.thread_count() == 1) }
    fn rb_thread_create(body: Function as "rutile_thread_body", data: Word as "void *") -> Value => {
        with_callback(vm, frame, sym!("c_thread"), (body, data), &[])
    }
    fn rb_thread_check_ints() -> Void => { vm.check_interrupts() }
    fn rb_thread_interrupted(thread: Value) -> Bool => "pending_interrupt?"
    fn rb_thread_schedule() -> Void => { vm.nested(Vm::pass).map(drop) }
    fn rb_thread_wakeup(thread: Value) -> Value => "wakeup"
    fn rb_thread_wakeup_alive(thread: Value) -> Value => ruby
    fn rb_thread_run(thread: Value) -> Value => "run"
    fn rb_thread_kill(thread: Value) -> Value => "kill"
    fn rb_thread_local_aref(thread: Value, name: Sym) -> Value => "[]"
    fn rb_thread_local_aset(thread: Value, name: Sym, item: Value) -> Value => "[]="
    fn rb_thread_wait_for(time: Timeval) -> Void => ruby
    fn rb_thread_sleep(seconds: Int) -> Void => ruby
    fn rb_thread_sleep_forever() -> Void => { forward(vm, sym!("sleep"), &[vm.class_value(ClassId::KERNEL)]).map(drop) }
    fn rb_last_status_get() -> Value => { vm.global(sym!("$?")) }

    fn rb_mutex_new() -> Value => { vm.call(vm.class_value(ClassId::MUTEX), sym!("new"), &[]) }
    fn rb_mutex_lock(mutex: Value) -> Value => "lock"
    fn rb_mutex_unlock(mutex: Value) -> Value => "unlock"
    fn rb_mutex_trylock(mutex: Value) -> Value => "try_lock"
    fn rb_mutex_locked_p(mutex: Value) -> Value => "locked?"
    fn rb_mutex_sleep(mutex: Value, timeout: Value) -> Value => "sleep"
    fn rb_mutex_synchronize(mutex: Value, body: Function as "rutile_callback", data: Word) -> Word => {
        forward(vm, sym!("lock"), &[mutex])?;
        let outcome = frame.attempt(vm, || call_c(body, (data,))).inspect_err(|exit| exit.root(vm));
        frame.keeping(outcome.unwrap_or(0), || forward(vm, sym!("unlock"), &[mutex]))?;
        outcome.map_err(|exit| frame.pass_on(vm, exit))
    }

    fn rb_fiber_current() -> Value => { Ok(vm.current_fiber().value()) }
    fn rb_fiber_new(body: Function as "rb_block_call_func_t", data: Word) -> Value => {
        with_callback(vm, frame, sym!("c_fiber"), (body, data), &[])
    }
    fn rb_fiber_alive_p(fiber: Value) -> Value => "alive?"
    fn rb_fiber_resume(fiber: Value, argc: Int, argv: Values) -> Value => {
        forward_list(vm, sym!("resume"), fiber, argc, argv)
    }
    fn rb_fiber_transfer(fiber: Value, argc: Int, argv: Values) -> Value => {
        forward_list(vm, sym!("transfer"), fiber, argc, argv)
    }
    fn rb_fiber_yield(argc: Int, argv: Values) -> Value => {
        forward_list(vm, sym!("yield"), fiber_class(vm), argc, argv)
    }
    fn rb_fiber_raise(fiber: Value, argc: Int, argv: Values) -> Value => {
        Outgoing::new(argc, argv, 3).send(vm, frame, fiber, sym!("raise"))
    }
    fn rb_fiber_scheduler_current() -> Value => { forward(vm, sym!("current_scheduler"), &[fiber_class(vm)]) }
    fn rb_fiber_scheduler_get() -> Value => { forward(vm, sym!("scheduler"), &[fiber_class(vm)]) }

    fn rb_ractor_make_shareable(object: Value) -> Value => ruby
    fn rb_ractor_make_shareable_copy(object: Value) -> Value => ruby
    fn rb_ractor_shareable_p(object: Value) -> Bool as "bool" => ruby
}
