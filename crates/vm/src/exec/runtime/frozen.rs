//! The check that comes before every change to an object.

use crate::base::{Kind, Result, Value, flags};
use crate::exec::Vm;
use crate::object::lending::LENT;
use crate::object::{Chill, Str};
use rutile_compiler::sym;

impl Vm {
    /// Comes before every change to an object.
    #[inline(always)]
    pub fn check_frozen(&mut self, object: Value) -> Result<()> {
        if object.is_heap() && !object.header().has(flags::GUARDED) { Ok(()) } else { self.check_guarded(object) }
    }

    #[cold]
    fn check_guarded(&mut self, object: Value) -> Result<()> {
        if object.is_frozen() {
            return Err(self.frozen_error(object));
        }
        if object.as_string().is_some_and(Str::is_chilled) {
            self.thaw(object)?;
            return self.check_frozen(object);
        }
        if matches!(object.kind(), Kind::String | Kind::Array) && object.has_loan() {
            if self.ivar(object, sym!("is_locked")).is_truthy() {
                return Err(self.runtime_error("can't modify string; temporarily locked"));
            }
            object.end_loan();
        }
        self.note_write(object);
        Ok(())
    }

    pub fn chills_strings(&self) -> bool {
        self.chills_strings
    }

    pub fn set_chills_strings(&mut self, chills: bool) {
        self.chills_strings = chills;
    }

    /// Warns about the first change to a chilled string.
    pub(crate) fn thaw(&mut self, object: Value) -> Result<()> {
        let Some(string) = object.as_string().filter(|string| string.is_chilled()) else { return Ok(()) };
        self.require_frames()?;
        let origin = string.chill_origin();
        string.set_chill(None);
        if origin == Some(Chill::Symbol) {
            let message = format!("string returned by :{}.to_s will be frozen in the future", string.text(self));
            return self.warn_deprecated(message);
        }
        self.call(Value::PRIMITIVE, sym!("warn_of_changed_literal"), &[self.ivar(object, sym!("created_at"))]).map(drop)
    }
}

impl Str {
    /// While a String is locked, any change to it raises. It must not be frozen.
    pub fn set_locked(self, vm: &Vm, is_locked: bool) {
        self.lend(vm, 1);
        vm.init_ivar(self.0, sym!("is_locked"), is_locked.into());
    }

    /// For a lent string that C is about to write.
    pub fn check_frozen_and_keep_loan(self, vm: &mut Vm) -> Result<()> {
        vm.check_frozen(self.0).map(|()| self.0.start_loan(LENT))
    }

    #[inline]
    pub fn chill(self, vm: &Vm, origin: Chill) {
        if vm.chills_strings {
            self.set_chill(Some(origin));
        }
    }
}
