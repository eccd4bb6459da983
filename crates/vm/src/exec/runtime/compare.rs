//! Equality, order and hashing of any values, and recursion through them.

use crate::base::{ClassId, Kind, Result, Value};
use crate::exec::Vm;
use crate::object::{HASH_MASK, Str};
use rutile_compiler::{Sym, sym};
use std::cmp::Ordering;
use std::hash::BuildHasher;

impl Vm {
    /// What the built-in `hash` of a String, a number or a plain object gives.
    pub fn builtin_hash(&self, value: Value) -> u64 {
        match value.kind() {
            Kind::String => self.hash_bytes(Str(value).peek()),
            Kind::Float => self.hash_word(value.as_float().map_or(0, f64::to_bits)),
            Kind::BigInteger => self.hasher.hash_one(self.as_big(value)) & HASH_MASK,
            // Each heap has its own object for a class, and a shared Hash has one code for each key.
            Kind::Class => self.hash_word(value.as_class().map_or(0, |class| class.index() as u64)),
            // Addresses differ from one process to the next, and a simulated run must repeat.
            _ if value.is_heap() && self.scheduler.simulation.is_some() => self.hash_word(self.object_id(value).bits()),
            _ => self.hash_word(value.eql_bits()),
        }
    }

    /// Always fits an immediate Integer.
    pub fn hash_of(&mut self, value: Value) -> Result<u64> {
        self.scoped(|vm| vm.compute_hash(value))
    }

    fn compute_hash(&mut self, value: Value) -> Result<u64> {
        let is_builtin = match value.kind() {
            Kind::Immediate | Kind::Float | Kind::BigInteger => true,
            Kind::String => value.class() == ClassId::STRING || self.is_builtin_method(value, sym!("hash")),
            _ => self.has_kernels_method(value.class(), sym!("hash")),
        };
        if is_builtin {
            return Ok(self.builtin_hash(value));
        }
        let hash = self.call(value, sym!("hash"), &[])?;
        let hash = self.to_integer(hash)?;
        Ok(hash.as_int().map_or_else(|| self.builtin_hash(hash), |hash| hash as u64 & HASH_MASK))
    }

    /// `a.equal?(b) || a == b`.
    #[inline]
    pub fn equal(&mut self, lhs: Value, rhs: Value) -> Result<bool> {
        if lhs == rhs
            || lhs.bits() & rhs.bits() & self.caches.fast_paths.integer_tag != 0
            || (lhs.bits() & 7 == 4 && self.caches.fast_paths.atoms)
        {
            return Ok(lhs == rhs);
        }
        if let (Some(left), Some(right)) = (lhs.as_float(), rhs.as_float())
            && self.is_builtin_method(lhs, sym!("=="))
        {
            return Ok(left == right);
        }
        self.compare_by(lhs, rhs, sym!("=="))
    }

    #[inline]
    pub fn eql(&mut self, lhs: Value, rhs: Value) -> Result<bool> {
        let same = lhs.eql_bits() == rhs.eql_bits();
        if same || !lhs.is_heap() { Ok(same) } else { self.compare_by(lhs, rhs, sym!("eql?")) }
    }

    fn compare_by(&mut self, lhs: Value, rhs: Value, method: Sym) -> Result<bool> {
        match (lhs.as_string(), rhs.as_string()) {
            (Some(left), Some(right)) if lhs.class() == self.caches.fast_paths.string => Ok(left.equals(right)),
            _ => self.scoped(|vm| {
                Ok(!vm.has_kernels_method(lhs.class(), method) && vm.call(lhs, method, &[rhs])?.is_truthy())
            }),
        }
    }

    /// `<=>`, which must give an answer.
    #[inline]
    pub fn compare(&mut self, lhs: Value, rhs: Value) -> Result<Ordering> {
        match (lhs.as_int(), rhs.as_int()) {
            (Some(lhs), Some(rhs)) => Ok(lhs.cmp(&rhs)),
            _ => self.compare_slowly(lhs, rhs),
        }
    }

    fn compare_slowly(&mut self, lhs: Value, rhs: Value) -> Result<Ordering> {
        if let Some(order) = lhs.as_float().zip(rhs.as_float()).and_then(|(lhs, rhs)| lhs.partial_cmp(&rhs)) {
            return Ok(order);
        }
        if let (Some(left), Some(right)) = (lhs.as_string(), rhs.as_string())
            && lhs.class() == ClassId::STRING
            && left.encoding() == right.encoding()
        {
            return Ok(left.bytes(self).cmp(right.bytes(self)));
        }
        self.scoped(|vm| {
            let result = vm.call(lhs, sym!("<=>"), &[rhs])?;
            vm.ordering(result, lhs, rhs)
        })
    }

    /// Reads the result of `lhs <=> rhs`.
    pub fn ordering(&mut self, result: Value, lhs: Value, rhs: Value) -> Result<Ordering> {
        if let Some(number) = result.as_int() {
            return Ok(number.cmp(&0));
        }
        if result.is_nil() {
            let other = match rhs.is_heap() && rhs.kind() != Kind::Float {
                true => self.class_text(self.classes.real_class(rhs)),
                false => self.inspect(rhs)?,
            };
            return Err(self.argument_error(format!("comparison of {} with {other} failed", self.class_name_of(lhs))));
        }
        for (operator, order) in [(sym!(">"), Ordering::Greater), (sym!("<"), Ordering::Less)] {
            if self.call(result, operator, &[0.into()])?.is_truthy() {
                return Ok(order);
            }
        }
        Ok(Ordering::Equal)
    }

    /// Notes that this fiber is running the method named `purpose` on the pair. False if it was already, which means a cycle.
    pub fn enter_recursion(&mut self, purpose: Sym, first: Value, second: Value) -> bool {
        self.current_fiber().get_mut(self).recursion.get_or_insert_default().insert((
            purpose,
            first.bits(),
            second.bits(),
        ))
    }

    pub fn leave_recursion(&mut self, purpose: Sym, first: Value, second: Value) {
        self.current_fiber().get_mut(self).recursion.get_or_insert_default().remove(&(
            purpose,
            first.bits(),
            second.bits(),
        ));
    }

    /// Runs `body`, and tells it whether this fiber is already inside `purpose` for the same pair.
    pub fn guard_recursion<T>(
        &mut self,
        purpose: Sym,
        first: Value,
        second: Value,
        body: impl FnOnce(&mut Vm, bool) -> Result<T>,
    ) -> Result<T> {
        self.check_native_stack()?;
        if !self.enter_recursion(purpose, first, second) {
            return body(self, true);
        }
        let result = body(self, false);
        self.leave_recursion(purpose, first, second);
        result
    }
}
