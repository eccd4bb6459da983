//! What selects among the entries of some code. It is made at each entry, so it is only a few words.

use super::super::block::BlockTarget;
use super::super::frame::Frame;
use super::super::{Block, Unit};
use super::{Address, BlockProfile, MAX_KNOWN_BLOCKS, Start};
use crate::{ClassId, Data, Value, Vm};
use rutile_compiler::Op;

pub(super) mod circumstance {
    pub const CALL: u32 = 0;
    pub const LOOP: u32 = 1;
    pub const ESCAPED: u32 = 2;
}

#[derive(Clone, Copy)]
pub(super) struct Key {
    at: *const Op,
    circumstances: u32,
    receiver: ClassId,
    /// Units or Symbols, then nil.
    blocks: [Value; MAX_KNOWN_BLOCKS],
}

impl Key {
    /// Word by word, so that a key that has just been made can stay in registers.
    #[inline(always)]
    pub fn is(&self, other: &Self) -> bool {
        (self.at, self.circumstances, self.receiver) == (other.at, other.circumstances, other.receiver)
            && (0..MAX_KNOWN_BLOCKS).all(|index| self.blocks[index] == other.blocks[index])
    }

    pub fn is_plain_call(&self) -> bool {
        self.circumstances == circumstance::CALL && self.blocks[0].is_nil()
    }

    pub fn start(&self, unit: &Unit) -> Start {
        if self.circumstances == circumstance::CALL {
            return Start::Call;
        }
        let position = unit.position(self.at.wrapping_add(1)).unwrap_or(0);
        Start::Loop { position, is_escaped: self.circumstances & circumstance::ESCAPED != 0 }
    }

    pub fn receiver(&self) -> Option<ClassId> {
        (self.receiver != ClassId::NONE).then_some(self.receiver)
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
    pub(super) fn key_for(&self, frame: &Frame, circumstances: u32) -> (Data<Unit>, Key) {
        let (mut owner, mut block) = (frame.scope.unit, frame.scope.block);
        let mut key = Key { at: frame.pc, circumstances, receiver: ClassId::NONE, blocks: [Value::NIL; _] };
        if !owner.peek().is_core_iterator {
            return (owner, key);
        }
        if let class @ (ClassId::ARRAY | ClassId::HASH | ClassId::RANGE) = frame.scope.registers()[0].class() {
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
                    (owner, *known) = (self.symbol_caller(name), block);
                    break;
                }
                _ => break,
            }
        }
        (owner, key)
    }
}
