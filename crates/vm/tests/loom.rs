//! Model-checks the lock-free code that ships: loom runs each test under every interleaving of its atomic
//! operations that has few preemptions. `LOOM_MAX_PREEMPTIONS` allows more.

#[path = "../src/os/doorbell.rs"]
mod doorbell;
#[path = "../src/os/slot.rs"]
mod slot;

mod sync {
    pub use loom::sync::atomic::{AtomicIsize, AtomicU32, AtomicUsize};
}

use doorbell::{ASLEEP, AWAY, BLOCKED, Doorbell, POLLING, STUCK};
use loom::thread::spawn;
use slot::{Filled, Slot};
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed};

const MAIL: u32 = 1;

/// One heap's word, in a process of which `active` heaps are active.
struct Heap {
    word: sync::AtomicU32,
    active: sync::AtomicIsize,
}

impl Heap {
    fn new(active: isize) -> Arc<Self> {
        Arc::new(Self { word: 0.into(), active: active.into() })
    }

    fn doorbell(&self) -> Doorbell<'_> {
        Doorbell { word: &self.word, active: &self.active, on_standstill: &|| panic!("a false deadlock") }
    }
}

fn explore(test: impl Fn() + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound.get_or_insert(2);
    builder.check(test);
}

#[test]
fn a_heap_sees_its_news_or_is_woken_by_exactly_one_sender() {
    for how in [BLOCKED, POLLING, AWAY, AWAY | STUCK] {
        explore(move || {
            // The heap, and two senders that go on to wait for it.
            let heap = Heap::new(3);
            let senders = [heap.clone(), heap.clone()].map(|heap| {
                spawn(move || {
                    let slept = heap.doorbell().ring(MAIL, ASLEEP);
                    heap.doorbell().deactivate();
                    slept
                })
            });
            let is_asleep = heap.doorbell().fall_asleep(how, MAIL);
            let mut slept = senders.map(|sender| sender.join().unwrap());
            slept.sort_unstable();
            assert_eq!(slept, [0, if is_asleep { how } else { 0 }]);
            assert_eq!((heap.word.load(Acquire), heap.active.load(Relaxed)), (MAIL, 1));
        });
    }
}

#[test]
fn a_sender_that_cannot_reach_a_heap_leaves_the_waking_to_the_next() {
    explore(|| {
        let heap = Heap::new(2);
        let sender = heap.clone();
        let handler = spawn(move || sender.doorbell().ring(MAIL, BLOCKED | POLLING));
        let is_asleep = heap.doorbell().fall_asleep(AWAY | STUCK, MAIL);
        assert_eq!(handler.join().unwrap() != 0, is_asleep);
        assert_eq!(heap.doorbell().ring(0, ASLEEP) != 0, is_asleep);
        assert_eq!((heap.word.load(Acquire), heap.active.load(Relaxed)), (MAIL, 2));
    });
}

#[test]
fn each_task_leaves_a_slot_once() {
    explore(|| {
        let slot = Arc::new(Slot::default());
        let robbed = slot.clone();
        let robber = spawn(move || robbed.take());
        let displaced =
            [8, 16].map(|task| if let Filled::InPlaceOf(other) = slot.fill(task) { Some(other) } else { None });
        let mut tasks: Vec<_> = displaced.into_iter().chain([slot.take(), robber.join().unwrap()]).flatten().collect();
        tasks.sort_unstable();
        assert_eq!(tasks, [8, 16]);
    });
}

#[test]
fn the_monitor_never_sleeps_unrung_beside_a_filled_slot() {
    explore(|| {
        let slot = Arc::new(Slot::default());
        slot.fill(8);
        let watched = slot.clone();
        let monitor = spawn(move || {
            watched.take();
            watched.stop_watching()
        });
        slot.take();
        let rings = matches!(slot.fill(16), Filled::Unwatched);
        let sleeps = monitor.join().unwrap();
        assert!(!sleeps || rings || !slot.is_filled());
    });
}
