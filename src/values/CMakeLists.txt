podium_layer(values base)
