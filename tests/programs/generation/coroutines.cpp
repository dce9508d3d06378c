// Compilers split a coroutine into several functions, all of which count towards one profile entry.
#include <coroutine>
#include <cstdio>
#include <cstdlib>

struct Numbers {
  struct promise_type {
    unsigned value;
    Numbers get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
    std::suspend_always initial_suspend() { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    std::suspend_always yield_value(unsigned next) { return value = next, std::suspend_always{}; }
    void return_void() {}
    void unhandled_exception() { std::abort(); }
  };
  ~Numbers() { handle.destroy(); }
  bool advance() { return handle.resume(), !handle.done(); }
  std::coroutine_handle<promise_type> handle;
};

__attribute__((noinline)) unsigned step(unsigned n) { return n % 2 ? 3 * n + 1 : n / 2; }

__attribute__((noinline)) Numbers collatz(unsigned n) {
  for (; n != 1; n = step(n))
    if (n % 3) co_yield n;
}

int main(int argc, char **argv) {
  unsigned sum = 0;
  for (int start = 1; start < (argc > 1 ? std::atoi(argv[1]) : 100) * 30; start++)
    for (Numbers numbers = collatz(start); numbers.advance();) sum += numbers.handle.promise().value;
  std::printf("%u\n", sum);
}
