// Drives fmt: constexpr templates, lambdas and conditional compilation in real headers.
#define FMT_HEADER_ONLY
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <string>
#include <vector>

int main() {
  std::string text;
  for (int i = 0; i < 40; ++i) {
    text += fmt::format("{:>8} {:#x} {:+.3f} {:e}", i, i * 37u, i / 7.0, i * 1e10f);
    text += fmt::format("{:*^12} {} {}", "é", i % 2 == 0, std::vector<int>(i % 4, i));
    text += fmt::format("{name}", fmt::arg("name", -1234567890123ll * i));
  }
  for (const char *pattern : {"{", "{:z}", "{2}"}) {
    try {
      text += fmt::format(fmt::runtime(pattern), 1);
    } catch (const fmt::format_error &error) {
      text += error.what();
    }
  }
  return text.empty();
}
