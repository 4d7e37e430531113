#!/bin/sh
# Rebuilds blur and perf.data. Needs Linux on x86-64 with clang and lld 22, and perf.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

cp "$here/blur.cpp" .
clang++-22 -O2 -g -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer -ffile-prefix-map="$PWD"=. \
  -fuse-ld=lld -Wl,--build-id blur.cpp -o blur
perf record -q -N --no-bpf-event -g -z --buildid-mmap -e cpu-clock:u,page-faults:u -F 2000 \
  -o perf.data ./blur
cp blur "$here"
install -m 644 perf.data "$here"
