#include "validate/document_dialect.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <map>
#include <optional>
#include <vector>

#include "base/strings.h"
#include "client/mongo_client.h"
#include "client/scratch_name.h"
#include "document_layer/bson/builder.h"
#include "document_layer/bson/text.h"
#include "document_layer/query/path.h"
#include "document_layer/wire/message.h"

namespace gemel::validate {
namespace {

namespace bson = document::bson;
namespace wire = document::wire;
using bson::Document;
using client::MongoClient;

constexpr std::string_view kScratchMark = "%db";

/// Fields of a reply that vary, that only a replica set has, or that each server words its own way.
constexpr std::array<std::string_view, 11> kHiddenFields = {
    "ok",           "errmsg", "codeName",   "errInfo",   "$clusterTime", "operationTime",
    "commitQuorum", "opTime", "electionId", "collation", "atClusterTime"};

/// Fields of a change event that vary.
constexpr std::array<std::string_view, 5> kHiddenEventFields = {"_id", "clusterTime", "wallTime",
                                                                "collectionUUID", "lsid"};

bool TakeWord(std::string_view& text, std::string_view word) {
  if (!text.starts_with(word)) return false;
  text.remove_prefix(word.size());
  return true;
}

/// What is between the brackets of a leading `word(...)`.
std::optional<std::string_view> TakeCall(std::string_view& text, std::string_view word) {
  if (!TakeWord(text, std::string(word) + '(')) return std::nullopt;
  const std::string_view inside = text.substr(0, text.find(')'));
  text.remove_prefix(std::min(inside.size() + 1, text.size()));
  TakeWord(text, " ");
  return inside;
}

std::string HideGeneratedIds(std::string text) {
  constexpr std::string_view kOpening = "ObjectId(";
  for (auto at = text.find(kOpening); at != std::string::npos; at = text.find(kOpening, at)) {
    at += kOpening.size();
    const bool generated = !std::string_view(text).substr(at).starts_with("\"000000");
    if (generated) text.replace(at, text.find(')', at) - at, "new");
  }
  return text;
}

std::string WithoutHiddenFields(Document fields) {
  std::string bytes;
  bson::Builder kept(bytes);
  for (const bson::Field& field : fields) {
    if (std::ranges::count(kHiddenFields, field.name) > 0) continue;
    if (field.name == "writeErrors") {
      bson::Builder errors = kept.OpenArray(field.name);
      for (const bson::Value error : field.value.elements()) {
        const std::string shown = WithoutHiddenFields(error.document());
        errors.Push(Document(shown));
      }
    } else if (field.name != "cursor") {
      kept.Add(field);
    }
  }
  kept.Finish();
  return bytes;
}

/// "n: 1, nModified: 0", or nothing.
std::string DescribeFields(Document reply) {
  const std::string shown = WithoutHiddenFields(reply);
  const std::string text = ToText(Document(shown));
  return text.substr(1, text.size() - 2);
}

std::string DescribeError(Document reply) {
  const bson::Value name = reply.Get("codeName");
  const bool named = name.is_string() && !name.string().starts_with("Location");
  const bson::Value labels = reply.Get("errorLabels");
  return fmt::format("error {}{}{}{}\n", ToText(reply.Get("code")), named ? " " : "",
                     named ? name.string() : "", labels.missing() ? "" : " " + ToText(labels));
}

struct Style {
  bool admin = false;
  bool unordered = false;
  bool batches = false;
  std::vector<std::string_view> shown_paths;
  bool shows_one_batch = false;
  std::optional<std::string_view> kept_as;
  std::optional<std::string_view> continues;

  explicit Style(std::string_view& request) {
    admin = TakeWord(request, "admin ");
    unordered = TakeWord(request, "unordered ");
    batches = TakeWord(request, "batches ");
    if (const auto paths = TakeCall(request, "show")) shown_paths = Split(*paths, ",");
    kept_as = TakeCall(request, "keep");
    continues = TakeCall(request, "more");
    shows_one_batch = TakeWord(request, "once ") || kept_as || continues;
  }

  std::string Show(Document document) const {
    if (shown_paths.empty()) return ToText(document);
    std::string bytes;
    bson::Builder shown(bytes);
    for (const std::string_view path : shown_paths) {
      shown.Add(path.substr(path.rfind('.') + 1), ValueAt(document, document::Path(path)));
    }
    return ToText(shown.Finish());
  }
};

std::string ParseBytes(std::string_view parts) {
  std::string bytes;
  for (const std::string_view part : Split(parts, "+")) {
    std::string digits(part);
    std::erase_if(digits, [](unsigned char character) { return std::isspace(character) != 0; });
    const std::optional<std::string> plain = FromHex(digits);
    bytes += plain ? *plain : bson::FromText(part);
  }
  return bytes;
}

std::string ParseFrame(std::string_view request) {
  std::size_t digits = 0;
  const wire::Opcode opcode{std::stoi(std::string(request), &digits)};
  std::string frame;
  wire::StartFrame(frame, {.opcode = opcode});
  frame.replace(wire::kHeaderSize, std::string::npos, ParseBytes(request.substr(digits)));
  wire::FinishFrame(frame);
  return frame;
}

std::string ShowEvent(Document event) {
  std::string bytes;
  bson::Builder shown(bytes);
  for (const bson::Field& field : event) {
    if (std::ranges::count(kHiddenEventFields, field.name) == 0) shown.Add(field);
  }
  shown.Finish();
  return bytes;
}

class DocumentDialect final : public Dialect {
 public:
  DocumentDialect(Connector connect, Random& random)
      : connect_(std::move(connect)),
        scratch_(client::ScratchName("scratch", random)),
        random_(random) {}

  std::string Answer(std::string_view written) override {
    const std::string text = FillInMarks(written);
    std::string_view request = text;
    std::string answer;
    if (TakeWord(request, "raw ")) {
      answer = AnswerBytes(ParseBytes(request));
    } else if (TakeWord(request, "frame ")) {
      answer = AnswerBytes(ParseFrame(request));
    } else {
      answer = AnswerCommand(request);
    }
    return HideGeneratedIds(ReplaceAll(answer, scratch_, kScratchMark));
  }

  void Disconnect() override { client_.reset(); }

  bool ReliesOnMemory() const override { return relies_on_memory_; }

  void CleanUp() override {
    for (const auto& [name, id] : session_ids_) {  // Or dropping would wait for its transaction.
      const std::string kill = bson::FromText(fmt::format("{{killSessions: [{}]}}", id));
      client().Run("admin", Document(kill));
    }
    const std::string command = bson::FromText("{dropDatabase: 1}");
    client().Run(scratch_, Document(command));
  }

 private:
  MongoClient& client() {
    if (!client_) client_.emplace(connect_());
    return *client_;
  }

  std::string FillInMarks(std::string_view written) const {
    std::string text = ReplaceAll(written, kScratchMark, scratch_);
    for (const auto& [mark, value] : marks_) text = ReplaceAll(text, mark, value);
    return text;
  }

  void RememberMarks(Document reply) {
    constexpr std::pair<const char*, const char*> kSources[] = {
        {"%token", "cursor.postBatchResumeToken"},
        {"%snapshot", "cursor.atClusterTime"},
        {"%time", "operationTime"}};
    for (const auto& [mark, path] : kSources) {
      const bson::Value value = ValueAt(reply, document::Path(path));
      if (!value.missing()) marks_[mark] = ToText(value);
    }
  }

  /// The fields that a leading word asks for, each followed by a comma.
  std::string TakeSessionFields(std::string_view& request) {
    constexpr std::size_t kUuidSize = 16;
    constexpr std::pair<std::string_view, std::string_view> kWords[] = {
        {"session", ""},
        {"retryable", ""},
        {"begin", "autocommit: false, startTransaction: true,"},
        {"in", "autocommit: false,"}};
    for (const auto& [word, flags] : kWords) {
      const std::optional<std::string_view> inside = TakeCall(request, word);
      if (!inside) continue;
      relies_on_memory_ |= word == "begin";
      const std::vector<std::string_view> parts = Split(*inside, ",");
      std::string& id = session_ids_[std::string(parts[0])];
      if (id.empty())
        id = fmt::format(R"({{id: Binary(4, "{}")}})", ToHex(random_.Bytes(kUuidSize)));
      if (parts.size() == 1) return fmt::format("lsid: {},", id);
      return fmt::format("lsid: {}, txnNumber: Long({}), {}", id, parts[1], flags);
    }
    return "";
  }

  std::string AnswerCommand(std::string_view request) {
    const std::string session = bson::FromText(fmt::format("{{{}}}", TakeSessionFields(request)));
    const Style style(request);
    const std::string fields = bson::FromText(fmt::format("{{{}}}", request));
    std::string bytes;
    bson::Builder command(bytes);
    if (style.continues)
      command.AddFieldsOf(Document(kept_cursors_.at(std::string(*style.continues))));
    command.AddFieldsOf(Document(fields));
    client().SetSession(Document(session));
    client().Send(style.admin ? "admin" : scratch_, command.Finish());
    const Document reply = client().Receive();
    RememberMarks(reply);
    std::string answer = DescribeReply(reply, style);
    client().SetSession({});
    return answer;
  }

  std::string DescribeBatch(Document reply, const Style& style) {
    const Document cursor = reply.Get("cursor").document();
    const bool has_events = !cursor.Get("postBatchResumeToken").missing();
    std::string text;
    for (const bson::Value found : bson::Elements(MongoClient::BatchOf(reply))) {
      std::string shown(found.document().bytes());
      if (has_events) {
        marks_[fmt::format("%token({})", ++events_)] = ToText(found.document().Get("_id"));
        shown = ShowEvent(found.document());
      }
      text.append(style.Show(Document(shown))).push_back('\n');
    }
    if (style.kept_as) {
      relies_on_memory_ = true;
      bson::Builder(kept_cursors_[std::string(*style.kept_as)] = "")
          .Add("getMore", cursor.Get("id"))
          .Add("collection", document::Path(cursor.Get("ns").string()).tail().text());
    }
    return text + (cursor.Get("id").IsTrue() ? "(open)\n" : "(closed)\n");
  }

  std::string AnswerBytes(std::string_view bytes) {
    std::string answer;
    try {
      client().SendRaw(bytes);
      const Document reply = client().Receive();
      answer = reply.Get("ok").IsTrue() ? "ok\n" : DescribeError(reply);
      const std::string ping = bson::FromText("{ping: 1}");
      client().Run(scratch_, Document(ping));
      return answer + "(the connection stays open)\n";
    } catch (const client::ConnectionClosed&) {
      Disconnect();
      return answer + "(the connection is closed)\n";
    }
  }

  std::string DescribeReply(Document reply, const Style& style) {
    if (!reply.Get("ok").IsTrue()) return DescribeError(reply);
    const bool has_cursor = reply.Get("cursor").is_document();
    if (!has_cursor && !style.shown_paths.empty()) return style.Show(reply) + '\n';
    const std::string fields = DescribeFields(reply);
    if (!has_cursor) return fields.empty() ? "ok\n" : fields + '\n';
    if (style.shows_one_batch) return DescribeBatch(reply, style);
    return (fields.empty() ? "" : fields + '\n') + DescribeCursor(reply, style);
  }

  /// Servers differ in how far they look ahead, so an error hides the documents before it, and an
  /// empty last batch is not marked.
  std::string DescribeCursor(Document reply, const Style& style) {
    constexpr std::int64_t kMarkedBatchSize = 2;
    std::vector<std::string> lines;
    for (bool first = true;; first = false) {
      const Document batch = MongoClient::BatchOf(reply);
      if (style.batches && !first && !batch.empty()) lines.emplace_back("(getMore)");
      for (const bson::Value found : bson::Elements(batch)) {
        lines.push_back(style.Show(found.document()));
      }
      if (!client().SendGetMore(reply, style.batches ? kMarkedBatchSize : 0)) break;
      reply = client().Receive();
      if (!reply.Get("ok").IsTrue()) return DescribeError(reply);
    }
    if (style.unordered) std::ranges::sort(lines);
    std::string text;
    for (const std::string& line : lines) text.append(line).push_back('\n');
    return lines.empty() ? "(no documents)\n" : text;
  }

  Connector connect_;
  std::string scratch_;
  Random& random_;
  std::optional<MongoClient> client_;

  std::map<std::string, std::string> session_ids_;
  /// The start of a getMore for each.
  std::map<std::string, std::string> kept_cursors_;
  /// In reverse, so that a mark is replaced before any that it starts with.
  std::map<std::string, std::string, std::greater<>> marks_;
  int events_ = 0;
  bool relies_on_memory_ = false;
};

}  // namespace

std::unique_ptr<Dialect> MakeDocumentDialect(Connector connect, Random& random) {
  return std::make_unique<DocumentDialect>(std::move(connect), random);
}

}  // namespace gemel::validate
