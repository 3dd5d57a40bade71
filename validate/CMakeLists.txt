gemel_library(USES base client instance)

include(../cmake/EmbedTranscripts.cmake)
gemel_embed_transcripts(gemel_validate)
