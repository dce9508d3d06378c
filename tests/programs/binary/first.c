// With second.c, a tiny program that has what linkers and debug formats treat specially.
#include "shapes.h"

volatile unsigned sink;
static unsigned counter;
static unsigned short small_counter;

// second.c has a function of the same name.
__attribute__((noinline)) static unsigned helper(unsigned value) { return scramble(value) + sink; }

// --gc-sections drops this.
unsigned never_called(unsigned value) { return scramble(scramble(value)) * sink; }

__attribute__((cold, noinline)) static void complain(unsigned value) { sink = value; }

int main(int argc, char **argv) {
  unsigned values[16];
  unsigned (*volatile chosen)(unsigned) = argv[0][0] ? twin_a : other_helper;
  for (int i = 0; i < 16; i++) {
    values[i] = helper(i + argc) + chosen(i) + twin_b(i);
    __atomic_fetch_add(&counter, values[i], __ATOMIC_SEQ_CST);
    __atomic_fetch_add(&small_counter, 3, __ATOMIC_SEQ_CST);
    if (values[i] == 12345) {
      complain(scramble(values[i]));
      complain(counter);
    }
  }
  return checksum(values, 16) == 1;
}
