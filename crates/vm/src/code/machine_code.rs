//! The registry of a heap's machine code: what each piece assumes, and which compilations are under way.

use super::{Address, EntryPoint, Function, Link, MachineCode, Unit};
use crate::base::{ClassId, Value};
use crate::class::{ClassKind, Classes};
use crate::gc::{Data, Trace, Tracer, is_marked};
use hashbrown::HashMap;
use rutile_compiler::Sym;
use std::any::Any;
use std::rc::Rc;
use std::sync::Arc;

/// Past this many changes during a compilation, its result is dropped rather than checked.
const MAX_CHANGES: usize = 4096;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Assumption {
    /// Instances of the class still find the same method under this name.
    Method(Sym, ClassId),
    /// The same in shared code, for a class whose number is in the links.
    MethodOfLinked(Sym, Link),
    Constant(Sym),
    /// The unit's frames move to the heap, or get `$~` or a `catch` tag, only at the instructions where they have so far.
    Frames(Address),
    /// The code keeps this cell alive.
    Holds(Address),
    /// The code names this cell without keeping it alive, and is discarded if it dies.
    Sees(Address),
}

/// What may change.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Watch {
    Method(Sym),
    Constant(Sym),
    Frames(Address),
    /// No code watches it, but all is evicted when there is none left.
    Room,
}

impl Assumption {
    /// The same about another cell. Shared code has a link in place of each address.
    pub(crate) fn with_cell(self, replace: impl FnOnce(Address) -> Address) -> Self {
        match self {
            Self::Method(..) | Self::MethodOfLinked(..) | Self::Constant(_) => self,
            Self::Frames(unit) => Self::Frames(replace(unit)),
            Self::Holds(cell) => Self::Holds(replace(cell)),
            Self::Sees(cell) => Self::Sees(replace(cell)),
        }
    }

    fn watch(self) -> Option<(Watch, ClassId)> {
        match self {
            Self::Method(name, class) => Some((Watch::Method(name), class)),
            Self::Constant(name) => Some((Watch::Constant(name), ClassId::NONE)),
            Self::Frames(unit) => Some((Watch::Frames(unit), ClassId::NONE)),
            Self::MethodOfLinked(..) | Self::Holds(_) | Self::Sees(_) => None,
        }
    }
}

/// Shared code, linked to this heap.
pub(crate) struct Compiled {
    pub function: Function,
    pub links: Box<[Address]>,
    pub size: usize,
    pub may_improve: bool,
    /// They name cells by their links.
    pub assumptions: Arc<[Assumption]>,
    /// All that must live as long as the code may run.
    pub _shared: Arc<dyn Any>,
}

impl Compiled {
    fn assumptions(&self) -> impl Iterator<Item = Assumption> {
        self.assumptions.iter().map(|&assumption| match assumption {
            Assumption::MethodOfLinked(name, link) => {
                Assumption::Method(name, ClassId(self.links[link as usize] as u32))
            }
            _ => assumption.with_cell(|link| self.links[link]),
        })
    }
}

pub(crate) struct Installed {
    pub entry: Rc<EntryPoint>,
    pub compiled: Compiled,
    /// How often each side exit has been taken, by its offset.
    pub exits_taken: HashMap<usize, u32>,
}

/// A compilation that is under way.
struct Request {
    entry: Rc<EntryPoint>,
    cells: Vec<Value>,
    classes: Vec<ClassId>,
    /// Where the changes since its profile begin; `None` once anything may have changed.
    first_change: Option<usize>,
}

#[derive(Default)]
pub(crate) struct Registry {
    /// By serial number.
    pub installed: HashMap<u64, Installed>,
    /// The bytes of all that.
    pub size: usize,
    watchers: HashMap<Watch, Vec<(u64, ClassId)>>,
    requests: HashMap<u64, Request>,
    /// What has changed since the oldest request.
    changes: Vec<(Watch, ClassId)>,
    /// Discarded code, which may still be on a native stack.
    retired: Vec<Compiled>,
    /// How many runs of compiled code are on some native stack.
    pub active: usize,
}

/// Whether a change to the methods of `owner` may reach instances of `class`.
fn is_affected(classes: &Classes, class: ClassId, owner: ClassId) -> bool {
    class == ClassId::NONE
        || classes.find(owner).is_none_or(|owner| matches!(owner.kind, ClassKind::Refinement(_)))
        || classes.inherits(class, owner)
}

fn is_alive(assumption: Assumption, tracer: &Tracer) -> bool {
    match assumption {
        Assumption::Method(_, class) => tracer.has_marked_class(class),
        Assumption::Sees(cell) => is_marked(Value::from_bits(cell as u64)),
        _ => true,
    }
}

impl Registry {
    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.installed.is_empty() && self.requests.is_empty()
    }

    /// `cells` and `classes` are what the compilation's profile names.
    pub fn begin_request(&mut self, serial: u64, entry: &Rc<EntryPoint>, cells: Vec<Value>, classes: Vec<ClassId>) {
        entry.is_compiling.set(true);
        let first_change = Some(self.changes.len());
        self.requests.insert(serial, Request { entry: entry.clone(), cells, classes, first_change });
    }

    /// Installs the code, unless what it assumes has changed meanwhile. True if it has replaced older code.
    pub(super) fn finish_request(&mut self, classes: &Classes, serial: u64, compiled: Option<Compiled>) -> bool {
        let Some(Request { entry, first_change, .. }) = self.requests.remove(&serial) else { return false };
        entry.is_compiling.set(false);
        let mut has_replaced = false;
        match compiled {
            Some(compiled) if first_change.is_some_and(|first| self.holds_since(classes, &compiled, first)) => {
                has_replaced = self.install(serial, entry, compiled);
            }
            Some(_) => {}
            None => entry.give_up(),
        }
        if self.requests.is_empty() {
            self.changes.clear();
        }
        self.free_retired();
        has_replaced
    }

    /// True if it has replaced older code.
    pub(super) fn install(&mut self, serial: u64, entry: Rc<EntryPoint>, compiled: Compiled) -> bool {
        let has_replaced = entry.serial().is_some_and(|older| self.discard(older));
        entry.set_code(Some((serial, MachineCode { function: compiled.function, links: compiled.links.as_ptr() })));
        for (watch, class) in compiled.assumptions().filter_map(Assumption::watch) {
            self.watchers.entry(watch).or_default().push((serial, class));
        }
        self.size += compiled.size;
        self.installed.insert(serial, Installed { entry, compiled, exits_taken: HashMap::new() });
        self.free_retired();
        has_replaced
    }

    fn holds_since(&self, classes: &Classes, compiled: &Compiled, first_change: usize) -> bool {
        let changes = &self.changes[first_change..];
        compiled.assumptions().filter_map(Assumption::watch).all(|(watch, class)| {
            changes.iter().all(|&(changed, owner)| changed != watch || !is_affected(classes, class, owner))
        })
    }

    /// In a forked child, no thread is left to finish them.
    pub fn forget_requests(&mut self) {
        self.requests.drain().for_each(|(_, request)| request.entry.is_compiling.set(false));
        self.changes.clear();
    }

    fn spoil_requests(&mut self) {
        self.requests.values_mut().for_each(|request| request.first_change = None);
        self.changes.clear();
    }

    /// Discards the code that relies on `watch`, and gives how many pieces that was. For a method, `owner` is where it
    /// changed.
    pub(super) fn discard_watchers(&mut self, classes: &Classes, watch: Watch, owner: ClassId) -> usize {
        if !self.requests.is_empty() {
            self.changes.push((watch, owner));
            if self.changes.len() > MAX_CHANGES {
                self.spoil_requests();
            }
        }
        let Some(watchers) = self.watchers.get_mut(&watch) else { return 0 };
        let is_over = |&mut (_, class): &mut _| is_affected(classes, class, owner);
        let affected: Vec<_> = watchers.extract_if(.., is_over).map(|(serial, _)| serial).collect();
        affected.into_iter().filter(|&serial| self.discard(serial)).count()
    }

    /// True if there was any.
    pub(super) fn discard_all(&mut self) -> bool {
        self.spoil_requests();
        self.watchers.clear();
        self.discard_where(|_| true)
    }

    /// Discards the code that names anything that a major collection is about to free. True if there was any.
    pub(super) fn discard_unmarked(&mut self, tracer: &Tracer) -> bool {
        let is_kept = |assumption: Assumption| match assumption {
            Assumption::Holds(cell) | Assumption::Frames(cell) => is_alive(Assumption::Sees(cell), tracer),
            other => is_alive(other, tracer),
        };
        let has_discarded = self.discard_where(|Installed { entry, compiled, .. }| {
            !is_marked(entry.owner.value()) || !compiled.assumptions().all(is_kept)
        });
        self.watchers.retain(|_, watchers| !watchers.is_empty());
        self.free_retired();
        has_discarded
    }

    fn discard_where(&mut self, is_over: impl Fn(&Installed) -> bool) -> bool {
        let over: Vec<u64> = self.installed.iter().filter(|(_, it)| is_over(it)).map(|(&serial, _)| serial).collect();
        over.iter().for_each(|&serial| _ = self.discard(serial));
        !over.is_empty()
    }

    /// False if it is gone already.
    fn discard(&mut self, serial: u64) -> bool {
        let Some(Installed { entry, compiled, .. }) = self.installed.remove(&serial) else { return false };
        for (watch, _) in compiled.assumptions().filter_map(Assumption::watch) {
            self.watchers.entry(watch).and_modify(|watchers| watchers.retain(|&(watcher, _)| watcher != serial));
        }
        self.size -= compiled.size;
        entry.set_code(None);
        self.retired.push(compiled);
        true
    }

    pub fn free_retired(&mut self) {
        if self.active == 0 {
            self.retired.clear();
        }
    }

    /// For a major collection. Everything that a profile names is old or tenured.
    pub fn trace_requests(&self, tracer: &mut Tracer) {
        for request in self.requests.values() {
            tracer.mark_all(&request.cells);
            request.classes.trace(tracer);
        }
    }

    /// Marks what the code of a unit that has been found alive holds.
    pub(super) fn trace_code_of(&self, unit: Data<Unit>, tracer: &mut Tracer) {
        for installed in unit.peek().entry_points.serials().iter().filter_map(|serial| self.installed.get(serial)) {
            if installed.compiled.assumptions().all(|assumption| is_alive(assumption, tracer)) {
                for assumption in installed.compiled.assumptions() {
                    if let Assumption::Holds(cell) | Assumption::Frames(cell) = assumption {
                        tracer.mark_value(Value::from_bits(cell as u64));
                    }
                }
            }
        }
    }
}
