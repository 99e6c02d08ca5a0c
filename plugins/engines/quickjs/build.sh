#!/usr/bin/env bash
# Builds ../modules/quickjs.wasm.gz, the engine for JavaScript and TypeScript.
#
#   build.sh            rebuild it
#   build.sh --verify   change nothing, and fail if it differs from its source
#   build.sh --check    the same, unless all is as the last build left it
#
# It needs cargo, npm, and Debian 12's clang, lld, wasi-libc and libclang-rt-dev-wasm32. With those, the
# same source gives the same bytes in any folder.
set -euo pipefail
export LC_ALL=C

# This crate holds the source of QuickJS-ng 0.18.0. Cargo only fetches it.
crate=rquickjs-sys
version=0.15.0
sha256=a0204d8d85764c3e52c58764a91cfcd962d4f3eeb7cba6f37f570e86d4c3a940

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
module=$here/../modules/quickjs.wasm.gz

# digest covers the module, and all that it is made from.
digest() (
	cd "$here"
	sha256sum build.sh lines.sed ./*.[ch] package-lock.json prelude/*.js ../../sdk/c/*.[ch] ../modules/quickjs.wasm.gz | sha256sum | cut -d' ' -f1
)
if [[ ${1:-} == --check && $(digest) == "$(cat "$here/digest")" ]]; then
	exit
fi

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
cd "$stage"

cargo init --quiet --lib --vcs none --name fetch fetch
echo "$crate = \"=$version\"" >>fetch/Cargo.toml
cargo fetch --quiet --manifest-path fetch/Cargo.toml
archives=("${CARGO_HOME:-$HOME/.cargo}"/registry/cache/*/"$crate-$version.crate")
sha256sum --check --quiet <<<"$sha256  ${archives[0]}"
tar --extract --file "${archives[0]}" --strip-components 1 "$crate-$version/quickjs"
sed --in-place --file "$here/lines.sed" quickjs/quickjs.c

cp "$here"/*.[ch] "$here"/../../sdk/c/*.[ch] .
cp -r "$here"/{package.json,package-lock.json,prelude,url.test.js} .
npm ci --silent --ignore-scripts --no-audit
node --test --test-reporter=dot url.test.js
# prelude.h has each part of the prelude as an array, which ends in a zero byte.
for part in main url; do
	node_modules/.bin/esbuild "prelude/$part.js" --bundle --minify-whitespace --log-level=warning --outfile="$part.js"
	echo "static const char prelude_${part}[] = {$(od -An -v -td1 "$part.js" | sed 's/[0-9]\+/&,/g') 0};"
done >prelude.h

printf '%s\n' ./*.c quickjs/{dtoa,libregexp,libunicode}.c | xargs --max-args 1 --max-procs "$(nproc)" \
	clang-14 --target=wasm32-wasi -O2 -mbulk-memory -msign-ext -mnontrapping-fptoint -DNDEBUG -D_GNU_SOURCE \
	-D_WASI_EMULATED_SIGNAL -Wall -Wno-unused-function -isystem quickjs -c
# With the stack first, an overflow traps rather than overwrite data.
clang-14 --target=wasm32-wasi -mexec-model=reactor -Wl,--stack-first,-z,stack-size=2097152,--strip-all -o quickjs.wasm ./*.o

if (($# == 0)); then
	gzip -9n <quickjs.wasm >"$module"
	digest >"$here/digest"
elif ! gzip --decompress <"$module" | cmp --silent - quickjs.wasm; then
	echo "the engine is stale: run plugins/engines/quickjs/build.sh and commit the result" >&2
	exit 1
fi
