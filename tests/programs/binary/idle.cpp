// Nothing here runs, but it has a namesake and copies of functions that do.
#include "shared.hpp"

namespace {
__attribute__((noinline)) unsigned weigh(unsigned key, unsigned bias) {
  while (key > bias)
    key = spread<2>(key) / 3;
  return key;
}
}  // namespace

__attribute__((used)) static unsigned idle(unsigned key, unsigned bias) { return weigh(spread<5>(key), bias); }
