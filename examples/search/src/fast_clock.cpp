// Linked into the heap build only. LLVM calls a block cold after 200 seconds, so this clock
// runs 10,000 times too fast, and a run of a moment stands for a server's long life.
#include <ctime>
#include <sys/syscall.h>
#include <unistd.h>

extern "C" int clock_gettime(clockid_t, timespec *time) noexcept {
  static long long start;
  syscall(SYS_clock_gettime, CLOCK_MONOTONIC, time);
  const long long now = time->tv_sec * 1000000000LL + time->tv_nsec;
  if (start == 0)
    start = now;
  const long long elapsed = (now - start) * 10000;
  *time = {1 + elapsed / 1000000000, elapsed % 1000000000};
  return 0;
}
