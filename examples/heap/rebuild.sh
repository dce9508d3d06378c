#!/bin/sh
# Makes `server` and its raw dump again. It runs for 210 seconds, since a block must live for 200 to be cold.
# The shared runtime keeps the binary small; the usual static one works as well.
set -eu
cd "$(dirname "$0")"
clang++-22 -O2 -gmlt -fdebug-info-for-profiling -fmemory-profile -shared-libsan \
    -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer -fno-optimize-sibling-calls \
    -ffile-compilation-dir=. -Wl,--build-id server.cpp -o server
LD_LIBRARY_PATH=$(clang-22 -print-resource-dir)/lib/linux MEMPROF_OPTIONS=log_path=dump ./server 210
mv dump.* memprof.profraw
