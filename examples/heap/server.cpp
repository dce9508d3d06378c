// A toy server. Its requests are hot, its index is warm, and what it sets aside for emergencies is cold.
// All three come from the same `new`, so only their calling contexts tell them apart.
#include <stdlib.h>
#include <unistd.h>

#define KEEP __attribute__((noinline))

struct Buffer {
  volatile char *bytes;
  unsigned size;
  explicit Buffer(unsigned size) : bytes(new char[size]), size(size) {}
  ~Buffer() { delete[] bytes; }
};

KEEP Buffer *make_buffer(unsigned size) { return new Buffer(size); }

KEEP void fill(Buffer *buffer, int rounds) {
  while (rounds--)
    for (unsigned at = 0; at < buffer->size; at++) buffer->bytes[at] = at;
}

KEEP Buffer *reserve_crash_report() { return make_buffer(1 << 20); }
KEEP Buffer *reserve_audit_log() { return make_buffer(256 << 10); }

KEEP Buffer *load_index() {
  Buffer *index = make_buffer(64 << 10);
  fill(index, 40);
  return index;
}

KEEP void parse_request() {
  Buffer *request = make_buffer(512);
  fill(request, 4);
  delete request;
}

KEEP void render_reply() {
  Buffer *reply = make_buffer(2048);
  fill(reply, 2);
  delete reply;
}

KEEP void serve(int seconds) {
  for (int second = 0; second < seconds; second++) {
    for (int request = 0; request < 5; request++) {
      parse_request();
      render_reply();
    }
    sleep(1);
  }
}

int main(int argc, char **argv) {
  Buffer *crash_report = reserve_crash_report();
  Buffer *audit_log = reserve_audit_log();
  Buffer *index = load_index();
  serve(argc > 1 ? atoi(argv[1]) : 1);
  delete index;
  delete audit_log;
  delete crash_report;
}
