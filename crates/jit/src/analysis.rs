//! What the bytecode alone shows: which registers are live at each instruction, and where the loops are.

use fixedbitset::FixedBitSet;
use rutile_compiler::Reg;
use rutile_compiler::code::Body;

pub struct Analysis {
    /// For each instruction, the registers that are live as it starts.
    pub before: Vec<FixedBitSet>,
    /// Those that stay live after it has read its operands, because a later instruction or a handler reads them.
    pub across: Vec<FixedBitSet>,
    /// For the head of a loop, the last instruction that jumps back to it.
    pub loop_ends: Vec<Option<usize>>,
}

impl Analysis {
    pub fn of(body: &Body, registers: usize) -> Self {
        let empty = vec![FixedBitSet::with_capacity(registers); body.ops.len()];
        let mut analysis = Self { before: empty.clone(), across: empty, loop_ends: vec![None; body.ops.len()] };
        for (position, &op) in body.ops.iter().enumerate() {
            for head in op.successors(position).filter(|&target| target <= position) {
                analysis.loop_ends[head] = Some(position);
            }
        }
        while (0..body.ops.len())
            .rev()
            .fold(false, |has_changed, position| analysis.update(body, position) | has_changed)
        {}
        analysis
    }

    fn update(&mut self, body: &Body, position: usize) -> bool {
        let (op, at) = (body.ops[position], position as u32);
        let mut live = FixedBitSet::with_capacity(self.before[position].len());
        op.successors(position).filter_map(|next| self.before.get(next)).for_each(|next| live.union_with(next));
        op.each_written(|register| live.remove(register));
        for handler in body.handlers.iter().filter(|handler| (handler.start..handler.end).contains(&at)) {
            live.extend(
                self.before[handler.target as usize].ones().filter(|&register| register != handler.caught.into()),
            );
        }
        // Any call here may read `$!`, which lives in that register.
        let regions = body.error_regions.iter().filter(|region| (region.start..region.end).contains(&at));
        live.extend(regions.map(|region| usize::from(region.caught)));
        self.across[position].clone_from(&live);
        op.each_read(body, |register| live.grow_and_insert(register));
        std::mem::replace(&mut self.before[position], live) != self.before[position]
    }
}

/// The outer variables that a block may change, each with how many scopes out it is.
pub fn outer_writes(body: &Body) -> Vec<(u16, Reg)> {
    let variables = body.ops.iter().filter_map(|op| op.variable());
    let own = variables.filter(|used| used.may_change && used.depth > 0).map(|used| (used.depth, used.index));
    let blocks = body.children.iter().filter(|child| child.kind.block_depth() > 0);
    let nested = blocks.flat_map(|child| outer_writes(child.body())).filter(|&(depth, _)| depth > 1);
    own.chain(nested.map(|(depth, index)| (depth - 1, index))).collect()
}

/// Whether leaving the frame at this instruction runs an `ensure` clause.
pub fn is_ensured(body: &Body, position: usize) -> bool {
    body.handlers.iter().any(|handler| handler.is_ensure && (handler.start..handler.end).contains(&(position as u32)))
}
