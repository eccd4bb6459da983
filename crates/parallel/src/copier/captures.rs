//! What a block uses from outside itself.

use rutile_compiler::code::{CallStyle, CodeKind};
use rutile_compiler::{Code, Op, sym};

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
            match *op {
                Op::GetOuter { depth, index, .. }
                | Op::SetOuter { depth, index, .. }
                | Op::GetLazyLocal { depth, index, .. }
                | Op::PassBlockParam { depth, index, .. }
                    if depth > nesting =>
                {
                    let variable = (usize::from(depth - nesting), usize::from(index));
                    self.variables.push(variable);
                    self.assigned.extend(matches!(op, Op::SetOuter { .. }).then_some(variable));
                }
                Op::Yield { .. } | Op::BlockGiven { .. } => self.tie = Some("its method's block"),
                Op::Super { .. } => self.tie = Some("super"),
                _ => {}
            }
        }
        for site in code.body().sites.iter().filter(|site| site.style != CallStyle::Explicit) {
            if site.name == sym!("block_given?") {
                self.tie = Some("its method's block");
            } else if site.name == sym!("binding") || (site.name == sym!("eval") && site.positional == 1) {
                self.tie = Some("its binding");
            }
        }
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
