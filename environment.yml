# The compiler and libraries that build Podium. `make` creates it in .deps/build.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gxx_linux-64=15.3.0
  - cmake=4.4.4
  - ninja=1.13.2
  - ccache=4.14
  - mold=2.40.4
  - libduckdb=1.5.1
  - libcurl=8.23.0
  - curl=8.23.0
  - libsqlite=3.54.1
  - simdjson=4.6.11
  - nlohmann_json=3.12.0
  - yaml-cpp=0.8.0
  - cli11=2.7.2
  - indicators=2.3
  - croaring=4.7.0
  - rocksdb=11.8.1
  - xxhash=0.8.3
  - zlib=1.3.2
  - zstd=1.5.7
  - snappy=1.2.2
  - lz4-c=1.10.0
  - libiconv=1.18
  - libzip=1.12.1
  - expat=2.8.5
  - gtest=1.18.0
  - libboost-headers=1.91.0
  - libhiredis=1.3.0
  - librdkafka=2.14.1
  - libpq=18.6
  - openssl=3.6.5
  - aws-sdk-cpp=1.11.833
  - duckdb-extension-httpfs=1.5.1
  # pip fetches duckdb.h, which libduckdb lacks.
  - python=3.12
  - pip
