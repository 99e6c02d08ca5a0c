//! `fail`: stops the application at a failed record.

wasmstreams::export!(handler: common::Always<{ wasmstreams::Verdict::Fail as u8 }>);
