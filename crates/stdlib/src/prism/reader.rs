//! The numbers and texts of Prism's serialised form. Reading past the end gives zeros.

pub struct Reader<'a> {
    pub bytes: &'a [u8],
    pub position: usize,
}

impl<'a> Reader<'a> {
    pub fn take(&mut self, length: usize) -> &'a [u8] {
        self.position += length;
        self.bytes.get(self.position - length..self.position).unwrap_or_default()
    }

    pub fn byte(&mut self) -> u8 {
        self.position += 1;
        self.bytes.get(self.position - 1).copied().unwrap_or(0)
    }

    pub fn fixed<const N: usize>(&mut self) -> [u8; N] {
        self.take(N).try_into().unwrap_or([0; N])
    }

    pub fn offset(&mut self) -> usize {
        u32::from_ne_bytes(self.fixed()) as usize
    }

    /// Seven bits to a byte, the lowest first.
    pub fn number(&mut self) -> u32 {
        let (mut number, mut shift) = (0, 0);
        loop {
            let byte = self.byte();
            number |= u32::from(byte & 0x7f).wrapping_shl(shift);
            if byte < 0x80 {
                return number;
            }
            shift += 7;
        }
    }

    pub fn text(&mut self) -> &'a [u8] {
        let length = self.number();
        self.take(length as usize)
    }

    /// Its start above its length, as Prism's Ruby nodes hold it.
    pub fn location(&mut self) -> u64 {
        u64::from(self.number()) << 32 | u64::from(self.number())
    }
}
