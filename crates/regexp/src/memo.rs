//! How each choice has turned out at each place in the subject, so that none is explored twice.
//!
//! Inside an atomic group or a look-ahead, a choice fails if it does not lead to that group's end. If it does lead there,
//! the memo keeps the place that it reached.

use hashbrown::HashMap;

const PAGE_LEN: usize = 512;
/// Past this everything is forgotten, which costs only time.
const MAX_BYTES: usize = 512 << 20;
const NO_END: u32 = u32::MAX;

pub enum Recalled {
    Nothing,
    Failure,
    End(usize),
}

#[derive(Default)]
struct Page {
    failures: [u64; PAGE_LEN / 64],
    ends: Option<Box<[u32; PAGE_LEN]>>,
}

#[derive(Default)]
pub struct Memo {
    pages: HashMap<(u32, u32), Page>,
    pages_with_ends: usize,
}

impl Memo {
    pub fn recall(&self, slot: u32, at: usize) -> Recalled {
        let Some(page) = self.pages.get(&(slot, (at / PAGE_LEN) as u32)) else { return Recalled::Nothing };
        match &page.ends {
            _ if page.failures[at % PAGE_LEN / 64] >> (at % 64) & 1 != 0 => Recalled::Failure,
            Some(ends) if ends[at % PAGE_LEN] != NO_END => Recalled::End(ends[at % PAGE_LEN] as usize),
            _ => Recalled::Nothing,
        }
    }

    pub fn note_failure(&mut self, slot: u32, at: usize) {
        self.page(slot, at).failures[at % PAGE_LEN / 64] |= 1 << (at % 64);
    }

    pub fn note_end(&mut self, slot: u32, at: usize, end: usize) {
        let ends = &mut self.page(slot, at).ends;
        let is_new = ends.is_none();
        ends.get_or_insert_with(|| Box::new([NO_END; PAGE_LEN]))[at % PAGE_LEN] = end as u32;
        self.pages_with_ends += usize::from(is_new);
    }

    fn page(&mut self, slot: u32, at: usize) -> &mut Page {
        if self.pages.capacity() * size_of::<Page>() + self.pages_with_ends * size_of::<[u32; PAGE_LEN]>() > MAX_BYTES {
            *self = Self::default();
        }
        self.pages.entry((slot, (at / PAGE_LEN) as u32)).or_default()
    }
}
