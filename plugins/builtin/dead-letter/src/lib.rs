//! `dead-letter`: has the host send a failed record to the dead-letter topic.

wasmstreams::export!(handler: common::Always<{ wasmstreams::Verdict::DeadLetter as u8 }>);
