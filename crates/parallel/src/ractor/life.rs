//! What all heaps know of one Ractor, from its start to its end.
//!
//! Invariant: the ending is stored, the port closed and the count lowered before a monitor or a joiner hears of the end.
//!
//! Lock order: `monitors`, then a channel's. The list of the living is locked alone.

use crate::channel::{Channel, call::offer};
use crate::copier::{Launch, Message};
use crate::isolated::family::Latch;
use crate::isolated::heap::{self, Ending, Role};
use hashbrown::HashMap;
use parking_lot::{Mutex, MutexGuard};
use rutile_vm::prelude::*;
use rutile_vm::process::process;
use rutile_vm::sched::Mailbox;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::sync::{Arc, LazyLock, OnceLock};

pub struct Life {
    /// 1 for the main one.
    pub number: u64,
    pub name: Option<Message>,
    pub place: String,
    /// The object id of its handles.
    pub passport: OnceLock<i64>,
    pub default_port: Arc<Channel>,
    pub last_port_number: AtomicU64,
    pub mailbox: OnceLock<Arc<Mailbox>>,
    pub latch: Arc<Latch>,
    pub ending: OnceLock<Ending>,
    /// Its `$LOADED_FEATURES`, if its outcome may need a class that it loaded.
    pub features: OnceLock<Message>,
    /// The number of the one Ractor that may take its result.
    successor: OnceLock<u64>,
    monitors: Mutex<Vec<Arc<Channel>>>,
}

/// All but the main one.
static LIVING: LazyLock<Mutex<HashMap<u64, Arc<Life>>>> = LazyLock::new(Mutex::default);

pub fn living() -> MutexGuard<'static, HashMap<u64, Arc<Life>>> {
    notice_fork();
    LIVING.lock()
}

/// Only the main Ractor lives on in a forked child.
#[inline]
pub fn notice_fork() {
    static FORKS_NOTICED: AtomicU32 = AtomicU32::new(0);
    let forks = process().forks.load(Relaxed);
    if FORKS_NOTICED.load(Relaxed) != forks && FORKS_NOTICED.swap(forks, Relaxed) != forks {
        let left_behind = std::mem::take(&mut *LIVING.lock());
        left_behind.values().for_each(|life| life.end(Ending::Nothing));
    }
}

pub fn new_port() -> Arc<Channel> {
    Arc::new(Channel::new(usize::MAX))
}

impl Life {
    pub fn main() -> &'static Arc<Self> {
        static MAIN: LazyLock<Arc<Life>> = LazyLock::new(|| Arc::new(Life::numbered(1, None, String::new())));
        &MAIN
    }

    pub fn new(name: Option<Message>, place: String) -> Self {
        static LAST: AtomicU64 = AtomicU64::new(1);
        Self::numbered(LAST.fetch_add(1, Relaxed) + 1, name, place)
    }

    fn numbered(number: u64, name: Option<Message>, place: String) -> Self {
        let (passport, last_port_number, mailbox, ending, features, successor, monitors) = Default::default();
        let (default_port, latch) = (new_port(), Arc::new(Latch::default()));
        latch.add();
        Self {
            number,
            name,
            place,
            passport,
            default_port,
            last_port_number,
            mailbox,
            latch,
            ending,
            features,
            successor,
            monitors,
        }
    }

    pub fn start(self: Arc<Self>, launch: Launch) -> std::io::Result<()> {
        let (mailbox, running) = (self.mailbox.get_or_init(Mailbox::new).clone(), self.clone());
        living().insert(self.number, self.clone());
        heap::start(mailbox, Arc::new(launch), Role::Ractor, move |ending| running.end(ending))
            .inspect_err(|_| self.end(Ending::Nothing))
    }

    fn end(&self, ending: Ending) {
        LIVING.lock().remove(&self.number);
        let mut monitors = self.monitors.lock();
        if self.ending.set(ending).is_ok() {
            self.default_port.close();
            monitors.drain(..).for_each(|port| self.tell(&port));
            self.latch.remove();
        }
    }

    fn tell(&self, port: &Arc<Channel>) {
        offer(port, Message::symbol(if self.has_aborted() { sym!("aborted") } else { sym!("exited") }));
    }

    /// False if it has ended, in which case the port has been told so.
    pub fn monitor(&self, port: &Arc<Channel>) -> bool {
        let mut monitors = self.monitors.lock();
        let is_alive = self.ending.get().is_none();
        if is_alive {
            monitors.push(port.clone())
        } else {
            self.tell(port)
        }
        is_alive
    }

    pub fn unmonitor(&self, port: &Arc<Channel>) {
        self.monitors.lock().retain(|known| !Arc::ptr_eq(known, port));
    }

    pub fn has_aborted(&self) -> bool {
        matches!(self.ending.get(), Some(Ending::Failure(_)))
    }

    /// Whether that Ractor is the first to ask for the result.
    pub fn claim(&self, asker: u64) -> bool {
        *self.successor.get_or_init(|| asker) == asker
    }

    pub fn status(&self) -> &'static str {
        match self.mailbox.get() {
            _ if self.ending.get().is_some() => "terminated",
            Some(mailbox) if mailbox.is_main_parked() => "blocking",
            _ => "running",
        }
    }
}
