podium_layer(iceberg base storage dep::snappy dep::z dep::zstd)
