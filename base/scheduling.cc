#include "base/scheduling.h"

#include <linux/sched.h>
#include <linux/sched/types.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace gemel {

void AskForPromptWakeUps() {
  constexpr unsigned kSliceNanoseconds = 300'000;
  sched_attr settings{};
  if (syscall(SYS_sched_getattr, 0, &settings, sizeof settings, 0) != 0) return;
  if (settings.sched_policy != SCHED_NORMAL) return;
  settings.sched_runtime = kSliceNanoseconds;
  settings.sched_flags = SCHED_FLAG_RESET_ON_FORK;  // Threads that this one starts are not urgent.
  syscall(SYS_sched_setattr, 0, &settings, 0);
}

}  // namespace gemel
