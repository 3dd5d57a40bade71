#include "shell/script/escapes.h"

#include <unicode/utf16.h>
#include <unicode/utf8.h>

#include <array>
#include <charconv>

#include "shell/mistake.h"

namespace gemel::shell {
namespace {

constexpr int kOctal = 8;
constexpr int kHexadecimal = 16;
constexpr std::uint32_t kLastCodePoint = 0x10ffff;

class Unescaper {
 public:
  Unescaper(const Lexeme& quoted, Language language)
      : rest_(quoted.text.substr(1, quoted.text.size() - 2)),
        end_offset_(quoted.end() - 1),
        mark_(quoted.text.front()),
        is_ruby_(language == Language::kHbase) {}

  std::string Run() && {
    const std::string_view interpolation = mark_ == '`'               ? "${"
                                           : is_ruby_ && mark_ == '"' ? "#{"
                                                                      : "";
    while (!rest_.empty()) {
      escape_offset_ = end_offset_ - rest_.size();
      if (!interpolation.empty() && rest_.starts_with(interpolation)) {
        throw NotSupported(escape_offset_, "code inside a string");
      }
      const char character = Take();
      character == '\\' ? AddEscape() : text_.push_back(character);
    }
    return std::move(text_);
  }

 private:
  char Take() {
    const char character = rest_.front();
    rest_.remove_prefix(1);
    return character;
  }

  bool Accept(std::string_view text) {
    const bool is_there = rest_.starts_with(text);
    if (is_there) rest_.remove_prefix(text.size());
    return is_there;
  }

  Mistake BadEscape() const { return SyntaxError(escape_offset_, "this escape is malformed"); }

  std::uint32_t TakeNumber(int base, std::size_t least_digits, std::size_t most_digits) {
    const std::string_view digits = rest_.substr(0, most_digits);
    std::uint32_t number = 0;
    const std::size_t size =
        std::from_chars(digits.begin(), digits.end(), number, base).ptr - digits.begin();
    if (size < least_digits) throw BadEscape();
    rest_.remove_prefix(size);
    return number;
  }

  std::uint32_t TakeCodePoint() {
    constexpr std::size_t kUnitDigits = 4;
    constexpr std::size_t kMostDigits = 6;
    if (Accept("{")) {
      const std::uint32_t code = TakeNumber(kHexadecimal, 1, kMostDigits);
      if (!Accept("}")) throw BadEscape();
      return code;
    }
    const std::uint32_t first = TakeNumber(kHexadecimal, kUnitDigits, kUnitDigits);
    if (!U16_IS_LEAD(first) || !Accept("\\u")) return first;
    const std::uint32_t second = TakeNumber(kHexadecimal, kUnitDigits, kUnitDigits);
    if (!U16_IS_TRAIL(second)) throw BadEscape();
    return U16_GET_SUPPLEMENTARY(first, second);
  }

  void AddCharacter(std::uint32_t code) {
    if (code > kLastCodePoint || U_IS_SURROGATE(code)) throw BadEscape();
    std::array<char, U8_MAX_LENGTH> bytes{};
    std::size_t size = 0;
    U8_APPEND_UNSAFE(bytes, size, code);
    text_.append(bytes.data(), size);
  }

  void AddNumbered(std::uint32_t code) {
    is_ruby_ ? text_.push_back(static_cast<char>(code)) : AddCharacter(code);
  }

  // The scanner has seen to it that a character follows the backslash.
  void AddEscape() {
    if (is_ruby_ && mark_ == '\'') {
      return text_.push_back(rest_.front() == '\'' || rest_.front() == '\\' ? Take() : '\\');
    }
    if (rest_.front() >= '0' && rest_.front() <= '7') return AddNumbered(TakeNumber(kOctal, 1, 3));
    const char letter = Take();
    if (letter == 'x') return AddNumbered(TakeNumber(kHexadecimal, is_ruby_ ? 1 : 2, 2));
    if (letter == 'u') return AddCharacter(TakeCodePoint());
    if (letter == '\n') return;

    const std::string_view letters = is_ruby_ ? "bfnrtvaes" : "bfnrtv";
    constexpr std::string_view kMeanings = "\b\f\n\r\t\v\a\033 ";
    const std::size_t known = letters.find(letter);
    text_.push_back(known == std::string_view::npos ? letter : kMeanings[known]);
  }

  std::string_view rest_;
  std::size_t end_offset_;
  char mark_;
  bool is_ruby_;
  std::size_t escape_offset_ = 0;
  std::string text_;
};

}  // namespace

std::string Unescaped(const Lexeme& quoted, Language language) {
  if (!quoted.is_closed) throw SyntaxError(quoted.offset, "this string is never closed");
  return Unescaper(quoted, language).Run();
}

}  // namespace gemel::shell
