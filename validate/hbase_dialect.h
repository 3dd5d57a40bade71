// HBase's transcripts. A request is words, with \xNN for any byte and '' for an empty word:
//
//   create TABLE FAMILY[:versions=N,ttl=N,compression=NAME,bloom=NAME]...
//   list      describe | enabled | enable | disable | drop | flush | major_compact TABLE
//   put TABLE ROW COLUMN=VALUE... [@TIME]
//   delete TABLE ROW [COLUMN...] [@TIME]
//   batch TABLE ROW CHANGE... [; ROW CHANGE...]... [@TIME]
//   mutate TABLE ROW CHANGE... [@TIME]
//   increment TABLE ROW COLUMN AMOUNT
//   append TABLE ROW COLUMN=SUFFIX...
//   check_and_put TABLE ROW COLUMN=EXPECTED COLUMN=VALUE
//   get TABLE ROW[,ROW...] [COLUMN...] [@BEFORE]
//   versions TABLE ROW COLUMN COUNT [@BEFORE]
//   scan TABLE [COLUMN...] [@BEFORE] [--start=ROW] [--stop=ROW] [--reversed] [--limit=N]
//     [--batch=N] [--filter=THE REST OF THE REQUEST]
//
// A change is COLUMN=VALUE, or a column alone to delete it.
// In answers, a timestamp that the server chose is shown as `now`.
#pragma once

#include <memory>

#include "base/random.h"
#include "validate/dialect.h"
#include "validate/generator.h"

namespace gemel::validate {

/// Its tables' real names start with a prefix that `random` chooses.
std::unique_ptr<Dialect> MakeHbaseDialect(Connector connect, Random& random);

std::unique_ptr<Generator> MakeHbaseGenerator();

}  // namespace gemel::validate
