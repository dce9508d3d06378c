#!/bin/sh
# Rebuilds the program and its recording. Needs clang 22 and QEMU.
set -eu
cd "$(dirname "$0")"
clang-22 -O2 -g -fdebug-info-for-profiling -ffile-prefix-map="$PWD"=. words.c -o words
PERIOD=499 ../../tools/branchtrace/branchtrace run.perfscript "$PWD/words"
sed -i "s|$PWD|/app|" run.perfscript
gzip -9nf run.perfscript
