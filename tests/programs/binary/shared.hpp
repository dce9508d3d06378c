void fill(unsigned *keys, int count);

template <int Rounds>
inline unsigned mixed(unsigned key) {
  return mixed<Rounds - 1>(key % 5 ? key * 2654435761u : key / 7 + Rounds);
}

template <>
inline unsigned mixed<0>(unsigned key) {
  return key ^ key >> 13;
}

// Each unit has a copy, and the linker keeps one.
template <int Rounds>
__attribute__((noinline)) unsigned spread(unsigned key) {
  return mixed<Rounds>(key + 1);
}

template <class Function>
__attribute__((noinline)) unsigned each(const unsigned *keys, int count, Function function) {
  unsigned sum = 0;
  for (int index = 0; index < count; index++)
    sum += function(keys[index]);
  return sum;
}
