//! RUBY_VERSION and its kin.

use rutile_vm::prelude::*;

pub const LANGUAGE_VERSION: &str = "4.0.6";
const ENGINE_VERSION: &str = env!("CARGO_PKG_VERSION");
const RELEASE_DATE: &str = "2026-12-31";
pub const COPYRIGHT: &str = "rutile - Copyright (C) 2026 the Rutile project";

fn platform() -> String {
    format!("{}-{}", std::env::consts::ARCH, if cfg!(target_os = "macos") { "darwin" } else { std::env::consts::OS })
}

/// What `--version` prints.
pub fn description() -> String {
    format!("rutile {ENGINE_VERSION} (ruby {LANGUAGE_VERSION}) +PRISM [{}]", platform())
}

pub fn define(boot: &mut Boot) {
    let ruby = boot.define_module(ClassId::OBJECT, "Ruby");
    let texts = [
        ("VERSION", LANGUAGE_VERSION),
        // Gems ask this to learn how threads, `fork` and C extensions behave, and the answers are CRuby's.
        ("ENGINE", "ruby"),
        ("ENGINE_VERSION", LANGUAGE_VERSION),
        ("RELEASE_DATE", RELEASE_DATE),
        ("REVISION", ENGINE_VERSION),
        ("PLATFORM", &platform()),
        ("DESCRIPTION", &description()),
        ("COPYRIGHT", COPYRIGHT),
    ];
    let texts = texts.map(|(name, text)| (name, boot.vm.interned_string(text.as_bytes(), Encoding::US_ASCII).value()));
    let (rutile, version) = (
        boot.define_module(ClassId::OBJECT, "Rutile"),
        boot.vm.interned_string(ENGINE_VERSION.as_bytes(), Encoding::US_ASCII).value(),
    );
    boot.class(rutile).constant("VERSION", version);
    for (name, value) in texts.into_iter().chain([("PATCHLEVEL", 0.into())]) {
        boot.class(ruby).constant(name, value);
        boot.class(ClassId::OBJECT).constant(&format!("RUBY_{name}"), value);
    }
}
