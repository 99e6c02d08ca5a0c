use wasmstreams::{Failure, Handler, Init, Record, Result, Verdict};

use crate::config;

/// A handler that always gives the verdict with this number.
pub struct Always<const VERDICT: u8>;

impl<const VERDICT: u8> Handler for Always<VERDICT> {
    fn new(init: &Init) -> Result<Self> {
        config::none(init).map(|()| Self)
    }

    fn handle(&mut self, _: Record, _: Failure) -> Verdict {
        [Verdict::Fail, Verdict::Skip, Verdict::DeadLetter][usize::from(VERDICT - 1)]
    }
}
