// Drives googletest: functions and branches that macros write, in several units.
#include <gtest/gtest.h>

#include <stdexcept>
#include <string>
#include <vector>

static int halve(int n) {
  if (n % 2)
    throw std::invalid_argument("odd");
  return n / 2;
}

TEST(Halve, Even) {
  for (int i = 0; i < 20; i += 2)
    EXPECT_EQ(halve(i) * 2, i) << "for " << i;
}

TEST(Halve, Odd) { EXPECT_THROW(halve(3), std::invalid_argument); }

TEST(Halve, DISABLED_Never) { FAIL(); }

class Sizes : public testing::TestWithParam<int> {};
TEST_P(Sizes, Fit) {
  ASSERT_GE(GetParam(), 0);
  EXPECT_TRUE(GetParam() < 3 || std::string(GetParam(), 'x').size() > 2);
}
INSTANTIATE_TEST_SUITE_P(Few, Sizes, testing::Values(0, 1, 5));

template <class T> class Numbers : public testing::Test {};
using Kinds = testing::Types<int, double>;
TYPED_TEST_SUITE(Numbers, Kinds);
TYPED_TEST(Numbers, Add) {
  std::vector<TypeParam> values{1, 2};
  EXPECT_NEAR(values[0] + values[1], 3, 0.1);
}

int main(int argc, char **argv) {
  testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}
