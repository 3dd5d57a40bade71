#include "base/test_controls.h"

#include <algorithm>

#include "base/strings.h"

namespace gemel {
namespace {

bool Matches(const InjectedFault& fault, const TestControls::Request& request) {
  const bool has_verb =
      fault.verb.empty() ? request.touches_user_data : EqualIgnoringCase(fault.verb, request.verb);
  return has_verb &&
         (fault.target.empty() || fault.target == request.database ||
          fault.target == std::string(request.database).append(1, '.').append(request.table));
}

}  // namespace

std::optional<InjectedFault> TestControls::Strike(const Request& request) {
  const auto found = std::ranges::find_if(
      faults_, [&](const InjectedFault& fault) { return Matches(fault, request); });
  if (found == faults_.end()) return std::nullopt;
  InjectedFault struck = *found;
  if (--found->times == 0) faults_.erase(found);
  return struck;
}

}  // namespace gemel
