# gemel_embed_transcripts(<target>) defines RecordedTranscripts() of validate/recorded.h.
function(gemel_embed_transcripts target)
  set(folder "${PROJECT_SOURCE_DIR}/tests/scripts")
  file(GLOB_RECURSE files CONFIGURE_DEPENDS "${folder}/*.txt")
  foreach(file IN LISTS files)
    file(RELATIVE_PATH name "${folder}" "${file}")
    string(MAKE_C_IDENTIFIER "gemel_transcript_${name}" symbol)
    string(APPEND texts
      "extern \"C\" const char ${symbol}[];\n"
      "asm(R\"(.pushsection .rodata; ${symbol}: .incbin \"${file}\"; .byte 0; .popsection)\");\n")
    string(APPEND entries "      {\"${name}\", ${symbol}},\n")
  endforeach()

  set(source "${CMAKE_CURRENT_BINARY_DIR}/recorded.cc")
  file(CONFIGURE OUTPUT "${source}" @ONLY CONTENT [[
#include "validate/recorded.h"

#include <vector>

@texts@
std::span<const gemel::validate::RecordedTranscript> gemel::validate::RecordedTranscripts() {
  static const std::vector<RecordedTranscript> transcripts{
@entries@  };
  return transcripts;
}
]])
  set_source_files_properties("${source}" PROPERTIES OBJECT_DEPENDS "${files}")
  target_sources(${target} PRIVATE "${source}")
endfunction()
