//! A compiled regular expression. It holds no heap object, so heaps share it.

use super::marks;
use super::memo::Memoised;
use super::syntax::{self, Target, Translation, WRAP_ANCHORS};
use crate::encoding::codes::is_dummy;
use ferroni::encodings::{ascii::ONIG_ENCODING_ASCII, utf8::ONIG_ENCODING_UTF8};
use ferroni::oniguruma::{
    ONIG_OPTION_EXTEND, ONIG_OPTION_IGNORECASE, ONIG_OPTION_MULTILINE, ONIG_OPTION_NONE,
    ONIG_SYN_OP2_QMARK_BRACE_CALLOUT_CONTENTS, ONIGERR_TARGET_OF_REPEAT_OPERATOR_INVALID, OnigSyntaxType, RegexType,
};
use ferroni::regexec::onig_foreach_name;
use ferroni::regsyntax::OnigSyntaxRuby;
use ferroni::{RegexError, regcomp::onig_new};
use rutile_vm::prelude::Encoding;
use std::sync::{LazyLock, OnceLock};

pub const IGNORE_CASE: u32 = 1;
pub const EXTENDED: u32 = 2;
pub const MULTILINE: u32 = 4;
pub const FIXED_ENCODING: u32 = 16;
pub const NO_ENCODING: u32 = 32;

pub struct Pattern {
    pub source: Box<[u8]>,
    pub encoding: Encoding,
    pub options: u32,
    pub timeout: Option<f64>,
    /// Each name with its groups, in order of appearance.
    pub names: Vec<(Vec<u8>, Vec<usize>)>,
    /// A program for each `Target`, compiled when a subject first needs it.
    programs: [OnceLock<Result<RegexType, String>>; 2],
    memoised: [OnceLock<Option<Box<Memoised>>>; 2],
    /// Whether the pattern may ask what kind of letter a character beyond ASCII is.
    pub classifies_letters: bool,
}

impl Pattern {
    pub fn new(source: &[u8], written_in: Encoding, options: u32, timeout: Option<f64>) -> Result<Self, String> {
        let mut options = options & (IGNORE_CASE | EXTENDED | MULTILINE | FIXED_ENCODING | NO_ENCODING);
        if is_dummy(written_in) {
            return Err("can't make regexp with dummy encoding".into());
        }
        if options & NO_ENCODING != 0 && written_in != Encoding::BINARY && !source.is_ascii() {
            return Err("/.../n has a non escaped non ASCII character in non ASCII-8BIT script".into());
        }
        let written_in = if options & NO_ENCODING == 0 { written_in } else { Encoding::BINARY };
        let Translation { required, classifies_letters, .. } =
            syntax::translate(source, written_in, options, Target::Bytes)?;
        let is_fixed = options & FIXED_ENCODING != 0 || !written_in.is_ascii_compatible();
        let encoding = match required {
            Some(required) if required != written_in && (is_fixed || options & NO_ENCODING != 0) => {
                return Err("incompatible character encoding".into());
            }
            Some(required) => required,
            None if is_fixed => written_in,
            None => Encoding::US_ASCII,
        };
        if is_fixed || encoding != Encoding::US_ASCII {
            options |= FIXED_ENCODING;
        }
        let target =
            if [Encoding::US_ASCII, Encoding::BINARY].contains(&encoding) { Target::Bytes } else { Target::Utf8 };
        let program = compile(source, encoding, options, target)?;
        let mut names = Vec::new();
        onig_foreach_name(&program, |name, groups| {
            names.push((name.to_vec(), groups.iter().map(|&group| group as usize).collect::<Vec<_>>()));
            0
        });
        names.sort_by(|left, right| left.1.cmp(&right.1));
        let programs = [OnceLock::new(), OnceLock::new()];
        programs[target as usize].get_or_init(|| Ok(program));
        Ok(Self {
            source: source.into(),
            encoding,
            options,
            timeout,
            names,
            programs,
            memoised: Default::default(),
            classifies_letters,
        })
    }

    pub fn is_fixed(&self) -> bool {
        self.options & FIXED_ENCODING != 0
    }

    pub fn memoised(&self, target: Target) -> Option<&Memoised> {
        static WITH_CALLOUTS: LazyLock<OnigSyntaxType> = LazyLock::new(|| OnigSyntaxType {
            op2: OnigSyntaxRuby.op2 | ONIG_SYN_OP2_QMARK_BRACE_CALLOUT_CONTENTS,
            ..OnigSyntaxRuby.clone()
        });
        let build = || {
            let text = syntax::translate(&self.source, self.encoding, self.options, target).ok()?.text;
            let marked = marks::insert(&text, target == Target::Utf8, self.options & EXTENDED != 0)?;
            let program = new_program(&marked.text, self.options, target, &WITH_CALLOUTS).ok()?;
            Memoised::new(program, marked.marks).map(Box::new)
        };
        self.memoised[target as usize].get_or_init(build).as_deref()
    }

    #[inline]
    pub fn program(&self, target: Target) -> Result<&RegexType, &String> {
        let build = || compile(&self.source, self.encoding, self.options, target);
        self.programs[target as usize].get_or_init(build).as_ref()
    }
}

fn new_program(text: &[u8], options: u32, target: Target, syntax: &OnigSyntaxType) -> Result<RegexType, RegexError> {
    let flags =
        [(IGNORE_CASE, ONIG_OPTION_IGNORECASE), (EXTENDED, ONIG_OPTION_EXTEND), (MULTILINE, ONIG_OPTION_MULTILINE)];
    let flags =
        flags.into_iter().filter(|(bit, _)| options & bit != 0).fold(ONIG_OPTION_NONE, |all, (_, flag)| all | flag);
    match target {
        Target::Bytes => onig_new(text, flags, &ONIG_ENCODING_ASCII, syntax),
        Target::Utf8 => onig_new(text, flags, &ONIG_ENCODING_UTF8, syntax),
    }
}

fn compile(source: &[u8], encoding: Encoding, options: u32, target: Target) -> Result<RegexType, String> {
    let translation = syntax::translate(source, encoding, options, target)?;
    new_program(&translation.text, options, target, &OnigSyntaxRuby).or_else(|error| match error {
        // Wrapped anchors hide from the optimiser, so only the patterns that need it get them.
        _ if error.code() == ONIGERR_TARGET_OF_REPEAT_OPERATOR_INVALID && options & WRAP_ANCHORS == 0 => {
            compile(source, encoding, options | WRAP_ANCHORS, target)
        }
        RegexError::Syntax { message, .. } | RegexError::Encoding { message, .. } => Err(message),
        other => Err(other.to_string()),
    })
}
