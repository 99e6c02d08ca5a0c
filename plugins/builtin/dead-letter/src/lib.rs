//! `dead-letter`: has the host send a failed record to the dead-letter topic.

wasmstreams::export!(handler: common::Always<{ wasmstreams::Decision::DeadLetter as u8 }>);
