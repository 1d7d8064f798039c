#pragma once

#include <span>
#include <vector>

#include "io/sql/value.h"
#include "stages/features/summary/terms.h"

namespace podium::features {

/// What a summary says at one time.
struct Reading {
  std::vector<sql::Value> measures;  ///< A sum that is too large for its type is null.
  bool is_active = false;
  Micros until = kNever;  ///< It says the same at each later time before this.
};

Reading ReadTerms(const Summarizer& summarizer, std::span<const Term> terms, Micros at);

}  // namespace podium::features
