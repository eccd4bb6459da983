//! The switches on the command line, in RUBYOPT and on a script's `#!` line.

use crate::observe;
use lexopt::{Arg, Parser};
use rutile_compiler::Encoding;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};

/// What `-h` shows. `--help` goes on with `MORE_USAGE`.
pub const USAGE: &str = include_str!("usage.txt");
pub const MORE_USAGE: &str = include_str!("more_usage.txt");

/// The libraries that a program gets without asking.
const OPTIONAL_LIBRARIES: [&str; 4] = ["gems", "did-you-mean", "error-highlight", "syntax-suggest"];
/// CRuby's names for its compilers, which all stand for ours. Their tuning switches are ignored.
const COMPILERS: [&str; 3] = ["jit", "yjit", "zjit"];
const REFUSED_IN_RUBYOPT: &str = "0aceFhilnpsSxCX";

type Outcome<T = ()> = Result<T, lexopt::Error>;

#[derive(Default, PartialEq)]
pub enum Action {
    #[default]
    Run,
    CheckSyntax,
    ShowVersion,
    ShowCopyright,
    ShowUsage,
    ShowHelp,
}

#[derive(Clone, Copy, PartialEq)]
enum Origin {
    CommandLine,
    Rubyopt,
    Shebang,
}

#[derive(Default)]
pub struct Options {
    pub action: Action,
    /// `-v`: the version comes first.
    pub announces_version: bool,
    pub disables_jit: bool,
    pub shows_jit_stats: bool,
    /// In bytes.
    pub jit_memory: Option<usize>,
    /// `-v` and `--verbose`: standard input is not the default script.
    pub needs_named_script: bool,
    /// The lines given with `-e`.
    pub inline: Option<Vec<u8>>,
    pub script: Option<OsString>,
    /// `-S`.
    pub searches_path: bool,
    /// `-x`.
    pub skips_preamble: bool,
    pub arguments: Vec<OsString>,
    /// The letters of the switches that change how the script is parsed.
    pub switches: String,
    pub frozen_string_literal: Option<bool>,
    pub source_encoding: Option<Encoding>,
    /// The default external and internal encodings.
    pub encodings: [Option<String>; 2],
    /// Names and values for `Primitive.apply_setting`, in order.
    pub settings: Vec<(&'static str, Vec<u8>)>,
    pub observation: observe::Settings,
    ignores_rubyopt: bool,
}

impl Options {
    pub fn from_environment() -> Result<Self, String> {
        let mut options = Self::default();
        options.parse(Parser::from_env(), Origin::CommandLine)?;
        if let Some(text) = std::env::var_os("RUBYOPT").filter(|_| !options.ignores_rubyopt) {
            // Only the first switch may leave out its hyphen: a later word may be an argument.
            let text = text.as_bytes().trim_ascii_start();
            let text = [if text.is_empty() || text[0] == b'-' { &b""[..] } else { b"-" }, text].concat();
            let words = words(&text).map(OsStr::from_bytes);
            let mut defaults = Self::default();
            defaults.parse(Parser::from_args(words), Origin::Rubyopt)?;
            options.fall_back_on(defaults);
        }
        if options.action == Action::CheckSyntax {
            options.settings.retain(|(name, _)| *name != "require");
        }
        options.settings.extend(std::env::var_os("RUBYLIB").map(|paths| ("load_path", paths.into_vec())));
        Ok(options)
    }

    pub fn add_shebang_switches(&mut self, text: &[u8]) -> Result<(), String> {
        if text.ends_with(b"\r\n") {
            self.set("complaint", "shebang line ending with \\r may cause problems");
        }
        self.parse(Parser::from_args(words(text).map(OsStr::from_bytes)), Origin::Shebang)
    }

    /// The command line wins: its paths and libraries come first, and its other settings are applied last.
    fn fall_back_on(&mut self, defaults: Self) {
        let (lists, others) =
            defaults.settings.into_iter().partition::<Vec<_>, _>(|(name, _)| matches!(*name, "load_path" | "require"));
        self.settings.splice(..0, others);
        self.settings.extend(lists);
        self.announces_version |= defaults.announces_version;
        self.frozen_string_literal = self.frozen_string_literal.or(defaults.frozen_string_literal);
        self.source_encoding = self.source_encoding.or(defaults.source_encoding);
        for (own, default) in self.encodings.iter_mut().zip(defaults.encodings) {
            *own = own.take().or(default);
        }
    }

    fn parse(&mut self, mut parser: Parser, origin: Origin) -> Result<(), String> {
        parser.set_short_equals(false);
        self.read(&mut parser, origin).map_err(|error| match error {
            lexopt::Error::MissingValue { option: Some(option) } => match option.as_str() {
                "-e" => "no code specified for -e (RuntimeError)".into(),
                "-C" | "-X" => "Can't chdir (RuntimeError)".into(),
                _ => format!("missing argument for {option} (RuntimeError)"),
            },
            lexopt::Error::UnexpectedOption(option) => {
                let is_plain = !option.contains(char::is_control);
                let option = if is_plain { option } else { option.as_bytes().escape_ascii().to_string() };
                format!("invalid option {option}  (-h will show valid options) (RuntimeError)")
            }
            other => format!("{other} (RuntimeError)"),
        })
    }

    fn read(&mut self, parser: &mut Parser, origin: Origin) -> Outcome {
        let mut is_in_octal = false;
        while let Some(arg) = parser.next()? {
            let follows_octal = std::mem::take(&mut is_in_octal);
            match arg {
                Arg::Short(letter) if origin == Origin::Rubyopt && REFUSED_IN_RUBYOPT.contains(letter) => {
                    return Err(format!("invalid switch in RUBYOPT: -{letter}").into());
                }
                Arg::Long(name @ ("help" | "version" | "copyright" | "setup")) if origin == Origin::Rubyopt => {
                    return Err(format!("invalid switch in RUBYOPT: --{name}").into());
                }
                Arg::Value(_) if origin == Origin::Rubyopt => {}
                Arg::Value(_) if origin == Origin::Shebang => break,
                Arg::Value(first) => {
                    let mut rest = std::iter::once(first).chain(parser.raw_args()?);
                    self.script = if self.inline.is_none() { rest.next() } else { None };
                    self.arguments = rest.collect();
                }
                Arg::Short(digit @ '0'..='7') if follows_octal || digit == '0' => {
                    match self.settings.last_mut().filter(|_| follows_octal) {
                        Some((_, digits)) => digits.push(digit as u8),
                        None => self.set("record_separator", ""),
                    }
                    is_in_octal = true;
                }
                Arg::Short(letter) => self.short_switch(letter, parser)?,
                Arg::Long(name) => self.long_switch(&String::from(name), parser)?,
            }
        }
        Ok(())
    }

    fn short_switch(&mut self, letter: char, parser: &mut Parser) -> Outcome {
        match letter {
            'a' | 'l' | 'n' | 'p' => {
                self.switches.push(letter);
                self.set("switch", letter.to_string());
            }
            'c' => self.action = Action::CheckSyntax,
            'C' | 'X' => change_directory(parser.value()?)?,
            'd' => self.set("debug", ""),
            'e' => {
                self.inline.get_or_insert_default().extend(parser.value()?.into_vec().into_iter().chain([b'\n']));
                self.switches.push('e');
            }
            'E' => self.set_encodings(&parser.value()?.to_string_lossy())?,
            'F' => self.set("field_separator", parser.value()?),
            'h' => self.action = Action::ShowUsage,
            'i' => self.set("in_place", parser.optional_value().unwrap_or_default()),
            'I' => self.set("load_path", parser.value()?),
            'K' => self.set_source_encoding(&parser.optional_value().unwrap_or_default()),
            'r' => parser.value().into_iter().for_each(|library| self.set("require", library)),
            's' => self.set("script_switches", ""),
            'S' => self.searches_path = true,
            'U' => self.set_encodings(":UTF-8")?,
            'v' => {
                self.announces_version = true;
                self.long_switch("verbose", parser)?;
            }
            'w' => self.set("warnings", "2"),
            'W' => self.set_warnings(parser)?,
            // What a `#!` line with a DOS ending leaves behind.
            '\r' if parser.clone().optional_value().is_none() => {}
            'x' => {
                self.skips_preamble = true;
                parser.optional_value().map_or(Ok(()), change_directory)?;
            }
            _ => return Err(Arg::Short(letter).unexpected()),
        }
        Ok(())
    }

    fn long_switch(&mut self, name: &str, parser: &mut Parser) -> Outcome {
        match (name, name.split_once('-').unwrap_or((name, ""))) {
            ("backtrace-limit", _) => {
                let text = parser.value()?;
                match text.to_string_lossy().parse::<i64>() {
                    Ok(limit @ -1..) => self.set("backtrace_limit", limit.to_string()),
                    _ if text.is_empty() => return Err("missing argument for --backtrace-limit".into()),
                    _ => return Err("wrong limit for backtrace length".into()),
                }
            }
            ("dump", _) => match parser.value()?.to_string_lossy().as_ref() {
                "syntax" => self.action = Action::CheckSyntax,
                "usage" => self.action = Action::ShowUsage,
                subject @ ("copyright" | "help" | "version") => self.long_switch(subject, parser)?,
                subject => return Err(format!("Rutile cannot dump {subject}").into()),
            },
            ("parser", _) => match parser.value()?.to_string_lossy().as_ref() {
                "prism" => {}
                name => return Err(format!("unknown parser {name}").into()),
            },
            ("copyright", _) => self.action = Action::ShowCopyright,
            ("debug-frozen-string-literal", _) => self.set("locate_strings", ""),
            ("debug", _) => match parser.optional_value().map(|name| name.to_string_lossy().replace('_', "-")) {
                None => self.set("debug", ""),
                Some(name) if name == "frozen-string-literal" => self.set("locate_strings", ""),
                Some(name) => self.set("complaint", format!("unknown argument for --debug: '{name}'")),
            },
            ("encoding" | "external-encoding", _) => self.set_encodings(&parser.value()?.to_string_lossy())?,
            ("internal-encoding", _) => self.set_encodings(&format!(":{}", parser.value()?.display()))?,
            ("help", _) => self.action = Action::ShowHelp,
            ("verbose", _) => {
                self.needs_named_script = true;
                self.set("warnings", "2");
            }
            _ if observe::Settings::SWITCHES.contains(&name) => self.observation.set(name, parser.optional_value())?,
            ("version", _) => self.action = Action::ShowVersion,
            ("setup", _) => {
                self.set("setup", parser.optional_value().unwrap_or_default());
                (self.inline, self.ignores_rubyopt) = (Some(Vec::new()), true);
            }
            ("disable-builtin", _) => self.set("disable_builtin", parser.value()?),
            ("enable" | "disable", _) => self.set_features(name, &parser.value()?.to_string_lossy()),
            (_, (switch @ ("enable" | "disable"), features)) => self.set_features(switch, features),
            ("jit-stats", _) => self.shows_jit_stats = true,
            ("jit-memory", _) => match parser.value()?.to_string_lossy().parse::<u16>() {
                Ok(mebibytes @ 1..) => self.jit_memory = Some(usize::from(mebibytes) << 20),
                _ => return Err("--jit-memory takes a number of MiB, from 1 to 65535".into()),
            },
            (compiler, _) if COMPILERS.contains(&compiler) => self.disables_jit = false,
            (_, (compiler, _)) if COMPILERS.contains(&compiler) => _ = parser.optional_value(),
            _ => return Err(Arg::Long(name).unexpected()),
        }
        Ok(())
    }

    fn set(&mut self, name: &'static str, value: impl Into<OsString>) {
        self.settings.push((name, value.into().into_vec()));
    }

    /// A level or a category may follow `-W`. Any other letter is the next switch.
    fn set_warnings(&mut self, parser: &mut Parser) -> Outcome {
        match parser.clone().optional_value().unwrap_or_default().as_bytes() {
            [b':', ..] => self.set("warnings", parser.value()?),
            [level @ b'0'..=b'7', ..] => {
                self.set("warnings", char::from(*level).to_string());
                parser.next()?;
            }
            _ => self.set("warnings", "2"),
        }
        Ok(())
    }

    fn set_encodings(&mut self, names: &str) -> Outcome {
        if let Some(extra) = names.splitn(3, ':').nth(2) {
            return Err(format!("extra argument for --encoding: {extra}").into());
        }
        for ((name, slot), role) in names.split(':').zip(&mut self.encodings).zip(["external", "internal"]) {
            match slot {
                _ if name.is_empty() => {}
                Some(known) if !known.eq_ignore_ascii_case(name) => {
                    return Err(format!("default_{role} already set to {known}").into());
                }
                _ => *slot = Some(name.to_owned()),
            }
        }
        Ok(())
    }

    fn set_source_encoding(&mut self, code: &OsStr) {
        let name = match code.as_bytes().first().map(u8::to_ascii_lowercase) {
            Some(b'a' | b'n') => "BINARY",
            Some(b'e') => "EUC-JP",
            Some(b's') => "Windows-31J",
            Some(b'u') => "UTF-8",
            _ => return,
        };
        self.set("caution", "-K is specified; it is for 1.8 compatibility and may cause odd behavior");
        self.source_encoding = Encoding::find(name.as_bytes());
        self.encodings[0].get_or_insert_with(|| name.to_owned());
    }

    fn set_features(&mut self, switch: &str, names: &str) {
        let is_on = switch == "enable";
        let setting = if is_on { "enable" } else { "disable" };
        for name in names.replace('_', "-").split(',') {
            match name {
                "frozen-string-literal" => self.frozen_string_literal = Some(is_on),
                "rubyopt" => self.ignores_rubyopt = !is_on,
                "all" => {
                    (self.frozen_string_literal, self.ignores_rubyopt, self.disables_jit) =
                        (Some(is_on), !is_on, !is_on);
                    OPTIONAL_LIBRARIES.into_iter().for_each(|library| self.set(setting, library));
                }
                _ if COMPILERS.contains(&name) => self.disables_jit = !is_on,
                "gem" => self.set(setting, "gems"),
                _ if OPTIONAL_LIBRARIES.contains(&name) => self.set(setting, name),
                _ => self.set("complaint", format!("unknown argument for --{switch}: '{name}'")),
            }
        }
    }
}

fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty())
}

fn change_directory(folder: OsString) -> Outcome {
    rutile_core::system::invocation::first_directory();
    std::env::set_current_dir(&folder).map_err(|_| format!("Can't chdir to {}", folder.display()).into())
}
