// Finds where each record of a JSON file begins and ends, and on which line. libbson parses them.
#include <algorithm>

#include "bench/input/records.h"
#include "document_layer/bson/text.h"
#include "document_layer/bson/value.h"
#include "document_layer/error.h"

namespace gemel::bench {
namespace bson = document::bson;

namespace {

class JsonSplitter {
 public:
  explicit JsonSplitter(std::string_view text) : rest_(text) {}

  Records TakeAll() && {
    for (SkipSpace(); !rest_.empty(); SkipSpace()) {
      if (Accept('[')) {
        TakeArray();
      } else {
        TakeObject();
      }
      Accept(',');
    }
    return std::move(records_);
  }

 private:
  std::string_view Take(std::size_t count) {
    const std::string_view taken = rest_.substr(0, count);
    line_ += std::ranges::count(taken, '\n');
    rest_.remove_prefix(taken.size());
    return taken;
  }

  void SkipSpace() { Take(rest_.find_first_not_of(" \t\r\n")); }

  bool Accept(char symbol) {
    SkipSpace();
    return rest_.starts_with(symbol) && !Take(1).empty();
  }

  void TakeArray() {
    while (!Accept(']')) {
      TakeObject();
      if (!Accept(',') && !rest_.starts_with(']')) {
        throw InputError(line_, rest_.empty() ? "the file ends before its array is closed"
                                              : "expected ',' or ']' after a record");
      }
    }
  }

  std::size_t ObjectSize() const {
    std::size_t depth = 0;
    bool in_string = false;
    for (std::size_t at = 0; at < rest_.size(); ++at) {
      const char symbol = rest_[at];
      if (symbol == '"') {
        in_string = !in_string;
      } else if (in_string) {
        if (symbol == '\\') ++at;
      } else if (symbol == '{') {
        ++depth;
      } else if (symbol == '}' && --depth == 0) {
        return at + 1;
      }
    }
    throw InputError(line_, "the object that starts here is never closed");
  }

  void TakeObject() {
    if (!rest_.starts_with('{')) throw InputError(line_, "expected a JSON object, {...}");
    const std::size_t line = line_;
    try {
      Add(bson::FromJson(Take(ObjectSize())), line);
    } catch (const document::Error& error) {
      throw InputError(line, std::string("the object that starts here is ") + error.what());
    }
  }

  void Add(std::string record, std::size_t line) {
    const bson::Document object(record);
    const bson::Value features = object.Get("features");
    if (!object.Get("type").IsIdenticalTo("FeatureCollection") || !features.is_array()) {
      CheckRecord(record, line);
      records_.push_back(std::move(record));
      return;
    }
    for (const bson::Value feature : features.elements()) {
      if (!feature.is_document()) throw InputError(line, "a GeoJSON feature is not an object");
      Add(std::string(feature.document().bytes()), line);
    }
  }

  std::string_view rest_;
  std::size_t line_ = 1;
  Records records_;
};

}  // namespace

Records ParseJson(std::string_view text) { return JsonSplitter(text).TakeAll(); }

}  // namespace gemel::bench
