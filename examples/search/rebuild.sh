#!/bin/sh
# Rebuilds everything in profiled/. Needs Linux on x86-64 with clang, lld and llvm 22.
set -eu
cd "$(dirname "$0")"
rm -rf profiled
mkdir profiled

compile() {
  clang++-22 -std=c++20 -O2 -g -gz -ffile-prefix-map="$PWD"=. -fuse-ld=lld \
    -Wl,--build-id,--gc-sections src/search.cpp "$@"
}

# Two test runs, neither of which asks for fuzzy matches.
compile -fprofile-instr-generate -fcoverage-mapping -mllvm -enable-value-profiling \
  -o profiled/search-counts
LLVM_PROFILE_FILE=profiled/short.profraw profiled/search-counts 1000
LLVM_PROFILE_FILE=profiled/long.profraw profiled/search-counts 130000

# The shared runtime keeps the binary small.
compile -fmemory-profile -shared-libsan -fdebug-info-for-profiling -fno-omit-frame-pointer \
  -mno-omit-leaf-frame-pointer -fno-optimize-sibling-calls src/fast_clock.cpp \
  -o profiled/search-heap
runtime=$(dirname "$(clang++-22 -print-file-name=libclang_rt.memprof-x86_64.so)")
LD_LIBRARY_PATH=$runtime MEMPROF_OPTIONS=log_path=profiled/heap profiled/search-heap 1000000
mv profiled/heap.* profiled/search.memprofraw

# "Production", which does. The tracer stands in for `perf record -b`.
compile -fdebug-info-for-profiling -o profiled/search
../../tests/support/trace_branches.py profiled/search 1500 fuzzy > profiled/branches.txt
llvm-profgen-22 --binary=profiled/search --perfscript=profiled/branches.txt \
  --output=profiled/production.afdo
rm profiled/branches.txt
