//! EUC-JP and Shift_JIS spell the same rows and cells, so even a code that has no letter converts between them.

use rutile_vm::Encoding;

/// Appends one valid character in the other spelling, or gives false if that lacks it.
pub type Respelling = fn(&[u8], &mut Vec<u8>) -> bool;

pub fn respelling(from: Encoding, to: Encoding) -> Option<Respelling> {
    match (from.name(), to.name()) {
        ("EUC-JP", "Shift_JIS") => Some(to_shift_jis),
        ("Shift_JIS", "EUC-JP") => Some(to_euc),
        _ => None,
    }
}

fn to_shift_jis(character: &[u8], out: &mut Vec<u8>) -> bool {
    match *character {
        [0x8e, kana @ 0xa1..=0xdf] => out.push(kana),
        [row @ 0xa1..=0xfe, cell] => {
            // A lead byte stands for two rows.
            let (pair, index) = ((row - 0xa1) / 2, (row - 0xa1) % 2 * 94 + (cell - 0xa1));
            out.extend([pair + if pair < 0x1f { 0x81 } else { 0xc1 }, index + if index < 0x3f { 0x40 } else { 0x41 }]);
        }
        _ => return false,
    }
    true
}

fn to_euc(character: &[u8], out: &mut Vec<u8>) -> bool {
    match *character {
        [kana @ 0xa1..=0xdf] => out.extend([0x8e, kana]),
        [lead @ (0x81..=0x9f | 0xe0..=0xef), trail @ 0x40..=0xfc] => {
            let pair = lead - if lead < 0xe0 { 0x81 } else { 0xc1 };
            let index = trail - if trail < 0x80 { 0x40 } else { 0x41 };
            out.extend([0xa1 + pair * 2 + index / 94, 0xa1 + index % 94]);
        }
        _ => return false,
    }
    true
}
