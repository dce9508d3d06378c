// What a GCC profile must get right in C++: virtual calls, constructors, and functions with internal linkage.
#include <cstdio>
#include <cstdlib>

struct Shape {
  virtual unsigned area(unsigned scale) const = 0;
};

struct Square : Shape {
  unsigned area(unsigned scale) const override {
    return scale * scale;
  }
};

struct Circle : Shape {
  unsigned area(unsigned scale) const override {
    return scale * scale * 3 + 1;
  }
};

struct Triangle : Shape {
  unsigned area(unsigned scale) const override {
    return scale * scale / 2;
  }
};

volatile unsigned alive;

struct Guard {
  explicit Guard(unsigned value) {
    if (value % 8)
      alive = alive + 1;
  }
  ~Guard() {
    alive = alive - 1;
  }
};

struct Tally {
  __attribute__((noinline)) explicit Tally(unsigned value) : total(value) {
    if (value % 4)
      alive = alive + value;
  }
  unsigned total;
};

namespace {
__attribute__((noinline)) unsigned fold(unsigned value) {
  return value ^ value >> 7;
}

__attribute__((noinline)) unsigned fold(unsigned value, unsigned other) {
  return value * 31 + other;
}
}  // namespace

static unsigned clipped(unsigned value) {
  if (value % 32 == 0)
    alive = value;
  return value & 0xffff;
}

__attribute__((noinline)) unsigned measure(const Shape &shape, unsigned scale) {
  Guard guard(scale);
  unsigned area = shape.area(scale);
  return clipped(area + scale);
}

int main(int, char **argv) {
  Square square;
  Circle circle;
  Triangle triangle;
  const Shape *volatile shapes[] = {&circle, &square, &triangle};
  unsigned total = 0;
  for (unsigned round = 0, rounds = std::atoi(argv[1]); round < rounds; round++) {
    total += fold(measure(*shapes[round % 64 == 0], round));
    if (round % 4 == 0)
      total = fold(Tally(round / 4).total, total);
  }
  std::printf("%u\n", total);
}
