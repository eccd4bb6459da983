//! Short ways to write Cranelift's IR. Blocks may be added to in any order until they end.

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{
    AbiParam, Block, BlockArg, Function, InsertBuilder, MemFlagsData, SigRef, Signature, StackSlot, StackSlotData,
    StackSlotKind, Type, UserFuncName, Value,
};
use cranelift_codegen::isa::CallConv;
use rutile_vm::compiled::{Address, Helper};

pub const WORD: i32 = 8;
const TRUSTED: MemFlagsData = MemFlagsData::trusted();

pub struct Emitter {
    pub function: Function,
    pub block: Block,
    vm: Address,
    /// By the number of arguments.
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
        #[allow(unused_imports)]
        use cranelift_codegen::ir::InstBuilder;
        $emitter.with(|builder| builder.$name($($argument),*))
    }};
}
pub(crate) use ins;

impl Emitter {
    /// Starts in the entry block. Gives the parameter that points to the frame.
    pub fn new(convention: CallConv, vm: Address) -> (Self, Value) {
        let mut function = Function::with_name_signature(UserFuncName::default(), signature(convention, 2));
        let block = function.dfg.make_block();
        function.layout.append_block(block);
        let [_vm, frame] = [(); 2].map(|()| function.dfg.append_block_param(block, I64));
        let scratch = function.create_sized_stack_slot(StackSlotData::new(StackSlotKind::ExplicitSlot, 0, 3));
        (Self { function, block, vm, signatures: [None; _], scratch }, frame)
    }

    pub fn with<T>(&mut self, build: impl for<'a, 'f> FnOnce(InsertBuilder<'f, &'a mut FuncCursor<'f>>) -> T) -> T {
        build(FuncCursor::new(&mut self.function).at_bottom(self.block).ins())
    }

    pub fn new_block(&mut self, is_cold: bool) -> Block {
        let block = self.function.dfg.make_block();
        self.function.layout.append_block(block);
        if is_cold {
            self.function.layout.set_cold(block);
        }
        block
    }

    pub fn is_cold(&self) -> bool {
        self.function.layout.is_cold(self.block)
    }

    /// A block that is as cold as the current one.
    pub fn next_block(&mut self) -> Block {
        self.new_block(self.is_cold())
    }

    pub fn param(&mut self, block: Block, ty: Type) -> Value {
        self.function.dfg.append_block_param(block, ty)
    }

    pub fn jump(&mut self, target: Block, arguments: &[Value]) {
        let arguments: Vec<BlockArg> = arguments.iter().map(|&value| value.into()).collect();
        ins!(self, jump(target, &arguments));
    }

    pub fn branch(&mut self, condition: Value, if_set: Block, if_clear: Block) {
        ins!(self, brif(condition, if_set, &[], if_clear, &[]));
    }

    /// Goes to `other` if the truth of `condition` is `when`, and otherwise on in a new block.
    pub fn leave_if(&mut self, condition: Value, when: bool, other: Block) {
        let next = self.next_block();
        if when {
            self.branch(condition, other, next)
        } else {
            self.branch(condition, next, other)
        }
        self.block = next;
    }

    /// `usual`, unless `condition` is set: then what `rare` gives, out of line.
    pub fn unless(&mut self, condition: Value, usual: Value, rare: impl FnOnce(&mut Self) -> Value) -> Value {
        let (detour, after) = (self.new_block(true), self.next_block());
        let result = self.param(after, self.function.dfg.value_type(usual));
        ins!(self, brif(condition, detour, &[], after, &[usual.into()]));
        self.block = detour;
        let value = rare(self);
        self.jump(after, &[value]);
        self.block = after;
        result
    }

    pub fn constant(&mut self, bits: u64) -> Value {
        ins!(self, iconst(I64, bits as i64))
    }

    pub fn address(&mut self, address: Address) -> Value {
        self.constant(address as u64)
    }

    pub fn vm(&mut self) -> Value {
        self.address(self.vm)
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

    /// A load that may be made at any later time, or never.
    pub fn load_lazily(&mut self, base: Value, offset: i32) -> Value {
        ins!(self, load(I64, TRUSTED.with_readonly().with_can_move(), base, offset))
    }

    pub fn load_from_vm(&mut self, offset: i32) -> Value {
        let vm = self.vm();
        self.load(vm, offset)
    }

    /// Atomic, so that it is made each time.
    pub fn load_shared(&mut self, address: Address) -> Value {
        let address = self.address(address);
        ins!(self, atomic_load(I32, TRUSTED, address))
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

    /// Puts words side by side on the native stack, until the next use of this. Gives their address.
    pub fn spill(&mut self, words: &[Value]) -> Value {
        let (scratch, slot) = (self.scratch, &mut self.function.sized_stack_slots[self.scratch]);
        slot.size = slot.size.max(words.len().max(1) as u32 * WORD as u32);
        for (index, &word) in words.iter().enumerate() {
            ins!(self, stack_store(I64, word, scratch, index as i32 * WORD));
        }
        ins!(self, stack_addr(I64, scratch, 0))
    }

    /// Calls a function that takes the VM and then `arguments`.
    pub fn call_at(&mut self, function: Value, arguments: &[Value]) -> Value {
        let arguments = [&[self.vm()], arguments].concat();
        let convention = self.function.signature.call_conv;
        let signature = *self.signatures[arguments.len()]
            .get_or_insert_with(|| self.function.import_signature(signature(convention, arguments.len())));
        let call = ins!(self, call_indirect(signature, function, &arguments));
        self.function.dfg.first_result(call)
    }

    pub fn call(&mut self, helper: Helper, arguments: &[Value]) -> Value {
        let function = self.address(helper.address());
        self.call_at(function, arguments)
    }
}
