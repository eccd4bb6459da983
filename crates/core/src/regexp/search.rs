//! Driving the engine. A long search stops now and then at an interrupt point, so that other threads go on and the
//! searching one can be interrupted.

use super::pattern_of;
use rutile_regexp::{Mode, Outcome, Search, Target};
use rutile_vm::Moment;
use rutile_vm::prelude::*;
use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

/// The engine's steps between two interrupt points: somewhat under a millisecond.
const FUEL: i64 = 100_000;
/// What setting up a search counts as, so that a method that makes very many short ones has interrupt points too.
const FUEL_PER_SEARCH: i64 = 10;

/// Until some heap sets `Regexp.timeout`, no search needs to look it up.
static ANY_DEFAULT_TIMEOUT: AtomicBool = AtomicBool::new(false);

thread_local! {
    /// Reusing it spares each search its allocations.
    static SPARE: Cell<Option<Box<Search>>> = const { Cell::new(None) };
}

pub fn define(boot: &mut Boot) {
    boot.primitive("regexp_set_default_timeout", 1, |vm, call| {
        ANY_DEFAULT_TIMEOUT.store(true, Relaxed);
        vm.set_ivar(Value::PRIMITIVE, sym!("regexp_default_timeout"), call[0]).and(Ok(call[0]))
    });
}

fn default_timeout(vm: &Vm) -> Option<f64> {
    ANY_DEFAULT_TIMEOUT.load(Relaxed).then(|| vm.ivar(Value::PRIMITIVE, sym!("regexp_default_timeout")))?.as_float()
}

/// The searches of one call of a method.
pub struct Searcher {
    pub target: Target,
    /// Whether the caller can do without the subject, should another thread change that during a search.
    pub accepts_snapshot: bool,
    /// The subject as it was searched, if it has changed since.
    pub snapshot: Option<Str>,
    fuel: i64,
}

#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub regexp: Value,
    pub subject: Str,
    /// What to search in the subject's stead.
    pub copy: Option<&'a [u8]>,
    pub mode: Mode,
    /// The engine sees nothing before this, and counts `from` and the groups from here.
    pub origin: usize,
    pub from: usize,
}

impl Searcher {
    pub const fn new() -> Self {
        Self { target: Target::Bytes, accepts_snapshot: false, snapshot: None, fuel: FUEL }
    }

    /// Gives what `read` makes of the match, if there is one.
    #[inline]
    pub fn search<T>(&mut self, vm: &mut Vm, request: Request, read: impl FnOnce(&Search) -> T) -> Result<Option<T>> {
        let regex = pattern_of(vm, request.regexp)?.regex(self.target);
        let regex = regex.map_err(|problem| vm.error(ClassId::REGEXP_ERROR, problem))?;
        let text = &request.copy.unwrap_or_else(|| request.subject.bytes(vm))[request.origin..];
        let mut search = SPARE.take().unwrap_or_default();
        search.begin(regex, text.len(), request.from, request.mode);
        self.fuel -= FUEL_PER_SEARCH;
        let mut outcome = search.resume(regex, text, &mut self.fuel);
        if self.fuel < 0 {
            outcome = self.finish_slowly(vm, request, &mut search, outcome)?;
        }
        let found = (outcome == Outcome::Found).then(|| read(&search));
        SPARE.set(Some(search));
        if outcome == Outcome::OutOfMemory {
            return Err(vm.error(ClassId::NO_MEMORY_ERROR, "failed to allocate memory"));
        }
        Ok(found)
    }

    #[cold]
    fn finish_slowly(
        &mut self,
        vm: &mut Vm,
        request: Request,
        search: &mut Search,
        mut outcome: Outcome,
    ) -> Result<Outcome> {
        let pattern = pattern_of(vm, request.regexp)?.clone();
        let regex = pattern.regex(self.target).map_err(|problem| vm.error(ClassId::REGEXP_ERROR, problem))?;
        let timeout = pattern.timeout.or_else(|| default_timeout(vm)).map(Duration::from_secs_f64);
        let (deadline, before) = (timeout.map(Moment::after), request.subject.dup(vm));
        loop {
            vm.interrupt_point()?;
            self.fuel = FUEL;
            if outcome == Outcome::Paused {
                let text = &request.copy.unwrap_or_else(|| before.bytes(vm))[request.origin..];
                outcome = search.resume(regex, text, &mut self.fuel);
            }
            if outcome != Outcome::Paused {
                return self.allow_for_changes(vm, before, request).and(Ok(outcome));
            }
            if deadline.is_some_and(|deadline| deadline.remaining().is_zero()) {
                let class = vm.class_at("Regexp::TimeoutError")?;
                return Err(vm.error(class, "regexp match timeout"));
            }
        }
    }

    /// `before` is the subject as it was searched.
    fn allow_for_changes(&mut self, vm: &Vm, before: Str, Request { subject, copy, .. }: Request) -> Result<()> {
        // A long String shares its bytes with its copy until it is changed.
        let (old, new) = (before.bytes(vm), subject.bytes(vm));
        let has_kept_text = before.encoding() == subject.encoding() && (std::ptr::eq(old, new) || new.starts_with(old));
        if has_kept_text && old.len() == new.len() {
            return Ok(());
        }
        if self.accepts_snapshot {
            self.snapshot = Some(before);
            return Ok(());
        }
        // Offsets still hold in a subject that has only grown, and that can be searched in the same way.
        let is_alike = has_kept_text && copy.is_none() && before.is_ascii() == subject.is_ascii();
        if is_alike { Ok(()) } else { Err(vm.runtime_error("string modified")) }
    }
}
