#!/usr/bin/env bash
# Builds modules/NAME.wasm from each plugin in this workspace.
#
#   build.sh [NAME...]            rebuild these modules, or all
#   build.sh --verify [NAME...]   change nothing, and fail if a module differs from its source
#   build.sh --check              the same, unless all is as the last whole build left it
#
# The same source gives the same bytes in any folder, with Rust 1.96 on x86-64 Linux.
set -euo pipefail

rust_version=1.96.0
here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)

# digest covers the modules, and all that they are made from.
digest() (
	cd "$here/.."
	find builtin sdk/rust -name target -prune -o -type f ! -name '*.go' ! -name '*.md' ! -name digest -print0 |
		LC_ALL=C sort -z | xargs -0 sha256sum | sha256sum | cut -d' ' -f1
)
if [[ ${1:-} == --check && $(digest) == "$(cat "$here/modules/digest")" ]]; then
	exit
fi

check=false
if [[ ${1:-} == --check || ${1:-} == --verify ]]; then
	check=true
	shift
fi

if [[ $(rustc --version) != "rustc $rust_version "* ]]; then
	echo "the modules are built with Rust $rust_version, and this is $(rustc --version)" >&2
	echo "with rustup: rustup toolchain install $rust_version --target wasm32-unknown-unknown, and set RUSTUP_TOOLCHAIN=$rust_version" >&2
	exit 1
fi

mkdir -p "${CARGO_TARGET_DIR:=$here/target}"
CARGO_TARGET_DIR=$(cd "$CARGO_TARGET_DIR" && pwd)
export CARGO_TARGET_DIR

# Cargo hashes into every symbol the absolute path of a dependency outside the workspace, so the
# build runs in a copy that has the SDK inside. Its files get new times (-m), or Cargo would take
# what another checkout left in the target folder for theirs.
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
mkdir "$stage/sdk"
tar -C "$here" --exclude=./target --exclude=./modules -cf - . | tar -C "$stage" -xmf -
tar -C "$here/../sdk/rust" --exclude=./target -cf - . | tar -C "$stage/sdk" -xmf -
sed 's|"../sdk/rust"|"sdk"|' "$here/Cargo.toml" >"$stage/Cargo.toml"
cd "$stage"

flags=(-Ctarget-feature=+simd128 -Clink-arg=--demangle)
cargo fetch --quiet --locked --target wasm32-unknown-unknown
for registry in "${CARGO_HOME:-$HOME/.cargo}"/registry/src/*; do
	flags+=("--remap-path-prefix=$registry=/crates")
done
commit=$(rustc -vV | sed -n 's/^commit-hash: //p')
flags+=("--remap-path-prefix=$(rustc --print sysroot)/lib/rustlib/src/rust=/rustc/$commit")
flags+=("--remap-path-prefix=$CARGO_TARGET_DIR=/target")
CARGO_ENCODED_RUSTFLAGS=$(IFS=$'\x1f' && echo "${flags[*]}")
export CARGO_ENCODED_RUSTFLAGS

stale=()
names=("$@")
if ((${#names[@]} == 0)); then
	for name in $(cargo tree --locked --workspace --depth 0 --prefix none | sed -n 's/^builtin-\([^ ]*\) .*/\1/p'); do
		names+=("$name")
	done
	for module in "$here"/modules/*.wasm; do
		if [[ -e $module && " ${names[*]} " != *" $(basename "$module" .wasm) "* ]]; then
			echo "$module has no source: delete it" >&2
			exit 1
		fi
	done
fi

for name in "${names[@]}"; do
	# One at a time, or the features that one plugin asks of a crate would change the others.
	cargo build --quiet --locked --release --target wasm32-unknown-unknown --package "builtin-$name"
	built=$CARGO_TARGET_DIR/wasm32-unknown-unknown/release/builtin_${name//-/_}.wasm
	if cmp -s "$built" "$here/modules/$name.wasm"; then
		continue
	elif $check; then
		stale+=("$name")
	else
		install -m 644 "$built" "$here/modules/$name.wasm"
		echo "built modules/$name.wasm"
	fi
done

if ((${#stale[@]} > 0)); then
	echo "stale built-in modules: ${stale[*]}; run plugins/builtin/build.sh and commit the result" >&2
	exit 1
fi
if ! $check && (($# == 0)); then
	digest >"$here/modules/digest"
fi
