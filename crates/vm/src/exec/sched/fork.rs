//! `fork`. Only the calling OS thread lives on in the child, so what the others owned is replaced
//! rather than unlocked or dropped.

use super::{Interrupt, ThreadState};
use crate::base::{ClassId, Result, Value, attention};
use crate::class::MethodBody;
use crate::exec::{Vm, process};
use crate::os::{HeldSignals, return_freed_memory};
use hashbrown::HashSet;
use std::io;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

const ENDING_SIGNALS: [i32; 3] = [libc::SIGINT, libc::SIGTERM, libc::SIGHUP];

#[derive(Default)]
struct Gate {
    arrived: AtomicUsize,
    opening: OnceLock<()>,
}

impl Gate {
    fn pass(&self) {
        process().prepare_to_block();
        self.arrived.fetch_add(1, SeqCst);
        self.opening.wait();
    }
}

struct Standstill(Arc<Gate>);

impl Drop for Standstill {
    fn drop(&mut self) {
        _ = self.0.opening.set(());
    }
}

impl Vm {
    /// Gives the child's id in the parent, and 0 in the child, where the caller is the only thread.
    pub fn fork(&mut self) -> Result<i32> {
        if process().isolated_threads.load(SeqCst) > 0 || !self.is_main_heap() {
            return Err(self.thread_error("can't fork while an isolated thread is alive"));
        }
        self.fork_process().map_err(|error| self.os_error(error, "fork(2)"))
    }

    /// The same, where no isolated thread is alive. Other heaps, such as Ractors, end in the child.
    pub fn fork_process(&mut self) -> io::Result<i32> {
        let standstill = self.bring_others_to_a_standstill();
        let compiler = process().os_threads().compiler.clone();
        let pause = compiler.pause();
        let mailbox = self.mailbox.clone();
        let inbox = mailbox.hold_inbox();
        // The child forgets the parent's pending signals, and must not forget its own first ones with them.
        let _signals = HeldSignals::new();
        // SAFETY: the child goes on in Rust, which is sound because every lock that another thread could
        // hold is either held here or abandoned below.
        let pid = unsafe { libc::fork() };
        drop((inbox, pause));
        match pid {
            -1 => return Err(io::Error::last_os_error()),
            0 => {
                std::mem::forget(standstill);
                self.forget_parent();
            }
            _ => {}
        }
        Ok(pid)
    }

    /// Has every other heap wait between two instructions, where it holds no lock, until the result is dropped.
    fn bring_others_to_a_standstill(&self) -> Standstill {
        let (standstill, mut asked) = (Standstill(Arc::default()), HashSet::<u64>::from_iter([self.mailbox.id]));
        // A simulation runs one heap at a time anyway.
        while process().heap_count() > standstill.0.arrived.load(SeqCst) + 1 && self.scheduler.simulation.is_none() {
            process().prepare_to_block();
            for heap in process().heaps().into_iter().filter(|heap| asked.insert(heap.id)) {
                let gate = standstill.0.clone();
                heap.post(move |_| gate.pass());
            }
            std::thread::sleep(Duration::from_micros(50));
        }
        standstill
    }

    /// Does once what each of many forked children would otherwise do for itself.
    pub fn prepare_for_many_forks(&mut self) {
        for (_, entry) in self.classes.all().flat_map(|class| class.methods()) {
            if let MethodBody::Ruby { code, .. } = &entry.method.body {
                code.body();
            }
        }
        // Nearly every program defines something there, which copies the shared definition.
        self.class_def_mut(ClassId::OBJECT);
        return_freed_memory();
        // Ctrl-C must end the parent, which runs no Ruby that could notice it.
        ENDING_SIGNALS.into_iter().for_each(|signal| _ = process().signals.use_system_default(signal));
        self.scheduler.restores_signals = true;
    }

    fn forget_parent(&mut self) {
        process().forget_os_threads();
        process().forget_other_heaps();
        self.mailbox.alarm.lock().take();
        self.set_family(Value::NIL);
        self.forget_compilations();
        process().signals.forget_pending();
        if std::mem::take(&mut self.scheduler.restores_signals) {
            ENDING_SIGNALS.into_iter().for_each(|signal| _ = process().signals.catch(signal));
        }
        process().observer.take();
        self.mailbox.take(attention::SIGNAL);
        // Dropping the poller would change the epoll instance that the parent still uses.
        std::mem::forget(self.mailbox.take_poller());
        let survivor = self.current_thread();
        for thread in self.threads().into_iter().filter(|&thread| thread != survivor) {
            self.wait_of(thread).into_iter().for_each(|(_, waiter)| _ = self.wake(waiter));
            self.retire(thread);
        }
        self.scheduler.simulation.into_iter().for_each(|simulation| simulation.forget_other_threads());
        self.scheduler.run_queue = Default::default();
        self.scheduler.io = Default::default();
        self.stop_ticking();
        // What was on its way to the parent is the parent's, and that includes the end of a `Timeout`.
        self.remove_alarms(survivor);
        self.scheduler.cpu_meter.restart();
        let fiber = self.current_fiber();
        let is_main_stack = fiber == self.main_thread().peek().root_fiber();
        let root = fiber.get_mut(self);
        (root.resumer, root.is_blocking) = (None, true);
        let child = survivor.get_mut(self);
        child.make_fiber_root();
        child.interrupts.retain(|interrupt| matches!(interrupt, Interrupt::Finalize));
        (child.state, child.cpu_time) = (ThreadState::Runnable, Duration::ZERO);
        self.scheduler.has_adopted_main = self.scheduler.has_adopted_main || !is_main_stack;
        self.scheduler.main_thread = Some(survivor);
        if !self.scheduler.timers.is_empty() {
            self.start_ticking();
        }
    }
}
