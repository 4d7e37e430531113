// A toy search engine: it indexes made-up documents, then answers queries.
#include "table.h"

#include <cstdlib>
#include <vector>

struct Index {
  Table postings;
  std::vector<Entry> undo_log;
};

[[gnu::noinline]] void build(Index &index, unsigned documents) {
  index.undo_log.reserve(1 << 20); // In case a build is ever rolled back.
  index.postings = make_table(1024);
  for (unsigned id = 0; id < documents; ++id) {
    Entry &entry = index.postings.at(scramble(id));
    if (entry.hits == 0)
      entry.term = id;
    entry.hits += 1;
  }
}

static unsigned exact(const Entry &entry, unsigned term) {
  return entry.term == term ? entry.hits : 0;
}

static unsigned fuzzy(const Entry &entry, unsigned term) {
  unsigned distance = __builtin_popcount(entry.term ^ term);
  return distance < 3 ? entry.hits : 0;
}

using Scorer = unsigned (*)(const Entry &, unsigned);

[[gnu::noinline]] unsigned search(Index &index, unsigned term, Scorer score) {
  unsigned best = 0;
  for (unsigned probe = 0; probe < 16; ++probe) {
    const Entry &entry = index.postings.at(scramble(term) + probe);
    if (entry.hits > 0 && entry.term <= term)
      best = larger(best, score(entry, term));
  }
  return best;
}

[[gnu::noinline]] Table load_synonyms() {
  return make_table(1 << 18);
}

// Usage: search QUERIES [fuzzy]
int main(int argc, char **argv) {
  if (argc < 2)
    return 2;
  const unsigned queries = std::strtoul(argv[1], nullptr, 10);
  Table synonyms = load_synonyms();
  Index index;
  build(index, 2000);
  volatile unsigned long total = 0;
  for (unsigned query = 0; query < queries; ++query) {
    Scorer score = argc > 2 && query % 4 ? fuzzy : exact;
    total = larger<unsigned long>(total, search(index, query * 7 % 2000, score));
  }
  return synonyms.size == 0;
}
