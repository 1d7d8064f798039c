podium_layer(silver bronze)
