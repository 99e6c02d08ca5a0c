//! The ABI's layouts. Addresses are pointer-sized, so that native tests pass real frames too.

#![allow(missing_docs, unnameable_types, clippy::exhaustive_structs)]

pub const NULL: u8 = 0;
pub const BYTES: u8 = 1;
pub const DOCUMENT: u8 = 2;

pub const RECORD: u8 = 0;
pub const TIMER: u8 = 1;
pub const PUNCTUATION: u8 = 2;

pub const RESULT: u8 = 0;
pub const ERROR: u8 = 1;
pub const SETTLED: u8 = 4;

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Span {
    pub address: *const u8,
    pub len: isize,
}

impl Span {
    pub const EMPTY: Self = Self { address: std::ptr::null(), len: 0 };
    pub const NULL: Self = Self { address: std::ptr::null(), len: -1 };

    #[inline]
    pub fn of(bytes: &[u8]) -> Self {
        Self { address: bytes.as_ptr(), len: bytes.len() as isize }
    }

    /// # Safety
    /// The span must describe memory that stays unchanged for `'a`.
    #[inline]
    pub unsafe fn bytes<'a>(self) -> &'a [u8] {
        // An empty span may have the address 0, which a slice may not.
        if self.len <= 0 {
            return &[];
        }
        unsafe { std::slice::from_raw_parts(self.address, self.len as usize) }
    }
}

pub const MAY_DEFER_WRITES: u32 = 1;

#[repr(C)]
pub struct Frame {
    pub header_size: u32,
    pub record_size: u32,
    pub count: u32,
    pub records: *const u8,
    pub cursor: u32,
    pub flags: u32,
    pub wall_time: i64,
}

#[repr(C)]
pub struct Record {
    pub key: Span,
    pub value: Span,
    pub headers: Span,
    pub timestamp: i64,
    pub kind: u8,
    pub event: u8,
    pub origin: u16,
    pub partition: i32,
    pub offset: i64,
    pub topic: Span,
    pub stream_time: i64,
    pub detail: Span,
}

/// A record as long as it is in a frame that has changes of a table.
#[repr(C)]
pub struct Change {
    pub record: Record,
    pub old: *const Record,
}

/// A record as long as it is where the host gives its position in the application's input.
#[repr(C)]
pub struct Sourced {
    pub record: Record,
    pub old: *const Record,
    pub partition: i32,
    pub offset: i64,
}

#[repr(C)]
pub struct Reply {
    pub header_size: u32,
    pub entry_size: u32,
    pub count: u32,
    pub entries: *const Entry,
}

#[repr(C)]
pub struct Entry {
    pub key: Span,
    pub value: Span,
    pub headers: Span,
    pub timestamp: i64,
    pub kind: u8,
    pub status: u8,
    pub zero: u16,
    pub index: u32,
    pub output: Span,
    pub topic: Span,
    pub row: Span,
}

#[cfg(target_arch = "wasm32")]
const _: () = assert!(
    size_of::<Frame>() == 32
        && size_of::<Record>() == 72
        && size_of::<Reply>() == 16
        && size_of::<Change>() == 80
        && size_of::<Sourced>() == 88
        && size_of::<Entry>() == 64
);
