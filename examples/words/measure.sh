#!/bin/sh -e
# Builds words.cpp for counts and for a heap profile, and runs each build once.
mkdir -p build && cd build && rm -f *.profraw*
${CXX:-clang++} -O2 -fprofile-instr-generate -fcoverage-mapping ../words.cpp -o counts
${CXX:-clang++} -O2 -fmemory-profile -g -fdebug-info-for-profiling -fno-omit-frame-pointer \
  -mno-omit-leaf-frame-pointer -fno-optimize-sibling-calls -Wl,--build-id ../words.cpp -o heap
./counts
./heap
