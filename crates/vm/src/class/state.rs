//! One heap's table of classes, and the half of each that holds values.

use super::{ClassDef, ClassId, ClassKind, ConstantName, ConstantSlot, MethodBody, Seed};
use crate::heap::{Header, flags, is_marked};
use crate::{Kind, Sym, Tenured, Trace, Tracer, Value, Vm};
use foldhash::fast::RandomState;
use hashbrown::HashMap;
use indexmap::IndexMap;
use std::cell::{Cell, RefCell, RefMut};
use std::rc::Rc;
use std::sync::Arc;

pub(super) type DefinitionTable = Arc<Vec<Option<Arc<ClassDef>>>>;

#[derive(Default)]
pub(super) struct ClassState {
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
pub(crate) struct Classes {
    pub(super) definitions: DefinitionTable,
    /// What the heap started with. These are never freed, since the seed may name them at any time.
    pub(super) permanent: DefinitionTable,
    pub(super) seed: Option<Rc<dyn Seed>>,
    pub(super) main_awaits_seed: Cell<bool>,
    /// Weak: pruned by major collections.
    pub(super) constant_names: RefCell<HashMap<Value, ConstantName>>,
    states: RefCell<Vec<Option<Box<ClassState>>>>,
    /// The Procs behind `MethodBody::Closure`.
    pub(super) closures: RefCell<HashMap<u64, Tenured>>,
}

impl Classes {
    pub fn id_limit(&self) -> usize {
        self.definitions.len()
    }

    pub(super) fn is_permanent(&self, class: ClassId) -> bool {
        self.permanent.get(class.index()).is_some_and(Option::is_some)
    }
}

impl Vm {
    #[inline]
    pub fn class_def(&self, class: ClassId) -> &Arc<ClassDef> {
        self.find_class_def(class).expect("a class id in use is defined in this heap")
    }

    /// `None` for an id that only other heaps know.
    #[inline]
    pub fn find_class_def(&self, class: ClassId) -> Option<&Arc<ClassDef>> {
        self.classes.definitions.get(class.index())?.as_ref()
    }

    /// For names, allocators and the like. Methods, constants and ancestry have their own calls.
    pub fn class_def_mut(&mut self, class: ClassId) -> &mut ClassDef {
        self.note_definition();
        let slot = &mut Arc::make_mut(&mut self.classes.definitions)[class.index()];
        Arc::make_mut(slot.as_mut().expect("a class id in use is defined in this heap"))
    }

    /// Every class and module, hidden and not yet collected ones included.
    pub fn all_classes(&self) -> impl Iterator<Item = &Arc<ClassDef>> {
        self.classes.definitions.iter().flatten()
    }

    pub(super) fn add_class(&mut self, definition: ClassDef) -> ClassId {
        self.note_definition();
        let (class, table) = (definition.id(), Arc::make_mut(&mut self.classes.definitions));
        if table.len() <= class.index() {
            table.resize(class.index() + 1, None);
        }
        table[class.index()] = Some(Arc::new(definition));
        class
    }

    #[inline]
    pub(super) fn class_state(&self, class: ClassId) -> RefMut<'_, ClassState> {
        RefMut::map(self.classes.states.borrow_mut(), |states| {
            if states.len() <= class.index() {
                states.resize_with(class.index() + 1, || None);
            }
            &mut **states[class.index()].get_or_insert_with(|| self.new_class_state(class))
        })
    }

    #[cold]
    fn new_class_state(&self, class: ClassId) -> Box<ClassState> {
        /// Unreachable classes pile up until a major collection, so their weight must bring one on.
        const TYPICAL_WEIGHT: usize = 1024;
        let definition = self.class_def(class);
        let header = Header::new(definition.class, Kind::Class);
        header.extra.set(class.0);
        header.set(flags::FROZEN, definition.is_frozen);
        let object = self.allocate_cell(size_of::<Header>(), header);
        let object = self.tenure(object);
        self.count_tenured(TYPICAL_WEIGHT);
        let awaits_seed = self.classes.seed.is_some() && self.classes.is_permanent(class);
        Box::new(ClassState { object, awaits_seed, ..ClassState::default() })
    }

    pub(super) fn existing_class_value(&self, class: ClassId) -> Option<Value> {
        Some(self.classes.states.borrow().get(class.index())?.as_ref()?.object.value())
    }

    pub fn class_value(&self, class: ClassId) -> Value {
        self.class_state(class).object.get(self)
    }

    /// The object whose singleton class this is.
    pub fn attached_object(&self, class: ClassId) -> Option<Value> {
        match self.class_def(class).kind {
            ClassKind::Metaclass(of) => Some(self.class_value(of)),
            ClassKind::Singleton => {
                let attached = self.class_state(class).attached.value().present();
                attached.or_else(|| self.classes.seed.as_ref()?.attached(self, class)).map(|object| self.root(object))
            }
            _ => None,
        }
    }

    /// Makes `object`, which was allocated as an instance of the singleton class, its one instance.
    pub fn attach(&self, singleton: ClassId, object: Value) {
        self.class_state(singleton).attached = self.tenure(object);
    }

    pub(crate) fn trace_permanent_classes(&self, tracer: &mut Tracer) {
        self.classes.permanent.iter().flatten().for_each(|definition| tracer.mark_class(definition.id()));
        if let Some(seed) = &self.classes.seed {
            seed.each_kept(&mut |value| value.trace(tracer));
        }
    }

    pub(crate) fn trace_class(&self, class: ClassId, tracer: &mut Tracer) {
        let Some(definition) = self.find_class_def(class) else { return };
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
                MethodBody::Ruby { code, .. } => tracer.mark_data(self.existing_unit(code)),
                MethodBody::Closure(id) => self.classes.closures.borrow().get(id).copied().trace(tracer),
                _ => {}
            }
        }
        if let Some(Some(state)) = self.classes.states.borrow().get(class.index()) {
            (state.object, state.attached).trace(tracer);
            state.constants.values().for_each(|value| value.trace(tracer));
            state.variables.iter().for_each(|(&name, &value)| (name, value).trace(tracer));
        }
    }

    pub(crate) fn free_unmarked_classes(&mut self, tracer: &Tracer) {
        self.classes.closures.get_mut().retain(|_, &mut closure| is_marked(closure.value()));
        self.classes.constant_names.get_mut().retain(|&object, _| is_marked(object));
        let dead: Vec<ClassId> =
            self.all_classes().map(|dead| dead.id()).filter(|&id| !tracer.has_marked_class(id)).collect();
        for class in dead {
            self.discard_image();
            Arc::make_mut(&mut self.classes.definitions)[class.index()] = None;
            if let Some(state) = self.classes.states.get_mut().get_mut(class.index()) {
                *state = None;
            }
        }
    }
}
