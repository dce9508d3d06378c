// What makes a C program hard to profile: callbacks from a library, tail calls, recursion, atomics,
// unrolled loops, cold paths, calls through pointers, and a static function with a namesake in twin.c.
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#define APART __attribute__((noinline))

unsigned twin_work(unsigned seed);

static atomic_uint ticks;
static unsigned state = 1;

static inline unsigned next_random(void) { return (state = state * 1664525 + 1013904223) >> 8; }

APART static unsigned scramble(unsigned value) {
  for (unsigned round = value & 7; round; round--) value = value * 31 ^ value >> 3;
  return value;
}

static int by_scrambled(const void *left, const void *right) {
  unsigned a = scramble(*(const unsigned *)left), b = scramble(*(const unsigned *)right);
  return (a > b) - (a < b);
}

APART unsigned sort_values(void) {
  unsigned values[100];
  for (int i = 0; i < 100; i++) values[i] = next_random();
  qsort(values, 100, sizeof *values, by_scrambled);
  return values[0];
}

APART unsigned last_hop(unsigned value) { return scramble(value) + scramble(value + 1); }
APART unsigned left_hop(unsigned value) { return last_hop(value + 1); }
APART unsigned right_hop(unsigned value) { return last_hop(value * 3); }
APART unsigned one_way(unsigned value) { return left_hop(value ^ 5); }
APART unsigned two_ways(unsigned value) { return value & 1 ? left_hop(value) : right_hop(value); }

APART unsigned pong(unsigned depth);
APART unsigned ping(unsigned depth) { return depth ? pong(depth - 1) * 3 + 1 : scramble(state); }
APART unsigned pong(unsigned depth) { return depth & 2 ? ping(depth - 1) ^ ping(depth / 2) : ping(depth) + 2; }
APART unsigned fibonacci(unsigned n) { return n < 2 ? n : fibonacci(n - 1) ^ (fibonacci(n - 2) + n); }

APART unsigned count_atomically(unsigned times) {
  for (unsigned i = 0; i < times; i++)
    if (atomic_fetch_add(&ticks, i) & 4) atomic_fetch_or(&ticks, 1);
  return ticks;
}

APART unsigned sum_squares(const unsigned *values, int count) {
  unsigned sum = 0;
  for (int i = 0; i < count; i++) sum += values[i] * values[i];
  return sum;
}

__attribute__((cold)) APART unsigned complain(unsigned value) { return scramble(value) % 17; }

APART unsigned mostly_fine(unsigned value) {
  if (__builtin_expect(value % 11 == 0, 0)) {
    for (int i = 0; i < 4; i++) value += complain(value + i);
    state ^= value;
  }
  return value / 3;
}

APART unsigned never_called(unsigned value) { return scramble(value) * value; }

unsigned (*routes[])(unsigned) = {one_way, two_ways, mostly_fine, twin_work, never_called};

int main(int argc, char **argv) {
  unsigned sum = 0, values[203];
  for (int round = argc > 1 ? atoi(argv[1]) : 100; round; round--) {
    for (int i = 0; i < 203; i++) values[i] = next_random();
    for (int i = 0; i < 200; i++) sum += routes[values[i] % 4](values[i] >> 2);
    for (int i = 0; i < 40; i++) sum += one_way(sum) + two_ways(values[i]) + sum_squares(values, 163 + i);
    sum += sort_values() + ping(12) + fibonacci(12) + count_atomically(300);
  }
  printf("%u\n", sum);
}
