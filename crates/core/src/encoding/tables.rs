//! Characters to and from Unicode, one at a time.

use super::amendments::Amendment;
use super::codes::{code_of, encode_code, is_unicode};
use super::system_tables::SystemTable;
use encoding_rs::EncoderResult;
use oem_cp::code_table_type::TableType;
use rutile_vm::prelude::*;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU16, Ordering::Relaxed};
use std::sync::{LazyLock, OnceLock};

#[derive(Clone, Copy)]
pub struct Table {
    base: Base,
    amendment: Option<&'static Amendment>,
    /// For the tables that are slow to search.
    memo: Option<&'static Memo>,
}

/// What has been found for each code of one or two bytes, and for each letter below U+10000. 0 is for nothing.
#[derive(Default)]
struct Memo {
    letters: OnceLock<Box<[AtomicU16]>>,
    codes: OnceLock<Box<[AtomicU16]>>,
}

fn entry(table: &OnceLock<Box<[AtomicU16]>>, key: u16) -> &AtomicU16 {
    &table.get_or_init(|| (0..=u16::MAX).map(|_| AtomicU16::new(0)).collect())[usize::from(key)]
}

fn short_code(character: &[u8]) -> Option<u16> {
    match *character {
        [only] => Some(only.into()),
        [high @ 1..=0xff, low] => Some(u16::from_be_bytes([high, low])),
        _ => None,
    }
}

#[derive(Clone, Copy)]
enum Base {
    Unicode(Encoding),
    /// The codes below this limit are Unicode's, and there are no others.
    Prefix(u32),
    /// The web's table, whose bytes 0x80 to 0x9f may mean something else than Ruby's.
    Web(&'static encoding_rs::Encoding, Controls),
    /// With the three-byte codes of JIS X 0212, which the web reads and never writes.
    FullEucJp,
    /// A DOS code page: its letters from 0x80 up.
    Dos(&'static TableType),
    System(&'static SystemTable),
    /// No table: only ASCII is understood.
    Missing,
}

#[derive(Clone, Copy, PartialEq)]
enum Controls {
    /// Those bytes are the C1 controls, though the web reads them as a Windows code page.
    Present,
    /// The encoding has no C1 controls, though the web fills its holes with them.
    Absent,
}

static WEB_EUC_JP: Base = Base::Web(&encoding_rs::EUC_JP_INIT, Controls::Absent);
static JIS_X_0212: LazyLock<BTreeMap<char, [u8; 3]>> = LazyLock::new(|| {
    let codes = (0xa1..=0xfe).flat_map(|row| (0xa1..=0xfe).map(move |cell| [0x8f, row, cell]));
    codes.filter_map(|code| Some((WEB_EUC_JP.decode(&code)?, code))).collect()
});

impl Table {
    pub fn of(encoding: Encoding) -> Self {
        static KNOWN: [OnceLock<Table>; 256] = [const { OnceLock::new() }; 256];
        *KNOWN[usize::from(encoding.index())].get_or_init(|| Self::find(encoding))
    }

    fn find(encoding: Encoding) -> Self {
        let base = Base::of(encoding);
        let amendment =
            if matches!(base, Base::Unicode(_) | Base::Prefix(_)) { None } else { Amendment::of(encoding.name()) };
        let is_slow = matches!(base, Base::Web(..) | Base::FullEucJp | Base::Dos(_));
        Self { base, amendment, memo: is_slow.then(|| &*Box::leak(Box::default())) }
    }

    pub fn exists(self) -> bool {
        !matches!(self.base, Base::Missing)
    }

    /// `character` is one valid character.
    #[inline]
    pub fn decode(self, character: &[u8]) -> Option<char> {
        let Some((memo, code)) = self.memo.zip(short_code(character)) else { return self.find_letter(character) };
        let known = entry(&memo.letters, code);
        match known.load(Relaxed) {
            0 => {
                self.find_letter(character).inspect(|&letter| known.store(u16::try_from(letter).unwrap_or(0), Relaxed))
            }
            letter => char::from_u32(letter.into()),
        }
    }

    #[inline]
    fn find_letter(self, character: &[u8]) -> Option<char> {
        let usual = self.base.decode(character);
        self.amendment.map_or(usual, |amendment| amendment.decode(code_of(Encoding::BINARY, character), usual))
    }

    /// Appends `letter`, or gives false if the encoding lacks it.
    #[inline]
    pub fn encode(self, letter: char, out: &mut Vec<u8>) -> bool {
        let Some((memo, key)) = self.memo.zip(u16::try_from(letter).ok()) else { return self.find_code(letter, out) };
        let (known, start) = (entry(&memo.codes, key), out.len());
        match known.load(Relaxed).to_be_bytes() {
            [0, 0] if self.find_code(letter, out) => known.store(short_code(&out[start..]).unwrap_or(0), Relaxed),
            [0, 0] => return false,
            [0, only] => out.push(only),
            both => out.extend_from_slice(&both),
        }
        true
    }

    #[inline]
    fn find_code(self, letter: char, out: &mut Vec<u8>) -> bool {
        let (Some(amendment), start) = (self.amendment, out.len()) else { return self.base.encode(letter, out) };
        if let Some(code) = amendment.code_of(letter) {
            out.extend(code.to_be_bytes().into_iter().skip_while(|&byte| byte == 0));
            return true;
        }
        let holds = self.base.encode(letter, out)
            && amendment.decode(code_of(Encoding::BINARY, &out[start..]), Some(letter)) == Some(letter);
        out.truncate(if holds { out.len() } else { start });
        holds
    }
}

impl Base {
    fn of(encoding: Encoding) -> Self {
        let number = ["IBM", "CP"].iter().find_map(|prefix| encoding.name().strip_prefix(prefix)?.parse::<u16>().ok());
        if let Some(table) = number.and_then(|number| oem_cp::code_table::DECODING_TABLE_CP_MAP.get(&number)) {
            return Self::Dos(table);
        }
        // Each is read once, and kept for the life of the process.
        let system = |name| SystemTable::read(encoding, name).map(|table| Self::System(Box::leak(Box::new(table))));
        let label = match encoding.name() {
            "IBM037" => return system(c"IBM037").unwrap_or(Self::Missing),
            "EUC-JIS-2004" => return system(c"EUC-JISX0213").unwrap_or(Self::Missing),
            _ if is_unicode(encoding) => return Self::Unicode(encoding),
            "ASCII-8BIT" | "US-ASCII" => return Self::Prefix(0x80),
            "ISO-8859-1" => return Self::Prefix(0x100),
            "UTF-16" | "ISO-2022-JP" | "Windows-1258" => return Self::Missing,
            "macRoman" | "macCroatian" | "macGreek" | "macIceland" | "macRomania" | "macTurkish" => "macintosh",
            "macCyrillic" | "macUkraine" => "x-mac-cyrillic",
            "CP949" => "euc-kr",
            "CP950" | "CP951" => "big5",
            "EUC-JP" | "eucJP-ms" => return Self::FullEucJp,
            "CP51932" => "euc-jp",
            name => name,
        };
        let controls = if label.starts_with("ISO-8859") { Controls::Present } else { Controls::Absent };
        encoding_rs::Encoding::for_label_no_replacement(label.as_bytes())
            .map_or(Self::Missing, |web| Self::Web(web, controls))
    }

    fn decode(self, character: &[u8]) -> Option<char> {
        match (self, character) {
            (Self::FullEucJp, _) => WEB_EUC_JP.decode(character),
            (Self::System(table), _) => table.decode(character),
            (Self::Unicode(encoding), _) => char::from_u32(code_of(encoding, character)),
            (_, &[byte @ 0..0x80]) | (Self::Web(_, Controls::Present), &[byte @ 0x80..0xa0]) => Some(byte.into()),
            (Self::Prefix(limit), &[byte]) => (u32::from(byte) < limit).then_some(byte.into()),
            (Self::Dos(table), _) => table.decode_string_checked(character)?.chars().next(),
            (Self::Web(web, _), _) => {
                let decoded = web.decode_without_bom_handling_and_without_replacement(character)?;
                decoded.chars().next().filter(|letter| character.len() > 1 || !letter.is_control())
            }
            _ => None,
        }
    }

    fn encode(self, letter: char, out: &mut Vec<u8>) -> bool {
        match (self, u32::from(letter)) {
            (Self::FullEucJp, _) => {
                return WEB_EUC_JP.encode(letter, out)
                    || JIS_X_0212.get(&letter).map(|code| out.extend(code)).is_some();
            }
            (Self::System(table), _) => return table.encode(letter).map(|code| out.extend_from_slice(code)).is_some(),
            (Self::Unicode(Encoding::UTF_8), _) => out.extend_from_slice(letter.encode_utf8(&mut [0; 4]).as_bytes()),
            (Self::Unicode(encoding), code) => out.extend(encode_code(encoding, code).unwrap_or_default()),
            (_, code @ 0..0x80) | (Self::Web(_, Controls::Present), code @ 0x80..0xa0) => out.push(code as u8),
            (Self::Prefix(limit), code) if code < limit => out.push(code as u8),
            (Self::Dos(table), _) => {
                let position = match table {
                    TableType::Complete(letters) => letters.iter().position(|&known| known == letter),
                    TableType::Incomplete(letters) => letters.iter().position(|&known| known == Some(letter)),
                };
                return position.map(|position| out.push(0x80 + position as u8)).is_some();
            }
            (Self::Web(web, _), _) => {
                let mut bytes = [0; 8];
                let (result, _, len) = web.new_encoder().encode_from_utf8_without_replacement(
                    letter.encode_utf8(&mut [0; 4]),
                    &mut bytes,
                    true,
                );
                // The web's encoders also accept some letters that do not come back.
                if result != EncoderResult::InputEmpty || self.decode(&bytes[..len]) != Some(letter) {
                    return false;
                }
                out.extend_from_slice(&bytes[..len]);
            }
            _ => return false,
        }
        true
    }
}
