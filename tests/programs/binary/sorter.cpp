// With keys.cpp and idle.cpp, a C++ program whose units share templates and plain function names.
#include <cstdlib>

#include "shared.hpp"

namespace {
__attribute__((noinline)) unsigned weigh(unsigned key) { return mixed<3>(key) % 1000; }
}  // namespace

// The C library calls this.
static int compare(const void *left, const void *right) {
  return int(weigh(*static_cast<const unsigned *>(left))) - int(weigh(*static_cast<const unsigned *>(right)));
}

int main() {
  unsigned keys[200];
  fill(keys, 200);
  std::qsort(keys, 200, sizeof *keys, compare);
  return each(keys, 200, [](unsigned key) { return spread<5>(key); }) == 1;
}
