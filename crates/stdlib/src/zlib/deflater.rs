//! zlib's own compressor. Programs check sizes and digests of what it writes, and no other gives the same bytes.
#![allow(unsafe_code)]

use libz_sys::{self as z, uInt, voidpf, z_stream};
use std::alloc::Layout;
use std::ffi::{CStr, c_int};
use std::ptr::{NonNull, null_mut};

/// Boxed, since zlib's state points back at it.
pub struct Deflater(Box<z_stream>);

// SAFETY: zlib keeps no state outside the stream, and only `&mut self` reaches that.
unsafe impl Send for Deflater {}

/// Each allocation starts with its size, in so many bytes that the rest is aligned for anything.
const HEADER: usize = 16;

/// It uses the process's allocator, since C's gives a stream's memory back to the system at the end of each.
unsafe extern "C" fn allocate(_: voidpf, count: uInt, size: uInt) -> voidpf {
    let Ok(layout) = Layout::from_size_align(count as usize * size as usize + HEADER, HEADER) else {
        return null_mut();
    };
    // SAFETY: the layout is not empty, and has aligned room for the header.
    unsafe {
        let Some(start) = NonNull::new(std::alloc::alloc(layout)) else { return null_mut() };
        start.cast().write(layout.size());
        start.add(HEADER).as_ptr().cast()
    }
}

unsafe extern "C" fn release(_: voidpf, memory: voidpf) {
    // SAFETY: zlib gives back only what `allocate` gave it, once, and that has its size before it.
    unsafe {
        let start = memory.cast::<u8>().sub(HEADER);
        std::alloc::dealloc(start, Layout::from_size_align_unchecked(start.cast::<usize>().read(), HEADER));
    }
}

pub fn version() -> &'static CStr {
    // SAFETY: it gives a static C string.
    unsafe { CStr::from_ptr(z::zlibVersion()) }
}

impl Deflater {
    /// `None` if a setting is out of range.
    pub fn new([level, window_bits, memory_level, strategy]: [c_int; 4]) -> Option<Self> {
        let mut stream = Box::new(z_stream {
            next_in: null_mut(),
            avail_in: 0,
            total_in: 0,
            next_out: null_mut(),
            avail_out: 0,
            total_out: 0,
            msg: null_mut(),
            state: null_mut(),
            zalloc: allocate,
            zfree: release,
            opaque: null_mut(),
            data_type: 0,
            adler: 0,
            reserved: 0,
        });
        let (version, size) = (version().as_ptr(), size_of::<z_stream>() as c_int);
        // SAFETY: the stream has its allocator, and zlib checks the settings.
        let status = unsafe {
            z::deflateInit2_(&mut *stream, level, z::Z_DEFLATED, window_bits, memory_level, strategy, version, size)
        };
        (status == z::Z_OK).then(|| Self(stream))
    }

    /// Gives the counts of bytes read and written, and whether the stream has ended, or `None` if it refuses.
    pub fn compress(&mut self, input: &[u8], output: &mut [u8], flush: c_int) -> (usize, usize, Option<bool>) {
        let stream = &mut *self.0;
        let [offered, room] = [input.len(), output.len()].map(|len| uInt::try_from(len).unwrap_or(uInt::MAX));
        (stream.next_in, stream.avail_in) = (input.as_ptr().cast_mut(), offered);
        (stream.next_out, stream.avail_out) = (output.as_mut_ptr(), room);
        // SAFETY: both buffers are at least as long as stated, zlib only reads the input, and each call sets them anew.
        let status = unsafe { z::deflate(stream, flush) };
        let has_ended = (status != z::Z_STREAM_ERROR).then_some(status == z::Z_STREAM_END);
        ((offered - stream.avail_in) as usize, (room - stream.avail_out) as usize, has_ended)
    }

    pub fn set_dictionary(&mut self, dictionary: &[u8]) -> bool {
        // SAFETY: zlib copies that many bytes before it returns.
        let set = |len| unsafe { z::deflateSetDictionary(&mut *self.0, dictionary.as_ptr(), len) };
        uInt::try_from(dictionary.len()).map(set) == Ok(z::Z_OK)
    }
}

impl Drop for Deflater {
    fn drop(&mut self) {
        // SAFETY: the stream was initialised, and is not used again.
        unsafe { z::deflateEnd(&mut *self.0) };
    }
}
