//! Supervisor's primitives. Its arguments are checked in `supervisor.rb`.

mod crashes;
mod threads;
mod tree;

use crate::actor;
use crate::copier::{Launch, Prepared};
use crate::isolated::family::{Family, Member, Permit, await_latch};
use crate::isolated::no_os_thread;
use crashes::News;
use rutile_vm::Moment;
use rutile_vm::prelude::*;
use std::sync::Arc;
use std::time::Duration;
use tree::{Child, Policy, State, Strategy, Tree};

const DEFAULT_BACKOFF: Duration = Duration::from_millis(20);
const DEFAULT_POLICY: Policy = Policy {
    max_restarts: None,
    window: Duration::from_secs(5),
    backoff: DEFAULT_BACKOFF,
    max_backoff: DEFAULT_BACKOFF,
};
const DEFAULT_MAX_CHILDREN: usize = 32;

#[derive(Trace)]
#[trace(skip)]
struct Handle {
    tree: Arc<Tree>,
    max_children: usize,
}

impl Payload for Handle {}

impl Handle {
    fn new(strategy: Strategy, max_children: usize) -> Self {
        Self { tree: Arc::new(Tree::new(strategy, DEFAULT_POLICY)), max_children }
    }
}

pub fn define(boot: &mut Boot) {
    let class = boot.define_class(ClassId::RUTILE, "Supervisor", ClassId::OBJECT);
    boot.class(class)
        .allocator(|heap, class| heap.new_data(class, Handle::new(Strategy::OneForOne, DEFAULT_MAX_CHILDREN)).value())
        .private_keyword_method("initialize", 0..=1, &["max_children"], initialize)
        .method("restart_policy", 1, restart_policy)
        .method("alive?", 1, |vm, call| child(vm, call, |_, child| child.is_alive.into()))
        .method("restart_count", 1, |vm, call| child(vm, call, |vm, child| vm.uint(child.restarts)))
        .method("last_error", 1, |vm, call| {
            child(vm, call, |vm, child| child.last_error.as_deref().map(|error| vm.string(error)).into())
        })
        .method("failed?", 0, |vm, call| Ok(tree(vm, call.this)?.state.lock().failure.is_some().into()));
    threads::define(boot);
    boot.primitive("add_supervised_child", 4, add_child)
        // `(callable, arguments)`
        .primitive("prepare_launch", 2, |vm, call| {
            let launch = Launch::prepare(vm, call[0], call[1])?;
            Ok(vm.new_data(ClassId::INTERNAL, Prepared(Arc::new(launch))).value())
        })
        .primitive("supervisor_failure", 1, |vm, call| {
            Ok(tree(vm, call[0])?.state.lock().failure.as_deref().map(|why| vm.string(why)).into())
        })
        .primitive("await_supervisor", 1, |vm, call| await_latch(vm, tree(vm, call[0])?.latch().clone(), call[0], None))
        .primitive("handle_crashes", 2, |vm, call| {
            tree(vm, call[0])?.crashes.lock().set_handled(call[1].is_truthy());
            Ok(Value::NIL)
        })
        .primitive("next_crash", 1, next_crash)
        .primitive("stop_supervisor", 2, stop)
        .primitive("interrupt_supervisor", 1, |vm, call| {
            tree(vm, call[0]).map(|tree| tree.stop(Some("stopped: Supervisor#stop timed out")).into())
        });
}

fn tree(vm: &Vm, supervisor: Value) -> Result<Arc<Tree>> {
    supervisor
        .as_data::<Handle>()
        .map(|handle| handle.get(vm).tree.clone())
        .ok_or_else(|| vm.type_error(format!("not a usable Supervisor{}", vm.heap_note(supervisor))))
}

fn refuse(vm: &mut Vm, reason: impl AsRef<str>) -> Unwind {
    crate::error(vm, "Rutile::SupervisorError", reason)
}

fn bounded(vm: &Vm, value: Value, what: &str, range: std::ops::RangeInclusive<i64>) -> Result<u64> {
    let number = value.as_int().filter(|number| range.contains(number)).map(|number| number as u64);
    number.ok_or_else(|| vm.type_error(format!("{what} must be an Integer in {}..{}", range.start(), range.end())))
}

fn milliseconds(vm: &Vm, value: Value, what: &str) -> Result<Duration> {
    bounded(vm, value, what, 0..=i32::MAX.into()).map(Duration::from_millis)
}

fn initialize(vm: &mut Vm, call: &Call) -> Result {
    let strategy = match call.get(0).map(Value::as_sym).as_ref().map(|name| name.as_ref().map(Sym::bytes)) {
        None | Some(Some(b"one_for_one")) => Strategy::OneForOne,
        Some(Some(b"one_for_all")) => Strategy::OneForAll,
        Some(Some(b"rest_for_one")) => Strategy::RestForOne,
        _ => return Err(vm.type_error("the strategy must be :one_for_one, :one_for_all or :rest_for_one")),
    };
    let max_children =
        call.keyword(0).map(|limit| bounded(vm, limit, "max_children", 1..=i32::MAX.into())).transpose()?;
    *call.data::<Handle>(vm)?.get_mut(vm) =
        Handle::new(strategy, max_children.map_or(DEFAULT_MAX_CHILDREN, |limit| limit as usize));
    Ok(call.this)
}

fn restart_policy(vm: &mut Vm, call: &Call) -> Result {
    let options = call[0].as_hash().ok_or_else(|| vm.type_error("the restart policy must be a Hash"))?;
    let (mut policy, mut max_backoff) = (DEFAULT_POLICY, None);
    for (key, value) in options.entries(vm) {
        match &*vm.to_sym(key)?.text() {
            name @ "max_restarts" => policy.max_restarts = Some(bounded(vm, value, name, 0..=100)? as usize),
            name @ "within_ms" => policy.window = milliseconds(vm, value, name)?,
            name @ "backoff_ms" => policy.backoff = milliseconds(vm, value, name)?,
            name @ "max_backoff_ms" => max_backoff = Some(milliseconds(vm, value, name)?),
            name => return Err(vm.type_error(format!("unknown restart policy option: {name}"))),
        }
    }
    policy.max_backoff = max_backoff.unwrap_or(policy.backoff);
    if policy.max_backoff < policy.backoff {
        return Err(vm.type_error("max_backoff_ms must not be below backoff_ms"));
    }
    let tree = tree(vm, call.this)?;
    if !tree.state.lock().children.is_empty() {
        return Err(refuse(vm, "the restart policy must be set before the first child is added"));
    }
    tree.state.lock().policy = policy;
    Ok(call.this)
}

fn child(vm: &mut Vm, call: &Call, read: fn(&Vm, &Child) -> Value) -> Result {
    let (index, tree) = (vm.to_int(call[0])?, tree(vm, call.this)?);
    let state = tree.state.lock();
    let child = usize::try_from(index).ok().and_then(|index| state.children.get(index));
    child.map(|child| read(vm, child)).ok_or_else(|| vm.index_error(format!("the supervisor has no child {index}")))
}

/// Takes the supervisor, the callable, an Array of arguments, and the actor that the child serves or nil. In the
/// place of the middle two it takes a prepared launch and its number.
fn add_child(vm: &mut Vm, call: &Call) -> Result {
    let launch = match call[1].as_data::<Prepared>() {
        Some(prepared) => Launch::numbered(&prepared.get(vm).0, call[2]),
        None => Launch::prepare(vm, call[1], call[2])?,
    };
    let queue = call[3].present().map(|actor| actor::queue(vm, actor).cloned()).transpose()?;
    let added = add(vm, call[0], |vm, tree, state| {
        actor::set_index(vm, call[3], state.children.len());
        tree.add_heap(state, launch, Permit::take(vm)?, queue).map_err(|error| no_os_thread(vm, &error))
    });
    added.map(|(_, index)| index.into())
}

/// Has `enrol` add a child and give its index, if the supervisor takes one more.
fn add(
    vm: &mut Vm,
    supervisor: Value,
    enrol: impl FnOnce(&Vm, &Arc<Tree>, &mut State) -> Result<usize>,
) -> Result<(Arc<Tree>, usize)> {
    let tree = tree(vm, supervisor)?;
    let max_children = supervisor.as_data::<Handle>().map_or(0, |handle| handle.get(vm).max_children);
    let mut state = tree.state.lock();
    let reason = match &*state {
        state if state.failure.is_some() => "the supervisor has failed".to_owned(),
        state if state.is_stopping => "the supervisor has been stopped".to_owned(),
        state if state.children.len() >= max_children => {
            format!("the supervisor accepts at most {max_children} children")
        }
        _ => {
            let index = enrol(vm, &tree, &mut state)?;
            drop(state);
            if !Family::members(vm).iter().any(|member| std::ptr::addr_eq(Arc::as_ptr(member), Arc::as_ptr(&tree))) {
                Family::adopt(vm, tree.clone());
            }
            return Ok((tree, index));
        }
    };
    drop(state);
    Err(refuse(vm, reason))
}

/// Ends restarts, and gives whether every child ended within the milliseconds (nil for no limit).
fn stop(vm: &mut Vm, call: &Call) -> Result {
    let (timeout, tree) =
        (call[1].present().map(|timeout| milliseconds(vm, timeout, "the timeout")).transpose()?, tree(vm, call[0])?);
    tree.stop(None);
    await_latch(vm, tree.latch().clone(), call[0], timeout.map(Moment::after))
}

/// Gives a child's index and its exception, or true after waiting for news, or nil once there can be no more.
fn next_crash(vm: &mut Vm, call: &Call) -> Result {
    let tree = tree(vm, call[0])?;
    let mut crashes = tree.crashes.lock();
    let news = crashes.next(!tree.latch().is_open());
    drop(crashes);
    match news {
        News::Crash(crash) => {
            let exception = crash.failure.decode(vm);
            Ok(vm.array(&[crash.child.into(), exception]).into())
        }
        News::NotYet(latch) => await_latch(vm, latch, call[0], None),
        News::NoMore => Ok(Value::NIL),
    }
}
