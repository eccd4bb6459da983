//! The receiver of a native method, as the type that the method needs.

use crate::base::{Result, Unwind};
use crate::code::Call;
use crate::exec::Vm;
use crate::gc::{Data, Payload};
use crate::object::{Array, Hash, Str};
impl Call<'_> {
    #[cold]
    fn wrong_receiver(&self, vm: &Vm) -> Unwind {
        let (actual, owner) = (vm.class_name_of(self.this), self.context.peek().owner);
        if vm.classes.is_a(self.this, owner) {
            return vm.type_error(format!("uninitialized {actual}{}", vm.heap_note(self.this)));
        }
        vm.type_error(format!("wrong argument type {actual} (expected {})", vm.class_name(owner)))
    }

    #[inline]
    pub fn string(&self, vm: &Vm) -> Result<Str> {
        self.this.as_string().ok_or_else(|| self.wrong_receiver(vm))
    }

    #[inline]
    pub fn array(&self, vm: &Vm) -> Result<Array> {
        self.this.as_array().ok_or_else(|| self.wrong_receiver(vm))
    }

    #[inline]
    pub fn hash(&self, vm: &Vm) -> Result<Hash> {
        self.this.as_hash().ok_or_else(|| self.wrong_receiver(vm))
    }

    #[inline]
    pub fn data<T: Payload>(&self, vm: &Vm) -> Result<Data<T>> {
        self.this.as_data().ok_or_else(|| self.wrong_receiver(vm))
    }
}
