// Small, but with inlining, recursion, an indirect call, and one function that has two callers.
#include <stdio.h>

static unsigned values[256], state = 1;

static unsigned next(void) { return (state = state * 1664525 + 1013904223) >> 8; }

__attribute__((noinline)) static int ascending(unsigned a, unsigned b) { return a < b; }

__attribute__((noinline)) static int by_digits(unsigned a, unsigned b) {
  while (a && a % 10 == b % 10) a /= 10, b /= 10;
  return a % 10 < b % 10;
}

static void swap(unsigned *a, unsigned *b) {
  unsigned kept = *a;
  *a = *b, *b = kept;
}

__attribute__((noinline)) static void sort(unsigned *at, int count, int (*before)(unsigned, unsigned)) {
  if (count < 2) return;
  int low = 0;
  for (int i = 1; i < count; i++)
    if (before(at[i], at[0])) swap(&at[++low], &at[i]);
  swap(&at[0], &at[low]);
  sort(at, low, before);
  sort(at + low + 1, count - low - 1, before);
}

__attribute__((noinline)) static unsigned round_of(int (*before)(unsigned, unsigned)) {
  for (int i = 0; i < 256; i++) values[i] = next();
  sort(values, 256, before);
  return values[128];
}

int main(int argc, char **argv) {
  unsigned sum = 0;
  for (int i = 0; i < 5 * argc; i++) sum += round_of(ascending) ^ round_of(by_digits);
  printf("%u\n", sum);
}
