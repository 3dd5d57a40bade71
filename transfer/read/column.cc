#include "transfer/read/column.h"

#include <algorithm>
#include <cmath>

#include "document_layer/bson/decimal.h"
#include "transfer/read/json_values.h"
#include "wide_column_layer/types/strings.h"

namespace gemel::transfer {
namespace {

using wide_column::ParseNumber;

constexpr std::array kMarks{DecimalMark::kPoint, DecimalMark::kComma};

// A spreadsheet's counts of days, for about 1927 and 2064.
constexpr double kFirstLikelySerial = 10'000;
constexpr double kLastLikelySerial = 60'000;

bool SoundsLikeDate(std::string_view name) {
  const std::string lower = wide_column::ToLower(name);
  return std::ranges::any_of(std::array{"date", "datum", "fecha", "day", "time", "when"},
                             [&](const char* word) { return lower.find(word) != lower.npos; });
}

/// An ObjectId as mongoexport writes it, or an array or a document as JSON. Otherwise missing.
bson::Value ReadLiteral(std::string_view cell, bson::Arena& arena) {
  constexpr std::string_view kOpening = "ObjectId(";
  if (cell.starts_with(kOpening) && cell.ends_with(')')) {
    return ReadObjectId(cell.substr(kOpening.size(), cell.size() - kOpening.size() - 1), arena);
  }
  const bool is_array = cell.starts_with('[') && cell.ends_with(']');
  if (!is_array && !(cell.starts_with('{') && cell.ends_with('}'))) return {};
  try {
    return arena.Keep(JsonParser().Parse(cell));
  } catch (const BadRecord&) {
    return {};
  }
}

bool IsLiteral(std::string_view cell) {
  bson::Arena arena;
  return !ReadLiteral(cell, arena).missing();
}

/// Missing if the number does not fit.
bson::Value NumberOf(const Numeral& numeral, NumberWidth width, bson::Arena& arena) {
  if (width == NumberWidth::kDecimal) {
    const auto decimal = bson::Decimal::Parse(numeral.text);
    return decimal ? arena.Keep(*decimal) : bson::Value();
  }
  if (numeral.width == NumberWidth::kInteger) {
    const std::int64_t integer = *ParseNumber<std::int64_t>(numeral.text);
    if (width == NumberWidth::kInteger || !FitsDouble(integer))
      return bson::Value::Integer(integer);
  }
  const auto real = ParseNumber<double>(numeral.text);
  return real && width != NumberWidth::kInteger ? bson::Value(*real) : bson::Value();
}

// Shorter numbers are more likely a spreadsheet's count of days, or seconds.
std::optional<std::int64_t> ReadMilliseconds(std::string_view cell) {
  constexpr std::size_t kFewestDigits = 12;
  return cell.size() >= kFewestDigits ? ParseNumber<std::int64_t>(cell) : std::nullopt;
}

std::string_view Describe(CellType type) {
  switch (type) {
    case CellType::kInteger:
      return "a whole number of up to 64 bits";
    case CellType::kBool:
      return "true or false";
    case CellType::kDate:
      return "a date";
    case CellType::kSerialDate:
      return "a spreadsheet's count of days";
    default:
      return "a number";
  }
}

}  // namespace

bool SpellsValue(std::string_view text) {
  for (const DecimalMark mark : kMarks) {
    if (const auto numeral = ReadNumeral(text, mark)) return !numeral->is_code;
  }
  if (ReadTruth(text) || MeansNothing(text) || IsLiteral(text)) return true;
  constexpr int kFewestDigitsOfDate = 5;  // As in 1 May 2024.
  return std::ranges::count_if(text, [](char c) { return wide_column::IsDigit(c); }) >=
             kFewestDigitsOfDate &&
         (ReadDate(text, {DateOrder::kDayFirst}) || ReadDate(text, {DateOrder::kMonthFirst}));
}

void Column::Evidence::Weigh(bool fits_first, bool fits_second, bool differ, std::string_view cell,
                             std::size_t line) {
  if (fits_first != fits_second) ++only[fits_second ? 1 : 0];
  if (fits_second && !fits_first && !first_of_second) first_of_second = {std::string(cell), line};
  if (fits_first && fits_second && differ && !ambiguous) ambiguous = {std::string(cell), line};
}

template <class Reading>
std::optional<Reading> Column::Evidence::Favoured() const {
  if (only[0] == 0 && only[1] == 0) return std::nullopt;
  return static_cast<Reading>(only[1] > only[0] ? 1 : 0);
}

Column::Column(std::string name, const ReadOptions& options)
    : name_(std::move(name)),
      options_(options),
      given_type_(options.type_of ? options.type_of(name_) : std::nullopt),
      date_style_{options.date_order, options.date_order.has_value()} {}

void Column::Survey(std::string_view cell, std::size_t line, bool has_needless_quotes) {
  // By then there is nothing more to decide, or to tell the user.
  constexpr std::size_t kClearLead = 100;
  const bool is_clearly_text = !given_type_ && text_count_ > value_count_ + kClearLead;
  if (cell.empty() || given_type_ == CellType::kText || is_clearly_text) return;

  if (SurveyNumber(cell, line) || SurveyDate(cell, line) || ReadTruth(cell) || IsLiteral(cell)) {
    ++value_count_;
    has_bare_value_ |= !has_needless_quotes;
  } else if (MeansNothing(cell)) {
    const bool is_read_as_nan = given_type_ == CellType::kNumeral && cell == "NaN";
    if (!first_nothing_ && !is_read_as_nan) first_nothing_ = {std::string(cell), line};
  } else if (text_count_++ == 0) {
    first_text_ = {std::string(cell), line};
    unit_ = UnitOf(cell);
  } else if (!unit_.empty() && unit_ != UnitOf(cell)) {
    unit_.clear();
  }
}

bool Column::SurveyNumber(std::string_view cell, std::size_t line) {
  std::array<bool, 2> fits{};
  bool may_be_serial = false;
  for (std::size_t i = 0; i < kMarks.size(); ++i) {
    if (options_.decimal_mark && options_.decimal_mark != kMarks[i]) continue;
    const std::optional<Numeral> numeral = ReadNumeral(cell, kMarks[i]);
    if (!numeral) continue;
    fits[i] = given_type_ || (!numeral->is_code && numeral->width != NumberWidth::kTooWide);
    widths_[i] = std::max(widths_[i], numeral->width);
    const double number = ParseNumber<double>(numeral->text).value_or(0);
    sums_[i] += number;
    may_be_serial |= number >= kFirstLikelySerial && number <= kLastLikelySerial;
  }
  if (may_be_serial && value_count_ == 0) first_serial_ = {std::string(cell), line};
  if (first_serial_ && !may_be_serial && !MeansNothing(cell)) first_serial_.reset();
  if (!fits[0] && !fits[1]) return false;
  const bool has_comma = std::ranges::count(cell, ',') > 0;
  has_comma_ |= has_comma;
  marks_.Weigh(fits[0], fits[1], has_comma || std::ranges::count(cell, '.') > 0, cell, line);
  return true;
}

bool Column::SurveyDate(std::string_view cell, std::size_t line) {
  if (!ReadDate(cell, date_style_)) {
    if (date_style_.order) return false;
    const auto day_first = ReadDate(cell, {DateOrder::kDayFirst});
    const auto month_first = ReadDate(cell, {DateOrder::kMonthFirst});
    if (!day_first && !month_first) return false;
    orders_.Weigh(day_first.has_value(), month_first.has_value(), day_first != month_first, cell,
                  line);
  }
  if (!first_fine_time_ && IsFinerThanMilliseconds(cell)) {
    first_fine_time_ = {std::string(cell), line};
  }
  return true;
}

bool Column::IsSum(std::string_view cell) const {
  constexpr double kTolerance = 0.005;
  if (value_count_ < 2) return false;  // Two rows may well have one number.
  for (std::size_t i = 0; i < kMarks.size(); ++i) {
    const std::optional<Numeral> numeral = ReadNumeral(cell, kMarks[i]);
    const auto number = numeral ? ParseNumber<double>(numeral->text) : std::nullopt;
    if (number && std::abs(*number - sums_[i]) < kTolerance * std::abs(sums_[i])) return true;
  }
  return false;
}

bool Column::HoldsValues(std::optional<char> separator) const {
  if (given_type_) return given_type_ != CellType::kText;
  // Where nothing hints at a decimal comma, 192.168.100.200 is an address.
  const bool only_has_dots = marks_.only[1] > 0 && !has_comma_ && separator != ';';
  return has_bare_value_ && !has_marked_text_ && text_count_ == 0 && !marks_.is_contradictory() &&
         !orders_.is_contradictory() && (!only_has_dots || options_.decimal_mark);
}

void Column::Decide(std::span<Column> columns, std::optional<char> separator,
                    const Notify& notify) {
  Evidence all_marks;
  Evidence all_orders;
  for (const Column& column : columns) {
    if (!column.HoldsValues(separator)) continue;
    for (std::size_t i = 0; i < all_marks.only.size(); ++i) {
      all_marks.only[i] += column.marks_.only[i];
      all_orders.only[i] += column.orders_.only[i];
    }
  }
  if (all_marks.is_contradictory()) all_marks = {};
  if (all_orders.is_contradictory()) all_orders = {};
  for (Column& column : columns) column.DecideAlone(separator, all_marks, all_orders, notify);
}

void Column::DecideAlone(std::optional<char> separator, const Evidence& all_marks,
                         const Evidence& all_orders, const Notify& notify) {
  is_text_ = !HoldsValues(separator);
  if (is_text_) return ExplainText(notify);

  std::optional<DecimalMark> mark = options_.decimal_mark;
  if (!mark) mark = marks_.Favoured<DecimalMark>();
  // Between commas 1.234 is a fraction, even beside a column of lists such as "1,2".
  if (!mark && !has_comma_ && separator == ',') mark = DecimalMark::kPoint;
  if (!mark) mark = all_marks.Favoured<DecimalMark>();
  // Spreadsheets separate with semicolons where the comma is the decimal mark.
  if (!mark && has_comma_ == (separator == ';')) {
    mark = has_comma_ ? DecimalMark::kComma : DecimalMark::kPoint;
  }
  mark_ = mark.value_or(DecimalMark::kPoint);
  if (!mark && marks_.ambiguous) {
    FaceAmbiguity(*marks_.ambiguous,
                  "may be a fraction or thousands (--decimal point or --decimal comma)", notify);
  } else if (marks_.first_of_second && separator != ';' && !options_.decimal_mark) {
    Tell(*marks_.first_of_second, "is taken to have a decimal comma", notify);
  }

  if (!date_style_.order) date_style_.order = orders_.Favoured<DateOrder>();
  if (!date_style_.order) date_style_.order = all_orders.Favoured<DateOrder>();
  if (!date_style_.order && orders_.ambiguous) {
    FaceAmbiguity(*orders_.ambiguous,
                  "may have the day or the month first (--date-order dmy or --date-order mdy)",
                  notify);
  }
  if (!date_style_.order) date_style_.order = DateOrder::kDayFirst;

  if (is_text_) return;
  if (first_nothing_) {
    Tell(*first_nothing_, "is taken to mean that there is no value", notify);
  }
  if (first_serial_ && !given_type_ && SoundsLikeDate(name_)) {
    Tell(*first_serial_,
         "is loaded as a number. For a spreadsheet's dates, use --type NAME=serial-date", notify);
  }
  if (first_fine_time_) Tell(*first_fine_time_, "is cut to whole milliseconds", notify);
}

void Column::FaceAmbiguity(const Example& example, std::string_view doubt, const Notify& notify) {
  if (!options_.keeps_ambiguous_as_text) {
    throw BadFile(example.line, fmt::format("{} in column {} {}. Say which, and try again",
                                            Shown(example.cell), Shown(name_), doubt));
  }
  is_text_ = true;
  Tell(example, "can be read in two ways, so the column is loaded as text", notify);
}

void Column::ExplainText(const Notify& notify) const {
  if (!first_text_) {
    const Evidence& evidence = marks_.is_contradictory() ? marks_ : orders_;
    if (!evidence.is_contradictory()) return;
    return Tell(*evidence.first_of_second,
                "is spelt unlike other cells, so the column is loaded as text", notify);
  }
  const std::string& cell = first_text_->cell;
  if (ReadDate(cell, {DateOrder::kDayFirst, true}) ||
      ReadDate(cell, {DateOrder::kMonthFirst, true})) {
    Tell(*first_text_, "has no century, so without --date-order the column is loaded as text",
         notify);
  } else if (!unit_.empty()) {
    Tell(*first_text_, "has a unit, so the column is loaded as text", notify);
  } else if (has_bare_value_ && value_count_ > text_count_ &&
             !ReadNumeral(cell, DecimalMark::kPoint)) {
    Tell(*first_text_, "is not a plain number or date, so the column is loaded as text", notify);
  }
}

void Column::Tell(const Example& example, std::string_view what, const Notify& notify) const {
  notify(fmt::format("line {}: {} in column {} {}", example.line, Shown(example.cell), Shown(name_),
                     what));
}

bson::Value Column::Read(std::string_view cell, bson::Arena& arena) const {
  if (cell.empty()) return {};
  if (is_text_) return cell;
  const bson::Value value =
      given_type_ ? ReadAs(*given_type_, cell, arena) : ReadAnyValue(cell, arena);
  if (!value.missing() || MeansNothing(cell)) return value;
  throw BadRecord("{} in column {} is not {}", Shown(cell), Shown(name_),
                  given_type_ ? Describe(*given_type_) : "what was there a moment ago");
}

bson::Value Column::ReadAnyValue(std::string_view cell, bson::Arena& arena) const {
  if (const auto numeral = ReadNumeral(cell, mark_)) {
    return NumberOf(*numeral, widths_[static_cast<std::size_t>(mark_)], arena);
  }
  if (const auto date = ReadDate(cell, date_style_)) return bson::Value::Date(*date);
  if (const auto truth = ReadTruth(cell)) return *truth;
  return ReadLiteral(cell, arena);
}

bson::Value Column::ReadAs(CellType type, std::string_view cell, bson::Arena& arena) const {
  if (type == CellType::kBool) {
    if (cell == "0" || cell == "1") return cell == "1";
    if (const auto truth = ReadTruth(cell)) return *truth;
  } else if (type == CellType::kDate) {
    if (const auto date = ReadDate(cell, date_style_)) return bson::Value::Date(*date);
    if (const auto date = ReadMilliseconds(cell)) return bson::Value::Date(*date);
  } else if (const auto numeral = ReadNumeral(cell, mark_)) {
    if (type == CellType::kNumeral) return arena.Keep(bson::Value(numeral->text));
    if (type == CellType::kInteger) return NumberOf(*numeral, NumberWidth::kInteger, arena);
    if (type == CellType::kSerialDate) {
      const auto date = DateOfSerial(ParseNumber<double>(numeral->text).value_or(0));
      return date ? bson::Value::Date(*date) : bson::Value();
    }
    const bool is_decimal = type == CellType::kDecimal;
    return NumberOf(*numeral, is_decimal ? NumberWidth::kDecimal : NumberWidth::kDouble, arena);
  } else if (type == CellType::kNumeral && (cell == "NaN" || cell.ends_with("Infinity"))) {
    return cell;
  }
  // Export writes JSON for the values that have no safe spelling, such as -Infinity.
  const bson::Value literal = ReadLiteral(cell, arena);
  if (literal.type() == bson::Type::kDate && type == CellType::kDate) return literal;
  const bool takes_any_number =
      type == CellType::kNumeral || type == CellType::kDouble || type == CellType::kDecimal;
  return literal.is_number() && takes_any_number ? literal : bson::Value();
}

}  // namespace gemel::transfer
