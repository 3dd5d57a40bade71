#include "app/transfer.h"

#include <unistd.h>

#include <CLI/App.hpp>
#include <chrono>
#include <csignal>
#include <filesystem>

#include "app/console.h"
#include "app/target.h"
#include "base/wording.h"
#include "transfer/export.h"
#include "transfer/import.h"
#include "wide_column_layer/types/strings.h"

namespace gemel::app {
namespace {

using transfer::CellType;
using transfer::Format;
using wide_column::Consistency;

constexpr std::string_view kUsualDatabase = "test";

template <class T>
struct Choice {
  std::string_view name;
  T value;
};

constexpr auto kFormats = std::to_array<Choice<Format>>({
    {"jsonl", Format::kJsonLines},
    {"json", Format::kJsonArray},
    {"geojson", Format::kGeoJson},
    {"csv", Format::kCsv},
    {"tsv", Format::kTsv},
    {"xml", Format::kXml},
});
constexpr auto kCellTypes = std::to_array<Choice<CellType>>({
    {"text", CellType::kText},
    {"int", CellType::kInteger},
    {"double", CellType::kDouble},
    {"decimal", CellType::kDecimal},
    {"bool", CellType::kBool},
    {"date", CellType::kDate},
    {"serial-date", CellType::kSerialDate},
});
constexpr auto kDuplicateRules = std::to_array<Choice<transfer::OnDuplicate>>({
    {"reject", transfer::OnDuplicate::kReject},
    {"skip", transfer::OnDuplicate::kSkip},
    {"replace", transfer::OnDuplicate::kReplace},
});
constexpr auto kDecimalMarks = std::to_array<Choice<transfer::DecimalMark>>({
    {"point", transfer::DecimalMark::kPoint},
    {"comma", transfer::DecimalMark::kComma},
});
constexpr auto kDateOrders = std::to_array<Choice<transfer::DateOrder>>({
    {"dmy", transfer::DateOrder::kDayFirst},
    {"mdy", transfer::DateOrder::kMonthFirst},
});
constexpr auto kSeparators =
    std::to_array<Choice<char>>({{",", ','}, {";", ';'}, {"|", '|'}, {"tab", '\t'}});
constexpr auto kConsistencies = std::to_array<Choice<Consistency>>({
    {"one", Consistency::kOne},
    {"local_quorum", Consistency::kLocalQuorum},
    {"quorum", Consistency::kQuorum},
    {"all", Consistency::kAll},
});

template <class Choices>
std::string NamesOf(const Choices& choices) {
  return wide_column::Join(choices, " ", &Choices::value_type::name);
}

template <class Choices>
auto Choose(const std::string& option, const Choices& choices, const std::string& name) {
  for (const auto& choice : choices) {
    if (choice.name == wide_column::ToLower(name)) return choice.value;
  }
  throw CLI::ValidationError(option, name + " is not one of: " + NamesOf(choices));
}

template <class Field, class Choices>
void AddChoice(CLI::App& command, const std::string& option, Field& field, const Choices& choices,
               const std::string& help) {
  const auto set = [option, &field, &choices](const std::string& name) {
    field = Choose(option, choices, name);
  };
  command.add_option_function<std::string>(option, set, help)
      ->type_name('{' + NamesOf(choices) + '}');
}

void AddList(CLI::App& command, const std::string& option, std::vector<std::string>& list,
             const std::string& help) {
  command.add_option(option, list, help)
      ->delimiter(',')
      ->allow_extra_args(false)
      ->default_str("")
      ->type_name("NAME,...");
}

/// Messages on standard error, with a line of progress once a second.
class Messenger {
 public:
  void Clear() const { console_.Clear(); }

  void Say(const std::string& text) const {
    Clear();
    fmt::print(stderr, "gemel: {}\n", text);
  }

  void Progress(const std::string& text) {
    Console::ThrowIfInterrupted();
    const auto now = std::chrono::steady_clock::now();
    if (now - last_shown_ < std::chrono::seconds(1)) return;
    last_shown_ = now;
    console_.Show(text);
  }

 private:
  Console console_;
  std::chrono::steady_clock::time_point last_shown_ = std::chrono::steady_clock::now();
};

// The message leaves out the URI, which may hold a password.
void RequirePath(const std::string& path) {
  if (path.find("://") == std::string::npos) return;
  throw std::runtime_error("expected a file, not a URI. A server's URI goes after --target.");
}

/// The name of the file or folder, up to its first dot, as a name that both databases take.
std::string NameAfter(const std::vector<std::string>& paths) {
  constexpr std::size_t kLongestTableName = 48;
  std::string name;
  if (paths.size() == 1 && paths.front() != "-" && !paths.front().starts_with("/dev/")) {
    const std::filesystem::path path = std::filesystem::absolute(paths.front()).lexically_normal();
    name = (path.has_filename() ? path : path.parent_path()).filename();
  }
  name = name.substr(0, std::min(name.find('.'), kLongestTableName));
  std::ranges::replace_if(name, std::not_fn(wide_column::IsWordCharacter), '_');
  if (name.find_first_not_of('_') != std::string::npos) return name;
  throw std::runtime_error("say which collection or table, with --collection or --table");
}

struct Where {
  TargetOptions target;
  std::string collection;
  std::string table;

  void AddTo(CLI::App& command) {
    AddTargetOptions(command, target);
    CLI::Option* first = command.add_option("-c,--collection", collection,
                                            "Of documents; by default named after the file");
    command.add_option("-t,--table", table, "Of the wide-column database")->excludes(first);
  }

  client::Target Open(IfNoFolder if_no_folder) const {
    TargetOptions options = target;
    if (options.layer.empty() && !options.uri && !table.empty()) options.layer = "columns";
    return OpenTarget(options, if_no_folder);
  }

  std::string NameOrAfter(const std::vector<std::string>& paths) const {
    if (!collection.empty()) return collection;
    return table.empty() ? NameAfter(paths) : table;
  }
};

std::string Describe(const client::Target& target, const transfer::Place& place) {
  return fmt::format("the {} {}.{} at {}",
                     target.protocol == Protocol::kCql ? "table" : "collection", place.database,
                     place.name, target.label);
}

void RunImport(const Where& where, transfer::ImportOptions options) {
  if (options.paths.empty() && isatty(STDIN_FILENO) != 0) {
    throw std::runtime_error("name a file to import, or pipe one in");
  }
  if (options.paths.empty()) options.paths.emplace_back("-");
  for (const std::string& path : options.paths) {
    RequirePath(path);
    if (path == "-" || std::filesystem::exists(path)) continue;
    throw std::runtime_error(path + ": there is no such file");
  }
  options.place.name = where.NameOrAfter(options.paths);
  const client::Target target = where.Open(IfNoFolder::kCreate);
  options.place.database = target.DatabaseOr(kUsualDatabase);

  Messenger messenger;
  transfer::ImportResult result;
  const auto say = [&](const std::string& text) { messenger.Say(text); };
  const auto progress = [&](const std::string& file, double share) {
    messenger.Progress(fmt::format("{}: {}{} loaded", file,
                                   share > 0 ? fmt::format("{:.0f}% read, ", 100 * share) : "",
                                   Counted(result.loaded, "record")));
  };
  try {
    SystemRandom random;
    Import(target, options, {say, say, progress}, SystemClock(), random, result);
  } catch (const std::runtime_error&) {
    if (result.loaded > 0)
      say(fmt::format("stopped with at least {} loaded", Counted(result.loaded, "record")));
    throw;
  }

  messenger.Clear();
  fmt::print(
      "Loaded {} into {}{}\n", Counted(result.loaded, "record"), Describe(target, options.place),
      result.skipped > 0 ? fmt::format(", and skipped {} whose key was taken", result.skipped)
                         : "");
  std::fflush(stdout);
  std::vector<std::string> losses;
  if (result.rejected > 0) losses.push_back(Counted(result.rejected, "record"));
  if (result.broken_files > 0)
    losses.push_back("all or part of " + Counted(result.broken_files, "file"));
  if (!losses.empty())
    throw std::runtime_error("did not load " + wide_column::Join(losses, ", and "));
}

void RunExport(const Where& where, transfer::ExportOptions options) try {
  RequirePath(options.path);
  options.place.name = where.NameOrAfter({options.path});
  const client::Target target = where.Open(IfNoFolder::kFail);
  options.place.database = target.DatabaseOr(kUsualDatabase);

  Messenger messenger;
  const std::size_t count = Export(
      target, options, [&](const std::string& note) { messenger.Say(note); },
      [&](std::size_t so_far) { messenger.Progress(Counted(so_far, "record")); });
  messenger.Say(fmt::format("exported {} from {}{}", Counted(count, "record"),
                            Describe(target, options.place),
                            options.path == "-" ? "" : " to " + options.path));
} catch (const std::system_error& error) {
  if (error.code() != std::errc::broken_pipe) throw;
  // A reader such as `head` has had enough. End as quietly as other programs do.
  std::signal(SIGPIPE, SIG_DFL);
  std::raise(SIGPIPE);
}

void AddReadOptions(CLI::App& command, transfer::ImportOptions& options) {
  transfer::ReadOptions& read = options.read;
  AddChoice(command, "--format", read.format, kFormats, "By default, what the file looks like");
  command.add_option("--encoding", read.encoding, "Such as windows-1252, if it is not Unicode");
  command.add_option("--records", read.records,
                     "The JSON array or XML element that has the records");
  AddChoice(command, "--separator", read.separator, kSeparators, "Between CSV cells");
  command.add_option("--header", read.header_line, "The line with the CSV header")
      ->check(CLI::PositiveNumber);
  AddList(command, "--columns", read.columns, "The columns of a CSV file with no header");
  command.add_flag("--short-rows", read.allows_short_rows,
                   "Take CSV rows that lack their last cells");
  AddChoice(command, "--decimal", read.decimal_mark, kDecimalMarks, "What comes before a fraction");
  AddChoice(command, "--date-order", read.date_order, kDateOrders, "How to read 01/02/2024");

  const auto set_types = [&options](const std::vector<std::string>& pairs) {
    for (const std::string& pair : pairs) {
      const std::size_t sign = pair.rfind('=');
      if (sign == std::string::npos) throw CLI::ValidationError("--type", "expected COLUMN=TYPE");
      options.types[pair.substr(0, sign)] = Choose("--type", kCellTypes, pair.substr(sign + 1));
    }
  };
  command
      .add_option_function<std::vector<std::string>>(
          "--type", set_types, "What a CSV or XML column holds: " + NamesOf(kCellTypes))
      ->type_name("COLUMN=TYPE")
      ->allow_extra_args(false);
}

void AddImport(CLI::App& program) {
  CLI::App& command = *program.add_subcommand("import", "Load JSON, CSV or XML files");
  const auto where = std::make_shared<Where>();
  const auto options = std::make_shared<transfer::ImportOptions>();
  command.add_option("FILE", options->paths, "Files or folders; by default, standard input")
      ->default_str("");
  where->AddTo(command);
  AddList(command, "--fields", options->fields, "Load only these");
  AddChoice(command, "--on-duplicate", options->on_duplicate, kDuplicateRules,
            "What becomes of a record whose key is taken; by default it is rejected");
  command.add_option("--key", options->key, "A new table's primary key, such as 'city,date'");
  AddChoice(command, "--consistency", options->consistency, kConsistencies, "For a table");
  AddReadOptions(command, *options);
  command.callback([where, options] { RunImport(*where, *options); });
}

void AddExport(CLI::App& program) {
  CLI::App& command = *program.add_subcommand("export", "Write a collection or a table to a file");
  const auto where = std::make_shared<Where>();
  const auto options = std::make_shared<transfer::ExportOptions>();
  command.add_option("FILE", options->path, "By default, standard output; .gz is compressed");
  where->AddTo(command);
  AddList(command, "--fields", options->fields, "Write only these");
  command.add_option("--query", options->query, "Only the documents that match this JSON filter");
  AddChoice(command, "--consistency", options->consistency, kConsistencies, "For a table");
  AddChoice(command, "--format", options->format, kFormats,
            "By default, the file's extension, or jsonl");
  AddChoice(command, "--separator", options->separator, kSeparators, "Between CSV cells");
  command.add_flag_callback(
      "--canonical", [options] { options->json_form = transfer::bson::JsonForm::kCanonical; },
      "Extended JSON that keeps even a small long apart from an int");
  command.add_flag("--force", options->overwrites, "Replace the file if it exists");
  command.callback([where, options] { RunExport(*where, *options); });
}

}  // namespace

void AddTransferCommands(CLI::App& program) {
  AddImport(program);
  AddExport(program);
}

}  // namespace gemel::app
