#include "storage/deferred_engine.h"

#include <utility>

#include "storage/data_folder.h"
#include "storage/forwarding_engine.h"

namespace gemel::storage {
namespace {

class DeferredEngine final : public ForwardingEngine {
 public:
  using ForwardingEngine::ForwardingEngine;

  void Flush() override { ForReading().Flush(); }
  void Compact() override { ForReading().Compact(); }

  bool is_failing() const override { return real_ && AsOnDisk(*real_)->is_failing(); }
  bool HasUncommittedWrites() const override { return real_ && real_->HasUncommittedWrites(); }
  void Commit() override {
    if (real_) real_->Commit();
  }

 private:
  Engine& ForReading() const override {
    return real_ || std::filesystem::exists(options().folder / MainFileOf(options().kind))
               ? Made()
               : *empty_;
  }
  Engine& ForWriting() override { return Made(); }

  Engine& Made() const try {
    if (real_) return *real_;
    std::unique_ptr<Engine> engine = OpenEngine(options());
    ListInManifest(options().folder.parent_path(), options());
    real_ = std::move(engine);
    return *real_;
  } catch (const std::system_error& error) {
    throw StorageError(error.what());
  }

  std::unique_ptr<Engine> empty_ = OpenEngine({.kind = EngineKind::kMemory});
  mutable std::unique_ptr<Engine> real_;
};

}  // namespace

std::unique_ptr<Engine> OpenEngineWhenNeeded(const EngineOptions& options) {
  if (options.kind == EngineKind::kMemory) return OpenEngine(options);
  return std::make_unique<DeferredEngine>(options);
}

}  // namespace gemel::storage
