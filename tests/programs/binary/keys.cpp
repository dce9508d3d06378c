#include "shared.hpp"

volatile unsigned seed = 7;

void fill(unsigned *keys, int count) {
  for (int index = 0; index < count; index++)
    keys[index] = seed ? spread<5>(index) : seed * seed;
  seed = each(keys, count, [](unsigned key) { return key % 3 ? key : spread<2>(key); });
}
