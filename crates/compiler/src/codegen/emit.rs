//! Instructions, labels and registers.

use super::{Dest, Generator};
use crate::code::{BlockArg, CallSite, CallStyle};
use crate::marks::{Mark, MarkKind};
use crate::{Op, Reg, Sym};

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Label(usize);

#[derive(Clone, Copy, Default)]
struct LabelState {
    position: usize,
    is_used: bool,
    /// How many of the marks at its position lie before it.
    marks_before: u16,
}

/// Instructions in order. Those that cannot be reached are dropped.
#[derive(Default)]
pub(super) struct Assembly {
    ops: Vec<Op>,
    lines: Vec<i32>,
    /// What `NodeIds` is made of.
    pub nodes: Vec<(usize, u32)>,
    pub marks: Vec<Mark>,
    labels: Vec<LabelState>,
    jumps: Vec<(usize, Label)>,
    is_unreachable: bool,
}

impl Assembly {
    pub fn finish(mut self) -> (Box<[Op]>, Box<[i32]>) {
        for (at, Label(label)) in self.jumps {
            self.ops[at].set_offset(self.labels[label].position as i32 - at as i32 - 1);
        }
        (self.ops.into(), self.lines.into())
    }

    /// Marks the next instruction.
    pub fn mark(&mut self, kind: MarkKind, line: i32) {
        if !self.is_unreachable {
            self.marks.push(Mark { position: self.ops.len() as u32, line, kind });
        }
    }

    fn marks_here(&self) -> usize {
        self.marks.iter().rev().take_while(|mark| mark.position as usize == self.ops.len()).count()
    }
}

/// An argument of a call that the compiler makes up.
#[derive(Clone, Copy)]
pub(super) enum Arg {
    Reg(Reg),
    Sym(Sym),
    Int(i32),
}

impl Generator<'_> {
    pub(super) fn emit(&mut self, op: Op) {
        if let Op::Return { .. } = op {
            self.mark(MarkKind::Leave, self.scope.return_line.unwrap_or(self.scope.extent.last_line));
        }
        let assembly = &mut self.scope.assembly;
        if !assembly.is_unreachable {
            assembly.ops.push(op);
            assembly.lines.push(self.line);
            assembly.nodes.extend(self.node_id.map(|id| (assembly.ops.len(), id)));
            assembly.is_unreachable = !op.falls_through();
        }
    }

    pub(super) fn position(&self) -> u32 {
        self.scope.assembly.ops.len() as u32
    }

    /// Marks the next instruction as one that a handler or a later jump leads to.
    pub(super) fn mark_reachable(&mut self) {
        self.scope.assembly.is_unreachable = false;
    }

    pub(super) fn label(&mut self) -> Label {
        self.scope.assembly.labels.push(LabelState::default());
        Label(self.scope.assembly.labels.len() - 1)
    }

    pub(super) fn bind(&mut self, Label(label): Label) {
        // A statement that needed no instruction gets one, so that a jump to here does not pass its mark.
        if self.scope.assembly.labels[label].is_used && self.scope.assembly.marks_here() > 0 {
            self.emit(Op::Jump { offset: 0 });
            self.mark_reachable();
        }
        let assembly = &mut self.scope.assembly;
        assembly.labels[label].position = assembly.ops.len();
        assembly.labels[label].marks_before = assembly.marks_here().try_into().unwrap_or(u16::MAX);
        assembly.is_unreachable &= !assembly.labels[label].is_used;
    }

    /// A label for jumping back to this point.
    pub(super) fn here(&mut self) -> Label {
        let label = self.label();
        self.bind(label);
        label
    }

    /// Emits an instruction whose `offset` is to lead to `label`.
    pub(super) fn emit_to(&mut self, op: Op, label: Label) {
        let assembly = &mut self.scope.assembly;
        if !assembly.is_unreachable {
            assembly.labels[label.0].is_used = true;
            assembly.jumps.push((assembly.ops.len(), label));
            self.emit(op);
        }
    }

    pub(super) fn jump(&mut self, label: Label) {
        self.emit_to(Op::Jump { offset: 0 }, label);
    }

    pub(super) fn jump_back(&mut self, label: Label) {
        if let skipped @ 1.. = self.scope.assembly.labels[label.0].marks_before {
            self.mark(MarkKind::BackEdge { skipped }, self.line);
        }
        self.emit_to(Op::Loop { offset: 0 }, label);
    }

    pub(super) fn jump_if(&mut self, src: Reg, when: bool, label: Label) {
        self.emit_to(Op::Branch { src, when, offset: 0 }, label);
    }

    pub(super) fn jump_if_nil(&mut self, src: Reg, when: bool, label: Label) {
        self.emit_to(Op::BranchNil { src, when, offset: 0 }, label);
    }

    pub(super) fn temp(&mut self) -> Reg {
        self.temps(1)
    }

    /// The first of `count` consecutive temporaries.
    pub(super) fn temps(&mut self, count: usize) -> Reg {
        let first = self.scope.next_temp;
        // The headroom lets a caller add a chunk's worth to any register without overflow.
        if first + count > usize::from(Reg::MAX) - 4 * super::CHUNK {
            self.fail_scope("too many local variables and temporaries");
            return 0;
        }
        self.scope.next_temp += count;
        self.scope.registers = self.scope.registers.max(self.scope.next_temp);
        first as Reg
    }

    /// The register that the next temporary will be.
    pub(super) fn next_temp(&self) -> Reg {
        self.scope.next_temp as Reg
    }

    /// Releases the temporaries that `build` takes.
    pub(super) fn releasing<T>(&mut self, build: impl FnOnce(&mut Self) -> T) -> T {
        let mark = self.scope.next_temp;
        let result = build(self);
        self.scope.next_temp = mark;
        result
    }

    pub(super) fn is_temp(&self, register: Reg) -> bool {
        usize::from(register) > self.scope.locals.len()
    }

    /// A register for the one instruction that produces the value.
    pub(super) fn target(&mut self, dest: Dest) -> Reg {
        if let Dest::Into(register) = dest { register } else { self.temp() }
    }

    /// A register that may hold intermediate values before it holds the result.
    pub(super) fn scratch(&mut self, dest: Dest) -> Reg {
        match dest {
            Dest::Into(register) if self.is_temp(register) => register,
            _ => self.temp(),
        }
    }

    pub(super) fn copy(&mut self, dst: Reg, src: Reg) {
        if dst != src {
            self.emit(Op::Move { dst, src });
        }
    }

    /// Delivers the value in `src`.
    pub(super) fn finish(&mut self, src: Reg, dest: Dest) {
        match dest {
            Dest::Ignore => {}
            Dest::Into(dst) => self.copy(dst, src),
            Dest::Return => self.emit(Op::Return { src }),
        }
    }

    /// Delivers the result of one instruction.
    pub(super) fn produce(&mut self, dest: Dest, op: impl FnOnce(Reg) -> Op) {
        let mark = self.scope.next_temp;
        let dst = self.target(dest);
        self.emit(op(dst));
        self.finish(dst, dest);
        self.scope.next_temp = mark;
    }

    /// Like `produce`, for an instruction with no effects.
    pub(super) fn pure(&mut self, dest: Dest, op: impl FnOnce(Reg) -> Op) {
        if dest != Dest::Ignore {
            self.produce(dest, op);
        }
    }

    pub(super) fn nil(&mut self, dest: Dest) {
        self.pure(dest, |dst| Op::LoadNil { dst });
    }

    pub(super) fn boolean(&mut self, value: bool, dest: Dest) {
        self.pure(dest, |dst| Op::LoadBool { dst, value });
    }

    /// Builds a value in a new temporary.
    pub(super) fn temp_with(&mut self, build: impl FnOnce(&mut Self, Dest)) -> Reg {
        let register = self.temp();
        self.releasing(|this| build(this, Dest::Into(register)));
        register
    }

    /// Delivers a value that `build` makes the first time only.
    pub(super) fn once(&mut self, dest: Dest, build: impl FnOnce(&mut Self, Dest)) {
        let slot = self.scope.once_slots;
        let Some(slots) = slot.checked_add(1) else { return build(self, dest) };
        self.scope.once_slots = slots;
        let (dst, done) = (self.target(dest), self.label());
        self.emit_to(Op::LoadOnce { dst, slot, offset: 0 }, done);
        self.releasing(|this| build(this, Dest::Into(dst)));
        self.emit(Op::StoreOnce { src: dst, slot });
        self.bind(done);
        self.finish(dst, dest);
    }

    pub(super) fn add_site(&mut self, site: CallSite) -> u32 {
        self.scope.sites.push(site);
        self.scope.sites.len() as u32 - 1
    }

    pub(super) fn plain_site(&mut self, name: Sym, style: CallStyle, positional: u16) -> u32 {
        self.add_site(CallSite::plain(name, style, positional))
    }

    pub(super) fn send(&mut self, receiver: Reg, name: Sym, style: CallStyle, args: &[Arg], dest: Dest) {
        let mark = self.scope.next_temp;
        let first = match *args {
            [] => 0,
            [Arg::Reg(only)] => only,
            _ => {
                let first = self.temps(args.len());
                for (dst, &arg) in (first..).zip(args) {
                    self.emit(match arg {
                        Arg::Reg(src) => Op::Move { dst, src },
                        Arg::Sym(name) => Op::LoadSymbol { dst, name },
                        Arg::Int(value) => Op::LoadInt { dst, value },
                    });
                }
                first
            }
        };
        let site = self.plain_site(name, style, args.len() as u16);
        self.produce(dest, |dst| Op::Call { dst, receiver, args: first, site });
        self.scope.next_temp = mark;
    }

    pub(super) fn load_primitive(&mut self) -> Reg {
        self.temp_with(|this, dest| this.pure(dest, |dst| Op::LoadPrimitive { dst }))
    }

    pub(super) fn primitive(&mut self, name: &str, args: &[Arg], dest: Dest) {
        self.releasing(|this| {
            let receiver = this.load_primitive();
            this.send(receiver, Sym::new(name), CallStyle::Function, args, dest);
        });
    }

    /// Jumps if the truth of what a primitive gives equals `when`.
    pub(super) fn jump_if_primitive(&mut self, name: &str, args: &[Arg], when: bool, label: Label) {
        self.releasing(|this| {
            let result = this.temp_with(|this, dest| this.primitive(name, args, dest));
            this.jump_if(result, when, label);
        });
    }

    /// Calls a method with no arguments but the block `child`.
    pub(super) fn send_block(&mut self, receiver: Reg, name: Sym, child: u32, dest: Dest) {
        let site = self
            .add_site(CallSite { block: BlockArg::Literal(child), ..CallSite::plain(name, CallStyle::Explicit, 0) });
        self.produce(dest, |dst| Op::CallWithBlock { dst, receiver, args: 0, site });
    }
}
