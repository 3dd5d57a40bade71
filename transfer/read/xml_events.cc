#include "transfer/read/xml_events.h"

#include <expat.h>

#include <exception>
#include <vector>

#include "base/text.h"
#include "document_layer/bson/validate.h"
#include "transfer/records.h"

namespace gemel::transfer {
namespace {

class XmlParser {
 public:
  explicit XmlParser(XmlListener& listener) : listener_(listener) {
    XML_SetUserData(parser_.get(), this);
    XML_SetElementHandler(parser_.get(), Callback<&XmlParser::Open>, Callback<&XmlParser::Close>);
    XML_SetCharacterDataHandler(parser_.get(), Callback<&XmlParser::AddText>);
    // Left to itself, Expat would pass over these entities in silence.
    XML_SetSkippedEntityHandler(parser_.get(), Callback<&XmlParser::RefuseEntity>);
    XML_SetExternalEntityRefHandler(parser_.get(), [](auto...) -> int { return XML_STATUS_ERROR; });
  }

  void Feed(std::string_view text, bool is_last) {
    const auto status = XML_Parse(parser_.get(), text.data(), static_cast<int>(text.size()),
                                  static_cast<int>(is_last));
    if (failure_) std::rethrow_exception(failure_);
    if (status == XML_STATUS_OK) return;
    const XML_Error error = XML_GetErrorCode(parser_.get());
    if (error == XML_ERROR_EXTERNAL_ENTITY_HANDLING) {
      throw BadFile(line(), "an entity refers to another file, and none is ever opened");
    }
    const std::size_t line_end = text.rfind('\n') + 1;
    if (error == XML_ERROR_INVALID_TOKEN && !IsStrictUtf8(text.substr(0, line_end))) {
      throw BadFile(line(), kNotUtf8);
    }
    throw BadFile(line(), fmt::format("invalid XML: {}", XML_ErrorString(error)));
  }

 private:
  /// An exception must not pass through Expat's C, so it waits here until Expat has returned.
  template <auto Method, class... Arguments>
  static void Callback(void* user_data, Arguments... arguments) {
    XmlParser& self = *static_cast<XmlParser*>(user_data);
    try {
      if (!self.failure_) (self.*Method)(arguments...);
    } catch (...) {
      self.failure_ = std::current_exception();
      XML_StopParser(self.parser_.get(), XML_FALSE);
    }
  }

  std::size_t line() const { return XML_GetCurrentLineNumber(parser_.get()); }

  void Open(const char* name, const char** names_and_values) {
    if (texts_.size() == bson::kMaxDepth) {
      throw BadFile(line(), fmt::format("elements nest more than {} deep", bson::kMaxDepth));
    }
    // Or else the root would gather the indentation of every record.
    if (!texts_.empty() && Trimmed(texts_.back()).empty()) texts_.back().clear();
    texts_.emplace_back();
    attributes_.clear();
    for (const char** pair = names_and_values; *pair != nullptr; pair += 2) {
      attributes_.push_back({pair[0], pair[1]});
    }
    listener_.Open(name, attributes_, line());
  }

  void Close(const char* /*name*/) {
    listener_.Close(texts_.back(), line());
    texts_.pop_back();
  }

  void AddText(const char* text, int size) {
    if (texts_.back().append(text, size).size() > TextInput::kMostPending) {
      throw BadFile(line(), "an element has too much text");
    }
  }

  void RefuseEntity(const char* name, int is_parameter) {
    if (is_parameter != 0) return;
    throw BadFile(line(),
                  fmt::format("the entity &{}; needs a DTD, and none is ever opened", name));
  }

  // TextInput has dealt with whatever encoding the file declares.
  std::unique_ptr<XML_ParserStruct, void (*)(XML_Parser)> parser_{XML_ParserCreate("UTF-8"),
                                                                  XML_ParserFree};
  XmlListener& listener_;
  std::vector<std::string> texts_;  // Of the elements that are open.
  std::vector<XmlAttribute> attributes_;
  std::exception_ptr failure_;
};

}  // namespace

void ParseXml(TextInput& input, XmlListener& listener) {
  if (Trimmed(input.Peek(1)).empty()) return;
  XmlParser parser(listener);
  do {
    parser.Feed(input.pending(), false);
    input.Consume(input.pending().size());
  } while (input.ReadMore());
  parser.Feed({}, true);
}

}  // namespace gemel::transfer
