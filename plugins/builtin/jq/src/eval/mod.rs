//! Compiles a program once, and runs it on each record.
//!
//! Most expressions have at most one result, and `single` returns it. The others hand each result
//! to a callback, in `generate`, which also follows the paths that an assignment needs.

mod bindings;
mod compile;
mod environment;
mod generate;
mod in_place;
mod node;
mod single;
mod trail;
mod update;

use std::cell::Cell;

use wasmstreams::Result;

use crate::stop::{Outcome, Stop};
use crate::syntax::Term;
use crate::value::{self, Val};
use environment::Env;
use node::Node;

pub use in_place::{InPlace, OnRecord, Verdict};

/// How much of the stack (see build.rs) a program's calls may take.
const MAX_STACK: usize = 3 << 20;

pub struct Program {
    main: Node,
    functions: Vec<Node>,
    /// Whether it writes to the log, and so must not run twice on a record.
    logs: bool,
}

/// One run of a program.
struct Machine<'a> {
    functions: &'a [Node],
    labels: Cell<i64>,
    stack_base: usize,
}

impl Program {
    pub fn compile(code: &str, term: &Term) -> Result<Self> {
        compile::program(code, term)
    }

    /// The quicker way to run it, if there is one.
    pub fn in_place(&self) -> Option<InPlace> {
        in_place::compile(self)
    }

    /// Hands each result to `each`, until either fails.
    #[inline]
    pub fn run<'a>(
        &'a self,
        input: Val<'a>,
        mut each: impl FnMut(Val<'a>) -> Outcome<'a, ()>,
    ) -> Outcome<'a, ()> {
        value::forget_documents();
        let machine = Machine {
            functions: &self.functions,
            labels: Cell::new(0),
            stack_base: stack_position(),
        };
        machine.each(&self.main, input, &Env::default(), &mut each)
    }
}

#[inline(always)]
fn stack_position() -> usize {
    let marker = 0u8;
    (&raw const marker).addr()
}

impl<'a> Machine<'a> {
    #[inline]
    fn check_stack(&self) -> Outcome<'a, ()> {
        if self.stack_base.abs_diff(stack_position()) > MAX_STACK {
            return Err(Stop::fatal(
                "the program recurses too deeply: use reduce or until, or make the call the last thing that its function does",
            ));
        }
        Ok(())
    }

    /// Runs `body` with a new label, which ends it when broken.
    fn labelled(&self, body: impl FnOnce(i64) -> Outcome<'a, ()>) -> Outcome<'a, ()> {
        let label = self.labels.replace(self.labels.get() + 1);
        match body(label) {
            Err(Stop::Break(broken)) if broken == label => Ok(()),
            other => other,
        }
    }
}
