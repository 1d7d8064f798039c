#pragma once
#include "backends/spark/executor.h"
#include "io/sql/cluster.h"
namespace podium::spark {
using Cluster = SparkExecutor;
}  // namespace podium::spark
