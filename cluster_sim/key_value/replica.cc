#include "cluster_sim/key_value/replica.h"

#include <algorithm>

namespace gemel::sim {
namespace {

constexpr std::size_t kRecordsPerPage = 256;
constexpr Duration kHandoffInterval = std::chrono::seconds(10);

}  // namespace

struct KeyValueReplica::ExchangeState {
  Scope scope;
  Done done;
  std::vector<NodeId> peers;
  /// How far each side has come with the last of the peers.
  std::optional<std::string> ours = "";
  std::optional<std::string> theirs = "";
};

KeyValueReplica::KeyValueReplica(Process& process, Membership& membership,
                                 const RingSettings& settings)
    : process_(process), membership_(membership), settings_(settings), shelf_(process) {
  process_.Serve<FetchRecord>([this](NodeId, const FetchRecord& fetch, const auto& respond) {
    respond(shelf_.Get(fetch.name));
  });
  process_.Serve<StoreRecord>([this](NodeId, const StoreRecord& store, const auto& respond) {
    shelf_.Merge(store.record);
    if (const auto own = store.stand_ins.find(process_.id()); own != store.stand_ins.end()) {
      const NodeId owner = own->second;
      shelf_.AddHint({owner, store.record.name});
      process_.Note("key held", "for {}", NodeName(owner));
      if (!is_handoff_scheduled_) ScheduleHandoff(kHandoffInterval);
    }
    respond({});
  });
  process_.Serve<SwapPages>([this](NodeId from, const SwapPages& swap, const auto& respond) {
    for (const Record& record : swap.records) shelf_.Merge(record);
    respond(PageFor(from, swap.scope, swap.after));
  });
  membership_.Watch([this](NodeId, PeerEvent event) {
    if (event == PeerEvent::kUp && is_handoff_scheduled_) ScheduleHandoff(Duration::zero());
  });
  ScheduleHandoff(Duration::zero());
}

ReplicatedRange KeyValueReplica::HomeOf(std::string_view name, int copies) {
  return membership_.PlacementOf({.copies = copies})->Find(settings_.partitioner->TokenOf(name));
}

void KeyValueReplica::ScheduleHandoff(Duration delay) {
  is_handoff_scheduled_ = true;
  handoff_ = process_.After(delay, [this] { HandOff(); });
}

void KeyValueReplica::HandOff() {
  is_handoff_scheduled_ = false;
  const std::vector<Shelf::Hint> hints = shelf_.Hints();
  if (!hints.empty()) ScheduleHandoff(kHandoffInterval);
  if (!settings_.hinted_handoff) return;

  for (const Shelf::Hint& hint : hints) {
    const auto store =
        std::make_shared<const StoreRecord>(Record{hint.name, shelf_.Get(hint.name)});
    // The owner may have left since. Then the key's first replica takes its place.
    const ReplicatedRange home = HomeOf(hint.name, store->record.versions.copies);
    const NodeId heir = home.IsWrittenTo(hint.owner) ? hint.owner : home.replicas.front();
    if (!membership_.IsUp(heir)) continue;
    process_.Call(heir, store, [this, hint, store](StoreRecord::Reply) {
      FinishHandoff(hint, store->record.versions);
    });
  }
}

void KeyValueReplica::FinishHandoff(const Shelf::Hint& hint, const Versions& delivered) {
  // What came in the meantime goes with the next attempt.
  if (shelf_.Get(hint.name) != delivered) return;
  shelf_.RemoveHint(hint);
  process_.Note("key handed back", "to {}", NodeName(hint.owner));
}

void KeyValueReplica::Cleanup() {
  std::set<std::string> held;
  for (Shelf::Hint& hint : shelf_.Hints()) held.insert(std::move(hint.name));
  std::vector<std::string> strays;
  shelf_.Visit("", [&](const Record& record) {
    const bool belongs = HomeOf(record.name, record.versions.copies).IsWrittenTo(process_.id());
    if (!belongs && !held.contains(record.name)) strays.push_back(record.name);
    return true;
  });
  for (const std::string& name : strays) shelf_.Erase(name);
}

KeyValueReplica::Page KeyValueReplica::PageFor(NodeId peer, Scope scope,
                                               const std::optional<std::string>& after) {
  Page page;
  if (!after) return page;
  std::size_t seen = 0;
  const bool is_last = shelf_.Visit(*after, [&](Record record) {
    page.next = record.name;
    const ReplicatedRange home = HomeOf(record.name, record.versions.copies);
    if (scope == Scope::kAll ? home.IsWrittenTo(peer)
                             : std::ranges::count(home.pending, peer) > 0) {
      page.records.push_back(std::move(record));
    }
    return ++seen < kRecordsPerPage;
  });
  if (is_last) page.next.reset();
  return page;
}

void KeyValueReplica::Exchange(Scope scope, Done done) {
  std::vector<NodeId> peers = membership_.Members();
  std::erase(peers, process_.id());
  ContinueExchange(std::make_shared<ExchangeState>(scope, std::move(done), std::move(peers)));
}

void KeyValueReplica::ContinueExchange(const std::shared_ptr<ExchangeState>& state) {
  if (!state->ours && !state->theirs) {
    state->peers.pop_back();
    state->ours = state->theirs = "";
  }
  if (state->peers.empty()) return state->done(std::nullopt);

  const NodeId peer = state->peers.back();
  Page ours = PageFor(peer, state->scope, state->ours);
  state->ours = ours.next;
  const auto is_over = std::make_shared<bool>(false);
  process_.Later(settings_.range_timeout, [state, is_over, peer] {
    if (!std::exchange(*is_over, true)) state->done(NodeName(peer) + " did not answer");
  });
  process_.Call(
      peer, std::make_shared<const SwapPages>(state->scope, std::move(ours.records), state->theirs),
      [this, state, is_over](const Page& theirs) {
        if (std::exchange(*is_over, true)) return;
        for (const Record& record : theirs.records) shelf_.Merge(record);
        state->theirs = theirs.next;
        ContinueExchange(state);
      });
}

}  // namespace gemel::sim
