//! This error handler sets unreadable records aside, and stops on any other failure.

use wasmstreams::{Failure, Handler, Init, Record, Result, Verdict};

struct ByStage;

impl Handler for ByStage {
    /// Runs once for each instance. Read a config here with `init.config()`.
    fn new(_init: &Init) -> Result<Self> {
        Ok(Self)
    }

    fn handle(&mut self, _record: Record, failure: Failure) -> Verdict {
        match failure.stage {
            "deserialize" => Verdict::DeadLetter,
            _ => Verdict::Fail,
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
        let mut verdict = |stage| {
            let failure = Failure {
                stage,
                ..Failure::default()
            };
            plugin.handle(Input::bytes("{"), failure)
        };
        assert_eq!(verdict("deserialize"), Verdict::DeadLetter);
        assert_eq!(verdict("process"), Verdict::Fail);
        Ok(())
    }
}
