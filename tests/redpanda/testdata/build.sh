#!/usr/bin/env bash
# Builds sdk.wasm. Needs Debian's wasi-libc, and Rust with its component rust-src, from
# which the standard library is built for WASI.
set -euo pipefail
cd "$(dirname "$0")/sdk"

export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$PWD/target} RUSTC_BOOTSTRAP=1
libc=/usr/lib/wasm32-wasi
export RUSTFLAGS="-C link-self-contained=no -C linker=rust-lld -C link-arg=$libc/crt1-command.o -L $libc"
RUSTFLAGS+=" --remap-path-prefix=$(rustc --print sysroot)=/rust"
for registry in "${CARGO_HOME:-$HOME/.cargo}"/registry/src/*; do
  RUSTFLAGS+=" --remap-path-prefix=$registry=/crates"
done
cargo build --quiet --release --target wasm32-wasip1 -Z build-std=std,panic_abort
install -m 644 "$CARGO_TARGET_DIR/wasm32-wasip1/release/transform.wasm" ../sdk.wasm
