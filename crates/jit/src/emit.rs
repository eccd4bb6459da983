//! Short ways to write Cranelift's IR. Basic blocks may be filled in any order.

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{
    AbiParam, BlockArg, Function, InsertBuilder, MemFlagsData, SigRef, Signature, StackSlot, StackSlotData,
    StackSlotKind, Type, UserFuncName, Value,
};
use cranelift_codegen::isa::CallConv;
use rutile_vm::ClassId;
use rutile_vm::jit::layout::{self, cell};
use rutile_vm::jit::{Address, Helper, Home, Link, Linker, Profile, link};

/// In this crate a plain "block" is always Ruby's.
pub type BasicBlock = cranelift_codegen::ir::Block;

pub const WORD: i32 = 8;
const TRUSTED: MemFlagsData = MemFlagsData::trusted();

pub struct Emitter {
    pub function: Function,
    /// The basic block that instructions are added to.
    pub current: BasicBlock,
    /// The table through which the code reaches its heap, and what that will hold.
    pub links: Value,
    pub linker: Linker,
    home: Option<Home>,
    /// The signatures of callees, indexed by their number of arguments.
    signatures: [Option<SigRef>; 8],
    /// Words on the native stack, for a helper's arguments.
    scratch: StackSlot,
}

fn signature(convention: CallConv, arguments: usize) -> Signature {
    Signature { params: vec![AbiParam::new(I64); arguments], returns: vec![AbiParam::new(I64)], call_conv: convention }
}

/// Emits one instruction, given as a call on Cranelift's builder.
macro_rules! ins {
    ($emitter:expr, $name:ident($($argument:expr),*)) => {{
        // Some callers have the trait in scope already.
        #[allow(unused_imports)]
        use cranelift_codegen::ir::InstBuilder;
        $emitter.with(|builder| builder.$name($($argument),*))
    }};
}
pub(crate) use ins;

impl Emitter {
    /// Starts in the entry basic block. Gives the function's parameter that points to the root frame.
    pub fn new(convention: CallConv, profile: &Profile) -> (Self, Value) {
        let mut function = Function::with_name_signature(UserFuncName::default(), signature(convention, 2));
        let entry = function.dfg.make_block();
        function.layout.append_block(entry);
        let [links, frame] = [(); 2].map(|()| function.dfg.append_block_param(entry, I64));
        let scratch = function.create_sized_stack_slot(StackSlotData::new(StackSlotKind::ExplicitSlot, 0, 3));
        (
            Self {
                function,
                current: entry,
                links,
                linker: Linker::new(profile),
                home: profile.home,
                signatures: [None; _],
                scratch,
            },
            frame,
        )
    }

    pub fn with<T>(&mut self, build: impl for<'a, 'f> FnOnce(InsertBuilder<'f, &'a mut FuncCursor<'f>>) -> T) -> T {
        build(FuncCursor::new(&mut self.function).at_bottom(self.current).ins())
    }

    pub fn new_basic_block(&mut self, is_cold: bool) -> BasicBlock {
        let basic_block = self.function.dfg.make_block();
        self.function.layout.append_block(basic_block);
        if is_cold {
            self.function.layout.set_cold(basic_block);
        }
        basic_block
    }

    pub fn is_cold(&self) -> bool {
        self.function.layout.is_cold(self.current)
    }

    /// A new basic block that is cold if the current one is.
    pub fn next_basic_block(&mut self) -> BasicBlock {
        self.new_basic_block(self.is_cold())
    }

    pub fn param(&mut self, basic_block: BasicBlock, ty: Type) -> Value {
        self.function.dfg.append_block_param(basic_block, ty)
    }

    pub fn jump(&mut self, target: BasicBlock, arguments: &[Value]) {
        let arguments: Vec<BlockArg> = arguments.iter().map(|&value| value.into()).collect();
        ins!(self, jump(target, &arguments));
    }

    pub fn branch(&mut self, condition: Value, if_set: BasicBlock, if_clear: BasicBlock) {
        ins!(self, brif(condition, if_set, &[], if_clear, &[]));
    }

    /// Branches to `other` if the truth of `condition` is `when`, and otherwise continues in a new basic block.
    pub fn branch_off_if(&mut self, condition: Value, when: bool, other: BasicBlock) {
        let next = self.next_basic_block();
        if when {
            self.branch(condition, other, next)
        } else {
            self.branch(condition, next, other)
        }
        self.current = next;
    }

    /// Gives `usual`, or if `condition` is set the value that `rare` computes on a cold path.
    pub fn unless(&mut self, condition: Value, usual: Value, rare: impl FnOnce(&mut Self) -> Value) -> Value {
        let (detour, after) = (self.new_basic_block(true), self.next_basic_block());
        let result = self.param(after, self.function.dfg.value_type(usual));
        ins!(self, brif(condition, detour, &[], after, &[usual.into()]));
        self.current = detour;
        let value = rare(self);
        self.jump(after, &[value]);
        self.current = after;
        result
    }

    pub fn constant(&mut self, bits: u64) -> Value {
        ins!(self, iconst(I64, bits as i64))
    }

    /// For what is at the same place for every heap.
    pub fn address(&mut self, address: Address) -> Value {
        self.constant(address as u64)
    }

    /// Loaded at each use, which is cheaper than a register that must be kept across calls.
    fn load_link(&mut self, link: Link) -> Value {
        self.load(self.links, link as i32 * WORD)
    }

    /// For what each heap has its own of.
    pub fn linked(&mut self, address: Address) -> Value {
        let link = self.linker.link(address);
        if self.home.is_some() { self.address(address) } else { self.load_link(link) }
    }

    pub fn vm(&mut self) -> Value {
        match self.home {
            Some(home) => self.address(home.vm),
            None => self.load_link(link::VM),
        }
    }

    pub fn add(&mut self, value: Value, amount: i64) -> Value {
        if amount == 0 { value } else { ins!(self, iadd_imm_s(value, amount)) }
    }

    pub fn mask(&mut self, value: Value, mask: u64) -> Value {
        ins!(self, band_imm_u(value, mask as i64))
    }

    pub fn compare(&mut self, test: IntCC, value: Value, bits: u64) -> Value {
        ins!(self, icmp_imm_u(test, value, bits as i64))
    }

    pub fn equals(&mut self, value: Value, bits: u64) -> Value {
        self.compare(IntCC::Equal, value, bits)
    }

    pub fn has_tag(&mut self, value: Value, mask: u64, tag: u64) -> Value {
        let masked = self.mask(value, mask);
        self.equals(masked, tag)
    }

    pub fn load_as(&mut self, ty: Type, base: Value, offset: i32) -> Value {
        ins!(self, load(ty, TRUSTED, base, offset))
    }

    pub fn load(&mut self, base: Value, offset: i32) -> Value {
        self.load_as(I64, base, offset)
    }

    /// A load that Cranelift may delay, or drop if it is unused.
    pub fn load_lazily(&mut self, base: Value, offset: i32) -> Value {
        ins!(self, load(I64, TRUSTED.with_readonly().with_can_move(), base, offset))
    }

    pub fn load_from_vm(&mut self, offset: i32) -> Value {
        let vm = self.vm();
        self.load(vm, offset)
    }

    /// Other OS threads write it. The load is atomic so that Cranelift cannot hoist it out of a loop.
    pub fn load_attention(&mut self) -> Value {
        let address = match self.home {
            Some(home) => self.address(home.attention),
            None => self.load_link(link::ATTENTION),
        };
        ins!(self, atomic_load(I32, TRUSTED, address))
    }

    pub fn is_linked(&mut self, word: Value, address: Address) -> Value {
        let linked = self.linked(address);
        ins!(self, icmp(IntCC::Equal, word, linked))
    }

    fn load_lower_half(&mut self, link: Link) -> Value {
        let word = self.load_link(link);
        ins!(self, ireduce(I32, word))
    }

    pub fn has_super_key(&mut self, context: Value, key: u32) -> Value {
        let link = self.linker.link_super_key(key);
        let expected =
            if self.home.is_some() { ins!(self, iconst(I32, i64::from(key))) } else { self.load_lower_half(link) };
        let actual = self.load_as(I32, context, cell::SUPER_KEY);
        ins!(self, icmp(IntCC::Equal, actual, expected))
    }

    pub fn class_number(&mut self, class: ClassId) -> Value {
        match self.linker.link_class(class) {
            Some(link) => self.load_lower_half(link),
            None => ins!(self, iconst(I32, i64::from(layout::class_number(class)))),
        }
    }

    /// The same, for a helper.
    pub fn class_argument(&mut self, class: ClassId) -> Value {
        let number = self.class_number(class);
        ins!(self, uextend(I64, number))
    }

    pub fn has_class(&mut self, cell: Value, class: ClassId) -> Value {
        let (actual, expected) = (self.load_as(I32, cell, cell::CLASS), self.class_number(class));
        ins!(self, icmp(IntCC::Equal, actual, expected))
    }

    pub fn field_equals(&mut self, ty: Type, base: Value, offset: i32, bits: u64) -> Value {
        let field = self.load_as(ty, base, offset);
        self.equals(field, bits)
    }

    pub fn store(&mut self, value: Value, base: Value, offset: i32) {
        ins!(self, store(TRUSTED, value, base, offset));
    }

    pub fn store_constant(&mut self, ty: Type, bits: u64, base: Value, offset: i32) {
        let value = ins!(self, iconst(ty, bits as i64));
        self.store(value, base, offset);
    }

    pub fn store_in_vm(&mut self, value: Value, offset: i32) {
        let vm = self.vm();
        self.store(value, vm, offset);
    }

    pub fn reinterpret(&mut self, ty: Type, value: Value) -> Value {
        ins!(self, bitcast(ty, MemFlagsData::new(), value))
    }

    /// Stores words in a scratch area of the native stack, which the next `spill` overwrites. Gives their address.
    pub fn spill(&mut self, words: &[Value]) -> Value {
        let (scratch, slot) = (self.scratch, &mut self.function.sized_stack_slots[self.scratch]);
        slot.size = slot.size.max(words.len().max(1) as u32 * WORD as u32);
        for (index, &word) in words.iter().enumerate() {
            ins!(self, stack_store(I64, word, scratch, index as i32 * WORD));
        }
        ins!(self, stack_addr(I64, scratch, 0))
    }

    fn call_at(&mut self, function: Value, arguments: &[Value]) -> Value {
        let convention = self.function.signature.call_conv;
        let signature = *self.signatures[arguments.len()]
            .get_or_insert_with(|| self.function.import_signature(signature(convention, arguments.len())));
        let call = ins!(self, call_indirect(signature, function, arguments));
        self.function.dfg.first_result(call)
    }

    pub fn call(&mut self, helper: Helper, arguments: &[Value]) -> Value {
        let (function, vm) = (self.address(helper.address()), self.vm());
        self.call_at(function, &[&[vm], arguments].concat())
    }

    /// Runs a frame of the unit, with whatever code that has now.
    pub fn call_unit(&mut self, unit: Address, frame: Value) -> Value {
        let unit = self.linked(unit);
        let [function, links] = [layout::unit::FUNCTION, layout::unit::LINKS].map(|field| self.load(unit, field));
        self.call_at(function, &[links, frame])
    }
}
