// The ways to jump and call whose targets the instruction does not hold: a switch, and a table of handlers.
#define APART __attribute__((noinline))

struct handlers {
  unsigned (*open)(unsigned);
  unsigned (*close)(unsigned);
};

APART unsigned on_open(unsigned value) { return value * 5 + 1; }
APART unsigned on_close(unsigned value) { return value ^ value >> 7; }
struct handlers handlers = {on_open, on_close};

APART unsigned only_open(struct handlers *with, unsigned value) { return with->open(value) + 1; }
APART unsigned only_close(struct handlers *with, unsigned value) { return with->close(value) + 2; }

APART unsigned open_and_close(struct handlers *with, unsigned value) {
  unsigned opened = with->open(value);
  return with->close(opened) + 3;
}

APART unsigned step(unsigned operation, unsigned value) {
  switch (operation) {
    case 0: return value + 11;
    case 1: return value * 7;
    case 2: return value >> 1;
    case 3: return value ^ 0x55;
    case 4: return value / 3;
    case 5: return ~value;
    case 6: return value * value + 1;
    default: return 0;
  }
}

int main(void) {
  unsigned value = 1;
  for (unsigned round = 0; round < 500; round++) {
    value = step(round % 9, value);
    value = open_and_close(&handlers, only_close(&handlers, only_open(&handlers, value)));
  }
  return value == 0;
}
