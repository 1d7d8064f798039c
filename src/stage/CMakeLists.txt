podium_layer(stage lake project)
