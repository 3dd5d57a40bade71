// What HBase's transcripts cannot show: work in steps, snapshots, failures and broken-up input.
#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <map>
#include <set>

#include "storage/open_engine.h"
#include "wide_column_layer/hbase/error.h"
#include "wide_column_layer/hbase/gateway/service.h"
#include "wide_column_layer/hbase/gateway/thrift.h"
#include "wide_column_layer/hbase/gateway/wire.h"

namespace gemel::hbase {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

struct Bench {
  explicit Bench(std::int32_t versions = 1) { db.CreateTable("t", {{"f", versions}}); }

  std::vector<Row> TakeAll(ScannerId id) {
    std::optional<std::vector<PackedRow>> rows;
    for (turns = 0; !rows; ++turns) rows = db.TakeRows(id, SIZE_MAX);
    return Unpack(*rows);
  }

  std::size_t CountEntries() const {
    const auto keys = storage::KeyRange::WithPrefix(db.GetTable("t").stores.front().Prefix());
    const auto cursor = engine->Scan(storage::kDefaultSpace, keys);
    std::size_t count = 0;
    for (cursor->SeekToFirst(); cursor->valid(); cursor->Next()) ++count;
    return count;
  }

  ManualClock clock{Time(1000s)};
  std::unique_ptr<storage::Engine> engine = storage::OpenEngine({});
  Gateway gateway{*engine, clock};
  Database& db = gateway.database();
  int turns = 0;
};

/// Short, and full of the bytes that mean something in a key.
std::string AwkwardBytes(int least) {
  return *rc::gen::container<std::string>(*rc::gen::inRange(least, 3),
                                          rc::gen::element('\0', '\1', '\xff'));
}

RC_GTEST_PROP(HbaseTable, IsASortedMapInWhichAMarkerHidesAllUpToItsTime, ()) {
  constexpr std::int32_t kVersions = 2;
  Bench bench(kVersions);
  using Place = std::pair<std::string, std::string>;
  std::map<Place, std::map<Timestamp, std::string, std::greater<>>> puts;
  std::map<Place, std::set<Timestamp>> markers;
  for (int step = *rc::gen::inRange(0, 200); step > 0; --step) {
    const std::string row = AwkwardBytes(1);
    const Timestamp at = *rc::gen::resize(100, rc::gen::inRange(0, 12));
    Mutation mutation{"f:" + AwkwardBytes(0), std::to_string(step)};
    if (step % 5 == 0) mutation.value.reset();
    if (step % 20 == 0) mutation.column = "f";
    bench.db.Mutate("t", {row, {mutation}}, at);
    if (mutation.value) puts[{row, mutation.column}][at] = *mutation.value;
    if (!mutation.value) markers[{row, mutation.column}].insert(at);
    if (step % 30 == 0) bench.gateway.Flush();
  }
  if (*rc::gen::arbitrary<bool>()) bench.gateway.Compact();

  std::vector<Row> newest;
  for (const auto& [place, versions] : puts) {
    const auto& [row, column] = place;
    std::vector<Cell> live;
    for (const auto& [at, value] : versions) {
      const auto hides = [&](const std::set<Timestamp>& of) {
        return of.lower_bound(at) != of.end();
      };
      if (live.size() == kVersions || hides(markers[place]) || hides(markers[{row, "f"}])) break;
      live.push_back({column, at, value});
    }
    RC_ASSERT(bench.db.Get("t", row, {{column}}, kVersions + 1) == live);
    if (live.empty()) continue;
    if (newest.empty() || newest.back().key != row) newest.push_back({row});
    newest.back().cells.push_back(live.front());
  }
  RC_ASSERT(bench.TakeAll(bench.db.OpenScanner("t", {})) == newest);
  std::ranges::reverse(newest);
  RC_ASSERT(bench.TakeAll(bench.db.OpenScanner("t", {.is_reversed = true})) == newest);
}

TEST(HbaseScanner, ReadsTheTableAsItWasWhenOpened) {
  Bench bench;
  for (const char* row : {"a", "b"}) bench.db.Mutate("t", {row, {{"f:x", "old"}}}, 1);
  const ScannerId id = bench.db.OpenScanner("t", {});
  bench.db.Mutate("t", {"a", {{"f:x", "new"}}}, 1);
  bench.db.Mutate("t", {"b", {{"f"}}}, 2);
  bench.db.Mutate("t", {"c", {{"f:x", "new"}}}, 1);
  bench.gateway.Compact();
  const std::vector<Cell> old{{"f:x", 1, "old"}};
  EXPECT_THAT(bench.TakeAll(id), ElementsAre(Row{"a", old}, Row{"b", old}));

  bench.clock.Advance(1h);
  bench.db.Tick();
  EXPECT_THAT([&] { bench.TakeAll(id); }, ThrowsMessage<Error>(HasSubstr("ID is invalid")));
  bench.gateway.Compact();
  EXPECT_EQ(bench.CountEntries(), 2);
}

TEST(HbaseScanner, YieldsWhileItFindsNothing) {
  Bench bench;
  for (int row = 10'000; row < 40'000; ++row) {
    bench.db.Mutate("t", {std::to_string(row), {{"f:x", row == 39'999 ? "needle" : "hay"}}}, 1);
  }
  const ScannerId id = bench.db.OpenScanner("t", {.filter = "ValueFilter(=, 'binary:needle')"});
  EXPECT_THAT(bench.TakeAll(id), ElementsAre(testing::Field(&Row::key, "39999")));
  EXPECT_GT(bench.turns, 1);
}

TEST(HbaseTable, CompactsItselfOnceEnoughIsWritten) {
  Bench bench;
  const RowMutation mebibyte{"r", {{"f:x", std::string(1 << 20, 'x')}}};
  for (Timestamp at = 0; at < 128; ++at) {
    bench.db.Tick();
    bench.db.Mutate("t", mebibyte, at);
    if (at == 64) bench.db.Reload();
  }
  EXPECT_EQ(bench.CountEntries(), 128);
  bench.db.Tick();
  EXPECT_EQ(bench.CountEntries(), 1);
}

RC_GTEST_PROP(HbaseFilter, AnyTextIsParsedOrRefused, ()) {
  std::string text;
  for (int i = *rc::gen::inRange(0, 12); i > 0; --i) {
    text += *rc::gen::element<std::string>("(", ")", "'", ",", " AND ", " OR ", "SKIP ", "=", "1",
                                           "ValueFilter(", "'binary:", "KeyOnlyFilter()", "\xff");
  }
  try {
    RC_ASSERT(ParseFilter(text, false) != nullptr);
  } catch (const Error& error) {
    RC_ASSERT(error.kind() == kIllegalArgument);
  }
}

TEST(HbaseFilter, DeepNestingIsRefused) {
  EXPECT_THAT([] { ParseFilter(std::string(1'000'000, '('), false); },
              ThrowsMessage<Error>(HasSubstr("nests at most")));
}

/// A session, and a stub that writes calls to `input` and reads replies from `output`.
struct Caller final : Channel {
  Caller(Gateway& gateway, Encoding encoding)
      : stub(MakeProtocol(encoding, transport)), session(gateway.Connect(*this)) {
    transport->WriteTo(input);
  }

  std::string& Output() override { return output; }
  void Wake() override {}
  void SetAlarm(Duration) override { has_alarm = true; }
  void CancelAlarm() override {}
  void Close() override { is_closed = true; }
  Endpoint LocalEndpoint() const override { return {}; }

  /// Offers the input as it would arrive, so many bytes at a time.
  void Deliver(std::size_t piece) {
    for (std::size_t arrived = 0; arrived < input.size();) {
      arrived = std::min(arrived + piece, input.size());
      while (const std::size_t taken =
                 session->Receive(std::string_view(input).substr(0, arrived))) {
        input.erase(0, taken);
        arrived -= taken;
      }
    }
    transport->ReadFrom(output);
  }

  std::string input;
  std::string output;
  bool has_alarm = false;
  bool is_closed = false;
  std::shared_ptr<ByteTransport> transport = std::make_shared<ByteTransport>();
  thrift::HbaseClient stub;
  std::unique_ptr<Session> session;
};

std::vector<thrift::Change> PutOf(const std::string& value) {
  std::vector<thrift::Change> changes(1);
  changes[0].column = "f:x";
  changes[0].value = value;
  return changes;
}

RC_GTEST_PROP(HbaseGateway, ACallMayArriveInAnyPieces,
              (const std::string& value, bool is_compact)) {
  Bench bench;
  Caller caller(bench.gateway, is_compact ? Encoding::kCompact : Encoding::kBinary);
  caller.stub.send_mutateRow("t", "r", PutOf(value), {});
  caller.stub.send_get("t", "r", "f:x", {});
  caller.Deliver(*rc::gen::inRange(1, 40));
  caller.stub.recv_mutateRow();
  std::vector<thrift::Version> found;
  caller.stub.recv_get(found);
  RC_ASSERT(found.at(0).value == value);
}

RC_GTEST_PROP(HbaseGateway, ADamagedCallIsAnsweredRefusedOrAwaited, (char byte, bool is_compact)) {
  Bench bench;
  Caller caller(bench.gateway, is_compact ? Encoding::kCompact : Encoding::kBinary);
  caller.stub.send_mutateRow("t", "r", PutOf("v"), {});
  caller.input[*rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, caller.input.size()))] = byte;
  const std::size_t taken = caller.session->Receive(caller.input);
  RC_ASSERT(caller.output.empty() == (taken == 0));
}

TEST(HbaseGateway, WritesAwaitOneCommitAndAreRetractedIfItFails) {
  Bench bench;
  bench.gateway.Commit();
  Caller caller(bench.gateway, Encoding::kBinary);
  for (const char* row : {"a", "b"}) caller.stub.send_mutateRow("t", row, PutOf("v"), {});
  caller.Deliver(caller.input.size());
  EXPECT_TRUE(bench.gateway.HasUncommittedWrites());

  const std::string errors = caller.session->Retract(caller.output, "the disk is full");
  caller.transport->ReadFrom(errors);
  for (int call = 0; call < 2; ++call) {
    EXPECT_THAT([&] { caller.stub.recv_mutateRow(); },
                ThrowsMessage<std::exception>(HasSubstr("the disk is full")));
  }
  EXPECT_TRUE(caller.transport->unread().empty());
}

TEST(HbaseGateway, APutWaitsOutTheMillisecondOfADelete) {
  Bench bench;
  Caller caller(bench.gateway, Encoding::kBinary);
  caller.stub.send_deleteAllRow("t", "r", {});
  caller.stub.send_mutateRow("t", "r", PutOf("v"), {});
  caller.Deliver(caller.input.size());
  ASSERT_TRUE(caller.has_alarm);

  bench.clock.Advance(1ms);
  caller.session->Alarm();
  caller.Deliver(caller.input.size());
  EXPECT_THAT(bench.db.Get("t", "r", {}), ElementsAre(Cell{"f:x", bench.db.Now(), "v"}));
}

}  // namespace
}  // namespace gemel::hbase
