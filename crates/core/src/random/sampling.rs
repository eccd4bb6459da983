//! The elements that `Array#sample` takes for its random draws.

use hashbrown::HashMap;
use rutile_vm::prelude::*;

/// `(array, draws)`. It is empty if the generator has removed an element that it drew.
pub fn sample(vm: &mut Vm, call: &Call) -> Result {
    let (array, draws) = (vm.to_ary(call[0])?, vm.to_ary(call[1])?.to_vec(vm));
    let draws = draws.into_iter().map(|draw| draw.as_int().unwrap_or(0) as usize);
    // CRuby reads the same draws in two ways, and a seed should give the same sample here.
    let indices = if draws.len() <= 10 { by_skipping(draws) } else { by_swapping(draws) };
    let items: Option<Vec<_>> = indices.into_iter().map(|index| array.get(vm, index)).collect();
    Ok(vm.array(&items.unwrap_or_default()).into())
}

/// Each draw counts among the indices not yet taken.
fn by_skipping(draws: impl Iterator<Item = usize>) -> Vec<usize> {
    let mut taken = smallvec::SmallVec::<[usize; 10]>::new();
    let take = |draw| {
        let index = taken.iter().fold(draw, |index, &earlier| index + usize::from(index >= earlier));
        taken.insert(index - draw, index);
        index
    };
    draws.map(take).collect()
}

/// The start of a Fisher-Yates shuffle, which records only the indices that have moved.
fn by_swapping(draws: impl ExactSizeIterator<Item = usize>) -> Vec<usize> {
    let mut moved = HashMap::with_capacity(draws.len());
    let swap = |(place, draw): (usize, usize)| {
        let displaced = moved.get(&place).copied().unwrap_or(place);
        moved.insert(place + draw, displaced).unwrap_or(place + draw)
    };
    draws.enumerate().map(swap).collect()
}
