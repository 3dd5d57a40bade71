// Queries, updates and pipelines; CQL; and HBase's calls and filters. The framing is always right,
// so every change lands in the request itself.
#include "fuzz/transcript_seeds.h"

namespace gemel::fuzz {
namespace {

class RequestTarget final : public Target {
 public:
  explicit RequestTarget(Protocol protocol)
      : protocol_(protocol), fixture_(MakeFixture(protocol)) {}

  Inputs Seeds() const override { return ScriptSeeds(protocol_); }

  void Run(std::string_view input) const override {
    Sandbox sandbox(protocol_, fixture_);
    RunScript(protocol_, sandbox, input);
    sandbox.Age();
  }

 private:
  Protocol protocol_;
  storage::Image fixture_;
};

}  // namespace

std::unique_ptr<Target> MakeQueryTarget() {
  return std::make_unique<RequestTarget>(Protocol::kMongodb);
}
std::unique_ptr<Target> MakeCqlTarget() { return std::make_unique<RequestTarget>(Protocol::kCql); }
std::unique_ptr<Target> MakeHbaseTarget() {
  return std::make_unique<RequestTarget>(Protocol::kHbase);
}

}  // namespace gemel::fuzz
