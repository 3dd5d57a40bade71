// The rows of system_traces, where drivers fetch a trace by the id that came with the reply.
#include <algorithm>

#include "base/tracer.h"
#include "wide_column_layer/cql/node.h"
#include "wide_column_layer/cql/system_rows.h"
#include "wide_column_layer/types/calendar.h"
#include "wide_column_layer/types/text_form.h"
#include "wide_column_layer/types/values.h"

namespace gemel::wide_column {
namespace {

using std::chrono::floor;

// The top bits of a UUID's second half, which say that it follows RFC 4122.
constexpr std::uint64_t kUuidVariant = std::uint64_t{1} << 63;

std::vector<const RequestTrace*> WantedTraces(const SystemRows& rows) {
  std::vector<const RequestTrace*> wanted;
  const Tracer* tracer = rows.node().replica().tracer();
  if (tracer == nullptr) return wanted;
  for (const RequestTracePtr& trace : tracer->traces()) {
    if (!trace->id.empty() && rows.WantsPartition(trace->id)) wanted.push_back(trace.get());
  }
  return wanted;
}

std::string AddressOf(const SystemRows& rows, std::string_view node) {
  const auto& addresses = rows.node().replica().tracer()->addresses;
  const auto found = addresses.find(node);
  return ParseNative(TypeKind::kInet,
                     found != addresses.end() ? found->second : rows.local().address);
}

std::string MicrosecondsOf(gemel::Duration time) {
  return Serialize(static_cast<std::int32_t>(std::min<std::int64_t>(time.count(), INT32_MAX)));
}

}  // namespace

void FillTraceSessions(SystemRows& rows) {
  const TypePtr text = Native(TypeKind::kText);
  for (const RequestTrace* trace : WantedTraces(rows)) {
    std::vector<Value> parameters;
    for (const auto& [name, value] : trace->parameters) {
      parameters.insert(parameters.end(), {name, value});
    }
    const auto started_at = floor<std::chrono::milliseconds>(trace->started_at).time_since_epoch();
    SystemRows::Values values = {
        {"session_id", trace->id},
        {"command", "QUERY"},
        {"coordinator", AddressOf(rows, trace->coordinator)},
        {"request", trace->request},
        {"started_at", Serialize<std::int64_t>(started_at.count())},
        {"parameters", Pack(*Composite(TypeKind::kMap, {text, text}), parameters)}};
    // Drivers ask again until there is one.
    if (trace->duration.count() >= 0) values["duration"] = MicrosecondsOf(trace->duration);
    rows.Add(values);
  }
}

void FillTraceEvents(SystemRows& rows) {
  using Ticks = std::chrono::duration<std::int64_t, std::ratio<1, 1000 * kUuidTicksPerMilli>>;
  for (const RequestTrace* trace : WantedTraces(rows)) {
    // Events are sorted by their ids, so each needs a later tick than the one before.
    Ticks last = Ticks::zero();
    for (const RequestTrace::Event& event : trace->events) {
      last =
          std::max<Ticks>(last + Ticks(1), (trace->started_at + event.elapsed).time_since_epoch());
      rows.Add({{"session_id", trace->id},
                {"event_id", MakeTimeUuid(last.count(), kUuidVariant)},
                {"activity", event.activity},
                {"source", AddressOf(rows, event.node)},
                {"source_elapsed", MicrosecondsOf(event.elapsed)},
                {"thread", event.node.empty() ? "gemel" : event.node}});
    }
  }
}

}  // namespace gemel::wide_column
