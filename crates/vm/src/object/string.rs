//! A String's bytes: inline when short, in `Storage` once it has grown a little, otherwise a window into a copy-on-write buffer.

use super::{VALIDITY_MASK, Validity, handle};
use crate::base::{ClassId, HEADER_SIZE, Header, Kind, Value, flags};
use crate::gc::{Heap, MAX_STORAGE, Tracer, cell_size};
use rutile_compiler::{Encoding, Sym};
use std::borrow::Cow;
use std::cell::{Cell, UnsafeCell};
use std::mem::MaybeUninit;
use std::ops::Range;
use std::rc::Rc;

handle!(Str, String, as_string);

type Buffer = Rc<super::string_buffer::Buffer>;

#[repr(C)]
struct Layout {
    bytes: Cell<*mut u8>,
    len: Cell<usize>,
    /// Initialised if the string is an `OWNER`; otherwise the inline bytes begin here.
    buffer: UnsafeCell<MaybeUninit<Buffer>>,
}

const FIXED_SIZE: usize = HEADER_SIZE + size_of::<Layout>() - size_of::<Buffer>();
/// A string that has outgrown its cell is likely to grow on.
const MIN_GROWN: usize = 64;
const MIN_INLINE: usize = cell_size(FIXED_SIZE + size_of::<Buffer>()) - FIXED_SIZE;
const MAX_INLINE: usize = 512 - FIXED_SIZE;
/// Up to this many bytes, counting characters is as quick as an index, and copying as sharing.
const LONG: usize = 2048;

/// For compiled code.
pub mod offsets {
    use super::VALIDITY_MASK;
    use super::*;
    use std::mem::offset_of;

    pub const BYTES: i32 = (HEADER_SIZE + offset_of!(Layout, bytes)) as i32;
    pub const LEN: i32 = (HEADER_SIZE + offset_of!(Layout, len)) as i32;
    /// Which of its flags tell its validity, and what they are when it is known to be ASCII.
    pub const VALIDITY: u8 = VALIDITY_MASK;
    pub const ASCII: u8 = (Validity::Ascii as u8) << VALIDITY_MASK.trailing_zeros();
}

/// Most Strings are so short that calling `memcpy` would cost more than copying them.
///
/// # Safety
/// `to` has room for them, elsewhere.
#[inline(always)]
unsafe fn copy_bytes(bytes: &[u8], to: *mut u8) {
    let (from, len) = (bytes.as_ptr(), bytes.len());
    // SAFETY: the two runs of `width` bytes lie within `len`, and may overlap each other.
    let ends = |width: usize| unsafe {
        to.copy_from_nonoverlapping(from, width);
        to.add(len - width).copy_from_nonoverlapping(from.add(len - width), width);
    };
    match len {
        0 => {}
        1 => ends(1),
        2..4 => ends(2),
        4..8 => ends(4),
        8..=16 => ends(8),
        // SAFETY: as the caller promises.
        _ => unsafe { to.copy_from_nonoverlapping(from, len) },
    }
}

impl Heap {
    #[inline]
    pub fn string(&self, text: &str) -> Str {
        self.new_string(text.as_bytes(), Encoding::UTF_8)
    }

    pub fn ascii_string(&self, text: &str) -> Str {
        self.new_string(text.as_bytes(), Encoding::US_ASCII)
    }

    pub fn symbol_string(&self, name: Sym) -> Str {
        self.new_string(name.bytes(), name.encoding())
    }

    pub fn new_string(&self, bytes: &[u8], encoding: Encoding) -> Str {
        // The smallest cell's size is then a constant, which spares three loads that wait for each other.
        let string = match bytes.len() {
            ..=MIN_INLINE => self.string_with_capacity(MIN_INLINE, encoding),
            len => self.string_with_capacity(len, encoding),
        };
        if bytes.len() > MAX_INLINE {
            string.push_unchecked(self, bytes);
        } else {
            // SAFETY: its cell has room for them.
            unsafe { copy_bytes(bytes, string.layout().bytes.get()) };
            string.layout().len.set(bytes.len());
        }
        string
    }

    pub fn string_from_vec(&self, bytes: Vec<u8>, encoding: Encoding) -> Str {
        if bytes.len() <= MAX_INLINE {
            return self.new_string(&bytes, encoding);
        }
        let string = self.string_with_capacity(0, encoding);
        string.adopt(self, bytes);
        string
    }

    #[inline(always)]
    pub fn string_with_capacity(&self, capacity: usize, encoding: Encoding) -> Str {
        let inline = if capacity > MAX_INLINE { 0 } else { capacity };
        let size = cell_size(FIXED_SIZE + inline.max(size_of::<Buffer>()));
        let header = Header::new(ClassId::STRING, Kind::String);
        header.aux.set(encoding.index());
        header.extra.set((size - FIXED_SIZE) as u32);
        let string = Str(self.allocate_cell(size, header));
        let layout = string.0.contents::<Layout>();
        // SAFETY: the cell has room for the layout.
        unsafe {
            let bytes = Cell::new((&raw mut (*layout).buffer).cast());
            layout.write(Layout { bytes, len: Cell::new(0), buffer: UnsafeCell::new(MaybeUninit::uninit()) });
        };
        if capacity > MAX_INLINE {
            string.adopt(self, Vec::with_capacity(capacity));
        }
        self.root(string.0);
        string
    }

    /// An instance of String or a subclass.
    #[inline]
    pub fn new_string_of(&self, class: ClassId, bytes: &[u8], encoding: Encoding) -> Str {
        let string = self.new_string(bytes, encoding);
        string.0.header().class.set(class);
        string
    }

    pub fn is_interned(&self, string: Str) -> bool {
        let interned = self.interned_strings.borrow();
        string.0.is_frozen() && interned.find(self.hash_bytes(string.peek()), |&known| known == string.0).is_some()
    }

    pub fn interned_string(&self, bytes: &[u8], encoding: Encoding) -> Str {
        self.intern_string(bytes, encoding, None)
    }

    /// The same. If there is none yet, `candidate` becomes it: a plain, frozen String of this heap with those contents.
    #[inline]
    pub fn intern_string(&self, bytes: &[u8], encoding: Encoding, candidate: Option<Str>) -> Str {
        let hasher = |&string: &Value| self.hash_bytes(Str(string).peek());
        let same = |&string: &Value| Str(string).peek() == bytes && Str(string).encoding() == encoding;
        let mut interned = self.interned_strings.borrow_mut();
        let entry = interned.entry(self.hash_bytes(bytes), same, hasher).or_insert_with(|| {
            let string = candidate.unwrap_or_else(|| self.new_string(bytes, encoding));
            self.freeze(string.0);
            self.tenure(string.0);
            string.0
        });
        Str(self.root(*entry.get()))
    }
}

impl Str {
    #[inline(always)]
    fn layout(&self) -> &Layout {
        // SAFETY: a String cell holds a layout.
        unsafe { &*self.0.contents() }
    }

    #[inline(always)]
    fn buffer_address(self) -> *mut Buffer {
        self.layout().buffer.get().cast()
    }

    #[inline(always)]
    fn window(self) -> *const [u8] {
        std::ptr::slice_from_raw_parts(self.layout().bytes.get(), self.len())
    }

    #[inline(always)]
    fn buffer(&self) -> Option<&Buffer> {
        // SAFETY: an owner's buffer is initialised.
        self.0.header().has(flags::OWNER).then(|| unsafe { &*self.buffer_address() })
    }

    /// The count of a buffer's users is not atomic, so a String that heaps share lends it to none.
    #[inline(always)]
    fn lendable_buffer(&self) -> Option<&Buffer> {
        self.buffer().filter(|_| !self.0.is_shared())
    }

    /// Valid only until the string changes.
    #[inline(always)]
    pub(crate) fn peek(&self) -> &[u8] {
        // SAFETY: the window lies in the cell or in a buffer that the cell keeps alive.
        unsafe { &*self.window() }
    }

    /// Every change to a string needs `&mut Vm`, so the bytes stay put while they are borrowed.
    #[inline(always)]
    pub fn bytes(self, _heap: &Heap) -> &[u8] {
        // SAFETY: as in `peek`.
        unsafe { &*self.window() }
    }

    pub fn text(self, heap: &Heap) -> Cow<'_, str> {
        String::from_utf8_lossy(self.bytes(heap))
    }

    #[inline(always)]
    pub fn len(self) -> usize {
        self.layout().len.get()
    }

    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    pub fn to_sym(self, heap: &Heap) -> Sym {
        heap.intern(self.bytes(heap), self.encoding())
    }

    #[inline]
    pub fn slice(self, heap: &Heap, range: Range<usize>) -> Str {
        // A small part is copied, so that it does not keep a large buffer alive.
        self.part(heap, range, |len, buffer| len >= buffer.bytes().len() / 4)
    }

    /// The same in constant time, for a part that is seldom kept.
    pub fn view(self, heap: &Heap, range: Range<usize>) -> Str {
        self.part(heap, range, |len, buffer| len >= LONG.min(buffer.bytes().len() / 4))
    }

    #[inline(always)]
    fn part(self, heap: &Heap, range: Range<usize>, shares: impl Fn(usize, &Buffer) -> bool) -> Str {
        let bytes = &self.peek()[range.clone()];
        let part = match self.lendable_buffer() {
            Some(buffer) if bytes.len() > MAX_INLINE && shares(bytes.len(), buffer) => {
                let part = heap.string_with_capacity(0, self.encoding());
                part.point_into(heap, Rc::clone(buffer), bytes.as_ptr(), bytes.len());
                part
            }
            _ => heap.new_string(bytes, self.encoding()),
        };
        part.set_validity(self.validity_within(range));
        part
    }

    /// What can be told without reading all of that part.
    #[inline]
    fn validity_within(self, range: Range<usize>) -> Option<Validity> {
        match self.known_validity()? {
            validity if validity == Validity::Ascii || range.len() == self.len() => Some(validity),
            Validity::Valid if range.len() > LONG && self.encoding() == Encoding::UTF_8 => self.utf8_validity(range),
            _ => None,
        }
    }

    fn utf8_validity(self, range: Range<usize>) -> Option<Validity> {
        let splits_character = |at: usize| self.peek().get(at).is_some_and(|&byte| (byte as i8) < -0x40);
        if splits_character(range.start) || splits_character(range.end) {
            return None;
        }
        let is_ascii = self.peek()[range.start..][..LONG].is_ascii()
            && self.chars_before(range.end)? - self.chars_before(range.start)? == range.len();
        Some(if is_ascii { Validity::Ascii } else { Validity::Valid })
    }

    /// Its buffer and where it starts in that, if it is long and an index of that can be kept.
    #[inline]
    fn indexed(&self) -> Option<(&Buffer, usize)> {
        let buffer = self.lendable_buffer().filter(|buffer| self.len() > LONG && !buffer.is_exposed.get())?;
        Some((buffer, self.start_in(buffer)))
    }

    #[inline(always)]
    fn start_in(self, buffer: &Buffer) -> usize {
        self.layout().bytes.get() as usize - buffer.bytes().as_ptr() as usize
    }

    /// How many UTF-8 characters start before `offset`, if it has an index to tell.
    #[inline]
    pub fn chars_before(self, offset: usize) -> Option<usize> {
        let (buffer, start) = self.indexed()?;
        Some(buffer.chars_before(start + offset) - buffer.chars_before(start))
    }

    /// An offset shortly before the UTF-8 character with this index, perhaps within another, and how many start before it.
    pub fn landmark(self, index: usize) -> (usize, usize) {
        let Some((buffer, start)) = self.indexed() else { return (0, 0) };
        let skipped = buffer.chars_before(start);
        let (offset, before) = buffer.landmark(skipped + index.min(self.len()));
        match offset.saturating_sub(start) {
            0 => (0, 0),
            offset if offset <= self.len() => (offset, before - skipped),
            _ => (self.len(), buffer.chars_before(start + self.len()) - skipped),
        }
    }

    #[inline]
    pub fn dup(self, heap: &Heap) -> Str {
        self.slice(heap, 0..self.len())
    }

    /// `bytes` must not lie in this string's own unshared storage.
    #[inline]
    pub(crate) fn push_unchecked(self, heap: &Heap, bytes: &[u8]) {
        if !self.push_in_place(bytes) {
            self.grow_and_push(heap, bytes);
        }
    }

    #[inline(never)]
    fn grow_and_push(self, heap: &Heap, bytes: &[u8]) {
        if !(self.buffer().is_none()
            && self.move_to_storage(heap, self.len() + bytes.len())
            && self.push_in_place(bytes))
        {
            self.edit(heap, self.len(), bytes.len(), |buffer| buffer.extend_from_slice(bytes));
        }
    }

    /// Appends bytes from elsewhere if it has room for them as it is.
    #[inline(always)]
    pub(super) fn push_in_place(self, bytes: &[u8]) -> bool {
        let (start, len) = (self.layout().bytes.get(), self.len());
        let capacity = self.buffer().map_or(self.inline_capacity(), |buffer| {
            let offset = self.start_in(buffer);
            let is_last = || offset + len == buffer.bytes().len() && !buffer.is_exposed.get();
            if Rc::strong_count(buffer) == 1 || is_last() { buffer.bytes().capacity() - offset } else { 0 }
        });
        let fits = len + bytes.len() <= capacity;
        if fits {
            // SAFETY: there is room that no other string uses, and a buffer's length then covers what was written.
            unsafe {
                copy_bytes(bytes, start.add(len));
                if let Some(buffer) = self.buffer() {
                    let end = self.start_in(buffer) + len;
                    buffer.note_change(end);
                    buffer.set_len(end + bytes.len());
                }
            }
            self.layout().len.set(len + bytes.len());
        }
        fits
    }

    /// For a string with no buffer. False if it needs one.
    fn move_to_storage(self, heap: &Heap, needed: usize) -> bool {
        let wanted = (self.len() * 2).clamp(MIN_GROWN, MAX_STORAGE).max(needed);
        let Some(storage) = heap.allocate_storage::<u8>(self.0, wanted) else { return false };
        // SAFETY: the storage is new, and larger than the string.
        unsafe { storage.start.copy_from_nonoverlapping(self.layout().bytes.get(), self.len()) };
        self.layout().bytes.set(storage.start);
        self.0.header().extra.update(|extra| extra & !u32::from(u16::MAX) | storage.capacity as u32);
        true
    }

    /// `change` leaves the first `kept` bytes as they are, and adds about `extra`.
    #[inline]
    pub(crate) fn edit<R>(self, heap: &Heap, kept: usize, extra: usize, change: impl FnOnce(&mut Vec<u8>) -> R) -> R {
        if !self.owns_buffer() {
            // It may be shared again at once, and must then still have room to grow in.
            let roomy = (self.len() + extra.max(self.len() / 4)).max(MIN_GROWN);
            let mut copy = Vec::with_capacity(if extra == 0 { self.len() } else { roomy });
            copy.extend_from_slice(self.peek());
            self.adopt(heap, copy);
        }
        // SAFETY: it has a buffer now, and nothing else reads the string until this returns.
        let buffer = Rc::get_mut(unsafe { &mut *self.buffer_address() }).expect("no other string uses the buffer");
        let bytes = buffer.bytes_mut(kept.min(self.len()));
        bytes.truncate(self.len());
        let capacity = bytes.capacity();
        let result = change(bytes);
        if bytes.capacity() > capacity {
            heap.count_allocation(bytes.capacity() - capacity);
        }
        self.layout().bytes.set(bytes.as_mut_ptr());
        self.layout().len.set(bytes.len());
        result
    }

    /// The bytes stay where they are, unless they are shared.
    pub(crate) fn overwrite(self, heap: &Heap, index: usize, byte: u8) {
        assert!(index < self.len());
        self.make_room(heap, self.len());
        if let Some(buffer) = self.buffer() {
            buffer.note_change(self.start_in(buffer) + index);
        }
        // SAFETY: it is in bounds, and no other string uses it.
        unsafe { self.layout().bytes.get().add(index).write(byte) };
    }

    /// That of its cell or its `Storage`.
    #[inline(always)]
    fn inline_capacity(self) -> usize {
        usize::from(self.0.header().extra.get() as u16)
    }

    /// How many bytes may be written from its start, whatever its length. 0 while they are shared.
    pub fn writable_capacity(self) -> usize {
        match self.buffer() {
            _ if self.0.is_shared() => 0,
            None => self.inline_capacity(),
            Some(buffer) if Rc::strong_count(buffer) > 1 => 0,
            Some(buffer) => buffer.bytes().capacity() - self.start_in(buffer),
        }
    }

    /// Makes `writable_capacity` at least this. It keeps what C has written past the end.
    pub fn make_room(self, heap: &Heap, capacity: usize) {
        let writable = self.writable_capacity();
        if writable < capacity {
            let mut moved = vec![0; capacity.max(self.len())];
            // SAFETY: both hold that many bytes. They are copied untyped, since some may never have been written.
            unsafe {
                moved.as_mut_ptr().copy_from_nonoverlapping(self.layout().bytes.get(), writable.max(self.len()));
                moved.set_len(self.len());
            }
            self.adopt(heap, moved);
            self.buffer().into_iter().for_each(|buffer| buffer.is_exposed.set(self.0.has_loan()));
        }
    }

    /// For a change by C, which is about to write the bytes or has done so.
    ///
    /// # Safety
    /// `len` is within `writable_capacity`, and the bytes up to it are written before Ruby reads them.
    pub unsafe fn set_len(self, len: usize) {
        if let Some(buffer) = self.buffer() {
            assert!(Rc::strong_count(buffer) == 1, "writable bytes are not shared");
            buffer.note_change(0);
            // SAFETY: as the caller promises.
            unsafe { buffer.set_len(self.start_in(buffer) + len) };
        }
        self.layout().len.set(len);
        self.set_validity(None);
    }

    /// Writes zeros past its end. The tail of a shared buffer stays shared, since no other string can see past it.
    pub(super) fn terminate(self, heap: &Heap, zeros: usize) {
        let end = self.layout().bytes.get() as usize + self.len();
        let is_roomy_tail =
            |bytes: &Vec<u8>| bytes.as_ptr_range().end as usize == end && bytes.capacity() - bytes.len() >= zeros;
        if !self.buffer().is_some_and(|buffer| is_roomy_tail(buffer.bytes())) {
            self.make_room(heap, self.len() + zeros);
        }
        self.buffer().into_iter().for_each(|buffer| buffer.is_exposed.set(true));
        // SAFETY: there is room, which no other string uses.
        unsafe { self.layout().bytes.get().add(self.len()).write_bytes(0, zeros) };
    }

    /// For bytes that C has changed.
    pub fn forget_validity(self) {
        self.set_validity(None);
    }

    /// Whether it starts a buffer that no other string uses.
    #[inline]
    fn owns_buffer(self) -> bool {
        self.buffer().is_some_and(|buffer| Rc::strong_count(buffer) == 1 && self.start_in(buffer) == 0)
    }

    pub(crate) fn narrow(self, range: Range<usize>) {
        self.set_validity(self.validity_within(range.clone()));
        let kept = &self.peek()[range];
        if self.buffer().is_some() {
            self.layout().bytes.set(kept.as_ptr().cast_mut());
        } else {
            // SAFETY: both ranges lie in the inline bytes, and `copy_from` allows overlap.
            unsafe { self.layout().bytes.get().copy_from(kept.as_ptr(), kept.len()) };
        }
        self.layout().len.set(kept.len());
    }

    /// Takes the bytes and the encoding of another string.
    pub(crate) fn copy_from(self, heap: &Heap, other: Str) {
        if let Some(buffer) = other.lendable_buffer() {
            self.point_into(heap, Rc::clone(buffer), other.layout().bytes.get(), other.len());
        } else {
            self.layout().len.set(0);
            self.push_unchecked(heap, other.peek());
        }
        self.0.header().aux.set(other.encoding().index());
        self.set_validity(other.known_validity());
    }

    #[inline(always)]
    pub(crate) fn buffer_capacity(self) -> usize {
        self.buffer().map_or(0, |buffer| buffer.bytes().capacity())
    }

    fn adopt(self, heap: &Heap, mut bytes: Vec<u8>) {
        heap.count_allocation(bytes.capacity() + size_of::<Vec<u8>>());
        let (start, len) = (bytes.as_mut_ptr(), bytes.len());
        self.point_into(heap, Rc::new(super::string_buffer::Buffer::new(bytes)), start, len);
    }

    fn point_into(self, heap: &Heap, buffer: Buffer, bytes: *const u8, len: usize) {
        if self.buffer().is_some() {
            self.release();
        }
        self.layout().bytes.set(bytes.cast_mut());
        self.layout().len.set(len);
        // SAFETY: the field holds inline bytes, or a buffer that has just been released.
        unsafe { self.buffer_address().write(buffer) };
        heap.register_owner(self.0);
    }

    pub(crate) fn release(self) {
        // SAFETY: called for an owner, whose buffer is then overwritten or never read again.
        unsafe { self.buffer_address().drop_in_place() }
    }

    #[inline]
    pub(crate) fn outside_size(self) -> usize {
        self.buffer().map_or(0, |buffer| buffer.bytes().capacity() / Rc::strong_count(buffer))
    }

    #[inline]
    pub(crate) fn trace_bytes(self, tracer: &mut Tracer) {
        if self.buffer().is_some() {
            tracer.count(self.outside_size());
        } else if self.layout().bytes.get() != self.buffer_address().cast() {
            tracer.mark_storage(self.layout().bytes.get());
        }
    }

    pub(crate) fn assign(self, heap: &Heap, bytes: Vec<u8>) {
        if self.buffer().is_some() || bytes.len() > MAX_STORAGE {
            return self.adopt(heap, bytes);
        }
        self.layout().len.set(0);
        self.push_unchecked(heap, &bytes);
    }
}
