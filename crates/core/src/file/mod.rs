//! File's constants, and the work on paths that needs no file system.

mod glob;
mod path;
mod wildcard;

use crate::c_constants;
use rutile_vm::prelude::*;

pub fn define(boot: &mut Boot) {
    let constants = boot.define_module(ClassId::FILE, "Constants");
    c_constants!(boot, constants, "O_":
        O_RDONLY O_WRONLY O_RDWR O_APPEND O_CREAT O_EXCL O_NONBLOCK O_TRUNC O_NOCTTY O_SYNC O_DSYNC O_RSYNC O_NOFOLLOW
        O_NOATIME O_DIRECT O_TMPFILE LOCK_SH LOCK_EX LOCK_UN LOCK_NB);
    let null = boot.vm.interned_string(b"/dev/null", Encoding::US_ASCII);
    boot.class(constants).constant("NULL", null);
    for (name, flag) in wildcard::FLAGS.into_iter().chain([("BINARY", 0), ("SHARE_DELETE", 0)]) {
        boot.class(constants).constant(name, flag);
    }
    glob::define(boot);
    path::define(boot);
    wildcard::define(boot);
}
