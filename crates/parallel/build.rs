//! Tells `rutile-prelude` where this crate's Ruby sources are, which differs between a checkout and a registry.

fn main() {
    let root = std::env::var("CARGO_MANIFEST_DIR").expect("Cargo sets it");
    println!("cargo::metadata=sources={root}/src");
    // An absolute path, so that moving the checkout runs this again.
    println!("cargo::rerun-if-changed={root}/build.rs");
}
