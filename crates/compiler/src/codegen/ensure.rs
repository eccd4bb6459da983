//! `ensure`.
//!
//! Every `ensure` body has one shared copy, which exceptions run. The first few other ways out get
//! a copy of their own. The rest, and all those within a copied body, jump to the shared copy and
//! are sent on from its end, so the code grows no faster than the source.

use super::emit::{Arg, Label};
use super::jumps::Exit;
use super::{Dest, Generator, as_node};
use crate::{Op, Reg};
use ruby_prism::{BeginNode, Node};

const MAX_JUMP_COPIES: usize = 6;

pub(super) struct Ensure<'pr> {
    body: Node<'pr>,
    copies_left: usize,
    shared: Label,
    /// During the shared copy: what was thrown, or else an index into `exits`.
    reason: Reg,
    /// Keeps a value to return while the shared copy runs.
    result: Reg,
    /// With how many constructs each stays inside.
    exits: Vec<(usize, Exit)>,
}

impl<'pr> Generator<'pr> {
    pub(super) fn begin(&mut self, node: &BeginNode<'pr>, dest: Dest) {
        let Some(body) = node.ensure_clause().and_then(|clause| as_node(clause.statements())) else {
            return self.rescued(node, dest);
        };
        let value = (dest != Dest::Ignore).then(|| self.scratch(dest));
        let finish = |this: &mut Self| value.into_iter().for_each(|value| this.finish(value, dest));
        let is_copied = !self.is_in_ensure;
        let ensure = Ensure {
            body,
            copies_left: if is_copied { MAX_JUMP_COPIES } else { 0 },
            shared: self.label(),
            reason: self.temp(),
            result: self.temp(),
            exits: Vec::new(),
        };
        let (ranges, ensure) =
            self.cover_with(Some(ensure), |this| this.rescued(node, value.map_or(Dest::Ignore, Dest::Into)));
        let (mut ensure, done) = (ensure.expect("passed above"), self.label());
        if is_copied {
            self.ensure_body(&ensure);
            finish(self);
        } else {
            self.enter_shared_copy(&mut ensure, self.scope.constructs.len(), Exit::Forward(done));
        }
        if !ranges.is_empty() || !ensure.exits.is_empty() {
            self.jump(done);
            self.handle(ranges, ensure.reason, true);
            self.bind(ensure.shared);
            self.handling(ensure.reason, |this| this.shared_copy(&ensure));
        }
        self.bind(done);
        if !is_copied {
            finish(self);
        }
    }

    /// Runs the body on the way to `exit`. Gives whether control comes back here afterwards.
    pub(super) fn pass_through(&mut self, ensure: &mut Ensure<'pr>, kept: usize, exit: Exit) -> bool {
        let Some(copies_left) = ensure.copies_left.checked_sub(1) else {
            self.enter_shared_copy(ensure, kept, exit);
            return false;
        };
        ensure.copies_left = copies_left;
        self.ensure_body(ensure);
        true
    }

    fn ensure_body(&mut self, ensure: &Ensure<'pr>) {
        let was_in_ensure = std::mem::replace(&mut self.is_in_ensure, true);
        self.scope.statement_line = None;
        self.compile(&ensure.body, Dest::Ignore);
        self.is_in_ensure = was_in_ensure;
    }

    fn enter_shared_copy(&mut self, ensure: &mut Ensure<'pr>, kept: usize, mut exit: Exit) {
        if let Exit::Return(src) = &mut exit {
            self.copy(ensure.result, std::mem::replace(src, ensure.result));
        }
        let index = ensure.exits.iter().position(|&known| known == (kept, exit)).unwrap_or_else(|| {
            ensure.exits.push((kept, exit));
            ensure.exits.len() - 1
        });
        self.emit(Op::LoadInt { dst: ensure.reason, value: index as i32 });
        self.jump(ensure.shared);
    }

    fn shared_copy(&mut self, ensure: &Ensure<'pr>) {
        self.ensure_body(ensure);
        for (index, &(kept, exit)) in (0..).zip(&ensure.exits) {
            let other = self.label();
            self.jump_if_primitive("identical?", &[Arg::Reg(ensure.reason), Arg::Int(index)], false, other);
            self.leave(kept, exit);
            self.bind(other);
        }
    }
}
