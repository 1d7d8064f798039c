#pragma once

#include <string>
#include <string_view>

#include "inputs/values/dialect.h"
#include "inputs/values/number.h"
#include "inputs/values/parsed.h"

namespace podium::values {

/// Reads trimmed text as people write numbers: `1,234.50`, `1.234,50 €`, `($12)`.
/// The result may view `scratch`.
Parsed<Number> ParseWrittenNumber(std::string_view text, const Dialect& dialect,
                                   std::string& scratch);

/// Refuses `1.23457E+18` in a tabular file: spreadsheets shorten long ids that way.
Parsed<void> CheckNoDigitsLost(const Number& number, const Dialect& dialect);

}  // namespace podium::values
