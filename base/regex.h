// A regular expression of PCRE2 that can be stopped.
//
// PCRE2 limits how often it backtracks, but afresh for each place where a match may start, and it
// does not count plain scanning. So one search can run for hours. It can call back before each item
// of the pattern, though that is slow. So a short text is first tried without, under a limit that
// few everyday searches reach.
//
// It is all in the header because only the layers link PCRE2.
#pragma once

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <algorithm>
#include <cstdint>
#include <exception>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "base/vigil.h"

namespace gemel {

class StoppableRegex {
 public:
  StoppableRegex(std::string_view pattern, std::uint32_t options)
      : pattern_(pattern), options_(options) {
    plain_ = Compile(pattern, options, fault_);
    if (plain_) match_.reset(pcre2_match_data_create_from_pattern(plain_.get(), nullptr));
  }
  StoppableRegex(const StoppableRegex&) = delete;

  struct Fault {
    int code = 0;
    PCRE2_SIZE offset = 0;
  };
  /// Null if the pattern is valid.
  const Fault* fault() const { return plain_ ? nullptr : &fault_; }

  /// Returns what pcre2_match does. Throws Stopped.
  int Search(std::string_view text, std::size_t from) {
    if (++searches_ % kSearchesBetweenLooks == 0) Vigil::Look();
    if (text.size() > kLongestShortText) return SearchWatched(text, from);
    if (searches_ == kSearchesBeforeJit) pcre2_jit_compile(plain_.get(), PCRE2_JIT_COMPLETE);
    if (!brief_) brief_.reset(pcre2_match_context_create(nullptr));
    // From each place in the text, each attempt may scan the rest of it.
    const std::uint64_t attempts = kMostUnwatchedWork / (1 + text.size() * text.size());
    pcre2_set_match_limit(brief_.get(), std::min(attempts, kBriefMatchLimit));
    const int outcome = Match(plain_, brief_, text, from);
    return outcome == PCRE2_ERROR_MATCHLIMIT ? SearchWatched(text, from) : outcome;
  }

  /// Where the last search found its groups.
  pcre2_match_data* match() const { return match_.get(); }

 private:
  /// Machine code is several times faster, but making it costs as much as this many searches.
  static constexpr std::int64_t kSearchesBeforeJit = 200;
  static constexpr std::int64_t kSearchesBetweenLooks = 16;
  static constexpr std::size_t kLongestShortText = 32 << 10;
  static constexpr std::uint64_t kMostUnwatchedWork = std::uint64_t{1} << 32;
  static constexpr std::uint64_t kBriefMatchLimit = 2048;
  /// In bytes scanned. An item of the pattern counts as some.
  static constexpr std::size_t kWorkBetweenLooks = 1 << 16;
  static constexpr std::size_t kWorkOfItem = 64;

  template <auto Free>
  struct Freed {
    void operator()(auto* object) const { Free(object); }
  };
  using Code = std::unique_ptr<pcre2_code, Freed<pcre2_code_free>>;
  using Settings = std::unique_ptr<pcre2_match_context, Freed<pcre2_match_context_free>>;

  static PCRE2_SPTR Units(std::string_view text) {
    return reinterpret_cast<PCRE2_SPTR>(text.empty() ? "" : text.data());
  }

  static Code Compile(std::string_view pattern, std::uint32_t options, Fault& fault) {
    return Code(pcre2_compile(Units(pattern), pattern.size(), options, &fault.code, &fault.offset,
                              nullptr));
  }

  int Match(const Code& code, const Settings& settings, std::string_view text, std::size_t from) {
    const auto attempt = [&](std::uint32_t options) {
      return pcre2_match(code.get(), Units(text), text.size(), from, options, match_.get(),
                         settings.get());
    };
    const int outcome = attempt(0);
    return outcome == PCRE2_ERROR_JIT_STACKLIMIT ? attempt(PCRE2_NO_JIT) : outcome;
  }

  int SearchWatched(std::string_view text, std::size_t from) {
    if (!watched_) CompileWatched();
    Vigil::Look();
    const int outcome = Match(watched_, calling_back_, text, from);
    if (stop_) std::rethrow_exception(std::exchange(stop_, nullptr));
    return outcome;
  }

  void CompileWatched() {
    watched_ = Compile(pattern_, options_ | PCRE2_AUTO_CALLOUT, fault_);
    // A pattern that is too large for all those calls gets one, wherever a match may start.
    if (!watched_) watched_ = Compile("(?C)" + pattern_, options_, fault_);
    if (!watched_) watched_.reset(pcre2_code_copy(plain_.get()));
    pcre2_jit_compile(watched_.get(), PCRE2_JIT_COMPLETE);
    calling_back_.reset(pcre2_match_context_create(nullptr));
    pcre2_set_callout(calling_back_.get(), OnItem, this);
  }

  /// No exception may pass through PCRE2.
  static int OnItem(pcre2_callout_block* item, void* own) {
    auto& self = *static_cast<StoppableRegex*>(own);
    const std::size_t here = item->current_position;
    const std::size_t before = std::exchange(self.position_, here);
    self.work_ += kWorkOfItem + (here > before ? here - before : 0);
    if (self.work_ < kWorkBetweenLooks) return 0;
    self.work_ = 0;
    try {
      Vigil::Look();
      return 0;
    } catch (...) {
      self.stop_ = std::current_exception();
      return PCRE2_ERROR_CALLOUT;
    }
  }

  std::string pattern_;
  std::uint32_t options_;
  Fault fault_;
  std::unique_ptr<pcre2_match_data, Freed<pcre2_match_data_free>> match_;
  std::int64_t searches_ = 0;

  Code plain_;
  Settings brief_;

  Code watched_;
  Settings calling_back_;
  std::size_t position_ = 0;
  std::size_t work_ = 0;
  std::exception_ptr stop_;
};

}  // namespace gemel
