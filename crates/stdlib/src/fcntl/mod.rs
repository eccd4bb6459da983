//! The constants of `fcntl` and `open`.

use rutile_core::c_constants;
use rutile_vm::prelude::*;

pub fn define(boot: &mut Boot) {
    boot.primitive("fcntl_define_module", 0, |vm, _| {
        let mut boot = Boot { vm };
        let module = boot.define_module(ClassId::OBJECT, "Fcntl");
        c_constants!(boot, module, "_":
            F_DUPFD F_DUPFD_CLOEXEC F_GETFD F_SETFD F_GETFL F_SETFL F_GETLK F_SETLK F_SETLKW FD_CLOEXEC F_RDLCK F_UNLCK
            F_WRLCK F_SETPIPE_SZ F_GETPIPE_SZ O_CREAT O_EXCL O_NOCTTY O_TRUNC O_APPEND O_NONBLOCK O_NDELAY O_RDONLY
            O_RDWR O_ACCMODE O_WRONLY);
        Ok(Value::NIL)
    });
}
