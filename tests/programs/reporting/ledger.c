// A program that the tests edit. No two of its statements are alike, so a line's text tells which it is.
#define KEEP __attribute__((noinline))

volatile unsigned cells[16];

KEEP void untouched(unsigned key) {
  cells[0] += key * 3;
  if (key % 3 == 1)
    cells[1] ^= key;
  cells[2] -= key;
}

static void note(unsigned key) {
  cells[3] += key >> 2;
  cells[4] ^= key << 1;
}

KEEP void tally(unsigned key) {
  cells[5] += key * 5;
  note(key);

  if (key % 5 == 2)
    cells[6] ^= key;
  cells[7] -= key + 1;
}

KEEP void balance(unsigned key) {
  cells[8] += key * 7;
  cells[9] ^= key + 2;

  cells[10] -= key + 3;
  cells[11] += key * 11;

  if (key % 7 == 3)
    cells[12] ^= key;
  cells[13] -= key + 4;
}

KEEP void obsolete(unsigned key) {
  cells[14] += key * 13;
}

int main(void) {
  for (unsigned key = 0; key < 40000; key++) {
    untouched(key);
    tally(key);
    balance(key);
    obsolete(key);
  }
  return 0;
}
