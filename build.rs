//! Exports the C API, and names the build by its sources, so that the debug and the release build of one checkout have the same name.

use std::path::Path;
use walkdir::WalkDir;

fn main() -> std::io::Result<()> {
    let exports = std::env::var("DEP_RUTILE_CAPI_EXPORTS").map_err(std::io::Error::other)?;
    println!("cargo::rustc-link-arg-bins=-Wl,--dynamic-list={exports}");
    let mut fingerprint = crc32fast::Hasher::new();
    // A package from a registry has no `crates`, and its lock file names their releases.
    for root in ["Cargo.lock", "crates", "src"].into_iter().filter(|root| Path::new(root).exists()) {
        println!("cargo::rerun-if-changed={root}");
        for entry in WalkDir::new(root).sort_by_file_name() {
            let path = entry?.into_path();
            if path.is_file() && path.extension().is_some_and(|kind| kind == "rs" || kind == "rb" || kind == "lock") {
                fingerprint.update(&std::fs::read(path)?);
            }
        }
    }
    println!("cargo::rustc-env=RUTILE_BUILD={}+{:08x}", env!("CARGO_PKG_VERSION"), fingerprint.finalize());
    Ok(())
}
