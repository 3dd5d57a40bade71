#include "validate/dialects.h"

#include <utility>

#include "validate/cql_dialect.h"
#include "validate/cql_generator/generator.h"
#include "validate/document_dialect.h"
#include "validate/document_generator.h"
#include "validate/hbase_dialect.h"

namespace gemel::validate {

std::unique_ptr<Dialect> MakeDialect(client::Protocol protocol, Connector connect, Random& random) {
  switch (protocol) {
    case client::Protocol::kMongodb:
      return MakeDocumentDialect(std::move(connect), random);

    case client::Protocol::kCql:
      return MakeCqlDialect(std::move(connect), random);

    case client::Protocol::kHbase:
      return MakeHbaseDialect(std::move(connect), random);
  }
  throw client::ClientError("transcripts are not supported for this protocol");
}

std::unique_ptr<Generator> MakeGenerator(client::Protocol protocol) {
  switch (protocol) {
    case client::Protocol::kMongodb:
      return MakeDocumentGenerator();

    case client::Protocol::kCql:
      return MakeCqlGenerator();

    case client::Protocol::kHbase:
      return MakeHbaseGenerator();
  }
  throw client::ClientError("generated requests are not supported for this protocol");
}

}  // namespace gemel::validate
