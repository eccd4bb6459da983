//! What the class table reports, so that caches and machine code can forget what no longer holds.

use crate::base::ClassId;
use rutile_compiler::Sym;
#[derive(Clone, Copy)]
pub(crate) enum Change {
    /// What `owner` and its descendants find under the name may differ.
    Method {
        owner: ClassId,
        name: Sym,
    },
    /// The program has put a method of its own in front of the class's built-in one.
    Override {
        class: ClassId,
        name: Sym,
    },
    Constant(Sym),
    /// Which class holds a class variable may differ: a module was mixed in.
    Ancestry,
    /// An object has another class, such as its new singleton class.
    ObjectClass,
}
