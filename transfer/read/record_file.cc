#include "transfer/read/record_file.h"

#include <algorithm>
#include <filesystem>

#include "base/text.h"

namespace gemel::transfer {
namespace {

namespace fs = std::filesystem;

// Pipes have no extension, and a name can mislead, so the first character has a say too.
Format GuessFormat(std::string_view name, std::string_view start) {
  const std::optional<Format> named = FormatOfFile(name);
  const bool is_named_table = named == Format::kCsv || named == Format::kTsv;
  start = Trimmed(start);
  if (start.starts_with('{') || (start.starts_with('[') && !is_named_table)) {
    return Format::kJsonLines;
  }
  if (start.starts_with("<?xml") || (start.starts_with('<') && !named)) return Format::kXml;
  return named.value_or(start.starts_with("/*") ? Format::kJsonLines : Format::kCsv);
}

}  // namespace

RecordFile::RecordFile(const std::string& path, const ReadOptions& options, const Notify& notify,
                       std::function<void(double)> on_read)
    : name_(path == "-" ? "standard input" : path),
      options_(options),
      notify_([name = name_, notify](const std::string& note) { notify(name + ": " + note); }),
      input_(path, options.encoding, std::move(on_read)) {}

std::unique_ptr<Reader> RecordFile::MakeReader() {
  input_.Restart(false);
  switch (options_.format ? *options_.format : GuessFormat(name_, input_.Peek(1))) {
    case Format::kCsv:
    case Format::kTsv:
      return MakeCsvReader(input_, options_, notify_);
    case Format::kXml:
      return MakeXmlReader(input_, options_, notify_);
    default:
      return MakeJsonReader(options_, notify_);
  }
}

void RecordFile::Read(const RecordHandler& handler, bool is_last_pass) {
  const auto take = [&](bson::Document record, std::size_t line) {
    if (record.bytes().size() > bson::kMaxDocumentSize) {
      throw BadRecord("this record takes {} bytes, and the limit is {}", record.bytes().size(),
                      bson::kMaxDocumentSize);
    }
    handler.take(record, line);
  };
  try {
    if (reader_ == nullptr) reader_ = MakeReader();
    input_.Restart(is_last_pass);
    reader_->Read(input_, {take, handler.reject});
  } catch (const BadFile&) {
    input_.Rest();
    throw;
  }
  input_.Rest();
  if (is_last_pass) reader_.reset();
}

std::vector<std::string> FilesAt(const std::string& path, const Notify& notify) {
  if (!fs::is_directory(path)) return {path};
  std::vector<std::string> files;
  std::size_t others = 0;
  for (fs::recursive_directory_iterator entry(path), end; entry != end; ++entry) {
    if (entry->path().filename().string().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (!entry->is_regular_file()) {
      continue;
    } else if (FormatOfFile(entry->path().string())) {
      files.push_back(entry->path());
    } else {
      ++others;
    }
  }
  if (others > 0) notify(fmt::format("left out {} files that are not JSON, CSV or XML", others));
  std::ranges::sort(files);
  return files;
}

std::vector<std::string> ReadRecords(const std::string& path, const Notify& notify) {
  // Leaves room below both databases' 16 MiB limit on a write.
  constexpr std::size_t kLargestRecordBytes = 15'000'000;
  std::vector<std::string> records;
  const RecordHandler handler{
      .take =
          [&](bson::Document record, std::size_t) {
            if (records.emplace_back(record.bytes()).size() <= kLargestRecordBytes) return;
            throw BadRecord("this record takes more than {} bytes", kLargestRecordBytes);
          },
      .reject = [](std::size_t line, std::string_view cause) { throw BadFile(line, cause); }};

  // With no options to settle a doubt, it must not stop at one.
  const ReadOptions options{.keeps_ambiguous_as_text = true, .allows_short_rows = true};
  for (const std::string& name : FilesAt(path, notify)) {
    RecordFile file(name, options, notify, [](double) {});
    try {
      file.Read(handler, true);
    } catch (const BadFile& error) {
      throw std::runtime_error(file.name() + ": " + error.what());
    }
  }
  if (records.empty()) throw std::runtime_error(path + " holds no records");
  return records;
}

}  // namespace gemel::transfer
