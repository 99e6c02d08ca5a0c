//! `fail`: stops the application at a failed record.

wasmstreams::export!(handler: common::Always<{ wasmstreams::Decision::Stop as u8 }>);
