#include "validate/hbase_dialect.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <deque>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "base/bytes.h"
#include "base/strings.h"
#include "client/hbase_client.h"
#include "client/scratch_name.h"
#include "wide_column_layer/types/strings.h"

namespace gemel::validate {
namespace {

using client::HbaseClient;
using hbase::Printable;
using hbase::Timestamp;

// The years 2001 to 2286. Transcripts give their own timestamps outside them.
constexpr Timestamp kEarliestNow = 1'000'000'000'000;
constexpr Timestamp kLatestNow = 10 * kEarliestNow;

constexpr std::string_view kFilterOption = "--filter=";
constexpr std::string_view kOk = "ok\n";
constexpr std::string_view kNothing = "nothing\n";

std::vector<std::string_view> WordsBetween(std::string_view separator, std::string_view text) {
  std::vector<std::string_view> words = Split(text, separator);
  std::erase(words, "");
  return words;
}

/// Around the first `separator`.
std::pair<std::string_view, std::optional<std::string_view>> Halves(std::string_view text,
                                                                    char separator) {
  const std::size_t at = text.find(separator);
  if (at == std::string_view::npos) return {text, std::nullopt};
  return {text.substr(0, at), text.substr(at + 1)};
}

std::string Unescaped(std::string_view word) {
  constexpr std::string_view kEscape = "\\x";
  constexpr std::size_t kDigits = 2;
  std::string bytes;
  if (word == "''") return bytes;
  for (auto at = word.find(kEscape); at != std::string_view::npos; at = word.find(kEscape)) {
    const std::optional<std::string> byte = FromHex(word.substr(at + kEscape.size(), kDigits));
    if (!byte || byte->empty()) throw std::runtime_error("\\x needs two hexadecimal digits");
    bytes.append(word.substr(0, at)).append(*byte);
    word.remove_prefix(at + kEscape.size() + kDigits);
  }
  return bytes.append(word);
}

template <class T>
T NumberOf(std::string_view word) {
  if (const std::optional<T> number = wide_column::ParseNumber<T>(word)) return *number;
  throw std::runtime_error(fmt::format("'{}' is not a number", word));
}

class Request {
 public:
  explicit Request(std::string_view text) : text_(text) {
    std::ranges::replace(text_, '\n', ' ');
    text = text_;
    if (const std::size_t at = text.find(kFilterOption); at != std::string_view::npos) {
      options_["--filter"] = text.substr(at + kFilterOption.size());
      text = text.substr(0, at);
    }
    for (const std::string_view word : WordsBetween(" ", text)) {
      if (word.starts_with('@')) {
        timestamp_ = NumberOf<Timestamp>(word.substr(1));
      } else if (const auto [name, value] = Halves(word, '='); name.starts_with("--")) {
        options_[name] = value.value_or("");
      } else {
        words_.push_back(word);
      }
    }
  }

  bool empty() const { return words_.empty(); }
  Timestamp timestamp() const { return timestamp_; }

  std::string_view TakeWord() {
    if (empty()) throw std::runtime_error("the request ends too soon");
    const std::string_view word = words_.front();
    words_.pop_front();
    return word;
  }
  std::string TakeBytes() { return Unescaped(TakeWord()); }

  std::optional<std::string> TakeOption(std::string_view name) {
    const auto option = options_.extract(name);
    return option ? std::optional(Unescaped(option.mapped())) : std::nullopt;
  }

  hbase::Selection TakeSelection() {
    hbase::Selection selection{.before = timestamp_};
    while (!empty()) selection.columns.push_back(TakeBytes());
    return selection;
  }

  /// A row and its changes, up to the next semicolon.
  hbase::RowMutation TakeChange() {
    hbase::RowMutation change{TakeBytes()};
    for (std::string_view word; !empty() && (word = TakeWord()) != ";";) {
      const auto [column, value] = Halves(word, '=');
      change.mutations.push_back(
          {Unescaped(column), value ? std::optional(Unescaped(*value)) : std::nullopt});
    }
    return change;
  }

  void ExpectEnd() const {
    if (empty() && options_.empty()) return;
    throw std::runtime_error(
        fmt::format("'{}' is out of place", empty() ? options_.begin()->first : words_.front()));
  }

 private:
  std::string text_;
  std::deque<std::string_view> words_;
  std::map<std::string_view, std::string_view> options_;
  Timestamp timestamp_ = hbase::kLatest;
};

hbase::Family ParseFamily(std::string_view word) {
  const auto [name, options] = Halves(word, ':');
  hbase::Family family{.name = Unescaped(name)};
  for (const std::string_view option : WordsBetween(",", options.value_or(""))) {
    const std::string_view key = Halves(option, '=').first;
    const std::string_view value = Halves(option, '=').second.value_or("");
    if (key == "versions") {
      family.versions = NumberOf<std::int32_t>(value);
    } else if (key == "ttl") {
      family.ttl_seconds = NumberOf<std::int32_t>(value);
    } else if (key == "compression") {
      family.compression = value;
    } else if (key == "bloom") {
      family.bloom_filter = value;
    } else {
      throw std::runtime_error(fmt::format("a family has no option '{}'", key));
    }
  }
  return family;
}

std::string Show(const hbase::Cell& cell) {
  const bool is_now = cell.timestamp >= kEarliestNow && cell.timestamp < kLatestNow;
  return fmt::format("{}@{}={}", Printable(cell.column),
                     is_now ? "now" : std::to_string(cell.timestamp), Printable(cell.value));
}

std::string ShowCells(const std::vector<hbase::Cell>& cells) {
  return cells.empty() ? std::string(kNothing) : wide_column::Join(cells, " ", Show) + "\n";
}

std::string ShowRows(const std::vector<hbase::Row>& rows) {
  std::string lines;
  for (const hbase::Row& row : rows) lines += Printable(row.key) + ": " + ShowCells(row.cells);
  return rows.empty() ? std::string(kNothing) : lines;
}

std::string ShowTruth(bool truth) { return fmt::format("{}\n", truth); }

// One function for each verb. Each returns its answer.

using Table = const std::string&;

template <void (HbaseClient::*Method)(Table)>
std::string OnTable(HbaseClient& client, Table table, Request&) {
  (client.*Method)(table);
  return std::string(kOk);
}

std::string Create(HbaseClient& client, Table table, Request& request) {
  std::vector<hbase::Family> families;
  while (!request.empty()) families.push_back(ParseFamily(request.TakeWord()));
  client.CreateTable(table, families);
  return std::string(kOk);
}

std::string Describe(HbaseClient& client, Table table, Request&) {
  std::string lines;
  for (const hbase::Family& family : client.Describe(table)) {
    lines +=
        fmt::format("{}:versions={},ttl={},compression={},bloom={}\n", Printable(family.name),
                    family.versions, family.ttl_seconds, family.compression, family.bloom_filter);
  }
  return lines;
}

std::string IsEnabled(HbaseClient& client, Table table, Request&) {
  return ShowTruth(client.IsEnabled(table));
}

std::string Batch(HbaseClient& client, Table table, Request& request) {
  std::vector<hbase::RowMutation> changes;
  while (!request.empty()) changes.push_back(request.TakeChange());
  client.MutateRows(table, changes, request.timestamp());
  return std::string(kOk);
}

std::string Mutate(HbaseClient& client, Table table, Request& request) {
  client.Mutate(table, request.TakeChange(), request.timestamp());
  return std::string(kOk);
}

std::string Delete(HbaseClient& client, Table table, Request& request) {
  const hbase::RowMutation change = request.TakeChange();
  change.mutations.empty() ? client.DeleteRow(table, change.row, request.timestamp())
                           : client.MutateRows(table, {change}, request.timestamp());
  return std::string(kOk);
}

std::string Increment(HbaseClient& client, Table table, Request& request) {
  const std::string row = request.TakeBytes();
  const std::string column = request.TakeBytes();
  const auto amount = NumberOf<std::int64_t>(request.TakeWord());
  return fmt::format("{}\n", client.Increment(table, row, column, amount));
}

std::string Append(HbaseClient& client, Table table, Request& request) {
  return ShowCells(client.Append(table, request.TakeChange()));
}

std::string CheckAndPut(HbaseClient& client, Table table, Request& request) {
  const auto [row, pair] = request.TakeChange();
  if (pair.size() != 2) throw std::runtime_error("check_and_put takes a check and a put");
  return ShowTruth(
      client.CheckAndPut(table, row, pair[0].column, pair[0].value.value_or(""), pair[1]));
}

std::string Get(HbaseClient& client, Table table, Request& request) {
  std::vector<std::string> rows;
  for (const std::string_view row : WordsBetween(",", request.TakeWord())) {
    rows.push_back(Unescaped(row));
  }
  const hbase::Selection selection = request.TakeSelection();
  return rows.size() == 1 ? ShowCells(client.Get(table, rows.front(), selection))
                          : ShowRows(client.GetRows(table, rows, selection));
}

std::string Versions(HbaseClient& client, Table table, Request& request) {
  const std::string row = request.TakeBytes();
  const std::string column = request.TakeBytes();
  const auto count = NumberOf<std::int32_t>(request.TakeWord());
  return ShowCells(client.GetVersions(table, row, column, count, request.timestamp()));
}

std::string Scan(HbaseClient& client, Table table, Request& request) {
  const hbase::ScanOptions options{
      .start = request.TakeOption("--start").value_or(""),
      .stop = request.TakeOption("--stop").value_or(""),
      .is_reversed = request.TakeOption("--reversed").has_value(),
      .selection = request.TakeSelection(),
      .filter = request.TakeOption("--filter"),
      .batch = NumberOf<std::int32_t>(request.TakeOption("--batch").value_or("0"))};
  const std::optional<std::string> limit = request.TakeOption("--limit");
  return ShowRows(limit ? client.Scan(table, options, NumberOf<std::size_t>(*limit))
                        : client.Scan(table, options));
}

struct Verb {
  std::string_view name;
  std::string (*run)(HbaseClient& client, Table table, Request& request);
};

constexpr auto kVerbs = std::to_array<Verb>({
    {"create", Create},
    {"describe", Describe},
    {"enabled", IsEnabled},
    {"enable", OnTable<&HbaseClient::Enable>},
    {"disable", OnTable<&HbaseClient::Disable>},
    {"drop", OnTable<&HbaseClient::Drop>},
    {"flush", OnTable<&HbaseClient::Flush>},
    {"major_compact", OnTable<&HbaseClient::MajorCompact>},
    {"put", Batch},
    {"delete", Delete},
    {"batch", Batch},
    {"mutate", Mutate},
    {"increment", Increment},
    {"append", Append},
    {"check_and_put", CheckAndPut},
    {"get", Get},
    {"versions", Versions},
    {"scan", Scan},
});

class HbaseDialect final : public Dialect {
 public:
  HbaseDialect(Connector connect, std::string prefix)
      : connect_(std::move(connect)), prefix_(std::move(prefix)) {}

  std::string Answer(std::string_view text) override try {
    Request request(text);
    const std::string answer = Run(request);
    request.ExpectEnd();
    return answer;
  } catch (const client::HbaseRefusal& refusal) {
    // Of the other kinds, HBase's gateway says nothing that a program could act on.
    const bool is_named = refusal.kind() == "IOError";
    return fmt::format("error {}{}\n", refusal.kind(), is_named ? " " + refusal.JavaName() : "");
  }

  void Disconnect() override { client_.reset(); }

  void CleanUp() override {
    for (const std::string& table : OwnTables()) {
      if (client().IsEnabled(prefix_ + table)) client().Disable(prefix_ + table);
      client().Drop(prefix_ + table);
    }
  }

 private:
  HbaseClient& client() { return client_ ? *client_ : client_.emplace(connect_()); }

  std::string Run(Request& request) {
    const std::string_view name = request.TakeWord();
    if (name == "list") return "[" + wide_column::Join(OwnTables(), " ") + "]\n";
    const auto* verb = std::ranges::find(kVerbs, name, &Verb::name);
    if (verb == kVerbs.end()) throw std::runtime_error(fmt::format("'{}' is not a verb", name));
    return verb->run(client(), prefix_ + request.TakeBytes(), request);
  }

  std::vector<std::string> OwnTables() {
    std::vector<std::string> tables;
    for (const std::string& table : client().ListTables()) {
      if (table.starts_with(prefix_)) tables.push_back(table.substr(prefix_.size()));
    }
    return tables;
  }

  Connector connect_;
  std::string prefix_;
  std::optional<HbaseClient> client_;
};

}  // namespace

std::unique_ptr<Dialect> MakeHbaseDialect(Connector connect, Random& random) {
  return std::make_unique<HbaseDialect>(std::move(connect),
                                        client::ScratchName("scratch", random) + '_');
}

}  // namespace gemel::validate
