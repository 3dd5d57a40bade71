// Turns XML elements into records. A first pass learns the file's shape: which elements are the
// records, which names repeat and so become arrays, and what the texts at each place hold.
//
//   <book id="7"><tag>a</tag><tag>b</tag><price unit="kr">9.5</price></book>
//   {"@id": 7, tag: ["a", "b"], price: {"@unit": "kr", "#text": 9.5}}
//
// This is meant for data. It does not keep comments, or the order among siblings of different
// names.
#include <algorithm>
#include <deque>
#include <map>
#include <utility>

#include "base/text.h"
#include "transfer/read/column.h"
#include "transfer/read/json_values.h"
#include "transfer/read/xml_events.h"
#include "transfer/typed_xml.h"

namespace gemel::transfer {
namespace {

constexpr std::string_view kTextField = "#text";

/// All the elements, or attributes, that have one path from the root.
struct Place {
  std::string name;
  /// From the record, or from the root's child, as in "price.@unit".
  std::string path;
  std::size_t column = 0;
  std::map<std::string, Place*, std::less<>> inner;
  bool repeats = false;
  std::size_t last_parent = 0;  // The serial number of the element that it was last seen in.
};

class Shape final : public XmlListener {
 public:
  explicit Shape(const ReadOptions& options) : options_(options), open_{{&places_.front()}} {}

  void Open(std::string_view name, std::span<const XmlAttribute> attributes,
            std::size_t line) override {
    const bool is_root = open_.size() == 1;
    Place& place = Visit(name, line);
    open_.push_back({&place, ++serial_});
    has_named_record_ |= name == options_.records;
    for (const auto& [attribute, value] : attributes) {
      is_typed_ |= is_root && attribute == "format" && value == kTypedXmlFormat;
      if (!is_typed_) SurveyText(Visit('@' + std::string(attribute), line), value, line);
    }
  }

  void Close(std::string_view text, std::size_t line) override {
    root_has_text_ = !Trimmed(text).empty();
    if (!is_typed_) SurveyText(*open_.back().place, text, line);
    open_.pop_back();
  }

  void Finish(const Notify& notify) {
    if (!options_.records.empty() && !has_named_record_) {
      throw BadFile("there is no element named " + Shown(options_.records));
    }
    Column::Decide(columns_, std::nullopt, notify);
    if (!options_.records.empty() || is_typed_ || top().inner.empty()) return;

    // A list is a root with one kind of child, which has parts of its own.
    std::size_t attributes = 0;
    std::vector<const Place*> kinds;
    for (const auto& [name, place] : top().inner.begin()->second->inner) {
      if (!name.starts_with('@')) kinds.push_back(place);
      if (name.starts_with('@') && !name.starts_with("@xmlns")) ++attributes;
    }
    const bool is_list = kinds.size() == 1 && !kinds.front()->inner.empty();
    is_one_record_ = root_has_text_ || (!is_list && attributes + kinds.size() > 0);
    if (is_one_record_) {
      notify("the whole file is one record. To split it, name an element with --records");
    } else if (attributes > 0) {
      notify(fmt::format("each {} is a record; the root's attributes are left out",
                         Shown(kinds.front()->name)));
    }
  }

  /// The root is at depth 0.
  bool IsRecord(std::string_view name, std::size_t depth) const {
    if (!options_.records.empty()) return name == options_.records;
    return depth == (is_one_record_ ? 0 : 1);
  }

  bool is_typed() const { return is_typed_; }
  /// What holds the root.
  const Place& top() const { return places_.front(); }
  const Column& ColumnOf(const Place& place) const { return columns_[place.column]; }

 private:
  struct OpenElement {
    Place* place;
    std::size_t serial = 0;
  };

  Place& Visit(std::string_view name, std::size_t line) {
    const auto& [parent, serial] = open_.back();
    if (is_typed_) return *parent;
    const auto known = parent->inner.find(name);
    Place& place = known != parent->inner.end() ? *known->second : AddPlace(*parent, name, line);
    place.repeats |= serial > 0 && std::exchange(place.last_parent, serial) == serial;
    return place;
  }

  Place& AddPlace(Place& parent, std::string_view name, std::size_t line) {
    constexpr std::size_t kMostPlaces = 100'000;
    constexpr std::size_t kLongestPath = 500;
    constexpr std::size_t kRootsChild = 3;  // Its count of open elements, with the top.
    if (places_.size() > kMostPlaces) {
      throw BadFile(line, fmt::format("there are more than {} different paths", kMostPlaces));
    }
    const bool starts_path =
        options_.records.empty() ? open_.size() <= kRootsChild : parent.name == options_.records;
    Place& place = places_.emplace_back();
    place.name = name;
    place.path = starts_path ? place.name : parent.path + '.' + place.name;
    place.path.resize(std::min(place.path.size(), kLongestPath));
    place.column = columns_.size();
    columns_.emplace_back(place.path, options_);
    parent.inner.emplace(name, &place);
    return place;
  }

  void SurveyText(const Place& place, std::string_view text, std::size_t line) {
    columns_[place.column].Survey(Trimmed(text), line);
  }

  const ReadOptions& options_;
  std::deque<Place> places_{1};
  std::vector<Column> columns_;
  std::vector<OpenElement> open_;
  std::size_t serial_ = 0;
  bool is_typed_ = false;
  bool has_named_record_ = false;
  bool root_has_text_ = false;
  bool is_one_record_ = false;
};

/// An element of the record that is being read. An attribute is a child whose name starts with @.
struct Element {
  std::string name;
  const Place* place = nullptr;
  std::string text;
  std::vector<Element> children;

  const Element* Find(std::string_view attribute) const {
    for (const Element& child : children) {
      if (child.name == attribute) return &child;
      if (!child.name.starts_with('@')) break;
    }
    return nullptr;
  }
};

class RecordMaker final : public XmlListener {
 public:
  RecordMaker(const Shape& shape, const RecordHandler& handler)
      : shape_(shape), handler_(handler), places_{&shape.top()} {}

  void Open(std::string_view name, std::span<const XmlAttribute> attributes,
            std::size_t line) override {
    const bool starts_record = open_.empty() && shape_.IsRecord(name, places_.size() - 1);
    places_.push_back(PlaceOf(name, line));
    if (open_.empty() && !starts_record) return;
    if (starts_record) {
      line_ = line;
      size_ = 0;
    }
    Element& element = open_.emplace_back(Element{std::string(name), places_.back()});
    for (const auto& [attribute, value] : attributes) {
      const std::string field = '@' + std::string(attribute);
      element.children.push_back({field, PlaceOf(field, line), std::string(value)});
      size_ += value.size() + kCostOfPart;
    }
  }

  void Close(std::string_view text, std::size_t /*line*/) override {
    places_.pop_back();
    if (open_.empty()) return;
    Element element = std::move(open_.back());
    open_.pop_back();
    element.text = text;
    size_ += text.size() + kCostOfPart;
    // A record that cannot be stored is not worth the memory.
    const bool is_too_large = size_ > 2 * bson::kMaxDocumentSize;
    if (open_.empty()) {
      handler_.Offer(line_, [&] {
        if (is_too_large) throw BadRecord("it is too large. Name smaller elements with --records");
        return Build(element);
      });
    } else if (!is_too_large) {
      open_.back().children.push_back(std::move(element));
    }
  }

 private:
  // Twice the least that one takes in a large BSON array.
  static constexpr std::size_t kCostOfPart = 16;

  const Place* PlaceOf(std::string_view name, std::size_t line) const {
    if (shape_.is_typed()) return places_.back();
    const auto place = places_.back()->inner.find(name);
    if (place == places_.back()->inner.end()) throw BadFile(line, "the file has just changed");
    return place->second;
  }

  bson::Document Build(const Element& record) {
    arena_.Reset();
    if (!shape_.is_typed()) return PlainDocument(record);
    const bson::Value value = TypedValue(record, "object");
    if (!value.is_document()) throw BadRecord("expected a record, not a {}", value.type_name());
    return value.document();
  }

  bson::Value PlainText(const Element& element) {
    return shape_.ColumnOf(*element.place).Read(Trimmed(element.text), arena_);
  }

  bson::Value PlainValue(const Element& element) {
    if (!element.place->inner.empty()) return PlainDocument(element);
    const bson::Value value = PlainText(element);
    return value.missing() ? bson::Value::Null() : value;
  }

  bson::Document PlainDocument(const Element& element) {
    std::vector<std::vector<const Element*>> groups;
    std::map<const Place*, std::size_t> group_at;
    for (const Element& child : element.children) {
      const auto [entry, is_new] = group_at.try_emplace(child.place, groups.size());
      if (is_new) groups.emplace_back();
      groups[entry->second].push_back(&child);
    }

    bson::Builder fields(arena_.NewBuffer());
    for (const std::vector<const Element*>& group : groups) {
      const Element& first = *group.front();
      if (!first.place->repeats) {
        fields.Add(first.name, PlainValue(first));
        continue;
      }
      bson::Builder array = fields.OpenArray(first.name);
      for (const Element* sibling : group) array.Push(PlainValue(*sibling));
    }
    return fields.Add(kTextField, PlainText(element)).Finish();
  }

  bson::Value TypedValue(const Element& element, std::string_view usual_type = "string") {
    const Element* attribute = element.Find("@type");
    const std::string_view type = attribute != nullptr ? attribute->text : usual_type;
    if (type == "object" || type == "array") return TypedParts(element, type == "array");
    if (!element.children.empty() && !element.children.back().name.starts_with('@')) {
      throw BadRecord("<{}> holds elements, so it needs type=\"object\"", element.name);
    }
    if (type == "string") return element.text;
    if (type == "json") return arena_.Keep(parser_.Parse(element.text));
    for (const WrappedType& wrapped : kWrappedTypes) {
      if (type == bson::TypeName(wrapped.type)) {
        return Unwrap(wrapped.wrapper, Trimmed(element.text), arena_);
      }
    }
    throw BadRecord("the type {} is not known", Shown(type));
  }

  bson::Value TypedParts(const Element& element, bool is_array) {
    bson::Builder parts(arena_.NewBuffer());
    for (const Element& child : element.children) {
      if (child.name.starts_with('@')) continue;
      const Element* name = child.Find("@name");
      is_array ? parts.Push(TypedValue(child))
               : parts.Add(name != nullptr ? name->text : child.name, TypedValue(child));
    }
    return is_array ? parts.FinishArray() : parts.Finish();
  }

  const Shape& shape_;
  const RecordHandler& handler_;
  std::vector<const Place*> places_;  // Of all open elements.
  std::vector<Element> open_;         // Those of them that are in a record.
  std::size_t line_ = 0;
  std::size_t size_ = 0;
  bson::Arena arena_;
  JsonParser parser_;
};

class XmlReader final : public Reader {
 public:
  XmlReader(TextInput& input, const ReadOptions& options, const Notify& notify) : shape_(options) {
    ParseXml(input, shape_);
    shape_.Finish(notify);
  }

  void Read(TextInput& input, const RecordHandler& handler) override {
    RecordMaker maker(shape_, handler);
    ParseXml(input, maker);
  }

 private:
  Shape shape_;
};

}  // namespace

std::unique_ptr<Reader> MakeXmlReader(TextInput& input, const ReadOptions& options,
                                      const Notify& notify) {
  return std::make_unique<XmlReader>(input, options, notify);
}

}  // namespace gemel::transfer
