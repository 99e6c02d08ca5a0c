//! What an instance holds on to between frames. It has a program to itself, for the allocator's sake.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use aggregation::Aggregate;
use wasmstreams::testing::{Input, Running, Setup};

static ALLOCATED: AtomicUsize = AtomicUsize::new(0);

struct Counting;

// SAFETY: all the work is left to `System`.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATED.fetch_add(layout.size(), Relaxed);
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, address: *mut u8, layout: Layout) {
        ALLOCATED.fetch_sub(layout.size(), Relaxed);
        unsafe { System.dealloc(address, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn start() -> Running<Aggregate> {
    let config = r#"{"fields":{"v":"last($value)"},"emit":{"every":"1s"}}"#;
    Setup::new().stores(["s"]).config(config).processor().unwrap()
}

#[test]
fn memory_does_not_grow_with_the_keys_that_have_met_large_totals() {
    let large = &*format!("{:?}", "t".repeat(100_000));
    let replaced_by_small = [vec![("k", large), ("k", large)], vec![("k", "1"), ("k", "2")]];
    let waiting_beside_large = [vec![("k", "1"), ("k", "2"), ("k", "3"), ("other", large)]];
    for frames in [&replaced_by_small[..], &waiting_beside_large] {
        let mut aggregate = start();
        for (round, frame) in (0..100).flat_map(|round| frames.iter().map(move |it| (round, it))) {
            let input =
                |&(key, json): &(&str, &str)| Input::json(json).key(format!("{key}{round}"));
            aggregate.send_frame(&frame.iter().map(input).collect::<Vec<_>>()).unwrap();
        }
        let before = ALLOCATED.load(Relaxed);
        let _with_only_the_store = start().with_state_of(aggregate);
        let held = before - ALLOCATED.load(Relaxed);
        assert!(held < 30 * large.len(), "{held} bytes, with {} frames a key", frames.len());
    }
}
