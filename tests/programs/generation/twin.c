// Holds a static function with the same name as one in quirks.c.
__attribute__((noinline)) static unsigned scramble(unsigned value) {
  while (value > 1000) value = value & 1 ? value / 3 : value / 2;
  return value;
}

unsigned twin_work(unsigned seed) { return scramble(seed) + scramble(~seed); }
