#include "document_layer/error.h"

#include <utility>

#include "document_layer/bson/value.h"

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
    {Code::kGraphContainsCycle, "GraphContainsCycle"},
    {Code::kHostUnreachable, "HostUnreachable"},
    {Code::kHostNotFound, "HostNotFound"},
    {Code::kUnknownError, "UnknownError"},
    {Code::kFailedToParse, "FailedToParse"},
    {Code::kUnauthorized, "Unauthorized"},
    {Code::kTypeMismatch, "TypeMismatch"},
    {Code::kOverflow, "Overflow"},
    {Code::kInvalidLength, "InvalidLength"},
    {Code::kProtocolError, "ProtocolError"},
    {Code::kAuthenticationFailed, "AuthenticationFailed"},
    {Code::kIllegalOperation, "IllegalOperation"},
    {Code::kInvalidBSON, "InvalidBSON"},
    {Code::kAlreadyInitialized, "AlreadyInitialized"},
    {Code::kLockTimeout, "LockTimeout"},
    {Code::kNamespaceNotFound, "NamespaceNotFound"},
    {Code::kIndexNotFound, "IndexNotFound"},
    {Code::kPathNotViable, "PathNotViable"},
    {Code::kCannotBackfillArray, "CannotBackfillArray"},
    {Code::kConflictingUpdateOperators, "ConflictingUpdateOperators"},
    {Code::kCursorNotFound, "CursorNotFound"},
    {Code::kNoMatchingDocument, "NoMatchingDocument"},
    {Code::kNamespaceExists, "NamespaceExists"},
    {Code::kMaxTimeMSExpired, "MaxTimeMSExpired"},
    {Code::kDollarPrefixedFieldName, "DollarPrefixedFieldName"},
    {Code::kInvalidIdField, "InvalidIdField"},
    {Code::kNotSingleValueField, "NotSingleValueField"},
    {Code::kEmptyFieldName, "EmptyFieldName"},
    {Code::kCommandNotFound, "CommandNotFound"},
    {Code::kShardKeyNotFound, "ShardKeyNotFound"},
    {Code::kWriteConcernFailed, "WriteConcernFailed"},
    {Code::kImmutableField, "ImmutableField"},
    {Code::kCannotCreateIndex, "CannotCreateIndex"},
    {Code::kShardNotFound, "ShardNotFound"},
    {Code::kInvalidOptions, "InvalidOptions"},
    {Code::kInvalidNamespace, "InvalidNamespace"},
    {Code::kUnknownReplWriteConcern, "UnknownReplWriteConcern"},
    {Code::kIndexOptionsConflict, "IndexOptionsConflict"},
    {Code::kIndexKeySpecsConflict, "IndexKeySpecsConflict"},
    {Location(87), "CannotSplit"},
    {Code::kNetworkTimeout, "NetworkTimeout"},
    {Code::kShutdownInProgress, "ShutdownInProgress"},
    {Code::kOperationFailed, "OperationFailed"},
    {Code::kUnsatisfiableWriteConcern, "UnsatisfiableWriteConcern"},
    {Code::kWriteConflict, "WriteConflict"},
    {Code::kConflictingOperationInProgress, "ConflictingOperationInProgress"},
    {Code::kNamespaceNotSharded, "NamespaceNotSharded"},
    {Code::kDocumentValidationFailure, "DocumentValidationFailure"},
    {Code::kCommandFailed, "CommandFailed"},
    {Code::kFailedToSatisfyReadPreference, "FailedToSatisfyReadPreference"},
    {Code::kReadConcernMajorityNotAvailableYet, "ReadConcernMajorityNotAvailableYet"},
    {Code::kCappedPositionLost, "CappedPositionLost"},
    {Code::kJSInterpreterFailure, "JSInterpreterFailure"},
    {Code::kCursorInUse, "CursorInUse"},
    {Code::kExceededMemoryLimit, "ExceededMemoryLimit"},
    {Code::kDurationOverflow, "DurationOverflow"},
    {Code::kIncompatibleCollationVersion, "IncompatibleCollationVersion"},
    {Code::kZoneStillInUse, "ZoneStillInUse"},
    {Code::kViewDepthLimitExceeded, "ViewDepthLimitExceeded"},
    {Code::kCommandNotSupportedOnView, "CommandNotSupportedOnView"},
    {Code::kOptionNotSupportedOnView, "OptionNotSupportedOnView"},
    {Code::kInvalidPipelineOperator, "InvalidPipelineOperator"},
    {Code::kCommandOnShardedViewNotSupportedOnMongod, "CommandOnShardedViewNotSupportedOnMongod"},
    {Code::kCannotIndexParallelArrays, "CannotIndexParallelArrays"},
    {Code::kQueryPlanKilled, "QueryPlanKilled"},
    {Location(177), "ZoneNotFound"},
    {Code::kRangeOverlapConflict, "RangeOverlapConflict"},
    {Code::kPrimarySteppedDown, "PrimarySteppedDown"},
    {Code::kInvalidIndexSpecificationOption, "InvalidIndexSpecificationOption"},
    {Code::kCannotBuildIndexKeys, "CannotBuildIndexKeys"},
    {Code::kIncompleteTransactionHistory, "IncompleteTransactionHistory"},
    {Code::kQueryFeatureNotAllowed, "QueryFeatureNotAllowed"},
    {Code::kTransactionTooOld, "TransactionTooOld"},
    {Code::kMaxSubPipelineDepthExceeded, "MaxSubPipelineDepthExceeded"},
    {Code::kCursorKilled, "CursorKilled"},
    {Code::kNotImplemented, "NotImplemented"},
    {Code::kSnapshotTooOld, "SnapshotTooOld"},
    {Code::kConversionFailure, "ConversionFailure"},
    {Code::kSnapshotUnavailable, "SnapshotUnavailable"},
    {Code::kNoSuchTransaction, "NoSuchTransaction"},
    {Code::kTransactionCommitted, "TransactionCommitted"},
    {Code::kInvalidResumeToken, "InvalidResumeToken"},
    {Code::kTooManyLogicalSessions, "TooManyLogicalSessions"},
    {Code::kExceededTimeLimit, "ExceededTimeLimit"},
    {Code::kOperationNotSupportedInTransaction, "OperationNotSupportedInTransaction"},
    {Code::kChangeStreamFatalError, "ChangeStreamFatalError"},
    {Code::kChangeStreamHistoryLost, "ChangeStreamHistoryLost"},
    {Code::kNoQueryExecutionPlans, "NoQueryExecutionPlans"},
    {Code::kQueryExceededMemoryLimitNoDiskUseAllowed, "QueryExceededMemoryLimitNoDiskUseAllowed"},
    {Code::kAPIVersionError, "APIVersionError"},
    {Code::kMechanismUnavailable, "MechanismUnavailable"},
    {Code::kUnsupportedOpQueryCommand, "UnsupportedOpQueryCommand"},
    {Code::kCannotDropShardKeyIndex, "CannotDropShardKeyIndex"},
    {Code::kTransactionTooLargeForCache, "TransactionTooLargeForCache"},
    {Code::kSocketException, "SocketException"},
    {Code::kNotWritablePrimary, "NotWritablePrimary"},
    {Code::kBSONObjectTooLarge, "BSONObjectTooLarge"},
    {Code::kDuplicateKey, "DuplicateKey"},
    {Location(323), "APIStrictError"},
    {Code::kInterruptedAtShutdown, "InterruptedAtShutdown"},
    {Code::kInterrupted, "Interrupted"},
    {Code::kInterruptedDueToReplStateChange, "InterruptedDueToReplStateChange"},
    {Code::kMergeStageNoMatchingDocument, "MergeStageNoMatchingDocument"},
    {Code::kDatabaseDifferCase, "DatabaseDifferCase"},
    {Code::kStaleConfig, "StaleConfig"},
    {Code::kNotPrimaryNoSecondaryOk, "NotPrimaryNoSecondaryOk"},
    {Code::kNotPrimaryOrSecondary, "NotPrimaryOrSecondary"},
    {Location(74), "NodeNotFound"},
    {Location(93), "InvalidReplicaSetConfig"},
    {Location(103), "NewReplicaSetConfigurationIncompatible"},
    {Location(104), "NodeNotElectable"},
    {Location(160), "MaxStalenessOutOfRange"},
    {Location(308), "CurrentConfigNotCommittedYet"},
    {Location(28769), "NamespaceCannotBeSharded"},
    {Code::kIDLDuplicateField, "IDLDuplicateField"},
    {Code::kIDLFailedToParse, "IDLFailedToParse"},
    {Code::kIDLUnknownField, "IDLUnknownField"},
    {Code::kNotARetryableWriteCommand, "NotARetryableWriteCommand"},
};

/// Messages quote the client's values, which may be megabytes long.
std::string Shorten(std::string message) {
  constexpr std::size_t kMaxSize = 2000;
  if (message.size() <= kMaxSize) return message;
  std::size_t end = kMaxSize;
  while (end > 0 && bson::ContinuesCharacter(message[end])) --end;
  return message.replace(end, std::string::npos, "...");
}

}  // namespace

std::string CodeName(Code code) {
  for (const NamedCode& named : kNamedCodes) {
    if (named.code == code) return std::string(named.name);
  }
  return fmt::format("Location{}", static_cast<std::int32_t>(code));
}

Error::Error(Code code, std::string message, std::string details)
    : std::runtime_error(Shorten(std::move(message))), code_(code), details_(std::move(details)) {}

void FailWith(Code code, fmt::string_view format, fmt::format_args arguments) {
  throw Error(code, fmt::vformat(format, arguments));
}

void Unsupported(std::string_view feature) {
  Fail(Code::kNotImplemented, "Gemel does not support {}", feature);
}

}  // namespace gemel::document
