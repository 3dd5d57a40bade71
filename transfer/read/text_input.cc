#include "transfer/read/text_input.h"

#include <iconv.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <fstream>
#include <utility>

#include "base/files.h"
#include "base/text.h"
#include "transfer/records.h"
#include "wide_column_layer/types/strings.h"
#include "wide_column_layer/types/values.h"

namespace gemel::transfer {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t kPieceSize = std::size_t{256} << 10;

struct Signature {
  std::string_view bytes;
  std::string_view meaning;
};

constexpr auto kByteOrderMarks = std::to_array<Signature>({
    {"\xef\xbb\xbf", "UTF-8"},
    {"\xff\xfe\0\0"sv, "UTF-32"},
    {"\0\0\xfe\xff"sv, "UTF-32"},
    {"\xff\xfe", "UTF-16"},
    {"\xfe\xff", "UTF-16"},
});

constexpr auto kOtherKindsOfFile = std::to_array<Signature>({
    {"PK\3\4", "a zip archive or a workbook"},
    {"\xd0\xcf\x11\xe0", "an Excel workbook"},
    {"\x28\xb5\x2f\xfd", "compressed with zstd"},
    {"\xfd"
     "7zXZ",
     "compressed with xz"},
    {"BZh91AY", "compressed with bzip2"},
});

std::string_view DeclaredXmlEncoding(std::string_view start) {
  if (!start.starts_with("<?xml")) return {};
  const std::string_view declaration = start.substr(0, start.find("?>"));
  const std::size_t open = declaration.find_first_of("\"'", declaration.find("encoding"));
  if (open == std::string_view::npos) return {};
  const std::string_view name = declaration.substr(open + 1);
  return name.substr(0, name.find_first_of("\"'"));
}

std::string EncodingOf(std::string_view start, const std::string& wish) {
  for (const auto& [bytes, kind] : kOtherKindsOfFile) {
    if (start.starts_with(bytes)) {
      throw BadFile(fmt::format("this is {}. Unpack it, or save it as CSV, JSON or XML", kind));
    }
  }
  for (const auto& [mark, encoding] : kByteOrderMarks) {
    if (start.starts_with(mark)) return std::string(encoding);
  }
  if (!wish.empty()) return wish;
  if (start.substr(0, sizeof(char32_t)).find('\0') != std::string_view::npos) {
    throw BadFile("this is not UTF-8 text. If it is UTF-16, import it with --encoding utf-16le");
  }
  // Programs that write XML to a string declare UTF-16, and then save that as UTF-8.
  const std::string declared = wide_column::ToLower(DeclaredXmlEncoding(start));
  return declared.empty() || declared.starts_with("utf-") ? "UTF-8" : declared;
}

}  // namespace

/// One pass over a file's bytes. zlib passes on what is not gzip as it is.
class TextInput::Decoder {
 public:
  Decoder(const std::string& path, const std::string& wished_encoding)
      : file_(path == "-" ? gzdopen(dup(STDIN_FILENO), "rb") : gzopen(path.c_str(), "rbe"),
              gzclose) {
    if (file_ == nullptr) throw BadFile(std::strerror(errno));
    if (path != "-" && std::filesystem::is_regular_file(path)) {
      size_ = std::filesystem::file_size(path);
    }
    ReadBytes(bytes_);
    encoding_ = EncodingOf(bytes_, wished_encoding);
    if (encoding_ == "UTF-8") {
      bytes_ = std::string(WithoutByteOrderMark(bytes_));
      return;
    }
    iconv_t converter = iconv_open("UTF-8", encoding_.c_str());
    if (reinterpret_cast<std::intptr_t>(converter) == -1) {
      throw BadFile(fmt::format("the encoding {} is not known", Shown(encoding_)));
    }
    converter_.reset(converter);
  }

  bool is_pipe() const { return !size_; }
  double share_read() const {
    return size_ > 0U ? static_cast<double>(gzoffset(file_.get())) / *size_ : 0;
  }

  /// Appends nothing at the end of the file.
  void AppendText(std::string& text) {
    if (converter_ != nullptr) return AppendConverted(text);
    if (bytes_.empty()) return ReadBytes(text);
    text += bytes_;
    bytes_.clear();
  }

 private:
  void ReadBytes(std::string& bytes) {
    const std::size_t old_size = bytes.size();
    bytes.resize(old_size + kPieceSize);
    const int count = gzread(file_.get(), &bytes[old_size], kPieceSize);
    bytes.resize(old_size + std::max(count, 0));
    if (count > 0) return;
    int error = Z_OK;
    gzerror(file_.get(), &error);
    if (error == Z_ERRNO) throw BadFile(std::strerror(errno));
    if (error != Z_OK) throw BadFile("the gzip data is damaged or cut short");
  }

  void AppendConverted(std::string& text) {
    constexpr std::size_t kMostGrowth = 4;
    if (bytes_.size() < kPieceSize) ReadBytes(bytes_);
    const std::size_t old_size = text.size();
    std::size_t unread = bytes_.size();
    std::size_t room = kMostGrowth * unread;
    text.resize(old_size + room);
    char* from = bytes_.data();
    char* to = &text[old_size];
    // It stops before a character that is cut off or wrong. Only the second kind stops it again.
    iconv(converter_.get(), &from, &unread, &to, &room);
    text.resize(text.size() - room);
    if (unread > 0 && unread == bytes_.size()) {
      throw BadFile(fmt::format("what follows is not {} text", encoding_));
    }
    bytes_.erase(0, bytes_.size() - unread);
  }

  std::unique_ptr<gzFile_s, int (*)(gzFile)> file_;
  std::unique_ptr<void, int (*)(iconv_t)> converter_{nullptr, iconv_close};
  std::optional<std::uintmax_t> size_;
  std::string encoding_;
  std::string bytes_;  // Read, and not yet passed on.
};

/// The text that a pipe has given so far.
class TextInput::Spool {
 public:
  void Rewind() { replayed_ = 0; }

  bool Replay(std::string& text) {
    const std::size_t count = std::min(kPieceSize, size_ - replayed_);
    if (count == 0) return false;
    text.resize(text.size() + count);
    file_.seekg(replayed_).read(&text[text.size() - count], count);
    replayed_ += count;
    return RequireGood();
  }

  void Keep(std::string_view text) {
    file_.seekp(size_).write(text.data(), text.size()).flush();
    replayed_ = size_ += text.size();
    RequireGood();
  }

 private:
  bool RequireGood() const {
    if (file_) return true;
    throw BadFile(
        fmt::format("cannot keep a copy in {}: {}", folder_.path().string(), std::strerror(errno)));
  }

  TemporaryFolder folder_;
  std::fstream file_{folder_.path() / "input",
                     std::ios::in | std::ios::out | std::ios::trunc | std::ios::binary};
  std::size_t size_ = 0;
  std::size_t replayed_ = 0;
};

TextInput::TextInput(std::string path, std::string encoding, std::function<void(double)> on_read)
    : path_(std::move(path)), encoding_(std::move(encoding)), on_read_(std::move(on_read)) {}

TextInput::~TextInput() = default;

void TextInput::Restart(bool is_last_pass) {
  if (spool_ != nullptr) {
    spool_->Rewind();
  } else {
    decoder_ = std::make_unique<Decoder>(path_, encoding_);
    if (decoder_->is_pipe()) spool_ = std::make_unique<Spool>();
  }
  is_last_pass_ = is_last_pass;
  text_.clear();
  consumed_ = column_ = 0;
  line_ = 1;
  follows_return_ = false;
}

void TextInput::Rest() {
  if (spool_ == nullptr) decoder_.reset();
  std::string().swap(text_);
  consumed_ = 0;
}

bool TextInput::ReadMore() {
  on_read_(decoder_->share_read());
  text_.erase(0, std::exchange(consumed_, 0));
  const std::size_t old_size = text_.size();
  if (old_size >= kMostPending) {
    throw BadFile(line_,
                  fmt::format("what starts here does not end within {} MiB. If it holds many "
                              "records, name them with --records",
                              kMostPending >> 20));
  }
  // A reader starts its record again, so the window doubles, lest a long one take quadratic time.
  for (std::size_t size = old_size; size <= std::min(2 * old_size, kMostPending);
       size = text_.size()) {
    if (spool_ != nullptr && spool_->Replay(text_)) continue;
    try {
      decoder_->AppendText(text_);
    } catch (const BadFile& error) {
      if (size > old_size) break;  // It comes again, after the text before it has been used.
      throw BadFile(line_ + std::ranges::count(text_, '\n'), error.what());
    }
    if (text_.size() == size) break;
    if (spool_ != nullptr && !is_last_pass_) spool_->Keep(std::string_view(text_).substr(size));
  }
  return text_.size() > old_size;
}

std::string_view TextInput::Peek(std::size_t size) {
  while (pending().size() < size && ReadMore()) {
  }
  return pending();
}

void TextInput::Consume(std::size_t size) {
  const std::string_view text = pending().substr(0, size);
  consumed_ += text.size();
  if (!follows_return_ && text.find('\r') == std::string_view::npos) {
    std::size_t line_start = 0;
    for (std::size_t end = 0; (end = text.find('\n', line_start)) != std::string_view::npos;) {
      ++line_;
      column_ = 0;
      line_start = end + 1;
    }
    column_ += text.size() - line_start;
    return;
  }
  for (const char byte : text) {
    if (byte == '\r' || (byte == '\n' && !follows_return_)) ++line_;
    column_ = byte == '\r' || byte == '\n' ? 0 : column_ + 1;
    follows_return_ = byte == '\r';
  }
}

bool IsStrictUtf8(std::string_view text) {
  constexpr char kSurrogateLead = '\xed';
  constexpr std::uint8_t kFirstSurrogateTrail = 0xa0;
  if (!wide_column::IsUtf8(text)) return false;
  for (std::size_t at = 0; (at = text.find(kSurrogateLead, at)) != std::string_view::npos;) {
    if (static_cast<std::uint8_t>(text[++at]) >= kFirstSurrogateTrail) return false;
  }
  return true;
}

}  // namespace gemel::transfer
