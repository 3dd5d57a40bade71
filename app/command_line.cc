#include "app/command_line.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <stdexcept>

#include "app/check.h"
#include "app/commands.h"
#include "app/media.h"
#include "app/shell.h"
#include "app/target.h"
#include "app/transfer.h"
#include "base/files.h"
#include "cluster_sim/cluster_kinds.h"
#include "cluster_sim/replica_set/config.h"
#include "cluster_sim/sharding/sharded_cluster.h"
#include "server/server.h"

namespace gemel::app {
namespace {

constexpr int kUsageStatus = 2;
// They are held in memory, at 1.1 kB each.
constexpr int kMostGeneratedRecords = 10'000'000;

constexpr std::string_view kAfterScheme = "://";

// Any user of the machine can list a program's arguments, so a URI's password is wiped from them.
// Returns them as they were, last first, as CLI11 wants them.
std::vector<std::string> TakeArguments(std::span<char*> given) {
  std::vector<std::string> arguments(given.rbegin(), given.rend());
  for (char* argument : given) {
    const std::string_view text = argument;
    const std::size_t scheme_end = text.find(kAfterScheme);
    const std::size_t login_end = text.rfind('@');
    if (scheme_end == std::string_view::npos || login_end == std::string_view::npos) continue;
    const std::size_t user_end = text.find(':', scheme_end + kAfterScheme.size());
    if (user_end < login_end) std::fill(argument + user_end + 1, argument + login_end, 'x');
  }
  return arguments;
}

// A complaint about the arguments may repeat a URI.
std::string ExplainWithoutPasswords(const CLI::App* program, const CLI::Error& error) {
  std::string message = CLI::FailureMessage::simple(program, error);
  const std::size_t scheme_end = message.find(kAfterScheme);
  const std::size_t login_end = message.rfind('@');
  if (login_end == std::string::npos || scheme_end > login_end) return message;
  return message.substr(0, scheme_end + kAfterScheme.size()) + "..." + message.substr(login_end);
}

void AddCredentials(CLI::App& command, server::AccessOptions& options) {
  command.add_option("--credentials", options.credentials_file,
                     "A file that sets GEMEL_USER, GEMEL_PASSWORD and GEMEL_TOKEN; "
                     "otherwise they come from the environment");
}

void AddRing(CLI::App& serve, server::RingOptions& options) {
  CLI::Option* nodes =
      serve
          .add_option("--nodes", options.nodes, "Serve CQL from a ring, at 127.0.0.1 to 127.0.0.N")
          ->check(CLI::Range(1, server::kMostServedNodes));
  serve
      .add_option("--topology", options.topology_file, "A ring with data centres, racks or tokens")
      ->excludes(nodes);
  serve.add_option("--seed", options.seed, "Draws a new ring's tokens, and the network's faults");
  serve
      .add_option("--detector", options.detector,
                  "Whether nodes notice a stop or a cut at once, or after Cassandra's delay")
      ->check(CLI::IsMember({"instant", "phi"}));
}

std::string TopologyOf(const std::string& verb, const std::string& count_or_file) {
  const bool is_count = count_or_file.find_first_not_of("0123456789") == std::string::npos;
  return is_count ? verb + ' ' + count_or_file : ReadFile(count_or_file);
}

void AddEnginesAndClusters(CLI::App& command, server::ServeOptions& options) {
  command
      .add_option_function<std::string>(
          "--replica-set",
          [&options](const std::string& wish) {
            options.document_cluster = TopologyOf("members", wish);
          },
          "Serve documents from N members, or those that a file describes, from the Mongo port on")
      ->type_name("N|FILE")
      ->check(CLI::Range(std::size_t{1}, sim::replication::kMostMembers) | CLI::ExistingFile);
  command
      .add_option_function<std::string>(
          "--shards",
          [&options](const std::string& wish) {
            options.document_cluster = TopologyOf("shards", wish);
          },
          "Serve documents from N shards, or those that a file describes, with a router on the "
          "Mongo port")
      ->type_name("N|FILE")
      ->check(CLI::Range(std::size_t{1}, sim::sharding::kMostShards) | CLI::ExistingFile)
      ->excludes("--replica-set");

  const CLI::IsMember is_engine({"lmdb", "rocksdb"});
  command.add_option("--document-engine", options.documents.engine, "In a new folder, lmdb")
      ->check(is_engine);
  command.add_option("--column-engine", options.columns.engine, "In a new folder, rocksdb")
      ->check(is_engine);
  AddRing(command, options.ring);
}

void AddServe(CLI::App& program, server::ServeOptions& options) {
  CLI::App& serve = *program.add_subcommand("serve", "Run both databases");
  CLI::Option* folder =
      serve.add_option("--dir", options.folder, "Keep data here, synced before each reply");
  serve.add_flag("--temp", options.temporary, "Sync nothing, and delete the data at exit")
      ->excludes(folder);
  serve.add_flag("--allow-test-controls", options.allows_test_controls,
                 "Accept reset, restore, advance and injected faults with --dir");
  serve
      .add_option("--oplog-size", options.oplog_mebibytes,
                  "MiB of changes that streams can resume from")
      ->check(CLI::Range(1, 1 << 20));
  serve.add_option("--mongo-port", options.documents.port, "For MongoDB drivers; 0 picks one");
  serve.add_option("--cql-port", options.columns.port, "For Cassandra drivers; 0 picks one");
  serve.add_option("--hbase-port", options.hbase_port,
                   "For HBase's Thrift clients, which expect 9090; off unless given");
  serve.add_option("--http-port", options.http_port, "For gemel ctl; 0 picks one");

  const auto access = std::make_shared<server::AccessOptions>();
  serve.add_option("--bind", access->address, "Any address but loopback needs credentials");
  AddCredentials(serve, *access);
  const auto login = std::make_shared<LoginOptions>();
  CLI::Option* user =
      serve.add_option("--cql-user", login->user, "Make CQL clients log in as this user");
  serve
      .add_option("--cql-password-file", login->password_file,
                  "The password is its first line; otherwise it is in GEMEL_CQL_PASSWORD")
      ->needs(user);

  const auto process = std::make_shared<ProcessOptions>();
  serve.add_flag("--json", process->json, "When ready, print how to connect as one line of JSON");
  serve.add_option("--parent", process->parent, "Stop when this process, the parent, has ended")
      ->check(CLI::PositiveNumber);

  AddEnginesAndClusters(serve, options);
  serve.callback([&options, access, login, process] {
    if (options.hbase_port) server::CheckHbaseMayListen(*access, login->user.has_value());
    options.access = server::ReadAccess(*access);
    options.documents.login = options.access.login;
    options.columns.login = login->user ? ReadCqlLogin(*login) : options.access.login;
    Serve(options, *process);
  });
}

void AddControl(CLI::App& program, ControlOptions& options) {
  CLI::App& control = *program.add_subcommand("ctl", "Control a running server");
  control.require_subcommand(1)->fallthrough();
  control.add_option("--http-port", options.http_port, "The server's HTTP port");
  control.add_option("--host", options.access.address, "The server's address");
  AddCredentials(control, options.access);
  control.add_flag("--json", options.json, "Print the server's reply as JSON");

  const auto add = [&](const std::string& name, std::string_view summary) {
    return control.add_subcommand(name, std::string(summary))->callback([&options, name] {
      options.action = name;
      fmt::print("{}", AnswerToControl(options));
    });
  };
  for (const server::ControlSummary& action : server::Controls()) {
    add(std::string(action.name), action.summary)
        ->add_option("ARGUMENTS", options.arguments, std::string(action.arguments));
  }
  add("backup", "Copy the data folder while the server runs")
      ->add_option("DEST", options.arguments, "A new folder, on the server's machine")
      ->required()
      ->expected(1)
      ->allow_extra_args(false);
}

void AddCheck(CLI::App& program) {
  const auto folder = std::make_shared<std::string>(server::ServeOptions().folder);
  CLI::App& check = *program.add_subcommand("check", "Verify a data folder, and change nothing");
  check.add_option("DIR,--dir", *folder, "A folder that no server is using");
  check.callback([folder] {
    if (!CheckAndPrint(*folder)) throw CLI::RuntimeError();
  });
}

void AddShell(CLI::App& program) {
  const auto options = std::make_shared<ShellOptions>();
  CLI::App& shell = *program.add_subcommand("shell", "Run statements of mongosh, CQL and HBase");
  shell.add_option("FILE|URI", options->arguments,
                   "Scripts to run, and running servers to talk to");
  shell.add_option("-e,--eval", options->statements, "Run this statement")->allow_extra_args(false);
  shell.add_flag("--keep-going", options->keeps_going, "Go on after a statement has failed");
  shell.add_flag("--trace", options->traces, "Start with TRACING ON");
  shell.add_option("--http-port", options->http_port,
                   "With a URI of Gemel: where its controls are");
  shell.add_option("--host", options->access.address, "The address of that port");
  AddCredentials(shell, options->access);

  CLI::App& alone = *shell.add_option_group("Without a URI, in this process");
  const CLI::Option* folder =
      alone.add_option("--dir", options->alone.folder, "Keep the data here")->default_str("");
  alone.add_flag("--allow-test-controls", options->alone.allows_test_controls,
                 "Accept reset, restore, advance and injected faults with --dir");
  AddEnginesAndClusters(alone, options->alone);
  shell.callback([options, folder, &alone] {
    options->alone.temporary = folder->empty();
    options->describes_own_server = alone.count_all() > 0;
    if (!Shell(*options)) throw CLI::RuntimeError();
  });
}

void AddSimulate(CLI::App& program, SimulateOptions& options) {
  CLI::App& simulate = *program.add_subcommand("sim", "Run a simulated cluster on virtual time");
  CLI::Option* scenario = simulate.add_option(
      "SCENARIO", options.scenario,
      "A lesson's name, or a script of your own. Without one the lessons are listed");
  simulate.add_flag("--print", options.prints_text, "Print the lesson's script, to save and edit")
      ->needs(scenario);
  simulate.add_flag("--changed", options.makes_change, "Make the change that the lesson suggests")
      ->needs(scenario);
  CLI::Option* explore = simulate
                             .add_flag("--explore", options.explore,
                                       "Draw scenarios from seeds, and check every promise")
                             ->excludes(scenario);
  simulate.add_option("--seed", options.seed, "The scenario's seed, or the first to explore");
  simulate
      .add_option("--cluster", options.cluster,
                  "Explore one kind only: " + sim::NamesIn(sim::ClusterKinds()))
      ->needs(explore);
  simulate.add_option("--seeds", options.seeds, "How many to explore of each kind")
      ->check(CLI::PositiveNumber)
      ->needs(explore);
  simulate.add_flag("--trace", options.trace,
                    "Print every operation and fault, as a scenario does");
  simulate.add_option("--without", options.without, "Switch a mechanism off, to see what breaks")
      ->needs(explore);
  simulate.callback([&] { Simulate(options); });
}

void AddCompare(CLI::App& program, CompareOptions& options) {
  CLI::App& compare =
      *program.add_subcommand("compare", "Run one workload on both layers and both engines");
  CLI::Option* path = compare.add_option(
      "FILE", options.path, "JSON lines, a JSON array, GeoJSON or CSV, or a folder of them");
  compare.add_option("--records", options.records, "How many to generate without a file")
      ->check(CLI::Range(1, kMostGeneratedRecords))
      ->excludes(path);
  compare.add_option("--seed", options.seed, "Chooses the generated records and the operations");
  compare.add_flag("--json", options.json, "Print JSON in place of the table");
  compare.callback([&] { Compare(options); });
}

void AddBench(CLI::App& program, BenchOptions& options) {
  CLI::App& bench = *program.add_subcommand("bench", "Time a workload on several targets, fairly");
  bench::Options& run = options.run;
  bench
      .add_option("WORKLOAD", run.workload, "A TOML file, or a name that `list` prints; or `diff`")
      ->required();
  bench.add_option("RUNS", options.runs, "For `diff`: two files that --json has written");
  bench
      .add_option("--target", run.uris,
                  "mongodb://HOST, cql://HOST, or documents:, columns: or engine: with lmdb or "
                  "rocksdb; repeatable")
      ->allow_extra_args(false);
  bench.add_option("--only", run.only, "The phases to run, between commas")
      ->delimiter(',')
      ->allow_extra_args(false);
  bench.add_option("--records", run.records, "How many to load")
      ->check(CLI::Range(std::int64_t{1}, bench::kMostRecords));
  bench.add_option("--connections", run.connections, "Each has one request in flight")
      ->check(CLI::Range(std::int64_t{1}, bench::kMostConnections));
  bench.add_option("--seconds", run.seconds, "The length of each phase but the load")
      ->check(CLI::Range(0.0, bench::kMostSeconds));
  bench.add_option("--rate", run.rate, "Send so many a second, or a share of the peak such as 50%");
  bench.add_option("--rounds", run.rounds, "Timed rounds; usually 5")->check(CLI::Range(1, 1000));
  bench.add_option("--warm-up", run.most_warm_up_rounds, "The most warm-up rounds; usually 15")
      ->check(CLI::Range(0, 1000));
  bench.add_option("--durability", run.durability, "Whether writes are synced")
      ->check(CLI::IsMember({"matched", "synced", "unsynced", "as-is"}));
  bench.add_option("--compression", run.compression, "None for all, or each target's own")
      ->check(CLI::IsMember({"none", "default"}));
  bench.add_option("--seed", run.seed, "Chooses the records and the operations");
  for (const auto& [flag, path] :
       {std::pair{"--json", &options.json}, {"--csv", &options.csv}, {"--html", &options.html}}) {
    bench.add_option(flag, *path, "Write this format to a file, or else in place of the table")
        ->expected(0, 1)
        ->default_str("-");
  }
  bench.callback([&] { Bench(options); });
}

void AddMedia(CLI::App& program) {
  CLI::App& media =
      *program.add_subcommand("media", "Describe 3D scenes in MPEG-7, and store them");
  media.require_subcommand(1);
  const auto options = std::make_shared<MediaOptions>();
  const auto add = [&](const char* name, const char* summary, auto run) -> CLI::App& {
    return *media.add_subcommand(name, summary)->callback([options, run] { run(*options); });
  };

  CLI::App& describe = add("describe", "Print an X3D scene's MPEG-7 description", DescribeMedia);
  describe.add_option("FILE", options->subject, "The scene")->required();

  CLI::App& load = add("load", "Store scenes and descriptions, with their files", LoadMedia);
  load.add_option("PATH", options->paths, "X3D or MPEG-7 files, or folders of them")->required();

  CLI::App& get = add("get", "Print a stored description's XML", GetMedia);
  get.add_option("NAME", options->subject, "Its file's path, as load was given it")->required();
  get.add_flag("--original", options->original, "Print the file that was loaded instead");

  CLI::App& search = add("search", "List the stored scenes that match", SearchMedia);
  search.add_option("--shape", options->shapes, "It has this geometry, such as Box; repeatable");
  search.add_option("--colour,--color", options->colours,
                    "It has a colour near this one: red, #ff0000 or 255,0,0; repeatable");
  search.add_option("--min-volume", options->least_volume, "In cubic metres");
  search.add_option("--max-volume", options->most_volume, "In cubic metres");
  search.add_option("--like", options->like, "Rank by likeness to this file or stored name");
  search.add_option("--limit", options->limit, "The most to list; with --like, 10 unless given")
      ->check(CLI::PositiveNumber);

  CLI::App& histogram =
      add("histogram", "Sum the colours of all stored scenes", SumMediaHistograms);
  histogram.add_option("--method", options->method, "How documents are summed; CQL is scanned")
      ->check(CLI::IsMember({"pipeline", "mapreduce"}));

  CLI::App& generate = add("generate", "Write small scenes, drawn from a seed", GenerateMedia);
  generate.add_option("FOLDER", options->subject, "A new or empty folder")->required();
  generate.add_option("--scenes", options->scenes, "How many")->check(CLI::Range(1, 1'000'000));
  generate.add_option("--seed", options->seed, "Chooses the scenes");

  for (CLI::App* command : {&load, &get, &search, &histogram}) {
    AddTargetOptions(*command, options->target);
  }
  for (CLI::App* command : {&describe, &search, &histogram}) {
    command->add_flag("--json", options->json, "Print JSON");
  }
}

void AddValidate(CLI::App& program, ValidateOptions& options) {
  CLI::App& validate =
      *program.add_subcommand("validate", "Check that Gemel and a running server answer alike");
  validate
      .add_option("--against", options.uri, "mongodb://HOST:PORT, or likewise cql:// or hbase://")
      ->required();
  CLI::Option* paths = validate.add_option(
      "PATH", options.paths, "Check the server against these transcripts, or folders of them");
  validate.add_flag("--record", options.record, "Write the server's answers into the transcripts")
      ->needs(paths);

  for (CLI::Option* option : {
           validate.add_flag("--generated-only", options.generated_only,
                             "Leave out the built-in transcripts"),
           validate.add_option("--operations", options.operations, "How many to generate"),
           validate.add_option("--seed", options.seed, "The first seed; by default a fresh one"),
           validate.add_option("--differences", options.most_differences, "Stop after this many")
               ->check(CLI::PositiveNumber),
           validate.add_option("--shrink-seconds", options.shrink_seconds,
                               "Time to spend on making each difference small"),
       }) {
    option->excludes(paths);
  }
  validate.callback([&] { Validate(options); });
}

}  // namespace

void AddTargetOptions(CLI::App& command, TargetOptions& options) {
  CLI::Option* uri = command.add_option(
      "--target", options.uri, "A server: mongodb://[USER@]HOST[:PORT][/DATABASE] or cql://...");
  command.add_option("--dir", options.folder, "Or else a data folder that no server is using")
      ->excludes(uri);
  command.add_option("--layer", options.layer, "Which of the folder's two databases")
      ->check(CLI::IsMember({"documents", "columns"}));
  command.add_option("--db,--keyspace", options.database, "The database or keyspace");
}

int RunCommandLine(int argc, char** argv) {
  CLI::App program("A document database and a wide-column database, side by side", "gemel");
  program.set_version_flag("--version", "gemel " GEMEL_VERSION);
  program.failure_message(ExplainWithoutPasswords);
  program.require_subcommand(0, 1)->option_defaults()->always_capture_default();

  server::ServeOptions serve;
  ControlOptions control;
  SimulateOptions simulate;
  CompareOptions compare;
  BenchOptions bench;
  ValidateOptions validate;
  AddServe(program, serve);
  AddControl(program, control);
  AddCheck(program);
  AddShell(program);
  AddSimulate(program, simulate);
  AddCompare(program, compare);
  AddBench(program, bench);
  AddMedia(program);
  AddValidate(program, validate);
  AddTransferCommands(program);

  try {
    program.parse(TakeArguments(std::span(argv, argc).subspan(1)));
  } catch (const CLI::RuntimeError&) {
    return EXIT_FAILURE;  // The command has said why.
  } catch (const CLI::ParseError& error) {
    return program.exit(error) == 0 ? 0 : kUsageStatus;
  }
  if (!program.get_subcommands().empty()) return 0;
  std::cerr << program.help();
  return kUsageStatus;
}

}  // namespace gemel::app
