//! Making the key of an entry point for a frame, and reading it for the compiler.

use super::{BlockProfile, Start};
use crate::base::{ClassId, Value};
use crate::code::{Address, Block, EntryKey, Frame, Unit, circumstance};
use crate::exec::Vm;
use crate::exec::interp::BlockTarget;
use crate::gc::Data;
use rutile_compiler::Reg;

impl EntryKey {
    pub fn start(&self, unit: &Unit) -> Start {
        if self.circumstances & circumstance::RUNNING == 0 {
            return Start::Call;
        }
        let position = unit.position(self.at.wrapping_add(1)).unwrap_or(0);
        Start::Osr { position, is_escaped: self.circumstances & circumstance::ESCAPED != 0 }
    }

    pub fn receiver(&self) -> Option<(Reg, ClassId)> {
        let register = Reg::from(self.circumstances & circumstance::OF_ARGUMENT != 0);
        (self.receiver != ClassId::NONE).then_some((register, self.receiver))
    }

    pub fn blocks(&self) -> impl Iterator<Item = BlockProfile> {
        let describe =
            |block: Value| block.as_sym().map_or(BlockProfile::Code(block.bits() as Address), BlockProfile::Symbol);
        self.blocks.into_iter().map_while(Value::present).map(describe)
    }
}

impl Vm {
    /// A core iterator is compiled once for each block, which can then be inlined. Gives the unit that lists it.
    #[inline(always)]
    pub(super) fn key_for(&self, frame: &Frame, circumstances: u32) -> (Data<Unit>, EntryKey) {
        let (mut owner, mut block) = (frame.scope.unit, frame.scope.block);
        let mut key = EntryKey { at: frame.pc, circumstances, receiver: ClassId::NONE, blocks: [Value::NIL; _] };
        if !owner.peek().is_core_iterator {
            return (owner, key);
        }
        let mut receiver = frame.scope.registers()[0];
        // The core's helpers take what they iterate over as their first argument.
        if receiver == Value::PRIMITIVE && frame.scope.parent.is_null() && owner.peek().params > 0 {
            receiver = frame.scope.registers()[1];
            key.circumstances |= circumstance::OF_ARGUMENT;
        }
        if let class @ (ClassId::ARRAY | ClassId::HASH | ClassId::RANGE) = receiver.class() {
            key.receiver = class;
        }
        for known in &mut key.blocks {
            match block.present().map(|block| self.block_target(Block(block))) {
                Some(BlockTarget::Code { unit, parent, is_lambda: false }) => {
                    (owner, *known) = (unit, unit.value());
                    // SAFETY: the stack has not moved since `block_target`.
                    block = if unit.peek().uses_block { unsafe { (*parent).block } } else { break };
                }
                Some(BlockTarget::Symbol(name)) if !block.is_heap() => {
                    (owner, *known) = (self.caches.units.caller_of(self, name), block);
                    break;
                }
                _ => break,
            }
        }
        (owner, key)
    }
}
