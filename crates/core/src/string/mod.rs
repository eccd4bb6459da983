//! String. The methods that yield are in Ruby, over the primitives declared here.

pub mod basics;
pub mod bytes;
mod case;
mod compatibility;
mod crypt;
mod edit;
pub mod inspect;
mod lines;
mod pad;
mod search;
mod slicing;
mod split;
mod substitute;
mod successor;
mod translate;
mod trim;
mod undump;
mod unicode;

use rutile_vm::prelude::*;

pub fn define(boot: &mut Boot) {
    basics::define(boot);
    bytes::define(boot);
    case::define(boot);
    compatibility::define(boot);
    crypt::define(boot);
    inspect::define(boot);
    lines::define(boot);
    pad::define(boot);
    search::define(boot);
    slicing::define(boot);
    split::define(boot);
    substitute::define(boot);
    successor::define(boot);
    translate::define(boot);
    trim::define(boot);
    undump::define(boot);
    unicode::define(boot);
}
