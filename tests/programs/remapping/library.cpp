// One library in two spellings. With -DRENAMED, its names change as rules.map says, and with them the
// substitutions in nearly every symbol.
#include <algorithm>
#include <functional>
#include <map>
#include <string>
#include <vector>

#ifdef RENAMED
#define LIBRARY app::detail
#define Widget Gadget
#define Count long long
#else
#define LIBRARY app
#define Count unsigned short
#endif

namespace LIBRARY {
struct Widget {
  Widget(const std::string &, Count) {}
  virtual ~Widget() {}
  virtual void draw(Widget *, const Widget &) const & {}
  template <class T> operator T *() { return nullptr; }
  operator std::vector<Widget *>() && { return {}; }
  bool operator<(const Widget &) const { return false; }
};
struct Frame { virtual ~Frame() {} };
struct Window : Frame, virtual Widget {
  Window() : Widget("", 0) {}
  void draw(Widget *, const Widget &) const & override {}
};

template <class T> concept Small = sizeof(T) < 100 && requires(T t) { t < t; };
template <Small T> void constrained(T &) {}
template <class T> void required(T &) requires Small<T> {}
template <class... Ts> auto folded(Ts... all) -> decltype((sizeof(all) + ...)) { return 0; }
template <class T> auto member(T &t) -> decltype(t.begin()->second) { return t.begin()->second; }
template <class T> typename T::value_type first(T &t, typename T::size_type) { return t[0]; }
template <int N, class T> void sized(T (&)[N], T (*)[N + 1]) {}
template <auto> void valued() {}
template <template <class...> class Box> void boxed(Box<Widget *>) {}
void pointers(void (Widget::*)(Widget *, const Widget &) const &, Count (*)(Widget &) noexcept, Count Widget::*) {}
[[gnu::abi_tag("v2")]] Widget *tagged(std::map<std::string, Widget *> &, std::string) { return nullptr; }
Count operator""_count(unsigned long long) { return 0; }
namespace {
void hidden(Widget &, Widget *) {}
}

void use(Widget &widget, std::vector<Widget> &all, std::map<Count, Widget *> &byCount) {
  static std::string once = "once";
  Window window;
  std::sort(all.begin(), all.end(), [](auto &a, const Widget &b) { return a < b; });
  std::function<Count(Widget *)> call = [](Widget *) { return 0; };
  Widget *array[3], *longer[4];
  Frame *frame = widget;
  std::vector<Widget *> converted = std::move(widget);
  constrained(widget), required(widget), folded(widget, frame, (Count)0), member(byCount), first(all, 0);
  sized(array, &longer), valued<&Widget::draw>(), valued<&use>(), boxed(converted), hidden(widget, nullptr);
  byCount[0] = &widget;
}
}  // namespace LIBRARY
