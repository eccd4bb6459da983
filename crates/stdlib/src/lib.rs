//! Built-in libraries, one folder per require name.
#![deny(unsafe_code)]

mod etc;
mod fcntl;
mod io;
mod raw;
mod socket;

use rutile_vm::Boot;

/// Declares the libraries' primitives. Their classes appear only on `require`.
pub fn define(boot: &mut Boot) {
    etc::define(boot);
    fcntl::define(boot);
    io::define(boot);
    socket::define(boot);
}
