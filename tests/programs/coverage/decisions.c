// Decisions for MC/DC. It has no headers, so it compiles for any target.
#define EITHER(a, b) ((a) || (b))
#define IS_SMALL(n) ((n) < 4)

static int both(int a, int b) { return a && b; }

static int mixed(int a, int b, int c, int d) {
  if ((a && b) || (c && d))
    return 1;
  if ((a || b) && (c || d))
    return 2;
  return a || (b && c) ? 3 : 4;
}

static int constant(int a, int b) { return a && 1 && b; }

static int through_macros(int n) {
  if (IS_SMALL(n) && n % 2)
    return 1;
  return EITHER(n == 6, n > 100);
}

static int wide(int n) {
  return (n & 1 || n & 2) &&
         (n & 4 || n & 8) && (n & 16 || n > 99);
}

int unused(int a, int b) { return a || b; }

int main(void) {
  int total = both(1, 1) + both(0, 1) + constant(1, 0) + constant(1, 1);
  total += mixed(1, 1, 0, 0) + mixed(1, 0, 1, 0) + mixed(0, 0, 1, 1) + mixed(0, 1, 0, 0);
  for (int n = 0; n < 24; n += 3)
    total += through_macros(n) + wide(n);
  return total == 0;
}
