//! What can be told from bytecode alone: which registers are needed where, and where the loops are.

use fixedbitset::FixedBitSet;
use rutile_compiler::code::{BlockArg, Body};
use rutile_compiler::op::Operands;
use rutile_compiler::{Op, Reg};
use std::ops::Range;

pub struct Analysis {
    /// The registers whose values may be read from each instruction on.
    pub before: Vec<FixedBitSet>,
    /// Those that may be read once it has its operands: afterwards, or by a handler.
    pub across: Vec<FixedBitSet>,
    /// For the head of a loop, the last instruction that jumps back to it.
    pub loop_ends: Vec<Option<usize>>,
}

pub fn jump_target(position: usize, offset: i32) -> usize {
    position.wrapping_add_signed(offset as isize + 1)
}

/// The register that gets the instruction's result.
#[rustfmt::skip]
pub fn destination(op: Op) -> Option<Reg> {
    use Op::*;
    match op {
        Move { dst, .. } | LoadNil { dst } | LoadBool { dst, .. } | LoadInt { dst, .. } | LoadSymbol { dst, .. }
        | LoadLiteral { dst, .. } | LoadPrimitive { dst } | NewString { dst, .. } | Interpolate { dst, .. }
        | NewArray { dst, .. } | NewHash { dst, .. } | NewRange { dst, .. } | GetOuter { dst, .. }
        | GetLazyLocal { dst, .. } | PassBlockParam { dst, .. } | GetIvar { dst, .. } | GetConstant { dst, .. }
        | GetScopedConstant { dst, .. } | GetGlobal { dst, .. } | Super { dst, .. } | Yield { dst, .. }
        | IsBareBlock { dst, .. } | BlockGiven { dst } | ArraySize { dst, .. } | ArrayAt { dst, .. } | DefineMethod { dst, .. }
        | DefineSingletonMethod { dst, .. } | RunBody { dst, .. } => Some(dst),
        _ => op.as_call().map(|call| call.dst),
    }
}

pub fn written(op: Op) -> Range<usize> {
    match op {
        Op::Destructure { first, before, after, rest, .. } => {
            run(first, usize::from(before) + usize::from(after) + usize::from(rest))
        }
        _ => destination(op).map_or(0..0, one),
    }
}

fn run(first: Reg, count: usize) -> Range<usize> {
    usize::from(first)..usize::from(first) + count
}

fn one(register: Reg) -> Range<usize> {
    run(register, 1)
}

#[rustfmt::skip]
fn read(op: Op, body: &Body) -> [Range<usize>; 2] {
    use Op::*;
    let arguments = |first: Reg, site: u32| {
        let site = &body.sites[site as usize];
        run(first, site.argument_count() + usize::from(site.block == BlockArg::Register))
    };
    match op {
        Move { src, .. } | StoreOnce { src, .. } | Destructure { src, .. } | SetOuter { src, .. } | SetIvar { src, .. }
        | SetGlobal { src, .. } | Branch { src, .. } | BranchNil { src, .. } | Return { src } | Break { src }
        | ReturnFromBlock { src } | Rethrow { src } | GetScopedConstant { dst: src, .. } | Halt { dst: src }
        | ArraySize { array: src, .. } | BranchGiven { param: src, .. } | RunBody { class: src, .. }
        | DefineSingletonMethod { object: src, .. } | GetLazyLocal { index: src, depth: 0, .. }
        | IsBareBlock { index: src, depth: 0, .. } | PassBlockParam { index: src, depth: 0, .. } => [one(src), 0..0],
        Interpolate { first, count, .. } | NewArray { first, count, .. } => [run(first, count.into()), 0..0],
        NewHash { first, pairs, .. } => [run(first, usize::from(pairs) * 2), 0..0],
        ArrayPush { array, first, count } => [one(array), run(first, count.into())],
        ArrayPushSplat { array: first, src: second } | NewRange { low: first, high: second, .. }
        | ArrayAt { array: first, index: second, .. } => [one(first), one(second)],
        Super { args, site, .. } | Yield { args, site, .. } => [arguments(args, site), 0..0],
        _ => match op.as_call() {
            Some(call) => match call.operands {
                Operands::From(first) => [one(call.receiver), arguments(first, call.site)],
                Operands::Integer(_) => [one(call.receiver), 0..0],
            },
            None => [0..0, 0..0],
        },
    }
}

#[rustfmt::skip]
fn successors(op: Op, position: usize) -> [Option<usize>; 2] {
    use Op::*;
    match op {
        Jump { offset } | Loop { offset } => [Some(jump_target(position, offset)), None],
        Branch { offset, .. } | BranchNil { offset, .. } | BranchGiven { offset, .. } | LoadOnce { offset, .. } => {
            [Some(jump_target(position, offset)), Some(position + 1)]
        }
        Return { .. } | Break { .. } | ReturnFromBlock { .. } | Rethrow { .. } | Halt { .. } => [None, None],
        _ => [Some(position + 1), None],
    }
}

impl Analysis {
    pub fn of(body: &Body, registers: usize) -> Self {
        let empty = vec![FixedBitSet::with_capacity(registers); body.ops.len()];
        let mut analysis = Self { before: empty.clone(), across: empty, loop_ends: vec![None; body.ops.len()] };
        for (position, &op) in body.ops.iter().enumerate() {
            for head in successors(op, position).into_iter().flatten().filter(|&target| target <= position) {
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
        successors(op, position)
            .into_iter()
            .flatten()
            .filter_map(|next| self.before.get(next))
            .for_each(|next| live.union_with(next));
        written(op).for_each(|register| live.remove(register));
        for handler in body.handlers.iter().filter(|handler| (handler.start..handler.end).contains(&at)) {
            live.extend(
                self.before[handler.target as usize].ones().filter(|&register| register != handler.caught.into()),
            );
        }
        // `$!` is read from there.
        let regions = body.error_regions.iter().filter(|region| (region.start..region.end).contains(&at));
        live.extend(regions.map(|region| usize::from(region.caught)));
        self.across[position].clone_from(&live);
        live.extend(read(op, body).into_iter().flatten());
        std::mem::replace(&mut self.before[position], live) != self.before[position]
    }
}

/// The outer variables that a block may change, each with how many scopes out it is.
pub fn outer_writes(body: &Body) -> Vec<(u16, Reg)> {
    let own = body.ops.iter().filter_map(|&op| match op {
        Op::SetOuter { depth, index, .. } | Op::GetLazyLocal { depth: depth @ 1.., index, .. } => Some((depth, index)),
        _ => None,
    });
    let blocks = body.children.iter().filter(|child| child.kind.block_depth() > 0);
    let nested = blocks.flat_map(|child| outer_writes(child.body())).filter(|&(depth, _)| depth > 1);
    own.chain(nested.map(|(depth, index)| (depth - 1, index))).collect()
}

/// Whether leaving the frame at this instruction runs an `ensure` clause.
pub fn is_ensured(body: &Body, position: usize) -> bool {
    body.handlers.iter().any(|handler| handler.is_ensure && (handler.start..handler.end).contains(&(position as u32)))
}
