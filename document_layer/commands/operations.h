// The commands that are under way, as currentOp lists them and killOp stops them.
//
// Most commands end in their first turn, where nobody could see them. So one is listed only from
// its second turn on, and the rest pay nothing.
#pragma once

#include <functional>
#include <memory>

#include "base/vigil.h"
#include "document_layer/commands/request.h"

namespace gemel::document {

/// Whether a pipeline or a mapReduce puts its result in a collection.
bool WritesItsResult(bson::Document command);

/// Whether a command can be given up halfway with nothing lost, as when its client has left.
bool OnlyReads(bson::Document command);

/// Lists a request for as long as it lives, if the thread keeps a roster.
class Listing final : public Roster::Entry {
 public:
  explicit Listing(const Request& request);
  Listing(const Listing&) = delete;
  ~Listing() override;

  const Request& request() const { return request_; }
  std::int32_t id() const { return id_; }

  /// The request fails in its next turn.
  void Kill();
  bool is_killed() const { return is_killed_; }

 private:
  const Request& request_;
  std::shared_ptr<Roster> roster_;
  std::int32_t id_ = 0;
  bool is_killed_ = false;
};

/// Kills the other requests of this one's server that are in a doomed session.
void KillOperationsIf(const Request& request,
                      const std::function<bool(std::string_view session_id)>& is_doomed);

/// Gives each a turn, in which a getMore finds that its cursor was killed.
void WakeOperations(const Request& request);

/// Whether it is an aggregate that starts with $currentOp.
bool ListsOperations(const Request& request);
/// The same stages, with a $documents of what is under way now in place of the first.
bson::Value WithOperationsListed(const Request& request, bson::Value stages, bson::Arena& arena);

void CurrentOp(Request& request);
void KillOp(Request& request);

}  // namespace gemel::document
