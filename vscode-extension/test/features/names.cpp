#include <vector>

using Function = int (*)(int);
int bar(int) asm("a|b");
int bold(int) asm("__x__");
int link(int) asm("see[this](command:proflens.showLog)");
int html(int) asm("<img/src=x>`tick`");
int icon(int) asm("$(flame)\x1b[31m");

int bar(int n) { return *new int(n + 1); }
int bold(int n) { return *new int(n + 2); }
int link(int n) { return *new int(n + 3); }
int html(int n) { return *new int(n + 4); }
int icon(int n) { return *new int(n + 5); }
int operator<<(std::vector<int> &, int n) { return n; }

volatile Function first[] = {bar, bold, link}, second[] = {html, icon};
int call_first(int i) { return first[i % 3](i); }
int call_second(int i) { return second[i % 2](i); }

int main() {
  std::vector<int> numbers;
  for (int i = 0; i < 600; ++i) {
    numbers << call_first(i) + call_second(i);
  }
}
