//! Making a Range, whose ends must be comparable.

use crate::base::{ClassId, Result, Value};
use crate::exec::Vm;
use crate::object::Range;
use rutile_compiler::sym;
impl Vm {
    pub fn range(&mut self, low: Value, high: Value, exclusive: bool) -> Result<Range> {
        let range = self.blank_range(ClassId::RANGE);
        range.initialize(self, low, high, exclusive)?;
        Ok(range)
    }
}

impl Range {
    /// Checks that the ends are comparable, and freezes a direct instance of Range.
    pub fn initialize(self, vm: &mut Vm, low: Value, high: Value, exclusive: bool) -> Result<()> {
        vm.check_frozen(self.0)?;
        let plain = (low.as_int().is_some() && high.as_int().is_some()) || low.is_nil() || high.is_nil();
        if !plain && vm.try_call(low, sym!("<=>"), &[high])?.is_none_or(Value::is_nil) {
            return Err(vm.argument_error("bad value for range"));
        }
        self.fill(vm, low, high, exclusive);
        if self.0.class() == ClassId::RANGE {
            vm.freeze(self.0);
        }
        Ok(())
    }
}
