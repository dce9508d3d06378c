// Prints the size of each block that clang marks as cold.
#include <cstdio>
#include <new>

enum class __hot_cold_t : unsigned char { cold = 1 };

void *operator new[](std::size_t size, __hot_cold_t hint) {
  if (hint == __hot_cold_t::cold) std::printf("%zu\n", size);
  return operator new[](size);
}
