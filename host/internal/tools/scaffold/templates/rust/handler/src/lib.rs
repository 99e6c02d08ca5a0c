//! This error handler sets unreadable records aside, and stops on any other failure.

use wasmstreams::{Decision, Failure, Handler, Init, Record, Result};

struct ByStage;

impl Handler for ByStage {
    /// Runs once for each instance. Read a config here with `init.config()`.
    fn new(_init: &Init) -> Result<Self> {
        Ok(Self)
    }

    fn handle(&mut self, _record: Record, failure: Failure) -> Decision {
        match failure.stage {
            "deserialize" => Decision::DeadLetter,
            _ => Decision::Stop,
        }
    }
}

wasmstreams::export!(handler: ByStage);

#[cfg(test)]
mod tests {
    use super::*;
    use wasmstreams::testing::{Input, Setup};

    #[test]
    fn decides_by_stage() -> Result<()> {
        let mut plugin = Setup::new().handler::<ByStage>()?;
        let mut decision = |stage| {
            let failure = Failure::new(stage, "error", "unexpected end of input");
            plugin.handle(Input::bytes("{"), failure)
        };
        assert_eq!(decision("deserialize"), Decision::DeadLetter);
        assert_eq!(decision("process"), Decision::Stop);
        Ok(())
    }
}
