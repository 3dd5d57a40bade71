// XML files as people have them: in any encoding, and perhaps compressed. pugixml reads no DTD and
// opens nothing, so a file cannot make Gemel fetch another.
#pragma once

#include <cstddef>
#include <functional>
#include <pugixml.hpp>
#include <stdexcept>
#include <string>
#include <string_view>

namespace gemel::media {

/// What is wrong with a file. Whoever chose the file adds its name.
class Refusal : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Tells the user of something that was left out.
using Notify = std::function<void(const std::string&)>;

/// Refuses a file that is missing or too large.
std::string ReadInput(const std::string& path);

class XmlFile {
 public:
  /// Refuses what is not well-formed. Blanks that only indent elements are dropped, and CDATA
  /// becomes plain text.
  explicit XmlFile(std::string_view bytes);

  const pugi::xml_document& document() const { return document_; }
  pugi::xml_node root() const { return document_.document_element(); }
  std::size_t size_bytes() const { return text_.size(); }
  /// The most elements that enclose one another.
  int depth() const { return depth_; }
  std::size_t LineOf(pugi::xml_node node) const { return LineAt(node.offset_debug()); }

 private:
  std::size_t LineAt(std::ptrdiff_t offset) const;
  void CheckTopLevel();
  void CheckReferences() const;
  void Tidy(pugi::xml_node element, int depth, bool keeps_blanks);

  std::string text_;
  pugi::xml_document document_;
  int depth_ = 0;
};

/// Without a namespace's prefix.
std::string_view LocalName(pugi::xml_node element);

/// In UTF-8, and indented unless that would change some text.
std::string PrintXml(const pugi::xml_document& document);

}  // namespace gemel::media
