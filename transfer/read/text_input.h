// A window that slides over a file's text, which it gives as UTF-8 however the file was compressed
// or encoded. A reader looks at what is pending, asks for more if that ends in the middle of a
// record, and consumes each record that it has dealt with.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

namespace gemel::transfer {

/// Throws BadFile if the bytes cannot be read or decoded. UTF-8 itself is passed on unchecked, so
/// that a reader can refuse just the record that is damaged.
class TextInput {
 public:
  /// The most text that one record may take: the window grows no further.
  static constexpr std::size_t kMostPending = std::size_t{128} << 20;

  /// The path "-" is standard input. Without an encoding, the file's own mark or else UTF-8 holds.
  /// `on_read` hears of the share of the file that has been read, or 0 if that is not known.
  TextInput(std::string path, std::string encoding, std::function<void(double)> on_read);
  ~TextInput();

  /// Starts a pass over the text. Until the last pass, what a pipe gives is kept in a temporary
  /// file.
  void Restart(bool is_last_pass);
  /// Gives up the memory and the descriptor, as far as another pass allows.
  void Rest();

  std::string_view pending() const { return std::string_view(text_).substr(consumed_); }
  /// False at the end of the file. Ends all views of the text.
  bool ReadMore();
  /// What is pending, once that is `size` bytes or all that is left.
  std::string_view Peek(std::size_t size);
  void Consume(std::size_t size);

  // Of the first byte that is pending.
  std::size_t line() const { return line_; }
  std::size_t column() const { return column_; }

 private:
  class Decoder;
  class Spool;

  std::string path_;
  std::string encoding_;
  std::function<void(double)> on_read_;
  std::unique_ptr<Decoder> decoder_;
  std::unique_ptr<Spool> spool_;
  bool is_last_pass_ = false;

  std::string text_;
  std::size_t consumed_ = 0;
  std::size_t line_ = 1;
  std::size_t column_ = 0;
  bool follows_return_ = false;
};

/// Surrogates are refused too, since drivers cannot decode them.
bool IsStrictUtf8(std::string_view text);

inline constexpr std::string_view kNotUtf8 =
    "this is not UTF-8 text. Save the file as UTF-8, or import it with an option such as "
    "--encoding windows-1252";

}  // namespace gemel::transfer
