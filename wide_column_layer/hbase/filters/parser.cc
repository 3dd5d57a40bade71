// The grammar of the filter language:
//
//   any      = all {"OR" all}
//   all      = one {"AND" one}
//   one      = "SKIP" one | "WHILE" one | "(" any ")" | NAME "(" [argument {"," argument}] ")"
//   argument = 'any bytes, with '' for a quote' | a number, a truth value or an operator
#include <algorithm>

#include "base/text.h"
#include "wide_column_layer/hbase/error.h"
#include "wide_column_layer/hbase/filters/parts.h"
#include "wide_column_layer/types/strings.h"

namespace gemel::hbase {
namespace {

constexpr int kDeepestNesting = 200;

class Parser {
 public:
  Parser(std::string_view text, bool is_reversed)
      : text_(text), rest_(text), is_reversed_(is_reversed) {}

  FilterPtr ParseWhole() {
    FilterPtr filter = ParseAny();
    if (!Trimmed(rest_).empty()) Fail("AND, OR or the end");
    return filter;
  }

 private:
  FilterPtr ParseAny() { return ParseList("OR", &Parser::ParseAll, AnyOf); }
  FilterPtr ParseAll() { return ParseList("AND", &Parser::ParseOne, AllOf); }

  FilterPtr ParseList(std::string_view joint, FilterPtr (Parser::*parse_item)(),
                      FilterPtr (*combine)(std::vector<FilterPtr>)) {
    std::vector<FilterPtr> items;
    do {
      items.push_back((this->*parse_item)());
    } while (TakeKeyword(joint));
    return items.size() == 1 ? std::move(items.front()) : combine(std::move(items));
  }

  FilterPtr ParseOne() {
    if (++depth_ > kDeepestNesting) {
      throw Error(kIllegalArgument, "a filter nests at most {} deep", kDeepestNesting);
    }
    FilterPtr filter;
    if (TakeKeyword("SKIP")) {
      filter = SkipFailingRows(ParseOne());
    } else if (TakeKeyword("WHILE")) {
      filter = WhilePassing(ParseOne());
    } else if (TakeMark('(')) {
      filter = ParseAny();
      // HBase lets the end of the text close a bracket.
      if (!TakeMark(')') && !rest_.empty()) Fail("AND, OR or )");
    } else {
      filter = MakeFilter(ParseCall());
    }
    --depth_;
    return filter;
  }

  FilterCall ParseCall() {
    FilterCall call{.name = NextWord(), .is_reversed = is_reversed_};
    if (call.name.empty()) Fail("the name of a filter");
    rest_.remove_prefix(call.name.size());
    if (!TakeMark('(')) Fail("(");
    if (TakeMark(')')) return call;
    do {
      call.arguments.push_back(TakeMark('\'') ? ParseQuoted() : ParseBare());
    } while (TakeMark(','));
    if (!TakeMark(')')) Fail("a comma or )");
    return call;
  }

  FilterCall::Argument ParseQuoted() {
    std::string bytes;
    while (true) {
      const std::size_t quote = rest_.find('\'');
      if (quote == std::string_view::npos) Fail("a closing quote");
      bytes += rest_.substr(0, quote);
      rest_.remove_prefix(quote + 1);
      if (!rest_.starts_with('\'')) return {bytes, /*is_quoted=*/true};
      bytes += '\'';
      rest_.remove_prefix(1);
    }
  }

  FilterCall::Argument ParseBare() {
    const std::string_view text = rest_.substr(0, rest_.find_first_of(",)"));
    if (text.empty()) Fail("an argument");
    rest_.remove_prefix(text.size());
    return {std::string(Trimmed(text))};
  }

  void SkipSpace() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
  }

  std::string_view NextWord() {
    SkipSpace();
    return {rest_.begin(), std::ranges::find_if_not(rest_, wide_column::IsWordCharacter)};
  }

  bool TakeKeyword(std::string_view keyword) {
    if (NextWord() != keyword) return false;
    rest_.remove_prefix(keyword.size());
    return true;
  }

  bool TakeMark(char mark) {
    SkipSpace();
    if (!rest_.starts_with(mark)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  [[noreturn]] void Fail(std::string_view expected) const {
    throw Error(kIllegalArgument, "Incorrect Filter String: expected {} after {} bytes", expected,
                text_.size() - rest_.size());
  }

  std::string_view text_;
  std::string_view rest_;
  bool is_reversed_;
  int depth_ = 0;
};

}  // namespace

FilterPtr ParseFilter(std::string_view text, bool is_reversed) {
  return Parser(text, is_reversed).ParseWhole();
}

}  // namespace gemel::hbase
