//! The web server's primitives. One that cannot go on parks its caller and gives true or false, which means "call
//! again". One that refuses a request gives the status to answer with.

mod accept;
mod body;
mod connection;
mod env;
mod request;
mod response;
mod wire;

use rutile_vm::Boot;

pub fn define(boot: &mut Boot) {
    accept::define(boot);
    connection::define(boot);
}
