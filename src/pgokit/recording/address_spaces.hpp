// What was mapped where, in each process, at every time. Nothing is ever overwritten, so threads may ask
// about any moment in any order. Changes must be added in order of time.
#pragma once
#include <algorithm>
#include <cstdint>
#include <deque>
#include <map>
#include <shared_mutex>
#include <unordered_map>
#include <vector>

namespace pgokit {

constexpr int32_t TARGET = 0, UNMAPPED = -1, NO_PID = -2, KERNEL_PID = -1;

struct Mapped {
  uint64_t time, bias;
  int32_t module, pid;
  bool contested;  // Another process has something else here, and only a pid could tell them apart.
};

// An answer, and the addresses and times (bounds included) for which it holds.
struct Window {
  uint64_t first = 0, last = UINT64_MAX, since = 0, until = UINT64_MAX;
  Mapped mapped{0, 0, UNMAPPED, NO_PID, false};

  template <class Change>
  const Change *in_force(const std::vector<Change> &history, uint64_t time) {
    auto next = std::partition_point(history.begin(), history.end(), [&](auto &c) { return c.time <= time; });
    if (next != history.end()) until = std::min(until, next->time - 1);
    if (next == history.begin()) return nullptr;
    since = std::max(since, next[-1].time);
    return &next[-1];
  }
};

// Addresses, cut into stretches that each have one history.
class Space {
 public:
  const Space *parent = nullptr;
  uint64_t forked = 0;
  int32_t pid = NO_PID;
  bool has_mappings = false, has_target = false;

  // A weak mapping never hides the target.
  void add(uint64_t start, uint64_t stop, const Mapped &mapped, bool weak) {
    has_mappings = true;
    has_target |= mapped.module == TARGET;
    for (auto end = cut(stop), stretch = cut(start); stretch != end; ++stretch) {
      auto &history = stretch->second;
      history.push_back(history.empty() ? mapped : overlay(history.back(), mapped, weak));
    }
  }

  bool find(uint64_t address, uint64_t time, Window &window) const {
    auto stretch = stretches_.upper_bound(address);
    if (stretch != stretches_.end()) window.last = std::min(window.last, stretch->first - 1);
    if (stretch == stretches_.begin()) return false;
    window.first = std::max(window.first, (--stretch)->first);
    const Mapped *mapped = window.in_force(stretch->second, time);
    if (!mapped || mapped->module == UNMAPPED) return false;
    window.mapped = *mapped;
    return true;
  }

 private:
  using Stretches = std::map<uint64_t, std::vector<Mapped>>;

  static Mapped overlay(const Mapped &old, const Mapped &fresh, bool weak) {
    bool was_target = old.module == TARGET, is_target = fresh.module == TARGET, rival = old.pid != fresh.pid;
    Mapped result = was_target && !is_target && (rival || weak) ? old : fresh;
    result.time = fresh.time;
    if (was_target && is_target && old.bias == fresh.bias) result.contested = old.contested;
    else result.contested |= rival && (was_target || is_target);
    return result;
  }

  Stretches::iterator cut(uint64_t address) {
    auto [stretch, is_new] = stretches_.try_emplace(address);
    if (is_new && stretch != stretches_.begin()) stretch->second = std::prev(stretch)->second;
    return stretch;
  }

  Stretches stretches_;
};

class Timeline {
 public:
  // Held shared while translating, and exclusively while adding.
  std::shared_mutex mutex;
  // Every process's mappings at once, for samples whose process is not known.
  Space pooled;
  Space kernel;
  // Where the target is taken to be until a mapping says otherwise.
  Space assumed;
  bool assumed_comes_first = false;

  Space &process(int32_t pid, uint64_t time) {
    auto &lives = tasks_[pid];
    return lives.empty() ? start_process(pid, time) : *lives.back().space;
  }

  Space &start_process(int32_t pid, uint64_t time) {
    Space &space = spaces_.emplace_back();
    space.pid = pid;
    tasks_[pid].push_back({time, &space});
    return space;
  }

  void fork(int32_t pid, int32_t parent_pid, uint64_t time) {
    const Space &parent = process(parent_pid, time);
    Space &child = start_process(pid, time);
    child.parent = &parent;
    child.forked = time;
  }

  void start_thread(int32_t tid, int32_t pid, uint64_t time) {
    Space &space = process(pid, time);
    tasks_[tid].push_back({time, &space});
  }

  const Space *space_of(int32_t task, uint64_t time, Window &window) const {
    auto found = tasks_.find(task);
    const Life *life = found == tasks_.end() ? nullptr : window.in_force(found->second, time);
    return life ? life->space : nullptr;
  }

  Window locate(int32_t task, uint64_t time, uint64_t address) const {
    Window window;
    if (assumed_comes_first && assumed.find(address, time, window)) return window;
    const Space *space = space_of(task, time, window);
    if (space && space->find(address, time, window)) return window;
    for (; space && space->parent; space = space->parent) {
      Window inherited = window;
      bool found = space->parent->find(address, space->forked, inherited);
      window.first = inherited.first, window.last = inherited.last, window.mapped = inherited.mapped;
      if (found) return window;
    }
    pooled.find(address, time, window) || kernel.find(address, time, window) || assumed.find(address, time, window);
    return window;
  }

  // False only for a process whose mappings are known, and lack the target.
  bool may_have_target(int32_t task, uint64_t time) const {
    Window unused;
    bool known = false;
    for (const Space *space = space_of(task, time, unused); space; space = space->parent) {
      if (space->has_target) return true;
      known |= space->has_mappings;
    }
    return !known;
  }

 private:
  struct Life { uint64_t time; Space *space; };

  std::deque<Space> spaces_;
  std::unordered_map<int32_t, std::vector<Life>> tasks_;
};

}  // namespace pgokit
