//! What becomes of a supervisor's crashes: its `on_crash` block gets them, or else they are printed.
//!
//! Invariant: each crash is either taken from the queue by the block's thread or printed, if only as a repeat count.
//! All of this runs under `Tree::crashes`; `tree.rs` gives the lock order.

use crate::isolated::family::Latch;
use crate::isolated::heap::Failure;
use std::collections::VecDeque;
use std::io::Write;
use std::sync::Arc;

/// If the block falls this far behind, further crashes are printed instead.
const MAX_QUEUED: usize = 1024;
/// How many different crashes are remembered, so that their repeats are only counted.
const MAX_REMEMBERED: usize = 64;

pub struct Crash {
    pub child: usize,
    pub failure: Failure,
}

struct Printed {
    number: u64,
    report: Vec<u8>,
    repeats: u64,
    repeats_printed: u64,
}

#[derive(Default)]
pub struct Crashes {
    is_handled: bool,
    queue: VecDeque<Crash>,
    /// The latch on which the block's thread waits for the next crash.
    listener: Option<Arc<Latch>>,
    /// The distinct crashes printed lately, with the most recent at the back.
    printed: VecDeque<Printed>,
    last_number: u64,
}

pub enum News {
    Crash(Crash),
    NotYet(Arc<Latch>),
    NoMore,
}

impl Printed {
    fn print_repeats(&mut self) {
        let (number, repeats) = (self.number, self.repeats);
        if std::mem::replace(&mut self.repeats_printed, repeats) < repeats {
            let times = if repeats == 1 { "time" } else { "times" };
            print(format!("rutile: supervised crash {number} was repeated {repeats} {times}\n").as_bytes());
        }
    }
}

fn print(text: &[u8]) {
    _ = std::io::stderr().write_all(text);
}

impl Crashes {
    pub fn add(&mut self, crash: Crash) {
        if self.is_handled && self.queue.len() < MAX_QUEUED {
            self.queue.push_back(crash);
            self.wake_listener();
        } else {
            self.print(crash);
        }
    }

    fn print(&mut self, Crash { child, failure }: Crash) {
        let place = self.printed.iter().position(|printed| printed.report == failure.report);
        if let Some(mut printed) = place.and_then(|place| self.printed.remove(place)) {
            printed.repeats += 1;
            // A child that never stops crashing still shows, ever more rarely.
            if printed.repeats >= 10 && printed.repeats == 10u64.pow(printed.repeats.ilog10()) {
                printed.print_repeats();
            }
            return self.printed.push_back(printed);
        }
        if self.printed.len() == MAX_REMEMBERED {
            self.printed.pop_front().iter_mut().for_each(Printed::print_repeats);
        }
        self.last_number += 1;
        let heading = format!("rutile: supervised crash {}, in child {child}: ", self.last_number);
        print(&[heading.as_bytes(), failure.report.trim_ascii_end(), b"\n"].concat());
        self.printed.push_back(Printed {
            number: self.last_number,
            report: failure.report,
            repeats: 0,
            repeats_printed: 0,
        });
    }

    pub fn print_repeats(&mut self) {
        self.printed.iter_mut().for_each(Printed::print_repeats);
    }

    /// Says whether there is an `on_crash` block. When it goes, the crashes still queued for it are printed.
    pub fn set_handled(&mut self, is_handled: bool) {
        self.is_handled = is_handled;
        if !is_handled {
            std::mem::take(&mut self.queue).into_iter().for_each(|crash| self.print(crash));
            self.wake_listener();
        }
    }

    pub fn has_queued(&self) -> bool {
        !self.queue.is_empty()
    }

    pub fn next(&mut self, has_children: bool) -> News {
        match self.queue.pop_front() {
            Some(crash) => News::Crash(crash),
            None if has_children && self.is_handled => {
                let latch = self.listener.insert(Arc::default());
                latch.add();
                News::NotYet(latch.clone())
            }
            None => News::NoMore,
        }
    }

    pub fn wake_listener(&mut self) {
        self.listener.take().into_iter().for_each(|latch| latch.remove());
    }
}
