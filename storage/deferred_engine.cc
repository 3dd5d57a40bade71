#include "storage/deferred_engine.h"

#include <utility>

#include "storage/data_folder.h"
#include "storage/inspection.h"

namespace gemel::storage {
namespace {

class DeferredEngine final : public Engine, public Inspectable {
 public:
  explicit DeferredEngine(EngineOptions options) : options_(std::move(options)) {}

  std::optional<std::string_view> Get(Space space, std::string_view key) const override {
    return AsItIs().Get(space, key);
  }
  std::unique_ptr<Cursor> Scan(Space space, KeyRange range) const override {
    return AsItIs().Scan(space, std::move(range));
  }
  std::unique_ptr<Reader> TakeSnapshot() override { return AsItIs().TakeSnapshot(); }
  std::vector<Statistic> Statistics() const override { return AsItIs().Statistics(); }
  EngineShape Shape() const override { return ShapeOf(AsItIs()); }
  std::unique_ptr<Meter> MakeMeter() const override { return MeterOn(AsItIs()); }
  void Flush() override { AsItIs().Flush(); }
  void Compact() override { AsItIs().Compact(); }

  Space OpenSpace(std::string_view name) override { return Made().OpenSpace(name); }
  bool Tune(Space space, const KeyRange& range, const Tuning& tuning) override {
    return Made().Tune(space, range, tuning);
  }
  void NoteGarbage(Space space, std::string_view key, std::uint64_t bytes) override {
    Made().NoteGarbage(space, key, bytes);
  }
  void Write(const WriteBatch& batch) override { Made().Write(batch); }

  bool HasUncommittedWrites() const override { return real_ && real_->HasUncommittedWrites(); }
  void Commit() override {
    if (real_) real_->Commit();
  }

 private:
  Engine& AsItIs() const {
    return real_ || std::filesystem::exists(options_.folder) ? Made() : *empty_;
  }

  Engine& Made() const try {
    if (real_) return *real_;
    std::unique_ptr<Engine> engine = OpenEngine(options_);
    ListInManifest(options_.folder.parent_path(), options_);
    real_ = std::move(engine);
    return *real_;
  } catch (const std::system_error& error) {
    throw StorageError(error.what());
  }

  EngineOptions options_;
  std::unique_ptr<Engine> empty_ = OpenEngine({.kind = EngineKind::kMemory});
  mutable std::unique_ptr<Engine> real_;
};

}  // namespace

std::unique_ptr<Engine> OpenEngineWhenNeeded(const EngineOptions& options) {
  if (options.kind == EngineKind::kMemory) return OpenEngine(options);
  return std::make_unique<DeferredEngine>(options);
}

}  // namespace gemel::storage
