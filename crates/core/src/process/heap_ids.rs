//! Process ids for heaps that stand in for forked children.
//!
//! Linux draws the ids of threads and of processes from one pool. So an idle thread's id is one that no process has,
//! which keeps files and locks that are named by it apart, and `kill(id, 0)` tells truly whether the heap lives.

use crate::system::int;
use parking_lot::Mutex;
use rutile_vm::prelude::*;
use rutile_vm::sched::{Interrupt, Mailbox};
use std::sync::{Arc, mpsc};

static HEAPS: Mutex<Vec<(i32, Arc<Mailbox>)>> = Mutex::new(Vec::new());

#[derive(Trace)]
#[trace(skip)]
struct Lease {
    id: i32,
    /// The thread ends when this is dropped.
    _keeper: mpsc::Sender<()>,
}

impl Payload for Lease {}

impl Drop for Lease {
    fn drop(&mut self) {
        HEAPS.lock().retain(|(id, _)| *id != self.id);
    }
}

pub fn define(boot: &mut Boot) {
    boot.primitive("lease_process_id", 0, lease);
    // `(id, signal)`: false if no heap has that id.
    boot.primitive("signal_heap", 2, |_, call| {
        let heap = HEAPS.lock().iter().find(|(id, _)| i64::from(*id) == int(call[0])).map(|(_, heap)| heap.clone());
        match (&heap, int(call[1]) as i32) {
            (Some(heap), libc::SIGKILL) => heap.stop(),
            (Some(heap), signal) => heap.post(move |vm| vm.interrupt(vm.main_thread(), Interrupt::Trap(signal))),
            (None, _) => {}
        }
        Ok(heap.is_some().into())
    });
}

/// `[id, lease]`
fn lease(vm: &mut Vm, _: &Call) -> Result {
    let ((tell, told), (keeper, kept)) = (mpsc::channel(), mpsc::channel());
    let hold = move || tell.send(rustix::thread::gettid().as_raw_pid()).map(|()| kept.recv());
    std::thread::Builder::new().name("rutile-id".into()).spawn(hold).map_err(|error| vm.os_error(error, "fork"))?;
    let id = told.recv().map_err(|_| vm.os_error(std::io::ErrorKind::BrokenPipe.into(), "fork"))?;
    HEAPS.lock().push((id, vm.mailbox().clone()));
    Ok(vm.array(&[id.into(), vm.new_data(ClassId::INTERNAL, Lease { id, _keeper: keeper }).value()]).into())
}
