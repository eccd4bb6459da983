//! Errors and warnings about source text, laid out as CRuby does.

use crate::{Encoding, Request};
use ruby_prism::{Diagnostic, Location};
use std::fmt;
use std::ops::Range;

/// Later errors mostly follow from the first ones.
const MAX_SHOWN: usize = 8;
/// How many bytes of a long line are shown on each side of an error.
const CONTEXT: usize = 32;
/// The longest stretch of a line that is underlined, or shown for context.
const MAX_WIDTH: usize = 160;

#[derive(Debug)]
pub struct SyntaxError {
    pub kind: ErrorKind,
    /// In the source's encoding, as it quotes the source.
    pub message: Vec<u8>,
}

/// Which exception reports the error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    Syntax,
    /// A syntax error that more text might mend.
    Unfinished,
    Argument,
    NoMemory,
}

#[derive(Clone, Debug)]
pub struct Warning {
    pub line: i32,
    pub message: Vec<u8>,
    /// Shown only when `$VERBOSE` is true.
    pub verbose: bool,
}

pub(crate) struct Problem {
    span: Range<usize>,
    message: Vec<u8>,
}

impl Problem {
    pub(crate) fn new(location: &Location, message: impl AsRef<[u8]>) -> Self {
        Self::at(location.start()..location.end(), message)
    }

    pub(crate) fn at(span: Range<u32>, message: impl AsRef<[u8]>) -> Self {
        Self { span: span.start as usize..span.end as usize, message: message.as_ref().to_vec() }
    }

    /// Whether all that is wrong is that the source ends too soon. The parser's bindings expose no error types.
    pub(crate) fn is_early_end(problems: &[Self], source: &[u8]) -> bool {
        let rest = |problem: &Self| source.get(problem.span.start..).unwrap_or_default().trim_ascii();
        let is_stray_token =
            |problem: &Self| problem.message.starts_with(b"unexpected") && !matches!(rest(problem), b"" | b",");
        let is_unclosed = |problem: &Self| {
            let text = String::from_utf8_lossy(&problem.message);
            ["unexpected end-of-input", "end of file", "unterminated", "to close"]
                .iter()
                .any(|part| text.contains(part))
        };
        !problems.iter().any(is_stray_token) && problems.iter().any(is_unclosed)
    }
}

impl Warning {
    pub(crate) fn new(diagnostic: &Diagnostic) -> Self {
        // The parser's bindings do not expose a warning's level.
        const ALWAYS_SHOWN: [&str; 11] = [
            "... at EOL",
            "is duplicated and overwritten",
            "literal' in conditional",
            "END in method",
            "integer literal in flip-flop",
            "invalid character syntax",
            "too big for a number variable",
            "string literal in ",
            "regex literal in ",
            "shebang line ending",
            "in middle of line",
        ];
        let text = String::from_utf8_lossy(diagnostic.message());
        let verbose = !ALWAYS_SHOWN.iter().any(|part| text.contains(part));
        Self { line: diagnostic.location().start_line(), message: diagnostic.message().to_vec(), verbose }
    }
}

impl SyntaxError {
    pub(crate) fn argument(message: &str) -> Self {
        Self { kind: ErrorKind::Argument, message: message.into() }
    }

    /// `name` is where the magic comment has it, on one of the first two lines.
    pub(crate) fn unknown_encoding(request: &Request, name: Range<usize>) -> Self {
        let ends = request.source.iter().enumerate().filter(|(_, byte)| **byte == b'\n').map(|(at, _)| at as u32 + 1);
        let line_offsets: Vec<_> = [0].into_iter().chain(ends.take(3)).collect();
        let listing = Listing { source: request.source, line_offsets: &line_offsets, first_line: request.line.into() };
        let problem = Problem { span: name, message: Vec::new() };
        let mut message = listing.heading(request, &problem, b"unknown or invalid encoding in the magic comment");
        listing.write(&[problem], &mut message);
        Self { kind: ErrorKind::Argument, message }
    }

    pub(crate) fn new(request: &Request, encoding: Encoding, line_offsets: &[u32], mut problems: Vec<Problem>) -> Self {
        let listing = Listing { source: request.source, line_offsets, first_line: request.line.into() };
        let first = problems.first().map_or(0, |problem| listing.line_of(problem));
        let noun = if problems.len() > 1 { "errors" } else { "error" };
        let mut message = request.path.to_vec();
        message.extend(format!(":{}: syntax {noun} found\n", listing.number(first)).bytes());
        problems.truncate(MAX_SHOWN);
        problems.reverse();
        problems.sort_by_key(|problem| problem.span.start);
        let mut quotation = Vec::new();
        listing.write(&problems, &mut quotation);
        // Broken text is not quoted, since a message that held it could not even be matched.
        if !encoding.is_valid(&quotation) {
            quotation =
                problems.iter().flat_map(|problem| listing.heading(request, problem, &problem.message)).collect();
        }
        message.extend(quotation);
        Self { kind: ErrorKind::Syntax, message }
    }
}

impl fmt::Display for SyntaxError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&String::from_utf8_lossy(&self.message))
    }
}

impl std::error::Error for SyntaxError {}

struct Listing<'a> {
    source: &'a [u8],
    line_offsets: &'a [u32],
    first_line: i64,
}

impl Listing<'_> {
    fn line_of(&self, problem: &Problem) -> usize {
        self.line_offsets.partition_point(|&offset| offset as usize <= problem.span.start).saturating_sub(1)
    }

    fn number(&self, line: usize) -> i64 {
        self.first_line + line as i64
    }

    fn heading(&self, request: &Request, problem: &Problem, text: &[u8]) -> Vec<u8> {
        [request.path, format!(":{}: ", self.number(self.line_of(problem))).as_bytes(), text, b"\n"].concat()
    }

    /// Where a line is, without its ending. `None` past the end of the source.
    fn extent(&self, line: usize) -> Option<Range<usize>> {
        let start = *self.line_offsets.get(line)? as usize;
        let text = self.source.get(start..).filter(|rest| !rest.is_empty())?.split(|&byte| byte == b'\n').next()?;
        Some(start..start + text.strip_suffix(b"\r").unwrap_or(text).len())
    }

    fn write(&self, problems: &[Problem], out: &mut Vec<u8>) {
        let width = problems.iter().map(|problem| self.number(self.line_of(problem)).to_string().len()).max();
        let width = width.unwrap_or(1);
        let groups: Vec<_> = problems.chunk_by(|a, b| self.line_of(a) == self.line_of(b)).collect();
        let mut unshown = 0;
        for (index, group) in groups.iter().enumerate() {
            let line = self.line_of(&group[0]);
            if index > 0 && line > unshown + 2 {
                out.extend(format!("  {:width$} ~\n", "~").bytes());
            }
            self.write_context(line.saturating_sub(2).max(unshown)..line, width, out);
            self.write_marked(line, group, width, out);
            unshown = groups.get(index + 1).map_or(line + 3, |next| self.line_of(&next[0]).min(line + 2));
            self.write_context(line + 1..unshown, width, out);
        }
    }

    fn write_context(&self, lines: Range<usize>, width: usize, out: &mut Vec<u8>) {
        for line in lines {
            let Some(extent) = self.extent(line) else { return };
            out.extend(format!("  {:>width$} | ", self.number(line)).bytes());
            self.write_clipped(&extent, &self.clip(&extent, extent.start..extent.start + MAX_WIDTH), out);
        }
    }

    fn write_marked(&self, line: usize, problems: &[Problem], width: usize, out: &mut Vec<u8>) {
        let first = &problems[0].span;
        let extent = self.extent(line).unwrap_or(self.source.len()..self.source.len());
        let start = if first.start > extent.start + CONTEXT { first.start } else { extent.start };
        let last = problems.iter().map(|problem| problem.span.end).max().unwrap_or(first.end);
        let end = last.min(start + MAX_WIDTH);
        let shown = self.clip(&extent, start..if extent.end > end + CONTEXT { end } else { extent.end });
        out.extend(format!("> {:>width$} | ", self.number(line)).bytes());
        self.write_clipped(&extent, &shown, out);
        let indent = if shown.start > extent.start { "    " } else { "" };
        for problem in problems {
            let marked = self.clip(&shown, problem.span.clone());
            let before = " ".repeat(self.columns(shown.start..marked.start));
            let underline = "~".repeat(self.columns(marked).saturating_sub(1));
            out.extend(format!("  {:width$} | {indent}{before}^{underline} ", "").bytes());
            out.extend(problem.message.iter().take(4 * MAX_WIDTH).chain(b"\n"));
        }
    }

    fn write_clipped(&self, extent: &Range<usize>, shown: &Range<usize>, out: &mut Vec<u8>) {
        out.extend(if shown.start > extent.start { "... " } else { "" }.bytes());
        out.extend(&self.source[shown.clone()]);
        out.extend(if shown.end < extent.end { " ...\n" } else { "\n" }.bytes());
    }

    /// The part of `wanted` that lies in `extent`, not ending inside a UTF-8 character.
    fn clip(&self, extent: &Range<usize>, wanted: Range<usize>) -> Range<usize> {
        let start = wanted.start.clamp(extent.start, extent.end);
        let mut end = wanted.end.clamp(start, extent.end);
        while end > start && end < extent.end && is_continuation(self.source[end]) {
            end -= 1;
        }
        start..end
    }

    fn columns(&self, range: Range<usize>) -> usize {
        self.source[range].iter().filter(|&&byte| !is_continuation(byte)).count()
    }
}

fn is_continuation(byte: u8) -> bool {
    byte & 0xC0 == 0x80
}
