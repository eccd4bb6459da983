//! Ractor's primitives. A Ractor is an isolated heap that belongs to the process, and to no family.

mod life;
mod moving;
mod port;
mod procs;
mod shareable;

use crate::copier::{Launch, Message};
use crate::isolated::family::await_latch;
use crate::isolated::heap::Ending;
use crate::isolated::{kill_main_thread, no_os_thread};
use life::Life;
use rutile_vm::prelude::*;
use std::sync::{Arc, OnceLock};

/// The same in every heap.
struct Classes {
    ractor: ClassId,
    port: ClassId,
    moved: ClassId,
}

static CLASSES: OnceLock<Classes> = OnceLock::new();

fn classes() -> &'static Classes {
    CLASSES.get().expect("they are defined at boot")
}

/// A heap has one for each Ractor that it knows, since it has a passport.
#[derive(Trace)]
struct Handle {
    #[trace(skip)]
    life: Arc<Life>,
    default_port: Held,
    /// The result or the exception, once it has been decoded.
    outcome: Option<Held>,
}

struct SentRactor(Arc<Life>);

impl Portable for SentRactor {
    fn instantiate(&self, heap: &Heap, class: ClassId) -> Value {
        heap.new_data(class, Handle { life: self.0.clone(), default_port: Held::NIL, outcome: None }).value()
    }
}

impl Payload for Handle {
    fn portable(&self) -> Option<Box<dyn Portable>> {
        Some(Box::new(SentRactor(self.life.clone())))
    }
}

/// A new Ractor's block and arguments, which cross as a message does.
#[derive(Clone, Trace)]
#[trace(skip)]
struct Parcel(Arc<Message>);

impl Payload for Parcel {
    fn portable(&self) -> Option<Box<dyn Portable>> {
        Some(Box::new(self.clone()))
    }
}

pub fn define(boot: &mut Boot) {
    let ractor = boot.define_class(ClassId::OBJECT, "Ractor", ClassId::OBJECT);
    let port = boot.define_class(ractor, "Port", ClassId::OBJECT);
    let moved = boot.define_class(ractor, "MovedObject", ClassId::BASIC_OBJECT);
    CLASSES.get_or_init(|| Classes { ractor, port, moved });
    boot.class(moved).no_allocator();
    boot.class(ractor)
        .no_allocator()
        .singleton_method("current", 0, |vm, _| Ok(current(vm).value()))
        .singleton_method("main", 0, |vm, _| Ok(value_of(vm, classes().ractor, Life::main())))
        .singleton_method("main?", 0, |vm, _| Ok(Arc::ptr_eq(&current(vm).get(vm).life, Life::main()).into()))
        .singleton_method("count", 0, |_, _| Ok((life::living().len() + 1).into()))
        .method("name", 0, |vm, call| {
            life(vm, call.this)?.name.as_ref().map_or(Ok(Value::NIL), |name| name.decode(vm))
        });
    boot.primitive("new_ractor", 3, new_ractor)
        .primitive("first_ractor?", 1, |vm, call| Ok((life(vm, call[0])?.number == 2).into()))
        .primitive("start_ractor", 2, start)
        .primitive("open_parcel", 1, |vm, call| {
            let parcel = call[0].as_data::<Parcel>().ok_or_else(|| vm.type_error("not a parcel"))?;
            parcel.get(vm).0.clone().decode(vm)
        })
        .primitive("describe_ractor", 1, |vm, call| {
            let life = life(vm, call[0])?;
            let [place, status] = [&life.place[..], life.status()].map(|text| vm.string(text).value());
            Ok(vm.array(&[vm.uint(life.number), place, status]).value())
        })
        .primitive("await_ractor", 1, |vm, call| await_latch(vm, life(vm, call[0])?.latch.clone(), call[0], None))
        .primitive("ractor_aborted?", 1, |vm, call| Ok(life(vm, call[0])?.has_aborted().into()))
        .primitive("claim_ractor", 1, |vm, call| Ok(life(vm, call[0])?.claim(current(vm).get(vm).life.number).into()))
        .primitive("ractor_outcome", 1, outcome)
        .primitive("note_ractor_features", 1, |vm, call| {
            _ = current(vm).get(vm).life.features.set(Message::encode(vm, call[0], "$LOADED_FEATURES")?);
            Ok(Value::NIL)
        })
        .primitive("ractor_features", 1, |vm, call| {
            life(vm, call[0])?.features.get().map_or(Ok(Value::NIL), |features| features.decode(vm))
        })
        .primitive("has_own_definitions?", 0, |vm, _| Ok(vm.classes.differ_from_seed().into()))
        .primitive("kill_ractors", 0, kill_all);
    port::define(boot, ractor, port);
    procs::define(boot, ractor);
    shareable::define(boot, ractor);
}

fn handle(vm: &Vm, ractor: Value) -> Result<Data<Handle>> {
    life::notice_fork();
    ractor
        .as_data()
        .ok_or_else(|| vm.type_error(format!("wrong argument type {} (expected Ractor)", vm.describe(ractor))))
}

fn life(vm: &Vm, ractor: Value) -> Result<Arc<Life>> {
    Ok(handle(vm, ractor)?.get(vm).life.clone())
}

fn value_of(vm: &Vm, class: ClassId, life: &Arc<Life>) -> Value {
    life.passport.get().and_then(|&passport| vm.bearer_of(passport)).unwrap_or_else(|| {
        let ractor = SentRactor(life.clone()).instantiate(vm, class);
        vm.give_passport(ractor, *life.passport.get_or_init(|| vm.object_id(ractor).as_int().unwrap_or(0)));
        ractor
    })
}

/// A variable of the class holds it, so an isolated thread belongs to the Ractor that started it.
fn current(vm: &Vm) -> Data<Handle> {
    let class = vm.class_value(classes().ractor);
    vm.ivar(class, sym!("current")).as_data().unwrap_or_else(|| {
        let main = value_of(vm, classes().ractor, Life::main());
        vm.init_ivar(class, sym!("current"), main);
        main.as_data().expect("it was made from a handle")
    })
}

/// Takes the class, the name and the place in the source.
fn new_ractor(vm: &mut Vm, call: &Call) -> Result {
    let name = call[1].present().map(|name| Message::encode(vm, name, "the name")).transpose()?;
    let place = call[2].as_string().map(|place| place.text(vm).into_owned()).unwrap_or_default();
    Ok(value_of(vm, call[0].as_class().unwrap_or(classes().ractor), &Arc::new(Life::new(name, place))))
}

/// Takes the Ractor, and an Array of its arguments and then its block.
fn start(vm: &mut Vm, call: &Call) -> Result {
    let contents = vm.to_ary(call[1])?;
    contents.to_vec(vm).into_iter().rev().skip(1).for_each(|argument| shareable::keep_identity(vm, argument));
    let parcel = Parcel(Arc::new(Message::encode_graph_for_ractor(vm, call[1], "args")?));
    let arguments = vm.array(&[call[0], vm.new_data(ClassId::INTERNAL, parcel).value()]);
    let launch = Launch::prepare(vm, sym!("run_ractor").into(), arguments.value())?;
    life(vm, call[0])?.start(launch).map(|()| call[0]).map_err(|error| no_os_thread(vm, &error))
}

/// For one that has ended: its result, or its exception.
fn outcome(vm: &mut Vm, call: &Call) -> Result {
    let (handle, life) = (handle(vm, call[0])?, life(vm, call[0])?);
    if let Some(known) = handle.get(vm).outcome {
        return Ok(known.get(vm));
    }
    let outcome = match life.ending.get() {
        Some(Ending::Value(message)) => message.decode(vm)?,
        Some(Ending::Failure(failure)) => failure.decode(vm),
        Some(Ending::Broken(reason)) => return Err(crate::error(vm, "Ractor::Error", reason)),
        Some(Ending::Nothing | Ending::Interrupted) | None => Value::NIL,
    };
    handle.get_mut(vm).outcome = Some(Held::new(outcome));
    Ok(outcome)
}

/// Gives those that were alive.
fn kill_all(vm: &mut Vm, _: &Call) -> Result {
    let living: Vec<_> = life::living().values().cloned().collect();
    living.iter().filter_map(|life| life.mailbox.get()).for_each(|mailbox| mailbox.post(kill_main_thread));
    let ractors: Vec<_> = living.iter().map(|life| value_of(vm, classes().ractor, life)).collect();
    Ok(vm.array(&ractors).value())
}

pub fn is_moved(value: Value) -> bool {
    value.class_is(classes().moved)
}

/// For a heap that is ending as a Ractor.
pub fn encode_result(vm: &Vm, result: Value) -> Result<Message> {
    shareable::keep_identity(vm, result);
    Message::encode_ractor_result(vm, result)
}
