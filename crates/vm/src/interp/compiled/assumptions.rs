//! Installing compiled code, and discarding it once what it assumes no longer holds.

use super::entries::Entry;
use super::worker::{Inbox, Job, Translation};
use super::{Address, MachineCode, Profile, stats};
use crate::class::ClassKind;
use crate::heap::is_marked;
use crate::interp::Unit;
use crate::process::process;
use crate::{ClassId, Data, Sym, Tracer, Value, Vm};
use hashbrown::HashMap;
use std::rc::Rc;
use std::sync::Arc;

/// Past this many changes during a compilation, its result is dropped rather than checked.
const MAX_CHANGES: usize = 4096;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Assumption {
    /// Instances of the class still find the same method under this name.
    Method(Sym, ClassId),
    Constant(Sym),
    /// The unit's frames escape and keep state only where its notes said so.
    Frames(Address),
    /// The code keeps this cell alive.
    Holds(Address),
    /// This cell is alive, which the code does not see to.
    Sees(Address),
}

/// What may change.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Watch {
    Method(Sym),
    Constant(Sym),
    Frames(Address),
}

impl Assumption {
    fn watch(self) -> Option<(Watch, ClassId)> {
        match self {
            Self::Method(name, class) => Some((Watch::Method(name), class)),
            Self::Constant(name) => Some((Watch::Constant(name), ClassId::NONE)),
            Self::Frames(unit) => Some((Watch::Frames(unit), ClassId::NONE)),
            Self::Holds(_) | Self::Sees(_) => None,
        }
    }
}

pub(super) struct Installed {
    pub entry: Rc<Entry>,
    translation: Translation,
}

/// A compilation that is under way.
struct Request {
    entry: Rc<Entry>,
    cells: Vec<Value>,
    classes: Vec<ClassId>,
    /// Where the changes since its profile begin; `None` once anything may have changed.
    first_change: Option<usize>,
}

#[derive(Default)]
pub(super) struct Registry {
    pub installed: HashMap<u64, Installed>,
    watchers: HashMap<Watch, Vec<(u64, ClassId)>>,
    requests: HashMap<u64, Request>,
    changes: Vec<(Watch, ClassId)>,
    inbox: Option<Arc<Inbox>>,
    /// Discarded code, which may still be on a native stack.
    retired: Vec<Translation>,
}

impl Registry {
    fn spoil_requests(&mut self) {
        self.requests.values_mut().for_each(|request| request.first_change = None);
        self.changes.clear();
    }
}

impl Vm {
    pub(super) fn submit(&mut self, entry: &Rc<Entry>, profile: Profile, cells: Vec<Value>, classes: Vec<ClassId>) {
        let registry = self.compiled.registry.get_mut();
        entry.is_compiling.set(true);
        let request = Request { entry: entry.clone(), cells, classes, first_change: Some(registry.changes.len()) };
        registry.requests.insert(profile.serial, request);
        Job { profile, inbox: Arc::downgrade(registry.inbox.get_or_insert_default()) }.start();
    }

    #[inline]
    pub(super) fn install_finished_code(&mut self) {
        if let Some(finished) = self.compiled.registry.get_mut().inbox.as_ref().and_then(|inbox| inbox.take()) {
            finished.into_iter().for_each(|(serial, translation)| self.install(serial, translation));
        }
    }

    fn install(&mut self, serial: u64, translation: Option<Translation>) {
        let Some(Request { entry, first_change, .. }) = self.compiled.registry.get_mut().requests.remove(&serial)
        else {
            return;
        };
        entry.is_compiling.set(false);
        match translation {
            Some(translation) if first_change.is_some_and(|first| self.holds_since(&translation, first)) => {
                entry.serial().into_iter().for_each(|older| self.discard(older));
                // SAFETY: the compiler gives the address of a function of this type, which the translation owns.
                entry.set_code(Some((serial, unsafe {
                    std::mem::transmute::<Address, MachineCode>(translation.address)
                })));
                let registry = self.compiled.registry.get_mut();
                for (watch, class) in translation.assumptions.iter().filter_map(|assumption| assumption.watch()) {
                    registry.watchers.entry(watch).or_default().push((serial, class));
                }
                registry.installed.insert(serial, Installed { entry, translation });
            }
            Some(_) => {}
            None => entry.give_up(),
        }
        let registry = self.compiled.registry.get_mut();
        if registry.requests.is_empty() {
            registry.changes.clear();
        }
        if self.compiled.active == 0 {
            registry.retired.clear();
        }
    }

    fn holds_since(&self, translation: &Translation, first_change: usize) -> bool {
        let changes = &self.compiled.registry.borrow().changes[first_change..];
        translation.assumptions.iter().filter_map(|assumption| assumption.watch()).all(|(watch, class)| {
            changes.iter().all(|&(changed, owner)| changed != watch || !self.is_affected(class, owner))
        })
    }

    /// Whether a change to the methods of `owner` may reach instances of `class`.
    fn is_affected(&self, class: ClassId, owner: ClassId) -> bool {
        class == ClassId::NONE
            || self.find_class_def(owner).is_none_or(|owner| matches!(owner.kind, ClassKind::Refinement(_)))
            || self.inherits(class, owner)
    }

    /// Discards the code that relies on what has just changed. For a method, `owner` is where it changed.
    pub(crate) fn notice_change(&self, watch: Watch, owner: ClassId) {
        let mut registry = self.compiled.registry.borrow_mut();
        if !registry.requests.is_empty() {
            registry.changes.push((watch, owner));
            if registry.changes.len() > MAX_CHANGES {
                registry.spoil_requests();
            }
        }
        let Registry { watchers, installed, .. } = &mut *registry;
        let Some(watchers) = watchers.get_mut(&watch) else { return };
        let is_over = |&mut (serial, class): &mut _| !installed.contains_key(&serial) || self.is_affected(class, owner);
        let affected: Vec<_> = watchers.extract_if(.., is_over).map(|(serial, _)| serial).collect();
        drop(registry);
        for serial in
            affected.into_iter().filter(|serial| self.compiled.registry.borrow().installed.contains_key(serial))
        {
            stats::count_discard(watch);
            self.discard(serial);
        }
    }

    pub(crate) fn discard_all_code(&self) {
        self.compiled.registry.borrow_mut().spoil_requests();
        let serials: Vec<u64> = self.compiled.registry.borrow().installed.keys().copied().collect();
        serials.into_iter().for_each(|serial| self.discard(serial));
    }

    fn discard(&self, serial: u64) {
        let mut registry = self.compiled.registry.borrow_mut();
        if let Some(Installed { entry, translation }) = registry.installed.remove(&serial) {
            entry.set_code(None);
            registry.retired.push(translation);
            self.compiled.start_epoch();
        }
    }

    /// Records what has happened to a frame at its running instruction.
    #[inline]
    pub(in crate::interp) fn note_frame(&self, frame: &crate::interp::frame::Frame, note: u8) {
        let unit = frame.scope.unit();
        if let Some(notes) = unit.position(frame.pc).map(|position| &unit.notes[position])
            && notes.get() & note == 0
        {
            notes.update(|notes| notes | note);
            self.notice_change(Watch::Frames(super::gather::address_of(frame.scope.unit)), ClassId::NONE);
        }
    }

    /// In a forked child, no thread is left to finish them.
    pub(crate) fn forget_compilations(&mut self) {
        let registry = self.compiled.registry.get_mut();
        registry.requests.drain().for_each(|(_, request)| request.entry.is_compiling.set(false));
        registry.changes.clear();
        registry.inbox = None;
    }

    /// For a major collection. Everything that a profile names is old or tenured.
    pub(crate) fn trace_compilations(&mut self, tracer: &mut Tracer) {
        self.install_finished_code();
        for request in self.compiled.registry.get_mut().requests.values() {
            tracer.mark_all(&request.cells);
            request.classes.iter().for_each(|&class| tracer.mark_class(class));
        }
    }

    /// Marks what the code of a unit that has been found alive holds.
    pub(crate) fn trace_code_of(&self, unit: Data<Unit>, tracer: &mut Tracer) {
        let registry = self.compiled.registry.borrow();
        for installed in unit.peek().entries.serials().iter().filter_map(|serial| registry.installed.get(serial)) {
            let assumptions = &installed.translation.assumptions;
            if assumptions.iter().all(|&assumption| is_alive(assumption, tracer)) {
                for assumption in assumptions {
                    if let &(Assumption::Holds(cell) | Assumption::Frames(cell)) = assumption {
                        tracer.mark_value(Value::from_bits(cell as u64));
                    }
                }
            }
        }
    }

    /// Discards the code that names anything that a major collection is about to free.
    pub(crate) fn prune_code(&mut self, tracer: &Tracer) {
        let is_whole = |installed: &Installed| {
            is_marked(installed.entry.owner.value())
                && installed.translation.assumptions.iter().all(|&assumption| match assumption {
                    Assumption::Holds(cell) | Assumption::Frames(cell) => is_alive(Assumption::Sees(cell), tracer),
                    _ => is_alive(assumption, tracer),
                })
        };
        let registry = self.compiled.registry.get_mut();
        let dead: Vec<u64> =
            registry.installed.iter().filter(|(_, it)| !is_whole(it)).map(|(&serial, _)| serial).collect();
        dead.into_iter().for_each(|serial| self.discard(serial));
        let Registry { watchers, installed, retired, .. } = self.compiled.registry.get_mut();
        watchers.retain(|_, watchers| {
            watchers.retain(|(serial, _)| installed.contains_key(serial));
            !watchers.is_empty()
        });
        if self.compiled.active == 0 {
            retired.clear();
        }
    }
}

fn is_alive(assumption: Assumption, tracer: &Tracer) -> bool {
    match assumption {
        Assumption::Method(_, class) => tracer.has_marked_class(class),
        Assumption::Sees(cell) => is_marked(Value::from_bits(cell as u64)),
        _ => true,
    }
}

impl Drop for Translation {
    fn drop(&mut self) {
        process().jit.release_code(self.size);
    }
}
