#!/usr/bin/env bash
# Builds ../modules/python.wasm.gz and licenses/ from the sources of CPython, zlib and tzdata.
#
#   build.sh            rebuild them
#   build.sh --verify   change nothing, and fail if the module differs from its source
#   build.sh --check    the same, unless all is as the last build left it
#
# It needs micromamba, and Debian 12's make, clang, lld, llvm, wasi-libc and libclang-rt-dev-wasm32. Other
# versions of those give other bytes. It takes some minutes, or seconds if PYTHON_BUILD_DIR names a folder
# that an earlier build has left CPython's objects in.
set -euo pipefail
export LC_ALL=C PYTHONHASHSEED=0

version=3.13.5
zlib_version=1.3.1
tzdata_version=2026.6
python_archive=python3.13_$version.orig.tar.xz
zlib_archive=zlib_1.3.dfsg+really$zlib_version.orig.tar.gz
tzdata_wheel=tzdata-$tzdata_version-py2.py3-none-any.whl
digests="\
93e583f243454e6e9e4588ca2c2662206ad961659863277afcdb96801647d640  $python_archive
60dd315c07f616887caa029408308a018ace66e3d142726a97db164b3b8f69fb  $zlib_archive
0a10eec6e13ef16b627fabed9a5f2ba61a62b1c67f327305f4e7e412a70b4aec  $tzdata_wheel"

here=$(cd "$(dirname "$0")" && pwd)
sdk=$here/../../sdk/c
module=$here/../modules/python.wasm.gz

# digest covers the module, and all that it is made from.
digest() (
  cd "$here"
  sha256sum build.sh freeze.py ./*.[ch] lib/*/*.py ../../sdk/c/*.[ch] ../modules/python.wasm.gz | sha256sum | cut -d' ' -f1
)
if [[ ${1-} == --check && $(digest) == "$(cat "$here/digest")" ]]; then
  exit
fi

work=${PYTHON_BUILD_DIR:-$(mktemp -d)}
[[ -n ${PYTHON_BUILD_DIR-} ]] || trap 'rm -rf "$work"' EXIT
mkdir -p "$work"
cd "$work"
work=$PWD
# Bytecode must come from the same version of Python as runs it.
python=$work/python/bin/python3.13
cpython=Python-$version
zlib=zlib-$zlib_version
cc=(clang-14 --target=wasm32-wasi)
libraries=(libpython3.13.a Modules/_decimal/libmpdec/libmpdec.a Modules/expat/libexpat.a Modules/_hacl/libHacl_Hash_SHA2.a)

# Debian 13 keeps the makers' archives. They come from this machine's mirror, and the digests vouch for them.
fetch_debian_sources() {
  local mirror options=(-qq -o "Dir::Etc::SourceList=$work/apt/sources.list" -o Dir::Etc::SourceParts=-
    -o "Dir::State::Lists=$work/apt/lists" -o "Dir::Cache=$work/apt")
  # shellcheck disable=SC2016
  mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' 'Release: bookworm' | sed -n 1p)
  mkdir -p apt/lists/partial
  echo "deb-src [trusted=yes] $mirror trixie main" >apt/sources.list
  apt-get "${options[@]}" update
  apt-get "${options[@]}" source --download-only python3.13 zlib
}

fetch() {
  [[ -x $python ]] ||
    micromamba create --yes --quiet --prefix "$work/python" --override-channels --channel conda-forge "python=$version"
  [[ -f $python_archive && -f $zlib_archive ]] || fetch_debian_sources
  [[ -f $tzdata_wheel ]] || "$python" -m pip download --quiet --no-deps "tzdata==$tzdata_version"
  sha256sum --check --quiet <<<"$digests"
}

# It is built in its own folder, so that no path gets into the objects.
build_cpython() (
  tar -xf "$python_archive"
  cd "$cpython"
  sed -i '1i #define DATE "Jun 11 2025"\n#define TIME "00:00:00"' Modules/getbuildinfo.c
  printf '%s\n' '*disabled*' _socket select _asyncio _lsprof _multibytecodec _codecs_{cn,hk,iso2022,jp,kr,tw} \
    _interp{reters,queues,channels} >Modules/Setup.local
  CONFIG_SITE=Tools/wasm/config.site-wasm32-wasi ./configure --host=wasm32-unknown-wasi --build="$(./config.guess)" \
    --with-build-python="$python" --prefix=/python --disable-test-modules --without-system-libmpdec \
    --without-doc-strings --with-pkg-config=no --with-pymalloc \
    CC="${cc[*]}" AR=llvm-ar-14 RANLIB=llvm-ranlib-14 OPT='-O2 -DNDEBUG' CFLAGS=-ftls-model=local-exec ac_cv_sizeof_pthread_t=4
  grep -q '^#define SIZEOF_PTHREAD_T' pyconfig.h || echo '#define SIZEOF_PTHREAD_T 4' >>pyconfig.h
  make -j"$(nproc)" "${libraries[@]}"
)

flags=(-O2 -DNDEBUG -ftls-model=local-exec -I"$cpython" -I"$cpython/Include" -I"$cpython/Include/internal"
  -I"$cpython/Include/internal/mimalloc")

build_zlib() {
  tar -xf "$zlib_archive"
  "${cc[@]}" "${flags[@]}" -I"$zlib" -c "$cpython/Modules/zlibmodule.c" \
    "$zlib"/{adler32,crc32,deflate,inffast,inflate,inftrees,trees,zutil}.c
  llvm-ar-14 rcsD libz.a {zlibmodule,adler32,crc32,deflate,inffast,inflate,inftrees,trees,zutil}.o
}

# The stack comes first in memory, so that overflowing it traps.
link() {
  "$python" -B "$here/freeze.py" "$cpython/Lib" "$tzdata_wheel" >frozen.c
  "${cc[@]}" "${flags[@]}" -mbulk-memory -Wall -Werror -I"$sdk" -mexec-model=reactor -o python.wasm \
    "$here"/*.c "$sdk"/*.c frozen.c libz.a "${libraries[@]/#/$cpython/}" \
    -lwasi-emulated-{signal,getpid,process-clocks} -Wl,--stack-first,-z,stack-size=8388608,--strip-all
}

copy_licenses() {
  local to=$here/licenses
  install -D -m 644 "$cpython/Doc/license.rst" "$to/cpython.rst"
  sed '/\*\//q' "$cpython/Modules/_hacl/Hacl_Hash_SHA2.c" >"$to/hacl.txt"
  install -m 644 "$zlib/LICENSE" "$to/zlib.txt"
  install -m 644 /usr/share/doc/wasi-libc/copyright "$to/wasi-libc.txt"
  "$python" -m zipfile --extract "$tzdata_wheel" tzdata
  cat tzdata/*.dist-info/licenses/{LICENSE,licenses/LICENSE_APACHE} >"$to/tzdata.txt"
}

fetch
[[ -f $cpython/${libraries[-1]} && -f $cpython/${libraries[0]} ]] || build_cpython
[[ -f libz.a ]] || build_zlib
link
if (($# == 0)); then
  gzip -9n <python.wasm >"$module"
  copy_licenses
  digest >"$here/digest"
elif ! gzip --decompress <"$module" | cmp --silent - python.wasm; then
  echo "the engine is stale: run plugins/engines/python/build.sh and commit the result" >&2
  exit 1
fi
