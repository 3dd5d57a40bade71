// An XML file as a stream of events, from Expat. Nothing outside the file is ever opened: a DTD is
// not fetched, and an entity that needs one is refused.
#pragma once

#include <span>
#include <string_view>

#include "transfer/read/text_input.h"

namespace gemel::transfer {

struct XmlAttribute {
  std::string_view name;
  std::string_view value;
};

/// Views last until the call returns. Namespaces are not resolved: a prefix is part of its name.
class XmlListener {
 public:
  virtual ~XmlListener() = default;

  virtual void Open(std::string_view name, std::span<const XmlAttribute> attributes,
                    std::size_t line) = 0;
  /// All the text directly inside the element comes with its end.
  virtual void Close(std::string_view text, std::size_t line) = 0;
};

/// Throws BadFile at the first fault, since XML has no way to recover from one.
void ParseXml(TextInput& input, XmlListener& listener);

}  // namespace gemel::transfer
