// Allocates in each way that shapes a heap profile. Arguments: milliseconds to keep the cold blocks, extra dumps.
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define KEEP __attribute__((noinline))
#define FOLD static inline __attribute__((always_inline))

extern "C" int __memprof_profile_dump() __attribute__((weak));
char *library_cold();
char *library_hot();
char *library_calls(char *(*callback)());

char *volatile sink;
volatile int two = 2;

KEEP void touch(char *block, int size) {
  for (int round = 0; round < 50; round++)
    for (int at = 0; at < size; at++) static_cast<volatile char *>(block)[at] = at;
}

KEEP char *cold_block() { return new char[4000]; }
KEEP char *hot_block() { return new char[100]; }

// One site, whose verdict depends on its caller.
KEEP char *either(int size) { return new char[size]; }
KEEP char *via_cold() { return either(3000); }
KEEP char *via_hot() { return either(200); }

// An allocation and a call that are both inlined twice.
FOLD char *inner(int size) { return new char[size]; }
FOLD char *middle(int size) { return inner(size + 1); }
KEEP char *inlined() { return middle(300); }
FOLD char *inner_call() { return either(400); }
FOLD char *middle_call() { return inner_call(); }
static KEEP char *local() { return middle_call(); }

template <int Size> KEEP char *sized() { return static_cast<char *>(malloc(Size)); }

KEEP char *recurse(int depth) {
  if (!depth) return new char[600];
  return sink = recurse(depth - 1);
}

// Inlined into itself, so that its record lists one context twice.
inline char *nest(int depth) {
  if (!depth) return new char[700];
  [[clang::always_inline]] return sink = nest(depth - 1);
}

// Unrolling gives these calls different addresses and equal frames.
KEEP void unrolled() {
#pragma clang loop unroll(full)
  for (int round = 0; round < 3; round++) sink = either(800);
}

int main(int argc, char **argv) {
  char *cold[] = {cold_block(), via_cold(), library_cold()};
  for (int round = 0; round < 10; round++) {
    char *hot[] = {hot_block(), via_hot(), library_hot()};
    for (char *block : hot) touch(block, 100), delete[] block;
  }
  sink = inlined();
  sink = local();
  sink = sized<500>();
  sink = recurse(two);
  sink = nest(two);
  sink = library_calls(inlined);
  sink = strdup(argv[0]);
  unrolled();
  for (int dumps = argc > 2 ? atoi(argv[2]) : 0; dumps; dumps--) __memprof_profile_dump();
  usleep(1000 * (argc > 1 ? atoi(argv[1]) : 0));
  for (char *block : cold) delete[] block;
}
