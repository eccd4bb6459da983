//! Changing an Array as a program does, which may raise.

use crate::base::{Result, Value};
use crate::exec::Vm;
use crate::object::Array;
/// CRuby's limit.
const MAX_LEN: usize = isize::MAX as usize / size_of::<Value>();

impl Array {
    #[inline]
    pub fn push(self, vm: &mut Vm, item: Value) -> Result<()> {
        vm.check_frozen(self.0)?;
        if !self.can_grow() {
            return Err(vm.no_memory_error());
        }
        self.append(vm, item);
        Ok(())
    }

    #[inline]
    pub fn pop(self, vm: &mut Vm) -> Result<Option<Value>> {
        vm.check_frozen(self.0)?;
        let last = self.get(vm, self.len().wrapping_sub(1));
        self.shorten(self.len().saturating_sub(1));
        Ok(last)
    }

    #[inline]
    pub fn shift(self, vm: &mut Vm) -> Result<Option<Value>> {
        if self.len() == 1 {
            return self.pop(vm);
        }
        let first = self.get(vm, 0);
        self.splice(vm, 0, 1, &[])?;
        Ok(first)
    }

    pub fn unshift(self, vm: &mut Vm, items: &[Value]) -> Result<()> {
        self.splice(vm, 0, 0, items)
    }

    #[inline]
    pub fn set(self, vm: &mut Vm, index: usize, item: Value) -> Result<()> {
        if index >= self.len() {
            return self.splice(vm, index, 0, &[item]);
        }
        vm.check_frozen(self.0)?;
        self.overwrite(vm, index, item);
        Ok(())
    }

    /// Sets every index of the range, which may reach past the end.
    pub fn fill(self, vm: &mut Vm, range: std::ops::Range<usize>, item: Value) -> Result<()> {
        if !range.is_empty() {
            // That makes it long enough and unshared, and tells the collector of the item.
            self.set(vm, range.end - 1, item)?;
            self.permute_unchecked(vm, |items| items[range].fill(item));
        }
        Ok(())
    }

    /// `change` may only move the items about.
    #[inline]
    pub fn permute(self, vm: &mut Vm, change: impl FnOnce(&mut [Value])) -> Result<()> {
        vm.check_frozen(self.0).map(|()| self.permute_unchecked(vm, change))
    }

    pub fn extend(self, vm: &mut Vm, items: &[Value]) -> Result<()> {
        self.splice(vm, self.len(), 0, items)
    }

    pub fn concat(self, vm: &mut Vm, other: Array) -> Result<()> {
        // A frozen receiver raises before the borrowed items are read; nothing else here runs Ruby.
        if other == self { self.extend(vm, &Vec::from(self.items())) } else { self.extend(vm, other.items()) }
    }

    pub fn truncate(self, vm: &mut Vm, len: usize) -> Result<()> {
        vm.check_frozen(self.0)?;
        self.shorten(len);
        self.trim_buffer(vm);
        Ok(())
    }

    pub fn assign(self, vm: &mut Vm, items: &[Value]) -> Result<()> {
        self.truncate(vm, 0)?;
        self.extend(vm, items)
    }

    /// Replaces `removed` items from `start` on, first padding with nil up to `start`.
    pub fn splice(self, vm: &mut Vm, start: usize, removed: usize, inserted: &[Value]) -> Result<()> {
        vm.check_frozen(self.0)?;
        if start >= MAX_LEN - inserted.len() {
            return Err(vm.index_error(format!("index {start} too big")));
        }
        self.splice_unchecked(vm, start, removed, inserted).ok_or_else(|| vm.no_memory_error())
    }
}
