podium_layer(gold query)
