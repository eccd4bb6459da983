//! Normal forms and grapheme clusters. Ruby brings other Unicode encodings to UTF-8 first.

use rutile_vm::prelude::*;
use unicode_normalization::UnicodeNormalization;
use unicode_segmentation::UnicodeSegmentation;

pub fn define(boot: &mut Boot) {
    boot.primitive("string_normalize", 2, normalize);
    boot.primitive("string_graphemes", 1, graphemes);
}

fn normalize(vm: &mut Vm, call: &Call) -> Result {
    let string = vm.to_str(call[0])?;
    crate::text::check_valid(vm, string)?;
    let normal: String = match call[1].as_sym().as_ref().map(Sym::bytes) {
        Some(b"nfc") => string.text(vm).nfc().collect(),
        Some(b"nfd") => string.text(vm).nfd().collect(),
        Some(b"nfkc") => string.text(vm).nfkc().collect(),
        Some(b"nfkd") => string.text(vm).nfkd().collect(),
        _ => {
            let form = vm.to_s(call[1])?;
            return Err(vm.argument_error(format!("Invalid normalization form {}.", form.text(vm))));
        }
    };
    Ok(vm.string_from_vec(normal.into_bytes(), string.encoding()).into())
}

fn graphemes(vm: &mut Vm, call: &Call) -> Result {
    let string = vm.to_str(call[0])?;
    let chunks = string.bytes(vm).utf8_chunks();
    let clusters =
        chunks.flat_map(|chunk| chunk.valid().graphemes(true).map(str::as_bytes).chain(chunk.invalid().chunks(1)));
    Ok(vm.collect_array(clusters.map(|cluster| vm.new_string(cluster, string.encoding())))?.into())
}
