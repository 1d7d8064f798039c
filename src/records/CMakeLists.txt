podium_layer(records base storage values dep::expat dep::iconv dep::simdjson dep::z dep::zip dep::zstd)
