//! Keeps freed small blocks for reuse. jaq makes and drops dozens of them for each record, and the
//! standard allocator spends most of its time splitting and merging them.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

const STEP: usize = 8;
const CLASSES: usize = 64;

/// For each size, the first free block, which holds the address of the next.
struct FreeLists([Cell<*mut u8>; CLASSES]);

// SAFETY: a module has one thread.
unsafe impl Sync for FreeLists {}

#[global_allocator]
static ALLOCATOR: FreeLists = FreeLists([const { Cell::new(std::ptr::null_mut()) }; CLASSES]);

impl FreeLists {
    #[inline(always)]
    fn list(&self, layout: Layout) -> Option<&Cell<*mut u8>> {
        self.0.get(layout.size().div_ceil(STEP)).filter(|_| layout.align() <= STEP)
    }
}

/// Rounds a layout up to that of every block in its list.
fn rounded(layout: Layout) -> Layout {
    layout.align_to(STEP).map_or(layout, |aligned| aligned.pad_to_align())
}

#[inline(never)]
unsafe fn fresh(layout: Layout) -> *mut u8 {
    unsafe { System.alloc(rounded(layout)) }
}

// SAFETY: a list holds only blocks of one rounded layout, which has room for an address.
unsafe impl GlobalAlloc for FreeLists {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        match self.list(layout) {
            Some(list) if !list.get().is_null() => list.replace(unsafe { *list.get().cast() }),
            _ => unsafe { fresh(layout) },
        }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        match self.list(layout) {
            Some(list) => unsafe { *block.cast() = list.replace(block) },
            None => unsafe { System.dealloc(block, rounded(layout)) },
        }
    }
}
