//! Loading extensions.
//!
//! A library's statics hold values, so each heap runs a copy of its own. The first heap to load a file uses the file
//! itself, which then stays loaded, and keeps the libraries that it links to loaded too. Any other loads a copy from
//! memory when it first needs one. Definitions name a function by library and offset, and so serve every heap.

use crate::api::data::wrapper_mark;
use crate::boundary::{Function, Invocation, Slot, State, load, store, word};
use crate::headers::{CLASSES, class_table_symbol};
use parking_lot::Mutex;
use rustix::fs::{MemfdFlags, memfd_create};
use rutile_vm::class::Foreign;
use rutile_vm::prelude::*;
use std::cell::{Cell, RefCell};
use std::ffi::{CStr, CString, OsStr, c_void};
use std::fs::File;
use std::io::{self, Read, Write};
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

/// Stands for Rutile itself and the system's libraries, whose functions are the same in every heap.
const PROCESS: u32 = 0;

struct Library {
    path: PathBuf,
    /// Held open, so that a deploy which replaces the file changes no running program.
    file: File,
    is_claimed: AtomicBool,
}

/// By id. `None` stands for `PROCESS`, and for the code that one heap has made as it ran, as FFI does.
static LIBRARIES: Mutex<Vec<Option<Arc<Library>>>> = Mutex::new(Vec::new());

pub fn define(boot: &mut Boot) {
    boot.primitive("open_extension", 1, open).primitive("start_extension", 2, |vm, call| {
        let library = vm.to_int(call[0])? as u32;
        start(vm, library, call[1].is_truthy()).map(Value::from)
    });
}

struct Copy {
    /// Where it is mapped.
    addresses: Range<usize>,
    /// Set for a copy from memory, which ends with its heap.
    handle: Option<*mut c_void>,
}

impl Drop for Copy {
    fn drop(&mut self) {
        // SAFETY: the heap that ran it is gone.
        self.handle.inspect(|&handle| _ = unsafe { libc::dlclose(handle) });
    }
}

/// One heap's.
#[derive(Default)]
pub struct Copies {
    by_library: RefCell<Vec<Option<Copy>>>,
    generated_code: Cell<Option<u32>>,
}

impl Copies {
    #[inline(always)]
    fn base(&self, library: u32) -> Option<usize> {
        self.by_library.borrow().get(library as usize)?.as_ref().map(|copy| copy.addresses.start)
    }

    fn add(&self, library: u32, copy: Copy) {
        let copies = &mut *self.by_library.borrow_mut();
        copies.resize_with(copies.len().max(library as usize + 1), || None);
        copies[library as usize] = Some(copy);
    }

    /// The name of a function that holds in other heaps too.
    pub fn name(&self, function: Function, arity: i8) -> Foreign {
        let address = function as usize;
        let holds = |copy: &Option<Copy>| copy.as_ref().is_some_and(|copy| copy.addresses.contains(&address));
        let own = self.by_library.borrow().iter().position(holds).map(|library| library as u32);
        let library = own.or_else(|| mapping_of(address).map(|_| PROCESS)).unwrap_or_else(|| self.generated_code());
        Foreign { library, arity, offset: address - self.base(library).unwrap_or(0) }
    }

    fn generated_code(&self) -> u32 {
        self.generated_code.get().unwrap_or_else(|| {
            let library = register(&mut LIBRARIES.lock(), None);
            self.add(library, Copy { addresses: 0..0, handle: None });
            self.generated_code.set(Some(library));
            library
        })
    }
}

/// The function in this heap's copy of its library.
#[inline(always)]
pub fn resolve(vm: &mut Vm, foreign: Foreign) -> Result<Function> {
    let base = State::get(vm).copies.base(foreign.library);
    Ok((base.map_or_else(|| load_inherited(vm, foreign.library), Ok)? + foreign.offset) as Function)
}

#[cold]
fn load_inherited(vm: &mut Vm, library: u32) -> Result<usize> {
    if library == PROCESS {
        return Ok(0);
    }
    vm.call(Value::PRIMITIVE, sym!("load_inherited_extension"), &[library.into()])?;
    Ok(State::get(vm).copies.base(library).expect("it has just been loaded"))
}

fn register(libraries: &mut Vec<Option<Arc<Library>>>, library: Option<Library>) -> u32 {
    if libraries.is_empty() {
        libraries.push(None);
    }
    libraries.push(library.map(Arc::new));
    libraries.len() as u32 - 1
}

fn load_error(vm: &Vm, path: &Path, problem: impl std::fmt::Display) -> Unwind {
    let error = vm.error(ClassId::LOAD_ERROR, format!("{problem} - {}", path.display()));
    vm.with_detail(error, sym!("path"), vm.new_string(path.as_os_str().as_bytes(), Encoding::UTF_8).into())
}

/// Gives the id of the library at a path. It is checked first, since merely loading one for CRuby would run its code.
fn open(vm: &mut Vm, call: &Call) -> Result {
    let path = PathBuf::from(OsStr::from_bytes(vm.to_str(call[0])?.bytes(vm)));
    let mut contents = Vec::new();
    let file = File::open(&path).and_then(|mut file| file.read_to_end(&mut contents).map(|_| file));
    let file = file.map_err(|error| load_error(vm, &path, error))?;
    if memchr::memmem::find(&contents, class_table_symbol().to_bytes_with_nul()).is_none() {
        let problem = "this C extension was built for another Ruby or another release of Rutile. Rebuild it with \
                       Rutile's `gem pristine NAME` or `bundle pristine`, or run its extconf.rb with Rutile and then `make`";
        return Err(load_error(vm, &path, problem));
    }
    let identity = |file: &File| file.metadata().ok().map(|file| (file.dev(), file.ino()));
    let libraries = &mut *LIBRARIES.lock();
    let is_same = |known: &Option<Arc<Library>>| known.as_ref().is_some_and(|it| identity(&it.file) == identity(&file));
    let known = libraries.iter().position(is_same).map(|library| library as u32);
    Ok(known.unwrap_or_else(|| register(libraries, Some(Library { path, file, is_claimed: false.into() }))).into())
}

/// Loads this heap's copy and runs its `Init_`. For a replay, false if the heap has done so before.
fn start(vm: &mut Vm, id: u32, is_replay: bool) -> Result<bool> {
    let state = State::get(vm);
    if is_replay && state.copies.base(id).is_some() {
        return Ok(false);
    }
    let Some(library) = LIBRARIES.lock().get(id as usize).cloned().flatten() else {
        return Err(
            vm.type_error("this method's C code was made by another heap; define it again with Rutile.on_new_heap")
        );
    };
    let fail = |vm: &Vm, error| load_error(vm, &library.path, error);
    let classes = vm.call(Value::PRIMITIVE, sym!("c_classes"), &[class_paths(vm)])?;
    let is_first = !library.is_claimed.swap(true, SeqCst);
    let opened = if is_first { open_library(&library.path) } else { open_copy(&library) };
    let handle =
        opened.inspect_err(|_| library.is_claimed.store(!is_first, SeqCst)).map_err(|error| fail(vm, error))?;

    let stem = library.path.file_stem().unwrap_or_default().as_bytes();
    let initializer = CString::new([b"Init_", stem].concat()).map_err(io::Error::from);
    let initializer = initializer.and_then(|name| symbol(handle, &name)).map_err(|error| fail(vm, error))?;
    let table: *const Slot = symbol(handle, class_table_symbol()).map_err(|error| fail(vm, error))?.cast();
    let classes = vm.to_ary(classes)?.to_vec(vm);
    classes.iter().for_each(|&class| state.keep(vm, class));
    let words = classes.into_iter().map(word).chain([wrapper_mark(vm)?]);
    words.enumerate().for_each(|(index, word)| store(load(table.wrapping_add(index)), word));
    let copy = Copy { addresses: mapping_of(table as usize).unwrap_or(0..0), handle: (!is_first).then_some(handle) };
    // The methods of an earlier copy may still be running.
    std::mem::forget(state.copies.by_library.borrow_mut().get_mut(id as usize).and_then(Option::take));
    state.copies.add(id, copy);

    // SAFETY: that is the type of an `Init_` function.
    let initializer = unsafe { std::mem::transmute::<*mut c_void, extern "C" fn()>(initializer) };
    let was_replaying = state.is_replaying.replace(is_replay);
    let outcome = Invocation::new(vm.main_object()).finish(vm, || initializer());
    state.is_replaying.set(was_replaying);
    outcome.map(|()| true)
}

fn class_paths(vm: &Vm) -> Value {
    let paths: Vec<Value> = CLASSES.split_whitespace().map(|entry| vm.string(entry).into()).collect();
    vm.array(&paths).into()
}

/// Every symbol is bound at once, so that one which Rutile lacks fails the load with its name.
fn open_library(path: &Path) -> io::Result<*mut c_void> {
    let path = CString::new(path.as_os_str().as_bytes())?;
    // SAFETY: the path is a C string. To run the library's code is what the program has asked for.
    checked(unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_NOW | libc::RTLD_LOCAL) })
}

fn open_copy(library: &Library) -> io::Result<*mut c_void> {
    let mut contents = vec![0; library.file.metadata()?.len() as usize];
    library.file.read_exact_at(&mut contents, 0)?;
    let mut copy = File::from(memfd_create(library.path.file_name().unwrap_or_default(), MemfdFlags::CLOEXEC)?);
    copy.write_all(&contents)?;
    // The loader takes a name that it knows for the library that had it, so the slashes spell a number that is new.
    let serial = rutile_vm::serial();
    let spelt: String = (0..u64::BITS).map(|bit| if serial >> bit & 1 == 1 { "./" } else { "/" }).collect();
    open_library(Path::new(&format!("/proc/self/fd/{spelt}{}", copy.as_raw_fd())))
}

fn symbol(handle: *mut c_void, name: &CStr) -> io::Result<*mut c_void> {
    // SAFETY: the handle is open.
    checked(unsafe { libc::dlsym(handle, name.as_ptr()) })
}

fn checked(result: *mut c_void) -> io::Result<*mut c_void> {
    // SAFETY: after a failure, it gives this thread a C string.
    let reason =
        || unsafe { libc::dlerror().as_ref().map(|start| CStr::from_ptr(start).to_string_lossy().into_owned()) };
    if result.is_null() { Err(io::Error::other(reason().unwrap_or_default())) } else { Ok(result) }
}

/// The addresses of the executable or library that has this one.
fn mapping_of(address: usize) -> Option<Range<usize>> {
    unsafe extern "C" fn visit(object: *mut libc::dl_phdr_info, _: usize, search: *mut c_void) -> i32 {
        // SAFETY: the loader describes an object, and `mapping_of` passes this pair.
        let (object, (address, found)) = unsafe { (&*object, &mut *search.cast::<(usize, Option<Range<usize>>)>()) };
        let segments = crate::boundary::slice(object.dlpi_phdr, object.dlpi_phnum).iter();
        let ends =
            segments.filter(|it| it.p_type == libc::PT_LOAD).map(|it| object.dlpi_addr + it.p_vaddr + it.p_memsz);
        *found = Some(object.dlpi_addr as usize..ends.max().unwrap_or(0) as usize).filter(|it| it.contains(address));
        found.is_some().into()
    }

    let mut search = (address, None::<Range<usize>>);
    // SAFETY: `visit` is given the pair that it expects.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut search).cast()) };
    search.1
}
