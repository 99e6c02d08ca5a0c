//! `top`: the best few values of each key, over all time or in windows.

wasmstreams::export!(processor: aggregation::Top);
