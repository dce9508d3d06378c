// Makes up a text, counts its words in a hash table, and prints the commonest.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SLOTS = 1024, LONGEST = 7 };

struct Entry {
  char word[LONGEST + 1];
  unsigned count;
};

static struct Entry table[SLOTS];
static unsigned state = 1;

static unsigned random_below(unsigned limit) {
  state = state * 1664525 + 1013904223;
  return (state >> 16) % limit;
}

__attribute__((noinline)) void make_word(char *word) {
  unsigned length = 1 + random_below(4);
  for (unsigned i = 0; i < length; i++) word[i] = "etaon"[random_below(5)];
  word[length] = 0;
}

static unsigned hash(const char *word) {
  unsigned value = 2166136261;
  while (*word) value = (value ^ *word++) * 16777619;
  return value;
}

static int same(const char *left, const char *right) {
  while (*left && *left == *right) left++, right++;
  return *left == *right;
}

__attribute__((noinline)) struct Entry *find(const char *word) {
  unsigned slot = hash(word) % SLOTS;
  while (table[slot].count && !same(table[slot].word, word)) slot = (slot + 1) % SLOTS;
  return &table[slot];
}

int main(int argc, char **argv) {
  struct Entry *commonest = table;
  for (int words = argc > 1 ? atoi(argv[1]) : 100000; words; words--) {
    char word[LONGEST + 1];
    make_word(word);
    struct Entry *entry = find(word);
    if (!entry->count++) strcpy(entry->word, word);
    if (entry->count > commonest->count) commonest = entry;
  }
  printf("%s: %u\n", commonest->word, commonest->count);
}
