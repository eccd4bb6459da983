//! One heap's link to the compiler: handing it jobs, and installing what comes back.

use super::{Inbox, Job, Profile, call_uncompiled, stats};
use crate::base::{ClassId, Unwind, Value};
use crate::code::{Address, Caches, Compiled, EntryPoint, MachineCode, Units};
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
        profile: Profile,
        cells: Vec<Value>,
        classes: Vec<ClassId>,
    ) {
        self.caches.machine_code.get_mut().begin_request(profile.serial, entry, cells, classes);
        Job { profile, inbox: Arc::downgrade(self.jit.inbox.get_or_insert_default()) }.start();
    }

    #[inline]
    pub(crate) fn install_finished_code(&mut self) {
        for (serial, translation) in self.jit.inbox.as_ref().and_then(|inbox| inbox.take()).unwrap_or_default() {
            let compiled = translation.map(|mut translation| Compiled {
                // SAFETY: the compiler gives the address of a function of this type, which the translation owns.
                code: unsafe { std::mem::transmute::<Address, MachineCode>(translation.code.address()) },
                size: translation.code.size(),
                may_improve: translation.may_improve,
                assumptions: std::mem::take(&mut translation.assumptions),
                _memory: Box::new(translation),
            });
            self.caches.finish_compilation(&self.classes, serial, compiled);
        }
    }

    /// For a forked child.
    pub(crate) fn forget_compilations(&mut self) {
        self.caches.machine_code.get_mut().forget_requests();
        self.jit.inbox = None;
    }
}
