#include "document_layer/commands/fail_points.h"

#include <algorithm>

#include "base/random.h"
#include "base/strings.h"
#include "base/test_controls.h"
#include "document_layer/commands/commands.h"

namespace gemel::document {
namespace {

using bson::Document;
using bson::Type;
using bson::Value;

std::vector<std::string> ParseStrings(Value list) {
  std::vector<std::string> strings;
  for (const Value element : list.elements()) {
    if (!element.is_string()) Fail(Code::kTypeMismatch, "a fail point's lists hold only strings");
    strings.emplace_back(element.string());
  }
  return strings;
}

std::optional<std::string> TakeString(Arguments& arguments, std::string_view name) {
  const Value value = arguments.Take(name, Type::kString);
  return value.missing() ? std::nullopt : std::optional<std::string>(value.string());
}

FaultSchedule ParseSchedule(Value mode) {
  if (mode.is_string()) {
    if (mode.string() == "alwaysOn") return {};
    if (mode.string() == "off") return {.times = 0};
    Fail(Code::kBadValue, "a fail point has no mode '{}'", mode.string());
  }
  if (!mode.is_document()) Fail(Code::kTypeMismatch, "'mode' must be a string or a document");
  Arguments fields(mode.document(), "mode");
  if (const auto times = fields.TakeCount("times")) return {.times = *times};
  if (const auto skips = fields.TakeCount("skip")) return {.skips = *skips};
  const Value chance = fields.Take("activationProbability");
  if (!chance.is_number() || !(chance.ToDouble() >= 0 && chance.ToDouble() <= 1)) {
    Fail(Code::kBadValue, "'mode' needs times, skip, or an activationProbability from 0 to 1");
  }
  return {.probability = chance.ToDouble()};
}

Fault ParseFault(Document written) {
  Arguments data(written, "data");
  Fault fault{.commands = ParseStrings(data.Require("failCommands", Type::kArray)),
              .application = TakeString(data, "appName"),
              .full_name = TakeString(data, "namespace"),
              .closes_connection = data.TakeFlag("closeConnection")};
  const std::optional<std::int64_t> milliseconds = data.TakeCount("blockTimeMS");
  if (data.TakeFlag("blockConnection")) {
    if (!milliseconds || *milliseconds > INT32_MAX) {
      Fail(Code::kInvalidOptions, "blockConnection needs a blockTimeMS that fits an int");
    }
    fault.delay = std::chrono::milliseconds(*milliseconds);
  }
  if (const auto code = data.TakeInteger("errorCode")) {
    if (*code == 0 || *code != static_cast<std::int32_t>(*code)) {
      Fail(Code::kBadValue, "errorCode must be an int other than 0");
    }
    fault.code = Location(static_cast<std::int32_t>(*code));
  }
  fault.error_details = data.Take("errorExtraInfo", Type::kDocument).content();
  fault.write_concern_error = data.Take("writeConcernError", Type::kDocument).content();
  if (const Value labels = data.Take("errorLabels", Type::kArray); !labels.missing()) {
    fault.labels = ParseStrings(labels);
  }
  // Gemel sends no commands to itself.
  for (const std::string_view name : {"failInternalCommands", "failLocalClients"}) data.Take(name);
  data.Finish();
  return fault;
}

}  // namespace

Fault AsFailCommand(const InjectedFault& injected) {
  using enum InjectedFault::Effect;
  switch (injected.effect) {
    case kDelay:
      return {.delay = injected.delay};
    case kTimeout:
      return {.code = Code::kMaxTimeMSExpired};
    case kUnavailable:
      return {.code = Code::kNotWritablePrimary};
    case kInternalError:
      return {.code = Code::kInternalError};
    case kCode:
      return {.code = Location(injected.code)};
    case kDisconnect:
      break;
  }
  return {.closes_connection = true};
}

std::shared_ptr<const Fault> FailPoint::Strike(std::string_view command, std::string_view full_name,
                                               std::string_view application) {
  if (!is_set() || command == "configureFailPoint") return nullptr;
  // A few commands have two spellings, such as isMaster and ismaster.
  const auto is_named = [&](const std::string& name) { return EqualIgnoringCase(name, command); };
  if (std::ranges::none_of(fault_->commands, is_named) ||
      (fault_->application && *fault_->application != application) ||
      (fault_->full_name && *fault_->full_name != full_name)) {
    return nullptr;
  }
  if (schedule_.skips > 0) {
    --schedule_.skips;
    return nullptr;
  }
  if (schedule_.probability < 1 && random_.Fraction() >= schedule_.probability) return nullptr;
  --schedule_.times;
  ++strikes_;
  return fault_;
}

void ConfigureFailPoint(Request& request) {
  if (!request.state.options.allows_test_controls) {
    Fail(Code::kCommandNotFound,
         "configureFailPoint needs a server that was started with --temp or --allow-test-controls");
  }
  request.RequireAdminDatabase();
  Arguments& arguments = request.arguments;
  const std::string_view name = arguments.Require("configureFailPoint", Type::kString).string();
  if (name != "failCommand") Unsupported(fmt::format("the fail point {}", name));
  const Value mode = arguments.Take("mode");
  if (mode.missing()) Fail(Code::kIllegalOperation, "a fail point needs a 'mode'");
  const FaultSchedule schedule = ParseSchedule(mode);
  const Document data = arguments.TakeDocument("data");
  arguments.Finish();

  FailPoint& point = request.state.fail_point;
  point.Set(schedule.times == 0 ? nullptr : std::make_shared<Fault>(ParseFault(data)), schedule);
  request.reply.Add("count", Value::Integer(point.strikes()));
}

}  // namespace gemel::document
