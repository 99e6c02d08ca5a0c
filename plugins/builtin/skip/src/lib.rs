//! `skip`: goes on without a failed record, which the host logs and counts.

wasmstreams::export!(handler: common::Always<{ wasmstreams::Decision::Skip as u8 }>);
