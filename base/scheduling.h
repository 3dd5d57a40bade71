#pragma once

namespace gemel {

/// Tells the kernel that this thread works in short bursts. When it wakes, it then goes ahead of a
/// compaction or the like, in place of waiting milliseconds for that thread's time slice to end. It
/// gets no larger share of the processor. Linux before 6.12 ignores the request.
void AskForPromptWakeUps();

}  // namespace gemel
