// Commands are coroutines, so that one which yields halfway still reads from top to bottom:
//
//   Task Count(Stage& plan) {
//     for (Row row; co_await NextRow(plan, row);) ++count;
//   }
//
// There is no scheduler. Whoever owns the outermost task calls Advance once a turn until it is
// done.
#pragma once

#include <coroutine>
#include <exception>
#include <utility>

#include "document_layer/context.h"
#include "document_layer/plan/stage.h"

namespace gemel::document {

/// Something that a task can co_await: work that may take several turns.
class Work {
 public:
  /// Does a turn's worth, and returns true when the work is done.
  virtual bool Advance() = 0;

  bool await_ready() { return Advance(); }
  template <class Promise>
  void await_suspend(std::coroutine_handle<Promise> waiter) {
    waiter.promise().awaited = this;
  }
  void await_resume() const {
    if (failure_) std::rethrow_exception(failure_);
  }

  /// Advance on behalf of a suspended task, which must meet any failure at its own co_await.
  bool AdvanceForWaiter() {
    try {
      return Advance();
    } catch (...) {
      failure_ = std::current_exception();
      return true;
    }
  }

 protected:
  ~Work() = default;

 private:
  std::exception_ptr failure_;
};

class [[nodiscard]] Task final : public Work {
 public:
  struct Promise {
    Work* awaited = nullptr;
    std::exception_ptr failure;

    Task get_return_object() { return Task(Handle::from_promise(*this)); }
    std::suspend_always initial_suspend() { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() { failure = std::current_exception(); }
  };
  using promise_type = Promise;

  Task(Task&& other) noexcept : handle_(std::exchange(other.handle_, nullptr)) {}
  ~Task() {
    if (handle_) handle_.destroy();
  }

  bool Advance() override {
    Promise& promise = handle_.promise();
    if (promise.awaited != nullptr && !promise.awaited->AdvanceForWaiter()) return false;
    promise.awaited = nullptr;
    handle_.resume();
    if (promise.failure) std::rethrow_exception(promise.failure);
    return handle_.done();
  }

 private:
  using Handle = std::coroutine_handle<Promise>;

  explicit Task(Handle handle) : handle_(handle) {}

  Handle handle_;
};

/// Gives false at the end of the stage's rows.
class NextRow final : public Work {
 public:
  NextRow(Stage& stage, Row& row) : stage_(stage), row_(row) {}

  bool Advance() override {
    pull_ = stage_.Next(row_);
    return pull_ != Pull::kYield;
  }
  bool await_resume() const {
    Work::await_resume();
    return pull_ == Pull::kRow;
  }

 private:
  Stage& stage_;
  Row& row_;
  Pull pull_ = Pull::kYield;
};

/// Lets other clients have a turn if the budget is spent. Anything may have changed afterwards.
class YieldIfSpent final : public Work {
 public:
  explicit YieldIfSpent(const Budget& budget) : budget_(budget) {}
  bool Advance() override { return !budget_.spent(); }

 private:
  const Budget& budget_;
};

}  // namespace gemel::document
