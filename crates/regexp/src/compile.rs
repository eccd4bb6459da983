//! From a tree to a program. Each function is told what may `follow` its node, to guard the choices in it.

use crate::Target;
use crate::lookahead::Lookahead;
use crate::program::{Address, MemoPoint, Op, Program, Register, Subroutine};
use crate::sets::{CharSet, NextSet};
use crate::tree::{Backreference, Node, Tree, UNBOUNDED};
use crate::unicode::Class;

/// From this many alternatives on, a table finds the first that could match.
const SWITCH_SIZE: usize = 6;
/// A repeat with at most this many rounds goes on after an empty one, as in CRuby.
const FEW_ROUNDS: u32 = 3;
/// Holds the place of an instruction that needs a later address.
const PENDING: Op = Op::Jump(0);

/// The program that every search starts with.
pub fn quick(tree: &Tree, target: Target) -> Program {
    compile(tree, target, false)
}

/// Takes a step for each character, so that every choice passes the memo.
pub fn memoised(tree: &Tree, target: Target) -> Program {
    compile(tree, target, true)
}

/// The loops around the present node, as far out as the nearest atomic group or look-ahead.
#[derive(Default)]
struct Loops {
    counts: Vec<(Register, u32)>,
    round_starts: Vec<Register>,
    /// The memo points that are waiting to learn where that group ends.
    points: Vec<usize>,
}

struct Compiler {
    program: Program,
    memoises: bool,
    slot_count: u32,
    loops: Loops,
    is_called: Vec<bool>,
    records_captures: bool,
}

fn compile(tree: &Tree, target: Target, memoises: bool) -> Program {
    let (mut is_called, mut records_captures) = (vec![false; tree.group_count], false);
    tree.root.visit(&mut |node| match node {
        Node::Call(group) => is_called[*group] = true,
        Node::Backreference(reference) => records_captures |= reference.level.is_some(),
        _ => {}
    });
    let has_calls = is_called.contains(&true);
    let record_registers = 2 * tree.group_count as u32;
    let program = Program {
        target,
        ops: Vec::new(),
        literals: Vec::new(),
        sets: Vec::new(),
        guards: Vec::new(),
        switches: Vec::new(),
        backreferences: Vec::new(),
        subroutines: vec![Subroutine::default(); if has_calls { tree.group_count } else { 0 }],
        memo_points: Vec::new(),
        register_count: record_registers + if has_calls || records_captures { 3 } else { 0 },
        record_registers,
        repeats_work: false,
    };
    let mut compiler =
        Compiler { program, memoises, slot_count: 0, loops: Loops::default(), is_called, records_captures };
    compiler.group(0, &tree.root, NextSet::ALL);
    compiler.emit(Op::Succeed);
    compiler.program
}

fn add<T>(table: &mut Vec<T>, entry: T) -> u32 {
    table.push(entry);
    table.len() as u32 - 1
}

impl Compiler {
    fn here(&self) -> Address {
        self.program.ops.len() as Address
    }

    fn emit(&mut self, op: Op) -> Address {
        add(&mut self.program.ops, op)
    }

    fn patch(&mut self, address: Address, op: Op) {
        self.program.ops[address as usize] = op;
    }

    fn register(&mut self) -> Register {
        self.program.register_count += 1;
        self.program.register_count - 1
    }

    fn set(&mut self, class: &Class) -> u32 {
        add(&mut self.program.sets, CharSet::new(class, self.program.target))
    }

    fn guard(&mut self, set: NextSet) -> u32 {
        add(&mut self.program.guards, set)
    }

    fn text(&mut self, text: &[u8]) -> (u32, u32) {
        let start = self.program.literals.len() as u32;
        self.program.literals.extend_from_slice(text);
        (start, start + text.len() as u32)
    }

    fn lookahead(&self, node: &Node) -> Lookahead {
        Lookahead::of(node, self.program.target)
    }

    fn node(&mut self, node: &Node, follow: NextSet) {
        let op = match node {
            Node::Literal(text) if text.len() == 1 => Op::Byte(text[0]),
            Node::Literal(text) => {
                let (start, end) = self.text(text);
                Op::Literal { start, end }
            }
            Node::Folded(text) => {
                let (start, end) = self.text(text);
                Op::Folded { start, end }
            }
            Node::Set(class) => Op::Set(self.set(class)),
            Node::Grapheme => Op::Grapheme,
            Node::Anchor(anchor) => Op::Anchor(*anchor),
            Node::Keep => Op::SavePosition(0),
            Node::Backreference(reference) => {
                Op::Backreference(add(&mut self.program.backreferences, reference.clone()))
            }
            Node::Call(group) => Op::Call(*group as u32),
            Node::Sequence(nodes) => return self.sequence(nodes, follow),
            Node::Either(nodes) => return self.either(nodes, follow),
            &Node::Repeat { ref body, min, max, is_greedy } => return self.repeat(body, min, max, is_greedy, follow),
            Node::Group { number, body } => return self.group(*number, body, follow),
            Node::Atomic(body) => return self.atomic(body),
            Node::Ahead { body, is_negated } => return self.ahead(body, *is_negated),
            Node::Behind { width, body } => {
                self.emit(Op::Back(*width));
                return self.node(body, follow);
            }
            Node::Absent(body) => return self.absent(body),
            Node::Condition { groups, branches } => return self.condition(groups, branches, follow),
        };
        self.emit(op);
    }

    fn sequence(&mut self, nodes: &[Node], follow: NextSet) {
        let mut follows = vec![follow; nodes.len()];
        for index in (1..nodes.len()).rev() {
            follows[index - 1] = self.lookahead(&nodes[index]).before(follows[index]);
        }
        nodes.iter().zip(follows).for_each(|(node, follow)| self.node(node, follow));
    }

    /// Makes room for a choice, which `fork` fills in.
    fn choice(&mut self) -> Address {
        self.recall();
        self.emit(PENDING)
    }

    fn fork(&mut self, choice: Address, first: (Address, NextSet), second: (Address, NextSet)) {
        let guards = self.guard(first.1);
        self.guard(second.1);
        self.patch(choice, Op::Fork { first: first.0, second: second.0, guards });
    }

    fn recall(&mut self) {
        if !self.memoises {
            return;
        }
        let Loops { counts, round_starts, points } = &mut self.loops;
        let slots = counts.iter().try_fold(round_starts.len() as u32 + 1, |slots, count| slots.checked_mul(count.1));
        let Some(slot_count) = slots.and_then(|slots| self.slot_count.checked_add(slots)) else {
            self.program.repeats_work = true;
            return;
        };
        let first_slot = std::mem::replace(&mut self.slot_count, slot_count);
        let point =
            MemoPoint { first_slot, counts: counts.clone(), round_starts: round_starts.clone(), shortcut: None };
        let point = add(&mut self.program.memo_points, point);
        points.push(point as usize);
        self.emit(Op::Recall(point));
    }

    fn either(&mut self, nodes: &[Node], follow: NextSet) {
        let Some((last, others)) = nodes.split_last() else { return };
        let starts: Vec<NextSet> = nodes.iter().map(|node| self.lookahead(node).before(follow)).collect();
        let mut later = vec![NextSet::NONE; nodes.len()];
        for index in (1..nodes.len()).rev() {
            later[index - 1] = later[index] | starts[index];
        }
        let switch = (nodes.len() >= SWITCH_SIZE).then(|| self.emit(PENDING));
        let (mut entries, mut jumps) = (Vec::new(), Vec::new());
        for (index, node) in others.iter().enumerate() {
            entries.push(self.here());
            let choice = self.choice();
            self.node(node, follow);
            jumps.push(self.emit(PENDING));
            self.fork(choice, (choice + 1, starts[index]), (self.here(), later[index]));
        }
        if let Some(switch) = switch {
            let mut table = [self.here(); 257];
            for (&entry, start) in entries.iter().zip(&starts).rev() {
                start.indices().for_each(|index| table[index] = entry);
            }
            let table = add(&mut self.program.switches, table);
            self.patch(switch, Op::Switch(table));
        }
        self.node(last, follow);
        jumps.into_iter().for_each(|jump| self.patch(jump, Op::Jump(self.here())));
    }

    /// The class of a body that can be repeated in one step.
    fn run_class(&self, body: &Node) -> Option<Class> {
        if self.memoises { None } else { body.as_class(self.program.target) }
    }

    fn run(&mut self, class: &Class, min: u32, max: u32, follow: NextSet) {
        let target = self.program.target;
        let follow = (follow & NextSet::initials(class, target)).between_characters(target);
        let follow = (min < max && follow != NextSet::NONE).then(|| self.guard(follow));
        let set = self.set(class);
        self.emit(Op::Run { set, min, max, follow });
    }

    fn repeat(&mut self, body: &Node, min: u32, max: u32, is_greedy: bool, follow: NextSet) {
        match (self.run_class(body), min, max) {
            (_, 0, 0) => {
                // Its groups may still be called.
                let jump = self.emit(PENDING);
                self.node(body, NextSet::ALL);
                self.patch(jump, Op::Jump(self.here()));
            }
            (_, 1, 1) => self.node(body, follow),
            (Some(class), ..) if is_greedy || min == max => self.run(&class, min, max, follow),
            (Some(class), _, UNBOUNDED) => {
                if min > 0 {
                    self.run(&class, min, min, NextSet::NONE);
                }
                let skip = Op::SkipUntil { set: self.set(&class), follow: self.guard(follow) };
                let (head, choice) = (self.emit(skip), self.choice());
                self.node(body, NextSet::ALL);
                self.emit(Op::Jump(head));
                self.fork(choice, (self.here(), follow), (choice + 1, self.lookahead(body).takes));
            }
            _ => self.general_repeat(body, min, max, is_greedy, follow),
        }
    }

    /// For a loop such as that of `"(?:[^"\\]|\\.)*"`: the characters at which it has no choice but to take them.
    fn forced_class(&self, body: &Node, follow: NextSet, after_round: NextSet) -> Option<Class> {
        let Node::Either(nodes) = body else { return None };
        let (index, class) = nodes.iter().enumerate().find_map(|(index, node)| Some((index, self.run_class(node)?)))?;
        let others = nodes[..index].iter().chain(&nodes[index + 1..]);
        let rivals = others.fold(follow, |rivals, node| rivals | self.lookahead(node).before(after_round));
        (rivals & NextSet::initials(&class, self.program.target) == NextSet::NONE).then_some(class)
    }

    fn general_repeat(&mut self, body: &Node, min: u32, max: u32, is_greedy: bool, follow: NextSet) {
        let lookahead = self.lookahead(body);
        let after_round = if max == 1 { follow } else { follow | lookahead.takes };
        let checks_rounds = lookahead.may_be_empty() && max > FEW_ROUNDS;
        let is_plus = (min, max) == (1, UNBOUNDED) && !checks_rounds;
        let limit = if max == UNBOUNDED { min } else { max };
        let count = (!is_plus && !matches!((min, max), (0, 1 | UNBOUNDED))).then(|| self.register());
        let entry = match count {
            Some(count) => Some(self.emit(Op::ResetCount(count))),
            None => is_plus.then(|| self.emit(PENDING)),
        };
        self.loops.counts.extend(count.map(|count| (count, limit + 1)));
        let head = self.here();
        if count.is_some() {
            self.emit(PENDING);
        } else if max == UNBOUNDED
            && let Some(class) = self.forced_class(body, follow, after_round)
        {
            self.run(&class, 0, UNBOUNDED, NextSet::NONE);
        }
        let choice = self.choice();
        let start = checks_rounds.then(|| self.register());
        start.map(|start| self.emit(Op::SavePosition(start)));
        self.loops.round_starts.extend(start);
        self.node(body, after_round);
        let check = start.map(|start| (start, self.emit(PENDING)));
        count.map(|count| self.emit(Op::Count { count, limit }));
        if max > 1 {
            self.emit(Op::Jump(head));
        }
        let exit = self.here();
        if let Some((start, check)) = check {
            self.loops.round_starts.pop();
            let (count, has_groups) = (count.unwrap_or_default(), body.captures());
            self.patch(check, Op::ExitIfEmpty { start, count, min, exit, has_groups });
        }
        if let Some(count) = count {
            self.loops.counts.pop();
            self.patch(head, Op::CheckCount { count, min, max, body: choice + 1, exit });
        } else if let Some(entry) = entry {
            self.patch(entry, Op::Jump(choice + 1));
        }
        let (again, done) = ((choice + 1, lookahead.before(after_round)), (exit, follow));
        if is_greedy { self.fork(choice, again, done) } else { self.fork(choice, done, again) }
    }

    /// Group 0 is the whole pattern, whose bounds the machine sets itself.
    fn group(&mut self, number: usize, body: &Node, follow: NextSet) {
        let group = number as u32;
        if self.is_called[number] {
            self.emit(Op::Call(group));
            let (jump, start) = (self.emit(PENDING), self.register());
            self.emit(Op::SavePosition(start));
            self.node(body, NextSet::ALL);
            self.close(group, Op::CloseFrom { group, start });
            self.emit(Op::Return(group));
            self.patch(jump, Op::Jump(self.here()));
            self.program.subroutines[number] =
                Subroutine { entry: jump + 1, registers: start..self.program.register_count };
        } else if number > 0 && !self.program.subroutines.is_empty() && body.any(&|node| matches!(node, Node::Call(_)))
        {
            let start = self.register();
            self.emit(Op::SavePosition(start));
            self.node(body, follow);
            self.close(group, Op::CloseFrom { group, start });
        } else {
            (number > 0).then(|| self.emit(Op::Open(group)));
            self.node(body, follow);
            self.close(group, Op::Close(group));
        }
    }

    fn close(&mut self, group: u32, op: Op) {
        if group > 0 {
            self.emit(op);
            self.records_captures.then(|| self.emit(Op::Record(group)));
        }
    }

    /// Compiles the body of an atomic group or a look-ahead, and the instruction that ends it.
    fn enclosed(&mut self, body: &Node, end: Op) {
        let outer = std::mem::take(&mut self.loops);
        self.node(body, NextSet::ALL);
        let (points, address) = (std::mem::replace(&mut self.loops, outer).points, self.emit(end));
        if !points.is_empty() && matches!(end, Op::Cut(_)) && body.captures() {
            self.program.repeats_work = true;
        } else {
            points.into_iter().for_each(|point| self.program.memo_points[point].shortcut = Some(address));
        }
    }

    fn atomic(&mut self, body: &Node) {
        if let Node::Repeat { body, min, max, is_greedy: true } = body
            && let Some(class) = self.run_class(body)
        {
            return self.run(&class, *min, *max, NextSet::NONE);
        }
        let mark = self.register();
        self.emit(Op::Mark(mark));
        self.enclosed(body, Op::Cut(mark));
    }

    fn ahead(&mut self, body: &Node, is_negated: bool) {
        if let Some(class) = body.as_class(self.program.target) {
            let set = self.set(&class);
            self.emit(Op::Peek { set, is_negated });
        } else if is_negated {
            let mark = self.register();
            self.emit(Op::Mark(mark));
            let choice = self.emit(PENDING);
            self.enclosed(body, Op::Reject(mark));
            self.fork(choice, (choice + 1, self.lookahead(body).before(NextSet::ALL)), (self.here(), NextSet::ALL));
        } else {
            let position = self.register();
            self.emit(Op::SavePosition(position));
            self.atomic(body);
            self.emit(Op::RestorePosition(position));
        }
    }

    /// At each place in turn, this finds every match of the body, and then takes one more character.
    fn absent(&mut self, body: &Node) {
        let bound = self.register();
        self.emit(Op::ResetBound(bound));
        let choice = self.emit(PENDING);
        // The body always fails, and yet has an effect, so its failures cannot be skipped.
        let memoises = std::mem::replace(&mut self.memoises, false);
        self.node(body, NextSet::ALL);
        (self.memoises, self.program.repeats_work) = (memoises, true);
        self.emit(Op::Forbid(bound));
        self.fork(choice, (choice + 1, self.lookahead(body).before(NextSet::ALL)), (self.here(), NextSet::ALL));
        self.emit(Op::Extend { bound, again: choice });
        self.recall();
    }

    fn condition(&mut self, groups: &[usize], [present, missing]: &[Node; 2], follow: NextSet) {
        let reference = Backreference { groups: groups.to_vec(), ignores_case: false, level: None };
        let (reference, test) = (add(&mut self.program.backreferences, reference), self.emit(PENDING));
        self.node(present, follow);
        let jump = self.emit(PENDING);
        self.patch(test, Op::IfCaptured { reference, otherwise: self.here() });
        self.node(missing, follow);
        self.patch(jump, Op::Jump(self.here()));
    }
}
