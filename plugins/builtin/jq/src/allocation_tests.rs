use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use wasmstreams::Builder;

use crate::eval::{Program, Verdict};
use crate::syntax;
use crate::value::document;

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });

// SAFETY: it only passes the calls on.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { System.dealloc(block, layout) }
    }
}

/// Counts them in a hundred runs, after enough runs for every buffer to have grown.
fn allocations(mut run: impl FnMut()) -> usize {
    (0..100).for_each(|_| run());
    let before = ALLOCATIONS.get();
    (0..100).for_each(|_| run());
    ALLOCATIONS.get() - before
}

#[test]
fn common_programs_allocate_nothing() {
    let mut input = Builder::new();
    let json = r#"{"id":7,"name":" Ann ","tags":"a,b","card":{"n":1},"items":[{"price":19.99,"n":3},{"price":0.10,"n":1}]}"#;
    input.json(json.as_bytes()).unwrap();
    for (code, runs_in_place) in [
        (
            "select(.id > 2 and .name != \"x\") | {id, total: .items[0].price * 3, half: .id / 2}",
            true,
        ),
        (".meta.source = \"web\" | .id += 1 | .name |= trim | del(.card.n, .tags)", true),
        (
            r#"if .id % 2 == 1 then "\(.name | ascii_upcase): \(.items[1].price)" else .x // 0 end"#,
            true,
        ),
        (r#"[.id, (.tags | split(",") | join("-")), (.id / 3 | round(2))] | @csv"#, true),
        (r#"select(.name | test("nn")) | {n: (.items | length), at: (.id | todate)}"#, true),
        (".total = (.items | map(.price * .n) | add) | .items[].n |= tostring", false),
        (
            r#".items[] | select(.n | IN(1, 2)) | with_entries(.key |= ltrimstr("p")) | tojson"#,
            false,
        ),
    ] {
        let program = Program::compile(code, &syntax::parse(code).unwrap()).unwrap();
        let mut out = Builder::new();
        let evaluate = || {
            let outcome = program.run(document::read(input.finish()).ok().unwrap(), |result| {
                Ok(document::write(&result, out.clear(), 0)?)
            });
            assert!(outcome.is_ok(), "{code}");
        };
        assert_eq!(allocations(evaluate), 0, "{code}");
        assert_eq!(program.in_place().is_some(), runs_in_place, "{code}");
        if let Some(mut in_place) = program.in_place() {
            let run =
                || assert!(matches!(in_place.run(input.finish()), Verdict::Result(_)), "{code}");
            assert_eq!(allocations(run), 0, "{code}");
        }
    }
}
