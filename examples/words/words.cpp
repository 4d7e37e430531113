// Counts the different words of a text. docs/tutorial.md makes it faster and leaner.
#include <cstdio>
#include <string>
#include <unordered_map>
#include <vector>

struct Counter {
  std::vector<std::string> words;
  std::vector<int> counts;

  size_t find(const std::string &word) {
    size_t index = 0;
    while (index < words.size() && words[index] != word)
      ++index;
    return index;
  }

  void add(const std::string &word) {
    size_t index = find(word);
    if (index == words.size()) {
      words.push_back(word);
      counts.push_back(0);
    }
    ++counts[index];
  }
};

// The next word of the text, which starts at `start`.
std::string next_word(const std::string &text, size_t &start) {
  std::string rest = text.substr(start);
  size_t length = rest.find(' ');
  start += length + 1;
  return rest.substr(0, length);
}

std::string make_text(int size) {
  std::string text;
  for (int i = 0; i < size; ++i)
    text += "w" + std::to_string(i * 7919 % 2000) + " ";
  return text;
}

int main() {
  std::string text = make_text(10000);
  Counter counter;
  for (size_t start = 0; start < text.size();)
    counter.add(next_word(text, start));
  std::printf("%zu different words\n", counter.words.size());
}
