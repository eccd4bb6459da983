//! Calling methods, and reading the running call's keywords.

use super::prelude::*;
use rutile_vm::Keywords;

const PASS_KEYWORDS: Int = 1;
const PASS_CALLED_KEYWORDS: Int = 3;

/// The last value is the keywords, if `mode` says so.
pub fn arguments<'call>(vm: &mut Vm, frame: &Frame, this: Value, values: &'call [Value], mode: Int) -> Result<Args<'call>> {
    let has_keywords = mode == PASS_KEYWORDS || (mode == PASS_CALLED_KEYWORDS && frame.invocation().has_keywords);
    let mut args = Args::new(this, values, None);
    if let Some((&last, positional)) = values.split_last().filter(|_| has_keywords) {
        (args.positional, args.keywords) = (positional, Keywords::Hash(vm.to_hash(last)?));
    }
    Ok(args)
}

/// One call from C, before it has a receiver and a name.
#[derive(Clone, Copy)]
pub struct Outgoing {
    argc: Int,
    argv: Values,
    mode: Int,
    block: Option<Block>,
    is_public: bool,
}

impl Outgoing {
    pub fn new(argc: Int, argv: Values, mode: Int) -> Self {
        Self { argc, argv, mode, block: None, is_public: false }
    }

    pub fn with(self, block: Option<Block>) -> Self {
        Self { block, ..self }
    }

    pub fn passing_block(self, frame: &Frame) -> Self {
        self.with(frame.invocation().block)
    }

    fn public(self) -> Self {
        Self { is_public: true, ..self }
    }

    #[inline]
    pub fn make(self, vm: &mut Vm, frame: &Frame, this: Value, call: impl FnOnce(&mut Vm, &Args) -> Result) -> Result {
        let values = list(vm, self.argc, self.argv);
        let args = Args { block: self.block, ..arguments(vm, frame, this, &values, self.mode)? };
        call(vm, &args).and_then(|result| vm.collect_if_due().map(|()| result))
    }

    pub fn send(self, vm: &mut Vm, frame: &Frame, this: Value, name: Sym) -> Result {
        self.make(vm, frame, this, |vm, args| vm.nested(|vm| vm.tail_send(name, args, self.is_public)))
    }

    fn instantiate(self, vm: &mut Vm, frame: &Frame, class: ClassId) -> Result {
        let object = vm.allocate(class)?;
        self.send(vm, frame, object, sym!("initialize")).map(|_| object)
    }

    fn call_super(self, vm: &mut Vm, frame: &Frame) -> Result {
        let Invocation { this, method, .. } = *frame.invocation();
        let method = method.ok_or_else(|| vm.runtime_error("super called outside of method"))?;
        self.make(vm, frame, this, |vm, args| vm.call_next_method(method, args))
    }
}

pub fn forward_list(vm: &mut Vm, method: Sym, this: Value, argc: Int, argv: Values) -> Result {
    let values = list(vm, argc, argv);
    vm.call_original(method, &Args::new(this, &values, None))
}

pub fn forward_with_block(vm: &mut Vm, frame: &Frame, method: Sym, this: Value, values: &[Value]) -> Result {
    vm.call_original(method, &Args::new(this, values, frame.invocation().block))
}

/// Takes the named keywords out of the Hash if there is somewhere to put them. Gives how many it has.
fn take_keywords(vm: &mut Vm, keywords: Value, ids: Values, required: usize, optional: Int, slots: Slot) -> Result<Int> {
    let (allows_others, count) = (optional < 0, required + if optional < 0 { -1 - optional } else { optional } as usize);
    let (hash, names) = (keywords.as_hash().unwrap_or_else(|| vm.hash()), slice(ids, count as i64));
    let names: List = names.iter().map(|&id| super::symbols::symbol_of(id).into()).collect();
    let (mut found, mut missing) = (0, List::new());
    for (index, &name) in names.iter().enumerate() {
        let given = if slots.is_null() || hash.is_empty() { hash.get(vm, name)? } else { hash.remove(vm, name)? };
        found += Int::from(given.is_some());
        missing.extend((given.is_none() && index < required).then_some(name));
        if !slots.is_null() {
            store(slots.wrapping_add(index), given.map_or(UNDEFINED, word));
        }
    }
    let unknown: List = hash.entries(vm).into_iter().map(|(key, _)| key).filter(|key| !names.contains(key)).collect();
    match (missing.is_empty(), allows_others || unknown.is_empty()) {
        (false, _) => Err(vm.keyword_error("missing", &missing)),
        (_, false) => Err(vm.keyword_error("unknown", &unknown)),
        _ => Ok(found),
    }
}

api! { |vm, frame|
    fn rb_funcallv(this: Value, name: Sym, argc: Int, argv: Values) -> Value => {
        Outgoing::new(argc, argv, 0).send(vm, frame, this, name)
    }
    fn rb_funcallv_kw(this: Value, name: Sym, argc: Int, argv: Values, mode: Int) -> Value => {
        Outgoing::new(argc, argv, mode).send(vm, frame, this, name)
    }
    fn rb_funcallv_public_kw(this: Value, name: Sym, argc: Int, argv: Values, mode: Int) -> Value => {
        Outgoing::new(argc, argv, mode).public().send(vm, frame, this, name)
    }
    fn rb_funcall_passing_block_kw(this: Value, name: Sym, argc: Int, argv: Values, mode: Int) -> Value => {
        Outgoing::new(argc, argv, mode).public().passing_block(frame).send(vm, frame, this, name)
    }
    fn rb_funcall_with_block_kw(this: Value, name: Sym, argc: Int, argv: Values, block: Value, mode: Int) -> Value => {
        Outgoing::new(argc, argv, mode).public().with(vm.to_block(block)?).send(vm, frame, this, name)
    }
    fn rb_apply(this: Value, name: Sym, args: Array) -> Value => {
        let args = args.to_vec(vm);
        vm.call(this, name, &args)
    }
    fn rb_check_funcall(this: Value, name: Sym, argc: Int, argv: Values) -> Word => {
        let args = list(vm, argc, argv);
        Ok(vm.try_call(this, name, &args)?.map_or(UNDEFINED, word))
    }
    fn rb_call_super_kw(argc: Int, argv: Values, mode: Int) -> Value => {
        Outgoing::new(argc, argv, mode).passing_block(frame).call_super(vm, frame)
    }
    fn rb_class_new_instance(argc: Int, argv: Values, class: ClassId) -> Value => {
        Outgoing::new(argc, argv, 0).passing_block(frame).instantiate(vm, frame, class)
    }
    fn rb_class_new_instance_kw(argc: Int, argv: Values, class: ClassId, mode: Int) -> Value => {
        Outgoing::new(argc, argv, mode).passing_block(frame).instantiate(vm, frame, class)
    }
    fn rb_obj_call_init_kw(object: Value, argc: Int, argv: Values, mode: Int) -> Void => {
        Outgoing::new(argc, argv, mode).passing_block(frame).send(vm, frame, object, sym!("initialize")).map(drop)
    }
    fn rb_obj_instance_eval(argc: Int, argv: Values, object: Value) -> Value => {
        forward_with_block(vm, frame, sym!("instance_eval"), object, &list(vm, argc, argv))
    }
    fn rb_obj_instance_exec(argc: Int, argv: Values, object: Value) -> Value => {
        forward_with_block(vm, frame, sym!("instance_exec"), object, &list(vm, argc, argv))
    }
    fn rb_mod_module_eval(argc: Int, argv: Values, module: Value) -> Value => {
        forward_with_block(vm, frame, sym!("module_eval"), module, &list(vm, argc, argv))
    }
    fn rb_each(object: Value) -> Value => {
        vm.call_with_args(sym!("each"), &Args::new(object, &[], frame.invocation().block))
    }
    fn rb_respond_to(object: Value, name: Sym) -> Bool => { vm.responds_to(object, name) }
    fn rb_obj_respond_to(object: Value, name: Sym, includes_private: Bool) -> Bool => {
        if includes_private { vm.has_method(object, name, true) } else { vm.responds_to(object, name) }
    }
    fn rb_current_receiver() -> Value => { Ok(frame.invocation().this) }
    fn rb_frame_this_func() -> Word as "ID" => {
        let name = frame.invocation().method.and_then(|method| Some(method.get(vm).method.as_ref()?.name));
        Ok(name.map_or(0, |name| super::symbols::pinned(name).to_c()))
    }
    fn rb_keyword_given_p() -> Bool => { Ok(frame.invocation().has_keywords) }
    fn rb_get_kwargs(
        keywords: Value, ids: Values as "const ID *", required: Int, optional: Int, slots: Slot
    ) -> Int => {
        take_keywords(vm, keywords, ids, required.max(0) as usize, optional, slots)
    }
    fn rb_error_arity(given: Int, min: Int, max: Int) -> Never => {
        Err(vm.arity_error(given as usize, min as usize, max.try_into().ok()))
    }
    fn rb_eval_string(code: Text) -> Value => {
        let args = [code.to_ruby(vm)];
        vm.call_original(sym!("eval"), &Args::new(vm.class_value(ClassId::KERNEL), &args, None))
    }
    fn rb_require(feature: Text) -> Value => { vm.call(vm.main_object(), sym!("require"), &[feature.to_ruby(vm)]) }
    fn rb_require_string(feature: Value) -> Value => { vm.call(vm.main_object(), sym!("require"), &[feature]) }
    fn rb_provide(feature: Text) -> Void => ruby
    fn rb_load(path: Value, wraps: Bool) -> Void => ruby
    fn rb_binding_new() -> Value => { forward(vm, sym!("binding"), &[vm.class_value(ClassId::KERNEL)]) }
}
