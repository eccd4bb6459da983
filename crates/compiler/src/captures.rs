//! What a block uses from outside itself.

use crate::code::{CallStyle, CodeKind};
use crate::op::BlockUse;
use crate::{Code, Op, sym};

const BLOCK: &str = "its method's block";
const BINDING: &str = "its binding";

#[derive(Default)]
pub struct Captures {
    /// How many scopes out (from 1), and which register there.
    pub variables: Vec<(usize, usize)>,
    /// Those of them that it assigns.
    pub assigned: Vec<(usize, usize)>,
    /// Something else that ties it to its method, as a message names it.
    pub tie: Option<&'static str>,
}

impl Captures {
    pub fn of(code: &Code) -> Self {
        let mut captures = Self::default();
        let mut pending = vec![(code, 0)];
        while let Some((code, nesting)) = pending.pop() {
            captures.scan(code, nesting);
            pending.extend(blocks_of(code).map(|block| (block, nesting + 1)));
        }
        captures.variables.sort_unstable();
        captures.variables.dedup();
        captures
    }

    fn scan(&mut self, code: &Code, nesting: u16) {
        for op in &code.body().ops {
            if let Some(used) = op.variable().filter(|used| used.depth > nesting) {
                let variable = (usize::from(used.depth - nesting), usize::from(used.index));
                self.variables.push(variable);
                self.assigned.extend(used.is_assigned.then_some(variable));
            }
            match op.block_use() {
                BlockUse::Yields | BlockUse::TestsBlock => self.tie = Some(BLOCK),
                BlockUse::PassesBlock if matches!(op, Op::Super { .. }) => self.tie = Some("super"),
                BlockUse::NoBlock | BlockUse::PassesBlock | BlockUse::ForwardsBlock | BlockUse::ReadsBlockParam => {}
            }
        }
        for site in code.body().sites.iter().filter(|site| site.style != CallStyle::Explicit) {
            if site.name == sym!("block_given?") {
                self.tie = Some(BLOCK);
            } else if site.name == sym!("binding") || (site.name == sym!("eval") && site.positional == 1) {
                self.tie = Some(BINDING);
            }
        }
    }

    pub fn uses_binding(&self) -> bool {
        self.tie == Some(BINDING)
    }

    pub fn uses_block(&self) -> bool {
        self.tie == Some(BLOCK)
    }

    pub fn is_empty(&self) -> bool {
        self.variables.is_empty() && self.tie.is_none()
    }
}

fn blocks_of(code: &Code) -> impl Iterator<Item = &Code> {
    code.body().children.iter().filter(|child| matches!(child.kind, CodeKind::Block { .. })).map(|block| &**block)
}

/// Whether a block inside the code assigns the code's own variable.
pub fn is_assigned_by_a_block(code: &Code, register: usize) -> bool {
    blocks_of(code).any(|block| Captures::of(block).assigned.contains(&(1, register)))
}
