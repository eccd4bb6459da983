//! A literal with `#{}` in it. Each piece's escapes are read in its own encoding, which the whole may then require.

use super::escapes::{OPEN_COMMENT, translate};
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
    for piece in &pieces {
        let needed = required_by_piece(piece.bytes(vm), piece.encoding(), options);
        let Some(encoding) = needed.map_err(|problem| vm.argument_error(problem))? else { continue };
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

pub fn required_by_piece(
    bytes: &[u8],
    written_in: Encoding,
    options: u32,
) -> std::result::Result<Option<Encoding>, String> {
    let has_wide_text = !bytes.is_ascii() || (!written_in.is_ascii_compatible() && !bytes.is_empty());
    let encoding = if options & NO_ENCODING == 0 || has_wide_text { written_in } else { Encoding::BINARY };
    if !bytes.contains(&b'\\') {
        return Ok(has_wide_text.then_some(encoding));
    }
    match translate(bytes, encoding, options, Target::Bytes) {
        Ok(translation) => Ok(translation.required.or(has_wide_text.then_some(encoding))),
        // A later piece may close it.
        Err(problem) if problem == OPEN_COMMENT => Ok(has_wide_text.then_some(encoding)),
        Err(problem) => Err(problem),
    }
}
