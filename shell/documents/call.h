// What an expression can stand for, and the methods that can be called on each such thing.
//
// A method checks its arguments, sends a command or two and shapes the reply as mongosh does. It
// passes the user's options on to the server, which refuses those that it does not know.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/clock.h"
#include "shell/documents/mongo_link.h"

namespace gemel {
class Random;
}

namespace gemel::shell {

struct DatabaseName {
  std::string name;
};

struct CollectionName {
  std::string database;
  std::string name;
  /// Set after .explain(): the next method is then explained, and not run.
  std::optional<std::string> verbosity;
};

/// A cursor that has not been opened, so that its methods can still change it.
struct Query {
  CollectionName source;
  Bson command;
};

/// `rs` or `sh`.
enum class Helper { kReplicaSet, kSharding };

/// Text to show as it is.
struct Report {
  std::string text;
};

using Thing = std::variant<Report, bson::OwnedValue, DatabaseName, CollectionName, Query, Helper>;

inline Thing ThingOf(bson::Value value) { return bson::OwnedValue(value); }

/// Makes ObjectIds as a driver does: the time, five bytes of its own, and a count.
class ObjectIds {
 public:
  ObjectIds(const Clock& clock, Random& random);
  bson::OwnedValue Next();

 private:
  const Clock& clock_;
  std::string own_bytes_;
  std::uint32_t count_;
};

/// What lasts from one statement to the next.
struct World {
  const Clock& clock;
  Random& random;
  MongoLink link;
  ObjectIds ids{clock, random};
};

struct Argument {
  bson::OwnedValue value;
  std::size_t offset;
};

/// The accessors throw Mistake, pointing at the argument.
struct Call {
  World& world;
  Outcome& outcome;
  /// The method's name, and where it stands.
  std::string name;
  std::size_t offset;
  Thing receiver;
  std::vector<Argument> arguments;

  /// Missing if it was left out.
  bson::Value At(std::size_t position) const;
  /// `what` names it in the message, such as "a filter".
  bson::Value Required(std::size_t position, std::string_view what) const;
  bson::Value Required(std::size_t position, bson::Type type, std::string_view what) const;
  Bson RequiredDocument(std::size_t position, std::string_view what) const;
  std::string RequiredString(std::size_t position, std::string_view what) const;
  /// Empty if it was left out, or is null.
  Bson OptionalDocument(std::size_t position, std::string_view what) const;
  [[noreturn]] void Refuse(std::size_t position, std::string message, std::string hint = {}) const;

  const CollectionName& collection() const { return std::get<CollectionName>(receiver); }
  const std::string& database() const { return std::get<DatabaseName>(receiver).name; }
  const Query& query() const { return std::get<Query>(receiver); }
};

struct Method {
  std::string_view name;
  std::size_t most_arguments;
  Thing (*run)(Call& call);
};

// The tables, in functions.cc, reads.cc, writes.cc and administration.cc.
std::span<const Method> Functions();
std::span<const Method> CollectionReads();
std::span<const Method> CollectionWrites();
std::span<const Method> CollectionDefinitions();
std::span<const Method> CursorMethods();
std::span<const Method> DatabaseMethods();
std::span<const Method> ReplicaSetMethods();
std::span<const Method> ShardingMethods();

/// The plan of the command, with the collection's verbosity.
Thing Explained(MongoLink& link, const CollectionName& collection, const Bson& command);

/// Runs the command on the collection's database, and has `shape` make the result of the reply.
/// After .explain() the result is the plan instead.
Thing RunOrExplain(Call& call, const CollectionName& collection, const Bson& command,
                   const std::function<Thing(const Bson& reply)>& shape);

/// "queryPlanner" if the argument was left out.
std::string VerbosityIn(const Call& call);

std::vector<std::string> CollectionNames(MongoLink& link, const std::string& database);

}  // namespace gemel::shell
