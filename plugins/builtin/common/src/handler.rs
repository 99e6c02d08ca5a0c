use wasmstreams::{Decision, Failure, Handler, Init, Record, Result};

use crate::config;

/// A handler that always gives the decision with this number.
pub struct Always<const DECISION: u8>;

impl<const DECISION: u8> Handler for Always<DECISION> {
    fn new(init: &Init) -> Result<Self> {
        config::none(init).map(|()| Self)
    }

    fn handle(&mut self, _: Record, _: Failure) -> Decision {
        [Decision::Stop, Decision::Skip, Decision::DeadLetter][usize::from(DECISION - 1)]
    }
}
