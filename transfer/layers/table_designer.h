// Works out a table for records that have none, after seeing them all.
//
// Each field gets a column of the narrowest type that holds all of its values, and a document is
// spread over columns such as `home.town`. What has no such type, as a field with both numbers and
// words, or an array of documents, is kept as text, in JSON.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "transfer/layers/table.h"

namespace gemel::transfer {

class TableDesigner {
 public:
  /// Throws if there are too many different fields.
  void Survey(bson::Document record);

  /// `key` is written as in PRIMARY KEY (...), such as "(a, b), c". If it is empty, the key is the
  /// `_id` or `id` that every record has, or else a generated one.
  Table Design(const Place& place, std::string_view key, const Notify& notify) const;

  std::size_t record_count() const { return record_count_; }

 private:
  /// What the values of a field have been.
  struct Shape {
    /// Of the values or, in lists, of their elements. Nothing until there has been one.
    std::optional<wide_column::TypeKind> kind;
    bool has_single = false;
    bool has_list = false;
    bool has_large_integer = false;
    /// Whether no one type holds them, and whether that is because they differ.
    bool needs_json = false;
    bool is_mixed = false;

    void Add(bson::Value value);
    void AddSingle(bson::Value value);
    wide_column::TypePtr Type() const;
  };

  struct Field {
    std::size_t position;
    std::size_t count = 0;
    Shape shape;
  };

  std::vector<std::string> UsualKey() const;

  std::map<std::string, Field> fields_;
  std::size_t record_count_ = 0;
};

}  // namespace gemel::transfer
