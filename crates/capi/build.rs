//! Compiles the functions that only C can define, and tells other crates where the Ruby sources and the exports are.

fn main() {
    let root = std::env::var("CARGO_MANIFEST_DIR").expect("Cargo sets it");
    println!("cargo::metadata=sources={root}/src");
    println!("cargo::metadata=exports={root}/exports.list");
    // An absolute path, so that moving the checkout runs this again.
    println!("cargo::rerun-if-changed={root}/c");
    cc::Build::new()
        .files(["c/format.c", "c/jump.c", "c/scan_args.c", "c/variadic.c"])
        // Its `longjmp` aborts on any stack but the OS thread's own.
        .flag("-U_FORTIFY_SOURCE")
        .warnings_into_errors(false)
        // Only extensions call most of it, so the linker would leave it out.
        .link_lib_modifier("+whole-archive")
        .compile("rutile_c");
}
