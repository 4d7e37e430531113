// It has no headers, since Linux has none for Windows. Each argument adds 100 rounds.
struct Pool {
  int size = 0;
  void grow(int by) {
    size += by; // EXPECT count 100
  }
};

static int never(int n) {
  return n * 2; // EXPECT count 0
}

int main(int argc, char **) {
  Pool pool;
  for (int i = 0; i < 100 * argc; ++i) {
    pool.grow(i);
    if (i % 4 == 0)
      --pool.size; // EXPECT count 25
  }
  return pool.size < 0 ? never(argc) : 0;
}
