//! The programs in `examples`, run as the manual says, and the manual's own examples.

use std::fs;
use std::path::Path;
use std::process::Command;
use tempfile::TempDir;

/// Runs an example in a fresh folder that holds `files`, and gives its output, or its error output if it fails.
fn run(example: &str, files: &[(&str, &[u8])], arguments: &[&str]) -> Result<String, String> {
    let folder = TempDir::new().unwrap();
    files.iter().for_each(|(name, bytes)| fs::write(folder.path().join(name), bytes).unwrap());
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples").join(example);
    let output =
        Command::new(env!("CARGO_BIN_EXE_rutile")).arg(script).args(arguments).current_dir(&folder).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
}

#[test]
fn the_word_count_follows_byte_order_marks() {
    let wide: Vec<u8> = "\u{feff}au lait\r\nau".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let files: &[(&str, &[u8])] = &[("a", "\u{feff}Café au lait\r\ncafé\r\n".as_bytes()), ("b", &wide), ("empty", b"")];
    let expected = "         3  au\n         2  café\n         2  lait\n7 words, 3 different\n";
    assert_eq!(run("parallel_word_count.rb", files, &["a", "b", "empty"]).unwrap(), expected);
}

#[test]
fn the_word_count_names_a_file_that_it_cannot_read_and_why() {
    let files: [(&[u8], &str); 3] = [
        (b"caf\xe9 au lait", "not valid UTF-8"),
        (b"a\0u\0", "NUL bytes"),
        (b"\xff\xfea\0\0\xd8u\0", "byte order mark"),
    ];
    for (text, cause) in files {
        let error = run("parallel_word_count.rb", &[("menu", text)], &["menu"]).unwrap_err();
        assert!(error.contains("menu") && error.contains(cause) && error.lines().count() == 1, "{error}");
    }
}

#[test]
fn the_word_count_cuts_no_word_between_chunks() {
    let text = "żółw tortoise\n".repeat(40_000);
    let counted = run("parallel_word_count.rb", &[("long", text.as_bytes())], &["long"]).unwrap();
    assert_eq!(counted, "     40000  tortoise\n     40000  żółw\n80000 words, 2 different\n");
}

#[test]
fn a_missing_file_is_named() {
    for example in ["parallel_word_count.rb", "pipeline.rb", "worker_pool.rb"] {
        let error = run(example, &[], &["absent"]).unwrap_err();
        assert!(error.contains("absent") && error.lines().count() == 1, "{error}");
    }
}

#[test]
fn the_worker_pool_finds_identical_files() {
    let files: &[(&str, &[u8])] = &[("a", b"same"), ("b", b"other"), ("c", b"same")];
    assert_eq!(run("worker_pool.rb", files, &["."]).unwrap(), "./a = ./c\n1 group(s) of identical files\n");
}

#[test]
fn the_pipeline_totals_a_log() {
    let log = b"h - - [t] \"GET /a?q=1 HTTP/1.1\" 200 10\r\nh - - [t] \"GET /a HTTP/1.1\" 200 5\nnoise \xff\nh - - [t] \"PUT /b HTTP/1.1\" 404 -\n";
    let expected = "status 200: 2\nstatus 404: 1\n15 bytes: /a\n0 bytes: /b\n1 line(s) were not requests\n";
    assert_eq!(run("pipeline.rb", &[("log", log)], &["log"]).unwrap(), expected);
}

#[test]
fn the_supervision_tree_outlives_its_workers() {
    let expected =
        "12 = 2 x 2 x 3\n1: the worker crashed (1 is below 2)\n0: the worker crashed (0 is below 2)\n97 = 97\n";
    assert_eq!(run("supervision_tree.rb", &[], &["12", "1", "0", "97"]).unwrap(), expected);
}

#[test]
fn exploring_finds_the_race() {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/race.rb");
    let output = Command::new(env!("CARGO_BIN_EXE_rutile")).args(["--explore", "--seed=1", script]).output().unwrap();
    let report = String::from_utf8(output.stderr).unwrap();
    assert!(report.contains("counted 1") && report.contains("It needs 1 forced switch"), "{report}");
}

#[test]
fn every_ruby_example_in_the_manual_runs() {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/manual/run.rb");
    // Its output is not captured, so that what it skips is seen.
    assert!(Command::new(env!("CARGO_BIN_EXE_rutile")).arg(script).status().unwrap().success());
}
