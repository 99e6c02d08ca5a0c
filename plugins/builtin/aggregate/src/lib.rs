//! `aggregate`: counts, sums, extremes and more for each key, over all time or in windows.

wasmstreams::export!(processor: aggregation::Aggregate);
