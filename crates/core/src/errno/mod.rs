//! The Errno classes.

use rutile_vm::prelude::*;

macro_rules! errors {
    ($($name:ident)*) => { [$((stringify!($name), libc::$name)),*] };
}

/// Errors of other systems, which programs may still name.
const FOREIGN: &str = "EAUTH EBADARCH EBADEXEC EBADMACHO EBADRPC ECAPMODE EDEVERR EDOOFUS EFTYPE EIPSEC ELAST ENEEDAUTH \
    ENOATTR ENOPOLICY ENOTCAPABLE EPROCLIM EPROCUNAVAIL EPROGMISMATCH EPROGUNAVAIL EPWROFF EQFULL ERPCMISMATCH ESHLIBVERS";

pub fn define(boot: &mut Boot) {
    let native = errors!(
        EPERM ENOENT ESRCH EINTR EIO ENXIO E2BIG ENOEXEC EBADF ECHILD EAGAIN ENOMEM EACCES EFAULT ENOTBLK EBUSY EEXIST
        EXDEV ENODEV ENOTDIR EISDIR EINVAL ENFILE EMFILE ENOTTY ETXTBSY EFBIG ENOSPC ESPIPE EROFS EMLINK EPIPE EDOM
        ERANGE EDEADLK ENAMETOOLONG ENOLCK ENOSYS ENOTEMPTY ELOOP EWOULDBLOCK ENOMSG EIDRM ECHRNG EL2NSYNC EL3HLT EL3RST
        ELNRNG EUNATCH ENOCSI EL2HLT EBADE EBADR EXFULL ENOANO EBADRQC EBADSLT EDEADLOCK EBFONT ENOSTR ENODATA ETIME
        ENOSR ENONET ENOPKG EREMOTE ENOLINK EADV ESRMNT ECOMM EPROTO EMULTIHOP EDOTDOT EBADMSG EOVERFLOW ENOTUNIQ EBADFD
        EREMCHG ELIBACC ELIBBAD ELIBSCN ELIBMAX ELIBEXEC EILSEQ ERESTART ESTRPIPE EUSERS ENOTSOCK EDESTADDRREQ EMSGSIZE
        EPROTOTYPE ENOPROTOOPT EPROTONOSUPPORT ESOCKTNOSUPPORT EOPNOTSUPP ENOTSUP EPFNOSUPPORT EAFNOSUPPORT EADDRINUSE
        EADDRNOTAVAIL ENETDOWN ENETUNREACH ENETRESET ECONNABORTED ECONNRESET ENOBUFS EISCONN ENOTCONN ESHUTDOWN
        ETOOMANYREFS ETIMEDOUT ECONNREFUSED EHOSTDOWN EHOSTUNREACH EALREADY EINPROGRESS ESTALE EUCLEAN ENOTNAM ENAVAIL
        EISNAM EREMOTEIO EDQUOT ECANCELED EKEYEXPIRED EKEYREJECTED EKEYREVOKED EMEDIUMTYPE ENOKEY ENOMEDIUM
        ENOTRECOVERABLE EOWNERDEAD ERFKILL EHWPOISON
    );
    let module = boot.define_module(ClassId::OBJECT, "Errno");
    let mut classes = Vec::new();
    for (name, number) in [("NOERROR", 0)].into_iter().chain(native).chain(FOREIGN.split(' ').map(|name| (name, 0))) {
        let index = number as usize;
        classes.resize(classes.len().max(index + 1), Value::NIL);
        if classes[index].is_nil() {
            let class = boot.define_class(module, name, ClassId::SYSTEM_CALL_ERROR);
            boot.class(class).constant("Errno", number);
            classes[index] = boot.vm.class_value(class);
        } else {
            boot.class(module).constant(name, classes[index]);
        }
    }
    let classes = boot.vm.array(&classes);
    boot.vm.init_ivar(Value::PRIMITIVE, sym!("errno_classes"), classes.into());
    boot.primitive("errno_description", 1, |vm, call| {
        let message = std::io::Error::from_raw_os_error(vm.to_int(call[0])? as i32).to_string();
        Ok(vm.string(message.split(" (os error").next().unwrap_or_default()).into())
    });
}
