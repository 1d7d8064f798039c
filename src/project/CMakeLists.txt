podium_layer(project base storage values records iceberg engine dep::yaml-cpp)
