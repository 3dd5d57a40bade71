// The code that Thrift's compiler makes of hbase.thrift. It counts as a system header, so that
// neither the compiler's warnings nor the linter apply to it.
#pragma once
#pragma GCC system_header

#include "hbase_thrift/Hbase.h"
