#include "validate/pipeline_grammar.h"

namespace gemel::validate {
namespace {

// clang-format off
Grammar Rows() {
  return {
    {"row", {"<row_keys>, <row_values>", "<row_keys>, <row_values>", "<row_values>, <row_keys>, v: <odd>",
             "<row_keys>, <row_values>, v: <value>", "<row_keys>"}},
    {"row_keys", {"i: <small>, k: <group_key>, at: <instant>"}},
    {"row_values", {"n: <number>, m: <plain>, s: <words>, t: <array>, u: <ints>, d: <object>, p: <objects>"}},
    {"group_key", {"<small>", "<small>", R"("a")", R"("b")", "null"}},
    {"plain", {"<small>", "1<small>", "<small>.25", "-<small>.5", "Long(<small>)", "<small>00"}},
    {"ints", {"[<small>]", "[]", "[<small>, <small>]", "[<small>, 7, <small>, <small>]"}},
    {"words", {R"("ab")", R"("a b, c")", R"(" Été ")", R"("")", R"("12")", R"("1.5")", R"("aXbXa")", "<string>"}},
    {"instant", {R"(Date("202<small>-<day>T<time>Z"))", R"(Date("202<small>-<day>T<time>Z"))",
                 R"(Date("199<small>-<day>T<time>Z"))"}},
    {"day", {"01-01", "01-31", "02-28", "03-14", "03-28", "07-04", "10-31", "11-07", "12-31"}},
    {"time", {"00:00:00", "0<small>:30:00", "06:59:59.999", "12:34:56.789", "23:1<small>:07"}},
  };
}

Grammar Numbers() {
  return {
    {"int", {R"("$i")", "<small>", "<small>", R"("$_id")", "-1", "<int_op>"}},
    {"int_op", {"{$size: [<list_of_any>]}", "{<bitwise>: [<int>, <int>]}", "{$bitNot: <int>}",
                "{$cmp: [<any>, <any>]}", "{<length>: <text>}", "{$strcasecmp: [<text>, <text>]}",
                "{<index_of>: [<text>, <needle><search_range>]}", "{$bsonSize: <record>}",
                "{$indexOfArray: [<list_of_any>, <any><search_range>]}", "{<date_part>: <date>}",
                "{<date_part>: {date: <date>, timezone: <zone>}}", "{<timestamp_part>: Timestamp(7, <small>)}",
                "{$dateDiff: {startDate: <date>, endDate: <date>, unit: <unit><in_zone><week_start>}}"}},
    {"bitwise", {"$bitAnd", "$bitOr", "$bitXor"}},
    {"length", {"$strLenBytes", "$strLenCP", "$binarySize"}},
    {"index_of", {"$indexOfBytes", "$indexOfCP"}},
    {"search_range", {"", "", ", <small>", ", <small>, <small>"}},
    {"timestamp_part", {"$tsSecond", "$tsIncrement"}},
    {"num", {R"("$n")", R"("$n")", R"("$m")", "<number>", "<plain>", "<int>", "<num_op>"}},
    {"num_op", {"{<arithmetic>: [<num>, <num>]}", "{<arithmetic>: [<num>, <num>]}", "{<of_one>: <num>}",
                "{<of_one>: <num>}", "{$add: [<num>, <num>, <any>]}",
                "{$pow: [<plain>, <int>]}", "{$pow: [{$toDouble: <num>}, <plain>]}", "{<rounding>: [<num>, <int>]}",
                "{<summary>: <numbers>}", "{<summary>: [<num>, <any>]}", "{<to_number>: <any>}",
                R"({$median: {input: <numbers>, method: "approximate"}})", "{$floor: {$rand: {}}}",
                R"({$reduce: {input: <numbers>, initialValue: <num>, in: {<arithmetic>: ["$$value", "$$this"]}}})"}},
    {"arithmetic", {"$add", "$subtract", "$multiply", "$divide", "$mod", "$log", "$atan2"}},
    {"rounding", {"$round", "$trunc"}},
    {"of_one", {"$abs", "$ceil", "$floor", "<rounding>", "$sqrt", "$exp", "$ln", "$log10", "$sin", "$cos",
                "$tan", "$asin", "$acos", "$atan", "$sinh", "$cosh", "$tanh", "$asinh", "$acosh", "$atanh",
                "$degreesToRadians", "$radiansToDegrees"}},
    {"summary", {"$sum", "$avg", "$min", "$max", "$stdDevPop", "$stdDevSamp"}},
    {"to_number", {"$toInt", "$toLong", "$toDouble", "$toDecimal"}},
  };
}

Grammar TextsAndDates() {
  return {
    {"text", {R"("$s")", R"("$s")", "<words>", "<text_op>"}},
    {"needle", {R"("a")", R"("X")", R"(" ")", R"("é")", R"("b")"}},
    {"text_op", {"{$concat: [<text>, <text>]}", "{<change_case>: <text>}", "{<substring>: [<text>, <small>, <int>]}",
                 "{<trim>: {input: <text>}}", "{<trim>: {input: <text>, chars: <text>}}", "{$type: [<any>]}",
                 "{<replace>: {input: <text>, find: <needle>, replacement: <text>}}", "{$toString: <num>}",
                 "{$dateToString: {date: <date><date_format><in_zone>}}"}},
    {"change_case", {"$toLower", "$toUpper"}},
    {"substring", {"$substr", "$substrBytes", "$substrCP"}},
    {"trim", {"$trim", "$ltrim", "$rtrim"}},
    {"replace", {"$replaceOne", "$replaceAll"}},
    {"search", {"{input: <text>, regex: <regex>}", R"({input: <text>, regex: "(a)|(x)b?", options: "i"})",
                R"({input: <text>, regex: "b*"})"}},
    {"date", {R"("$at")", R"("$at")", "<instant>", "<date_op>"}},
    {"date_op", {"{$add: [<date>, <plain>]}", "{$subtract: [<date>, <plain>]}", "{$toDate: <date_text>}",
                 "{<date_add>: {startDate: <date>, unit: <unit>, amount: <int><in_zone>}}",
                 "{$dateTrunc: {date: <date>, unit: <unit>, binSize: <bin><in_zone><week_start>}}",
                 "{$dateFromParts: {year: 202<small>, month: <int>, day: 1<small>, hour: <int><in_zone>}}",
                 "{$dateFromParts: {isoWeekYear: 202<small>, isoWeek: <int>, isoDayOfWeek: <int><in_zone>}}",
                 "{$dateFromString: {dateString: <date_text><in_zone>}}",
                 R"({$dateFromString: {dateString: "<day>/202<small>", format: "%m-%d/%Y", onError: null}})"}},
    {"date_add", {"$dateAdd", "$dateSubtract"}},
    {"bin", {"1", "2", "7"}},
    {"date_text", {R"("202<small>-<day>")", R"("202<small>-<day>T<time>")", R"("202<small>-<day> <time>+01:30")",
                   R"("March 1<small>, 2021")"}},
    {"date_format", {"", R"(, format: "%Y-%m-%d %H:%M:%S.%L %z")", R"(, format: "%G %V %u %U %w %j %b %Z %%")"}},
    {"date_part", {"$year", "$month", "$dayOfMonth", "$hour", "$minute", "$second", "$millisecond", "$dayOfYear",
                   "$dayOfWeek", "$week", "$isoDayOfWeek", "$isoWeek", "$isoWeekYear"}},
    {"unit", {R"("year")", R"("quarter")", R"("month")", R"("week")", R"("day")", R"("hour")", R"("minute")",
              R"("second")", R"("millisecond")"}},
    {"zone", {R"("America/New_York")", R"("Europe/London")", R"("Asia/Kolkata")", R"("-03:30")", R"("+05")"}},
    {"in_zone", {"", ", timezone: <zone>"}},
    {"week_start", {"", "", R"(, startOfWeek: "mon")", R"(, startOfWeek: "Friday")"}},
  };
}

Grammar Structures() {
  return {
    {"numbers", {R"("$u")", R"("$u")", "[<num>, <num>, <num>]", "<numbers_op>"}},
    {"numbers_op", {"{$range: [<small>, <int>]}", "{$range: [7, <small>, -2]}", "{<set_op>: [<ints>, <ints>]}",
                    R"({$map: {input: <numbers>, as: "x", in: {<arithmetic>: ["$$x", <num>]}}})",
                    R"({$percentile: {input: <numbers>, p: [0, 0.<small>, 0.9], method: "approximate"}})"}},
    {"set_op", {"$setUnion", "$setIntersection", "$setDifference"}},
    {"list_of_any", {R"("$t")", R"("$p")", R"("$p.x")", "<numbers>", "[<any>, <any>]", "<list_op>"}},
    {"list_op", {"{$concatArrays: [<list_of_any>, <list_of_any>]}", "{$reverseArray: [<list_of_any>]}",
                 "{$slice: [<list_of_any>, <int>]}", "{$slice: [<list_of_any>, <int>, <bin>]}",
                 "{<some>: {input: <list_of_any>, n: <bin>}}", "{$objectToArray: <record>}",
                 R"({$filter: {input: <list_of_any>, cond: {<comparison>: ["$$this", <any>]}, limit: <bin>}})",
                 "{$zip: {inputs: [<list_of_any>, <numbers>], useLongestLength: <truth>}}",
                 R"({$sortArray: {input: "$u", sortBy: <sign>}})", "{$split: [<text>, <needle>]}",
                 R"({$setDifference: [<list_of_any>, "$u"]})", "{$regexFindAll: <search>}"}},
    {"some", {"$firstN", "$lastN", "$minN", "$maxN"}},
    {"truth", {"true", "false"}},
    {"record", {R"("$d")", R"("$d")", "{x: <any>, z: <any>}", "<record_op>"}},
    {"record_op", {"{$mergeObjects: [<record>, <record>]}", "{$arrayToObject: [[[<text>, <any>], [<text>, 1]]]}",
                   R"({$setField: {field: "x", input: "$d", value: <any>}})", "{$regexFind: <search>}",
                   R"({$unsetField: {field: "x", input: <record>}})",
                   "{$dateToParts: {date: <date>, iso8601: <truth><in_zone>}}"}},
    {"comparison", {"$eq", "$ne", "$lt", "$lte", "$gt", "$gte"}},
    {"bool", {R"({<comparison>: ["$i", <small>]})", "{<comparison>: [<any>, <any>]}", "<bool_op>"}},
    {"bool_op", {"{$and: [<bool>, <field>]}", "{$or: [<bool>, <field>]}", "{$not: [<any>]}", "{$isArray: [<any>]}",
                 "{$in: [<any>, <list_of_any>]}", "{$isNumber: [<any>]}", "{$toBool: [<any>]}",
                 "{$setIsSubset: [<numbers>, <list_of_any>]}", "{$setEquals: [<numbers>, <list_of_any>]}",
                 "{$anyElementTrue: [<list_of_any>]}", "{$allElementsTrue: [<list_of_any>]}",
                 "{$regexMatch: <search>}"}},
    {"field", {R"("$<top>")", R"("$i")", R"("$k")", R"("$m")", R"("$d.x")", R"("$p.y")", R"("$none")"}},
    {"any", {"<field>", "<field>", "<field>", "{$literal: <value>}", "<num>", "<text>", "<any_op>"}},
    {"any_op", {"{$cond: [<bool>, <any>, <any>]}", R"({$cond: {if: <field>, then: <any>, else: "$$REMOVE"}})",
                "{$ifNull: [<field>, <field>, <any>]}", "{$arrayElemAt: [<list_of_any>, <int>]}",
                "{$switch: {branches: [{case: <bool>, then: <any>}, {case: <field>, then: 2}], default: <any>}}",
                "{$first: [<list_of_any>]}", "{$last: [<list_of_any>]}", "{$const: <value>}",
                R"({$let: {vars: {x: <any>}, in: ["$$x", "$$x.x"]}})", R"({$getField: {field: "x", input: <any>}})",
                R"({$convert: {input: <any>, to: <convert_to>, onError: "bad", onNull: "none"}})",
                R"({$toObjectId: "00000000000000000000000<small>"})", "{$expr: <field>}",
                R"({$toUUID: "0000000<small>-0000-4000-8000-00000000abcd"})"}},
    {"convert_to", {R"("int")", R"("long")", R"("double")", R"("decimal")", R"("bool")", R"("objectId")"}},
    {"expression", {"<num_op>", "<num_op>", "<int_op>", "<text_op>", "<date_op>", "<numbers_op>", "<list_op>",
                    "<record_op>", "<bool_op>", "<any_op>"}},
  };
}

Grammar Summaries() {
  return {
    {"safe", {"<field>", "<field>", R"({$ifNull: [<field>, "none"]})", R"({$add: ["$i", "$m"]})", "{$type: <field>}"}},
    {"present", {R"({$ifNull: [<field>, "none"]})", R"({$add: ["$_id", 1]})", "{$type: <field>}"}},
    {"group_id", {R"("$k")", R"("$i")", "null", R"({k: "$k", i: "$i"})", R"({$year: "$at"})", R"("$s")", R"("$u")"}},
    {"by_id", {"sortBy: {_id: <sign>}", "sortBy: {m: <sign>, _id: 1}"}},
    {"accumulator", {"$sum: 1", "$count: {}", R"($avg: "$m")", R"($max: "$i")", R"($sum: "$n")", R"($avg: "$n")", "$push: <safe>",
                     R"($min: "$s")", R"($max: "$at")", "$first: <safe>", "$last: <safe>",
                     R"(<some>: {input: "$s", n: <bin>})", "$top: {<by_id>, output: <safe>}",
                     "$bottom: {<by_id>, output: <safe>}", "$topN: {<by_id>, output: <safe>, n: <bin>}",
                     "$bottomN: {<by_id>, output: <safe>, n: <bin>}",
                     R"($median: {input: "$m", method: "approximate"})",
                     R"($percentile: {input: "$m", p: [0.<small>, 0.6], method: "approximate"})"}},
    {"outputs", {"a: {<accumulator>}", "a: {<accumulator>}, b: {<accumulator>}", R"(a: {$mergeObjects: {$cond: ["$i", {i: "$i"}, {m: "$m"}]}})"}},
    {"series", {"", "", R"(, granularity: "R5")", R"(, granularity: "E12")", R"(, granularity: "1-2-5")",
                R"(, granularity: "R40")", R"(, granularity: "E96")", R"(, granularity: "POWERSOF2")"}},
    {"summing", {"{$group: {_id: <group_id>, <outputs>}}", "{$group: {_id: <group_id>, <outputs>}}",
                 R"({$group: {_id: <group_id>, a: {$addToSet: "$k"}}}, {$unwind: "$a"})", R"({$count: "n"})",
                 R"({$sortByCount: "$k"})",
                 R"({$bucket: {groupBy: "$m", boundaries: [0, 2, 11], default: "rest", output: {<outputs>}}})",
                 R"({$bucketAuto: {groupBy: "$i", buckets: <bin>, output: {m: {$sum: "$m"}}}})",
                 R"({$bucketAuto: {groupBy: {$multiply: ["$_id", <bin>]}, buckets: <bin><series>}})"}},
    {"frame", {"", ", window: {documents: [<before>, <after>]}", ", window: {documents: [<before>, <after>]}",
               ", window: {documents: [1, 2]}", ", window: {range: [<before>, <after>]}"}},
    {"before", {R"("unbounded")", "-1", "-3", R"("current")"}},
    {"after", {R"("unbounded")", "1", "2", R"("current")"}},
    {"window_function", {"<accumulator><frame>", "<accumulator><frame>", "<accumulator><frame>", "<ranking>: {}",
                         R"(<summary>: "$m"<frame>)",
                         R"($shift: {output: <field>, by: <sign>, default: "none"})", "$locf: <field>",
                         R"($linearFill: "$m")", R"($expMovingAvg: {input: "$m", N: <bin>})",
                         R"($expMovingAvg: {input: "$m", alpha: 0.2<small>})", R"($integral: {input: "$i"}<frame>)",
                         R"($derivative: {input: "$i"}, window: {documents: [<before>, <after>]})",
                         R"($covariancePop: ["$i", "$m"]<frame>)", R"($covarianceSamp: ["$i", "$m"]<frame>)"}},
    {"ranking", {"$rank", "$denseRank", "$documentNumber"}},
    {"partition", {"", R"(partitionBy: "$k", )", R"(partitionBy: {$mod: ["$i", 2]}, )"}},
    {"windowing", {"{$setWindowFields: {<partition>sortBy: {_id: 1}, output: {w: {<window_function>}}}}",
                   "{$setWindowFields: {<partition>sortBy: {_id: 1}, output: {w: {<window_function>}}}}",
                   "{$setWindowFields: {<partition>sortBy: {i: <sign>}, output: {w: {$rank: {}}, m: {$denseRank: {}}}}}",
                   R"({$setWindowFields: {sortBy: {at: 1}, output: {w: {$count: {}, window: {range: [-2, 0], unit: <unit>}}}}})",
                   R"({$setWindowFields: {<partition>output: {w: {$addToSet: "$i"}}}}, {$unwind: "$w"})",
                   R"({$fill: {<partition>sortBy: {_id: 1}, output: {m: {method: <fill>}, s: {value: <safe>}}}})"}},
    {"fill", {R"("locf")", R"("linear")"}},
  };
}

Grammar Pipelines() {
  return {
    {"selection", {"", "", "{$match: {i: {<range>: <small>}}}, ", "{$match: {<filter>}}, ",
                   "{$match: {$expr: {<comparison>: [<field>, <small>]}}}, ",
                   "{$sort: {m: <sign>, _id: 1}}, {$skip: <small>}, {$limit: 1<small>}, "}},
    {"reshaping", {"{$project: {n: 1, i: 1, z: <present>}}", "{$project: {p: 0, d: {x: 0}}}", R"({$unset: ["n", "p.x"]})",
                   "{$addFields: {<named_path>: <present>, z: <present>}}", "{$set: {i: <present>}}", R"({$unwind: "$<top>"})",
                   R"({$unwind: {path: "$<top>", includeArrayIndex: "z", preserveNullAndEmptyArrays: <truth>}})",
                   R"({$replaceRoot: {newRoot: {i: "$i", z: <present>}}})", R"({$replaceWith: {$mergeObjects: ["$d", {i: "$i"}]}})",
                   R"({$redact: {$cond: [{$eq: ["$x", <small>]}, "$$PRUNE", "$$DESCEND"]}})", "{$match: {<filter>}}",
                   "{$sample: {size: 1000}}"}},
    {"join_key", {R"("i")", R"("k")", R"("u")", R"("_id")", R"("m")", R"("s")"}},
    {"ids_of_found", {R"({$project: {found: {$sortArray: {input: "$found._id", sortBy: 1}}}})"}},
    {"joining", {R"({$lookup: {from: "other", localField: <join_key>, foreignField: <join_key>, as: "found"}}, <ids_of_found>)",
                 R"({$lookup: {from: "other", localField: <join_key>, foreignField: <join_key>, as: "d.found",
                     pipeline: [{$sort: {_id: <sign>}}, {$limit: 2}, {$project: {i: 1}}]}})",
                 R"({$lookup: {from: "other", let: {x: <field>}, as: "found",
                     pipeline: [{$match: {$expr: {$eq: [<field>, "$$x"]}}}]}}, <ids_of_found>)",
                 R"({$lookup: {from: "other", pipeline: [<selection>{$count: "n"}], as: "found"}})",
                 R"({$graphLookup: {from: "other", startWith: "$i", connectFromField: <join_key>, connectToField: <join_key>,
                     maxDepth: <small>, depthField: "depth", as: "found"}}, {$unwind: "$found"},
                     {$project: {"found._id": 1, "found.depth": 1}})",
                 R"({$unionWith: {coll: "other", pipeline: [<selection><reshaping>]}})",
                 "{$unionWith: {pipeline: [{$documents: [{z: <number>}]}]}}"}},
    {"densifying", {R"({$project: {i: 1, k: 1}}, {$densify: {field: "_id", range: {step: <bin>, bounds: <dense_bounds>}}})",
                    R"({$project: {i: 1}}, {$densify: {field: "_id", partitionByFields: ["i"], range: {step: <bin>, bounds: [<small>, 30]}}})",
                    R"({$project: {i: 1}}, {$densify: {field: "_id", partitionByFields: ["i"], range: {step: 2, bounds: "partition"}}})",
                    R"({$project: {at: 1}}, {$densify: {field: "at", range: {step: 1<small>, unit: "month", bounds: "full"}}})"}},
    {"dense_bounds", {R"("full")", "[<small>, 1<small>]", "[-2, 30]"}},
    {"writing", {R"({$out: "copy"})", R"({$merge: "copy"})",
                 R"({$merge: {into: "copy", whenMatched: <when_matched>}})",
                 R"({$merge: {into: "copy", whenMatched: "replace", whenNotMatched: "discard"}})"}},
    {"when_matched", {R"("replace")", R"("keepExisting")", R"([{$set: {z: ["$i", "$$new.i"]}}])"}},
    {"pipeline", {"<selection><reshaping>", "<selection><reshaping>, <reshaping>", "<selection><summing>",
                  "<selection><summing>", "<selection><windowing>, {$project: {w: 1, m: 1, s: 1}}",
                  "<selection><windowing>, {$project: {w: 1, m: 1, s: 1}}", "<selection><joining>",
                  "<selection><joining>", "<selection><densifying>",
                  R"(<selection>{$facet: {a: [{$count: "n"}], b: [{$sort: {_id: 1}}, {$limit: 2}, {$project: {z: <safe>}}]}})"}},
    {"aggregation", {"<evaluation>", "<evaluation>", "<evaluation>", "<flow>", "<flow>", "<flow>", "<flow>", "<other_aggregation>"}},
    {"evaluation", {R"(aggregate: "c", cursor: {}, pipeline: [{$match: {_id: <id>}}, {$project: {v: <expression>}}])"}},
    {"flow", {R"(unordered aggregate: "c", cursor: {}, pipeline: [<pipeline>])"}},
    {"other_aggregation", {R"(aggregate: "c", cursor: {}, pipeline: [<selection>{$project: {i: <safe>, <top>: 1}}, <writing>])",
                           R"(find: "copy", sort: {_id: 1})",
                           R"(show(ok) createIndexes: "other", indexes: [{<join_index>}])"}},
    {"join_index", {R"(key: {i: 1}, name: "i")", R"(key: {k: -1}, name: "k")", R"(key: {u: 1, m: 1}, name: "u")"}},
  };
}
// clang-format on

}  // namespace

Grammar PipelineGrammar() {
  Grammar all;
  for (Grammar part :
       {Rows(), Numbers(), TextsAndDates(), Structures(), Summaries(), Pipelines()}) {
    all.merge(part);
  }
  return all;
}

}  // namespace gemel::validate
