// Stacks that are hard to unwind: through the C library, a signal handler, an exception, a
// realigned frame and a frame of variable size, in two threads.

#include <alloca.h>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <thread>

static volatile unsigned long sink;

[[gnu::noinline]] void spin(int n) {
  while (n--)
    sink = sink * 3 + 1;
}

static int compare(const void *a, const void *b) {
  spin(20);
  return std::memcmp(a, b, sizeof(int));
}

[[gnu::noinline]] void sorts() {
  int values[200];
  for (int &value : values)
    value = std::rand();
  std::qsort(values, 200, sizeof(int), compare);
  sink = values[0];
}

static void on_signal(int) {
  spin(30000);
  sink = 0;
}

[[gnu::noinline]] void realigned(int size) {
  alignas(128) volatile char block[128];
  static_cast<volatile char *>(alloca(size))[0] = block[0] = 1;
  spin(30000);
  sink = block[0];
}

[[gnu::noinline]] void throws(int depth) {
  if (depth == 0)
    throw depth;
  throws(depth - 1);
  sink = depth;
}

[[gnu::noinline]] void work(int rounds) {
  for (int round = 0; round < rounds; ++round) {
    sorts();
    std::raise(SIGUSR1);
    realigned(16 + round % 200);
    try {
      throws(3);
    } catch (int) {
    }
  }
}

int main(int argc, char **argv) {
  const int rounds = argc > 1 ? std::atoi(argv[1]) : 500;
  std::signal(SIGUSR1, on_signal);
  std::thread other(work, rounds);
  work(rounds);
  other.join();
}
