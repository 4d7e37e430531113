#pragma once

#include <memory>

struct Entry {
  unsigned term, hits;
};

struct Table {
  std::unique_ptr<Entry[]> entries;
  unsigned size = 0;

  Entry &at(unsigned key) { return entries[key & (size - 1)]; }
};

[[gnu::noinline]] inline Table make_table(unsigned size) {
  return {std::unique_ptr<Entry[]>(new Entry[size]()), size};
}

inline unsigned scramble(unsigned key) {
  key *= 2654435761u;
  return key ^ (key >> 15);
}

template <class T> T larger(T a, T b) {
  if (a < b)
    return b;
  return a;
}
