// A moment of fuzzing for each target, with no guidance and always the same inputs. It keeps the
// targets working, and catches the shallowest faults. scripts/fuzz does the real search.
#include <gtest/gtest.h>

#include "base/wording.h"
#include "fuzz/mutator.h"

namespace gemel::fuzz {
namespace {

using Fuzzing = testing::TestWithParam<TargetKind>;

TEST_P(Fuzzing, FindsNothing) {
  constexpr int kInputs = 300;
  const std::unique_ptr<Target> target = GetParam().make();
  const Inputs seeds = target->Seeds();
  ASSERT_FALSE(seeds.empty());

  SeededRandom random(1);
  for (int i = 0; i < kInputs; ++i) {
    std::string input = seeds[random.Below(seeds.size())];
    do {
      input = Mutate(GetParam(), input, seeds[random.Below(seeds.size())], random);
    } while (random.OneIn(2));
    try {
      target->Run(input);
    } catch (const Finding& finding) {
      FAIL() << finding.what << "\nfor the input " << Printable(input);
    } catch (const std::exception& error) {
      FAIL() << error.what() << "\nwas thrown for the input " << Printable(input);
    }
  }
}

TEST(Mpeg7, AnEmptyInstructionComesBackFromBothModels) {
  EXPECT_NO_THROW(MakeMpeg7Target()->Run("<Mpeg7><?name ?></Mpeg7>"));
}

INSTANTIATE_TEST_SUITE_P(, Fuzzing, testing::ValuesIn(TargetKinds().begin(), TargetKinds().end()),
                         [](const auto& row) { return std::string(row.param.name); });

}  // namespace
}  // namespace gemel::fuzz
