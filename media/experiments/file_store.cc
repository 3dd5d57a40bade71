#include "media/experiments/file_store.h"

#include <fcntl.h>

#include <cstring>

#include "base/files.h"

namespace gemel::media {
namespace {

namespace fs = std::filesystem;

void WritePlainly(const fs::path& file, std::string_view bytes) {
  FileHandle(file, O_WRONLY | O_CREAT | O_TRUNC).Write(bytes);
}

std::int64_t ValueBytes(pugi::xml_node node) {
  std::size_t size = std::strlen(node.value());
  for (const pugi::xml_attribute attribute : node.attributes())
    size += std::strlen(attribute.value());
  for (const pugi::xml_node child : node) size += ValueBytes(child);
  return static_cast<std::int64_t>(size);
}

class FileStore final : public Store {
 public:
  void Create() override {}
  bool Exists() override { return true; }

  std::size_t Put(std::span<const Entry> entries) override {
    std::size_t replaced = 0;
    for (const Entry& entry : entries) {
      const auto [file, is_new] =
          files_.try_emplace(entry.name, folder_.path() / std::to_string(files_.size()));
      if (!is_new) ++replaced;
      WritePlainly(file->second, entry.xml);
      WritePlainly(OriginalBeside(file->second), entry.original);
    }
    return replaced;
  }

  std::optional<std::string> Xml(const std::string& name) override {
    return files_.contains(name) ? std::optional(ReadFile(files_[name])) : std::nullopt;
  }

  std::optional<std::string> Original(const std::string& name) override {
    if (!files_.contains(name)) return std::nullopt;
    return ReadFile(OriginalBeside(files_[name]));
  }

  void Search(const Filter& filter, Indexes, const SummaryVisitor& visit) override {
    for (const auto& [name, file] : files_) {
      const Summary summary = SummaryIn(file);
      if (filter.Matches(summary)) visit(name, summary);
    }
  }

  Totals SumHistograms(Aggregation) override {
    Totals totals;
    for (const auto& [name, file] : files_) {
      for (const auto& [bin, weight] : SummaryIn(file).histogram) totals[bin].Add(weight);
    }
    return totals;
  }

  Tally ReadField(const std::string& path) override {
    const pugi::xpath_query field(path.c_str());
    Tally tally;
    for (const auto& [name, file] : files_) {
      for (const pugi::xpath_node found : Parse(file).select_nodes(field)) {
        ++tally[found.attribute().value()];
      }
    }
    return tally;
  }

  void SendFetch(const std::string& name) override { Parse(files_.at(name)); }

  std::int64_t ReceiveFetch() override { return ValueBytes(parsed_->document()); }

  void SendDescriptor(const std::string& name, const std::string&,
                      pugi::xml_node descriptor) override {
    pugi::xml_node root = Parse(files_.at(name)).document_element();
    root.remove_child(descriptor.name());
    root.append_copy(descriptor);
    WritePlainly(files_.at(name), PrintXml(parsed_->document()));
  }

  void ReceiveAcknowledgement() override {}

 private:
  static fs::path OriginalBeside(fs::path file) { return file += ".original"; }

  /// The document lasts until the next call.
  const pugi::xml_document& Parse(const fs::path& file) {
    return parsed_.emplace(ReadFile(file)).document();
  }

  /// XPath goes straight to the place where Gemel's own descriptions have it.
  Summary SummaryIn(const fs::path& file) {
    const pugi::xml_node whole = Parse(file).select_node(whole_).node();
    return SummaryOf(whole ? whole.parent() : parsed_->root());
  }

  const pugi::xpath_query whole_{
      "/Mpeg7/Description/MultimediaContent/StructuredCollection/Collection[1]/*/*/Scene3D"};
  TemporaryFolder folder_;
  std::map<std::string, fs::path> files_;
  std::optional<XmlFile> parsed_;
};

}  // namespace

std::unique_ptr<Store> OpenFileStore() { return std::make_unique<FileStore>(); }

}  // namespace gemel::media
