//! The command line.

use lexopt::{Arg, Parser};
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;

pub const USAGE: &str = "\
Usage: rutile [options] [--] [script] [arguments]

With no script, or with `-`, the program is read from standard input.

  -a              Split each input line into $F (with -n or -p)
  -c              Check the syntax, and run nothing
  -C directory    Change to this directory first
  -d, --debug     Set $DEBUG to true
  -e 'code'       Run this line of code instead of a script; may be repeated
  -E ext[:int]    Set the default external and internal encodings
  -F pattern      Set the separator for -a
  -I directory    Add this directory to $LOAD_PATH
  -l              Chomp each input line, and end each `print` with a newline
  -n              Run the program once for each line of input
  -p              Like -n, and print $_ after each line
  -r library      Require this library first
  -U              Set the default internal encoding to UTF-8
  -v              Print the version, and turn on verbose warnings
  -w, --verbose   Turn on verbose warnings
  -W[level]       Set the warning level: 0 silent, 1 normal, 2 verbose
  -W:[no-]name    Turn a category of warnings on or off
  --backtrace-limit=N
                  Show at most N callers in an error's backtrace
  --enable=name, --disable=name
                  Turn a feature on or off: frozen-string-literal, rubyopt
  --version       Print the version
  -h, --help      Print this help
";

/// CRuby's optional parts that Rutile lacks, so turning them off asks for nothing.
const ABSENT_FEATURES: [&str; 8] =
    ["gems", "gem", "did-you-mean", "error-highlight", "syntax-suggest", "jit", "yjit", "zjit"];

#[derive(Default, PartialEq)]
pub enum Action {
    #[default]
    Run,
    CheckSyntax,
    ShowVersion,
    ShowHelp,
}

#[derive(Default)]
pub struct Options {
    pub action: Action,
    /// `-v`: the version comes first, and is all there is if no script is given.
    pub announces_version: bool,
    /// The lines given with `-e`.
    pub inline: Option<Vec<u8>>,
    pub script: Option<OsString>,
    pub arguments: Vec<OsString>,
    /// The letters of the switches that change how the script is parsed.
    pub switches: String,
    pub frozen_string_literal: Option<bool>,
    /// Names and values for `Primitive.apply_setting`, in order.
    pub settings: Vec<(&'static str, Vec<u8>)>,
    ignores_rubyopt: bool,
}

impl Options {
    pub fn from_environment() -> Result<Self, String> {
        let mut options = Self::parse(Parser::from_env())?;
        if let Some(words) = std::env::var("RUBYOPT").ok().filter(|_| !options.ignores_rubyopt) {
            let defaults = Self::parse(Parser::from_args(words.split_whitespace()))?;
            if defaults.action != Action::Run || defaults.script.is_some() || !defaults.switches.is_empty() {
                return Err(format!("invalid switch in RUBYOPT: {words}"));
            }
            // The command line wins: its paths are searched first, and its other settings are applied last.
            let (paths, others) =
                defaults.settings.into_iter().partition::<Vec<_>, _>(|(name, _)| *name == "load_path");
            options.settings = others.into_iter().chain(options.settings).chain(paths).collect();
            options.frozen_string_literal = options.frozen_string_literal.or(defaults.frozen_string_literal);
        }
        options.settings.extend(std::env::var_os("RUBYLIB").map(|paths| ("load_path", paths.into_vec())));
        Ok(options)
    }

    fn parse(mut parser: Parser) -> Result<Self, String> {
        let mut options = Self::default();
        parser.set_short_equals(false);
        options.read(&mut parser).map_err(|error| match error {
            lexopt::Error::UnexpectedOption(option) => format!("invalid option {option}  (-h will show valid options)"),
            other => other.to_string(),
        })?;
        Ok(options)
    }

    fn read(&mut self, parser: &mut Parser) -> Result<(), lexopt::Error> {
        while let Some(arg) = parser.next()? {
            match arg {
                Arg::Value(first) => {
                    let mut rest = std::iter::once(first).chain(parser.raw_args()?);
                    self.script = if self.inline.is_none() { rest.next() } else { None };
                    self.arguments = rest.collect();
                }
                Arg::Short('e') => {
                    self.inline.get_or_insert_default().extend(parser.value()?.into_vec().into_iter().chain([b'\n']));
                    self.switches.push('e');
                }
                Arg::Short(letter @ ('a' | 'l' | 'n' | 'p')) => {
                    self.switches.push(letter);
                    self.set("switch", letter.to_string());
                }
                Arg::Short('c') => self.action = Action::CheckSyntax,
                Arg::Short('C') => {
                    let folder = parser.value()?;
                    std::env::set_current_dir(&folder).map_err(|_| format!("Can't chdir to {}", folder.display()))?;
                }
                Arg::Short('d') | Arg::Long("debug") => self.set("debug", ""),
                Arg::Short('E') | Arg::Long("encoding") => self.set("encoding", parser.value()?),
                Arg::Long("external-encoding") => self.set("encoding", parser.value()?),
                Arg::Long("internal-encoding") => self.set("encoding", format!(":{}", parser.value()?.display())),
                Arg::Short('U') => self.set("encoding", ":UTF-8"),
                Arg::Short('F') => self.set("field_separator", parser.value()?),
                Arg::Short('I') => self.set("load_path", parser.value()?),
                Arg::Short('r') => self.set("require", parser.value()?),
                Arg::Short('v') => {
                    self.announces_version = true;
                    self.set("warnings", "2");
                }
                Arg::Short('w') | Arg::Long("verbose") => self.set("warnings", "2"),
                Arg::Short('W') => self.set("warnings", parser.optional_value().unwrap_or_else(|| "2".into())),
                Arg::Long("backtrace-limit") => self.set("backtrace_limit", parser.value()?),
                Arg::Long("version") => self.action = Action::ShowVersion,
                Arg::Short('h') | Arg::Long("help") => self.action = Action::ShowHelp,
                Arg::Long(switch @ ("enable" | "disable")) => {
                    let is_on = switch == "enable";
                    self.set_features(&parser.value()?.to_string_lossy(), is_on)?;
                }
                Arg::Long(name) => match name.split_once('-') {
                    Some((switch @ ("enable" | "disable"), features)) => {
                        self.set_features(features, switch == "enable")?
                    }
                    _ => return Err(arg.unexpected()),
                },
                Arg::Short(_) => return Err(arg.unexpected()),
            }
        }
        Ok(())
    }

    fn set(&mut self, name: &'static str, value: impl Into<OsString>) {
        self.settings.push((name, value.into().into_vec()));
    }

    fn set_features(&mut self, names: &str, is_on: bool) -> Result<(), String> {
        for name in names.replace('_', "-").split(',') {
            match name {
                "frozen-string-literal" => self.frozen_string_literal = Some(is_on),
                "rubyopt" => self.ignores_rubyopt = !is_on,
                "all" => (self.frozen_string_literal, self.ignores_rubyopt) = (Some(is_on), !is_on),
                _ if !is_on && ABSENT_FEATURES.contains(&name) => {}
                _ => {
                    return Err(format!(
                        "unknown argument for --{}: '{name}'",
                        if is_on { "enable" } else { "disable" }
                    ));
                }
            }
        }
        Ok(())
    }
}
