//! What keeps the symbols that are not pinned.

use super::{Sym, table};
use crate::Encoding;
use hashbrown::HashSet;

/// Holds its symbols until it drops them. It leaves out those that are pinned when they are added.
#[derive(Default, Debug)]
pub struct SymbolSet(HashSet<Sym>);

impl SymbolSet {
    pub fn intern(&mut self, bytes: &[u8], encoding: Encoding) -> Sym {
        table::intern(bytes, encoding, |symbol| self.insert(symbol))
    }

    /// Something must hold `symbol` already.
    #[inline]
    pub fn insert(&mut self, symbol: Sym) {
        if !symbol.is_pinned() && self.0.insert(symbol) {
            table::hold(symbol);
        }
    }

    pub fn contains(&self, symbol: Sym) -> bool {
        self.0.contains(&symbol)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = Sym> {
        self.0.iter().copied()
    }

    pub fn retain(&mut self, mut keeps: impl FnMut(Sym) -> bool) {
        let before = self.len();
        table::release(self.0.extract_if(|&symbol| !keeps(symbol)));
        self.0.shrink_to(before);
    }
}

impl Extend<Sym> for SymbolSet {
    fn extend<I: IntoIterator<Item = Sym>>(&mut self, symbols: I) {
        symbols.into_iter().for_each(|symbol| self.insert(symbol));
    }
}

impl FromIterator<Sym> for SymbolSet {
    fn from_iter<I: IntoIterator<Item = Sym>>(symbols: I) -> Self {
        let mut set = Self::default();
        set.extend(symbols);
        set
    }
}

impl Drop for SymbolSet {
    #[inline]
    fn drop(&mut self) {
        if !self.is_empty() {
            table::release(self.0.drain());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn threads_that_share_names_always_read_their_own() {
        std::thread::scope(|scope| {
            for _ in 0..3 {
                scope.spawn(|| {
                    for round in 0..20_000 {
                        let (mut set, name) = (SymbolSet::default(), format!("shared {}", round % 3));
                        assert_eq!(set.intern(name.as_bytes(), Encoding::UTF_8).text(), name);
                    }
                });
            }
        });
    }

    #[test]
    fn a_pinned_symbol_outlives_the_set_that_made_it() {
        let mut set = SymbolSet::default();
        let symbol = set.intern(b"pinned later", Encoding::UTF_8);
        assert_eq!(Sym::new("pinned later"), symbol);
        drop(set);
        assert_eq!(symbol.text(), "pinned later");
    }
}
