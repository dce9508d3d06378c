// Inlined into both files, so that LTO and dwz have entries to share.
static inline unsigned rotate(unsigned value, int bits) { return value << bits | value >> (32 - bits); }

static inline unsigned scramble(unsigned value) {
  for (int round = 0; round < 3; round++) value = value % 7 ? rotate(value, 5) + round : rotate(value, 11) ^ 77;
  return value;
}

unsigned checksum(const unsigned *values, int count);
unsigned twin_a(unsigned value);
unsigned twin_b(unsigned value);
unsigned other_helper(unsigned value);
extern volatile unsigned sink;
