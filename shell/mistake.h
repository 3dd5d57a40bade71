// The shell's one error type. Interpreter::Run turns it into Outcome::failure.
#pragma once

#include <stdexcept>
#include <utility>

#include "shell/outcome.h"

namespace gemel::shell {

inline constexpr const char* kSyntaxError = "SyntaxError";

class Mistake : public std::runtime_error {
 public:
  explicit Mistake(Failure failure)
      : std::runtime_error(failure.message), failure_(std::move(failure)) {}

  const Failure& failure() const { return failure_; }

 private:
  Failure failure_;
};

inline Mistake SyntaxError(std::size_t offset, std::string message, std::string hint = {}) {
  return Mistake({kSyntaxError, std::move(message), offset, std::move(hint)});
}

/// It parses, but asks for something that cannot be.
inline Mistake InvalidInput(std::size_t offset, std::string message, std::string hint = {}) {
  return Mistake({"InvalidInput", std::move(message), offset, std::move(hint)});
}

/// The real shell can do this, and this one cannot.
inline Mistake NotSupported(std::size_t offset, const std::string& what, std::string hint = {}) {
  return Mistake({"Unsupported", "this shell does not support " + what, offset, std::move(hint)});
}

}  // namespace gemel::shell
