//! Programs that recurse, nest or use something up end in an error that they can rescue.

use std::process::Command;

/// In CPU seconds, so that a busy machine fails nothing.
const CAPS: &str = "Process.setrlimit(:AS, 6 << 30); Process.setrlimit(:CPU, 60)";

fn output_of(program: &str) -> String {
    let output = Command::new(env!("CARGO_BIN_EXE_rutile")).args(["-e", CAPS, "-e", program]).output().unwrap();
    assert!(output.status.success(), "{program}: {}\n{}", output.status, String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn runaway_recursion_is_a_stack_error() {
    for route in [
        "def f = f; f",
        "Object.define_method(:f) { f }; f",
        "o = Object.new; def o.method_missing(*) = other; o.first",
        "o = Object.new; def o.inspect = [self].inspect; o.inspect",
        "o = Object.new; def o.to_s = %(#{self}); o.to_s",
        "o = Object.new; def o.hash = { self => 1 }; o.hash",
        "def f = [1, 2].sort { f }; f",
        "def f = 'a'.gsub(/a/) { f }; f",
        "def f = send(:f); f",
        "def f = method(:f).call; f",
        "def f = instance_eval { f }; f",
        "def f = eval('f'); f",
        "Class.new { def initialize = self.class.new }.new",
        "Module.new { def self.const_missing(_) = self::A }::A",
    ] {
        let attempt = format!("attempt = proc do {route}; rescue SystemStackError; print 'ok ' end");
        let program = format!("{attempt}; attempt.call; Thread.new(&attempt).join; Fiber.new(&attempt).resume");
        assert_eq!(output_of(&program), "ok ok ok ", "{route}");
    }
}

#[test]
fn deep_data_works_or_is_a_stack_error() {
    let program = "
        a, b = Array.new(2) { (1..100_000).inject([]) { |inner, _| [inner] } }
        uses = [-> { a.inspect }, -> { a.hash }, -> { a == b }, -> { a <=> b }, -> { a.flatten }, -> { a.join },
                -> { Marshal.dump(a) }, -> { GC.start }]
        print(uses.count { |use| begin; use.call; true; rescue SystemStackError; true; end })";
    assert_eq!(output_of(program), "8");
}

#[test]
fn deep_source_works_or_is_a_syntax_error() {
    for (opening, closing) in
        [("(", ")"), ("[", "]"), ("tap { ", "}"), ("-> { ", "}"), ("{a: ", "}"), ("!", ""), ("1+", "")]
    {
        let depth = match opening {
            "1+" => 1_000_000,
            "(" | "[" => 100_000,
            _ => 25_000,
        };
        let program = format!(
            "[500, {depth}].each {{ |n| begin; eval('{opening}' * n + '1' + '{closing}' * n); print 'ran '
             rescue SyntaxError; print 'refused' end }}"
        );
        assert_eq!(output_of(&program), "ran refused", "{opening}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_size_past_the_process_limit_is_a_memory_error() {
    let program = "Process.setrlimit(:AS, 3 << 30); begin; 'a' * (4 << 30); rescue NoMemoryError; print 'refused'; end";
    assert_eq!(output_of(program), "refused");
}

#[test]
fn collecting_an_array_that_has_filled_memory_takes_no_more() {
    let program = "Process.setrlimit(:AS, 300 << 20)
        begin; all = []; loop { all << [1] }; rescue NoMemoryError; all = nil; print 'refused'; end";
    assert_eq!(output_of(program), "refused");
}

#[test]
fn unpacking_far_past_the_end_is_done_or_refused() {
    let program = "Process.setrlimit(:AS, 3 << 30)
        print(begin; 'a'.unpack('G95000000a').size > 0; rescue NoMemoryError; true; end)";
    assert_eq!(output_of(program), "true");
}

#[test]
fn a_result_that_would_fit_only_once_is_made_or_refused() {
    let program = "Process.setrlimit(:AS, 3 << 30)
                   print(begin; ''.unpack('C95000000').size; rescue NoMemoryError; 95_000_000; end)";
    assert_eq!(output_of(program), "95000000");
}

#[test]
fn a_format_that_outgrows_memory_is_refused() {
    assert_refusals(
        "Process.setrlimit(:AS, 3 << 30)",
        &[("format('%.900000000X', 1)", "NoMemoryError"), ("format('%1$s' * 40, 'x' * 10**8)", "NoMemoryError")],
    );
}

#[test]
fn using_up_memory_is_an_error_that_passes() {
    let setup = "require 'json'; Process.setrlimit(:AS, 600 << 20); MEGA = 'x' * 1_000_000";
    for attempt in [
        "a = []; loop { a << MEGA + 'y' }",
        "a = []; loop { a << 'x' * 5000 }",
        "s = +''; loop { s << MEGA }",
        "s = MEGA; loop { s += s }",
        "s = MEGA; loop { s = %(#{s}#{s}) }",
        "a = [1]; loop { a += a }",
        "(MEGA * 30).chars",
        "(MEGA * 100).bytes",
        "([MEGA] * 2000).join",
        "('a' * 2000).gsub('a', MEGA)",
        "JSON.generate([MEGA] * 2000)",
        "Marshal.dump(Array.new(2000) { MEGA.dup })",
    ] {
        let attempt = format!("-> do {attempt} end.call");
        assert_refusals(setup, &[(&attempt, "NoMemoryError"), ("GC.start; Array.new(50) { MEGA + 'y' }", "")]);
    }
}

#[test]
fn a_long_built_in_keeps_only_what_it_still_needs() {
    assert_refusals(
        "require 'json'; Process.setrlimit(:AS, 600 << 20)",
        &[
            ("(['x' * 1000] * 1500).sum('')", ""),
            ("([[0] * 100] * 1500).sum([])", ""),
            ("([1 << 8_000_000] * 1000).sum", ""),
            ("o = Object.new; def o.to_s = ('x' * 1_000_000).tap { it.bytesplice(1..-1, '') }; ([o] * 1000).join", ""),
        ],
    );
}

/// Checks that each attempt raises its error, one after another in one process, once `setup` has run.
fn assert_refusals(setup: &str, attempts: &[(&str, &str)]) {
    let report = |(code, _): &(&str, &str)| format!("begin; {code}; puts; rescue Exception; puts $!.class; end\n");
    let output = output_of(&format!("{setup}\n{}", attempts.iter().map(report).collect::<String>()));
    let codes = attempts.iter().map(|(code, _)| *code);
    assert_eq!(codes.zip(output.lines()).collect::<Vec<_>>(), attempts);
}

#[test]
fn absurd_sizes_are_refused() {
    assert_refusals(
        "",
        &[
            ("'x' * 2**40", "NoMemoryError"),
            ("'x'.ljust(2**40)", "NoMemoryError"),
            ("Random.bytes(2**40)", "NoMemoryError"),
            ("[].pack(%(x#{2**40}))", "NoMemoryError"),
            ("Array.new(2**40)", "NoMemoryError"),
            ("[0] * 2**40", "NoMemoryError"),
            ("[][2**40] = 0", "NoMemoryError"),
            ("[].fill(0, 0, 2**40)", "NoMemoryError"),
            ("1 << 2**40", "RangeError"),
            ("3**(2**40)", "ArgumentError"),
            ("3**(2**31)", "ArgumentError"),
            ("-1.floor(-(2**31))", "ArgumentError"),
        ],
    );
}

#[test]
fn running_out_of_descriptors_is_an_error_that_passes() {
    let setup = "require 'socket'; Process.setrlimit(:NOFILE, 64); held = []";
    assert_refusals(
        setup,
        &[
            ("loop { held << File.open(File::NULL) }", "Errno::EMFILE"),
            ("IO.pipe", "Errno::EMFILE"),
            ("TCPServer.new('127.0.0.1', 0)", "Errno::EMFILE"),
            ("Dir.children('.')", "Errno::EMFILE"),
            ("`true`", "Errno::EMFILE"),
            ("Thread::Isolated.new { sleep 0.01; IO.pipe }.join", "Errno::EMFILE"),
            ("held.each(&:close); Thread::Isolated.new { IO.pipe[0].wait_readable(0.01) }.join", ""),
        ],
    );
}

#[test]
fn running_out_of_os_threads_is_an_error() {
    // The limit does not bind root.
    let setup =
        "require 'timeout'; require 'sqlite3'; require 'socket'; Process::Sys.setuid(65_534) if Process.uid == 0
                 Process.setrlimit(:NPROC, 0)";
    assert_refusals(
        setup,
        &[
            ("Array.new(8) { Thread::Isolated.new { sleep } }", "ThreadError"),
            ("Supervisor.new.add_child(-> { sleep })", "ThreadError"),
            ("SQLite3::Database.new(':memory:').execute('SELECT 1')", ""),
            ("Addrinfo.getaddrinfo('localhost', 80)", "Errno::EAGAIN"),
            ("Timeout.timeout(0.01) { loop { nil } }", "Timeout::Error"),
            ("done = false; Thread.new { sleep 0.01; done = true }; nil until done", ""),
        ],
    );
}

#[test]
fn a_runaway_regexp_can_be_ended() {
    assert_refusals(
        r"require 'timeout'; source = '^(a*)*\1b(?!a)$'; text = 'a' * 100 + 'cb'",
        &[
            ("Timeout.timeout(0.05) { Regexp.new(source).match?(text) }", "Timeout::Error"),
            ("Regexp.new(source, timeout: 0.05).match?(text)", "Regexp::TimeoutError"),
        ],
    );
}
