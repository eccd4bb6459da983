//! The crate's top-level modules must not use one another in a cycle.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use walkdir::WalkDir;

/// For each top-level module, the others that it names.
type Uses = BTreeMap<String, BTreeSet<String>>;

fn read_uses() -> Uses {
    let (root, mut uses) = (Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), Uses::new());
    for entry in WalkDir::new(&root).into_iter().map(Result::unwrap) {
        let path = entry.path().strip_prefix(&root).unwrap();
        if path.extension() != Some("rs".as_ref()) || path == Path::new("lib.rs") {
            continue;
        }
        let stem = path.with_extension("");
        let modules: Vec<_> = stem.iter().map(|part| part.to_str().unwrap()).filter(|&part| part != "mod").collect();
        let source =
            std::fs::read_to_string(entry.path()).unwrap().replace(&"super::".repeat(modules.len()), "crate::");
        let named = source.split("crate::").skip(1).map(|rest| {
            match rest.split(|letter: char| !letter.is_alphanumeric() && letter != '_').next().unwrap() {
                // An exported macro is named from the root, wherever it is defined.
                "c_constants" => "system",
                name => name,
            }
        });
        uses.entry(modules[0].into()).or_default().extend(named.filter(|&name| name != modules[0]).map(String::from));
    }
    uses
}

/// What remains once every module that uses nothing, or that nothing uses, has been taken away.
fn cycles(mut uses: Uses) -> Uses {
    loop {
        let before = uses.clone();
        uses.values_mut().for_each(|used| used.retain(|name| before.contains_key(name)));
        uses.retain(|name, used| !used.is_empty() && before.values().any(|others| others.contains(name)));
        if uses == before {
            return uses;
        }
    }
}

#[test]
fn modules_form_no_cycle() {
    let uses = read_uses();
    let hidden: Vec<_> = uses.values().flatten().filter(|&name| !uses.contains_key(name)).collect();
    assert!(hidden.is_empty(), "write each path as `crate::module::item`, so that it can be checked: {hidden:?}");
    assert_eq!(cycles(uses), Uses::new(), "move what these share into `support`");
}

#[test]
fn a_cycle_would_be_found() {
    let mut uses = read_uses();
    uses.get_mut("regexp").unwrap().insert("string".into());
    assert!(cycles(uses).keys().eq(["regexp", "string"]));
}
