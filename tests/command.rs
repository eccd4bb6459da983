//! The `rutile` command, as a user runs it.

use std::fs;
use std::io::Write;
use std::process::{Command, Stdio};
use tempfile::TempDir;

#[derive(Debug, PartialEq)]
struct Outcome {
    status: Option<i32>,
    stdout: String,
    stderr: String,
}

/// Runs the command in a fresh folder that holds `files`.
fn run_with(files: &[(&str, &str)], arguments: &[&str], input: &str) -> Outcome {
    let folder = TempDir::new().unwrap();
    for (name, text) in files {
        fs::write(folder.path().join(name), text).unwrap();
    }
    let mut child = Command::new(env!("CARGO_BIN_EXE_rutile"))
        .args(arguments)
        .current_dir(&folder)
        .env("LANG", "C.UTF-8")
        .env_remove("RUBYOPT")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Outcome { status: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
}

fn run(arguments: &[&str]) -> Outcome {
    run_with(&[], arguments, "")
}

fn prints(stdout: &str) -> Outcome {
    Outcome { status: Some(0), stdout: stdout.into(), stderr: String::new() }
}

fn fails(status: i32, stderr: &str) -> Outcome {
    Outcome { status: Some(status), stdout: String::new(), stderr: stderr.into() }
}

#[test]
fn a_script_gets_its_name_and_arguments() {
    let outcome = run_with(&[("main.rb", "p $0, __FILE__, ARGV")], &["--disable-gems", "main.rb", "-v", "é"], "");
    assert_eq!(outcome, prints("\"main.rb\"\n\"main.rb\"\n[\"-v\", \"é\"]\n"));
}

#[test]
fn code_comes_from_switches_or_standard_input() {
    assert_eq!(run(&["-e", "a = 1", "-e", "p a, ARGV", "x"]), prints("1\n[\"x\"]\n"));
    assert_eq!(run_with(&[], &[], "p $0"), prints("\"-\"\n"));
    assert_eq!(run_with(&[], &["-lne", "print $_.upcase"], "a\nb\n"), prints("A\nB\n"));
    assert_eq!(run_with(&[], &["-pe", "BEGIN { n = 0 }; $_ = %(#{n += 1} #$_)"], "a\nb\n"), prints("1 a\n2 b\n"));
}

#[test]
fn a_file_with_a_bom_and_crlf_runs() {
    let script = "\u{feff}# frozen_string_literal: true\r\np 'é'.frozen?, <<A, DATA.read\r\nx\r\nA\r\n__END__\r\nrest";
    assert_eq!(run_with(&[("main.rb", script)], &["main.rb"], ""), prints("true\n\"x\\n\"\n\"rest\"\n"));
}

#[test]
fn libraries_are_found_and_required() {
    assert_eq!(
        run_with(&[("lib.rb", "X = 1")], &["-I.", "-rlib", "-e", "p X, require('lib')"], ""),
        prints("1\nfalse\n")
    );
}

#[test]
fn a_syntax_check_runs_nothing() {
    assert_eq!(run(&["-c", "-r", "absent", "-e", "abort"]), prints("Syntax OK\n"));
    let outcome = run(&["-c", "-e", "break"]);
    assert_eq!(
        outcome,
        fails(1, "-e: -e:1: syntax error found (SyntaxError)\n> 1 | break\n    | ^~~~~ Invalid break\n\n")
    );
}

#[test]
fn an_uncaught_error_is_reported_with_its_cause() {
    let outcome = run(&["-e", "def f = raise('a')", "-e", "begin f; rescue; raise IOError, \"b\\nc\"; end"]);
    let report = "-e:2:in '<main>': b (IOError)\nc\n-e:1:in 'Object#f': a (RuntimeError)\n\tfrom -e:2:in '<main>'\n";
    assert_eq!(outcome, fails(1, report));
}

#[test]
fn exit_handlers_run_last_first_and_may_change_the_status() {
    assert_eq!(run(&["-e", "at_exit { exit 4 }; at_exit { warn $!.status }; exit 3"]), fails(4, "3\n"));
    assert_eq!(run(&["-e", "abort 'no'"]), fails(1, "no\n"));
}

#[test]
fn warning_levels() {
    assert_eq!(run(&["-w", "-e", "p $VERBOSE"]), prints("true\n"));
    assert_eq!(run(&["-W0", "-e", "warn 1; p $VERBOSE"]), prints("nil\n"));
    assert_eq!(run(&["-W1e", "p $VERBOSE"]), prints("false\n"));
    assert_eq!(run(&["--encoding"]), fails(1, "rutile: missing argument for --encoding (RuntimeError)\n"));
}

#[test]
fn mistakes_in_the_command_are_explained() {
    assert_eq!(run(&["missing.rb"]), fails(1, "rutile: No such file or directory -- missing.rb (LoadError)\n"));
    assert_eq!(run(&["-Z"]), fails(1, "rutile: invalid option -Z  (-h will show valid options) (RuntimeError)\n"));
}

#[test]
fn version_and_help() {
    assert_eq!(run(&["--version"]), run(&["-e", "puts RUBY_DESCRIPTION"]));
    assert_eq!(run(&["-v"]), run(&["--version"]));
    assert!(run(&["--help"]).stdout.starts_with("Usage: rutile"));
    assert!(run(&["--help"]).stdout.strip_prefix(&run(&["-h"]).stdout).unwrap().contains("--explore"));
}

#[test]
fn a_changed_literal_tells_where_it_was_written() {
    let said = run(&["-W:deprecated", "--debug-frozen-string-literal", "-e", "a = 'a'", "-e", "a << 'b'"]).stderr;
    assert_eq!(
        said,
        "-e:2: warning: literal string will be frozen in the future\n-e:1: info: the string was created here\n"
    );
}

#[test]
fn the_script_shares_locals_that_a_library_gave_the_top_level() {
    let library = "TOPLEVEL_BINDING.eval('a = 1; $read = -> { a }')";
    let outcome =
        run_with(&[("lib.rb", library)], &["-r./lib", "-e", "a += 1; p $read.call; 1.times { return }; p 0"], "");
    assert_eq!(outcome, prints("2\n"));
}

#[test]
fn records_and_fields() {
    assert_eq!(run_with(&[], &["-00", "-ne", "p $_"], "a\nb\n\n\nc"), prints("\"a\\nb\\n\\n\"\n\"c\"\n"));
    assert_eq!(run_with(&[], &["-0777ne", "p $_"], "a\n\nb"), prints("\"a\\n\\nb\"\n"));
    assert_eq!(run_with(&[], &["-l0", "-F:", "-ane", "print $F[1]"], "a:b\0c:d\0"), prints("b\nd\n"));
}

#[test]
fn a_shebang_line_gives_switches() {
    let script = "#!/usr/bin/env rutile -l -s\r\nprint $name, $on_off, ARGV";
    let warned = Outcome {
        stderr: "rutile: warning: shebang line ending with \\r may cause problems\n".into(),
        ..prints("xtrue[\"-y\"]\n")
    };
    assert_eq!(run_with(&[("s", script)], &["s", "-name=x", "-on-off", "--", "-y"], ""), warned);
    let letter = "Dear reader,\n#!ruby -w\np $VERBOSE, DATA.read\n__END__\nyours";
    assert_eq!(run_with(&[("s", letter)], &["-x", "s"], ""), prints("true\n\"yours\"\n"));
    let outcome = run_with(&[("s", "#!/bin/sh\necho")], &["s"], "");
    assert_eq!(outcome, fails(1, "rutile: no Ruby script found in input (LoadError)\n"));
}

#[test]
fn files_are_edited_in_place() {
    let files = [("a", "one\n"), ("b", "two\n")];
    let show = "END { p Dir.children('.').sort.map { File.read(it) } }";
    let outcome = run_with(&files, &["-pi.bak", "-e", "$_.upcase!", "-e", show, "a", "b"], "");
    assert_eq!(outcome, prints("[\"ONE\\n\", \"one\\n\", \"TWO\\n\", \"two\\n\"]\n"));
}

#[test]
fn a_failing_edit_loses_nothing() {
    let script = "system RbConfig.ruby, '-pi', '-e', 'abort if $. == 2', 'a'; p Dir.children('.'), File.read('a')";
    assert_eq!(run_with(&[("a", "1\n2\n")], &["-rrbconfig", "-e", script], ""), prints("[\"a\"]\n\"1\\n2\\n\"\n"));
}

#[test]
fn the_environment_gives_defaults_and_search_paths() {
    let script = "system({ 'RUBYOPT' => 'w -r lib stray -U', 'RUBYLIB' => '.', 'RUBYPATH' => Dir.pwd }, RbConfig.ruby, '-W0', '-S', 'tool')";
    let files = [("lib.rb", "X = 1"), ("tool", "p X, $VERBOSE, Encoding.default_internal, $0[0]")];
    assert_eq!(run_with(&files, &["-rrbconfig", "-e", script], ""), prints("1\nnil\n#<Encoding:UTF-8>\n\"/\"\n"));
}

#[test]
fn switches_for_other_compilers_are_ignored() {
    assert_eq!(run(&["--yjit", "--jit", "--yjit-mem-size=64", "--enable=yjit", "-e", "p 1"]), prints("1\n"));
}
