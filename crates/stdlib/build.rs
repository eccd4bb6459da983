//! Tells `rutile-prelude` where this crate's Ruby sources are, which differs between a checkout and a registry.

fn main() {
    let root = std::env::var("CARGO_MANIFEST_DIR").expect("Cargo sets it");
    println!("cargo::metadata=sources={root}/src");
    // An absolute path, so that moving the checkout runs this again.
    println!("cargo::rerun-if-changed={root}/build.rs");
    println!("cargo::rerun-if-env-changed=LIBSQLITE3_FLAGS");
    if std::env::var_os("LIBSQLITE3_FLAGS").is_none() {
        println!("cargo::warning=SQLite will lack its math functions: run Cargo where it reads .cargo/config.toml");
    }
}
