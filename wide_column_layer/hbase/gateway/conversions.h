// Between the model's types and Thrift's, in both directions, for the gateway and for its client.
#pragma once

#include <vector>

#include "wide_column_layer/hbase/gateway/thrift.h"
#include "wide_column_layer/hbase/types.h"

namespace gemel::hbase {

/// On the wire, a family's name ends in a colon.
thrift::FamilyDescriptor ToThrift(const Family& family);
Family FromThrift(const thrift::FamilyDescriptor& family);

std::vector<thrift::Change> ToThrift(const std::vector<Mutation>& mutations);
Mutation FromThrift(const thrift::Change& change);

thrift::Scan ToThrift(const ScanOptions& options);
ScanOptions FromThrift(const thrift::Scan& scan);

/// The cells lose their columns.
std::vector<thrift::Version> ToThrift(std::vector<Cell> cells);
std::vector<Cell> FromThrift(std::vector<thrift::Version> versions);

}  // namespace gemel::hbase
