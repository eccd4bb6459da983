//! Numbers that a heap changes all the time, and that a new heap starts at zero.
//!
//! As variables of `Primitive`, each change would have to be copied for the next isolated thread.

use rutile_vm::prelude::*;

pub fn define(boot: &mut Boot) {
    boot.primitive("counter", 1, |vm, call| {
        let name = vm.to_sym(call[0])?;
        Ok(vm.int(get(vm, name)))
    });
    boot.primitive("set_counter", 2, |vm, call| {
        let (name, count) = (vm.to_sym(call[0])?, vm.to_int(call[1])?);
        set(vm, name, count);
        Ok(call[1])
    });
}

pub fn get(vm: &Vm, name: Sym) -> i64 {
    let counters = vm.ivar(Value::PRIMITIVE, sym!("counters")).present();
    counters.and_then(|counters| vm.ivar(counters, name).as_int()).unwrap_or(0)
}

pub fn set(vm: &Vm, name: Sym, count: i64) {
    let counters = vm.ivar(Value::PRIMITIVE, sym!("counters")).present().unwrap_or_else(|| {
        let counters = vm.new_object(ClassId::OBJECT);
        vm.init_ivar(Value::PRIMITIVE, sym!("counters"), counters);
        counters
    });
    vm.init_ivar(counters, name, vm.int(count));
}
