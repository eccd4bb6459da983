//! Each layer of the VM uses only those beneath it.

use regex_lite::Regex;
use std::collections::HashSet;
use std::path::Path;
use walkdir::WalkDir;

/// From the bottom up.
const LAYERS: [&str; 8] = ["base", "os", "gc", "object", "class", "code", "exec", "api"];

struct File {
    path: String,
    layer: usize,
    /// Without comments.
    code: String,
}

fn layer_named(name: &str) -> Option<usize> {
    LAYERS.iter().position(|&layer| layer == name)
}

fn files() -> Vec<File> {
    let (root, comment) = (Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), Regex::new("//.*").unwrap());
    let paths = WalkDir::new(&root).into_iter().map(Result::unwrap).filter(|entry| entry.file_type().is_file());
    let read = |path: &Path| {
        let relative = path.strip_prefix(&root).unwrap().to_str().unwrap().to_owned();
        let layer =
            layer_named(relative.split('/').next().unwrap()).unwrap_or_else(|| panic!("{relative} is in no layer"));
        File { path: relative, layer, code: comment.replace_all(&std::fs::read_to_string(path).unwrap(), "").into() }
    };
    paths.filter(|entry| entry.file_name() != "lib.rs").map(|entry| read(entry.path())).collect()
}

/// The first group of each match.
fn found<'code>(pattern: &Regex, code: &'code str) -> Vec<&'code str> {
    pattern.captures_iter(code).map(|groups| groups.get(1).unwrap().as_str()).collect()
}

/// Fails with each match of `pattern` that `is_allowed` refuses.
fn check(files: &[File], pattern: &str, is_allowed: impl Fn(&File, &str) -> bool) {
    let (pattern, mut faults, mut matches) = (Regex::new(pattern).unwrap(), Vec::new(), 0);
    for file in files {
        let names = found(&pattern, &file.code);
        matches += names.len();
        faults.extend(names.iter().filter(|name| !is_allowed(file, name)).map(|name| format!("{}: {name}", file.path)));
    }
    assert!(matches > 0, "{pattern} matches nothing");
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn a_path_names_its_own_layer_or_a_lower_one() {
    check(&files(), r"\bcrate::(\w*)", |file, name| layer_named(name).is_some_and(|layer| layer <= file.layer));
}

#[test]
fn no_path_climbs_out_of_its_layer() {
    check(&files(), r"\b((?:super::)+)", |file, climb| {
        let depth = file.path.matches('/').count() - usize::from(file.path.ends_with("mod.rs"));
        climb.matches("super").count() <= depth
    });
}

#[test]
fn only_the_top_layers_know_the_vm() {
    check(&files(), r"\b(Vm)\b", |file, _| Some(file.layer) >= layer_named("exec"));
}

/// A higher layer may add methods to `Heap` or `Vm`, which a lower one could then call with no import.
#[test]
fn no_method_of_a_higher_layer_is_called() {
    let (files, function) = (files(), Regex::new(r"\bfn (\w+)").unwrap());
    let shared_impl = Regex::new(r"(?ms)^impl (?:Heap|Vm) \{(.*?)^\}").unwrap();
    let (mut shared, mut defined) = (HashSet::new(), HashSet::new());
    for file in &files {
        shared.extend(found(&shared_impl, &file.code).into_iter().flat_map(|methods| found(&function, methods)));
        defined.extend(found(&function, &file.code).into_iter().map(|name| (name, file.layer)));
    }
    check(&files, r"\b(?:self|heap|vm)\s*\.(\w+)\(", |file, name| {
        !shared.contains(name) || (0..=file.layer).any(|layer| defined.contains(&(name, layer)))
    });
}
