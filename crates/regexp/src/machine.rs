//! The backtracking machine, which tries a program at one place. All its state is in `Machine`, so it can pause.

use crate::Target;
use crate::memo::{Memo, Recalled};
use crate::program::{Address, MemoPoint, Op, Program, Register};
use crate::sets::NextSet;
use crate::tree::{Anchor, Backreference, UNBOUNDED};
use crate::unicode::{self, FoldBuffer};

pub const UNSET: u32 = u32::MAX;
/// A stack that has grown past this is not kept for the next search.
const KEPT_FRAMES: usize = 4096;

/// What to do on backtracking.
#[derive(Clone, Copy)]
enum Frame {
    Resume {
        pc: Address,
        at: u32,
    },
    /// The `Run` at `pc` has taken up to `at`, and may give back down to `floor`.
    GiveBack {
        pc: Address,
        at: u32,
        floor: u32,
    },
    Restore {
        register: Register,
        value: u32,
    },
    RestoreGroup {
        group: u32,
        start: u32,
        end: u32,
    },
    /// Everything above it came of this choice, which has therefore failed.
    Choice {
        slot: u32,
        at: u32,
    },
}

pub enum Stop {
    Matched,
    Failed,
    OutOfFuel { pc: Address, at: usize },
    OutOfMemory,
}

#[derive(Default)]
pub struct Machine {
    pub registers: Vec<u32>,
    /// Where `\G` matches.
    pub search_start: usize,
    stack: Vec<Frame>,
    /// Calls, and captures by level, as linked lists. Registers say how much of it is in use.
    records: Vec<u32>,
    memo: Option<Box<Memo>>,
}

/// Offsets from `Program::record_registers`: the records in use, the present call, and the latest capture.
const RECORDS_LEN: Register = 0;
const CALL: Register = 1;
const CAPTURE: Register = 2;
/// A call's record holds its caller's, its depth and its return address, and then the registers that it saved.
const CALL_HEADER: usize = 3;

struct OutOfMemory;

impl Machine {
    #[inline]
    pub fn reset(&mut self, program: &Program) {
        self.stack.clear();
        self.registers.clear();
        self.registers.resize(program.register_count as usize, UNSET);
    }

    /// Frees what a long search has built up.
    #[inline]
    pub fn shrink(&mut self) {
        if self.memo.is_some() || self.stack.capacity() > KEPT_FRAMES {
            (self.stack, self.records, self.memo) = Default::default();
        }
    }

    #[inline(always)]
    fn push(&mut self, frame: Frame) -> Result<(), OutOfMemory> {
        if self.stack.len() == self.stack.capacity() {
            self.stack.try_reserve(1).map_err(|_| OutOfMemory)?;
        }
        self.stack.push(frame);
        Ok(())
    }

    #[inline(always)]
    fn get(&self, register: Register) -> u32 {
        self.registers[register as usize]
    }

    #[inline(always)]
    fn set(&mut self, register: Register, value: u32) -> Result<(), OutOfMemory> {
        let value = std::mem::replace(&mut self.registers[register as usize], value);
        self.push(Frame::Restore { register, value })
    }

    #[inline(always)]
    fn set_group(&mut self, group: u32, start: u32, end: u32) -> Result<(), OutOfMemory> {
        let start = std::mem::replace(&mut self.registers[2 * group as usize], start);
        let end = std::mem::replace(&mut self.registers[2 * group as usize + 1], end);
        self.push(Frame::RestoreGroup { group, start, end })
    }

    #[inline]
    pub fn group(&self, group: usize) -> Option<(usize, usize)> {
        let (start, end) = (self.registers[2 * group], self.registers[2 * group + 1]);
        (end != UNSET).then_some((start.min(end) as usize, end as usize))
    }

    /// Runs from `pc` and `at`. Each choice, round or character of a run costs one of `fuel`.
    #[inline(always)]
    pub fn run(&mut self, program: &Program, text: &[u8], pc: Address, at: usize, fuel: &mut i64) -> Stop {
        self.try_run(program, text, pc, at, fuel).unwrap_or(Stop::OutOfMemory)
    }

    #[inline(always)]
    fn try_run(
        &mut self,
        program: &Program,
        text: &[u8],
        mut pc: Address,
        mut at: usize,
        fuel: &mut i64,
    ) -> Result<Stop, OutOfMemory> {
        loop {
            // An arm that breaks has failed.
            loop {
                let op = &program.ops[pc as usize];
                pc += 1;
                match *op {
                    Op::Byte(byte) => {
                        if at >= text.len() || text[at] != byte {
                            break;
                        }
                        at += 1;
                    }
                    Op::Literal { start, end } => {
                        let literal = &program.literals[start as usize..end as usize];
                        if !starts_with(text, at, literal) {
                            break;
                        }
                        at += literal.len();
                    }
                    Op::Set(set) => {
                        let Some(end) = program.sets[set as usize].step(text, at) else { break };
                        at = end;
                    }
                    Op::Peek { set, is_negated } => {
                        if program.sets[set as usize].step(text, at).is_some() == is_negated {
                            break;
                        }
                    }
                    Op::Run { set, min, max, follow } => {
                        let set = &program.sets[set as usize];
                        let (floor, count) = set.skip_at_most(text, at, min);
                        *fuel -= i64::from(count);
                        if count < min {
                            break;
                        }
                        at = if max == UNBOUNDED {
                            set.skip(text, floor)
                        } else {
                            set.skip_at_most(text, floor, max - min).0
                        };
                        *fuel -= (at - floor) as i64;
                        if follow.is_some() && at > floor {
                            self.push(Frame::GiveBack { pc: pc - 1, at: at as u32, floor: floor as u32 })?;
                        }
                    }
                    Op::SkipUntil { set, follow } => {
                        let (set, follow, from) = (&program.sets[set as usize], &program.guards[follow as usize], at);
                        while !follow.admits(text, at) {
                            let Some(end) = set.step(text, at) else { break };
                            at = end;
                        }
                        *fuel -= (at - from) as i64;
                    }
                    Op::Grapheme => {
                        let len @ 1.. = unicode::grapheme_len(&text[at..], program.target) else { break };
                        *fuel -= len as i64;
                        at += len;
                    }
                    Op::Anchor(anchor) => {
                        if !self.is_at(anchor, text, at, program.target) {
                            break;
                        }
                    }
                    Op::Jump(address) => {
                        pc = address;
                        *fuel -= 1;
                        if *fuel < 0 {
                            return Ok(Stop::OutOfFuel { pc, at });
                        }
                    }
                    Op::Fork { first, second, guards } => {
                        let next = NextSet::index_at(text, at);
                        let has_second = program.guards[guards as usize + 1].has(next);
                        if program.guards[guards as usize].has(next) {
                            if has_second {
                                self.push(Frame::Resume { pc: second, at: at as u32 })?;
                            }
                            pc = first;
                        } else if has_second {
                            pc = second;
                        } else {
                            break;
                        }
                    }
                    Op::Switch(table) => pc = program.switches[table as usize][NextSet::index_at(text, at)],
                    Op::Open(group) => self.set_group(group, at as u32, UNSET)?,
                    Op::Close(group) => self.registers[2 * group as usize + 1] = at as u32,
                    Op::SavePosition(register) => self.set(register, at as u32)?,
                    Op::RestorePosition(register) => at = self.get(register) as usize,
                    Op::ResetCount(count) => self.set(count, 0)?,
                    Op::CheckCount { count, min, max, body, exit } => {
                        if self.get(count) < min {
                            pc = body;
                        } else if self.get(count) >= max {
                            pc = exit;
                        }
                    }
                    Op::Count { count, limit } => {
                        if self.get(count) < limit {
                            self.set(count, self.get(count) + 1)?;
                        }
                    }
                    Op::Mark(mark) => self.set(mark, u32::try_from(self.stack.len()).map_err(|_| OutOfMemory)?)?,
                    Op::Cut(mark) => self.cut(mark, at),
                    Op::Succeed => {
                        self.registers[1] = at as u32;
                        return Ok(Stop::Matched);
                    }
                    _ => {
                        *fuel -= self.cost(op, program);
                        let Some(next) = self.run_rare(op, program, text, pc, at)? else { break };
                        (pc, at) = next;
                        if *fuel < 0 {
                            return Ok(Stop::OutOfFuel { pc, at });
                        }
                    }
                }
            }
            let Some(resumed) = self.backtrack(program, text) else { return Ok(Stop::Failed) };
            (pc, at) = resumed;
            *fuel -= 1;
            if *fuel < 0 {
                return Ok(Stop::OutOfFuel { pc, at });
            }
        }
    }

    /// About how many bytes a rare instruction reads, whether it then fails or not.
    fn cost(&self, op: &Op, program: &Program) -> i64 {
        1 + match *op {
            Op::Back(width) => width as usize,
            Op::Backreference(index) => {
                let spans = program.backreferences[index as usize].groups.iter().filter_map(|&group| self.group(group));
                spans.map(|(start, end)| end - start).sum()
            }
            _ => 0,
        } as i64
    }

    /// The instructions that most patterns lack. Gives where to go on, unless it fails.
    #[inline(never)]
    fn run_rare(
        &mut self,
        op: &Op,
        program: &Program,
        text: &[u8],
        pc: Address,
        at: usize,
    ) -> Result<Option<(Address, usize)>, OutOfMemory> {
        let target = program.target;
        let (go_on, advance) = (Some((pc, at)), |end: Option<usize>| end.map(|end| (pc, end)));
        Ok(match *op {
            Op::Folded { start, end } => {
                advance(match_folded(text, at, &program.literals[start as usize..end as usize], target))
            }
            Op::Back(width) => advance((0..width).try_fold(at, |at, _| target.step_back(text, at))),
            Op::Backreference(index) => {
                advance(self.match_again(&program.backreferences[index as usize], program, text, at))
            }
            Op::IfCaptured { reference, otherwise } => {
                let groups = &program.backreferences[reference as usize].groups;
                if groups.iter().any(|&group| self.group(group).is_some()) { go_on } else { Some((otherwise, at)) }
            }
            Op::Recall(point) => {
                let point = &program.memo_points[point as usize];
                let slot = self.slot_of(point, at);
                match (self.memo.get_or_insert_default().recall(slot, at), point.shortcut) {
                    (Recalled::Failure, _) => None,
                    (Recalled::End(end), Some(shortcut)) => Some((shortcut, end)),
                    _ => self.push(Frame::Choice { slot, at: at as u32 }).map(|()| go_on)?,
                }
            }
            Op::CloseFrom { group, start } => self.set_group(group, self.get(start), at as u32).map(|()| go_on)?,
            Op::Record(group) => self.record_capture(program, group).map(|()| go_on)?,
            Op::ExitIfEmpty { start, count, min, exit, has_groups } => {
                if self.get(start) != at as u32 || (min > 0 && self.get(count) < min) {
                    go_on
                } else if has_groups {
                    self.judge_empty_round(start, at as u32).map(|is_news| (if is_news { pc } else { exit }, at))
                } else {
                    Some((exit, at))
                }
            }
            Op::Reject(mark) => {
                self.cut(mark, at);
                None
            }
            Op::ResetBound(bound) => self.set(bound, UNSET).map(|()| go_on)?,
            Op::Forbid(bound) => {
                self.registers[bound as usize] = self.get(bound).min(at as u32);
                None
            }
            Op::Extend { bound, .. } if at as u32 >= self.get(bound) => None,
            Op::Extend { again, .. } => match target.decode(&text[at..]) {
                Some((_, len)) => self.push(Frame::Resume { pc, at: at as u32 }).map(|()| Some((again, at + len)))?,
                None => go_on,
            },
            Op::Call(group) => Some((self.call(program, group, pc)?, at)),
            Op::Return(group) => Some((self.finish_call(program, group)?, at)),
            _ => unreachable!("the main loop runs it"),
        })
    }

    /// Undoes everything since the latest open choice, and gives where that leads.
    #[inline(always)]
    fn backtrack(&mut self, program: &Program, text: &[u8]) -> Option<(Address, usize)> {
        loop {
            match self.stack.pop()? {
                Frame::Resume { pc, at } => return Some((pc, at as usize)),
                Frame::GiveBack { pc, at, floor } => {
                    let Op::Run { follow: Some(follow), .. } = program.ops[pc as usize] else { continue };
                    let (follow, mut at) = (&program.guards[follow as usize], at as usize);
                    while at > floor as usize {
                        at -= 1;
                        if follow.has(usize::from(text[at])) {
                            self.stack.push(Frame::GiveBack { pc, at: at as u32, floor });
                            return Some((pc + 1, at));
                        }
                    }
                }
                Frame::Restore { register, value } => self.registers[register as usize] = value,
                Frame::RestoreGroup { group, start, end } => {
                    (self.registers[2 * group as usize], self.registers[2 * group as usize + 1]) = (start, end)
                }
                Frame::Choice { slot, at } => self.memo.get_or_insert_default().note_failure(slot, at as usize),
            }
        }
    }

    /// An atomic group or a look-ahead has reached `end`. Only what restores registers stays on the stack.
    fn cut(&mut self, mark: Register, end: usize) {
        let height = self.get(mark) as usize;
        let mut kept = height;
        for index in height..self.stack.len() {
            match self.stack[index] {
                frame @ (Frame::Restore { .. } | Frame::RestoreGroup { .. }) => {
                    self.stack[kept] = frame;
                    kept += 1;
                }
                Frame::Choice { slot, at } => self.memo.get_or_insert_default().note_end(slot, at as usize, end),
                Frame::Resume { .. } | Frame::GiveBack { .. } => {}
            }
        }
        self.stack.truncate(kept);
    }

    fn slot_of(&self, point: &MemoPoint, at: usize) -> u32 {
        let empty_rounds = point.round_starts.iter().filter(|&&start| self.get(start) == at as u32).count() as u32;
        point.first_slot
            + point.counts.iter().fold(empty_rounds, |slot, &(count, values)| slot * values + self.get(count))
    }

    /// As in CRuby, a round that takes nothing still counts if it leaves a group empty that was not so before. It fails
    /// if it only moves an empty group. `start` is the register that the round began by setting.
    fn judge_empty_round(&self, start: Register, at: u32) -> Option<bool> {
        let is_in_round = |frame: &&Frame| !matches!(frame, Frame::Restore { register, .. } if *register == start);
        let mut verdict = Some(false);
        for frame in self.stack.iter().rev().take_while(is_in_round) {
            if let Frame::RestoreGroup { group, start, end } = *frame
                && (self.get(2 * group), self.get(2 * group + 1)) == (at, at)
            {
                if end == UNSET || start != end {
                    return Some(true);
                }
                verdict = verdict.filter(|_| end == at);
            }
        }
        verdict
    }

    #[inline(always)]
    fn is_at(&self, anchor: Anchor, text: &[u8], at: usize, target: Target) -> bool {
        match anchor {
            Anchor::TextStart => at == 0,
            Anchor::TextEnd => at == text.len(),
            Anchor::LastLineEnd => matches!(text[at..], [] | [b'\n']),
            Anchor::LineStart => at == 0 || (at < text.len() && text[at - 1] == b'\n'),
            Anchor::LineEnd => at == text.len() || text[at] == b'\n',
            Anchor::SearchStart => at == self.search_start,
            Anchor::WordBoundary { is_negated, is_ascii } => {
                let is_word = |byte: u8, at: usize| match byte {
                    0..0x80 => byte.is_ascii_alphanumeric() || byte == b'_',
                    _ => !is_ascii && is_in_wide_word(text, at, target),
                };
                let (before, after) =
                    (at > 0 && is_word(text[at - 1], at - 1), at < text.len() && is_word(text[at], at));
                (before == after) == is_negated
            }
        }
    }

    fn match_again(&self, reference: &Backreference, program: &Program, text: &[u8], at: usize) -> Option<usize> {
        let target = program.target;
        let match_span = |(start, end): (usize, usize)| {
            if !reference.ignores_case {
                return text[at..].starts_with(&text[start..end]).then_some(at + end - start);
            }
            let (mut from, mut at, mut buffer) = (start, at, FoldBuffer::default());
            while from < end {
                at = match_folded(text, at, unicode::fold(text, &mut from, target, &mut buffer), target)?;
            }
            Some(at)
        };
        match reference.level {
            None => reference.groups.iter().rev().filter_map(|&group| self.group(group)).find_map(match_span),
            Some(level) => {
                let depth = self.depth(program).checked_add_signed(level)?;
                let record = |at: u32| (at != UNSET).then(|| &self.records[at as usize..]);
                let mut captures =
                    std::iter::successors(record(self.get(program.record_registers + CAPTURE)), |capture| {
                        record(capture[0])
                    });
                let capture = captures
                    .find(|capture| capture[1] == depth && reference.groups.contains(&(capture[2] as usize)))?;
                match_span((capture[3] as usize, capture[4] as usize))
            }
        }
    }

    fn depth(&self, program: &Program) -> u32 {
        self.records.get(self.get(program.record_registers + CALL) as usize..).map_or(0, |call| call[1])
    }

    /// Adds a record to the list whose head is in the register at offset `list`. It starts with the old head.
    fn add_record(
        &mut self,
        program: &Program,
        list: Register,
        fields: &[u32],
        saved: std::ops::Range<Register>,
    ) -> Result<(), OutOfMemory> {
        let (len, list) = (program.record_registers + RECORDS_LEN, program.record_registers + list);
        let start = if self.get(len) == UNSET { 0 } else { self.get(len) };
        self.records.truncate(start as usize);
        self.records.try_reserve(1 + fields.len() + saved.len()).map_err(|_| OutOfMemory)?;
        self.records.push(self.get(list));
        self.records.extend_from_slice(fields);
        self.records.extend_from_slice(&self.registers[saved.start as usize..saved.end as usize]);
        self.set(len, i32::try_from(self.records.len()).map_err(|_| OutOfMemory)? as u32)?;
        self.set(list, start)
    }

    fn record_capture(&mut self, program: &Program, group: u32) -> Result<(), OutOfMemory> {
        self.add_record(
            program,
            CAPTURE,
            &[self.depth(program), group, self.get(2 * group), self.get(2 * group + 1)],
            0..0,
        )
    }

    /// Gives the subroutine's entry.
    fn call(&mut self, program: &Program, group: u32, return_address: Address) -> Result<Address, OutOfMemory> {
        let subroutine = &program.subroutines[group as usize];
        self.add_record(program, CALL, &[self.depth(program) + 1, return_address], subroutine.registers.clone())?;
        Ok(subroutine.entry)
    }

    /// Gives the return address.
    fn finish_call(&mut self, program: &Program, group: u32) -> Result<Address, OutOfMemory> {
        let call = self.get(program.record_registers + CALL) as usize;
        for (index, register) in program.subroutines[group as usize].registers.clone().enumerate() {
            let saved = self.records[call + CALL_HEADER + index];
            if self.get(register) != saved {
                self.set(register, saved)?;
            }
        }
        self.set(program.record_registers + CALL, self.records[call])?;
        Ok(self.records[call + 2])
    }
}

/// Most literals are short and differ at once, where a call of `memcmp` costs more than it saves.
#[inline(always)]
fn starts_with(text: &[u8], at: usize, literal: &[u8]) -> bool {
    let Some(text) = text.get(at..at + literal.len()) else { return false };
    let mut index = 0;
    while index < literal.len() && text[index] == literal[index] {
        index += 1;
    }
    index == literal.len()
}

/// Whether the character that holds the byte at `at` belongs in a word.
fn is_in_wide_word(text: &[u8], at: usize, target: Target) -> bool {
    let letter = target.step_back(text, at + 1).and_then(|start| target.decode(&text[start..]));
    letter.is_some_and(|(letter, _)| unicode::is_word(letter))
}

/// Where the characters from `at` whose case folding is `folded` end.
fn match_folded(text: &[u8], mut at: usize, mut folded: &[u8], target: Target) -> Option<usize> {
    while let [first, rest @ ..] = folded {
        let byte = *text.get(at)?;
        if byte.is_ascii() {
            (at, folded) = (at + 1, (byte.to_ascii_lowercase() == *first).then_some(rest)?);
        } else {
            folded = folded.strip_prefix(unicode::fold(text, &mut at, target, &mut FoldBuffer::default()))?;
        }
    }
    Some(at)
}
