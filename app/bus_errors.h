#pragma once

namespace gemel::app {

/// A mapped file that is cut short, or a page of it that the disk cannot give, is a SIGBUS in the
/// middle of whatever was reading. Nothing can go on from there, so after this call the program
/// names the file and exits with status 1.
void ExplainBusErrors();

}  // namespace gemel::app
