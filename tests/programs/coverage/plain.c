// Has no headers and no logical operators, so every target and every clang counts it alike.
#define HALF(n) ((n) % 2 ? 0 : (n) / 2)

static int steps(int n) {
  int taken = 0;
  for (; n > 1; ++taken)
    n = n % 2 ? 3 * n + 1 : HALF(n);
  return taken;
}

int unused(int n) { return -n; }

int main(void) {
  if (steps(27) != 111)
    return 1;
  return 0;
}
