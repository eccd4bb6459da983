//! One heap's link to the compiler: handing it jobs, and installing what comes back.

use super::library::Claim;
use super::{Inbox, Job, Profile, SharedCode, call_uncompiled, stats};
use crate::base::{ClassId, Unwind, Value};
use crate::code::{Address, Caches, Compiled, EntryPoint, Function, Units, link};
use crate::exec::{Vm, process};
use std::rc::Rc;
use std::sync::Arc;

/// What one heap's compiled code and the interpreter tell each other.
pub(crate) struct Engine {
    /// What the interpreter must do next, while compiled code is deoptimising.
    pub(super) pending: Unwind,
    /// Whether every compiled caller must deoptimise too.
    pub(super) is_stale: bool,
    /// Rust's unwinding, which cannot pass compiled frames and so is carried around them.
    pub(super) unwinding: Option<std::ptr::NonNull<dyn std::any::Any + Send>>,
    /// Under stress, how many more side exits are passed before one is forced.
    pub(super) fuel: u64,
    /// How many the heap has asked for.
    pub(super) compilations: u32,
    /// Where the compiler leaves its results.
    inbox: Option<Arc<Inbox>>,
}

impl Default for Engine {
    fn default() -> Self {
        Self { pending: Unwind::PUSHED, is_stale: false, unwinding: None, fuel: 5, compilations: 0, inbox: None }
    }
}

impl Vm {
    pub(crate) fn new_caches() -> Caches {
        let mut units = Units::new(call_uncompiled);
        if process().jit.settings().is_some_and(|settings| settings.is_stressed) {
            units.stress();
        }
        Caches::new(units, stats::count_discard)
    }

    pub(super) fn submit(
        &mut self,
        entry: &Rc<EntryPoint>,
        claim: Claim,
        profile: Profile,
        cells: Vec<Value>,
        classes: Vec<ClassId>,
    ) {
        self.caches.machine_code.get_mut().begin_request(profile.serial, entry, cells, classes);
        Job { profile, claim, inbox: Arc::downgrade(self.jit.inbox.get_or_insert_default()) }.start();
    }

    #[inline]
    pub(crate) fn install_finished_code(&mut self) {
        for (serial, linked) in self.jit.inbox.as_ref().and_then(|inbox| inbox.take()).unwrap_or_default() {
            let compiled = linked.map(|(shared, links)| self.link_code(shared, &links));
            self.caches.finish_compilation(&self.classes, serial, compiled);
        }
    }

    /// `links` are those that follow the fixed ones.
    pub(super) fn link_code(&mut self, shared: Arc<SharedCode>, links: &[Address]) -> Compiled {
        let mut fixed = [0; link::FIRST_FREE as usize];
        fixed[link::VM as usize] = std::ptr::from_mut(self) as Address;
        fixed[link::ATTENTION as usize] = self.attention_address();
        fixed[link::EXITS as usize] = &raw const shared.exits as Address;
        Compiled {
            // SAFETY: the compiler gives the address of a function of this type, which `shared` owns.
            function: unsafe { std::mem::transmute::<Address, Function>(shared.memory.address()) },
            links: [&fixed, links].concat().into(),
            size: shared.memory.size(),
            may_improve: shared.may_improve,
            assumptions: shared.assumptions.clone(),
            _shared: shared,
        }
    }

    /// For a forked child.
    pub(crate) fn forget_compilations(&mut self) {
        self.caches.machine_code.get_mut().forget_requests();
        self.jit.inbox = None;
    }
}
