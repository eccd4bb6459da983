//! One heap's table of classes, and the half of each that holds values.

use super::{Change, ClassDef, ClassKind, ConstantName, ConstantSlot, MethodBody};
use crate::base::Recent;
use crate::base::{ClassId, Header, Kind, Value, flags};
use crate::gc::{Heap, Tenured, Trace, Tracer, is_marked};
use foldhash::fast::RandomState;
use hashbrown::HashMap;
use indexmap::IndexMap;
use rutile_compiler::{Code, Sym};
use std::cell::{Cell, RefCell, RefMut};
use std::sync::Arc;

pub(crate) type DefinitionTable = Arc<Vec<Option<Arc<ClassDef>>>>;

#[derive(Default)]
pub(crate) struct ClassState {
    pub object: Tenured,
    pub constants: HashMap<Sym, Tenured>,
    pub variables: IndexMap<Sym, Tenured, RandomState>,
    /// The one instance of a `ClassKind::Singleton`.
    pub attached: Tenured,
    /// How many inline slots a new instance gets; 0 until the first is made.
    pub inline_slots: usize,
    /// How many new shapes its instances have asked for.
    pub new_shapes: usize,
    /// Whether its class and instance variables still wait in the seed.
    pub awaits_seed: bool,
}

#[derive(Default)]
pub struct Classes {
    pub(crate) definitions: DefinitionTable,
    /// What the heap started with. These are never freed, since the seed may name them at any time.
    pub(crate) permanent: DefinitionTable,
    /// Whether the values of those come from a seed.
    pub(crate) is_seeded: bool,
    /// From here on, definitions are the program's.
    pub(crate) is_booted: bool,
    /// Since the heap's image was last stored.
    pub(crate) has_new_definitions: Cell<bool>,
    /// What the caches have yet to hear of.
    pub(crate) changes: Vec<Change>,
    /// Recent answers of `inherits`.
    pub(crate) ancestry: Recent<ClassId, ClassId, bool>,
    /// Weak: pruned by major collections.
    pub(crate) constant_names: RefCell<HashMap<Value, ConstantName>>,
    /// Each class's subclasses, the oldest first. It is made when first needed, and dropped when classes are freed.
    subclasses: Option<HashMap<ClassId, Vec<ClassId>>>,
    /// By id, the classes that this heap has made and given no subclass.
    childless: Vec<bool>,
    states: RefCell<Vec<Option<Box<ClassState>>>>,
    /// The Procs behind `MethodBody::Closure`.
    pub(crate) closures: RefCell<HashMap<u64, Tenured>>,
}

fn list_as_subclass(index: &mut HashMap<ClassId, Vec<ClassId>>, definition: &ClassDef) {
    if let (ClassKind::Class, Some(superclass)) = (definition.kind, definition.superclass) {
        index.entry(superclass).or_default().push(definition.id());
    }
}

impl Classes {
    #[inline]
    pub fn definition(&self, class: ClassId) -> &Arc<ClassDef> {
        self.find(class).expect("a class id in use is defined in this heap")
    }

    /// `None` for an id that only other heaps know.
    #[inline]
    pub fn find(&self, class: ClassId) -> Option<&Arc<ClassDef>> {
        self.definitions.get(class.index())?.as_ref()
    }

    /// Every class and module, hidden and not yet collected ones included.
    pub fn all(&self) -> impl Iterator<Item = &Arc<ClassDef>> {
        self.definitions.iter().flatten()
    }

    pub fn subclasses(&mut self, class: ClassId) -> &[ClassId] {
        let index = self.subclasses.get_or_insert_with(|| {
            let mut index = HashMap::new();
            self.definitions.iter().flatten().for_each(|definition| list_as_subclass(&mut index, definition));
            index
        });
        index.get(&class).map_or(&[], Vec::as_slice)
    }

    /// For names, allocators and the like. Methods, constants and ancestry have their own calls.
    pub(crate) fn definition_mut(&mut self, class: ClassId) -> &mut ClassDef {
        self.has_new_definitions.set(true);
        let slot = &mut Arc::make_mut(&mut self.definitions)[class.index()];
        Arc::make_mut(slot.as_mut().expect("a class id in use is defined in this heap"))
    }

    pub(crate) fn add(&mut self, definition: ClassDef) -> ClassId {
        self.has_new_definitions.set(true);
        self.subclasses.iter_mut().for_each(|index| list_as_subclass(index, &definition));
        let (class, table) = (definition.id(), Arc::make_mut(&mut self.definitions));
        if table.len() <= class.index() {
            table.resize(class.index() + 1, None);
        }
        if let Some(flag) = definition.superclass.and_then(|parent| self.childless.get_mut(parent.index())) {
            *flag = false;
        }
        self.childless.resize(self.childless.len().max(class.index() + 1), false);
        self.childless[class.index()] = self.is_booted;
        table[class.index()] = Some(Arc::new(definition));
        class
    }

    pub(super) fn may_have_subclasses(&self, class: ClassId) -> bool {
        !self.definition(class).is_module() && self.childless.get(class.index()) != Some(&true)
    }

    pub(crate) fn existing_value(&self, class: ClassId) -> Option<Value> {
        Some(self.states.borrow().get(class.index())?.as_ref()?.object.value())
    }

    #[inline]
    pub(crate) fn state(&self, heap: &Heap, class: ClassId) -> RefMut<'_, ClassState> {
        RefMut::map(self.states.borrow_mut(), |states| {
            if states.len() <= class.index() {
                states.resize_with(class.index() + 1, || None);
            }
            &mut **states[class.index()].get_or_insert_with(|| self.new_state(heap, class))
        })
    }

    pub(crate) fn value(&self, heap: &Heap, class: ClassId) -> Value {
        self.state(heap, class).object.get(heap)
    }

    /// Makes `object`, which was allocated as an instance of the singleton class, its one instance.
    pub(crate) fn attach(&self, heap: &Heap, singleton: ClassId, object: Value) {
        self.state(heap, singleton).attached = heap.tenure(object);
    }

    #[cold]
    fn new_state(&self, heap: &Heap, class: ClassId) -> Box<ClassState> {
        /// Unreachable classes pile up until a major collection, so their weight must bring one on.
        const TYPICAL_WEIGHT: usize = 1024;
        let definition = self.definition(class);
        let header = Header::new(definition.class, Kind::Class);
        header.extra.set(class.0);
        header.set(flags::FROZEN, definition.is_frozen);
        let object = heap.allocate_cell(size_of::<Header>(), header);
        let object = heap.tenure(object);
        heap.count_tenured(TYPICAL_WEIGHT);
        let awaits_seed = self.is_seeded && self.is_permanent(class);
        Box::new(ClassState { object, awaits_seed, ..ClassState::default() })
    }

    pub(crate) fn trace_permanent(&self, tracer: &mut Tracer) {
        self.permanent.iter().flatten().for_each(|definition| tracer.mark_class(definition.id()));
    }

    pub(crate) fn trace(&self, class: ClassId, tracer: &mut Tracer, unit_of: impl Fn(&Arc<Code>) -> Value) {
        let Some(definition) = self.find(class) else { return };
        tracer.count(size_of::<ClassDef>() + size_of::<ClassState>());
        tracer.mark_class(definition.class);
        definition.superclass.iter().chain(&definition.chain).for_each(|&ancestor| tracer.mark_class(ancestor));
        if let ClassKind::Metaclass(other) | ClassKind::Refinement(other) = definition.kind {
            tracer.mark_class(other);
        }
        for (name, constant) in &definition.constants {
            name.trace(tracer);
            if let ConstantSlot::Class(nested) = constant.slot {
                tracer.mark_class(nested);
            }
        }
        for (name, entry) in &definition.methods {
            (*name, entry.alias_owner).trace(tracer);
            entry.method.trace(tracer);
            match &entry.method.body {
                MethodBody::Ruby { code, .. } => tracer.mark_value(unit_of(code)),
                MethodBody::Closure(id) => self.closures.borrow().get(id).copied().trace(tracer),
                _ => {}
            }
        }
        if let Some(Some(state)) = self.states.borrow().get(class.index()) {
            (state.object, state.attached).trace(tracer);
            state.constants.values().for_each(|value| value.trace(tracer));
            state.variables.iter().for_each(|(&name, &value)| (name, value).trace(tracer));
        }
    }

    /// True if there were any.
    pub(crate) fn free_unmarked(&mut self, tracer: &Tracer) -> bool {
        self.closures.get_mut().retain(|_, &mut closure| is_marked(closure.value()));
        self.constant_names.get_mut().retain(|&object, _| is_marked(object));
        let dead: Vec<ClassId> = self.all().map(|dead| dead.id()).filter(|&id| !tracer.has_marked_class(id)).collect();
        for &class in &dead {
            Arc::make_mut(&mut self.definitions)[class.index()] = None;
            if let Some(state) = self.states.get_mut().get_mut(class.index()) {
                *state = None;
            }
        }
        self.subclasses.take_if(|_| !dead.is_empty());
        self.ancestry.clear();
        !dead.is_empty()
    }

    /// Whether the heap has changed or added to the definitions that it started with.
    pub fn differ_from_seed(&self) -> bool {
        !Arc::ptr_eq(&self.definitions, &self.permanent)
    }

    /// The singleton class that has been made for `object`, which may not be its class.
    pub(crate) fn attached_to(&self, object: Value) -> Option<ClassId> {
        let is_attached =
            |state: &Option<Box<ClassState>>| state.as_ref().is_some_and(|it| it.attached.value() == object);
        self.states.borrow().iter().position(is_attached).map(|index| ClassId(index as u32))
    }

    pub(crate) fn id_limit(&self) -> usize {
        self.definitions.len()
    }

    pub(crate) fn is_permanent(&self, class: ClassId) -> bool {
        self.permanent.get(class.index()).is_some_and(Option::is_some)
    }
}
