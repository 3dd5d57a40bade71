#include "bench/targets/machine.h"

#include <fmt/core.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/files.h"
#include "base/text.h"

namespace gemel::bench {
namespace {

std::optional<std::string> KernelText(const char* file, std::string_view label) {
  if (access(file, R_OK) != 0) return std::nullopt;
  const std::string text = ReadFile(file);
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view line = TakeLine(rest);
    const std::size_t colon = line.find(':');
    if (Trimmed(line.substr(0, colon)) == label)
      return std::string(Trimmed(line.substr(colon + 1)));
  }
  return std::nullopt;
}

}  // namespace

std::optional<double> KernelNumber(const char* file, std::string_view label) {
  const std::optional<std::string> text = KernelText(file, label);
  return text ? std::optional(std::stod(*text)) : std::nullopt;
}

std::string DescribeMachine() {
  constexpr double kGibibyte = 1 << 30;
  utsname system{};
  uname(&system);
  const auto memory = static_cast<double>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  return fmt::format("{}, {} cores, {:.0f} GiB, {} {}",
                     KernelText("/proc/cpuinfo", "model name").value_or(system.machine),
                     sysconf(_SC_NPROCESSORS_ONLN), memory / kGibibyte, system.sysname,
                     system.release);
}

}  // namespace gemel::bench
