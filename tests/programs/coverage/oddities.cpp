// Code whose mapping does not follow its tokens, or whose name is not written where it stands.
#include <assert.h>
#include <errno.h>
#include <stddef.h>
#include <stdio.h>

#include <coroutine>

#define ITEM(k) n += n > k ? k : 0;
#define GLUE(a, b) a##b
#define TEXT(x) #x
#define PICK(c, a, b) ((c) ? GLUE(a, _value) : b##_value)
#define SPELL(c, x) ((c) ? #x : TEXT(x))
#define GETTER(name) int get_##name(int n)
#define define_twice(name) static int name##_twice(int n)
#define WHOLE(name) int name(int n) { return n ? __LINE__ : __COUNTER__; }
#define BEGIN {
#define END }
#define NOTHING
#define BOTH(c) \
if (c) \
++n
#define renamed other_name

static int first_value = 1, second_value = 2;

GETTER(one) { return n ? __LINE__ : 0; }
define_twice(count) {
  return 2 * n;
}
WHOLE(left)
WHOLE(right)
int braces(int n) BEGIN
  if (n) BEGIN return 1; END
  return 0;
END
int renamed(int n) { return n; }

int guarded(int n) try {
  if (n > 2) throw n;
  return n;
} catch (...) {
  return errno == 0 && n;
}

struct Base {
  Base() = default;
  virtual ~Base() noexcept = default;
  explicit operator bool() const { return true; }
  bool operator<(const Base &) const { return false; }
  bool operator==(const Base &) const = default;
};

template <class T>
struct Derived : Base {
  Derived()
      : Derived(1) {}
  // Derived(int) takes a number.
  explicit Derived(int n)
      : low{n > 0 ? n : 0},
        high{n}
  {
  }
  T low, high, preset = first_value ? 1 : 2;
};

struct Task {
  struct promise_type {
    Task get_return_object() { return {}; }
    std::suspend_never initial_suspend() { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() {}
  };
};

Task wait(int n) {
  if (n)
    co_await std::suspend_never{};
  co_return;
}

static const char *
spread(int n,
       // spread(n) is not declared here.
       int unused = 0)
{
  const char *file = n ? __FILE__ : NULL;
  const char *raw = n > 1 ? R"(one
two)" : "three \
four";
  return n > 2 ? __func__ : n ? file : raw;
}

static int global = [] { return first_value ? 3 : 4; }();

int main() {
  int total = global;
  for (int i = 0; i < 5; ++i) {
    int n = i;
#include "oddities.inc"
    NOTHING
    errno = 0;
    assert(n >= 0 && "never negative");
    BOTH(n > 1 && n < 7);
    n += PICK(n > 3, first, second) + *SPELL(n & 1, long words);
    if constexpr (sizeof(int) > 64)
      n = 0;
    else
      n += ({ n > 4 ? 1 : 2; });
    switch (n) {
    case 1 ... 3:
    case EINTR:
      goto next;
    }
    total += get_one(n) + count_twice(n) + left(n) + right(0) + braces(n) + renamed(n);
  next:
    total += guarded(i) + *spread(i) + !Derived<int>() + (Base() < Derived<long>(i));
    total += [&](auto k) {
      return k ? Base() == Base() : 0;
    }(i);
    wait(i);
  }
#line 1000 "elsewhere.y"
  return total ? 0 : fputs("é", stderr);
}
