#include <gmock/gmock.h>

#include "app/cli/backends.h"

int main(int argc, char** argv) {
  podium::cli::RegisterBackends();
  testing::InitGoogleMock(&argc, argv);
  return RUN_ALL_TESTS();
}
