// The operand of $text, and the test of a document against it.
//
//   coffee cake -decaf "oat milk"
//
// asks for any of the terms, none of the negated ones, and every phrase. The index knows only
// whether a document has a term, with case and accents gone. The rest is checked on the document.
#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "document_layer/text/text_index.h"

namespace gemel::document::text {

using Terms = std::set<std::string, std::less<>>;

class Search {
 public:
  /// Points into `operand`.
  explicit Search(bson::Value operand);

  /// Must come before the rest, since the index decides the language and which fields hold text.
  /// `scanned` promises that only documents with one of the indexed terms will be tested.
  void Bind(std::shared_ptr<TextIndex> index, bool scanned);

  /// The terms to look up.
  const Terms& indexed_terms() const { return indexed_terms_; }

  bool Matches(bson::Document document) const;
  /// Works out from the document what a scan would add up from the index.
  double Score(bson::Document document) const;

  /// Adds what the search string was taken to mean, for explain.
  void Describe(bson::Builder& out) const;

 private:
  /// One side of the search: what is asked for, or what is negated.
  struct Side {
    std::string words;
    Terms terms;
    std::vector<std::string_view> phrases;
  };

  void Split(std::string_view search);
  bool HasAnyOf(const Terms& terms, bson::Document document) const;
  bool HasPhrase(std::string_view phrase, bson::Document document) const;

  const Language* language_ = nullptr;
  Sensitivity sensitivity_;
  Side wanted_;
  Side negated_;
  Terms indexed_terms_;
  std::shared_ptr<TextIndex> index_;
  bool scanned_ = false;
};

/// The `test` of a $text condition, in which the planner finds the search again.
struct SearchTest {
  std::shared_ptr<Search> search;

  bool operator()(bson::Value document) const { return search->Matches(document.document()); }
};

}  // namespace gemel::document::text
