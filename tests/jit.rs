//! The JIT against the interpreter, on generated programs. `SEEDS=1..500` runs more of them.

use std::process::Command;

const ROUNDS: &str = "1200";

fn output(arguments: &[&str], is_stressed: bool) -> String {
    let mut command = Command::new(env!("CARGO_BIN_EXE_rutile"));
    command.args(arguments).current_dir(env!("CARGO_MANIFEST_DIR"));
    let output = command.env("RUTILE_JIT_STRESS", if is_stressed { "1" } else { "0" }).output().unwrap();
    assert!(output.status.success(), "{arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
}

#[test]
fn both_engines_give_the_same_results_and_backtraces() {
    let seeds = std::env::var("SEEDS").unwrap_or("1..4".to_owned());
    let (first, last) = seeds.split_once("..").unwrap();
    for seed in first.parse::<u32>().unwrap()..=last.parse().unwrap() {
        let program = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&program, output(&["--disable-jit", "tests/jit/generator.rb", &seed.to_string()], false))
            .unwrap();
        let run = [program.path().to_str().unwrap(), ROUNDS];
        let expected = output(&[&["--disable-jit"], &run[..]].concat(), false);
        assert_eq!(expected.lines().count(), 13, "seed {seed}");
        assert_eq!(output(&run, false), expected, "seed {seed}");
        assert_eq!(output(&run, true), expected, "seed {seed}, under stress");
        let in_two_heaps =
            ["-e", "path = ARGV.shift; 2.times { Thread::Isolated.new(path) { load it }.join }", run[0], "400"];
        let expected = output(&[&["--disable-jit"], &in_two_heaps[..]].concat(), false);
        assert_eq!(output(&in_two_heaps, true), expected, "seed {seed}, with adopted code");
    }
}

#[test]
fn statistics_tell_what_was_compiled_and_why_it_was_left() {
    let program = "def double(x) = x + x; 50.times { double(it) }; 50.times { double(0.5) }; def double(x) = 0";
    let report = output(&["--jit-stats", "-e", program], true);
    for expected in ["double (-e:1)", "Side exits", "the method double was defined"] {
        assert!(report.contains(expected), "{report}");
    }
    assert!(output(&["--disable-jit", "--jit-stats", "-e", program], true).starts_with("JIT: 0 compilations"));
    assert_eq!(output(&["--yjit", "--jit", "-e", "print 1"], false), "1");
}

/// The lists of one `--jit-stats` report, by the first words of their titles.
struct Statistics(String);

impl Statistics {
    /// Calls `hot` so many times, never from compiled code, and compiles on the program's own thread.
    fn of(program: &str, calls: u32) -> Self {
        let mut command = Command::new(env!("CARGO_BIN_EXE_rutile"));
        command.args(["--jit-stats", "-e", &format!("{program}\n{calls}.times(&method(:hot))")]);
        let output = command.env("RUTILE_JIT_STRESS", "0").env("RUTILE_JIT_SYNC", "1").output().unwrap();
        let report = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.success(), "{report}");
        Self(report)
    }

    fn list(&self, title: &str) -> impl Iterator<Item = (u64, &str)> {
        let lines = self.0.lines().skip_while(move |line| !line.starts_with(title)).skip(1);
        let entries = lines.map_while(|line| line.trim_start().split_once("  "));
        entries.map_while(|(count, subject)| Some((count.parse().ok()?, subject)))
    }

    fn total(&self, title: &str) -> u64 {
        self.list(title).map(|(count, _)| count).sum()
    }

    fn of_hot(&self, title: &str) -> Option<u64> {
        self.list(title).find(|(_, subject)| subject.starts_with("hot (")).map(|(count, _)| count)
    }

    fn compilations(&self) -> u64 {
        self.0.split(' ').nth(1).unwrap().parse().unwrap()
    }
}

/// The program's method `hot` must compile to one function that inlines so many calls and makes no full one.
/// Running ten times as long must then add no compilation and no side exit.
fn assert_stays_compiled(inlined_calls: u64, program: &str) {
    let (warm, long) = (Statistics::of(program, 3_000), Statistics::of(program, 30_000));
    let reports = format!("{}\nand after ten times as many calls:\n{}", warm.0, long.0);
    assert!(warm.of_hot("Compiled").is_some(), "{reports}");
    assert_eq!(warm.of_hot("Inlined").unwrap_or(0), inlined_calls, "{reports}");
    assert_eq!(warm.of_hot("Not inlined"), None, "{reports}");
    assert_eq!(long.total("Not compiled") + long.total("Discarded"), 0, "{reports}");
    assert_eq!(long.compilations(), warm.compilations(), "{reports}");
    assert_eq!(long.total("Side exits"), warm.total("Side exits"), "{reports}");
}

#[test]
fn the_counters_show_code_that_is_not_inlined_or_does_not_stay_compiled() {
    let recursion = Statistics::of("def down(n) = n == 0 ? 0 : down(n - 1); def hot(n) = down(3)", 3_000);
    assert_eq!(recursion.of_hot("Not inlined"), Some(1), "{}", recursion.0);
    let late_float = "def hot(n) = (n < 5_000 ? n : 0.5) * 2";
    let (warm, long) = (Statistics::of(late_float, 3_000), Statistics::of(late_float, 30_000));
    assert!(
        long.total("Side exits") > warm.total("Side exits") && long.compilations() > warm.compilations(),
        "{}",
        long.0
    );
    let redefined = Statistics::of("def one = 1; def hot(n) = n == 2_000 ? (def one = 2) : one", 3_000);
    assert!(redefined.total("Discarded") > 0, "{}", redefined.0);
}

#[test]
fn method_calls_are_inlined() {
    assert_stays_compiled(
        3,
        "def double(n) = n * 2; def pad(n, by = 1) = double(n) + by; def hot(n) = pad(n) + double(n)",
    );
}

#[test]
fn each_class_of_a_polymorphic_call_is_inlined() {
    let classes = "class Square; def area = 4; end; class Circle; def area = 3; end; SHAPES = [Square.new, Circle.new]";
    assert_stays_compiled(2, &format!("{classes}; def hot(n) = SHAPES[n & 1].area"));
}

#[test]
fn super_is_inlined() {
    let classes =
        "class Base; def cost(n) = n; end; class Taxed < Base; def cost(n) = super + 1; end; ITEM = Taxed.new";
    assert_stays_compiled(2, &format!("{classes}; def hot(n) = ITEM.cost(n)"));
}

#[test]
fn keyword_calls_are_inlined() {
    assert_stays_compiled(
        2,
        "def area(width:, height: 2) = width * height; def hot(n) = area(width: n) + area(height: 3, width: n)",
    );
}

#[test]
fn yields_and_lambdas_are_inlined() {
    assert_stays_compiled(3, "def twice = yield(1) + yield(2); def hot(n) = twice { it + n }");
    assert_stays_compiled(1, "STEP = ->(n) { n + 1 }; def hot(n) = STEP.call(n)");
}

#[test]
fn core_iterators_are_inlined_with_their_blocks() {
    for iteration in
        ["ITEMS.each { sum += it }", "3.times { sum += it }", "ITEMS.map { it + n }", "ITEMS.select { it < n }"]
    {
        assert_stays_compiled(2, &format!("ITEMS = [1, 2, 3]; def hot(n); sum = 0; {iteration}; sum; end"));
    }
}

#[test]
fn attributes_need_no_call() {
    let class = "class Counter; attr_accessor :count; def initialize = @count = 0; def bump = @count += 1; end";
    assert_stays_compiled(
        1,
        &format!("{class}; COUNTER = Counter.new; def hot(n) = COUNTER.count = COUNTER.bump - COUNTER.count + n"),
    );
}

#[test]
fn instantiation_inlines_initialize() {
    assert_stays_compiled(
        1,
        "class Point; def initialize(x, y) = (@x, @y = x, y); end; def hot(n) = Point.new(n, [n, n])",
    );
}

#[test]
fn float_arithmetic_needs_no_call() {
    assert_stays_compiled(0, "def hot(n); x = n * 0.5 + 1.0; x > 2.0 ? Math.sqrt(x * x - 1.5) / 3 : x; end");
}

#[test]
fn constants_and_collections_need_no_call() {
    let constants = "module Limits; MAX = 7; end; PRICES = { tea: 3 }; ITEMS = [0] * 8";
    assert_stays_compiled(0, &format!("{constants}; def hot(n) = ITEMS[n & Limits::MAX] = PRICES[:tea] + ITEMS.size"));
}

/// Defines and calls so many methods that later compilations are lean.
const LARGE_PROGRAM: &str = r#"
    60.times { |n| eval "def warm#{n}(x) = x + #{n}"; 1_000.times(&method(:"warm#{n}")) }
    def weigh(n) = (n * 3 + 1) % 7 + (n * 5 + 2) % 11 + (n * 7 + 3) % 13 + (n * 9 + 4) % 17
    def hot(n) = weigh(n) + 1"#;

#[test]
fn a_large_program_gets_lean_code_until_that_proves_busy() {
    let (warm, busy) = (Statistics::of(LARGE_PROGRAM, 3_000), Statistics::of(LARGE_PROGRAM, 60_000));
    assert_eq!((warm.of_hot("Inlined"), warm.of_hot("Not inlined")), (None, Some(1)), "{}", warm.0);
    assert_eq!(busy.of_hot("Inlined"), Some(1), "{}", busy.0);
}

#[test]
fn code_is_evicted_at_the_limit_so_that_more_can_be_compiled() {
    let filler = r#"
        18.times { |n| eval "def fill#{n}(x) = [#{(["x.to_s(2).center(9)"] * 170).join(",")}]"; 3.times(&method(:"fill#{n}")) }
        def last(x) = x ? 1 : 2
        20.times { last(it) }
        def last(x) = 0"#;
    let report = output(&["--jit-stats", "--jit-memory=1", "-e", filler], true);
    for expected in ["the limit on code was reached", "the method last was defined"] {
        assert!(report.contains(expected), "{report}");
    }
}

#[test]
fn new_singleton_classes_and_copies_of_modules_discard_nothing() {
    let program = "module Sized; def size = 1; end; ITEMS = [1]
        def hot(n) = ITEMS.size + (n % 500 == 0 ? Object.new.extend(Sized.dup).clone.size : 0)";
    let statistics = Statistics::of(program, 3_000);
    assert_eq!((statistics.total("Discarded"), statistics.of_hot("Not inlined")), (0, Some(4)), "{}", statistics.0);
}

#[test]
fn a_second_heap_adopts_code_and_compiles_none() {
    let file = tempfile::Builder::new().suffix(".rb").tempfile().unwrap();
    std::fs::write(&file, "class Late; def initialize = @size = 2; def size = @size * RATE; RATE = 3; end").unwrap();
    let work = format!(
        "def early(n) = [n, 1].sum + Late.new.size
         def hot(_) = Thread::Isolated.new {{ require {:?}; 3_000.times(&method(:early)) }}.join",
        file.path()
    );
    let (one, three) = (Statistics::of(&work, 1), Statistics::of(&work, 3));
    assert_eq!(one.total("Adopted"), 0, "{}", one.0);
    assert!(three.list("Adopted").any(|(times, subject)| times == 2 && subject.starts_with("early (")), "{}", three.0);
    assert_eq!(three.compilations(), one.compilations(), "{}\n{}", one.0, three.0);
}

#[test]
fn code_comes_back_uncompiled_after_a_change_that_was_not_about_it() {
    let program = "RATE = 2; def hot(n) = n == 2_000 ? Module.new.const_set(:RATE, 3) : n * RATE";
    let report = Statistics::of(program, 3_000);
    assert_eq!((report.total("Discarded"), report.of_hot("Adopted")), (1, Some(1)), "{}", report.0);
}

#[test]
fn a_rescue_clause_that_runs_often_is_compiled() {
    let report = Statistics::of("def hot(n); Integer('x'); rescue ArgumentError; n + 1; end", 3_000);
    assert!(report.list("Compiled").any(|(_, subject)| subject.starts_with("handler in hot (")), "{}", report.0);
}

#[test]
fn a_method_that_many_classes_share_is_inlined_once() {
    let classes = "class Base; def cost(n) = n + 1; end; ITEMS = Array.new(16) { Class.new(Base).new }";
    let report = Statistics::of(&format!("{LARGE_PROGRAM}\n{classes}; def hot(n) = ITEMS[n & 15].cost(n)"), 3_000);
    assert_eq!((report.of_hot("Inlined"), report.of_hot("Not inlined")), (Some(1), None), "{}", report.0);
}
