//! The interactive session, through a pseudo-terminal.

use rexpect::session::{PtySession, spawn_command};
use std::process::Command;
use tempfile::TempDir;

const PATIENCE_MS: u64 = 20_000;

fn start(home: &TempDir) -> PtySession {
    // A shell's background job inherits SIGINT ignored.
    let mut command = Command::new("env");
    command.args(["--default-signal=INT", env!("CARGO_BIN_EXE_rutile")]);
    command.env("HOME", home.path()).env("TERM", "xterm").env("LANG", "C.UTF-8").env_remove("RUBYOPT");
    spawn_command(command, Some(PATIENCE_MS)).unwrap()
}

/// Types at the next prompt, and waits for `expected`.
fn enter(session: &mut PtySession, keys: &str, expected: &str) {
    session.exp_string(">> ").unwrap();
    session.send(keys).unwrap();
    session.flush().unwrap();
    session.exp_string(expected).unwrap();
}

fn finish(mut session: PtySession) {
    enter(&mut session, "\x04", "\n");
    session.exp_eof().unwrap();
}

#[test]
fn entries_span_lines_and_share_locals() {
    let home = TempDir::new().unwrap();
    let mut session = start(&home);
    enter(&mut session, "a = 40\r", "=> 40");
    enter(&mut session, "def add(b,\rc)\rb + c\rend\r", "=> :add");
    enter(&mut session, "add a /2, 1\r", "=> 21");
    enter(&mut session, "<<A * _.digits.size\rx\rA\r", r#"=> "x\nx\n""#);
    finish(session);
}

#[test]
fn errors_and_interrupts_do_not_end_it() {
    let home = TempDir::new().unwrap();
    let mut session = start(&home);
    enter(&mut session, "1 / 0\r", "ZeroDivisionError");
    enter(&mut session, "1 1\r", "SyntaxError");
    enter(&mut session, "[1,\r\x03", "\n");
    enter(&mut session, "puts :busy.upcase; sleep\r", "BUSY");
    session.send_control('c').unwrap();
    session.exp_string("Interrupt").unwrap();
    enter(&mut session, "6 * 7\r", "=> 42");
    finish(session);
}

#[test]
fn history_outlives_the_session() {
    let home = TempDir::new().unwrap();
    for keys in ["[6,\r7].inject(:*)\r", "\x1b[A\r"] {
        let mut session = start(&home);
        enter(&mut session, keys, "=> 42");
        finish(session);
    }
}

#[test]
fn threads_run_while_it_waits() {
    let home = TempDir::new().unwrap();
    let mut session = start(&home);
    enter(&mut session, "Thread.new { sleep 0.01 until File.exist?(Dir.home + '/go'); puts :ran.upcase }; 1\r", "=> 1");
    session.exp_string(">> ").unwrap();
    std::fs::write(home.path().join("go"), "").unwrap();
    session.exp_string("RAN").unwrap();
    session.send_control('d').unwrap();
    session.exp_eof().unwrap();
}
