gemel_library(USES base document_layer wide_column_layer)
