// Targets in this process. Their counters are the kernel's for the whole process, and the engines'.
#include <fmt/core.h>
#include <linux/magic.h>
#include <malloc.h>
#include <sys/vfs.h>

#include <algorithm>
#include <ctime>
#include <thread>

#include "base/files.h"
#include "bench/targets/machine.h"
#include "bench/targets/sites.h"
#include "server/server.h"
#include "storage/engine_facts.h"

namespace gemel::bench {
namespace {

using namespace std::chrono_literals;
using Statistics = std::vector<storage::Statistic>;
using storage::EngineKind;

constexpr double kKibibyte = 1024;
constexpr auto kPauseForCompactions = 1ms;

double SecondsOn(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return std::chrono::duration<double>(time.tv_sec * 1s + time.tv_nsec * 1ns).count();
}

std::optional<double> Find(const Statistics& statistics, std::string_view name) {
  const auto found = std::ranges::find(statistics, name, &storage::Statistic::name);
  if (found == statistics.end()) return std::nullopt;
  return found->value;
}

class ProcessSite : public Site {
 public:
  explicit ProcessSite(bool shares_memory) {
    if (shares_memory) return;
    malloc_trim(0);  // Or this site would grow into what the last one freed, unseen.
    empty_resident_ = Memory("VmRSS");
    empty_heap_ = Memory("RssAnon");
  }

  Counters ReadCounters() override {
    return {.cpu_seconds = SecondsOn(CLOCK_PROCESS_CPUTIME_ID),
            .resident_bytes = GrowthOf("VmRSS", empty_resident_),
            .heap_bytes = GrowthOf("RssAnon", empty_heap_)};
  }

 private:
  static std::optional<double> Memory(std::string_view label) {
    const std::optional<double> kibibytes = KernelNumber("/proc/self/status", label);
    return kibibytes ? std::optional(*kibibytes * kKibibyte) : std::nullopt;
  }

  static std::optional<double> GrowthOf(std::string_view label, std::optional<double> empty) {
    if (!empty) return std::nullopt;
    return std::max(0.0, Memory(label).value() - *empty);
  }

  std::optional<double> empty_resident_;
  std::optional<double> empty_heap_;
};

/// A site with engines, whose files are in a temporary folder.
class LocalSite : public ProcessSite {
 public:
  LocalSite(LocalWish wish, const Terms& terms, bool shares_memory)
      : ProcessSite(shares_memory), wish_(std::move(wish)), terms_(terms) {}

  Counters ReadCounters() final {
    const Statistics statistics = ReadStatistics();
    const bool is_btree = wish_.engine == EngineKind::kLmdb;
    Counters counters = ProcessSite::ReadCounters();
    // Behind a socket, the client's thread is not the server's.
    if (wish_.listens) *counters.cpu_seconds -= SecondsOn(CLOCK_THREAD_CPUTIME_ID);
    counters.bytes_written = WritesThroughMap() ? DeviceBytes("write_bytes") : FileBytes("wchar");
    counters.bytes_read = is_btree ? DeviceBytes("read_bytes") : FileBytes("rchar");
    counters.places_per_read = Find(statistics, is_btree ? "tree_depth" : "sorted_runs");
    counters.compaction_debt_bytes = is_btree ? 0 : Find(statistics, "pending_compaction_bytes");
    return counters;
  }

  bool Settle() final {
    Flush();
    // Between two compactions there is a moment when none is running.
    for (int idle_looks = 0; wish_.engine == EngineKind::kRocksdb && idle_looks < 2;) {
      std::this_thread::sleep_for(kPauseForCompactions);
      idle_looks = Find(ReadStatistics(), "running_compactions") > 0 ? 0 : idle_looks + 1;
    }
    return true;
  }

  // A map is written to only after its disk space is reserved, far ahead of what is in use.
  std::optional<double> BytesStored() final {
    if (WritesThroughMap()) return Find(ReadStatistics(), "file_bytes");
    return BytesInFolder();
  }

 protected:
  virtual Statistics ReadStatistics() = 0;
  virtual void Flush() = 0;
  virtual std::uint64_t BytesInFolder() { return BytesOnDisk(folder()); }
  const std::filesystem::path& folder() const { return folder_.path(); }

  // A row cache would hide the very differences between the trees that these targets show.
  storage::EngineOptions EngineWithoutCache() const {
    return {
        .kind = wish_.engine,
        .folder = folder_.path(),
        .durability = terms_.syncs ? storage::Durability::kSynced : storage::Durability::kUnsynced,
        .row_cache_bytes = 0};
  }

 private:
  bool WritesThroughMap() const { return wish_.engine == EngineKind::kLmdb && !terms_.syncs; }

  /// What passed through read, write and their kin. Sockets use other calls.
  static std::optional<double> FileBytes(std::string_view label) {
    return KernelNumber("/proc/self/io", label);
  }

  /// A mapped file is used without system calls, so only its traffic with the disk can be counted.
  std::optional<double> DeviceBytes(std::string_view label) const {
    struct statfs system{};
    const bool has_disk =
        statfs(folder_.path().c_str(), &system) == 0 && system.f_type != TMPFS_MAGIC;
    return has_disk ? FileBytes(label) : std::nullopt;
  }

  LocalWish wish_;
  Terms terms_;
  TemporaryFolder folder_;
};

class BareEngine final : public LocalSite {
 public:
  using LocalSite::LocalSite;
  storage::Engine* engine() override { return engine_.get(); }

 private:
  Statistics ReadStatistics() override { return engine_->Statistics(); }
  void Flush() override { engine_->Flush(); }

  std::unique_ptr<storage::Engine> engine_ = storage::OpenEngine(EngineWithoutCache());
};

class LayerInProcess final : public LocalSite {
 public:
  LayerInProcess(const LocalWish& wish, const Terms& terms, bool shares_memory)
      : LocalSite(wish, terms, shares_memory),
        layer_(LayerSpeaking(*wish.protocol)),
        // An oplog would double what one layer stores, and is no part of either design.
        instance_(layer_, EngineWithoutCache(), clock_, {.oplog_mebibytes = 0}),
        server_{.protocol = *wish.protocol,
                .connect = [this] { return client::ConnectInProcess(instance_.service()); },
                .database = UniqueScratchName()} {}

  const client::Target* server() override { return &server_; }

 private:
  Statistics ReadStatistics() override { return instance_.engine().Statistics(); }

  // With no thread of its own, the layer has done no housekeeping yet.
  void Flush() override {
    layer_.follow_clock(instance_.service());
    instance_.service().Commit();
    instance_.engine().Flush();
  }

  const Layer& layer_;
  SystemClock clock_;
  LayerInstance instance_;
  client::Target server_;
};

/// What `gemel serve` runs, on a thread of this process.
class Served final : public LocalSite {
 public:
  Served(const LocalWish& wish, const Terms& terms, bool shares_memory)
      : LocalSite(wish, terms, shares_memory),
        both_(OptionsFor(wish, terms)),
        database_(wish.protocol == Protocol::kMongodb ? both_.documents() : both_.columns()),
        server_(client::RemoteTarget(client::ParseServerUri(database_.Status().uri))) {
    server_.database = UniqueScratchName();
  }

  const client::Target* server() override { return &server_; }

 private:
  server::ServeOptions OptionsFor(const LocalWish& wish, const Terms& terms) {
    server::ServeOptions options{.folder = folder(), .temporary = !terms.syncs};
    options.documents.port = options.columns.port = 0;
    (wish.protocol == Protocol::kMongodb ? options.documents : options.columns).engine =
        storage::EngineName(wish.engine);
    if (wish.cluster == "nodes") {
      options.ring.nodes = wish.cluster_size;
    } else if (!wish.cluster.empty()) {
      options.document_cluster = fmt::format("{} {}", wish.cluster, wish.cluster_size);
    }
    return options;
  }

  Statistics ReadStatistics() override { return database_.Status().statistics; }
  void Flush() override { database_.Control("flush", {}); }

  std::uint64_t BytesInFolder() override {
    const Layer& unused = server_.protocol == Protocol::kCql ? kDocumentLayer : kWideColumnLayer;
    return BytesOnDisk(both_.folder()) - BytesOnDisk(both_.folder() / unused.name);
  }

  server::Server both_;
  server::Database& database_;
  client::Target server_;
};

std::string Describe(const LocalWish& wish) {
  const std::string engine = storage::EngineVersion(wish.engine);
  if (!wish.protocol) return engine + " alone, in process";
  const std::string layer =
      fmt::format("Gemel's {} on {}", LayerSpeaking(*wish.protocol).name, engine);
  if (!wish.listens) return layer + ", in process, with no row cache or oplog";
  if (wish.cluster.empty()) return layer + ", over loopback";
  return fmt::format("{}, over loopback, as {} simulated {}", layer, wish.cluster_size,
                     wish.cluster);
}

}  // namespace

Target ThisProcess() {
  return {.name = "in process",
          .description = "one core",
          .is_in_this_process = true,
          .syncing = Target::Syncing::kStoresNothing,
          .open = [](const Terms&, bool shares_memory) {
            return std::make_unique<ProcessSite>(shares_memory);
          }};
}

Target LocalTarget(const LocalWish& wish) {
  const auto open = [wish](const Terms& terms, bool shares_memory) -> std::unique_ptr<Site> {
    if (!wish.protocol) return std::make_unique<BareEngine>(wish, terms, shares_memory);
    if (wish.listens) return std::make_unique<Served>(wish, terms, shares_memory);
    return std::make_unique<LayerInProcess>(wish, terms, shares_memory);
  };
  return {.description = Describe(wish),
          .protocol = wish.protocol,
          .is_in_this_process = true,
          .open = open};
}

}  // namespace gemel::bench
