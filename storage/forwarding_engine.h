// An engine that stands in front of another, which it may open late or replace.
#pragma once

#include <utility>

#include "storage/inspection.h"
#include "storage/on_disk.h"

namespace gemel::storage {

class ForwardingEngine : public Engine, public Inspectable, public OnDisk {
 public:
  explicit ForwardingEngine(EngineOptions options) : options_(std::move(options)) {}

  const EngineOptions& options() const final { return options_; }

  std::optional<std::string_view> Get(Space space, std::string_view key) const final {
    return ForReading().Get(space, key);
  }
  void Foresee(Space space, std::span<const std::string> keys) const final {
    ForReading().Foresee(space, keys);
  }
  std::unique_ptr<Cursor> Scan(Space space, KeyRange range) const final {
    return ForReading().Scan(space, std::move(range));
  }
  std::unique_ptr<Reader> TakeSnapshot() override { return ForReading().TakeSnapshot(); }
  std::vector<Statistic> Statistics() const final { return ForReading().Statistics(); }
  EngineShape Shape() const final { return ShapeOf(ForReading()); }
  std::unique_ptr<Meter> MakeMeter() const final { return MeterOn(ForReading()); }
  FrozenFiles Freeze() const final {
    const OnDisk* files = AsOnDisk(ForReading());
    return files != nullptr ? files->Freeze() : FrozenFiles();
  }

  Space OpenSpace(std::string_view name) override { return ForWriting().OpenSpace(name); }
  bool Tune(Space space, const KeyRange& range, const Tuning& tuning) final {
    return ForWriting().Tune(space, range, tuning);
  }
  void NoteGarbage(Space space, std::string_view key, std::uint64_t bytes) final {
    ForWriting().NoteGarbage(space, key, bytes);
  }
  void Write(const WriteBatch& batch) final { ForWriting().Write(batch); }
  void Flush() override { ForWriting().Flush(); }
  void Compact() override { ForWriting().Compact(); }

 private:
  virtual Engine& ForReading() const = 0;
  virtual Engine& ForWriting() = 0;

  EngineOptions options_;
};

}  // namespace gemel::storage
