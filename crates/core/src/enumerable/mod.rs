//! The natives behind Enumerable and Enumerator, whose methods are Ruby.

use rutile_vm::prelude::*;

pub fn define(boot: &mut Boot) {
    boot.primitive("single_valued?", Frameless(1), |vm, call| Ok(single_valued(vm, call[0]).into()));
    boot.primitive("plain_items", Frameless(1), |vm, call| Ok(plain_items(vm, call[0]).into()));
    boot.primitive("block_takes_pair?", 0, block_takes_pair);
    // A lazy stage runs for whoever forces it, which need not be where its block was written.
    boot.primitive("share_last_match", 1, |vm, call| {
        if let Some(scope) = call[0].as_proc().and_then(|block| block.get(vm).env(vm)) {
            vm.share_last_match(scope);
        }
        Ok(Value::NIL)
    });
    // Gives a blank Enumerator its receiver, method, arguments, keywords and size.
    boot.primitive("enumerator_prepare", Frameless(6), |vm, call| {
        let keywords = call[4].as_hash().filter(|keywords| !keywords.is_empty());
        static FIELDS: Fields<5> = Fields::new(["receiver", "method", "arguments", "keywords", "size"]);
        vm.init_fields(call[0], &FIELDS, [call[1], call[2], call[3], keywords.into(), call[5]]);
        Ok(call[0])
    });
    // Whether its `<=>` is built in, and is not Kernel's, which calls `==`.
    boot.primitive("compares_by_value?", Frameless(1), |vm, call| {
        let found = vm.find_method(vm.class_of(call[0]), sym!("<=>")).map(|found| found.get(vm));
        let is_own = |owner: ClassId| owner != ClassId::KERNEL && owner != ClassId::NUMERIC;
        Ok((found.is_some_and(|found| is_own(found.owner)) && vm.is_builtin_method(call[0], sym!("<=>"))).into())
    });
    boot.primitive("builtin_method?", Frameless(2), |vm, call| {
        Ok(call[1].as_sym().is_some_and(|name| vm.is_builtin_method(call[0], name)).into())
    });
    // Moves a window on by one item, and gives a copy of it once it is full.
    boot.primitive("array_slide", 3, |vm, call| {
        let (window, length) = (vm.to_ary(call[0])?, vm.to_int(call[2])? as usize);
        if window.len() == length {
            window.shift(vm)?;
        }
        window.push(vm, call[1])?;
        Ok((window.len() == length).then(|| window.dup(vm)).into())
    });
}

/// Whether the block is a lambda of several parameters, over which a pair does not spread by itself.
fn block_takes_pair(vm: &mut Vm, call: &Call) -> Result {
    let Some(block) = call.block.filter(|&block| vm.block_code(block).is_some_and(|(_, is_lambda)| is_lambda)) else {
        return Ok(Value::FALSE);
    };
    let lambda = vm.block_to_proc(block)?;
    let arity = vm.call(lambda, sym!("arity"), &[])?;
    Ok(arity.as_int().is_some_and(|arity| !(-2..=1).contains(&arity)).into())
}

/// The kind of a source whose `each` is built in and always yields exactly one value.
fn single_valued(vm: &Vm, source: Value) -> Option<Sym> {
    let kind = match source.as_range() {
        Some(range) if range.low(vm).is_integer() && range.high(vm).is_integer() => sym!("integers"),
        None if source.as_array().is_some() => sym!("array"),
        None if source.as_hash().is_none() && vm.classes.real_class(source) != ClassId::SET => return None,
        _ => sym!("other"),
    };
    vm.is_builtin_method(source, sym!("each")).then_some(kind)
}

/// An Array that can be indexed in place of calling `each`, where no program could tell.
fn plain_items(vm: &Vm, source: Value) -> Option<Array> {
    source.as_array().filter(|_| vm.is_builtin_method(source, sym!("each")))
}
