// Deep inlining, virtual calls and a vectorized loop, in few enough instructions to trace.

#include <algorithm>
#include <map>
#include <vector>

static volatile int sink, size = 100;

[[gnu::noinline]] int sum_of_squares(const int *values, int n) {
  int sum = 0;
  for (int i = 0; i < n; ++i)
    sum += values[i] * values[i];
  return sum;
}

struct Step {
  virtual int apply(int x) { return x + sink; }
};

struct Scale : Step {
  int apply(int x) override { return x * sink; }
};

int main() {
  std::vector<int> values;
  for (int i = 0; i < size; ++i)
    values.push_back(i * 7919 % 101);
  std::sort(values.begin(), values.end());
  Step step;
  Scale scale;
  Step *volatile steps[] = {&step, &scale};
  std::map<int, int> results;
  for (int x : values)
    results[x] += steps[x & 1]->apply(x);
  sink = sum_of_squares(values.data(), size) + results.size();
}
