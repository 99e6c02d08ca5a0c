//! What the names in scope stand for while a program runs.

use super::node::{Node, Op, Results};
use crate::value::{Pool, Recycled, Shared, Val};

/// A list of frames, the innermost first.
#[derive(Clone, Default)]
pub struct Env<'a>(Option<Shared<Frame<'a>>>);

#[derive(Clone, Default)]
struct Frame<'a> {
    /// A variable's value, or a label's number.
    value: Val<'a>,
    /// A filter that was passed to a function, and the environment of the caller.
    filter: Option<(&'a Node, Env<'a>)>,
    /// Whether a filter in this frame or an outer one may have several results.
    has_generators: bool,
    outer: Env<'a>,
}

// SAFETY: only frames name this pool, and the default borrows nothing.
unsafe impl Recycled for Frame<'_> {
    const POOL: Pool = Pool::Frames;

    fn empty(&mut self) -> usize {
        *self = Self::default();
        0
    }
}

impl<'a> Env<'a> {
    #[inline]
    pub fn with_value(self, value: Val<'a>) -> Self {
        self.with_frame(|frame| frame.value = value)
    }

    pub fn with_filter(self, node: &'a Node, caller: &Self) -> Self {
        // A parameter that is only handed on would otherwise grow a chain with each call.
        let filter = match node.op {
            Op::Parameter(index) => caller.filter(index).clone(),
            _ => (node, caller.clone()),
        };
        self.with_frame(|frame| {
            frame.has_generators |= !filter.1.is_single(filter.0);
            frame.filter = Some(filter);
        })
    }

    #[inline]
    fn with_frame(self, fill: impl FnOnce(&mut Frame<'a>)) -> Self {
        let mut shared = Shared::<Frame>::new();
        let frame = shared.edit();
        frame.has_generators = self.has_generators();
        frame.outer = self;
        fill(frame);
        Self(Some(shared))
    }

    #[inline]
    fn has_generators(&self) -> bool {
        self.0.as_ref().is_some_and(|frame| frame.has_generators)
    }

    /// Whether the node has at most one result here.
    #[inline]
    pub fn is_single(&self, node: &Node) -> bool {
        match node.results {
            Results::AtMostOne => true,
            Results::LikeParameters => !self.has_generators(),
            Results::Any => false,
        }
    }

    #[inline]
    fn innermost(&self) -> &Frame<'a> {
        self.0.as_ref().expect("the compiler has counted the frames")
    }

    #[inline]
    pub fn outer(&self, frames_up: usize) -> &Self {
        (0..frames_up).fold(self, |env, _| &env.innermost().outer)
    }

    #[inline]
    pub fn value(&self, index: usize) -> &Val<'a> {
        &self.outer(index).innermost().value
    }

    #[inline]
    pub fn filter(&self, index: usize) -> &(&'a Node, Self) {
        self.outer(index).innermost().filter.as_ref().expect("the compiler found a parameter here")
    }

    /// The environment in which a function's body runs.
    pub fn for_call(&self, frames_up: usize, arguments: &'a [Node]) -> Self {
        let defined_in = self.outer(frames_up).clone();
        arguments.iter().fold(defined_in, |env, argument| env.with_filter(argument, self))
    }
}
