#pragma once

#include <atomic>
#include <string>

namespace gemel::app {

/// Shows a long run's progress on standard error, in one line if that is a terminal. Once one
/// exists, Ctrl-C only asks the run to stop, so that it can remove its scratch data first.
class Console {
 public:
  Console();
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;
  ~Console() { Clear(); }

  void Show(const std::string& text) const;
  /// Makes way for other output.
  void Clear() const;

  static const std::atomic<bool>& interrupted();
  static void ThrowIfInterrupted();

 private:
  bool is_terminal_;
};

}  // namespace gemel::app
