//! Where an encoding differs from the table that a crate has for it, or for its nearest kin.

use std::ops::RangeInclusive;

pub struct Amendment {
    /// Codes that mean another letter, and those letters in the same order.
    codes: &'static [u32],
    letters: &'static str,
    /// Codes that mean nothing.
    holes: &'static [RangeInclusive<u32>],
    has_private_use: bool,
}

const NONE: Amendment = Amendment { codes: &[], letters: "", holes: &[], has_private_use: true };
/// The web's tables are Microsoft's, which have full-width forms in place of these.
const JIS_LETTERS: &str = "\u{2014}\u{301c}\u{2016}\u{2212}¢£¬";

impl Amendment {
    pub fn of(encoding: &str) -> Option<&'static Self> {
        AMENDMENTS.iter().find(|(name, _)| *name == encoding).map(|(_, amendment)| amendment)
    }

    /// `usual` is the letter in the crate's table.
    pub fn decode(&self, code: u32, usual: Option<char>) -> Option<char> {
        match self.codes.iter().position(|&known| known == code) {
            Some(index) => self.letters.chars().nth(index),
            None if self.holes.iter().any(|hole| hole.contains(&code)) => None,
            None => usual.filter(|letter| self.has_private_use || !('\u{e000}'..='\u{f8ff}').contains(letter)),
        }
    }

    pub fn code_of(&self, letter: char) -> Option<u32> {
        self.letters.chars().position(|known| known == letter).map(|index| self.codes[index])
    }
}

const fn mac(codes: &'static [u32], letters: &'static str) -> Amendment {
    Amendment { codes, letters, holes: &[], has_private_use: false }
}

const fn lacking(holes: &'static [RangeInclusive<u32>]) -> Amendment {
    Amendment { holes, has_private_use: false, ..NONE }
}

#[rustfmt::skip]
static AMENDMENTS: [(&str, Amendment); 19] = [
    ("EUC-JP", Amendment {
        codes: &[0xa1bd, 0xa1c1, 0xa1c2, 0xa1dd, 0xa1f1, 0xa1f2, 0xa2cc],
        letters: JIS_LETTERS,
        ..lacking(&[0xada1..=0xadfe, 0xf9a1..=0xfcfe])
    }),
    ("Shift_JIS", Amendment {
        codes: &[0x815c, 0x8160, 0x8161, 0x817c, 0x8191, 0x8192, 0x81ca],
        letters: JIS_LETTERS,
        ..lacking(&[0x8740..=0x879c, 0xed40..=0xfcfc])
    }),
    ("Big5", Amendment { holes: &[0xa3c0..=0xa3e0, 0xfa40..=0xfefe], ..NONE }),
    ("GBK", Amendment {
        codes: &[0x80],
        letters: "€",
        ..lacking(&[
            0xa2e3..=0xa2e3, 0xa3a0..=0xa3a0, 0xa6d9..=0xa6df, 0xa6ec..=0xa6ed, 0xa6f3..=0xa6f3, 0xa8bc..=0xa8bc,
            0xa8bf..=0xa8bf, 0xa989..=0xa995, 0xfe50..=0xfea0,
        ])
    }),
    // Ruby has the edition of 2000, and the web that of 2022.
    ("GB18030", Amendment {
        codes: &[
            0x8135f437, 0x82359037, 0x82359038, 0x82359039, 0x82359130, 0x82359131, 0x82359132, 0x82359133,
            0x82359134, 0xa3a0, 0xa6d9, 0xa6da, 0xa6db, 0xa6dc, 0xa6dd, 0xa6de, 0xa6df, 0xa6ec, 0xa6ed, 0xa6f3,
            0xa8bc, 0xfe59, 0xfe61, 0xfe66, 0xfe67, 0xfe6d, 0xfe7e, 0xfe90, 0xfea0, 0x84318236, 0x84318237,
            0x84318238, 0x84318239, 0x84318330, 0x84318331, 0x84318332, 0x84318333, 0x84318334, 0x84318335,
        ],
        letters: "\
            \u{1e3f}\u{9fb4}\u{9fb5}\u{9fb6}\u{9fb7}\u{9fb8}\u{9fb9}\u{9fba}\u{9fbb}\u{e5e5}\u{e78d}\u{e78e}\u{e78f}\
            \u{e790}\u{e791}\u{e792}\u{e793}\u{e794}\u{e795}\u{e796}\u{e7c7}\u{e81e}\u{e826}\u{e82b}\u{e82c}\u{e832}\
            \u{e843}\u{e854}\u{e864}\u{fe10}\u{fe11}\u{fe12}\u{fe13}\u{fe14}\u{fe15}\u{fe16}\u{fe17}\u{fe18}\u{fe19}",
        ..NONE
    }),
    ("GB2312", lacking(&[0xa2a1..=0xa2aa, 0xa2e3..=0xa2e3, 0xa6d9..=0xa6f5, 0xa8bb..=0xa8c0])),
    ("KOI8-U", Amendment { codes: &[0xae, 0xbe], letters: "╝╬", ..NONE }),
    ("TIS-620", lacking(&[0x80..=0xa0])),
    ("IBM720", lacking(&[0x80..=0x81, 0x84..=0x84, 0x86..=0x86, 0x8d..=0x90])),
    ("IBM864", Amendment { codes: &[0x9f, 0xa7], letters: "\u{fe73}€", ..lacking(&[0x9b..=0x9c]) }),
    ("IBM869", lacking(&[0x80..=0x85, 0x87..=0x87, 0x93..=0x94])),
    ("macRoman", mac(&[0xbd, 0xdb], "\u{2126}¤")),
    ("macIceland", mac(&[0xa0, 0xbd, 0xdb, 0xdc, 0xdd, 0xde, 0xdf, 0xe0], "Ý\u{2126}¤ÐðÞþý")),
    ("macRomania", mac(&[0xae, 0xaf, 0xbd, 0xbe, 0xbf, 0xdb, 0xde, 0xdf], "ĂŞ\u{2126}ăş¤Ţţ")),
    ("macTurkish", Amendment {
        holes: &[0xf5..=0xf5],
        ..mac(&[0xbd, 0xda, 0xdb, 0xdc, 0xdd, 0xde, 0xdf], "\u{2126}ĞğİıŞş")
    }),
    ("macCroatian", Amendment {
        holes: &[0xd8..=0xd8],
        ..mac(
            &[
                0xa9, 0xae, 0xb4, 0xb9, 0xbd, 0xbe, 0xc6, 0xc8, 0xd0, 0xd9, 0xdb, 0xde, 0xdf, 0xe0, 0xe6, 0xe8, 0xf0, 0xf9,
                0xfa, 0xfd, 0xfe,
            ],
            "ŠŽ∆š\u{2126}žĆČĐ©¤Æ»–ćčđπËÊæ",
        )
    }),
    ("macGreek", Amendment {
        holes: &[0xff..=0xff],
        ..mac(
            &[
                0x81, 0x82, 0x84, 0x87, 0x8b, 0x8c, 0x92, 0x93, 0x96, 0x97, 0x98, 0x9b, 0x9c, 0xa1, 0xa2, 0xa3, 0xa4,
                0xa5, 0xa6, 0xaa, 0xab, 0xac, 0xae, 0xaf, 0xb0, 0xb5, 0xb6, 0xb7, 0xb8, 0xb9, 0xba, 0xbb, 0xbc, 0xbd,
                0xbe, 0xbf, 0xc0, 0xc1, 0xc3, 0xc4, 0xc6, 0xcb, 0xcc, 0xcd, 0xce, 0xd1, 0xd7, 0xd8, 0xd9, 0xda, 0xdb,
                0xdc, 0xdd, 0xde, 0xdf, 0xe0, 0xe1, 0xe2, 0xe3, 0xe4, 0xe5, 0xe6, 0xe7, 0xe8, 0xe9, 0xea, 0xeb, 0xec,
                0xed, 0xee, 0xef, 0xf0, 0xf1, 0xf2, 0xf3, 0xf4, 0xf5, 0xf6, 0xf7, 0xf8, 0xf9, 0xfa, 0xfb, 0xfc, 0xfd,
                0xfe,
            ],
            "¹²³΅΄¨£™•½‰¦\u{ad}ΓΔΘΛΞΠΣΪ§°·ΑΒΕΖΗΙΚΜΦΫΨΩάΝΟΡΤΥΧΆΈ―ΉΊΌΎέήίόΏύαβψδεφγηιξκλμνοπώρστθωςχυζϊϋΐΰ",
        )
    }),
    ("macCyrillic", mac(&[0xa2, 0xb6, 0xff], "¢∂¤")),
    ("macUkraine", mac(&[0xff], "¤")),
];
