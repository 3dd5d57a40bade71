#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "bench/families/family.h"
#include "bench/report/tables.h"

namespace gemel::bench {
namespace {

// Requests are made beforehand and then repeat. There are enough to defeat the processor's caches.
constexpr std::int64_t kRequestsPerFamily = 50'000;
constexpr std::int64_t kUsualRecords = 100'000;
// With fewer, some requests would find nothing.
constexpr std::int64_t kFewestRecords = 1000;
constexpr double kUsualSeconds = 0.5;

/// What the trials on all targets share.
struct Contest {
  Options options;
  std::optional<Protocol> protocol;
  /// For each family, how many results each request had; 0 until some server has answered it.
  std::map<std::string_view, std::vector<std::int64_t>> counts;
};

class FamilyLink final : public Link {
 public:
  FamilyLink(std::unique_ptr<Conversation> conversation, std::size_t streams,
             const std::vector<std::string>& requests, std::vector<std::int64_t>& counts)
      : conversation_(std::move(conversation)),
        requests_(requests),
        counts_(counts),
        request_on_(streams) {}

  void Send(std::size_t stream, std::int64_t sequence) override {
    request_on_[stream] = sequence % requests_.size();
    conversation_->UseStream(stream);
    conversation_->Send(requests_[request_on_[stream]]);
  }

  std::optional<std::size_t> Receive() override {
    if (!conversation_->Receive(results_)) return std::nullopt;
    const std::size_t stream = conversation_->stream_of_last_reply();
    const std::size_t request = request_on_.at(stream);
    std::int64_t& count = counts_[request];
    if (results_ == 0) throw WrongAnswer(fmt::format("request {} found nothing", request));
    if (count != 0 && count != results_) {
      throw WrongAnswer(
          fmt::format("request {} had {} results, and {} before", request, results_, count));
    }
    count = std::exchange(results_, 0);
    return stream;
  }

  std::optional<int> descriptor() override { return conversation_->connection().descriptor(); }

 private:
  std::unique_ptr<Conversation> conversation_;
  const std::vector<std::string>& requests_;
  std::vector<std::int64_t>& counts_;
  std::vector<std::size_t> request_on_;  // By stream.
  std::int64_t results_ = 0;
};

std::vector<Family> ChosenFamilies(Protocol protocol, const Options& options) {
  const bool is_cql = protocol == Protocol::kCql;
  std::vector<Family> families = (is_cql ? CqlFamilies : DocumentFamilies)(*options.records);
  if (!is_cql && !options.only.empty()) {
    std::ranges::move(SessionFamilies(*options.records), std::back_inserter(families));
  }
  RequireKnownPhases(options.only, families);
  std::erase_if(families,
                [&](const Family& family) { return !IsChosen(options.only, family.name); });
  return families;
}

class FamilyTrial final : public Trial {
 public:
  FamilyTrial(Stage& stage, Contest& contest)
      : stage_(stage),
        contest_(contest),
        families_(ChosenFamilies(*contest.protocol, contest.options)),
        caretaker_(MakeDriver(*stage.site().server())) {
    stage.Show("load");
    SeededRandom random(contest.options.seed);
    caretaker_->Load(*contest.options.records, random);
    stage.site().Settle();
  }

  void PlayRound() override {
    for (const Family& family : families_) Play(family);
  }

 private:
  std::unique_ptr<FamilyDriver> MakeDriver(const client::Target& server) const {
    const auto make =
        server.protocol == Protocol::kCql ? MakeCqlFamilyDriver : MakeDocumentFamilyDriver;
    return make(server, stage_.terms());
  }

  void Play(const Family& family) {
    const Options& options = contest_.options;
    SeededRandom random(options.seed);
    // Those that read everything get through only a few.
    const std::int64_t most =
        family.connections && family.streams == 1 ? kFewestRecords : kRequestsPerFamily;
    std::vector<std::string> requests(std::min(*options.records, most));
    for (std::string& request : requests)
      request = caretaker_->Compile(family.make_request(random));
    if (!family.connections) caretaker_->ConfirmIndexUse(requests.front());
    std::vector<std::int64_t>& counts = contest_.counts[family.name];
    counts.resize(requests.size());

    const Pace pace{.connections = family.connections.value_or(options.connections),
                    .in_flight = family.streams,
                    .time = Seconds(*options.seconds)};
    stage_.Run(std::string(family.name), pace, [&](const client::Target* server) {
      std::unique_ptr<Conversation> conversation = family.converse == nullptr
                                                       ? MakeDriver(*server)
                                                       : family.converse(*server, stage_.terms());
      return std::make_unique<FamilyLink>(std::move(conversation), family.streams, requests,
                                          counts);
    });
  }

  Stage& stage_;
  Contest& contest_;
  std::vector<Family> families_;
  std::unique_ptr<FamilyDriver> caretaker_;
};

std::string Objection(Contest& contest, const Target& target) {
  if (!target.protocol) return "a bare engine has no features";
  if (!contest.protocol) contest.protocol = target.protocol;
  if (target.protocol != contest.protocol)
    return "each database has its own: give targets of one kind";
  ChosenFamilies(*target.protocol, contest.options);
  return "";
}

}  // namespace

Workload FamilyWorkload(Options& options) {
  if (options.uris.empty()) throw std::runtime_error("families needs a --target");
  options.records = options.records.value_or(kUsualRecords);
  options.seconds = options.seconds.value_or(kUsualSeconds);
  if (options.records < kFewestRecords) {
    throw std::runtime_error(fmt::format("the families need {} records", kFewestRecords));
  }
  const auto contest = std::make_shared<Contest>(Contest{options});
  return {
      .name = "families",
      .facts = {{"records", Format(*options.records, Unit::kCount)},
                {"phases", DescribePhases(options.connections, *options.seconds)},
                {"checked", "the number of results of each request, and the use of indexes"}},
      .keeps_data = true,
      .objection = [contest](const Target& target) { return Objection(*contest, target); },
      .begin = [contest](Stage& stage) { return std::make_unique<FamilyTrial>(stage, *contest); }};
}

}  // namespace gemel::bench
