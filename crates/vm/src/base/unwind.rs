//! How a function says that control is leaving it, other than by a result.

use super::{Kind, Value};
pub type Result<T = Value> = std::result::Result<T, Unwind>;

/// Why control is leaving. A native method passes it on, unless it is an exception that it handles.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[must_use]
pub struct Unwind(pub(crate) Value);

impl Unwind {
    /// The top frame has changed; go on with it.
    pub(crate) const PUSHED: Self = Self(Value::TRUE);
    /// Another fiber is current; go on with it.
    pub(crate) const SWITCHED: Self = Self(Value::FALSE);

    #[inline(always)]
    pub(crate) fn is_action(self) -> bool {
        !self.0.is_heap()
    }

    pub fn exception(self) -> Option<Value> {
        (self.0.is_heap() && self.0.kind() != Kind::Jump).then_some(self.0)
    }
}
