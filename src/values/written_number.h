#pragma once

#include <string>
#include <string_view>

#include "values/dialect.h"
#include "values/number.h"
#include "values/reading.h"

namespace podium::values {

/// Reads trimmed text as people write numbers: `1,234.50`, `1.234,50 €`, `($12)`.
/// The result may view `scratch`.
Reading<Number> ParseWrittenNumber(std::string_view text, const Dialect& dialect,
                                   std::string& scratch);

/// Refuses `1.23457E+18` in a tabular file: spreadsheets shorten long ids that way.
Reading<void> CheckNoDigitsLost(const Number& number, const Dialect& dialect);

}  // namespace podium::values
