#include "shell/documents/document_shell.h"

#include <algorithm>
#include <cmath>

#include "base/wording.h"
#include "document_layer/table.h"
#include "shell/documents/notation.h"
#include "shell/mistake.h"
#include "wide_column_layer/types/strings.h"

namespace gemel::shell {
namespace {

using bson::OwnedValue;
using bson::Value;
using enum Expression::Kind;
using wide_column::ToLower;

// A variable can be put inside its own next value, so one statement's depth is not the limit.
constexpr int kMostDepth = 250;

std::vector<Method> MethodsOf(const Thing& receiver) {
  std::vector<Method> methods;
  const auto add = [&](std::span<const Method> more) {
    methods.insert(methods.end(), more.begin(), more.end());
  };
  if (std::holds_alternative<DatabaseName>(receiver)) add(DatabaseMethods());
  if (std::holds_alternative<Query>(receiver)) add(CursorMethods());
  if (std::holds_alternative<CollectionName>(receiver)) {
    for (const auto table : {CollectionReads(), CollectionWrites(), CollectionDefinitions()}) {
      add(table);
    }
  }
  if (const Helper* helper = std::get_if<Helper>(&receiver)) {
    add(*helper == Helper::kReplicaSet ? ReplicaSetMethods() : ShardingMethods());
  }
  return methods;
}

Mistake NoSuchMethod(const Expression& callee, const std::string& name,
                     std::span<const Method> methods) {
  for (const Method& method : methods) {
    if (ToLower(method.name) != ToLower(name)) continue;
    return InvalidInput(callee.offset, fmt::format("there is no {}()", name),
                        fmt::format("it is spelled {}", method.name));
  }
  return NotSupported(
      callee.offset, name + "() here",
      methods.empty() ? "" : "it has " + wide_column::Join(methods, ", ", &Method::name));
}

std::optional<Value> NamedConstant(std::string_view name) {
  if (name == "true" || name == "false") return name == "true";
  if (name == "null" || name == "undefined") return Value::Null();
  if (name == "NaN") return std::nan("");
  if (name == "Infinity") return HUGE_VAL;
  if (name == "MinKey") return Value::MinKey();
  if (name == "MaxKey") return Value::MaxKey();
  // Only forEach has a use for them.
  if (name == "print") return Value(bson::Type::kCode, "print");
  if (name == "printjson") return Value(bson::Type::kCode, "printjson");
  return std::nullopt;
}

Thing MemberOf(const Thing& owner, const std::string& name, std::size_t offset) {
  if (const auto* database = std::get_if<DatabaseName>(&owner)) {
    return CollectionName{database->name, name};
  }
  // db.system.views is the collection "system.views".
  if (const auto* collection = std::get_if<CollectionName>(&owner)) {
    return CollectionName{collection->database, collection->name + '.' + name,
                          collection->verbosity};
  }
  const auto* held = std::get_if<OwnedValue>(&owner);
  if (std::holds_alternative<Query>(owner) && wide_column::ParseNumber<std::uint32_t>(name)) {
    throw NotSupported(offset, "a position in a cursor", "add .toArray() before it");
  }
  if (held == nullptr) {
    throw InvalidInput(offset, fmt::format("{} must be called, as {}()", name, name));
  }
  const Value value = held->get();
  if (value.is_array() && name == "length") {
    return ThingOf(Value::Integer(value.document().CountFields()));
  }
  const Value member = DocumentIn(value).Get(name);
  if (member.missing()) {
    throw InvalidInput(offset, fmt::format("this {} has no '{}'", value.type_name(), name));
  }
  return ThingOf(member);
}

std::string TextOf(Value value) { return value.is_string() ? StringIn(value) : ToMongosh(value); }

/// Numbers, and dates as their milliseconds. A plus also joins strings.
Thing Calculate(const Expression& operation, Value left, Value right) {
  const char sign = operation.name.front();
  const auto is_plain = [](Value value) {
    return value.is_string() || value.type() == bson::Type::kInt32 ||
           value.type() == bson::Type::kDouble;
  };
  if (sign == '+' && is_plain(left) && is_plain(right) && (left.is_string() || right.is_string())) {
    const std::string joined = TextOf(left) + TextOf(right);
    if (joined.size() > bson::kMaxDocumentSize) {
      throw InvalidInput(operation.offset, "the string would be over 16 MiB");
    }
    return ThingOf(joined);
  }
  const auto number = [&](Value value) {
    if (is_plain(value) && value.is_number()) return value.ToDouble();
    if (value.type() == bson::Type::kDate && sign == '-') return static_cast<double>(value.date());
    throw NotSupported(operation.offset,
                       fmt::format("{} on a value of type {}", sign, value.type_name()));
  };
  if (left.missing()) return ThingOf(NumberValue(sign == '-' ? -number(right) : number(right)));
  const double a = number(left);
  const double b = number(right);
  return ThingOf(NumberValue(sign == '+'   ? a + b
                             : sign == '-' ? a - b
                             : sign == '*' ? a * b
                             : sign == '/' ? a / b
                                           : std::fmod(a, b)));
}

/// JavaScript puts such names before the others, in the order of their numbers.
std::optional<std::uint32_t> ArrayIndexIn(const std::string& name) {
  const std::optional<std::uint32_t> number = wide_column::ParseNumber<std::uint32_t>(name);
  return number && std::to_string(*number) == name && *number < UINT32_MAX ? number : std::nullopt;
}

bool IsDeeperThan(Value value, int levels) {
  for (const Value inner : ElementsIn(value)) {
    if (levels == 0 || IsDeeperThan(inner, levels - 1)) return true;
  }
  return false;
}

}  // namespace

void DocumentShell::Run(std::string_view statement, Outcome& outcome) {
  const Expression expression = ParseJavascript(statement);
  world_.link.trace = is_tracing ? &outcome.trace : nullptr;
  try {
    expression.kind == kAssignment ? Assign(expression, outcome)
                                   : Show(Evaluate(expression, outcome), outcome);
  } catch (...) {
    world_.link.trace = nullptr;
    throw;
  }
  world_.link.trace = nullptr;
}

void DocumentShell::Assign(const Expression& assignment, Outcome& outcome) {
  const Expression& source = assignment.parts.front();
  if (NamedConstant(assignment.name)) {
    throw InvalidInput(assignment.offset, "this name is a constant");
  }
  Thing thing = Evaluate(source, outcome);
  if (std::holds_alternative<Query>(thing)) {
    throw NotSupported(source.offset, "keeping a cursor in a variable",
                       "add .toArray() to keep its documents");
  }
  if (const auto* value = std::get_if<OwnedValue>(&thing);
      value != nullptr && IsDeeperThan(value->get(), kMostDepth)) {
    throw InvalidInput(source.offset, "this is nested too deeply");
  }
  if (assignment.name != "db") {
    return void(variables_.insert_or_assign(assignment.name, std::move(thing)));
  }
  const auto* other = std::get_if<DatabaseName>(&thing);
  if (other == nullptr) throw InvalidInput(source.offset, "db must be a database");
  database = other->name;
}

void DocumentShell::Show(const Thing& thing, Outcome& outcome) {
  if (const auto* value = std::get_if<OwnedValue>(&thing)) {
    outcome.documents.push_back(TextOf(value->get()));
  } else if (const auto* report = std::get_if<Report>(&thing)) {
    outcome.message = report->text;
  } else if (const auto* named = std::get_if<DatabaseName>(&thing)) {
    outcome.message = named->name;
  } else if (const auto* collection = std::get_if<CollectionName>(&thing)) {
    outcome.message = collection->database + '.' + collection->name;
  } else if (const auto* query = std::get_if<Query>(&thing); query == nullptr) {
    outcome.message = "It has " + wide_column::Join(MethodsOf(thing), ", ", &Method::name);
  } else if (query->source.verbosity) {
    Show(Explained(world_.link, query->source, query->command), outcome);
  } else {
    world_.link.OpenCursor(query->source.database, query->command);
    world_.link.ShowPage(outcome);
  }
}

Thing DocumentShell::Evaluate(const Expression& expression, Outcome& outcome) {
  const std::vector<Expression>& parts = expression.parts;
  switch (expression.kind) {
    case kName:
      return LookUp(expression);
    case kObject:
      return MakeObject(expression, outcome);
    case kArray:
      return MakeArray(expression, outcome);
    case kMember:
      return MemberOf(Evaluate(parts.front(), outcome), expression.name, expression.offset);
    case kIndex: {
      const Thing owner = Evaluate(parts.front(), outcome);
      return MemberOf(owner, TextOf(ValueOf(parts.back(), outcome).get()), parts.back().offset);
    }
    case kCall:
      return Invoke(expression, outcome);
    case kArithmetic: {
      const OwnedValue left = parts.size() > 1 ? ValueOf(parts.front(), outcome) : OwnedValue();
      return Calculate(expression, left.get(), ValueOf(parts.back(), outcome).get());
    }
    default:
      return expression.constant;
  }
}

OwnedValue DocumentShell::ValueOf(const Expression& expression, Outcome& outcome) {
  Thing thing = Evaluate(expression, outcome);
  if (auto* value = std::get_if<OwnedValue>(&thing)) return std::move(*value);
  throw InvalidInput(expression.offset, "a value is needed here",
                     std::holds_alternative<Query>(thing) ? "add .toArray() to a cursor" : "");
}

Thing DocumentShell::LookUp(const Expression& name) const {
  if (const auto variable = variables_.find(name.name); variable != variables_.end()) {
    return variable->second;
  }
  if (name.name == "db") return DatabaseName{database};
  if (name.name == "rs") return Helper::kReplicaSet;
  if (name.name == "sh") return Helper::kSharding;
  if (const std::optional<Value> constant = NamedConstant(name.name)) return ThingOf(*constant);
  throw Mistake({"ReferenceError", name.name + " is not defined", name.offset,
                 name.offset == 0 ? "`help` lists the kinds of statements" : "text needs quotes"});
}

Thing DocumentShell::MakeObject(const Expression& object, Outcome& outcome) {
  std::vector<std::pair<const std::string*, OwnedValue>> fields;
  std::map<std::string_view, std::size_t> positions;
  for (const Expression& field : object.parts) {
    const auto [position, is_new] = positions.try_emplace(field.name, fields.size());
    if (is_new) {
      fields.emplace_back(&field.name, OwnedValue());
    } else {
      outcome.warnings.push_back(
          fmt::format("'{}' is given twice, and JavaScript keeps only the last", field.name));
    }
    fields[position->second].second = ValueOf(field.parts.front(), outcome);
  }
  std::ranges::stable_sort(fields, {}, [](const auto& field) {
    return ArrayIndexIn(*field.first).value_or(UINT32_MAX);
  });

  std::string bytes;
  bson::Builder document(bytes);
  for (const auto& [name, value] : fields) document.Add(*name, value.get());
  return ThingOf(document.Finish());
}

Thing DocumentShell::MakeArray(const Expression& array, Outcome& outcome) {
  std::string bytes;
  bson::Builder elements(bytes);
  for (const Expression& element : array.parts) elements.Push(ValueOf(element, outcome).get());
  return ThingOf(elements.FinishArray());
}

Thing DocumentShell::Invoke(const Expression& call, Outcome& outcome) {
  const Expression& callee = call.parts.front();
  if (callee.kind != kName && callee.kind != kMember) {
    throw InvalidInput(callee.offset, "this is not a function");
  }
  Call made{world_, outcome, callee.name, callee.offset};
  // Some functions have a dot in their name, as Date.now does.
  const std::string dotted =
      callee.kind == kMember ? callee.parts.front().name + '.' + callee.name : "";
  if (document::FindRow(Functions(), dotted) != nullptr) made.name = dotted;

  std::vector<Method> methods(Functions().begin(), Functions().end());
  if (callee.kind == kMember && made.name != dotted) {
    made.receiver = Evaluate(callee.parts.front(), outcome);
    methods = MethodsOf(made.receiver);
  }
  const Method* method = document::FindRow(methods, made.name);
  if (method == nullptr) throw NoSuchMethod(callee, made.name, methods);
  if (made.name == "Date" && call.name != "new") {
    throw NotSupported(callee.offset, "Date() without new, which gives a string",
                       "write new Date()");
  }

  for (const Expression& argument : std::span(call.parts).subspan(1)) {
    if (made.arguments.size() == method->most_arguments) {
      throw InvalidInput(argument.offset, fmt::format("{} takes at most {}", made.name,
                                                      Counted(method->most_arguments, "argument")));
    }
    made.arguments.push_back({ValueOf(argument, outcome), argument.offset});
  }
  return method->run(made);
}

void DocumentShell::ShowDatabases(Outcome& outcome) {
  const Bson reply = world_.link.Run("admin", Doc("listDatabases", 1));
  Table& table = outcome.table.emplace(Table{{"database", "bytes"}});
  for (const Value entry : ElementsIn(reply.Get("databases"))) {
    table.rows.push_back({StringIn(DocumentIn(entry).Get("name")),
                          std::to_string(NumberIn(DocumentIn(entry).Get("sizeOnDisk")))});
  }
}

void DocumentShell::ShowCollections(Outcome& outcome) {
  Table table{{"collection"}};
  for (std::string& name : Collections()) table.rows.push_back({std::move(name)});
  outcome.table = std::move(table);
}

// This goes by the look of the text, since to evaluate it might be to write.
std::vector<std::string> DocumentShell::NamesAfter(std::string_view before) {
  std::vector<std::string> names;
  std::vector<Method> methods(Functions().begin(), Functions().end());
  if (before.ends_with("db.")) {
    names = Collections();
    methods = MethodsOf(DatabaseName());
  } else if (before == "rs." || before == "sh.") {
    methods = MethodsOf(before == "rs." ? Helper::kReplicaSet : Helper::kSharding);
  } else if (before.ends_with('.')) {
    const bool is_cursor = before.find(".find(") != std::string_view::npos ||
                           before.find(".aggregate(") != std::string_view::npos;
    methods = MethodsOf(is_cursor ? Thing(Query()) : Thing(CollectionName()));
  }
  for (const Method& method : methods) names.push_back(std::string(method.name) + '(');
  return names;
}

}  // namespace gemel::shell
