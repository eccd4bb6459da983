//! Built-in libraries, one folder per require name.
#![deny(unsafe_code)]

mod database;
mod digest;
mod erb;
mod etc;
mod fcntl;
mod io;
mod json;
mod mysql2;
mod native;
mod openssl;
mod pg;
mod prism;
mod psych;
mod pty;
mod raw;
mod rutile;
mod socket;
mod sqlite3;
mod strscan;
mod zlib;

use rutile_vm::Boot;

/// Declares the libraries' primitives. Their classes appear only on `require`.
pub fn define(boot: &mut Boot) {
    database::define(boot);
    digest::define(boot);
    erb::define(boot);
    etc::define(boot);
    fcntl::define(boot);
    io::define(boot);
    json::define(boot);
    rutile::http::define(boot);
    mysql2::define(boot);
    openssl::define(boot);
    pg::define(boot);
    prism::define(boot);
    psych::define(boot);
    pty::define(boot);
    socket::define(boot);
    sqlite3::define(boot);
    strscan::define(boot);
    zlib::define(boot);
}
