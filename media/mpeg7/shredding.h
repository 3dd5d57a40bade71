// One XML tree in each data model, and back again.
//
//   <A x="1">               {A: {"@x": "1",                  /A/@x    1
//     <B>one</B>                 B: ["one", "two"],          /A/B     one
//     <C/>                       C: "",                      /A/C
//     <B>two</B>                 "#order": ["B", "C", "B"]}} /A/B[2]  two
//   </A>
//
// A document keeps the nesting, and gathers children of one name into an array; "#order" is there
// only if that would lose their order. Rows keep a path to each value, in the order of the XML.
// In both, text beside other children is a child named "#text", a comment is "#comment", and a
// processing instruction is "?" and its target. All values stay text, so nothing is respelt.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "document_layer/bson/builder.h"
#include "media/xml.h"

namespace gemel::media {

inline constexpr std::string_view kOrderField = "#order";

/// Adds the attributes and children of `node` to `fields`.
void AddAsFields(pugi::xml_node node, document::bson::Builder& fields);

/// The inverse.
void AddFromFields(document::bson::Document fields, pugi::xml_node node);

using RowVisitor = std::function<void(std::string_view path, std::string_view value)>;

/// Visits the rows for the attributes and children of `node`, whose own path is `path`.
void VisitRows(pugi::xml_node node, std::string path, const RowVisitor& visit);

/// The inverse.
class RowAssembler {
 public:
  explicit RowAssembler(pugi::xml_node top) : nodes_{{"", top}} {}

  void Add(std::string_view path, std::string_view value);

 private:
  pugi::xml_node NodeAt(std::string_view path);

  std::unordered_map<std::string, pugi::xml_node> nodes_;
};

/// Without positions: "/A/B[2]/@x" gives "/A/B/@x", which as an XPath selects all its kind.
std::string WithoutPositions(std::string_view path);

/// The last two steps of that: "B/@x".
std::string FieldOf(std::string_view path);

}  // namespace gemel::media
