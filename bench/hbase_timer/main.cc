// Gemel's side of `scripts/benchmark hbase`: gemel-hbase-timer URI ROWS
//
// It loads a table, and then for each line "OPERATION THREADS SECONDS" of its input prints a rate.
// scripts/real_servers/hbase/Timer.java does the very same through HBase's Java client.
#include <fmt/core.h>

#include <chrono>
#include <cstdio>
#include <future>
#include <iostream>
#include <map>
#include <vector>

#include "base/random.h"
#include "client/hbase_client.h"
#include "client/server_uri.h"

namespace gemel::bench {
namespace {

using client::HbaseClient;
using std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

constexpr std::size_t kColumns = 10;
constexpr std::size_t kValueBytes = 100;
constexpr std::size_t kRowsPerScan = 100;
constexpr std::uint64_t kKeys = 1'000'000'000;

std::string KeyOf(std::uint64_t number) { return "user" + std::to_string(kKeys + number); }

/// One thread's connection.
class Worker {
 public:
  Worker(const Endpoint& server, std::uint64_t rows, std::uint64_t seed)
      : client_(client::ConnectBySocket(server)), rows_(rows), random_(seed) {
    for (std::size_t i = 0; i < kColumns; ++i) {
      change_.front().mutations.push_back(
          {fmt::format("f:field{}", i), random_.Bytes(kValueBytes)});
    }
  }

  void Load() {
    for (const char* table : {"reads", "writes"}) client_.CreateTable(table, {{"f"}});
    for (std::uint64_t row = 0; row < rows_; ++row) PutRow("reads", row);
  }

  void Insert() { PutRow("writes", random_.Below(kKeys)); }

  void Rewrite() { PutRow("writes", random_.Below(rows_)); }

  void Update() {
    const hbase::Mutation& one = change_.front().mutations[random_.Below(kColumns)];
    client_.MutateRows("writes", {{KeyOf(random_.Below(rows_)), {one}}});
  }

  void Get() { Expect(client_.Get("reads", KeyOf(random_.Below(rows_))).size(), kColumns); }

  void Scan() {
    const hbase::ScanOptions from{.start = KeyOf(random_.Below(rows_ - kRowsPerScan))};
    std::size_t cells = 0;
    for (const auto& row : client_.ScanPacked("reads", from, kRowsPerScan)) cells += row.size();
    Expect(cells, kRowsPerScan * kColumns);
  }

 private:
  void PutRow(const char* table, std::uint64_t row) {
    change_.front().row = KeyOf(row);
    client_.MutateRows(table, change_);
  }

  static void Expect(std::size_t cells, std::size_t wanted) {
    if (cells != wanted) throw std::runtime_error(fmt::format("{} cells, not {}", cells, wanted));
  }

  HbaseClient client_;
  std::uint64_t rows_;
  SeededRandom random_;
  std::vector<hbase::RowMutation> change_{1};
};

void Run(const Endpoint& server, std::uint64_t rows) {
  const std::map<std::string, void (Worker::*)()> operations{{"insert", &Worker::Insert},
                                                             {"rewrite", &Worker::Rewrite},
                                                             {"update", &Worker::Update},
                                                             {"get", &Worker::Get},
                                                             {"scan", &Worker::Scan}};
  std::uint64_t seed = 0;
  Worker(server, rows, seed).Load();

  std::string name;
  std::size_t threads = 0;
  for (double seconds = 0; std::cin >> name >> threads >> seconds;) {
    const auto start = steady_clock::now();
    const auto work = [&, operation = operations.at(name)](std::uint64_t own_seed) {
      Worker worker(server, rows, own_seed);
      double done = 0;
      for (; steady_clock::now() - start < Seconds(seconds); ++done) (worker.*operation)();
      return done;
    };
    std::vector<std::future<double>> counts(threads);
    for (auto& count : counts) count = std::async(std::launch::async, work, ++seed);
    double total = 0;
    for (auto& count : counts) total += count.get();
    fmt::print("{}\n", total / Seconds(steady_clock::now() - start).count());
    std::fflush(stdout);
  }
}

}  // namespace
}  // namespace gemel::bench

int main(int count, char** arguments) try {
  if (count != 3) throw std::runtime_error("give a URI and a number of rows");
  gemel::bench::Run(gemel::client::ParseServerUri(arguments[1]).OnlyHost(),
                    std::stoull(arguments[2]));
} catch (const std::exception& error) {
  std::cerr << "gemel-hbase-timer: " << error.what() << '\n';
  return 1;
}
