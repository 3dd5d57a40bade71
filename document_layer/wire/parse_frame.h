// Takes a client's frame apart. The layouts are in message.h.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "document_layer/commands/message.h"

namespace gemel::document::wire {

/// The flags of an OP_MSG. Nothing if the connection must end: they are cut off, one that must be
/// understood is not, or the checksum is wrong.
std::optional<std::uint32_t> CheckFlags(std::string_view frame);

/// Follows CheckFlags. Fails with MongoDB's code for whatever is wrong with the sections.
Message ParseMessage(std::shared_ptr<const std::string> frame, std::uint32_t flags);

/// An OP_QUERY, which fails unless it is one of the commands that open a connection.
Message ParseQuery(std::shared_ptr<const std::string> frame);

}  // namespace gemel::document::wire
