//! The places in code that `TracePoint` can report. They lie beside the instructions, so they cost nothing to run.

/// Where a piece of source starts and ends. Columns count bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Extent {
    pub first_line: i32,
    pub first_column: u32,
    pub last_line: i32,
    pub last_column: u32,
}

/// It is passed just before the instruction at `position` runs.
#[derive(Clone, Copy, Debug)]
pub struct Mark {
    pub position: u32,
    pub line: i32,
    pub kind: MarkKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MarkKind {
    /// A statement starts.
    Line,
    /// The parameters have their values, and the body starts.
    Enter,
    /// On a `Return`.
    Leave,
    /// A `rescue` clause has matched.
    Rescue,
    /// On a `Loop` whose target starts with so many marks that lie before the loop.
    BackEdge { skipped: u16 },
}
