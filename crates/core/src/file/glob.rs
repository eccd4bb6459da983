//! The walk behind `Dir.glob`. Braces are expanded before a pattern comes here.

use super::wildcard::{CASE_FOLD, DOT_MATCH, NO_ESCAPE, is_hidden, matches_path, push_letters};
use crate::encoding::default_external;
use crate::system::{bytes, int, items};
use crate::text::Text;
use hashbrown::HashMap;
use rustix::fs::{self, AtFlags, FileType, Mode, OFlags};
use rustix::io::Errno;
use rutile_vm::prelude::*;
use std::sync::Arc;

pub fn define(boot: &mut Boot) {
    boot.primitive("glob_walk", 3, glob);
}

/// A folder's names in order, without `..`, each with its type if the file system tells.
type Listing = Arc<[(Vec<u8>, FileType)]>;

struct Segment {
    text: Vec<u8>,
    letters: Vec<char>,
    is_wildcard: bool,
}

#[derive(Default)]
struct Walk {
    flags: u32,
    base: Vec<u8>,
    segments: Vec<Segment>,
    /// Kept only if several patterns may read them.
    listings: Option<HashMap<Vec<u8>, Listing>>,
    /// Of the name that is being matched.
    letters: Vec<char>,
    found: Vec<Value>,
    /// A folder that is absent or forbidden holds no match. One that merely could not be read might.
    failure: Option<Errno>,
}

/// `(patterns, flags, base)`: the paths, or a negated errno.
fn glob(vm: &mut Vm, call: &Call) -> Result {
    let (patterns, flags) = (items(vm, call[0]), int(call[1]) as u32 & !CASE_FOLD);
    let mut walk = Walk { flags, listings: (patterns.len() > 1).then(HashMap::new), ..Walk::default() };
    for pattern in patterns {
        let pattern = vm.to_str(pattern)?;
        let encoding = if pattern.encoding() == Encoding::US_ASCII { default_external(vm) } else { pattern.encoding() };
        let (text, base) = (pattern.bytes(vm), bytes(vm, call[2]));
        walk.base = if base.is_empty() || text.starts_with(b"/") { Vec::new() } else { [base, b"/"].concat() };
        walk.segments = split(text, flags).into_iter().map(|text| Segment::new(text, encoding, flags)).collect();
        if !text.is_empty() {
            walk.follow(vm, encoding, b"", 0, false)?;
        }
    }
    Ok(walk.failure.map_or_else(|| vm.array(&walk.found).into(), |error| (-error.raw_os_error()).into()))
}

/// At each slash, except one between brackets.
fn split(pattern: &[u8], flags: u32) -> Vec<&[u8]> {
    let (mut segments, mut start, mut at) = (Vec::new(), 0, 0);
    let last_bracket = memchr::memrchr(b']', pattern).unwrap_or(0);
    let mut is_in_brackets = false;
    while let Some(&byte) = pattern.get(at) {
        match byte {
            b'\\' if flags & NO_ESCAPE == 0 && pattern.get(at + 1) != Some(&b'/') => at += 1,
            b'[' | b']' => is_in_brackets = byte == b'[' && at < last_bracket,
            b'/' if !is_in_brackets => segments.push(&pattern[std::mem::replace(&mut start, at + 1)..at]),
            _ => {}
        }
        at += 1;
    }
    segments.push(&pattern[start..]);
    segments
}

impl Segment {
    /// The text of one that is no wildcard loses its escapes.
    fn new(written: &[u8], encoding: Encoding, flags: u32) -> Self {
        let (mut text, mut letters, mut is_wildcard, mut rest) = (Vec::new(), Vec::new(), false, written.iter());
        while let Some(&byte) = rest.next() {
            is_wildcard |= b"*?[".contains(&byte);
            text.extend(if byte == b'\\' && flags & NO_ESCAPE == 0 { rest.next().copied() } else { Some(byte) });
        }
        push_letters(Text::unchecked(written, encoding), flags, &mut letters);
        Self { text: if is_wildcard { written.to_vec() } else { text }, letters, is_wildcard }
    }

    fn is_recursive(&self) -> bool {
        self.is_wildcard && self.text == b"**"
    }
}

fn read_folder(path: &[u8]) -> rustix::io::Result<Listing> {
    let open =
        || fs::open(if path.is_empty() { b"." } else { path }, OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty());
    let folder = fs::Dir::new(rustix::io::retry_on_intr(open)?)?;
    let entries = folder.map(|entry| entry.map(|entry| (entry.file_name().to_bytes().to_vec(), entry.file_type())));
    let mut entries = entries.collect::<rustix::io::Result<Vec<_>>>()?;
    entries.retain(|(name, _)| name != b"..");
    entries.sort_unstable_by(|left, right| left.0.cmp(&right.0));
    Ok(entries.into())
}

impl Walk {
    /// `prefix` is empty or ends with a slash. Below a wildcard, `.` is not listed.
    fn follow(
        &mut self,
        vm: &mut Vm,
        encoding: Encoding,
        prefix: &[u8],
        mut index: usize,
        is_below: bool,
    ) -> Result<()> {
        vm.check_native_stack()?;
        let (segment, last) = (&self.segments[index], self.segments.len() - 1);
        if segment.is_recursive() && index < last {
            let is_redundant = |segment: &Segment| segment.is_recursive() || segment.text.is_empty();
            while index + 1 < last && is_redundant(&self.segments[index + 1]) {
                index += 1;
            }
            return self.descend(vm, encoding, prefix, index + 1, is_below);
        }
        if !segment.is_wildcard {
            let path = [prefix, &segment.text].concat();
            let is_there = index < last || self.file_type(&path).is_some();
            return if is_there { self.enter(vm, encoding, path, index, is_below) } else { Ok(()) };
        }
        for (name, kind) in self.list(vm, prefix)?.iter().filter(|(name, _)| !is_below || name != b".") {
            self.try_name(vm, encoding, [prefix, name], *kind, index)?;
        }
        Ok(())
    }

    /// Looks for the segment in this folder and in all beneath it.
    fn descend(&mut self, vm: &mut Vm, encoding: Encoding, prefix: &[u8], index: usize, is_below: bool) -> Result<()> {
        vm.check_native_stack()?;
        let is_listed = !matches!(&self.segments[index].text[..], b"." | b".." | b"");
        if !is_listed {
            self.follow(vm, encoding, prefix, index, is_below)?;
        }
        let has_dot = !is_below && self.flags & DOT_MATCH != 0;
        for (name, kind) in self.list(vm, prefix)?.iter().filter(|(name, _)| has_dot || name != b".") {
            if is_listed {
                self.try_name(vm, encoding, [prefix, name], *kind, index)?;
            }
            if name != b"."
                && matches!(kind, FileType::Directory | FileType::Unknown)
                && !is_hidden(&[char::from(name[0])], self.flags)
                && (*kind == FileType::Directory
                    || self.file_type(&[prefix, name].concat()) == Some(FileType::Directory))
            {
                self.descend(vm, encoding, &[prefix, name, b"/"].concat(), index, true)?;
            }
        }
        Ok(())
    }

    fn try_name(
        &mut self,
        vm: &mut Vm,
        encoding: Encoding,
        path: [&[u8]; 2],
        kind: FileType,
        index: usize,
    ) -> Result<()> {
        self.letters.clear();
        push_letters(Text::unchecked(path[1], encoding), self.flags, &mut self.letters);
        let is_dead_end = kind == FileType::RegularFile && index + 1 < self.segments.len();
        if is_dead_end || !matches_path(&self.segments[index].letters, &self.letters, self.flags) {
            return Ok(());
        }
        self.enter(vm, encoding, path.concat(), index, true)
    }

    /// `path` has matched the segments up to `index`.
    fn enter(
        &mut self,
        vm: &mut Vm,
        encoding: Encoding,
        mut path: Vec<u8>,
        index: usize,
        is_below: bool,
    ) -> Result<()> {
        if index + 1 < self.segments.len() {
            path.push(b'/');
            return self.follow(vm, encoding, &path, index + 1, is_below);
        }
        self.found.push(vm.new_string(if path.is_empty() { b"/" } else { &path }, encoding).into());
        vm.check_progress(self.found.len())
    }

    /// Of a link itself.
    fn file_type(&self, path: &[u8]) -> Option<FileType> {
        let status = fs::statat(fs::CWD, [&self.base, path].concat(), AtFlags::SYMLINK_NOFOLLOW).ok()?;
        Some(FileType::from_raw_mode(status.st_mode))
    }

    fn list(&mut self, vm: &mut Vm, prefix: &[u8]) -> Result<Listing> {
        let path = [&self.base, prefix].concat();
        if let Some(known) = self.listings.as_ref().and_then(|listings| listings.get(&path)) {
            return Ok(known.clone());
        }
        vm.blocking_point()?;
        let listing = read_folder(&path).unwrap_or_else(|error| {
            if [Errno::MFILE, Errno::NFILE, Errno::NOMEM, Errno::IO].contains(&error) {
                self.failure = Some(error);
            }
            Listing::default()
        });
        self.listings.iter_mut().for_each(|listings| _ = listings.insert(path.clone(), listing.clone()));
        Ok(listing)
    }
}
