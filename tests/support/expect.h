#pragma once

#include <gtest/gtest.h>

#include <stdexcept>
#include <utility>

#include "base/result.h"

namespace podium::testing {

/// The value of a call that has to succeed. An error ends the test with its message.
template <typename T>
T Must(Result<T> result) {
  if (!result) throw std::runtime_error(result.error().message);
  return *std::move(result);
}

/// The error of a call that has to fail.
template <typename T>
Error MustFail(Result<T> result) {
  if (result) throw std::runtime_error("expected an error, but the call succeeded");
  return std::move(result).error();
}

}  // namespace podium::testing
