#include "cluster_sim/columns/streaming.h"

#include <algorithm>

#include "cluster_sim/columns/write_request.h"
#include "wide_column_layer/rows/row_scanner.h"

namespace gemel::sim {
namespace {

struct Chunk {
  std::vector<StoredRow> rows;
  /// Empty after the last chunk.
  std::string next_key;
};

struct ChunkRequest {
  using Reply = Chunk;
  StorageId table_id;
  std::vector<KeyRange> ranges;
  LeafSet leaves;
  std::string first_key;

  StorageId table() const { return table_id; }
};

struct PaxosChunk {
  using Reply = Ack;
  std::vector<StoredRow> rows;
};

Chunk ReadChunk(const storage::Reader& disk, const ChunkRequest& request) {
  Chunk chunk;
  const LeafSet& leaves = request.leaves;
  std::size_t work = 0;
  for (const KeyRange& range : request.ranges) {
    if (range.IsPastEnd(request.first_key)) continue;
    const auto cursor = disk.Scan(kDefaultSpace, range);
    for (cursor->Seek(std::max(range.begin, request.first_key)); cursor->valid(); cursor->Next()) {
      if (work >= cql::kWorkPerTurn) return {std::move(chunk.rows), std::string(cursor->key())};
      work += cql::kWorkPerSeek + cursor->value().size();
      if (!leaves.empty() && !leaves[MerkleTree::LeafOf(cursor->key(), leaves.size())]) continue;
      chunk.rows.push_back({std::string(cursor->key()), std::string(cursor->value())});
    }
  }
  return chunk;
}

class Streamer final : public std::enable_shared_from_this<Streamer> {
 public:
  Streamer(LocalNode& local, Stream stream, Done done)
      : local_(local), stream_(std::move(stream)), done_(std::move(done)) {}

  void Fetch() {
    Ask(
        stream_.from,
        ChunkRequest{stream_.table->id, stream_.ranges, stream_.leaves, chunk_.next_key},
        [this](NodeId, const Chunk& chunk) {
          chunk_ = chunk;
          return true;
        },
        &Streamer::Deliver);
  }

 private:
  template <class Request>
  void Ask(NodeId node, Request request, decltype(Poll<Request>::Plan::on_reply) on_reply,
           void (Streamer::*next)()) {
    if (!local_.membership.IsUp(node)) return done_(NodeName(node) + " is down");
    const auto then = [self = shared_from_this(), node, next](const std::set<NodeId>& silent) {
      silent.empty() ? (*self.*next)() : self->done_(NodeName(node) + " did not answer");
    };
    Poll<Request>::Run(local_.process, std::move(request),
                       {.nodes = {node},
                        .timeout = local_.settings.range_timeout,
                        .insists = true,
                        .on_reply = std::move(on_reply),
                        .then = then});
  }

  void Deliver() {
    rows_copied_ += chunk_.rows.size();
    if (chunk_.rows.empty()) return GoOn();
    if (chunk_.rows.front().key.starts_with(kPaxosPrefix)) {
      return Ask(stream_.to, PaxosChunk{std::move(chunk_.rows)}, nullptr, &Streamer::GoOn);
    }
    Ask(stream_.to, WriteRequest{std::move(chunk_.rows)}, nullptr, &Streamer::GoOn);
  }

  void GoOn() {
    if (!chunk_.next_key.empty()) return Fetch();
    if (rows_copied_ > 0) {
      local_.process.Count("row streamed", rows_copied_);
      local_.process.Note(stream_.note, "{} of {} from {} to {}", CountOfRows(rows_copied_),
                          stream_.table->name, NodeName(stream_.from), NodeName(stream_.to));
    }
    done_(std::nullopt);
  }

  LocalNode& local_;
  Stream stream_;
  Done done_;
  Chunk chunk_;
  std::size_t rows_copied_ = 0;
};

// Each task starts in an event of its own, so that the stack stays shallow.
void RunFrom(Process& process, const std::shared_ptr<const std::vector<Task>>& tasks,
             std::size_t next, const Done& done) {
  if (next == tasks->size()) return done(std::nullopt);
  (*tasks)[next]([&process, tasks, next, done](const std::optional<std::string>& failure) {
    if (failure) return done(failure);
    process.Later(Duration::zero(),
                  [&process, tasks, next, done] { RunFrom(process, tasks, next + 1, done); });
  });
}

}  // namespace

void RunInOrder(Process& process, std::vector<Task> tasks, const Done& done) {
  RunFrom(process, std::make_shared<const std::vector<Task>>(std::move(tasks)), 0, done);
}

Task StreamingTask(LocalNode& local, Stream stream) {
  return [&local, stream = std::move(stream)](const Done& done) {
    std::make_shared<Streamer>(local, stream, done)->Fetch();
  };
}

void ServeStreams(LocalNode& local, SchemaSync& schema) {
  schema.Serve<ChunkRequest>(
      [&local](const TablePtr&, const ChunkRequest& request, const Responder<Chunk>& reply) {
        reply(ReadChunk(local.process.disk(), request));
      });
  local.process.Serve<PaxosChunk>(
      [&local](NodeId, const PaxosChunk& chunk, const Responder<Ack>& reply) {
        for (const auto& [key, row] : chunk.rows) local.process.Merge(key, row);
        reply({});
      });
}

}  // namespace gemel::sim
