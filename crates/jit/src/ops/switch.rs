//! `case` on Integers and Symbols, as a jump table or a binary search.

use crate::emit::{BasicBlock, ins};
use crate::state::{Edge, Val};
use crate::translator::{Flow, Translator};
use cranelift_codegen::ir::{self, JumpTableData, condcodes::IntCC, types::I32};
use rutile_compiler::Reg;
use rutile_vm::Value;
use rutile_vm::jit::{Reason, note};
use std::collections::BTreeMap;

/// After this many compilations of an entry, the clauses that have not run yet are compiled too.
const ATTEMPTS_UNTIL_ALL_CLAUSES: u32 = 3;
/// Up to this many keys are tried in turn.
const MAX_SCANNED: usize = 4;

/// The bits of an immediate, and where it goes.
type Route = (i64, BasicBlock);

impl Translator<'_> {
    /// Goes on to the tests only with a subject that no table can serve.
    pub fn switch(&mut self, src: Reg) -> Flow<Val> {
        let (subject, top) = (self.read(src), self.top());
        let (cases, otherwise) = top.body.switch_cases(top.position);
        let is_reached = |target: usize| top.feedback().notes[target] & note::SWITCHED_TO != 0;
        let has_switched = is_reached(otherwise) || cases.iter().any(|case| is_reached(case.target));
        let is_thorough = self.profile.attempts >= ATTEMPTS_UNTIL_ALL_CLAUSES;
        let is_tested = top.notes() & note::TESTED != 0;
        if !self.profile.intact.integer || !self.profile.intact.atoms || (is_tested && !has_switched) {
            return Some(Val::NIL);
        }
        let targets: BTreeMap<i64, usize> =
            cases.iter().rev().map(|case| (Value::from(case.value).bits() as i64, case.target)).collect();
        let wanted: Vec<usize> =
            targets.values().copied().chain([otherwise]).filter(|&target| is_thorough || is_reached(target)).collect();
        let word = self.word(subject);
        let (exit, mut clauses) = (self.side_exit(Reason::Unreached), BTreeMap::new());
        for target in wanted {
            clauses.entry(target).or_insert_with(|| self.emit.next_basic_block());
        }
        let basic_block_of = |target: usize| clauses.get(&target).copied().unwrap_or(exit);
        let (unmatched, state) = (self.emit.next_basic_block(), self.state.clone());
        let routes: Vec<Route> = targets.iter().map(|(&key, &target)| (key, basic_block_of(target))).collect();
        self.dispatch(word, &routes, unmatched);

        self.emit.current = unmatched;
        let tests = if is_tested || self.has_failed_twice() { self.emit.next_basic_block() } else { exit };
        let (is_integer, is_atom) = (self.emit.has_tag(word, 1, 1), self.emit.has_tag(word, 7, 4));
        let is_served = ins!(self.emit, bor(is_integer, is_atom));
        self.emit.branch(is_served, basic_block_of(otherwise), tests);
        for (&target, &basic_block) in &clauses {
            self.resume_path(Edge { basic_block, state: state.clone() });
            self.go_to(self.depth(), target);
        }
        (tests != exit).then(|| {
            self.resume_path(Edge { basic_block: tests, state });
            Val::NIL
        })
    }

    /// `routes` are in order.
    fn dispatch(&mut self, word: ir::Value, routes: &[Route], unmatched: BasicBlock) {
        if routes.len() <= MAX_SCANNED {
            for &(key, basic_block) in routes {
                let matches = self.emit.equals(word, key as u64);
                self.emit.branch_off_if(matches, true, basic_block);
            }
            return self.emit.jump(unmatched, &[]);
        }
        let (least, span) = (routes[0].0, routes[routes.len() - 1].0.abs_diff(routes[0].0) / 2 + 1);
        if routes.iter().all(|&(key, _)| key & 1 == 1) && span <= routes.len() as u64 * 4 {
            return self.jump_by_table(word, routes, least, span, unmatched);
        }
        let (lower, upper) = routes.split_at(routes.len() / 2);
        let (is_lower, below) =
            (ins!(self.emit, icmp_imm_s(IntCC::SignedLessThan, word, upper[0].0)), self.emit.next_basic_block());
        self.emit.branch_off_if(is_lower, true, below);
        self.dispatch(word, upper, unmatched);
        self.emit.current = below;
        self.dispatch(word, lower, unmatched);
    }

    /// The rotation untags an Integer, and makes any other value huge.
    fn jump_by_table(&mut self, word: ir::Value, routes: &[Route], least: i64, span: u64, unmatched: BasicBlock) {
        let offset = self.emit.add(word, -least);
        let index = ins!(self.emit, rotr_imm_u(offset, 1));
        let is_within = self.emit.compare(IntCC::UnsignedLessThan, index, span);
        self.emit.branch_off_if(is_within, false, unmatched);
        let mut table = vec![unmatched; span as usize];
        routes.iter().for_each(|&(key, basic_block)| table[(key - least) as usize / 2] = basic_block);
        let function = &mut self.emit.function;
        let mut call = |basic_block: BasicBlock| function.dfg.block_call(basic_block, &[]);
        let table = JumpTableData::new(call(unmatched), &table.into_iter().map(call).collect::<Vec<_>>());
        let table = function.create_jump_table(table);
        let index = ins!(self.emit, ireduce(I32, index));
        ins!(self.emit, br_table(index, table));
    }
}
