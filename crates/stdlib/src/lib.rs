//! Built-in libraries, one folder per require name.
#![deny(unsafe_code)]

mod digest;
mod erb;
mod etc;
mod fcntl;
mod io;
mod json;
mod raw;
mod socket;
mod strscan;
mod zlib;

use rutile_vm::Boot;

/// Declares the libraries' primitives. Their classes appear only on `require`.
pub fn define(boot: &mut Boot) {
    digest::define(boot);
    erb::define(boot);
    etc::define(boot);
    fcntl::define(boot);
    io::define(boot);
    json::define(boot);
    socket::define(boot);
    strscan::define(boot);
    zlib::define(boot);
}
