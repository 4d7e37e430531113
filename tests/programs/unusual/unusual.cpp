// Legal text that a check of token positions could take for an edit. It must keep its counts.
#include <coroutine>
#include <cassert>
#include <compare>
#include <string>
#include <vector>
#include <cstdio>
#include <pthread.h>
int first(int x) { return x ? 1 : 2; }
#define CAT(a,b) a##b
#define STR(a) #a
#define CALL(f, x) f(x)
#define TWICE(x) ((x) + (x))
#define ALIAS TWICE
#define BEGIN {
#define end }
#define LIST(X) X(red) X(green) \
  X(blue)
#define FN(n) int get_##n(int v) { return v ? sizeof STR(n) : CAT(0x, 1f); }
LIST(FN)
#define EMPTY
#define renamed actual
# /* odd */ define SPACED(x) \
   \
   (x ? 1 : 0)
#define VA(...) first(__VA_ARGS__ __VA_OPT__(+ 1))
struct H { std::string s; std::vector<int> v{1, 2}; int k = first(1) ? 2 : 3;
  H() = default; H(const H &) = default;
  ~H() = default; H &operator=(const H &) = default;
  auto operator<=>(const H &) const = default;
  explicit operator bool() const { return k; }
};
struct I : H { using H::H; };
struct D { D(int); ~D(); std::string s; };
D::D(int x) try : s(x ? "a" : "b") {} catch (...) {}
D::~D() =
  default;
int renamed(int x) BEGIN
  return CALL(TWICE, x) + ALIAS(x) EMPTY;
end
int tail(int x) {
  return x;
end
int digraph(int x) <% int a<:1:> = {x}; if (x and not a<:0:>) <% return 1; %>
  return 0;
%>
int spli\
ce(int x) { if (x) ret\
urn 1; return x ? 1'000 : 2; }
int größe(int é) { return é ? é : 0; }
int dollar$x(int $a) { return $a ? 1 : 0; }
long double operator""_km(long double v) { return v > 1 ? v : 1; }
struct G { struct promise_type { G get_return_object() { return {}; } std::suspend_never initial_suspend() { return {}; }
  std::suspend_never final_suspend() noexcept { return {}; } void return_void() {} void unhandled_exception() {} }; };
G co(int n) {
  for (int i = 0; i < n; i++) co_await std::suspend_never{};
  co_return;
}
template <class... T> bool all(T... t) { return (t && ...); }
std::vector<std::vector<int>> vv = first(1) ? std::vector<std::vector<int>>{} : std::vector<std::vector<int>>{{1}};
int main(int c, char **) {
  H a, b = a; a = b; I i; D d(c); (void)(a < b); (void)(a == b); co(2);
  assert(c &&
     first(c));
  /* a
  // b */ if (c) c++;
  const char *s = c ? "a\
// b" : "c";
  auto [p, q] = std::pair{1, s};
  auto l = [&, s2 = std::string("x")]<class T>(T t) mutable { return t ?: c; };
  pthread_cleanup_push([](void *) {}, 0); if (c) puts(__func__); pthread_cleanup_pop(0);
  switch (c) { case 1 ... 3: [[fallthrough]]; default: ; }
  if constexpr (sizeof c > 9) return 1; else c += ({ c ? 1 : 2; });
  _Pragma("clang loop unroll(disable)") for (auto x : a.v) c += x ? __LINE__ : errno;
  for (int j = 0; j < 2; j++) c += SPACED(j) + VA(j);
  return 0 * (get_red(c) + get_blue(c) + renamed(c) + tail(c) + digraph(c) + splice(c) + größe(c) + dollar$x(c) + 1.0_km + all(c, c) + l(1) + !!a);
}
