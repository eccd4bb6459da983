//! Which operators the interpreter and the JIT may run without a call.

use crate::base::ClassId;
use crate::class::DefinitionTable;
use rutile_compiler::{Sym, sym};
/// Which operators still have their built-in meaning, so that the interpreter may inline them.
#[derive(Clone)]
pub(crate) struct FastPaths {
    /// The Integer tag, or 0 once an operator is redefined, so that one test checks both.
    pub integer_tag: u64,
    /// Likewise, the Float tag or a value that no tag has.
    pub float_tag: u64,
    /// The class whose instances qualify, or `ClassId::NONE`.
    pub array: ClassId,
    pub hash: ClassId,
    pub string: ClassId,
    /// Symbols, nil, true and false.
    pub atoms: bool,
    pub proc_call: bool,
    /// The classes as they were built.
    pub(crate) originals: DefinitionTable,
}

impl Default for FastPaths {
    fn default() -> Self {
        use ClassId as C;
        Self {
            integer_tag: 1,
            float_tag: 2,
            array: C::ARRAY,
            hash: C::HASH,
            string: C::STRING,
            atoms: true,
            proc_call: true,
            originals: DefinitionTable::default(),
        }
    }
}

const INLINED: [&str; 21] = [
    "+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>", "==", "!=", "<", "<=", ">", ">=", "===", "[]", "[]=", "!",
    "call",
];

impl FastPaths {
    fn flags(&self) -> impl PartialEq + use<> {
        (self.integer_tag, self.float_tag, self.array, self.hash, self.string, self.atoms, self.proc_call)
    }

    /// The program has overridden a method of the class. True if that ends a fast path.
    pub(crate) fn note_override(&mut self, class: ClassId, name: Sym) -> bool {
        if !INLINED.iter().any(|inlined| inlined.as_bytes() == name.bytes()) {
            return false;
        }
        let before = self.flags();
        match class {
            _ if name == sym!("call") => self.proc_call &= class != ClassId::PROC,
            ClassId::INTEGER => self.integer_tag = 0,
            ClassId::FLOAT => self.float_tag = u64::MAX,
            ClassId::ARRAY => self.array = ClassId::NONE,
            ClassId::HASH => self.hash = ClassId::NONE,
            ClassId::STRING => self.string = ClassId::NONE,
            ClassId::SYMBOL | ClassId::NIL | ClassId::TRUE | ClassId::FALSE => self.atoms = false,
            ClassId::OBJECT | ClassId::KERNEL | ClassId::BASIC_OBJECT => self.atoms = false,
            _ => {}
        }
        before != self.flags()
    }
}
