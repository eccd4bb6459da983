//! Summing, with Kahan-Babuska compensation while the terms are Floats.

use crate::numeric::Number;
use rutile_vm::prelude::*;

pub fn define(boot: &mut Boot) {
    boot.primitive("array_sum", Frameless(2), |vm, call| {
        let array = vm.to_ary(call[0])?;
        let add = |total: i64, index: usize| total.checked_add(array.get(vm, index)?.as_int()?);
        if let Some(total) = call[1].as_int().and_then(|initial| (0..array.len()).try_fold(initial, add)) {
            return Ok(vm.int(total));
        }
        let (mut sum, mut index) = (Sum::starting_at(vm, call[1]), 0);
        let mark = vm.root_mark();
        while let Some(term) = array.get(vm, index) {
            (sum, index) = (sum.add(vm, term)?, index + 1);
            if let Sum::Exact(total) | Sum::Generic(total) = sum {
                vm.drop_roots(mark, &[total]);
            }
        }
        Ok(sum.total(vm))
    });
    // Ruby keeps a running sum as an Array that starts out as `[initial]`.
    boot.primitive("sum_add", Frameless(2), |vm, call| {
        let state = vm.to_ary(call[0])?;
        let (total, mode) = match Sum::load(vm, state).add(vm, call[1])? {
            Sum::Exact(total) => (total, Value::NIL),
            Sum::Compensated(total, error) => (vm.float(total), vm.float(error)),
            Sum::Generic(total) => (total, Value::TRUE),
        };
        state.assign(vm, &[total, mode]).map(|()| Value::NIL)
    });
    boot.primitive("sum_total", Frameless(1), |vm, call| {
        vm.to_ary(call[0]).map(|state| Sum::load(vm, state).total(vm))
    });
}

#[derive(Clone, Copy)]
enum Sum {
    /// An Integer or Rational.
    Exact(Value),
    /// A total and the rounding error that it has lost.
    Compensated(f64, f64),
    Generic(Value),
}

fn is_exact(vm: &Vm, value: Value) -> bool {
    value.is_integer() || vm.class_of(value) == ClassId::RATIONAL
}

impl Sum {
    fn starting_at(vm: &Vm, initial: Value) -> Self {
        match initial.as_float() {
            Some(float) => Self::Compensated(float, 0.0),
            None if is_exact(vm, initial) => Self::Exact(initial),
            None => Self::Generic(initial),
        }
    }

    fn load(vm: &Vm, state: Array) -> Self {
        let (total, mode) = (state.at(vm, 0), state.at(vm, 1));
        match total.as_float().zip(mode.as_float()) {
            Some((total, error)) => Self::Compensated(total, error),
            None if mode.is_nil() => Self::starting_at(vm, total),
            None => Self::Generic(total),
        }
    }

    fn total(self, vm: &Vm) -> Value {
        match self {
            Self::Exact(total) | Self::Generic(total) => total,
            Self::Compensated(total, error) => vm.float(total + error),
        }
    }

    #[inline]
    fn add(self, vm: &mut Vm, term: Value) -> Result<Self> {
        Ok(match (self, Number::of(vm, term)) {
            (Self::Exact(total), Number::Small(term)) if let Some(total) = total.as_int() => {
                Self::Exact(vm.int(total + term))
            }
            (Self::Exact(total), Number::Float(term)) => Self::compensate(vm.to_float(total)?, 0.0, term),
            (Self::Exact(total), _) if is_exact(vm, term) => Self::Exact(vm.call(total, sym!("+"), &[term])?),
            (Self::Compensated(total, error), Number::Float(term)) => Self::compensate(total, error, term),
            (Self::Compensated(total, error), _) if is_exact(vm, term) => {
                Self::compensate(total, error, vm.to_float(term)?)
            }
            _ => {
                let total = self.total(vm);
                Self::Generic(vm.call(total, sym!("+"), &[term])?)
            }
        })
    }

    fn compensate(total: f64, error: f64, term: f64) -> Self {
        let next = total + term;
        let lost = if total.abs() >= term.abs() { (total - next) + term } else { (term - next) + total };
        Self::Compensated(next, if next.is_finite() { error + lost } else { 0.0 })
    }
}
