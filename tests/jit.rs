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
    }
}

#[test]
fn statistics_tell_what_was_compiled_and_why_it_was_left() {
    let program = "def double(x) = x + x; 50.times { double(it) }; 50.times { double(0.5) }; def double(x) = 0";
    let report = output(&["--jit-stats", "-e", program], true);
    for expected in ["double (-e:1)", "Left for the interpreter", "the method double was defined"] {
        assert!(report.contains(expected), "{report}");
    }
    assert!(output(&["--disable-jit", "--jit-stats", "-e", program], true).starts_with("JIT: 0 compilations"));
    assert_eq!(output(&["--yjit", "--jit", "-e", "print 1"], false), "1");
}
