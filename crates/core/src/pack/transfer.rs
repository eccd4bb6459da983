//! Base64, uuencoding and quoted-printable, with the line breaks and the leniency that Ruby gives them.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

/// `line` is the directive's count: the bytes to a line, where 1 and 2 mean the usual 45.
pub fn encode_sextets(out: &mut Vec<u8>, bytes: &[u8], letter: u8, line: usize) {
    if letter == b'm' && line == 0 {
        return out.extend_from_slice(STANDARD.encode(bytes).as_bytes());
    }
    let line = if line <= 2 { 45 } else { line / 3 * 3 };
    for chunk in bytes.chunks(if letter == b'u' { line.min(63) } else { line }) {
        if letter == b'm' {
            out.extend_from_slice(STANDARD.encode(chunk).as_bytes());
        } else {
            out.push(b' ' + chunk.len() as u8);
            out.extend(chunk.chunks(3).flat_map(uu_group));
        }
        out.push(b'\n');
    }
}

fn uu_group(bytes: &[u8]) -> [u8; 4] {
    let bits = (0..3).fold(0, |bits, index| bits << 8 | u32::from(bytes.get(index).copied().unwrap_or(0)));
    [18, 12, 6, 0]
        .map(|shift| (bits >> shift) as u8 & 0x3f)
        .map(|sextet| if sextet == 0 { b'`' } else { b' ' + sextet })
}

fn join_sextets(sextets: &[u8]) -> impl Iterator<Item = u8> {
    sextets.chunks(4).flat_map(|group| {
        group.windows(2).zip([2, 4, 6]).map(|(pair, shift)| pair[0] << shift | pair[1] >> (6 - shift))
    })
}

pub fn decode_strict_base64(text: &[u8]) -> Option<Vec<u8>> {
    STANDARD.decode(text).ok()
}

/// Skips whatever is not in the alphabet, and stops at padding that could end a group.
pub fn decode_base64(text: &[u8]) -> Vec<u8> {
    if let Some(bytes) = decode_strict_base64(text.trim_ascii_end()) {
        return bytes;
    }
    let lines: Vec<&[u8]> = bstr::ByteSlice::lines(text).collect();
    if let Some(bytes) = decode_strict_base64(&lines.concat()) {
        return bytes;
    }
    let (mut out, mut bits, mut count) = (Vec::with_capacity(text.len() / 4 * 3 + 2), 0u32, 0);
    for &byte in text {
        let sextet = match byte {
            b'A'..=b'Z' => byte - b'A',
            b'a'..=b'z' => byte - b'a' + 26,
            b'0'..=b'9' => byte - b'0' + 52,
            b'+' => 62,
            b'/' => 63,
            b'=' if count >= 2 => break,
            _ => continue,
        };
        (bits, count) = (bits << 6 | u32::from(sextet), (count + 1) % 4);
        if count == 0 {
            out.extend_from_slice(&bits.to_be_bytes()[1..]);
        }
    }
    out.extend_from_slice(&(bits << (6 * (4 - count))).to_be_bytes()[1..count.max(1)]);
    out
}

pub fn decode_uu(text: &[u8]) -> Vec<u8> {
    let sextet = |byte: &u8| byte.wrapping_sub(b' ') & 0x3f;
    let mut out = Vec::new();
    for line in text.split(|&byte| byte == b'\n') {
        let [len @ b'!'..=b'`', body @ ..] = line else { break };
        let sextets: Vec<u8> = body.iter().take_while(|&&byte| byte != b'\r').map(sextet).collect();
        out.extend(join_sextets(&sextets).chain(std::iter::repeat(0)).take(sextet(len).into()));
        // CRuby makes no more room than the text could fill.
        out.truncate(text.len() * 3 / 4);
    }
    out
}

pub fn encode_quoted_printable(out: &mut Vec<u8>, bytes: &[u8], line: usize) {
    let line = if line <= 1 { 72 } else { line };
    let mut column = 0;
    for &byte in bytes {
        if byte == b'\n' {
            if column > 0 && matches!(out.last(), Some(b' ' | b'\t')) {
                out.extend(b"=\n");
            }
            out.push(byte);
            column = 0;
        } else if byte == b'\t' || ((b' '..=b'~').contains(&byte) && byte != b'=') {
            out.push(byte);
            column += 1;
        } else {
            let [high, low] = [byte >> 4, byte & 15].map(|digit| b"0123456789ABCDEF"[usize::from(digit)]);
            out.extend_from_slice(&[b'=', high, low]);
            column += 3;
        }
        if column > line {
            out.extend(b"=\n");
            column = 0;
        }
    }
    if column > 0 {
        out.extend(b"=\n");
    }
}

/// From the first malformed escape on, the text is kept as it is.
pub fn decode_quoted_printable(mut text: &[u8]) -> Vec<u8> {
    let mut out = Vec::with_capacity(text.len());
    let digit = |byte: &u8| char::from(*byte).to_digit(16).unwrap_or(0) as u8;
    loop {
        let (byte, used) = match text {
            [b'=', b'\n', ..] => (None, 2),
            [b'=', b'\r', b'\n', ..] => (None, 3),
            [b'=', high, low, ..] if high.is_ascii_hexdigit() && low.is_ascii_hexdigit() => {
                (Some(digit(high) << 4 | digit(low)), 3)
            }
            [b'=', ..] | [] => break,
            [plain, ..] => (Some(*plain), 1),
        };
        out.extend(byte);
        text = &text[used..];
    }
    out.extend_from_slice(text);
    out
}
