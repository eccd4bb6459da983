//! What follows from an instruction's declaration. Nothing here names an instruction.

use super::{BlockUse, Control, Op, Reg, Role};
use crate::code::{BlockArg, Body};
use std::ops::Range;

/// An instruction as the method call that it is, or falls back on.
#[derive(Clone, Copy)]
pub struct CallOp {
    pub dst: Reg,
    pub receiver: Reg,
    pub operands: Operands,
    pub site: u32,
}

#[derive(Clone, Copy)]
pub enum Operands {
    /// As many registers as the site has arguments.
    From(Reg),
    Integer(i16),
}

/// A use of register `index` in the scope `depth` levels out.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct VariableUse {
    pub depth: u16,
    pub index: Reg,
    /// The program assigns it.
    pub is_assigned: bool,
    /// It is assigned, or filled in because it was unset.
    pub may_change: bool,
}

pub fn jump_target(position: usize, offset: i32) -> usize {
    position.wrapping_add_signed(offset as isize + 1)
}

/// What one operand does to the registers of its own frame.
struct Access {
    read: Range<usize>,
    /// Only what is always written, so that the value from before is dead.
    written: Range<usize>,
}

impl Role {
    /// `passed_by` tells how many registers a site passes. Every role is listed, so that a new one must be placed.
    fn access(self, passed_by: impl Fn(u32) -> usize) -> Access {
        use Role::*;
        let (first, read, written) = match self {
            Read(first) | Fill(first) | Receiver(first) => (first, 1, 0),
            Write(first) => (first, 0, 1),
            ReadWrite(first) => (first, 1, 1),
            ReadRun(first, count) => (first, count, 0),
            WriteRun(first, count) => (first, 0, count),
            Arguments(first, site) => (first, passed_by(site), 0),
            ReadVariable(first, depth) | FillVariable(first, depth) => (first, usize::from(depth == 0), 0),
            WriteVariable(first, depth) => (first, 0, usize::from(depth == 0)),
            WriteIfJumping(_) | Site(_) | IntegerArgument(_) | Offset(_) | Integer(_) | Flag(_) | Name(_)
            | Count(_) | Depth(_) | LiteralIndex(_) | ChildIndex(_) | CacheSlot(_) | OnceSlot(_) | Counter(_) => {
                (0, 0, 0)
            }
        };
        let first = usize::from(first);
        Access { read: first..first + read, written: first..first + written }
    }
}

impl Op {
    /// What `pick` gives for the last operand that it accepts.
    #[inline(always)]
    fn find<T>(self, pick: impl Fn(Role) -> Option<T>) -> Option<T> {
        let mut found = None;
        self.each_operand(
            #[inline(always)]
            |role| found = pick(role).or(found.take()),
        );
        found
    }

    /// Visits the registers of its frame that it may read.
    pub fn each_read(self, body: &Body, mut visit: impl FnMut(usize)) {
        let passed_by = |site: u32| {
            let site = &body.sites[site as usize];
            site.argument_count() + usize::from(site.block == BlockArg::Register)
        };
        self.each_operand(|role| role.access(passed_by).read.for_each(&mut visit));
    }

    /// Visits the registers of its frame that it always writes.
    pub fn each_written(self, mut visit: impl FnMut(usize)) {
        self.each_operand(|role| role.access(|_| 0).written.for_each(&mut visit));
    }

    /// The register that gets its result.
    #[inline]
    pub fn destination(self) -> Option<Reg> {
        self.find(|role| if let Role::Write(dst) | Role::ReadWrite(dst) = role { Some(dst) } else { None })
    }

    /// The variable that it names by scope, which may belong to another frame.
    pub fn variable(self) -> Option<VariableUse> {
        self.find(|role| {
            let (Role::ReadVariable(index, depth)
            | Role::WriteVariable(index, depth)
            | Role::FillVariable(index, depth)) = role
            else {
                return None;
            };
            let (is_assigned, may_change) =
                (matches!(role, Role::WriteVariable(..)), !matches!(role, Role::ReadVariable(..)));
            Some(VariableUse { depth, index, is_assigned, may_change })
        })
    }

    /// The positions that can follow it, when it stands at `position` and does not raise.
    pub fn successors(self, position: usize) -> impl Iterator<Item = usize> {
        let offset = self.find(|role| if let Role::Offset(offset) = role { Some(offset) } else { None });
        let target = offset.map(|offset| jump_target(position, offset));
        target.into_iter().chain(self.falls_through().then_some(position + 1))
    }

    /// Whether it can go on with the following instruction.
    pub fn falls_through(self) -> bool {
        match self.control() {
            Control::Continues | Control::Branches => true,
            Control::Jumps | Control::Leaves => false,
        }
    }

    /// For an instruction that passes a block: the first register of its arguments, and its site.
    #[inline]
    pub fn block_site(self) -> Option<(Reg, u32)> {
        self.find(|role| if let Role::Arguments(first, site) = role { Some((first, site)) } else { None })
            .filter(|_| self.block_use() == BlockUse::PassesBlock)
    }

    /// `None` for `super` and `yield` too, which name no receiver.
    #[inline]
    pub fn as_call(self) -> Option<CallOp> {
        let (mut call, mut has_receiver) =
            (CallOp { dst: 0, receiver: 0, operands: Operands::From(0), site: 0 }, false);
        self.each_operand(
            #[inline(always)]
            |role| match role {
                Role::Write(dst) | Role::ReadWrite(dst) => call.dst = dst,
                Role::Receiver(receiver) => (call.receiver, has_receiver) = (receiver, true),
                Role::Arguments(first, _) => call.operands = Operands::From(first),
                Role::IntegerArgument(number) => call.operands = Operands::Integer(number),
                Role::Site(site) => call.site = site,
                _ => {}
            },
        );
        has_receiver.then_some(call)
    }
}
