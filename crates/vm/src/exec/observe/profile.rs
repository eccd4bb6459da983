//! The sampling profiler. An OS thread asks each running heap for a sample, which the heap takes at its next safepoint.
//!
//! Locks: `samples`, shared by all heaps. No other is taken under it.

use crate::base::attention;
use crate::code::Route;
use crate::exec::interp::{Backtrace, Location};
use crate::exec::{Vm, process};
use crate::os::read_clock;
use indexmap::{IndexMap, IndexSet};
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::time::Duration;

const PERIOD: Duration = Duration::from_millis(1);
/// A deeper stack keeps its innermost frames, so that a sample takes far less than the period.
const MAX_DEPTH: usize = 500;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Function {
    pub name: String,
    /// Where it is defined, unless it is built in.
    pub place: Option<(String, i32)>,
}

/// Samples of the same stack are added up, so a long run takes no more memory than a short one.
#[derive(Default)]
pub struct Samples {
    pub functions: IndexSet<Function>,
    /// For each heap, the CPU time of each stack: indexes into `functions`, the outermost first.
    pub heaps: BTreeMap<u64, IndexMap<Box<[usize]>, Duration>>,
}

#[derive(Default)]
pub struct Profiler {
    samples: Mutex<Samples>,
}

impl Profiler {
    pub fn take(&self) -> Samples {
        std::mem::take(&mut self.samples.lock())
    }
}

impl Vm {
    /// Profiles every heap until the process ends.
    pub fn start_profiler(&mut self) -> std::io::Result<()> {
        self.cpu_time_since_sample();
        let ask = || {
            loop {
                std::thread::sleep(PERIOD);
                for heap in process().heaps().iter().filter(|heap| heap.is_awake()) {
                    AsRef::<crate::base::Attention>::as_ref(&**heap).request(attention::SAMPLE);
                }
            }
        };
        std::thread::Builder::new().name("rutile-profiler".into()).spawn(ask).map(drop)
    }

    fn cpu_time_since_sample(&mut self) -> Duration {
        thread_local! {
            /// By OS thread, since a supervisor's child runs one heap after another on its own.
            static SAMPLED: std::cell::Cell<Duration> = const { std::cell::Cell::new(Duration::ZERO) };
        }
        let now = read_clock(libc::CLOCK_THREAD_CPUTIME_ID);
        now.saturating_sub(SAMPLED.replace(now))
    }

    #[cold]
    pub(crate) fn take_sample(&mut self, was_collecting: bool) {
        let (time, frame) = (self.cpu_time_since_sample(), self.stack.top());
        // A native method has no safepoint, so the time of one that has just returned is its own.
        let unit = frame.scope.unit();
        let call = unit.position(frame.pc).and_then(|position| unit.body().ops[position].as_call());
        let target = call
            .filter(|_| !was_collecting && frame.native().is_none())
            .map(|call| unit.calls[call.site as usize].first.get());
        let native = target
            .filter(|target| target.route != Route::Construct && target.unit.is_none())
            .and_then(|target| target.context);
        let function = |Location { source, line, label, .. }| Function {
            name: label,
            place: source.map(|source| (String::from_utf8_lossy(&source.path).into_owned(), line)),
        };
        let stack = Backtrace::capture(&self.stack, native).definitions(self, MAX_DEPTH).into_iter().map(function);
        let collector = was_collecting.then(|| Function { name: "(garbage collection)".into(), place: None });
        let mut stack: Vec<_> = stack.chain(collector).collect();
        if stack.is_empty() {
            stack.push(Function { name: "(runtime)".into(), place: None });
        }
        let Samples { functions, heaps } = &mut *process().profiler.samples.lock();
        let stack = stack.into_iter().map(|function| functions.insert_full(function).0).collect();
        *heaps.entry(self.mailbox.id).or_default().entry(stack).or_default() += time;
        self.mailbox.take(attention::SAMPLE);
    }
}
