//! The functions of the API, by subject.

/// Declares the modules, and lists their declarations.
macro_rules! subjects {
    ($($module:ident: $($list:ident)+,)*) => {
        $(pub mod $module;)*

        pub fn declarations() -> Vec<&'static str> {
            vec![$($($module::$list),+),*]
        }
    };
}

subjects! {
    arrays: DECLARATIONS,
    blocks: DECLARATIONS,
    calls: DECLARATIONS,
    characters: PLAIN_DECLARATIONS,
    data: DECLARATIONS,
    debugging: DECLARATIONS,
    definitions: DECLARATIONS,
    digests: DECLARATIONS,
    encodings: DECLARATIONS PLAIN_DECLARATIONS,
    errors: DECLARATIONS,
    gvl: DECLARATIONS PLAIN_DECLARATIONS,
    hashes: DECLARATIONS,
    io: DECLARATIONS PLAIN_DECLARATIONS,
    memory: DECLARATIONS PLAIN_DECLARATIONS,
    numbers: DECLARATIONS,
    objects: DECLARATIONS PLAIN_DECLARATIONS,
    packing: DECLARATIONS,
    strings: DECLARATIONS,
    symbols: DECLARATIONS PLAIN_DECLARATIONS,
    tables: PLAIN_DECLARATIONS,
    threads: DECLARATIONS,
    utilities: PLAIN_DECLARATIONS,
    values: DECLARATIONS,
    variables: DECLARATIONS,
}

/// What every subject needs.
mod prelude {
    pub use crate::boundary::*;
    pub use rutile_vm::prelude::*;
}

pub fn define(boot: &mut rutile_vm::Boot) {
    blocks::define(boot);
    data::define(boot);
    digests::define(boot);
    variables::define(boot);
}
