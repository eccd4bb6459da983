//! Making Rationals and Complexes, which are frozen objects with two hidden parts. Their methods are Ruby.

use crate::integer::stepwise;
use crate::numeric::{big_of, zero_division};
use num_integer::Integer;
use num_traits::Signed;
use rutile_vm::prelude::*;

pub fn define(boot: &mut Boot) {
    boot.primitive("rational", 2, reduce);
    boot.primitive("rational_in_lowest_terms", 2, |vm, call| Ok(rational(vm, call[0], call[1])));
    boot.primitive("complex", 2, |vm, call| {
        Ok(pair(vm, ClassId::COMPLEX, [(sym!("real"), call[0]), (sym!("imaginary"), call[1])]))
    });
}

fn pair(vm: &mut Vm, class: ClassId, parts: [(Sym, Value); 2]) -> Value {
    let number = vm.new_object(class);
    for (name, part) in parts {
        vm.init_ivar(number, name, part);
    }
    vm.freeze(number);
    number
}

fn rational(vm: &mut Vm, numerator: Value, denominator: Value) -> Value {
    pair(vm, ClassId::RATIONAL, [(sym!("numerator"), numerator), (sym!("denominator"), denominator)])
}

fn reduce(vm: &mut Vm, call: &Call) -> Result {
    let (numerator, denominator) = match (call[0].as_int(), call[1].as_int()) {
        (_, Some(0)) => return Err(zero_division(vm)),
        (Some(numerator), Some(denominator)) => {
            let divisor = numerator.gcd(&denominator) * denominator.signum();
            (vm.int(numerator / divisor), vm.int(denominator / divisor))
        }
        _ => {
            let (numerator, denominator) = (big_of(vm, call[0]).into_owned(), big_of(vm, call[1]).into_owned());
            let divisor = stepwise::gcd(vm, &numerator, &denominator)? * denominator.signum();
            let mut reduced = |part| stepwise::divide(vm, part, &divisor).map(|(part, _)| vm.big(part));
            (reduced(&numerator)?, reduced(&denominator)?)
        }
    };
    Ok(rational(vm, numerator, denominator))
}
