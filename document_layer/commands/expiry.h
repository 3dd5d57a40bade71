#pragma once

#include "document_layer/commands/request.h"
#include "document_layer/commands/task.h"

namespace gemel::document {

/// One pass over every index with expireAfterSeconds, deleting the documents whose time has come.
Task DeleteExpired(State& state);

}  // namespace gemel::document
