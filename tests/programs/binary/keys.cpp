#include "shared.hpp"

volatile unsigned seed = 7;

namespace {
// Never runs, unlike its namesake in sorter.cpp.
__attribute__((noinline)) unsigned weigh(unsigned key, unsigned bias) {
  while (key > bias)
    key = mixed<2>(key) / 3;
  return key;
}
}  // namespace

void fill(unsigned *keys, int count) {
  for (int index = 0; index < count; index++)
    keys[index] = seed ? spread<5>(index) : weigh(index, seed);
  seed = each(keys, count, [](unsigned key) { return key % 3 ? key : mixed<1>(key); });
}
