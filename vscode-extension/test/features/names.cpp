#include <vector>

using Function = int (*)(int);
int bar(int) asm("a|b");
int bold(int) asm("__x__");
int link(int) asm("see[this](command:proflens.showLog)");
int html(int) asm("<img/src=x>`tick`");
int icon(int) asm("$(flame)\x1b[31m");

int bar(int n) { return n + 1; }
int bold(int n) { return n + 2; }
int link(int n) { return n + 3; }
int html(int n) { return n + 4; }
int icon(int n) { return n + 5; }
int operator<<(std::vector<int> &, int n) { return n; }

int main() {
  volatile Function first[] = {bar, bold, link}, second[] = {html, icon};
  std::vector<int> numbers;
  for (int i = 0; i < 600; ++i) {
    first[i % 3](i);
    second[i % 2](i);
    numbers << i;
  }
}
