// The accumulators themselves, for the tables that name them.
#pragma once

#include "document_layer/aggregate/accumulators/accumulator.h"

namespace gemel::document {

// statistics.cc. They ignore whatever is not a number.
AccumulatorPtr MakeSum(const AccumulatorSettings& settings);
AccumulatorPtr MakeAvg(const AccumulatorSettings& settings);
AccumulatorPtr MakeStdDevPop(const AccumulatorSettings& settings);
AccumulatorPtr MakeStdDevSamp(const AccumulatorSettings& settings);
AccumulatorPtr MakePercentile(const AccumulatorSettings& settings);
AccumulatorPtr MakeMedian(const AccumulatorSettings& settings);
// These two take arrays of two numbers.
AccumulatorPtr MakeCovariancePop(const AccumulatorSettings& settings);
AccumulatorPtr MakeCovarianceSamp(const AccumulatorSettings& settings);

// selections.cc: by the order in which values come.
AccumulatorPtr MakeFirst(const AccumulatorSettings& settings);
AccumulatorPtr MakeLast(const AccumulatorSettings& settings);
AccumulatorPtr MakeFirstN(const AccumulatorSettings& settings);
AccumulatorPtr MakeLastN(const AccumulatorSettings& settings);
AccumulatorPtr MakePush(const AccumulatorSettings& settings);
AccumulatorPtr MakeMergeObjects(const AccumulatorSettings& settings);

// selections.cc: by the order of the values themselves.
AccumulatorPtr MakeMin(const AccumulatorSettings& settings);
AccumulatorPtr MakeMax(const AccumulatorSettings& settings);
AccumulatorPtr MakeMinN(const AccumulatorSettings& settings);
AccumulatorPtr MakeMaxN(const AccumulatorSettings& settings);
AccumulatorPtr MakeAddToSet(const AccumulatorSettings& settings);

// selections.cc: by a sort. They take {key, value}, where the key is a string of a sort key's
// bytes.
AccumulatorPtr MakeTop(const AccumulatorSettings& settings);
AccumulatorPtr MakeBottom(const AccumulatorSettings& settings);
AccumulatorPtr MakeTopN(const AccumulatorSettings& settings);
AccumulatorPtr MakeBottomN(const AccumulatorSettings& settings);

}  // namespace gemel::document
