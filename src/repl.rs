//! The line editor of the interactive session. The loop itself is the library `rutile/repl`.

use parking_lot::Mutex;
use rustix::termios::{self, OptionalActions, Termios};
use rustyline::error::ReadlineError;
use rustyline::history::FileHistory;
use rustyline::validate::{ValidationContext, ValidationResult, Validator};
use rustyline::{Completer, Config, Editor, Helper, Highlighter, Hinter};
use rutile_compiler::{ErrorKind, Mode, Request, compile};
use rutile_vm::Code;
use rutile_vm::prelude::*;
use std::io::{self, stdin};
use std::path::PathBuf;
use std::sync::Arc;

const HISTORY_FILE: &str = ".rutile_history";
const HISTORY_SIZE: usize = 1000;

/// Puts the terminal back as it was, since another thread may end the program in the middle of a line.
pub struct SavedTerminal(Option<Termios>);

impl SavedTerminal {
    pub fn new() -> Self {
        Self(termios::tcgetattr(stdin()).ok())
    }
}

impl Drop for SavedTerminal {
    fn drop(&mut self) {
        // A terminal that has gone away needs no restoring.
        _ = self.0.as_ref().map(|modes| termios::tcsetattr(stdin(), OptionalActions::Now, modes));
    }
}

/// Makes Enter start a new line while the code is unfinished.
#[derive(Completer, Helper, Highlighter, Hinter)]
struct Syntax {
    /// Whether `a /2` opens a regexp depends on the locals.
    scopes: Vec<Arc<Code>>,
}

impl Validator for Syntax {
    fn validate(&self, context: &mut ValidationContext) -> rustyline::Result<ValidationResult> {
        let source = format!("{}\n", context.input());
        let outcome = compile(&Request::new(source.as_bytes(), b"", Mode::Eval { outer: &self.scopes }));
        let is_unfinished =
            source.ends_with(" \\\n") || outcome.is_err_and(|error| error.kind == ErrorKind::Unfinished);
        Ok(if is_unfinished { ValidationResult::Incomplete } else { ValidationResult::Valid(None) })
    }
}

struct Console {
    editor: Editor<Syntax, FileHistory>,
    history: Option<PathBuf>,
}

impl Console {
    fn open() -> rustyline::Result<Self> {
        let mut editor = Editor::with_config(Config::builder().max_history_size(HISTORY_SIZE)?.build())?;
        let history = std::env::home_dir().map(|home| home.join(HISTORY_FILE));
        // A session works without its history file, here and when writing.
        _ = history.as_ref().map(|path| editor.load_history(path));
        Ok(Self { editor, history })
    }

    fn read(&mut self, syntax: Syntax) -> rustyline::Result<String> {
        self.editor.set_helper(Some(syntax));
        let entry = self.editor.readline(">> ")?;
        if self.editor.add_history_entry(&entry)? {
            _ = self.history.as_ref().map(|path| self.editor.append_history(path));
        }
        Ok(entry)
    }
}

#[derive(Trace)]
#[trace(skip)]
struct SharedConsole(Arc<Mutex<Console>>);

impl Payload for SharedConsole {}

pub fn define(boot: &mut Boot) {
    boot.primitive("open_console", 0, |vm, _| {
        let console = Console::open().map_err(|error| console_error(vm, error))?;
        Ok(vm.new_data(ClassId::INTERNAL, SharedConsole(Arc::new(Mutex::new(console)))).value())
    })
    .primitive("read_console", 1, read_console);
}

/// Gives the next entry: empty after Ctrl-C, and nil at the end of input.
fn read_console(vm: &mut Vm, call: &Call) -> Result {
    let console = call[0].as_data::<SharedConsole>().ok_or_else(|| vm.type_error("not a console"))?.get(vm).0.clone();
    let scopes = rutile_core::top_level_scopes(vm)?.iter().map(|scope| scope.code(vm)).collect();
    vm.offload(
        move || console.lock().read(Syntax { scopes }),
        |vm, outcome| match outcome {
            Ok(entry) => Ok(vm.string(&entry).into()),
            Err(ReadlineError::Interrupted) => Ok(vm.string("").into()),
            Err(ReadlineError::Io(error)) if error.kind() == io::ErrorKind::InvalidData => {
                Err(vm.error(ClassId::ENCODING_ERROR, "input is not valid UTF-8"))
            }
            Err(ReadlineError::Eof) => Ok(Value::NIL),
            Err(error) => Err(console_error(vm, error)),
        },
    )
}

fn console_error(vm: &Vm, error: ReadlineError) -> Unwind {
    vm.error(ClassId::IO_ERROR, format!("can't read the terminal: {error}"))
}
