// A small workload with what makes C++ hard to symbolize: deep template inlining, lambdas, virtual calls,
// exceptions and recursion. The argument is the number of rounds, each of a few milliseconds.
#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <map>
#include <memory>
#include <numeric>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <vector>

namespace workload {

class Random {
 public:
  explicit Random(uint64_t seed) : state_(seed * 2 + 1) {}

  uint32_t below(uint32_t limit) {
    state_ = state_ * 6364136223846793005u + 1442695040888963407u;
    return uint32_t(state_ >> 33) % limit;
  }

 private:
  uint64_t state_;
};

struct Expression {
  virtual ~Expression() = default;
  virtual uint64_t evaluate(uint64_t x) const = 0;
};

struct Constant final : Expression {
  explicit Constant(uint64_t value) : value(value) {}
  uint64_t evaluate(uint64_t) const override { return value; }
  uint64_t value;
};

struct Variable final : Expression {
  uint64_t evaluate(uint64_t x) const override { return x; }
};

template <class Operation>
struct Binary final : Expression {
  uint64_t evaluate(uint64_t x) const override { return Operation()(left->evaluate(x), right->evaluate(x)); }
  std::unique_ptr<Expression> left, right;
};

std::unique_ptr<Expression> grow(Random &random, int depth);

template <class Operation>
std::unique_ptr<Expression> branch(Random &random, int depth) {
  auto node = std::make_unique<Binary<Operation>>();
  node->left = grow(random, depth - 1);
  node->right = grow(random, depth - 1);
  return node;
}

std::unique_ptr<Expression> grow(Random &random, int depth) {
  switch (depth ? random.below(3) : 3 + random.below(2)) {
    case 0: return branch<std::plus<>>(random, depth);
    case 1: return branch<std::multiplies<>>(random, depth);
    case 2: return branch<std::bit_xor<>>(random, depth);
    case 3: return std::make_unique<Constant>(random.below(100));
    default: return std::make_unique<Variable>();
  }
}

uint64_t evaluate_trees(Random &random) {
  auto tree = grow(random, 7);
  uint64_t sum = 0;
  for (uint64_t x = 0; x < 200; x++) sum += tree->evaluate(x);
  return sum;
}

template <class Value, class Order>
uint64_t sort_values(Random &random, size_t count, Order order) {
  std::vector<Value> values(count);
  std::generate(values.begin(), values.end(), [&] { return Value(random.below(50000)); });
  std::sort(values.begin(), values.end(), order);
  values.erase(std::unique(values.begin(), values.end()), values.end());
  return std::accumulate(values.begin(), values.end(), uint64_t(0),
                         [](uint64_t sum, Value value) { return sum * 3 + uint64_t(value); });
}

uint64_t count_words(Random &random) {
  std::map<std::string, int> counts;
  for (int i = 0; i < 3000; i++) {
    std::string word;
    for (uint32_t length = 1 + random.below(3); length; length--) word += char('a' + random.below(8));
    counts[word]++;
  }
  std::vector<std::pair<std::string, int>> ranked(counts.begin(), counts.end());
  std::sort(ranked.begin(), ranked.end(), [](auto &a, auto &b) { return a.second > b.second; });
  return ranked.front().second + ranked.size();
}

uint64_t longest_collatz(Random &random) {
  std::unordered_map<uint64_t, uint64_t> known{{1, 0}};
  std::function<uint64_t(uint64_t)> steps = [&](uint64_t n) -> uint64_t {
    auto found = known.find(n);
    if (found != known.end()) return found->second;
    uint64_t count = 1 + steps(n % 2 ? 3 * n + 1 : n / 2);
    return known[n] = count;
  };
  uint64_t longest = 0;
  for (int i = 0; i < 400; i++) longest = std::max(longest, steps(1 + random.below(3000)));
  return longest;
}

__attribute__((noinline)) static uint32_t checked(uint32_t value) {
  if (value % 500 == 0) throw std::range_error("a round number");
  return value / 7;
}

uint64_t survive_errors(Random &random) {
  uint64_t sum = 0;
  for (int i = 0; i < 5000; i++) {
    try {
      sum += checked(random.below(100000));
    } catch (const std::range_error &error) {
      sum += error.what()[0];
    }
  }
  return sum;
}

uint64_t run(int rounds) {
  Random random(rounds);
  uint64_t sum = 0;
  for (int round = 0; round < rounds; round++) {
    sum += evaluate_trees(random);
    sum += sort_values<int>(random, 8000, std::less<>());
    sum += sort_values<double>(random, 4000, [](double a, double b) { return a > b; });
    sum += count_words(random);
    sum += longest_collatz(random);
    sum += survive_errors(random);
  }
  return sum;
}

}  // namespace workload

int main(int argc, char **argv) {
  std::printf("%llu\n", (unsigned long long)workload::run(argc > 1 ? std::atoi(argv[1]) : 40));
}
