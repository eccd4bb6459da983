//! Arrays.

use crate::emit::{WORD, ins};
use crate::state::{Ty, Val};
use crate::translator::{Flow, Translator};
use cranelift_codegen::ir::{self, condcodes::IntCC, types::I64};
use rutile_compiler::Reg;
use rutile_vm::jit::Helper;
use rutile_vm::jit::layout::{array, cell};
use rutile_vm::{ClassId, Kind};

impl Translator<'_> {
    pub fn new_array(&mut self, items: &[Val]) -> Val {
        if items.len() > array::MAX_INLINE {
            let items = self.spill_vals(items);
            let array = self.emit.call(Helper::NewArray, &items);
            return self.new_instance(array, ClassId::ARRAY);
        }
        let words: Vec<ir::Value> = items.iter().map(|&item| self.word(item)).collect();
        let bytes = array::INLINE_ITEMS as usize + items.len().max(array::MIN_INLINE) * WORD as usize;
        let (cell, size) = self.allocate(bytes, ClassId::ARRAY, Kind::Array, 0);
        let first = self.emit.add(cell, array::INLINE_ITEMS.into());
        self.emit.store(first, cell, array::ITEMS);
        self.emit.store_constant(I64, items.len() as u64, cell, array::LEN);
        self.emit.store_constant(I64, ((size as i32 - array::INLINE_ITEMS) / WORD) as u64, cell, array::CAPACITY);
        words
            .into_iter()
            .zip(0..)
            .for_each(|(word, index)| self.emit.store(word, cell, array::INLINE_ITEMS + index * WORD));
        self.learn(Val::Word(cell), |fact| fact.transient.len = Some(items.len()));
        Val::Word(cell)
    }

    fn item_address(&mut self, array: ir::Value, index: ir::Value) -> ir::Value {
        let (items, offset) = (self.emit.load(array, array::ITEMS), ins!(self.emit, ishl_imm_u(index, 3)));
        ins!(self.emit, iadd(items, offset))
    }

    fn load_item(&mut self, array: ir::Value, index: ir::Value) -> Val {
        let address = self.item_address(array, index);
        Val::Word(self.emit.load(address, 0))
    }

    fn is_within(&mut self, array: ir::Value, index: ir::Value) -> ir::Value {
        let len = self.emit.load(array, array::LEN);
        ins!(self.emit, icmp(IntCC::UnsignedLessThan, index, len))
    }

    pub fn array_size(&mut self, array: ir::Value) -> Val {
        let len = self.emit.load(array, array::LEN);
        self.tag(len)
    }

    /// nil outside the Array.
    fn item_or_nil(&mut self, array: ir::Value, index: ir::Value) -> Val {
        let is_within = self.is_within(array, index);
        self.fork(is_within, false, true, |_| Some(Val::NIL));
        self.load_item(array, index)
    }

    /// The position that an index names. A negative index misses, unless it is a constant or has been seen here.
    fn position(&mut self, array: ir::Value, index: Val) -> Flow<ir::Value> {
        let word = self.expect_integer(index)?;
        let number = self.untag(word);
        if index.as_integer().map_or(!self.has_failed(), |index| index >= 0) {
            return Some(number);
        }
        let (len, sign) = (self.emit.load(array, array::LEN), ins!(self.emit, sshr_imm_u(number, 63)));
        let shift = ins!(self.emit, band(len, sign));
        Some(ins!(self.emit, iadd(number, shift)))
    }

    pub fn index_array(&mut self, array: Val, index: Val) -> Flow<Val> {
        let array = self.expect_kind(array, Kind::Array)?;
        let position = self.position(array, index)?;
        if self.has_failed() || index.as_integer().is_some() {
            return Some(self.item_or_nil(array, position));
        }
        let is_within = self.is_within(array, position);
        self.guard(is_within);
        Some(self.load_item(array, position))
    }

    pub fn store_in_array(&mut self, array: Val, index: Val, item: Val) -> Flow<Val> {
        let cell = self.expect_kind(array, Kind::Array)?;
        let position = self.position(cell, index)?;
        let is_guarded = self.flags_of(cell, cell::GUARDED | array::SHARED);
        self.guard_not(is_guarded);
        let is_within = self.is_within(cell, position);
        self.guard(is_within);
        let address = self.item_address(cell, position);
        self.store_into(array, item, address, 0);
        Some(item)
    }

    pub fn push(&mut self, array: Val, item: Val) -> Flow<Val> {
        self.expect_kind(array, Kind::Array)?;
        self.expect_writable(array);
        self.append(array, item, |translator, arguments| translator.call_leaf(Helper::Push, arguments));
        Some(array)
    }

    /// `grow_and_append` emits the call for a full Array.
    pub fn append(&mut self, array: Val, item: Val, grow_and_append: fn(&mut Self, &[ir::Value]) -> ir::Value) {
        let (cell, word) = (self.word(array), self.word(item));
        self.state.weaken_facts(|transient| transient.len = None);
        let [len, capacity] = [array::LEN, array::CAPACITY].map(|field| self.emit.load(cell, field));
        let (grow, after) = (self.emit.new_basic_block(true), self.emit.next_basic_block());
        let has_room = ins!(self.emit, icmp(IntCC::UnsignedLessThan, len, capacity));
        self.emit.branch_off_if(has_room, false, grow);
        let (address, longer) = (self.item_address(cell, len), self.emit.add(len, 1));
        self.emit.store(word, address, 0);
        self.emit.store(longer, cell, array::LEN);
        self.barrier(array, item, word);
        self.emit.jump(after, &[]);
        self.emit.current = grow;
        grow_and_append(self, &[cell, word]);
        self.emit.jump(after, &[]);
        self.emit.current = after;
    }

    pub fn pop(&mut self, array: Val) -> Flow<Val> {
        let cell = self.expect_kind(array, Kind::Array)?;
        self.expect_writable(array);
        let len = self.emit.load(cell, array::LEN);
        self.fork(len, false, true, |_| Some(Val::NIL));
        self.state.weaken_facts(|transient| transient.len = None);
        let shorter = self.emit.add(len, -1);
        self.emit.store(shorter, cell, array::LEN);
        Some(self.load_item(cell, shorter))
    }

    /// Misses unless it is an Array with at least this many items.
    pub fn leading_items(&mut self, array: Val, count: usize) -> Flow<Vec<Val>> {
        let cell = self.expect_kind(array, Kind::Array)?;
        if self.fact(array).transient.len.is_none_or(|len| len < count) {
            let len = self.emit.load(cell, array::LEN);
            let has_enough = self.emit.compare(IntCC::UnsignedGreaterThanOrEqual, len, count as u64);
            self.guard(has_enough);
        }
        let items = self.emit.load(cell, array::ITEMS);
        Some((0..count as i32).map(|index| Val::Word(self.emit.load(items, index * WORD))).collect())
    }

    /// Core Ruby's unchecked access gives `otherwise` for what is no Array.
    fn with_array(
        &mut self,
        array: Reg,
        otherwise: Val,
        access: impl FnOnce(&mut Self, ir::Value) -> Val,
    ) -> Flow<Val> {
        let array = self.read(array);
        let case =
            |translator: &mut Self| translator.expect_kind(array, Kind::Array).map(|cell| access(translator, cell));
        if self.has_failed() && self.ty(array) != Ty::Cell(Some(Kind::Array)) {
            self.attempt(case).map(|()| otherwise)
        } else {
            case(self)
        }
    }

    pub fn array_size_op(&mut self, array: Reg) -> Flow<Val> {
        let val = self.read(array);
        if let Some(len) = self.fact(val).transient.len {
            return Some(Val::of(len));
        }
        self.with_array(array, Val::of(0), Self::array_size)
    }

    pub fn array_at_op(&mut self, array: Reg, index: Reg) -> Flow<Val> {
        let index = self.read(index);
        let index = self.word(index);
        self.with_array(array, Val::NIL, |translator, array| {
            let position = translator.untag(index);
            translator.item_or_nil(array, position)
        })
    }
}
