// mongosh's part: works out what an expression stands for, and shows it.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "shell/documents/call.h"
#include "shell/documents/syntax.h"

namespace gemel::shell {

/// The methods throw Mistake, and whatever a connection throws.
class DocumentShell {
 public:
  /// All must outlive it.
  DocumentShell(const Servers& servers, const Clock& clock, Random& random)
      : database(servers.database), world_{clock, random, MongoLink(servers)} {}

  void Run(std::string_view statement, Outcome& outcome);
  /// Follows an outcome that has more.
  void ShowMore(Outcome& outcome) { world_.link.ShowPage(outcome); }
  void ShowDatabases(Outcome& outcome);
  void ShowCollections(Outcome& outcome);

  /// The next statement connects again.
  void Disconnect() { world_.link.Disconnect(); }

  std::vector<std::string> Collections() { return CollectionNames(world_.link, database); }
  /// The names that may follow `before`, which is a statement up to the word that is being typed.
  std::vector<std::string> NamesAfter(std::string_view before);

  /// What `db` stands for.
  std::string database;
  bool is_tracing = false;

 private:
  Thing Evaluate(const Expression& expression, Outcome& outcome);
  bson::OwnedValue ValueOf(const Expression& expression, Outcome& outcome);
  Thing LookUp(const Expression& name) const;
  Thing MakeObject(const Expression& object, Outcome& outcome);
  Thing MakeArray(const Expression& array, Outcome& outcome);
  Thing Invoke(const Expression& call, Outcome& outcome);
  void Assign(const Expression& assignment, Outcome& outcome);
  void Show(const Thing& thing, Outcome& outcome);

  World world_;
  std::map<std::string, Thing> variables_;
};

}  // namespace gemel::shell
