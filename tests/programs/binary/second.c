#include "shapes.h"

__attribute__((noinline)) static unsigned helper(unsigned value) {
  while (value > 1000) value = value / 3 + sink;
  return value;
}

unsigned other_helper(unsigned value) { return helper(value + 1); }

// Identical code folding makes these two one.
__attribute__((noinline)) unsigned twin_a(unsigned value) { return scramble(value) + scramble(value + 9); }

__attribute__((noinline)) unsigned twin_b(unsigned value) { return scramble(value) + scramble(value + 9); }

unsigned checksum(const unsigned *values, int count) {
  unsigned sum = 0;
  for (int i = 0; i < count; i++) sum += scramble(values[i]);
  return sum;
}
