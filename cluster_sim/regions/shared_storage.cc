#include "cluster_sim/regions/shared_storage.h"

#include <algorithm>
#include <map>
#include <tuple>

namespace gemel::sim::regions {
namespace {

constexpr NodeId kCopies = 3;
constexpr Duration kTimeToRepeat = std::chrono::milliseconds(300);

struct FenceFiles {
  using Reply = RegionFiles;
  RegionId region;
  Epoch epoch;
};

struct WriteFiles {
  struct Reply {
    bool is_fenced;
  };
  RegionId region;
  RegionFiles files;
};

struct Copy {
  Epoch promised = 0;
  RegionFiles files;

  void Fields(auto& coder) { Code(coder, promised, files); }
};

std::string KeyOf(RegionId region) { return fmt::format("region/{}", region); }

}  // namespace

bool RegionFiles::IsOlderThan(const RegionFiles& other) const {
  // Of two with the same edits, the one that was flushed is the later.
  return std::tuple(epoch, edits, other.log.size()) <
         std::tuple(other.epoch, other.edits, log.size());
}

void ServeSharedStorage(Process& process, const Settings& settings) {
  process.Serve<FenceFiles>([&process](NodeId, const FenceFiles& fence, const auto& respond) {
    auto copy = LoadRecord<Copy>(process, KeyOf(fence.region));
    copy.promised = std::max(copy.promised, fence.epoch);
    SaveRecord(process, KeyOf(fence.region), copy);
    respond(copy.files);
  });
  process.Serve<WriteFiles>([&](NodeId, const WriteFiles& write, const auto& respond) {
    auto copy = LoadRecord<Copy>(process, KeyOf(write.region));
    const bool is_fenced = settings.has_fencing && write.files.epoch < copy.promised;
    if (!is_fenced && copy.files.IsOlderThan(write.files)) {
      copy = {std::max(copy.promised, write.files.epoch), write.files};
      SaveRecord(process, KeyOf(write.region), copy);
    }
    respond({is_fenced});
  });
}

/// One request to all the copies of a region.
template <class Request>
class StorageClient::Round : public std::enable_shared_from_this<Round<Request>> {
 public:
  using Replies = std::map<NodeId, typename Request::Reply>;
  using Then = std::function<void(const Replies&)>;

  static void Start(StorageClient& client, Request request, Then then) {
    const auto round = std::make_shared<Round>(client, std::move(request), std::move(then));
    client.round_ = round;
    round->Ask();
  }

  Round(const StorageClient& client, Request request, Then then)
      : process_(client.process_),
        servers_(client.settings_.servers),
        request_(std::make_shared<const Request>(std::move(request))),
        then_(std::move(then)) {}

 private:
  NodeId copies() const { return std::min(kCopies, servers_); }

  void Ask() {
    for (NodeId i = 0; i < copies(); ++i) {
      const NodeId holder = (request_->region + i) % servers_;
      process_.Call(holder, request_, [holder, weak = this->weak_from_this()](const auto& reply) {
        if (const auto round = weak.lock()) round->Hear(holder, reply);
      });
    }
    repeat_ = process_.After(kTimeToRepeat, [this] { Ask(); });
  }

  void Hear(NodeId holder, const typename Request::Reply& reply) {
    replies_.emplace(holder, reply);
    if (replies_.size() <= copies() / 2 || !then_) return;
    repeat_.Cancel();
    std::exchange(then_, nullptr)(replies_);
  }

  Process& process_;
  NodeId servers_;
  std::shared_ptr<const Request> request_;
  Then then_;
  Replies replies_;
  Timer repeat_;
};

void StorageClient::Fence(RegionId region, Epoch epoch,
                          std::function<void(const RegionFiles&)> then) {
  Round<FenceFiles>::Start(*this, {region, epoch}, [then = std::move(then)](const auto& replies) {
    const RegionFiles* newest = &replies.begin()->second;
    for (const auto& [holder, files] : replies) {
      if (newest->IsOlderThan(files)) newest = &files;
    }
    then(*newest);
  });
}

void StorageClient::Write(RegionId region, const RegionFiles& files,
                          std::function<void(bool is_fenced)> then) {
  Round<WriteFiles>::Start(*this, {region, files}, [then = std::move(then)](const auto& replies) {
    then(std::ranges::any_of(replies, [](const auto& reply) { return reply.second.is_fenced; }));
  });
}

}  // namespace gemel::sim::regions
