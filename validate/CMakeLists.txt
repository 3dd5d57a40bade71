gemel_library(USES base client instance)

gemel_embed_files(gemel_validate gemel::validate::RecordedTranscripts
  FOLDER "${PROJECT_SOURCE_DIR}/tests/scripts" GLOB *.txt)
