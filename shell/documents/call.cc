#include "shell/documents/call.h"

#include <algorithm>

#include "base/random.h"
#include "shell/mistake.h"

namespace gemel::shell {
namespace {

constexpr std::size_t kOwnIdBytes = 5;

}  // namespace

ObjectIds::ObjectIds(const Clock& clock, Random& random)
    : clock_(clock), own_bytes_(random.Bytes(kOwnIdBytes)), count_(random.Next()) {}

bson::OwnedValue ObjectIds::Next() {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(clock_.Now()).time_since_epoch();
  std::string id;
  AppendBig(id, static_cast<std::uint32_t>(seconds.count()));
  AppendBig(id, ++count_);
  id.replace(sizeof(std::uint32_t), 1, own_bytes_);  // The count keeps its low three bytes.
  return bson::OwnedValue({bson::Type::kObjectId, id});
}

bson::Value Call::At(std::size_t position) const {
  return position < arguments.size() ? arguments[position].value.get() : bson::Value();
}

void Call::Refuse(std::size_t position, std::string message, std::string hint) const {
  throw InvalidInput(position < arguments.size() ? arguments[position].offset : offset,
                     std::move(message), std::move(hint));
}

bson::Value Call::Required(std::size_t position, std::string_view what) const {
  if (At(position).missing()) Refuse(position, fmt::format("{} needs {}", name, what));
  return At(position);
}

bson::Value Call::Required(std::size_t position, bson::Type type, std::string_view what) const {
  const bson::Value value = Required(position, what);
  if (value.type() == type) return value;
  Refuse(position, fmt::format("{} needs {} here, of type {} and not {}", name, what,
                               bson::TypeName(type), value.type_name()));
}

Bson Call::RequiredDocument(std::size_t position, std::string_view what) const {
  return Bson(Required(position, bson::Type::kDocument, what).document());
}

std::string Call::RequiredString(std::size_t position, std::string_view what) const {
  return StringIn(Required(position, bson::Type::kString, what));
}

Bson Call::OptionalDocument(std::size_t position, std::string_view what) const {
  return At(position).is_nullish() ? Bson() : RequiredDocument(position, what);
}

Thing Explained(MongoLink& link, const CollectionName& collection, const Bson& command) {
  return ThingOf(link.Run(collection.database,
                          Doc({{"explain", command}, {"verbosity", *collection.verbosity}})));
}

Thing RunOrExplain(Call& call, const CollectionName& collection, const Bson& command,
                   const std::function<Thing(const Bson& reply)>& shape) {
  MongoLink& link = call.world.link;
  return collection.verbosity ? Explained(link, collection, command)
                              : shape(link.Run(collection.database, command));
}

std::string VerbosityIn(const Call& call) {
  if (call.At(0).is_bool() && call.At(0).boolean()) return "allPlansExecution";
  return call.At(0).IsTrue() ? call.RequiredString(0, "a verbosity") : "queryPlanner";
}

std::vector<std::string> CollectionNames(MongoLink& link, const std::string& database) {
  const Bson listed = link.Gather(database, Doc({{"listCollections", 1}, {"nameOnly", true}}));
  std::vector<std::string> names;
  for (const bson::Value entry : ElementsIn(listed)) {
    names.push_back(StringIn(DocumentIn(entry).Get("name")));
  }
  std::ranges::sort(names);
  return names;
}

}  // namespace gemel::shell
