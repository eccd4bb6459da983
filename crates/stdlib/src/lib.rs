//! Built-in libraries, one folder per require name.
#![deny(unsafe_code)]

mod bigdecimal;
mod cgi;
mod database;
mod date;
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
mod stringio;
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
    // These define their natives when they are required.
    boot.primitive("define_bigdecimal", 0, bigdecimal::define)
        .primitive("define_cgi", 0, cgi::define)
        .primitive("define_date", 0, date::define)
        .primitive("define_stringio", 0, stringio::define)
        .primitive("define_zlib", 0, zlib::define);
}
