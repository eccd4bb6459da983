//! The C library's calls on socket addresses as bytes, and on its databases.
#![allow(unsafe_code)]

use libc::{c_int, socklen_t};
use rutile_core::system::raw::environment_lock;
use std::ffi::{CStr, CString};
use std::io::{Error, Result};
use std::ptr::{null, null_mut};

/// Room for any socket address or option.
const ROOM: usize = 256;

fn checked(result: isize) -> Result<usize> {
    usize::try_from(result).map_err(|_| Error::last_os_error())
}

/// Gives `call` a buffer and its length, and keeps as much as it says it wrote.
fn filled(call: impl FnOnce(*mut u8, &mut socklen_t) -> c_int) -> Result<(usize, Vec<u8>)> {
    let (mut buffer, mut len) = (vec![0; ROOM], ROOM as socklen_t);
    let result = checked(call(buffer.as_mut_ptr(), &mut len) as isize)?;
    buffer.truncate(len as usize);
    Ok((result, buffer))
}

pub fn socket(domain: c_int, kind: c_int, protocol: c_int) -> Result<usize> {
    // SAFETY: no memory is involved.
    checked(unsafe { libc::socket(domain, kind | libc::SOCK_NONBLOCK | libc::SOCK_CLOEXEC, protocol) } as isize)
}

pub fn socket_pair(domain: c_int, kind: c_int, protocol: c_int) -> Result<[c_int; 2]> {
    let (kind, mut ends) = (kind | libc::SOCK_NONBLOCK | libc::SOCK_CLOEXEC, [0; 2]);
    // SAFETY: there is room for both ends.
    checked(unsafe { libc::socketpair(domain, kind, protocol, ends.as_mut_ptr()) } as isize).map(|_| ends)
}

pub fn bind_or_connect(fd: c_int, address: &[u8], connects: bool) -> Result<usize> {
    let call = if connects { libc::connect } else { libc::bind };
    // SAFETY: the kernel reads only the given length.
    checked(unsafe { call(fd, address.as_ptr().cast(), address.len() as socklen_t) } as isize)
}

pub fn accept(fd: c_int) -> Result<(usize, Vec<u8>)> {
    // SAFETY: the kernel writes at most `len` bytes.
    filled(|address, len| unsafe { libc::accept4(fd, address.cast(), len, libc::SOCK_NONBLOCK | libc::SOCK_CLOEXEC) })
}

pub fn address_of(fd: c_int, is_peer: bool) -> Result<Vec<u8>> {
    let call = if is_peer { libc::getpeername } else { libc::getsockname };
    // SAFETY: the kernel writes at most `len` bytes.
    filled(|address, len| unsafe { call(fd, address.cast(), len) }).map(|(_, address)| address)
}

pub fn option(fd: c_int, level: c_int, name: c_int) -> Result<Vec<u8>> {
    // SAFETY: the kernel writes at most `len` bytes.
    filled(|value, len| unsafe { libc::getsockopt(fd, level, name, value.cast(), len) }).map(|(_, value)| value)
}

pub fn set_option(fd: c_int, level: c_int, name: c_int, value: &[u8]) -> Result<usize> {
    // SAFETY: the kernel reads only the given length.
    checked(unsafe { libc::setsockopt(fd, level, name, value.as_ptr().cast(), value.len() as socklen_t) } as isize)
}

/// The data, the address and the control messages.
pub type Message = [Vec<u8>; 3];

fn header(data: &mut libc::iovec, address: &mut [u8], control: &mut [u8]) -> libc::msghdr {
    let pointer = |bytes: &mut [u8]| if bytes.is_empty() { null_mut() } else { bytes.as_mut_ptr().cast() };
    // SAFETY: all zeros is a valid header.
    let mut header: libc::msghdr = unsafe { std::mem::zeroed() };
    (header.msg_iov, header.msg_iovlen) = (data, 1);
    (header.msg_name, header.msg_namelen) = (pointer(address), address.len() as _);
    (header.msg_control, header.msg_controllen) = (pointer(control), control.len() as _);
    header
}

pub fn send(fd: c_int, data: &[u8], [mut address, mut control]: [Vec<u8>; 2], flags: c_int) -> Result<usize> {
    let mut data = libc::iovec { iov_base: data.as_ptr().cast_mut().cast(), iov_len: data.len() };
    let header = header(&mut data, &mut address, &mut control);
    // SAFETY: the header points at buffers that outlive the call, which only reads them.
    checked(unsafe { libc::sendmsg(fd, &header, flags | libc::MSG_DONTWAIT | libc::MSG_NOSIGNAL) })
}

/// Also gives the flags of the message.
pub fn receive(fd: c_int, data_len: usize, control_len: usize, flags: c_int) -> Result<(Message, c_int)> {
    let [mut data, mut address, mut control] = [data_len, ROOM, control_len].map(|len| vec![0u8; len]);
    let mut vector = libc::iovec { iov_base: data.as_mut_ptr().cast(), iov_len: data.len() };
    let mut header = header(&mut vector, &mut address, &mut control);
    // SAFETY: the header points at buffers that outlive the call, with their true lengths.
    let len = checked(unsafe { libc::recvmsg(fd, &mut header, flags | libc::MSG_DONTWAIT | libc::MSG_CMSG_CLOEXEC) })?;
    data.truncate(len);
    data.shrink_to_fit();
    address.truncate(header.msg_namelen as _);
    control.truncate(header.msg_controllen as _);
    Ok(([data, address, control], header.msg_flags & !libc::MSG_CMSG_CLOEXEC))
}

pub struct Resolved {
    /// The family, the socket type and the protocol.
    pub kind: [c_int; 3],
    pub address: Vec<u8>,
    pub canonical_name: Option<CString>,
}

/// The hints are the family, the socket type, the protocol and the flags. An error is an `EAI_` code.
pub fn resolve(
    host: Option<&CStr>,
    service: Option<&CStr>,
    hints: [c_int; 4],
) -> std::result::Result<Vec<Resolved>, c_int> {
    let _reading = environment_lock().read();
    let (mut first, mut results) = (null_mut(), Vec::new());
    // SAFETY: zeros are valid hints; the list is read only on success, copied, and then freed once.
    unsafe {
        let mut wanted: libc::addrinfo = std::mem::zeroed();
        [wanted.ai_family, wanted.ai_socktype, wanted.ai_protocol, wanted.ai_flags] = hints;
        let code = libc::getaddrinfo(
            host.map_or(null(), CStr::as_ptr),
            service.map_or(null(), CStr::as_ptr),
            &wanted,
            &mut first,
        );
        if code != 0 {
            return Err(code);
        }
        for entry in std::iter::successors(first.as_ref(), |entry| entry.ai_next.as_ref()) {
            results.push(Resolved {
                kind: [entry.ai_family, entry.ai_socktype, entry.ai_protocol],
                address: std::slice::from_raw_parts(entry.ai_addr.cast::<u8>(), entry.ai_addrlen as usize).to_vec(),
                canonical_name: (!entry.ai_canonname.is_null()).then(|| CStr::from_ptr(entry.ai_canonname).to_owned()),
            });
        }
        libc::freeaddrinfo(first);
    }
    Ok(results)
}

/// The names of the host and of the service. An error is an `EAI_` code.
pub fn describe(address: &[u8], flags: c_int) -> std::result::Result<[CString; 2], c_int> {
    const NAME_ROOM: usize = libc::NI_MAXHOST as usize;
    let _reading = environment_lock().read();
    let (mut aligned, len) = ([0u64; ROOM / 8], address.len().min(ROOM));
    let [mut host, mut service] = [[0u8; NAME_ROOM]; 2];
    // SAFETY: the address is copied to where it is aligned, and every buffer is passed with its length.
    let code = unsafe {
        aligned.as_mut_ptr().cast::<u8>().copy_from(address.as_ptr(), len);
        let (host, service, room) = (host.as_mut_ptr().cast(), service.as_mut_ptr().cast(), NAME_ROOM as socklen_t);
        libc::getnameinfo(aligned.as_ptr().cast(), len as socklen_t, host, room, service, room, flags)
    };
    if code == 0 {
        Ok([host, service].map(|name| CStr::from_bytes_until_nul(&name).unwrap_or_default().to_owned()))
    } else {
        Err(code)
    }
}

pub fn resolution_error(code: c_int) -> CString {
    // SAFETY: the result is a static string, whatever the code.
    unsafe { CStr::from_ptr(libc::gai_strerror(code)) }.to_owned()
}

/// The name of every user, or of every group.
pub fn database_names(of_groups: bool) -> Vec<CString> {
    // The C library keeps one cursor for the process, so this lock is taken exclusively.
    let _alone = environment_lock().write();
    // SAFETY: each name is copied before the next call overwrites it.
    unsafe {
        let next = || {
            if of_groups {
                libc::getgrent().as_ref().map(|group| group.gr_name)
            } else {
                libc::getpwent().as_ref().map(|user| user.pw_name)
            }
        };
        let names = std::iter::from_fn(next).map(|name| CStr::from_ptr(name).to_owned()).collect();
        if of_groups {
            libc::endgrent()
        } else {
            libc::endpwent()
        };
        names
    }
}

/// `sysconf`, or `fpathconf` if there is a descriptor. `None` means that there is no limit.
pub fn configuration(fd: Option<c_int>, name: c_int) -> Result<Option<u64>> {
    // SAFETY: errno belongs to this thread, and no other memory is involved.
    let value = unsafe {
        *libc::__errno_location() = 0;
        fd.map_or_else(|| libc::sysconf(name), |fd| libc::fpathconf(fd, name))
    };
    let error = Error::last_os_error();
    if value < 0 && error.raw_os_error() != Some(0) { Err(error) } else { Ok(u64::try_from(value).ok()) }
}

pub fn configuration_text(name: c_int) -> Result<CString> {
    let mut text = [0u8; 4096];
    // SAFETY: the buffer is passed with its length.
    let len = unsafe { libc::confstr(name, text.as_mut_ptr().cast(), text.len()) };
    if len == 0 {
        Err(Error::last_os_error())
    } else {
        Ok(CStr::from_bytes_until_nul(&text).unwrap_or_default().to_owned())
    }
}

/// Who logged in to this session, if anyone did.
pub fn login_name() -> Option<String> {
    unsafe extern "C" {
        fn getlogin_r(name: *mut libc::c_char, size: usize) -> c_int;
    }
    let mut name = [0u8; 256];
    // SAFETY: it writes at most the given number of bytes.
    let status = unsafe { getlogin_r(name.as_mut_ptr().cast(), name.len()) };
    let name = CStr::from_bytes_until_nul(&name).ok().filter(|_| status == 0)?;
    Some(name.to_string_lossy().into_owned())
}
