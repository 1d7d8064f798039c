podium_layer(storage base)
