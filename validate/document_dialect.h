// MongoDB's language for transcripts.
//
// A request is a command in shell notation (document_layer/bson/text.h), without its outer braces.
// `%db` stands for the scratch database. These words may come before it:
//
//   admin            run it on the admin database
//   unordered        sort the documents of the answer, where MongoDB promises no order
//   batches          mark where each getMore begins
//   show(a,b.c)      keep only these paths of the reply
//
// To send what no driver would, a request can instead be bytes, given as parts joined by " + ",
// each hexadecimal or a document. The answer also tells whether the connection survived.
//
//   raw PARTS             exactly these bytes
//   frame OPCODE PARTS    the same, after a correct header
//
// An answer is an error's code, or a cursor's documents, one a line, or the fields of the reply.
// ObjectIds are hidden unless they start with six zeros, which no generated one does.
#pragma once

#include <memory>

#include "base/random.h"
#include "validate/dialect.h"

namespace gemel::validate {

std::unique_ptr<Dialect> MakeDocumentDialect(Connector connect, Random& random);

}  // namespace gemel::validate
