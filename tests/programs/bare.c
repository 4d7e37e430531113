// Calls of several shapes, with no C library, so that an emulator can run them for any machine.

static volatile long sink;

__attribute__((noinline)) long leaf(long x) { return x * x + sink; }

__attribute__((noinline)) long large_frame(long x) {
  volatile long block[600];
  block[x] = leaf(x);
  return block[x] + 1;
}

__attribute__((noinline)) long variable_frame(long x) {
  volatile long *block = __builtin_alloca(8 * x + 8);
  block[x] = large_frame(x);
  return block[x] + 2;
}

__attribute__((noinline)) long recursive(long depth) {
  if (depth == 0)
    return sink;
  long kept = recursive(depth - 1);
  sink = variable_frame(depth) + kept;
  return kept;
}

void _start(void) {
  sink = recursive(sink + 3);
  __builtin_trap();
}
