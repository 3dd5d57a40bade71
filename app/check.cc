#include "app/check.h"

#include <fmt/core.h>

#include "base/wording.h"
#include "server/check_folder.h"

namespace gemel::app {

bool CheckAndPrint(const std::string& folder) {
  std::uint64_t faults = 0;
  server::CheckFolder(folder, [&](const server::CheckedPart& part) {
    const Findings& findings = part.findings;
    fmt::print("{:<18} {:<8} {}\n", Printable(part.name), part.engine, findings.summary);
    for (const std::string& fault : findings.faults) fmt::print("  {}\n", Printable(fault));
    if (const std::uint64_t more = findings.fault_count - findings.faults.size()) {
      fmt::print("  and {} more\n", more);
    }
    std::fflush(stdout);
    faults += findings.fault_count;
  });
  fmt::print("{} has {}.\n", folder, faults == 0 ? "no faults" : Counted(faults, "fault"));
  return faults == 0;
}

}  // namespace gemel::app
