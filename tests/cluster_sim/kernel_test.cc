#include "cluster_sim/kernel/kernel.h"

#include <gmock/gmock.h>

#include <algorithm>

#include "base/random.h"
#include "storage/open_engine.h"

namespace gemel::sim {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::IsEmpty;

struct Double {
  using Reply = int;
  int number;
};

class KernelTest : public testing::Test {
 protected:
  KernelTest() {
    kernel.network().weather() = {.local_latency = 1ms, .remote_latency = 30ms};
    for (const char* datacenter : {"east", "east", "west"}) {
      SwitchOn(kernel.AddMachine("node", datacenter, storage::OpenEngine({})).id());
    }
  }

  void SwitchOn(NodeId node) {
    kernel.SwitchOn(node);
    Process& process = kernel.process(node);
    process.On<int>([this](NodeId, int number) { heard.push_back(number); });
    process.Serve<Double>(
        [](NodeId, const Double& ask, const auto& respond) { respond(2 * ask.number); });
  }

  void Call(NodeId to, int number) {
    first().Call(to, std::make_shared<const Double>(number),
                 [this](int reply) { heard.push_back(reply); });
  }

  void Write(std::string_view key) { first().Put(key, "value"); }

  Process& first() { return kernel.process(0); }
  void RunFor(Duration time) { kernel.events().RunUntil(kernel.events().now() + time); }

  SeededRandom random{1};
  Kernel kernel{random, {.sync_time = 5ms}};
  std::vector<int> heard;
};

TEST_F(KernelTest, AMessageTakesItsLinksTime) {
  kernel.network().SetLatency(1, 0, 10ms);
  first().Send(2, 3);
  kernel.process(1).Send(0, 2);
  first().Send(1, 1);
  RunFor(29ms);
  EXPECT_THAT(heard, ElementsAre(1, 2));
  RunFor(1ms);
  EXPECT_THAT(heard, ElementsAre(1, 2, 3));
}

TEST_F(KernelTest, BadWeatherLosesRepeatsAndReorders) {
  kernel.network().weather() = {.jitter = 10ms, .loss = 0.2, .duplication = 0.2};
  for (int number = 0; number < 1000; ++number) first().Send(1, number);
  RunFor(1s);
  EXPECT_FALSE(std::ranges::is_sorted(heard));
  const std::set<int> distinct(heard.begin(), heard.end());
  EXPECT_NEAR(distinct.size(), 800, 50);
  EXPECT_NEAR(heard.size() - distinct.size(), 160, 50);
}

TEST_F(KernelTest, ACallIsAnsweredOnceHoweverOftenItArrives) {
  kernel.network().weather().duplication = 1;
  Call(1, 21);
  RunFor(1s);
  EXPECT_THAT(heard, ElementsAre(42));
}

TEST_F(KernelTest, AReplyDoesNotReachALaterLife) {
  Call(2, 21);
  kernel.SwitchOff(0);
  SwitchOn(0);
  RunFor(1s);
  EXPECT_THAT(heard, IsEmpty());
}

TEST_F(KernelTest, ACutIsOneWayAndCatchesWhatIsUnderWay) {
  first().Send(1, 1);
  kernel.Cut(0, 1);
  kernel.process(1).Send(0, 2);
  RunFor(1s);
  kernel.Heal();
  first().Send(1, 3);
  RunFor(1s);
  EXPECT_THAT(heard, ElementsAre(2, 3));
}

TEST_F(KernelTest, APausedNodeCatchesUpInOrder) {
  kernel.Pause(1);
  const Timer kept = kernel.process(1).After(2ms, [this] { heard.push_back(2); });
  Timer dropped = kernel.process(1).After(3ms, [this] { heard.push_back(3); });
  first().Send(1, 1);
  RunFor(1s);
  EXPECT_THAT(heard, IsEmpty());
  dropped.Cancel();
  kernel.Resume(1);
  RunFor(0s);
  EXPECT_THAT(heard, ElementsAre(1, 2));
}

TEST_F(KernelTest, NobodyHearsOfAWriteThatACrashUndoes) {
  Write("synced");
  first().Send(1, 1);
  RunFor(6ms);
  Write("lost");
  first().Send(1, 2);
  RunFor(4ms);
  kernel.SwitchOff(0);
  RunFor(1s);
  EXPECT_THAT(heard, ElementsAre(1));
  EXPECT_TRUE(first().disk().Get(storage::kDefaultSpace, "synced"));
  EXPECT_FALSE(first().disk().Get(storage::kDefaultSpace, "lost"));
}

TEST_F(KernelTest, SkewMovesOneCalendarAndNoTimer) {
  kernel.SetClockSkew(0, -3s);
  first().Later(1s, [this] { heard.push_back(1); });
  RunFor(1s);
  EXPECT_EQ(kernel.process(1).Now() - first().Now(), 3s);
  EXPECT_THAT(heard, ElementsAre(1));
}

}  // namespace
}  // namespace gemel::sim
