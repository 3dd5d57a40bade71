#include "document_layer/error.h"

namespace gemel::document {
namespace {

struct NamedCode {
  Code code;
  std::string_view name;
};

constexpr NamedCode kNamedCodes[] = {
    {Code::kInternalError, "InternalError"},
    {Code::kBadValue, "BadValue"},
    {Code::kNoSuchKey, "NoSuchKey"},
    {Code::kFailedToParse, "FailedToParse"},
    {Code::kUnauthorized, "Unauthorized"},
    {Code::kTypeMismatch, "TypeMismatch"},
    {Code::kOverflow, "Overflow"},
    {Code::kInvalidLength, "InvalidLength"},
    {Code::kIllegalOperation, "IllegalOperation"},
    {Code::kInvalidBSON, "InvalidBSON"},
    {Code::kNamespaceNotFound, "NamespaceNotFound"},
    {Code::kIndexNotFound, "IndexNotFound"},
    {Code::kPathNotViable, "PathNotViable"},
    {Code::kConflictingUpdateOperators, "ConflictingUpdateOperators"},
    {Code::kCursorNotFound, "CursorNotFound"},
    {Code::kNamespaceExists, "NamespaceExists"},
    {Code::kMaxTimeMSExpired, "MaxTimeMSExpired"},
    {Code::kDollarPrefixedFieldName, "DollarPrefixedFieldName"},
    {Code::kInvalidIdField, "InvalidIdField"},
    {Code::kNotSingleValueField, "NotSingleValueField"},
    {Code::kEmptyFieldName, "EmptyFieldName"},
    {Code::kCommandNotFound, "CommandNotFound"},
    {Code::kImmutableField, "ImmutableField"},
    {Code::kCannotCreateIndex, "CannotCreateIndex"},
    {Code::kInvalidOptions, "InvalidOptions"},
    {Code::kInvalidNamespace, "InvalidNamespace"},
    {Code::kUnknownReplWriteConcern, "UnknownReplWriteConcern"},
    {Code::kIndexOptionsConflict, "IndexOptionsConflict"},
    {Code::kIndexKeySpecsConflict, "IndexKeySpecsConflict"},
    {Code::kUnsatisfiableWriteConcern, "UnsatisfiableWriteConcern"},
    {Code::kDocumentValidationFailure, "DocumentValidationFailure"},
    {Code::kCursorInUse, "CursorInUse"},
    {Code::kExceededMemoryLimit, "ExceededMemoryLimit"},
    {Code::kInvalidPipelineOperator, "InvalidPipelineOperator"},
    {Code::kCannotIndexParallelArrays, "CannotIndexParallelArrays"},
    {Code::kQueryPlanKilled, "QueryPlanKilled"},
    {Code::kInvalidIndexSpecificationOption, "InvalidIndexSpecificationOption"},
    {Code::kQueryFeatureNotAllowed, "QueryFeatureNotAllowed"},
    {Code::kNotImplemented, "NotImplemented"},
    {Code::kConversionFailure, "ConversionFailure"},
    {Code::kNoQueryExecutionPlans, "NoQueryExecutionPlans"},
    {Code::kQueryExceededMemoryLimitNoDiskUseAllowed, "QueryExceededMemoryLimitNoDiskUseAllowed"},
    {Code::kAPIVersionError, "APIVersionError"},
    {Code::kUnsupportedOpQueryCommand, "UnsupportedOpQueryCommand"},
    {Code::kBSONObjectTooLarge, "BSONObjectTooLarge"},
    {Code::kDuplicateKey, "DuplicateKey"},
    {Code::kDatabaseDifferCase, "DatabaseDifferCase"},
    {Code::kIDLDuplicateField, "IDLDuplicateField"},
    {Code::kIDLFailedToParse, "IDLFailedToParse"},
    {Code::kIDLUnknownField, "IDLUnknownField"},
};

/// Messages quote the client's values, which may be megabytes long.
constexpr std::size_t kMaxMessageSize = 2000;

}  // namespace

std::string CodeName(Code code) {
  for (const NamedCode& named : kNamedCodes) {
    if (named.code == code) return std::string(named.name);
  }
  return fmt::format("Location{}", static_cast<std::int32_t>(code));
}

void FailWith(Code code, fmt::string_view format, fmt::format_args arguments) {
  std::string message = fmt::vformat(format, arguments);
  if (message.size() > kMaxMessageSize) {
    std::size_t end = kMaxMessageSize;
    const auto continues_character = [](char byte) { return (byte & 0xc0) == 0x80; };
    while (end > 0 && continues_character(message[end])) --end;
    message.replace(end, std::string::npos, "...");
  }
  throw Error(code, message);
}

void Unsupported(std::string_view feature) {
  Fail(Code::kNotImplemented, "Gemel does not support {}", feature);
}

}  // namespace gemel::document
