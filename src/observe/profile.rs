//! `--profile`: the samples of a run, in speedscope's file format.

use rutile_vm::Vm;
use rutile_vm::observe::{Function, Samples};
use rutile_vm::process::process;
use serde_json::{Value, json};
use std::fs::File;
use std::io::Write;
use std::path::Path;

/// Creates the file at once, so that a bad path is reported before the program runs.
pub fn start(vm: &mut Vm, path: &Path) -> Result<(), String> {
    let shown = path.display().to_string();
    let complaint = move |error: std::io::Error| format!("cannot write the profile {shown}: {error}");
    let file = File::create(path).map_err(&complaint)?;
    vm.start_profiler().map_err(&complaint)?;
    process().before_exit(move || {
        if let Err(error) = (&file).write_all(document(process().profiler.take()).to_string().as_bytes()) {
            _ = writeln!(std::io::stderr(), "rutile: {}", complaint(error));
        }
    });
    Ok(())
}

fn document(Samples { functions, heaps }: Samples) -> Value {
    let frame = |Function { name, place }| match place {
        Some((file, line)) => json!({ "name": name, "file": file, "line": line }),
        None => json!({ "name": name }),
    };
    let profiles = heaps.iter().map(|(id, stacks)| {
        let weights: Vec<_> = stacks.values().map(|time| time.as_micros() as u64).collect();
        json!({
            "type": "sampled",
            "name": format!("heap {id}"),
            "unit": "microseconds",
            "startValue": 0,
            "endValue": weights.iter().sum::<u64>(),
            "samples": stacks.keys().collect::<Vec<_>>(),
            "weights": weights,
        })
    });
    json!({
        "$schema": "https://www.speedscope.app/file-format-schema.json",
        "exporter": "rutile",
        "shared": { "frames": functions.into_iter().map(frame).collect::<Vec<_>>() },
        "profiles": profiles.collect::<Vec<_>>(),
    })
}
