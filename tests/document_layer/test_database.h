#pragma once

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/random.h"
#include "document_layer/bson/builder.h"
#include "document_layer/bson/text.h"
#include "document_layer/database.h"
#include "document_layer/query/path.h"
#include "storage/open_engine.h"

namespace gemel::document {

/// What `path` leads to in a reply, in shell notation.
inline std::string At(const std::string& reply, std::string_view path) {
  return ToText(ValueAt(bson::Document(reply), Path(path)));
}

/// A database in memory, driven by commands in shell notation.
class DatabaseTest : public testing::Test {
 protected:
  /// A command that can be run a turn at a time.
  struct Pending {
    std::string reply;
    std::unique_ptr<Operation> operation;

    const std::string& Finish() {
      while (!operation->Advance()) {
      }
      return reply;
    }
  };

  static std::string Parse(std::string_view fields) {
    return bson::FromText(fmt::format("{{{}}}", fields));
  }

  std::string Run(std::string_view fields) { return RunBytes(Parse(fields)); }
  std::string RunBytes(const std::string& command) {
    return database_->Run("test", bson::Document(command));
  }

  std::unique_ptr<Pending> Start(std::string_view fields) {
    const auto bytes = std::make_shared<const std::string>(Parse(fields));
    auto pending = std::make_unique<Pending>();
    pending->operation =
        database_->Start({bytes, bson::Document(*bytes), {}, "test"}, pending->reply);
    return pending;
  }

  /// Adds {_id: i, n: i, tens: i / 10, ones: i % 10} to "c" for each i below `count`.
  void Fill(int count) {
    std::string bytes;
    bson::Builder command(bytes);
    bson::Builder documents = command.Add("insert", "c").OpenArray("documents");
    for (int i = 0; i < count; ++i) {
      documents.PushDocument().Add("_id", i).Add("n", i).Add("tens", i / 10).Add("ones", i % 10);
    }
    documents.Finish();
    command.Finish();
    ASSERT_EQ(At(RunBytes(bytes), "n"), std::to_string(count));
  }

  std::string GetMore(const std::string& reply, std::string_view options = "") {
    return Run(fmt::format(R"(getMore: {}, collection: "c", {})", At(reply, "cursor.id"), options));
  }

  void Reopen() { database_.emplace(*engine_, clock_, random_); }

  std::unique_ptr<storage::Engine> engine_ = storage::OpenEngine({});
  ManualClock clock_{Time(std::chrono::hours(1))};
  SeededRandom random_{1};
  std::optional<Database> database_{std::in_place, *engine_, clock_, random_};
};

}  // namespace gemel::document
