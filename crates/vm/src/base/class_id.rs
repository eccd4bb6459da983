//! Process-wide class ids, and the classes that exist from the start.

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Debug)]
#[repr(transparent)]
pub struct ClassId(pub(crate) u32);

pub(crate) enum Origin {
    Root,
    Subclass(ClassId),
    Module,
}

/// An empty name hides the class from programs.
macro_rules! predefined {
    ($($id:ident $name:literal $origin:expr,)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Position { $($id),* }

        impl ClassId {
            $(pub const $id: Self = Self(Position::$id as u32);)*
        }

        pub(crate) const PREDEFINED: &[(&str, Origin)] = {
            use Origin::*;
            &[$(($name, $origin)),*]
        };
    };
}

// A superclass comes before its subclasses.
predefined! {
    BASIC_OBJECT "BasicObject" Root,
    OBJECT "Object" Subclass(ClassId::BASIC_OBJECT),
    MODULE "Module" Subclass(ClassId::OBJECT),
    CLASS "Class" Subclass(ClassId::MODULE),
    REFINEMENT "Refinement" Subclass(ClassId::MODULE),
    KERNEL "Kernel" Module,
    COMPARABLE "Comparable" Module,
    MATH "Math" Module,
    ENUMERABLE "Enumerable" Module,
    RUTILE "Rutile" Module,
    LAST_RESORT "" Module,
    PRIMITIVE "" Subclass(ClassId::OBJECT),
    INTERNAL "" Subclass(ClassId::BASIC_OBJECT),
    MAIN "" Subclass(ClassId::OBJECT),
    NIL "NilClass" Subclass(ClassId::OBJECT),
    TRUE "TrueClass" Subclass(ClassId::OBJECT),
    FALSE "FalseClass" Subclass(ClassId::OBJECT),
    NUMERIC "Numeric" Subclass(ClassId::OBJECT),
    INTEGER "Integer" Subclass(ClassId::NUMERIC),
    FLOAT "Float" Subclass(ClassId::NUMERIC),
    RATIONAL "Rational" Subclass(ClassId::NUMERIC),
    COMPLEX "Complex" Subclass(ClassId::NUMERIC),
    STRING "String" Subclass(ClassId::OBJECT),
    SYMBOL "Symbol" Subclass(ClassId::OBJECT),
    ENCODING "Encoding" Subclass(ClassId::OBJECT),
    REGEXP "Regexp" Subclass(ClassId::OBJECT),
    MATCH_DATA "MatchData" Subclass(ClassId::OBJECT),
    ARRAY "Array" Subclass(ClassId::OBJECT),
    HASH "Hash" Subclass(ClassId::OBJECT),
    RANGE "Range" Subclass(ClassId::OBJECT),
    PROC "Proc" Subclass(ClassId::OBJECT),
    METHOD "Method" Subclass(ClassId::OBJECT),
    UNBOUND_METHOD "UnboundMethod" Subclass(ClassId::OBJECT),
    BINDING "Binding" Subclass(ClassId::OBJECT),
    THREAD "Thread" Subclass(ClassId::OBJECT),
    FIBER "Fiber" Subclass(ClassId::OBJECT),
    IO "IO" Subclass(ClassId::OBJECT),
    FILE "File" Subclass(ClassId::IO),
    TIME "Time" Subclass(ClassId::OBJECT),
    STRUCT "Struct" Subclass(ClassId::OBJECT),
    DATA "Data" Subclass(ClassId::OBJECT),
    SET "Set" Subclass(ClassId::OBJECT),
    ENUMERATOR "Enumerator" Subclass(ClassId::OBJECT),
    MUTEX "Thread::Mutex" Subclass(ClassId::OBJECT),
    ISOLATED_THREAD "Thread::Isolated" Subclass(ClassId::THREAD),
    EXCEPTION "Exception" Subclass(ClassId::OBJECT),
    NO_MEMORY_ERROR "NoMemoryError" Subclass(ClassId::EXCEPTION),
    SCRIPT_ERROR "ScriptError" Subclass(ClassId::EXCEPTION),
    LOAD_ERROR "LoadError" Subclass(ClassId::SCRIPT_ERROR),
    NOT_IMPLEMENTED_ERROR "NotImplementedError" Subclass(ClassId::SCRIPT_ERROR),
    SYNTAX_ERROR "SyntaxError" Subclass(ClassId::SCRIPT_ERROR),
    SECURITY_ERROR "SecurityError" Subclass(ClassId::EXCEPTION),
    SIGNAL_EXCEPTION "SignalException" Subclass(ClassId::EXCEPTION),
    INTERRUPT "Interrupt" Subclass(ClassId::SIGNAL_EXCEPTION),
    SYSTEM_EXIT "SystemExit" Subclass(ClassId::EXCEPTION),
    SYSTEM_STACK_ERROR "SystemStackError" Subclass(ClassId::EXCEPTION),
    FATAL "fatal" Subclass(ClassId::EXCEPTION),
    STANDARD_ERROR "StandardError" Subclass(ClassId::EXCEPTION),
    ARGUMENT_ERROR "ArgumentError" Subclass(ClassId::STANDARD_ERROR),
    UNCAUGHT_THROW_ERROR "UncaughtThrowError" Subclass(ClassId::ARGUMENT_ERROR),
    ENCODING_ERROR "EncodingError" Subclass(ClassId::STANDARD_ERROR),
    COMPATIBILITY_ERROR "Encoding::CompatibilityError" Subclass(ClassId::ENCODING_ERROR),
    FIBER_ERROR "FiberError" Subclass(ClassId::STANDARD_ERROR),
    IO_ERROR "IOError" Subclass(ClassId::STANDARD_ERROR),
    EOF_ERROR "EOFError" Subclass(ClassId::IO_ERROR),
    INDEX_ERROR "IndexError" Subclass(ClassId::STANDARD_ERROR),
    KEY_ERROR "KeyError" Subclass(ClassId::INDEX_ERROR),
    STOP_ITERATION "StopIteration" Subclass(ClassId::INDEX_ERROR),
    CLOSED_QUEUE_ERROR "ClosedQueueError" Subclass(ClassId::STOP_ITERATION),
    LOCAL_JUMP_ERROR "LocalJumpError" Subclass(ClassId::STANDARD_ERROR),
    NAME_ERROR "NameError" Subclass(ClassId::STANDARD_ERROR),
    NO_METHOD_ERROR "NoMethodError" Subclass(ClassId::NAME_ERROR),
    RANGE_ERROR "RangeError" Subclass(ClassId::STANDARD_ERROR),
    FLOAT_DOMAIN_ERROR "FloatDomainError" Subclass(ClassId::RANGE_ERROR),
    REGEXP_ERROR "RegexpError" Subclass(ClassId::STANDARD_ERROR),
    RUNTIME_ERROR "RuntimeError" Subclass(ClassId::STANDARD_ERROR),
    FROZEN_ERROR "FrozenError" Subclass(ClassId::RUNTIME_ERROR),
    SYSTEM_CALL_ERROR "SystemCallError" Subclass(ClassId::STANDARD_ERROR),
    THREAD_ERROR "ThreadError" Subclass(ClassId::STANDARD_ERROR),
    TYPE_ERROR "TypeError" Subclass(ClassId::STANDARD_ERROR),
    ZERO_DIVISION_ERROR "ZeroDivisionError" Subclass(ClassId::STANDARD_ERROR),
    NO_MATCHING_PATTERN_ERROR "NoMatchingPatternError" Subclass(ClassId::STANDARD_ERROR),
    NO_MATCHING_PATTERN_KEY_ERROR "NoMatchingPatternKeyError" Subclass(ClassId::NO_MATCHING_PATTERN_ERROR),
}

impl ClassId {
    /// Matches no class, for an empty cache.
    pub(crate) const NONE: Self = Self(u32::MAX);

    /// Whether every heap has it.
    #[inline]
    pub fn is_predefined(self) -> bool {
        self.index() < PREDEFINED.len()
    }

    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}
