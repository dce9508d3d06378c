// A program that the tests edit. Each block has its own size, and those that are not filled are cold.
#define KEEP __attribute__((noinline))

char *volatile kept;

KEEP void fill(char *block, int size) {
  for (int at = 0; at < size; at++) static_cast<volatile char *>(block)[at] = 1;
}

KEEP char *shared(int size) {
  return kept = new char[size];
}

KEEP void cold_caller() {
  kept = shared(1000);
}

KEEP void other_cold_caller() {
  kept = shared(2000);
}

KEEP void busy_caller() {
  fill(shared(4000), 4000);
}

KEEP void untouched() {
  kept = new char[8000];
}

KEEP void spare() {
  kept = new char[16000];
}

KEEP void reserve() {
  kept = new char[32000];
}

int main() {
  cold_caller();
  other_cold_caller();
  busy_caller();
  untouched();
  spare();
  reserve();
  kept = nullptr;
}
