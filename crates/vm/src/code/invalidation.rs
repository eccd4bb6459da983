//! Everything that a heap has worked out from its classes, and the one place where any of it is forgotten.
//!
//! Machine code that has been discarded may still be waiting for a call to return. So each discard starts a new *epoch*, and
//! code that made its call in an earlier one deoptimises as soon as control is back.

use super::{Address, Compiled, EntryPoint, FastPaths, Frame, Listening, Lookups, Registry, Unit, Units, Watch};
use crate::base::ClassId;
use crate::class::{Change, Classes};
use crate::gc::{Data, Tracer};
use rutile_compiler::{Sym, sym};
use std::cell::{Cell, RefCell};
use std::rc::Rc;

pub(crate) struct Caches {
    pub fast_paths: FastPaths,
    pub units: Units,
    pub lookups: Lookups,
    pub machine_code: RefCell<Registry>,
    epoch: Cell<u64>,
    /// Hears of each piece of machine code that a change discards.
    on_discard: fn(Watch),
}

impl Caches {
    #[inline(always)]
    pub fn new(units: Units, on_discard: fn(Watch)) -> Self {
        let (fast_paths, machine_code, epoch) = Default::default();
        Self { fast_paths, units, lookups: Lookups::default(), machine_code, epoch, on_discard }
    }

    #[inline(always)]
    pub fn epoch(&self) -> u64 {
        self.epoch.get()
    }

    /// Also for what makes running code wrong without discarding it, such as a moved stack or a fiber switch.
    #[inline(always)]
    pub fn start_epoch(&self) {
        self.epoch.update(|epoch| epoch + 1);
    }

    fn start_epoch_if(&self, has_discarded: bool) {
        if has_discarded {
            self.start_epoch();
        }
    }

    /// Acts on all that the class table has reported.
    pub fn invalidate(&mut self, classes: &mut Classes) {
        for &change in &classes.changes {
            match change {
                Change::Method { owner, name } => self.forget_method(classes, owner, name),
                Change::Override { class, name } => {
                    if self.fast_paths.note_override(class, name) {
                        self.discard_all_code();
                    }
                }
                Change::Constant(name) => {
                    self.lookups.forget_constant(name);
                    self.discard_code(classes, Watch::Constant(name), ClassId::NONE);
                }
                Change::Ancestry => self.forget_class_variables(),
                // Compiled code counts on an object keeping its class within an epoch.
                Change::ObjectClass => self.start_epoch(),
            }
        }
        classes.changes.clear();
    }

    /// Lays the traps that are missing. True if there were any, and so all frames must `follow_traps`.
    pub fn listen(&mut self, listening: Listening) -> bool {
        let mut has_laid = false;
        for unit in self.units.all().iter().map(Data::peek).filter(|unit| !unit.is_builtin) {
            let events = listening.in_code(&unit.code);
            if !unit.has_traps_for(events) {
                unit.lay_traps(events);
                has_laid |= unit.has_traps();
            }
        }
        self.units.listening = listening;
        if has_laid {
            self.discard_all_code();
        }
        has_laid
    }

    /// The sites that call `new` know how many slots an instance gets.
    pub fn instances_widened(&self, classes: &Classes, class: ClassId) {
        self.forget_method(classes, class, sym!("initialize"));
    }

    pub fn forget_class_variables(&self) {
        self.lookups.variable_places.borrow_mut().clear();
    }

    /// Records what has happened to a frame at its running instruction, which compiled code may have ruled out.
    #[inline]
    pub fn note_frame(&self, classes: &Classes, frame: &Frame, note: u8) {
        let unit = frame.scope.unit();
        if let Some(notes) = unit.position(frame.pc).map(|position| &unit.notes[position])
            && notes.get() & note == 0
        {
            notes.update(|notes| notes | note);
            self.discard_code(classes, Watch::Frames(frame.scope.unit.value().bits() as Address), ClassId::NONE);
        }
    }

    pub fn finish_compilation(&self, classes: &Classes, serial: u64, compiled: Option<Compiled>) {
        self.start_epoch_if(self.machine_code.borrow_mut().finish_request(classes, serial, compiled));
    }

    pub fn install_code(&self, serial: u64, entry: Rc<EntryPoint>, compiled: Compiled) {
        self.start_epoch_if(self.machine_code.borrow_mut().install(serial, entry, compiled));
    }

    /// Ends a major collection's marking. `unreached` are the units that it is about to free.
    pub fn forget_unmarked(&mut self, unreached: &[Data<Unit>], tracer: &Tracer) {
        unreached.iter().for_each(|unit| unit.peek().clear_caches());
        self.units.prune();
        self.units.all().iter().for_each(|unit| unit.peek().drop_dead_constants());
        self.lookups.prune(tracer);
        self.start_epoch_if(self.machine_code.borrow_mut().discard_unmarked(tracer));
    }

    fn forget_method(&self, classes: &Classes, owner: ClassId, name: Sym) {
        if self.lookups.may_rely_on(classes, owner, name) {
            self.lookups.forget_method(name);
        }
        self.discard_code(classes, Watch::Method(name), owner);
    }

    #[inline]
    fn discard_code(&self, classes: &Classes, watch: Watch, owner: ClassId) {
        if !self.machine_code.borrow().is_empty() {
            self.discard_watchers(classes, watch, owner);
        }
    }

    fn discard_watchers(&self, classes: &Classes, watch: Watch, owner: ClassId) {
        let count = self.machine_code.borrow_mut().discard_watchers(classes, watch, owner);
        (0..count).for_each(|_| (self.on_discard)(watch));
        self.start_epoch_if(count > 0);
    }

    pub fn evict_code(&self) {
        (self.on_discard)(Watch::Room);
        self.discard_all_code();
    }

    pub fn discard_all_code(&self) {
        self.start_epoch_if(self.machine_code.borrow_mut().discard_all());
    }
}
