//! A check of the time inside SQLite's long instructions, such as `count(*)`, during which no hook is called.
//! All of them fetch pages, so the page cache's `xFetch` is wrapped.
#![allow(unsafe_code)]

use super::operation::Running;
use libsqlite3_sys as ffi;
use std::cell::Cell;
use std::ffi::{c_int, c_uint};
use std::ptr::NonNull;
use std::sync::OnceLock;

type Fetch = unsafe extern "C" fn(*mut ffi::sqlite3_pcache, c_uint, c_int) -> *mut ffi::sqlite3_pcache_page;

static OWN_FETCH: OnceLock<Option<Fetch>> = OnceLock::new();

thread_local! {
    static WATCHED: Cell<Option<NonNull<Running>>> = const { Cell::new(None) };
}

/// It works only before SQLite is first used. A failure leaves the cache as it was.
pub fn wrap_cache() {
    // SAFETY: the methods are plain data, which SQLite copies out and in. Every other first caller waits here.
    OWN_FETCH.get_or_init(|| unsafe {
        let mut methods: ffi::sqlite3_pcache_methods2 = std::mem::zeroed();
        ffi::sqlite3_config(ffi::SQLITE_CONFIG_GETPCACHE2, &raw mut methods);
        let own = methods.xFetch?;
        methods.xFetch = Some(fetch);
        ffi::sqlite3_config(ffi::SQLITE_CONFIG_PCACHE2, &raw const methods);
        Some(own)
    });
}

/// Tells `running` of the pages that this OS thread fetches during `work`.
pub fn watch<T>(running: &Running, work: impl FnOnce() -> T) -> T {
    let outer = WATCHED.replace(Some(running.into()));
    let outcome = work();
    WATCHED.set(outer);
    outcome
}

unsafe extern "C" fn fetch(cache: *mut ffi::sqlite3_pcache, key: c_uint, mode: c_int) -> *mut ffi::sqlite3_pcache_page {
    if let Some(running) = WATCHED.get() {
        // SAFETY: it belongs to the connection that is fetching. The call may pause here, as the cache is not yet locked.
        unsafe { running.as_ref() }.note_fetch();
    }
    // SAFETY: SQLite's own method gets SQLite's own arguments.
    OWN_FETCH.wait().map_or(std::ptr::null_mut(), |own| unsafe { own(cache, key, mode) })
}
