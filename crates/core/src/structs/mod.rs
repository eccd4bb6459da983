//! What Struct and Data share. A member's value is a hidden instance variable named for its position,
//! and the class holds a hidden `layout`: `[member names, variable names, keyword_init]`.

mod inspect;

use crate::support::hash_codes::is_leaf;
use rutile_vm::prelude::*;
use smallvec::SmallVec;

pub fn define(boot: &mut Boot) {
    boot.class(ClassId::STRUCT)
        .private_method("initialize", Frameless(0..), initialize_struct)
        .method("to_a", Frameless(0), |vm, call| values(vm, call.this))
        .alias("values", "to_a")
        .alias("deconstruct", "to_a")
        .method("[]", Frameless(1), |vm, call| slot(vm, call.this, call[0]).map(|slot| vm.ivar(call.this, slot)))
        .method("[]=", 2, |vm, call| {
            let slot = slot(vm, call.this, call[0])?;
            vm.set_ivar(call.this, slot, call[1]).map(|()| call[1])
        });
    boot.class(ClassId::STRUCT).method("inspect", 0, |vm, call| inspect::inspect(vm, call.this, "struct"));
    boot.class(ClassId::DATA).method("inspect", 0, |vm, call| inspect::inspect(vm, call.this, "data")).method(
        "with",
        0..,
        with,
    );
    for class in [ClassId::STRUCT, ClassId::DATA] {
        boot.class(class)
            .alias("to_s", "inspect")
            .method("to_h", 0, |vm, call| match (pairs(vm, call.this)?.value(), call.block) {
                (pairs, None) => Ok(pairs),
                (pairs, block) => vm.tail_call(pairs, sym!("to_h"), &[], block),
            })
            .method("==", Frameless(1), |vm, call| same(vm, call, sym!("=="), Vm::equal))
            .method("eql?", Frameless(1), |vm, call| same(vm, call, sym!("eql?"), Vm::eql))
            .method("hash", Frameless(0), |vm, call| {
                let class = vm.classes.real_class(call.this);
                let values = Layout::of(vm, class)?.values(vm, call.this);
                crate::support::hash_codes::parts_code(vm, call.this, vm.builtin_hash(vm.class_value(class)), &values)
            });
    }
    boot.primitive("struct_class", 3, new_class);
    boot.primitive("struct_layout", Frameless(1), |vm, call| {
        Ok(Layout::of(vm, call[0].as_class().unwrap_or(vm.class_of(call[0])))?.parts.into())
    });
    boot.primitive("struct_values", Frameless(1), |vm, call| values(vm, call[0]));
    boot.primitive("struct_pairs", 1, |vm, call| pairs(vm, call[0]).map(Value::from));
    boot.primitive("struct_fill", 2, |vm, call| {
        let values = vm.to_ary(call[1])?.to_vec(vm);
        Layout::of(vm, vm.class_of(call[0]))?.fill(vm, call[0], &values);
        Ok(call[0])
    });
    // What `new` does for a Data class with no `initialize` of its own; nil where that may differ.
    boot.primitive("data_plain_new", Frameless(3), |vm, call| {
        let data = vm.allocate(call[0].as_class().unwrap_or(ClassId::DATA))?;
        let (values, keywords) = (vm.to_ary(call[1])?, vm.to_hash(call[2])?);
        let source = if keywords.is_empty() { call[1] } else { call[2] };
        let plain = (values.is_empty() || keywords.is_empty()) && vm.is_builtin_method(data, sym!("initialize"));
        Ok((plain && fill_data(vm, data, source)?).then_some(data).into())
    });
    boot.primitive("data_fill", 2, |vm, call| fill_data(vm, call[0], call[1]).map(Value::from));
}

#[derive(Clone, Copy)]
pub struct Layout {
    parts: Array,
    pub members: Array,
    slots: Array,
}

impl Layout {
    pub fn of(vm: &Vm, class: ClassId) -> Result<Self> {
        let layout = vm.classes.superclasses(class).find_map(|class| {
            let parts = vm.class_ivar(class, sym!("layout")).as_array()?;
            Some(Self { parts, members: parts.at(vm, 0).as_array()?, slots: parts.at(vm, 1).as_array()? })
        });
        layout.ok_or_else(|| vm.type_error("uninitialized struct"))
    }

    pub fn slot(self, vm: &Vm, index: usize) -> Option<Sym> {
        self.slots.get(vm, index)?.as_sym()
    }

    /// Sets every member, to nil where `values` run out.
    pub fn fill(self, vm: &Vm, object: Value, values: &[Value]) {
        for (index, slot) in (0..).map_while(|index| self.slot(vm, index)).enumerate() {
            vm.init_ivar(object, slot, values.get(index).copied().unwrap_or(Value::NIL));
        }
    }

    pub fn values(self, vm: &Vm, object: Value) -> SmallVec<[Value; 8]> {
        (0..).map_while(|index| self.slot(vm, index)).map(|slot| vm.ivar(object, slot)).collect()
    }

    /// Puts each keyword's value in its member's place. False unless every key is a member's Symbol.
    fn merge(self, vm: &mut Vm, keywords: Hash, values: &mut [Value]) -> Result<bool> {
        let mut found = 0;
        for (index, value) in values.iter_mut().enumerate() {
            if let Some(given) = keywords.get(vm, self.members.at(vm, index))? {
                (*value, found) = (given, found + 1);
            }
        }
        Ok(found == keywords.len())
    }
}

/// A subclass with these members, whose `inherited` hook has not run yet.
fn new_class(vm: &mut Vm, call: &Call) -> Result {
    let class = vm.new_class(call[0].as_class().unwrap_or(ClassId::STRUCT));
    let count = vm.to_ary(call[1])?.len();
    let slots: Vec<Value> = (0..count).map(|index| Sym::new(&format!("member{index}")).into()).collect();
    let layout = vm.array(&[call[1], vm.array(&slots).into(), call[2]]);
    vm.init_ivar(vm.class_value(class), sym!("layout"), layout.into());
    Ok(vm.class_value(class))
}

fn values(vm: &mut Vm, object: Value) -> Result {
    Ok(vm.array(&Layout::of(vm, vm.class_of(object))?.values(vm, object)).into())
}

fn pairs(vm: &mut Vm, object: Value) -> Result<Hash> {
    let (layout, pairs) = (Layout::of(vm, vm.class_of(object))?, vm.hash());
    for (index, slot) in (0..).map_while(|index| layout.slot(vm, index)).enumerate() {
        pairs.insert_distinct(vm, layout.members.at(vm, index), vm.ivar(object, slot));
    }
    Ok(pairs)
}

fn with(vm: &mut Vm, call: &Call) -> Result {
    let changes = match call.args() {
        [] => return Ok(call.this),
        [changes] if call.has_keywords => vm.to_hash(*changes)?,
        _ => return Err(vm.arity_error(call.len() - usize::from(call.has_keywords), 0, Some(0))),
    };
    let class = vm.classes.real_class(call.this);
    let layout = Layout::of(vm, class)?;
    let mut values = layout.values(vm, call.this);
    if !vm.has_builtin_method(class, sym!("initialize")) || !layout.merge(vm, changes, &mut values)? {
        return vm.tail_call(Value::PRIMITIVE, sym!("data_with"), &[call.this, changes.into()], None);
    }
    let copy = vm.allocate(class)?;
    layout.fill(vm, copy, &values);
    vm.freeze(copy);
    Ok(copy)
}

fn initialize_struct(vm: &mut Vm, call: &Call) -> Result {
    vm.check_frozen(call.this)?;
    let layout = Layout::of(vm, vm.class_of(call.this))?;
    let keyword_init = layout.parts.at(vm, 2);
    let only_keywords = keyword_init.is_nil() && call.has_keywords && call.len() == 1;
    if !call.args().is_empty() && (keyword_init.is_truthy() || only_keywords) {
        let Some(keywords) = call[0].as_hash().filter(|_| call.len() == 1) else {
            return Err(vm.arity_error(call.len(), 0, Some(0)));
        };
        let mut values = vec![Value::NIL; layout.slots.len()];
        let is_complete = layout.merge(vm, keywords, &mut values)?;
        layout.fill(vm, call.this, &values);
        if is_complete {
            return Ok(Value::NIL);
        }
        return vm.tail_call(Value::PRIMITIVE, sym!("struct_assign_keywords"), &[call.this, call[0]], None);
    }
    if call.len() > layout.slots.len() {
        return Err(vm.argument_error("struct size differs"));
    }
    layout.fill(vm, call.this, call.args());
    Ok(Value::NIL)
}

/// The variable of the member that a name or an index selects.
fn slot(vm: &mut Vm, object: Value, key: Value) -> Result<Sym> {
    let layout = Layout::of(vm, vm.class_of(object))?;
    let size = layout.members.len() as i64;
    if key.as_sym().is_some() || key.as_string().is_some() {
        let name = vm.to_sym(key)?;
        let index = (0..layout.members.len()).find(|&index| layout.members.at(vm, index) == name.into());
        return index.and_then(|index| layout.slot(vm, index)).ok_or_else(|| {
            let error = vm.error(ClassId::NAME_ERROR, format!("no member '{}' in struct", name.text()));
            if let Some(exception) = error.exception() {
                vm.init_ivar(exception, sym!("name"), key);
                vm.init_ivar(exception, sym!("receiver"), object);
            }
            error
        });
    }
    let index = vm.to_int(key)?;
    let (position, side) = if index < 0 { (index + size, "small") } else { (index, "large") };
    let slot = position.try_into().ok().and_then(|position| layout.slot(vm, position));
    slot.ok_or_else(|| vm.index_error(format!("offset {index} too {side} for struct(size:{size})")))
}

/// Fills and freezes a Data if `source`, an Array or a Hash, has a value for each member and no more.
fn fill_data(vm: &mut Vm, data: Value, source: Value) -> Result<bool> {
    let layout = Layout::of(vm, vm.class_of(data))?;
    let (given, values) = if let Some(keywords) = source.as_hash() {
        let found = layout.members.to_vec(vm).into_iter().filter_map(|member| keywords.get(vm, member).transpose());
        (keywords.len(), found.collect::<Result<_>>()?)
    } else {
        let values = vm.to_ary(source)?.to_vec(vm);
        (values.len(), values)
    };
    let fits = given == values.len() && given == layout.members.len();
    if fits {
        layout.fill(vm, data, &values);
        vm.freeze(data);
    }
    Ok(fits)
}

fn same(vm: &mut Vm, call: &Call, name: Sym, test: fn(&mut Vm, Value, Value) -> Result<bool>) -> Result {
    let class = vm.classes.real_class(call.this);
    if call.this == call[0] || class != vm.classes.real_class(call[0]) {
        return Ok((call.this == call[0]).into());
    }
    let layout = Layout::of(vm, class)?;
    let (ours, theirs) = (layout.values(vm, call.this), layout.values(vm, call[0]));
    let compare = |vm: &mut Vm, recursive: bool| {
        for (&a, &b) in ours.iter().zip(&theirs).filter(|_| !recursive) {
            if !test(vm, a, b)? {
                return Ok(Value::FALSE);
            }
        }
        Ok(Value::TRUE)
    };
    if ours.iter().all(|&value| is_leaf(vm, value)) {
        compare(vm, false)
    } else {
        vm.guard_recursion(name, call.this, call[0], compare)
    }
}
