//! Building an Array out of others: concatenation, set operations, flattening and rearranging.

use super::{check_length, count, mutable};
use rutile_vm::prelude::*;
use std::collections::HashSet;

/// Up to this length the set operations search with `eql?` alone, and never call `hash`.
const SMALL: usize = 16;

pub fn define(boot: &mut Boot) {
    boot.class(ClassId::ARRAY)
        .method("+", Frameless(1), plus)
        .method("*", 1, times)
        .method("-", 1, difference)
        .method("difference", 0.., difference)
        .method("&", 1, intersection)
        .method("intersection", 0.., intersection)
        .method("intersect?", 1, intersects)
        .method("|", 1, union)
        .method("union", 0.., union)
        .method("flatten", 0..=1, |vm, call| flatten(vm, call).map(|(values, _)| vm.array(&values).into()))
        .method("flatten!", 0..=1, |vm, call| {
            let array = mutable(vm, call)?;
            let (values, changed) = flatten(vm, call)?;
            if changed { array.assign(vm, &values).map(|()| call.this) } else { Ok(Value::NIL) }
        })
        .method("compact", Frameless(0), |vm, call| {
            let mut values = call.array(vm)?.to_vec(vm);
            values.retain(|value| !value.is_nil());
            Ok(vm.array(&values).into())
        })
        .method("compact!", 0, |vm, call| {
            let length = call.array(vm)?.len();
            rearrange(vm, call, |values| values.retain(|value| !value.is_nil()))?;
            Ok((call.array(vm)?.len() != length).then_some(call.this).into())
        })
        .method("reverse", Frameless(0), |vm, call| rearranged(vm, call, |values| values.reverse()))
        .method("reverse!", 0, |vm, call| permute(vm, call, <[Value]>::reverse))
        .method("rotate", 0..=1, |vm, call| rotation(vm, call).and_then(|rotate| rearranged(vm, call, rotate)))
        .method("rotate!", 0..=1, |vm, call| rotation(vm, call).and_then(|rotate| permute(vm, call, rotate)))
        .method("transpose", 0, transpose);
    boot.primitive("array_uniq", 1, |vm, call| {
        let values = vm.to_ary(call[0])?.to_vec(vm);
        let values = if values.len() > 1 { distinct(vm, values, false)? } else { values };
        Ok(vm.array(&values).into())
    });
    boot.primitive("array_zip_row", Frameless(3), |vm, call| {
        let (others, index) = (vm.to_ary(call[1])?, count(vm, call[2], "negative index")?);
        let item = |column| others.at(vm, column).as_array().map_or(Value::NIL, |other| other.at(vm, index));
        Ok(vm.array_from(others.len() + 1, std::iter::once(call[0]).chain((0..others.len()).map(item))).into())
    });
    boot.primitive("array_pick", Frameless(2), |vm, call| {
        let (array, indices) = (vm.to_ary(call[0])?, vm.to_ary(call[1])?);
        Ok(array.pick(vm, indices).into())
    });
    boot.primitive("array_check_length", 1, |vm, call| {
        let length = call[0].as_int().map_or(usize::MAX, |length| length as usize);
        check_length(vm, length, || vm.range_error("too big to product")).map(|()| Value::NIL)
    });
}

fn rearranged(vm: &mut Vm, call: &Call, change: impl FnOnce(&mut [Value])) -> Result {
    let copy = call.array(vm)?.dup(vm);
    copy.permute(vm, change).map(|()| copy.into())
}

fn permute(vm: &mut Vm, call: &Call, change: impl FnOnce(&mut [Value])) -> Result {
    call.array(vm)?.permute(vm, change).map(|()| call.this)
}

fn rearrange(vm: &mut Vm, call: &Call, change: impl FnOnce(&mut Vec<Value>)) -> Result {
    let array = mutable(vm, call)?;
    let mut values = array.to_vec(vm);
    change(&mut values);
    array.assign(vm, &values)?;
    Ok(call.this)
}

fn rotation(vm: &mut Vm, call: &Call) -> Result<impl FnOnce(&mut [Value]) + use<>> {
    let steps = call.get(0).map_or(Ok(1), |steps| vm.to_int(steps))?;
    Ok(move |values: &mut [Value]| {
        let steps = steps.checked_rem_euclid(values.len() as i64).unwrap_or(0);
        values.rotate_left(steps as usize);
    })
}

fn plus(vm: &mut Vm, call: &Call) -> Result {
    let (array, other) = (call.array(vm)?, vm.to_ary(call[0])?);
    check_length(vm, array.len() + other.len(), || vm.argument_error("argument too big"))?;
    let sum = vm.array_with_capacity(array.len() + other.len());
    sum.concat(vm, array)?;
    sum.concat(vm, other)?;
    Ok(sum.into())
}

fn times(vm: &mut Vm, call: &Call) -> Result {
    let array = call.array(vm)?;
    if let Some(separator) = vm.try_str(call[0])? {
        return super::join::join(vm, array, separator.into());
    }
    let times = count(vm, call[0], "negative argument")?;
    check_length(vm, array.len().saturating_mul(times), || vm.argument_error("argument too big"))?;
    Ok(vm.array(&array.to_vec(vm).repeat(times)).into())
}

/// A set of values under `eql?`.
enum Members {
    Few(Vec<Value>),
    Many(Hash),
}

impl Members {
    fn new(vm: &Vm, few: bool) -> Self {
        if few { Self::Few(Vec::with_capacity(SMALL)) } else { Self::Many(vm.hash()) }
    }

    /// The elements of `array`, to be searched for each of `probes` values.
    fn of(vm: &mut Vm, array: Array, probes: usize) -> Result<Self> {
        let values = array.to_vec(vm);
        if values.len() <= SMALL || probes <= SMALL {
            return Ok(Self::Few(values));
        }
        let hash = vm.hash();
        hash.reserve(vm, values.len());
        values.into_iter().try_for_each(|value| hash.set(vm, value, Value::TRUE))?;
        Ok(Self::Many(hash))
    }

    fn contains(&self, vm: &mut Vm, value: Value) -> Result<bool> {
        match self {
            Self::Many(hash) => Ok(hash.get(vm, value)?.is_some()),
            Self::Few(members) if value.as_int().is_some() || value.as_sym().is_some() => Ok(members.contains(&value)),
            Self::Few(members) => {
                for &member in members {
                    if vm.eql(value, member)? {
                        return Ok(true);
                    }
                }
                Ok(false)
            }
        }
    }

    /// Whether the value was new.
    fn insert(&mut self, vm: &mut Vm, value: Value) -> Result<bool> {
        if let Self::Many(hash) = self {
            let length = hash.len();
            hash.set(vm, value, Value::TRUE)?;
            return Ok(hash.len() > length);
        }
        let new = !self.contains(vm, value)?;
        if let (true, Self::Few(members)) = (new, self) {
            members.push(value);
        }
        Ok(new)
    }
}

fn filter(mut values: Vec<Value>, mut keep: impl FnMut(Value) -> Result<bool>) -> Result<Vec<Value>> {
    let mut kept = 0;
    for index in 0..values.len() {
        values[kept] = values[index];
        kept += usize::from(keep(values[index])?);
    }
    values.truncate(kept);
    Ok(values)
}

fn distinct(vm: &mut Vm, values: Vec<Value>, few: bool) -> Result<Vec<Value>> {
    let mut seen = Members::new(vm, few);
    filter(values, |value| seen.insert(vm, value))
}

fn difference(vm: &mut Vm, call: &Call) -> Result {
    let mut values = call.array(vm)?.to_vec(vm);
    for &other in call.args() {
        let other = vm.to_ary(other)?;
        let unwanted = Members::of(vm, other, values.len())?;
        values = filter(values, |value| Ok(!unwanted.contains(vm, value)?))?;
    }
    Ok(vm.array(&values).into())
}

fn intersection(vm: &mut Vm, call: &Call) -> Result {
    let mut values = call.array(vm)?.to_vec(vm);
    for &other in call.args() {
        let other = vm.to_ary(other)?;
        let wanted = Members::of(vm, other, values.len())?;
        let mut seen = Members::new(vm, values.len() <= SMALL);
        values = filter(values, |value| Ok(wanted.contains(vm, value)? && seen.insert(vm, value)?))?;
    }
    Ok(vm.array(&values).into())
}

fn intersects(vm: &mut Vm, call: &Call) -> Result {
    let (array, other) = (call.array(vm)?, vm.to_ary(call[0])?);
    let wanted = Members::of(vm, other, array.len())?;
    for index in 0..array.len() {
        if wanted.contains(vm, array.at(vm, index))? {
            return Ok(Value::TRUE);
        }
    }
    Ok(Value::FALSE)
}

fn union(vm: &mut Vm, call: &Call) -> Result {
    let mut values = call.array(vm)?.to_vec(vm);
    for &other in call.args() {
        values.extend(vm.to_ary(other)?.to_vec(vm));
    }
    let few = values.len() <= SMALL;
    let values = distinct(vm, values, few)?;
    Ok(vm.array(&values).into())
}

/// The flattened elements, and whether any was nested. Iterative, since nesting may be deep.
fn flatten(vm: &mut Vm, call: &Call) -> Result<(Vec<Value>, bool)> {
    let level = call.get(0).filter(|level| !level.is_nil()).map_or(Ok(-1), |level| vm.to_int(level))?;
    if i32::try_from(level).is_err() {
        let size = if level < 0 { "small" } else { "big" };
        return Err(vm.range_error(format!("integer {level} too {size} to convert to 'int'")));
    }
    let (mut flat, mut changed) = (Vec::new(), false);
    let mut path = vec![(call.array(vm)?, 0)];
    // A cycle leads ever deeper, so only deep Arrays need be remembered to find it.
    let mut deep = HashSet::new();
    while let Some((array, index)) = path.last_mut() {
        let Some(value) = array.get(vm, *index) else {
            if !deep.is_empty() {
                deep.remove(&array.value().bits());
            }
            path.pop();
            continue;
        };
        *index += 1;
        let descend = level < 0 || path.len() as i64 <= level;
        let Some(nested) = (if descend { vm.try_ary(value)? } else { None }) else {
            flat.push(value);
            vm.check_progress(flat.len())?;
            continue;
        };
        if level < 0 && path.len() > SMALL && !deep.insert(nested.value().bits()) {
            return Err(vm.argument_error("tried to flatten recursive array"));
        }
        changed = true;
        path.push((nested, 0));
    }
    Ok((flat, changed))
}

fn transpose(vm: &mut Vm, call: &Call) -> Result {
    let rows = call.array(vm)?.to_vec(vm);
    let mut columns: Vec<Value> = Vec::new();
    for (index, &row) in rows.iter().enumerate() {
        let row = vm.to_ary(row)?.to_vec(vm);
        if index == 0 {
            vm.check_size(row.len().saturating_mul(rows.len()).saturating_mul(size_of::<Value>()))?;
            columns.extend(row.iter().map(|_| vm.array_with_capacity(rows.len()).value()));
        } else if row.len() != columns.len() {
            return Err(vm.index_error(format!("element size differs ({} should be {})", row.len(), columns.len())));
        }
        columns.iter().zip(row).try_for_each(|(&column, value)| vm.to_ary(column)?.push(vm, value))?;
    }
    Ok(vm.array(&columns).into())
}
