//! Compiles SQLite, and tells `rutile-prelude` where this crate's Ruby sources are, which differs between a checkout
//! and a registry.

/// The sqlite3 gem's, and FTS3, R-tree and STAT4.
const SQLITE_OPTIONS: &str = "
    SQLITE_CORE SQLITE_THREADSAFE=1 SQLITE_USE_URI SQLITE_SOUNDEX SQLITE_DEFAULT_WAL_SYNCHRONOUS=1
    SQLITE_ENABLE_API_ARMOR SQLITE_ENABLE_COLUMN_METADATA SQLITE_ENABLE_DBPAGE_VTAB SQLITE_ENABLE_DBSTAT_VTAB
    SQLITE_ENABLE_FTS3 SQLITE_ENABLE_FTS3_PARENTHESIS SQLITE_ENABLE_FTS5 SQLITE_ENABLE_MATH_FUNCTIONS
    SQLITE_ENABLE_PERCENTILE SQLITE_ENABLE_RTREE SQLITE_ENABLE_STAT4
    HAVE_FDATASYNC HAVE_ISNAN HAVE_LOCALTIME_R HAVE_PREAD HAVE_PWRITE HAVE_USLEEP";

fn main() {
    let root = std::env::var("CARGO_MANIFEST_DIR").expect("Cargo sets it");
    println!("cargo::metadata=sources={root}/src");
    // An absolute path, so that moving the checkout runs this again.
    println!("cargo::rerun-if-changed={root}/build.rs");
    compile_sqlite();
}

/// libsqlite3-sys takes options only from the environment, which a package cannot set for `cargo install --git`.
/// This copy of its source is linked whole and first, so the linker has no use for that crate's own.
fn compile_sqlite() {
    let folder = std::env::var("DEP_SQLITE3_INCLUDE").expect("libsqlite3-sys sets it");
    let mut build = cc::Build::new();
    for option in SQLITE_OPTIONS.split_whitespace() {
        build.flag(format!("-D{option}"));
    }
    build
        .file(format!("{folder}/sqlite3.c"))
        .warnings(false)
        .link_lib_modifier("+whole-archive")
        .compile("rutile_sqlite");
}
