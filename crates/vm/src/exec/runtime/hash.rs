//! Using a Hash as a program does, which may call a key's `hash` and `eql?`, and may raise.

use crate::base::{ClassId, Kind, Result, Value};
use crate::exec::Vm;
use crate::object::Hash;
impl Hash {
    #[inline(always)]
    fn find(self, vm: &mut Vm, key: Value) -> Result<(u64, Option<usize>)> {
        match self.find_plain(vm, key) {
            Some(found) => Ok(found),
            None => self.find_by_dispatch(vm, key),
        }
    }

    fn find_by_dispatch(self, vm: &mut Vm, key: Value) -> Result<(u64, Option<usize>)> {
        if self.is_stale() {
            self.rebuild(vm)?;
            return self.find(vm, key);
        }
        let hash = vm.hash_of(key)?;
        if let Some(at) = self.position_of(hash, key) {
            return Ok((hash, Some(at)));
        }
        // `eql?` may change the table, so candidates are listed first and found again afterwards.
        for candidate in self.keys_with(vm, hash) {
            if vm.eql(key, candidate)? {
                return Ok((hash, self.position_of(hash, candidate)));
            }
        }
        Ok((hash, None))
    }

    #[inline]
    pub fn get(self, vm: &mut Vm, key: Value) -> Result<Option<Value>> {
        Ok(self.find(vm, key)?.1.map(|at| vm.root(self.value_at(at))))
    }

    #[inline]
    pub fn set(self, vm: &mut Vm, key: Value, value: Value) -> Result<()> {
        vm.check_frozen(self.0)?;
        let found = self.find(vm, key)?;
        if found.1.is_none() && !self.can_grow() {
            return Err(vm.no_memory_error());
        }
        let is_string = key.kind() == Kind::String && vm.classes.real_class(key) == ClassId::STRING;
        self.store(vm, found, key, value, is_string)
            .ok_or_else(|| vm.runtime_error("can't add a new key into hash during iteration"))
    }

    pub fn remove(self, vm: &mut Vm, key: Value) -> Result<Option<Value>> {
        vm.check_frozen(self.0)?;
        Ok(self.find(vm, key)?.1.map(|at| vm.root(self.remove_at(at))))
    }

    /// The same, for a key that an iteration has met at `position`, which needs no search if it is still there.
    pub fn remove_met(self, vm: &mut Vm, position: usize, key: Value) -> Result<()> {
        vm.check_frozen(self.0)?;
        match self.entry_from(vm, position) {
            Some((at, known, _)) if (at, known) == (position, key) => _ = self.remove_at(at),
            _ => _ = self.remove(vm, key)?,
        }
        Ok(())
    }

    /// As `remove_met`, for a new value.
    pub fn set_met(self, vm: &mut Vm, position: usize, key: Value, value: Value) -> Result<()> {
        vm.check_frozen(self.0)?;
        match self.entry_from(vm, position) {
            Some((at, known, _)) if (at, known) == (position, key) => self.set_at(vm, at, value),
            _ => self.set(vm, key, value)?,
        }
        Ok(())
    }

    pub fn shift(self, vm: &mut Vm) -> Result<Option<(Value, Value)>> {
        vm.check_frozen(self.0)?;
        Ok(self.entry_from(vm, 0).map(|(at, key, value)| {
            self.remove_at(at);
            (key, value)
        }))
    }

    pub fn clear(self, vm: &mut Vm) -> Result<()> {
        vm.check_frozen(self.0)?;
        self.remove_all();
        Ok(())
    }

    pub fn replace(self, vm: &mut Vm, other: Hash) -> Result<()> {
        vm.check_frozen(self.0)?;
        if other != self {
            self.refuse_during_iteration(vm, "can't replace hash during iteration")?;
            self.copy_entries(vm, other);
        }
        Ok(())
    }

    fn refuse_during_iteration(self, vm: &Vm, message: &str) -> Result<()> {
        if self.is_iterating() { Err(vm.runtime_error(message)) } else { Ok(()) }
    }

    pub fn rehash(self, vm: &mut Vm) -> Result<()> {
        self.refuse_during_iteration(vm, "rehash during iteration")?;
        vm.check_frozen(self.0)?;
        self.rebuild(vm)
    }

    fn rebuild(self, vm: &mut Vm) -> Result<()> {
        let fresh = vm.hash();
        if self.is_identity() {
            fresh.init_identity(vm);
        }
        fresh.reserve(vm, self.len());
        for (key, value) in self.entries(vm) {
            let found = fresh.find(vm, key)?;
            fresh.store(vm, found, key, value, false);
        }
        self.copy_entries(vm, fresh);
        Ok(())
    }

    pub fn compare_by_identity(self, vm: &mut Vm) -> Result<()> {
        if self.is_identity() {
            return Ok(());
        }
        vm.check_frozen(self.0)?;
        self.refuse_during_iteration(vm, "compare_by_identity during iteration")?;
        self.init_identity(vm);
        self.rebuild(vm)
    }

    pub fn set_default(self, vm: &mut Vm, default: Value, is_proc: bool) -> Result<()> {
        vm.check_frozen(self.0)?;
        self.init_default(vm, default, is_proc);
        Ok(())
    }
}
