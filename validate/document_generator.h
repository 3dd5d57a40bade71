#pragma once

#include <memory>

#include "validate/generator.h"

namespace gemel::validate {

/// Writes requests in the language of validate/document_dialect.h. Its features are the rows of the
/// document layer's operator tables, so a new operator shows up as not reached until a rule uses
/// it.
std::unique_ptr<Generator> MakeDocumentGenerator();

}  // namespace gemel::validate
