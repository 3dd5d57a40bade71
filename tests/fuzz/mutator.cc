#include "fuzz/mutator.h"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "base/bytes.h"
#include "base/strings.h"
#include "wide_column_layer/types/strings.h"

namespace gemel::fuzz {
namespace {

using wide_column::IsDigit;
using wide_column::IsLetter;
using wide_column::IsWordCharacter;

// clang-format off
constexpr std::string_view kExtremeNumbers[] = {
    "0", "1", "-1", "2", "0.5", "-0.0", "63", "64", "128", "256", "65536", "2147483647",
    "2147483648", "-2147483648", "4294967295", "4294967296", "9223372036854775807",
    "-9223372036854775807", "-9223372036854775808", "9223372036854775808", "18446744073709551615",
    "1e19", "-1e19", "1e308", "-1e308", "1e-320", "1e2147483647", "1e-2147483647"};
constexpr std::int32_t kExtremeWords[] = {0, 1, -1, -2, 5, 255, 65535, INT32_MAX, INT32_MIN};
// clang-format on

/// An item is what stands between commas, or an attribute of a tag.
enum class Kind { kNumber, kQuoted, kGroup, kWord, kOperator, kItem, kElement, kLine };
constexpr std::array kKinds{Kind::kNumber,   Kind::kQuoted, Kind::kGroup,   Kind::kWord,
                            Kind::kOperator, Kind::kItem,   Kind::kElement, Kind::kLine};
constexpr std::array kValueKinds{Kind::kNumber, Kind::kQuoted, Kind::kGroup};
constexpr std::array kListedKinds{Kind::kItem, Kind::kItem, Kind::kElement, Kind::kLine};

template <class Choices>
auto AnyOf(const Choices& choices, Random& random) {
  return choices[random.Below(std::size(choices))];
}

/// A text, and views of the pieces in it. One piece may hold others.
class Pieces {
 public:
  explicit Pieces(std::string_view text) : text_(text) {
    FindTokens();
    FindNesting();
    for (const std::string_view line : Split(text, "\n")) Of(Kind::kLine).push_back(line);
  }

  /// It leans towards the end, since an input tends to begin by setting up.
  std::optional<std::string_view> Pick(Kind kind, Random& random) {
    const std::vector<std::string_view>& pieces = Of(kind);
    if (pieces.empty()) return std::nullopt;
    return pieces[std::max({random.Below(pieces.size()), random.Below(pieces.size())})];
  }

 private:
  struct Opening {
    std::size_t start;
    std::size_t item_start;
  };

  std::vector<std::string_view>& Of(Kind kind) { return by_kind_[static_cast<int>(kind)]; }
  void Add(Kind kind, std::size_t start, std::size_t end) {
    Of(kind).push_back(text_.substr(start, end - start));
  }
  char At(std::size_t at) const { return at < text_.size() ? text_[at] : '\0'; }

  /// Also inside quotes, where paths, dates and coordinates are.
  void FindTokens() {
    for (std::size_t start = 0, end = 1; start < text_.size(); start = end++) {
      const char first = text_[start];
      if (IsDigit(first) || (first == '-' && IsDigit(At(end)))) {
        while (IsDigit(At(end)) || (At(end) == '.' && IsDigit(At(end + 1)))) ++end;
        Add(Kind::kNumber, start, end);
      } else if (IsWordCharacter(first) || first == '$') {
        while (IsWordCharacter(At(end))) ++end;
        Add(first == '$' && At(end) == ':' ? Kind::kOperator : Kind::kWord, start, end);
      }
    }
  }

  void FindNesting() {
    std::vector<Opening> groups;
    std::vector<std::size_t> elements;
    for (std::size_t at = 0; at < text_.size(); ++at) {
      const char mark = text_[at];
      const bool closes = mark == ')' || mark == ']' || mark == '}';
      if (mark == '"' || mark == '\'') {
        at = PassQuoted(at);
      } else if (mark == '(' || mark == '[' || mark == '{') {
        groups.push_back({at, at + 1});
      } else if ((closes || mark == ',') && !groups.empty()) {
        Add(Kind::kItem, std::exchange(groups.back().item_start, at + 1), at);
        if (closes) Add(Kind::kGroup, groups.back().start, at + 1);
        if (closes) groups.pop_back();
      } else if (mark == '<' && IsLetter(At(at + 1))) {
        elements.push_back(at);
      } else if (mark == '/' && !elements.empty() && (At(at + 1) == '>' || At(at - 1) == '<')) {
        Add(Kind::kElement, elements.back(), std::min(text_.find('>', at), text_.size() - 1) + 1);
        elements.pop_back();
      }
    }
  }

  /// Returns where it closes, or `start` if it does not on this line.
  std::size_t PassQuoted(std::size_t start) {
    const std::size_t end = text_.find_first_of(std::string{text_[start], '\n'}, start + 1);
    if (At(end) != text_[start]) return start;
    Add(Kind::kQuoted, start, end + 1);
    const std::size_t space = text_.rfind(' ', start);
    if (At(start - 1) == '=' && space != std::string_view::npos) Add(Kind::kItem, space, end + 1);
    return end;
  }

  std::string_view text_;
  std::array<std::vector<std::string_view>, kKinds.size()> by_kind_;
};

/// `part` is a view into `whole`.
std::string Replaced(std::string_view whole, std::string_view part, std::string_view with) {
  return std::string(whole).replace(part.data() - whole.data(), part.size(), with);
}

std::string_view AnyRun(std::string_view bytes, Random& random) {
  constexpr std::size_t kLongestRun = 16;
  return bytes.substr(random.Below(bytes.size() + 1), random.Below(kLongestRun + 1));
}

std::string ChangeBytes(std::string_view input, std::string_view donor, Random& random) {
  const std::string_view run = AnyRun(input, random);
  if (random.OneIn(4)) return Replaced(input, run, random.OneIn(2) ? "" : AnyRun(donor, random));
  std::string bytes;
  if (random.OneIn(2)) {
    bytes = random.Bytes(1);
  } else {
    const std::int32_t word = AnyOf(kExtremeWords, random);
    AppendLittle(bytes, random.OneIn(2) ? word : SwapBytes(word));
  }
  return Replaced(input, run.substr(0, bytes.size()), bytes);
}

std::string ChangeFrames(std::string_view input, std::string_view donor, Random& random) {
  if (!random.OneIn(4)) return ChangeBytes(input, donor, random);
  const std::string_view frame = AnyOf(Split(input, kFrameMark), random);
  const std::string kept = random.OneIn(2) ? std::string(frame).append(kFrameMark) : "";
  return Replaced(input, frame, kept + std::string(AnyOf(Split(donor, kFrameMark), random)));
}

/// Each change gives nothing if a text lacks the kind of piece that it drew.
class TextChanger {
 public:
  using Changed = std::optional<std::string>;

  TextChanger(const TargetKind& target, std::string_view input, std::string_view donor,
              Random& random)
      : target_(target), input_(input), own_(input), donor_(donor), random_(random) {}

  Changed SwapAlike() {
    const Kind kind = AnyOf(kKinds, random_);
    return Replace(kind, donor_.Pick(kind, random_));
  }

  Changed SwapValues() {
    const Kind kind = AnyValueKind();
    return Replace(kind, donor_.Pick(AnyValueKind(), random_));
  }

  Changed PutExtremeNumber() { return Replace(Kind::kNumber, AnyOf(kExtremeNumbers, random_)); }

  Changed PutExtremeValue() {
    const Kind kind = AnyValueKind();
    return Replace(kind, AnyOf(target_.extremes, random_));
  }

  Changed Add() {
    const Kind kind = AnyOf(kListedKinds, random_);
    const auto place = own_.Pick(kind, random_);
    const auto added = donor_.Pick(kind, random_);
    if (!place || !added) return std::nullopt;
    const bool takes_comma = kind == Kind::kItem && !input_.starts_with('<');
    const char* separator = kind == Kind::kLine ? "\n" : takes_comma ? "," : "";
    return Replaced(input_, place->substr(place->size()), separator + std::string(*added));
  }

  Changed Remove() {
    const auto piece = own_.Pick(AnyOf(kListedKinds, random_), random_);
    if (!piece) return std::nullopt;
    const std::string_view from_piece = input_.substr(piece->data() - input_.data());
    const bool has_comma = from_piece.substr(piece->size()).starts_with(',');
    return Replaced(input_, from_piece.substr(0, piece->size() + (has_comma ? 1 : 0)), "");
  }

  /// Puts a piece inside one of the donor's, now and then to a great depth.
  Changed Wrap() {
    constexpr int kGreatDepth = 300;
    const bool is_xml = input_.starts_with('<');
    const Kind kind = is_xml ? Kind::kElement : AnyValueKind();
    const auto inner = own_.Pick(kind, random_);
    const auto outer = donor_.Pick(is_xml ? Kind::kElement : Kind::kGroup, random_);
    const auto hole = outer ? Pieces(*outer).Pick(kind, random_) : std::nullopt;
    if (!inner || !hole) return std::nullopt;
    std::string wrapped(*inner);
    const std::uint64_t depth = random_.OneIn(16) ? random_.Below(kGreatDepth) : 1;
    for (std::uint64_t i = 0; i < depth; ++i) wrapped = Replaced(*outer, *hole, wrapped);
    return Replaced(input_, *inner, wrapped);
  }

 private:
  Kind AnyValueKind() { return AnyOf(kValueKinds, random_); }

  Changed Replace(Kind kind, std::optional<std::string_view> with) {
    const auto piece = own_.Pick(kind, random_);
    return piece && with ? Changed(Replaced(input_, *piece, *with)) : std::nullopt;
  }

  const TargetKind& target_;
  std::string_view input_;
  Pieces own_;
  Pieces donor_;
  Random& random_;
};

/// One that is listed twice is drawn twice as often.
constexpr std::array kTextChanges{&TextChanger::SwapAlike,
                                  &TextChanger::SwapAlike,
                                  &TextChanger::SwapAlike,
                                  &TextChanger::SwapValues,
                                  &TextChanger::PutExtremeNumber,
                                  &TextChanger::PutExtremeNumber,
                                  &TextChanger::PutExtremeValue,
                                  &TextChanger::PutExtremeValue,
                                  &TextChanger::Add,
                                  &TextChanger::Remove,
                                  &TextChanger::Wrap};

}  // namespace

std::string Mutate(const TargetKind& kind, std::string_view input, std::string_view donor,
                   Random& random) {
  if (kind.form == Form::kFrames) return ChangeFrames(input, donor, random);
  TextChanger changer(kind, input, donor, random);
  // After enough misses, or by chance, it is the bytes that change.
  while (!random.OneIn(20)) {
    if (auto changed = (changer.*AnyOf(kTextChanges, random))()) return *std::move(changed);
  }
  return ChangeBytes(input, donor, random);
}

}  // namespace gemel::fuzz
