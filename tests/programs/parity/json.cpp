// Drives nlohmann/json: templates, macros and exceptions in real headers.
#include <nlohmann/json.hpp>

#include <map>
#include <string>
#include <vector>

using nlohmann::json;

struct Point {
  int x, y;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Point, x, y)

int main() {
  std::size_t total = 0;
  for (int i = 0; i < 25; ++i) {
    json value = json::parse(R"({"a": [1, -2.5e3, true, null], "b": {"c": "d\u00e9\n"}})");
    value["points"] = std::vector<Point>(i, Point{i, -i});
    value["names"] = std::map<std::string, unsigned>{{"one", 1}, {"many", i}};
    total += value.dump(i % 3 - 1).size();
    total += value["points"].get<std::vector<Point>>().size();
    for (const auto &item : value.items())
      total += item.key().size();
  }
  for (const char *text : {"[1,", "{\"a\" 1}", "\"\\x\"", "1e999", "nul"}) {
    try {
      total += json::parse(text).size();
    } catch (const json::exception &) {
      ++total;
    }
  }
  return total == 0;
}
