//! Programs that recurse or nest without reason end in an error that they can rescue.

use std::process::Command;

fn output_of(program: &str) -> String {
    let output = Command::new(env!("CARGO_BIN_EXE_rutile")).args(["-e", program]).output().unwrap();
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
