#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

struct gzFile_s;  // NOLINT(readability-identifier-naming): zlib's name.

namespace gemel::transfer {

/// A file that appears under its name only once it is whole, so that an export which fails leaves
/// an earlier one as it was. A name that ends in .gz is compressed, and "-" is standard output.
class OutputFile {
 public:
  /// Throws if the file exists, unless `overwrites`.
  OutputFile(const std::string& path, bool overwrites);
  ~OutputFile();

  void Write(std::string_view bytes);
  void Commit();

 private:
  void RequireFreeName() const;
  [[noreturn]] void Fail() const;

  std::filesystem::path path_;
  bool overwrites_;
  std::filesystem::path draft_;  // Empty for a pipe or a device.
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
};

}  // namespace gemel::transfer
