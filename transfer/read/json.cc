// Finds where each record of a JSON file begins and ends. The file may hold objects one after
// another, arrays of them, or an object with the array in one of its fields, as GeoJSON has.
//
// Only brackets and quotes are looked at here, so that a record with a fault inside costs no other.
// If the brackets themselves are broken, reading goes on at the next line that opens an object and
// is indented no deeper than the broken one.
#include <bitset>
#include <utility>

#include "document_layer/bson/validate.h"
#include "transfer/read/json_values.h"
#include "transfer/read/reader.h"
#include "transfer/read/text_input.h"

namespace gemel::transfer {
namespace {

constexpr std::string_view kSpace = " \t\r\n";
constexpr std::string_view kNotAnObject = "expected a JSON object, {...}";
constexpr std::size_t kNowhere = std::string_view::npos;

/// What a look at the value at the front of some text has found.
struct Extent {
  enum Kind { kWhole, kBroken, kNeedsMore, kHoldsList };
  Kind kind;
  /// Of the value, or of what comes before the list.
  std::size_t size = 0;
};

/// The place of the quote that closes the string at `at`, or of a line's end if that comes first.
std::size_t EndOfString(std::string_view text, std::size_t at) {
  for (++at; at < text.size(); ++at) {
    const char symbol = text[at];
    if (symbol == '"' || symbol == '\n' || symbol == '\r') return at;
    if (symbol == '\\') ++at;
  }
  return kNowhere;
}

/// The place of the last byte of the comment at `at`. A slash that starts none is its own end.
std::size_t EndOfComment(std::string_view text, std::size_t at) {
  if (text.substr(at).starts_with("//")) return text.find_first_of("\r\n", at);
  if (!text.substr(at).starts_with("/*")) return at;
  const std::size_t star = text.find("*/", at + 2);
  return star == kNowhere ? kNowhere : star + 1;
}

/// `text` starts with a bracket, or inside `depth` objects. With a `list_name`, the look ends at an
/// array in the outermost object's field of that name.
Extent Measure(std::string_view text, std::size_t depth, std::string_view list_name) {
  constexpr std::size_t kMostDepth = 3 * bson::kMaxDepth;
  std::bitset<kMostDepth + 1> is_array;  // By depth.
  std::string_view last_string;
  char previous = ':';
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char symbol = text[at];
    if (symbol == '/') {
      at = EndOfComment(text, at);
      if (at == kNowhere) break;
      continue;
    }
    if (symbol == '"') {
      const std::size_t end = EndOfString(text, at);
      if (end == kNowhere) break;
      if (text[end] != '"') return {Extent::kBroken};
      last_string = text.substr(at + 1, end - at - 1);
      at = end;
    } else if (symbol == '{' || symbol == '[') {
      const bool may_open =
          previous == ':' || previous == '[' || (previous == ',' && is_array[depth]);
      if (!may_open || depth == kMostDepth) return {Extent::kBroken};
      if (symbol == '[' && depth == 1 && !list_name.empty() && last_string == list_name) {
        return {Extent::kHoldsList, at};
      }
      is_array[++depth] = symbol == '[';
    } else if (symbol == '}' || symbol == ']') {
      if (depth == 0 || is_array[depth] != (symbol == ']')) return {Extent::kBroken};
      if (--depth == 0) return {Extent::kWhole, at + 1};
    }
    if (static_cast<unsigned char>(symbol) > ' ') previous = symbol;
  }
  return {Extent::kNeedsMore};
}

/// The first field that holds an array of objects.
std::optional<std::string> NameOfList(bson::Document record) {
  for (const bson::Field& field : record) {
    if (field.value.is_array() && field.value.document().First().value.is_document()) {
      return std::string(field.name);
    }
  }
  return std::nullopt;
}

class JsonPass {
 public:
  JsonPass(TextInput& input, const ReadOptions& options, const RecordHandler& handler,
           const Notify& notify)
      : input_(input),
        options_(options),
        handler_(handler),
        notify_(notify),
        parser_(options.prefers_decimals) {}

  void Run() {
    while (const std::optional<char> next = SkipToValue()) {
      if (next == '[') {
        TakeArray();
      } else if (next == '{') {
        TakeOuterObject();
      } else {
        SkipBroken(kNotAnObject, last_column_);
      }
    }
    if (outer_count_ == 1 && list_in_first_) {
      notify_(fmt::format("an object is one record. To split the array in it, add --records {}",
                          Shown(*list_in_first_)));
    }
  }

 private:
  /// Skips space, commas and comments. Nothing at the end of the file.
  std::optional<char> SkipToValue() {
    for (std::string_view text; !(text = input_.Peek(2)).empty();) {
      if (text.starts_with("//")) {
        SkipLine();
      } else if (text.starts_with("/*")) {
        const std::size_t end = FindAhead([](auto more) { return EndOfComment(more, 0); });
        if (end == kNowhere) throw BadFile(input_.line(), "a comment is never closed");
        input_.Consume(end + 1);
      } else if (text.front() == ',' || kSpace.find(text.front()) != kNowhere) {
        input_.Consume(1);
      } else {
        return text.front();
      }
    }
    return std::nullopt;
  }

  template <class Find>
  std::size_t FindAhead(const Find& find) {
    std::size_t at = kNowhere;
    while ((at = find(input_.pending())) == kNowhere && input_.ReadMore()) {
    }
    return at;
  }

  /// Stops before the line's end.
  void SkipLine() {
    do {
      input_.Consume(input_.pending().find_first_of("\r\n"));
    } while (input_.pending().empty() && input_.ReadMore());
  }

  Extent MeasureAhead(std::size_t depth, std::string_view list_name = {}, std::size_t offset = 0) {
    while (true) {
      const Extent extent = Measure(input_.pending().substr(offset), depth, list_name);
      if (extent.kind != Extent::kNeedsMore) return extent;
      if (input_.ReadMore()) continue;
      // Each such search ran over the lines below, which are then read again.
      measured_in_vain_ += input_.pending().size();
      if (measured_in_vain_ > TextInput::kMostPending) {
        throw BadFile(input_.line(), "too many brackets or comments are never closed");
      }
      return {Extent::kBroken};
    }
  }

  void SkipBroken(std::string_view cause, std::size_t most_indent) {
    const std::size_t line = input_.line();
    std::size_t last_line = line;
    std::optional<char> next;
    do {
      last_line = input_.line();
      SkipLine();
      next = SkipToValue();
    } while (next && (next != '{' || input_.column() > most_indent));
    handler_.reject(line, last_line == line
                              ? std::string(cause)
                              : fmt::format("{}; skipped to the end of line {}", cause, last_line));
  }

  void TakeObject(const Extent& extent, bool is_outer) {
    last_column_ = input_.column();
    if (extent.kind != Extent::kWhole) {
      return SkipBroken("the brackets or quotes of the object that starts here do not match",
                        last_column_);
    }
    handler_.Offer(input_.line(), [&] {
      const bson::Value record = parser_.Parse(input_.pending().substr(0, extent.size));
      if (!record.is_document()) throw BadRecord("expected a record, not a {}", record.type_name());
      if (is_outer && ++outer_count_ == 1) list_in_first_ = NameOfList(record.document());
      return record.document();
    });
    input_.Consume(extent.size);
  }

  /// Something in an array that is no object.
  void SkipElement(char first) {
    std::size_t size = kNowhere;
    if (first == '[') {
      if (const Extent extent = MeasureAhead(0); extent.kind == Extent::kWhole) size = extent.size;
    } else if (first != '}') {
      size = FindAhead([&](std::string_view text) {
        return text.find_first_of(",]:\r\n", first == '"' ? EndOfString(text, 0) : 1);
      });
      // A field means that this is the rest of a record that closed too early.
      if (size != kNowhere && input_.pending()[size] == ':') size = kNowhere;
    }
    if (size == kNowhere) return SkipBroken(kNotAnObject, last_column_);
    handler_.reject(input_.line(), kNotAnObject);
    input_.Consume(size);
  }

  void TakeArray() {
    input_.Consume(1);
    while (const std::optional<char> next = SkipToValue()) {
      if (next == ']') return input_.Consume(1);
      next == '{' ? TakeObject(MeasureAhead(0), false) : SkipElement(*next);
    }
    throw BadFile(input_.line(), "the file ends before its array is closed");
  }

  /// A document that was exported with its _id is one record, whatever it holds.
  bool IsFeatureCollection(std::size_t list_at) {
    const std::string_view head = input_.pending().substr(0, list_at);
    if (head.find(R"("_id")") != kNowhere) return false;
    if (head.find(R"("FeatureCollection")") != kNowhere) return true;
    // The type may come last, after more features than fit in memory.
    const Extent first = MeasureAhead(0, {}, list_at + 1);
    try {
      const bson::Value feature = parser_.Parse(input_.pending().substr(list_at + 1, first.size));
      return feature.is_document() && feature.document().Get("type").IsIdenticalTo("Feature");
    } catch (const BadRecord&) {
      return false;
    }
  }

  void TakeOuterObject() {
    const bool is_named = !options_.records.empty();
    const std::string_view list_name = is_named ? options_.records : std::string_view("features");
    const Extent extent = MeasureAhead(0, list_name);
    if (extent.kind != Extent::kHoldsList) {
      if (!is_named) return TakeObject(extent, true);
      throw BadFile(input_.line(), "this object has no array named " + Shown(list_name));
    }
    if (!is_named && !IsFeatureCollection(extent.size)) return TakeObject(MeasureAhead(0), true);

    notify_(fmt::format("line {}: the records are those in {}; any fields beside it are left out",
                        input_.line(), Shown(list_name)));
    input_.Consume(extent.size);
    TakeArray();
    const Extent rest = MeasureAhead(1);
    if (rest.kind != Extent::kWhole) return SkipBroken("the outer object is never closed", 0);
    input_.Consume(rest.size);
  }

  TextInput& input_;
  const ReadOptions& options_;
  const RecordHandler& handler_;
  const Notify& notify_;
  JsonParser parser_;
  std::size_t outer_count_ = 0;  // Of the records that are in no array.
  std::optional<std::string> list_in_first_;
  std::size_t measured_in_vain_ = 0;
  std::size_t last_column_ = kNowhere;  // Where the last record began.
};

class JsonReader final : public Reader {
 public:
  JsonReader(const ReadOptions& options, const Notify& notify)
      : options_(options), notify_(notify) {}

  void Read(TextInput& input, const RecordHandler& handler) override {
    const Notify notify_once = [this](const std::string& note) {
      if (!std::exchange(has_notified_, true)) notify_(note);
    };
    JsonPass(input, options_, handler, notify_once).Run();
  }

 private:
  const ReadOptions& options_;
  const Notify& notify_;
  bool has_notified_ = false;
};

}  // namespace

std::unique_ptr<Reader> MakeJsonReader(const ReadOptions& options, const Notify& notify) {
  return std::make_unique<JsonReader>(options, notify);
}

}  // namespace gemel::transfer
