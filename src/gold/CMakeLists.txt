podium_layer(gold stage)
