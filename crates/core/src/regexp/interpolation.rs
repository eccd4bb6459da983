//! A literal with `#{}` in it. Each piece's escapes are read in its own encoding, which the whole may then require.

use super::escapes::translate;
use super::pattern::NO_ENCODING;
use rutile_regexp::Target;
use rutile_vm::prelude::*;

pub fn define(boot: &mut Boot) {
    boot.primitive("regexp_interpolated", 2, interpolated);
}

/// `(pieces, options)`. The first piece has the literal's own encoding.
fn interpolated(vm: &mut Vm, call: &Call) -> Result {
    let pieces: Vec<Str> = vm.to_ary(call[0])?.to_vec(vm).into_iter().filter_map(Value::as_string).collect();
    let options = vm.to_int(call[1])? as u32;
    let mut required = None;
    for encoding in pieces.iter().filter_map(|&piece| required_by(vm, piece, options)) {
        let earlier = *required.get_or_insert(encoding);
        if earlier != encoding {
            let message = format!("encoding mismatch in dynamic regexp: {} and {}", earlier.name(), encoding.name());
            return Err(vm.error(ClassId::REGEXP_ERROR, message));
        }
    }
    let encoding = required.unwrap_or(pieces.first().map_or(Encoding::US_ASCII, |piece| piece.encoding()));
    if let Some(&wide) = pieces.iter().find(|piece| !piece.is_empty() && !piece.encoding().is_ascii_compatible()) {
        pieces.iter().try_for_each(|&piece| vm.compatible_encoding(piece, wide).map(drop))?;
    }
    let source = pieces.iter().map(|piece| piece.bytes(vm)).collect::<Vec<_>>().concat();
    let regexp = super::new_regexp(vm, vm.string_from_vec(source, encoding), options)?;
    vm.freeze(regexp);
    Ok(regexp)
}

fn required_by(vm: &Vm, piece: Str, options: u32) -> Option<Encoding> {
    let (bytes, encoding) = (piece.bytes(vm), piece.encoding());
    if !bytes.is_ascii() || (!encoding.is_ascii_compatible() && !bytes.is_empty()) {
        return Some(encoding);
    }
    let encoding = if options & NO_ENCODING == 0 { encoding } else { Encoding::BINARY };
    // A piece need not be a pattern by itself. What is wrong with the whole is reported when that is compiled.
    bytes.contains(&b'\\').then(|| translate(bytes, encoding, options, Target::Bytes).ok()?.required)?
}
