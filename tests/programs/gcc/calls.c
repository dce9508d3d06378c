/* What a GCC profile must get right in C: inlining, blocks that share a line, clones, and indirect calls. */
#include <stdio.h>
#include <stdlib.h>

static inline unsigned rotate(unsigned value) {
  return value << 5 | value >> 27;
}

unsigned often(unsigned value) {
  return value * 7 + 3;
}

unsigned seldom(unsigned value) {
  return value / 3 + 11;
}

unsigned (*volatile steps[2])(unsigned) = {often, seldom};

__attribute__((noinline)) unsigned step(unsigned value, int round) {
  unsigned (*chosen)(unsigned) = steps[round % 64 == 0];
  return chosen(value) + 1;
}

__attribute__((noinline)) unsigned rare(unsigned value) {
  return value % 1001;
}

/* Cloned for its constant argument. */
static __attribute__((noinline)) unsigned scaled(unsigned value, unsigned factor, int unused) {
  return value * factor + (value >> 3);
}

__attribute__((noinline)) unsigned one_line(unsigned value, int round) {
  if (round % 16 == 0) value = rare(value);
  return rotate(value) ^ round;
}

int main(int argc, char **argv) {
  int rounds = atoi(argv[1]);
  unsigned value = 1;
  for (int round = 0; round < rounds; round++) {
    value = step(value, round);
    value = scaled(value, 13, argc);
    value = one_line(value, round);
  }
  printf("%u\n", value);
  return 0;
}
