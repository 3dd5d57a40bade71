#include <fmt/core.h>

#include <thread>

#include "app/commands.h"
#include "base/files.h"
#include "validate/dialects.h"
#include "validate/transcript.h"

namespace gemel::app {
namespace {

/// Returns the differences from the recorded answers; none, if asked to record.
std::string CheckTranscript(const std::filesystem::path& file, const client::ServerUri& server,
                            bool record) {
  const std::string text = ReadFile(file);
  try {
    const validate::Transcript recorded = validate::ParseTranscript(text);
    SystemRandom random;
    const auto connect = [&] { return client::ConnectBySocket(server.endpoint); };
    const auto dialect = validate::MakeDialect(server.protocol, connect, random);
    const validate::Transcript answered = validate::Replay(
        recorded, *dialect, {.wait = [](auto time) { std::this_thread::sleep_for(time); }});

    if (!record) return validate::DescribeDifferences(file.string(), recorded, answered);
    WriteFileDurably(file, validate::FormatTranscript(answered));
    return "";
  } catch (const std::exception& error) {
    throw std::runtime_error(fmt::format("{}: {}", file.string(), error.what()));
  }
}

}  // namespace

void Validate(const ValidateOptions& options) {
  const client::ServerUri server = client::ParseServerUri(options.uri);
  int files = 0;
  int differing_files = 0;
  for (const std::string& path : options.paths) {
    for (const std::filesystem::path& file : validate::FindTranscripts(path)) {
      const std::string differences = CheckTranscript(file, server, options.record);
      fmt::print("{}", differences);
      ++files;
      if (!differences.empty()) ++differing_files;
    }
  }
  if (differing_files > 0) {
    throw std::runtime_error(fmt::format("{} of {} transcripts differ", differing_files, files));
  }
  fmt::print("{} transcripts {}\n", files, options.record ? "recorded" : "agree");
}

}  // namespace gemel::app
